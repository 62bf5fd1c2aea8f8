"""The limit: Fanline's Redis reads and a hand-built response. No GraphQL, rules, limits or log.

python -m benchmarks.peers.limit PORT
"""

import gc
import sys
from functools import partial

import msgspec
import uvicorn
import uvloop
from starlette.types import Receive, Scope, Send

from fanline.base.ids import MAX_ID, global_post_id, global_user_id
from fanline.feeds.sources import Sources
from fanline.model.loaded import Loaded
from fanline.settings import Settings
from fanline.stores.services import Services, open_services
from fanline.usecases.sessions import authenticate

PAGE_SIZE = 20


async def serve_page(services: Services, scope: Scope, receive: Receive, send: Send) -> None:
    caller = await authenticate(services, dict(scope["headers"])[b"authorization"].decode())
    await receive()
    sources, loaded = await Sources.of(services, caller.account_id), Loaded(services)
    ids = await sources.older(MAX_ID, PAGE_SIZE + 1)
    await loaded.load_posts(ids[:PAGE_SIZE])
    edges = []
    for post in map(loaded.posts.__getitem__, ids[:PAGE_SIZE]):
        author = loaded.accounts[post.author_id]
        node = {
            "id": global_post_id(post.id),
            "text": post.text,
            "createdAt": post.created_at,
            "author": {
                "id": global_user_id(author.id),
                "handle": author.handle,
                "displayName": author.display_name,
                "avatarUrl": author.avatar_url,
            },
        }
        edges.append({"node": node})
    page_info = {"hasNextPage": len(ids) > PAGE_SIZE, "endCursor": node["id"] if edges else None}
    body = msgspec.json.encode({"data": {"homeTimeline": {"edges": edges, "pageInfo": page_info}}})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def main(port: int) -> None:
    async with open_services(Settings()) as services:
        app = partial(serve_page, services)
        options = {"interface": "asgi3", "lifespan": "off", "log_level": "warning"}
        gc.freeze()
        await uvicorn.Server(uvicorn.Config(app, port=port, **options)).serve()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
