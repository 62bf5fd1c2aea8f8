# From the repository's root:  docker build -f deploy/Dockerfile -t fanline .

FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
# Installing Fanline builds its web client, which takes Node.js.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
COPY . /source
RUN python -m venv /opt/fanline \
    && /opt/fanline/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/fanline /opt/fanline
ENV PATH=/opt/fanline/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --no-create-home fanline
# A number, so that Kubernetes can tell that it is not root.
USER 10001
EXPOSE 8000
ENTRYPOINT ["fanline"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
