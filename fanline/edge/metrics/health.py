"""/healthz, /readyz and /metrics."""

import asyncio
import hmac
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Generic, TypeVar

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from fanline.base.errors import ServiceUnavailable
from fanline.edge.metrics.exposition import Scrape
from fanline.edge.metrics.reports import Role, own_report, read_reports
from fanline.edge.metrics.stores import check_stores, read_backlogs
from fanline.stores.services import Services

Result = TypeVar("Result")

# Anyone may ask for /readyz, so asking often must not cost the stores more.
_CHECK_REUSE_SECONDS = 0.5
_LOOPBACK = ("127.0.0.1", "::1")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_METRICS_TYPE = "text/plain; version=0.0.4"
_NO_STORE = {"cache-control": "no-store"}


class _Shared(Generic[Result]):
    """Callers share the call that is running, or that began a moment ago."""

    def __init__(self, call: Callable[[], Coroutine[None, None, Result]]) -> None:
        self._call = call
        self._task: asyncio.Task[Result] | None = None
        self._reuse_until = 0.0

    async def __call__(self) -> Result:
        if self._task is None or (self._task.done() and time.monotonic() > self._reuse_until):
            self._task = asyncio.create_task(self._call())
            self._reuse_until = time.monotonic() + _CHECK_REUSE_SECONDS
        return await asyncio.shield(self._task)


def health_routes(services: Services, role: Role = "api") -> list[BaseRoute]:
    stores = _Shared(lambda: check_stores(services))

    async def healthz(request: Request) -> Response:
        return JSONResponse({"status": "ok"}, headers=_NO_STORE)

    async def readyz(request: Request) -> Response:
        answers = await stores()
        is_ready = answers["database"]
        body = {
            "status": "ok" if all(answers.values()) else "degraded" if is_ready else "unavailable",
            "stores": {name: "up" if is_up else "down" for name, is_up in answers.items()},
        }
        return JSONResponse(body, 200 if is_ready else 503, _NO_STORE)

    async def metrics(request: Request) -> Response:
        if refusal := _refusal(request, services.settings.metrics_token):
            return refusal
        scope = request.query_params.get("scope", "deployment")
        if scope not in ("deployment", "process"):
            return PlainTextResponse("`scope` must be `deployment` or `process`.\n", 400)
        answers, others, backlogs = await stores(), [], {}
        if scope == "deployment" and answers["queue"]:
            others = await read_reports(services)
        if answers["database"]:
            with suppress(ServiceUnavailable):
                backlogs = await read_backlogs(services)
        own = own_report(services, role)
        # Its shared report, if it has one, so that a counter never seems to go backwards when the
        # next scrape reaches another process.
        reports = {report.process: report for report in (own, *others)}
        body = await asyncio.to_thread(Scrape(reports.values(), answers, backlogs).render)
        return Response(body, headers=_NO_STORE, media_type=_METRICS_TYPE)

    return [Route("/healthz", healthz), Route("/readyz", readyz), Route("/metrics", metrics)]


def _refusal(request: Request, token: str | None) -> Response | None:
    if token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode()):
            return None
        message = "Send FANLINE_METRICS_TOKEN as `Authorization: Bearer TOKEN`.\n"
        return PlainTextResponse(message, 401, {"www-authenticate": "Bearer"})
    is_relayed = any(name in request.headers for name in _PROXY_HEADERS)
    if request.client and request.client.host in _LOOPBACK and not is_relayed:
        return None
    return PlainTextResponse("Set FANLINE_METRICS_TOKEN to read this from another machine.\n", 403)
