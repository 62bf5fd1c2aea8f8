"""The same events through stock Strawberry: its WebSocket handler and its executor.

It is spared all else. Nobody is authenticated, no rule is applied, and each post is loaded and
built once for all sockets.
"""

import asyncio
import sys
from collections.abc import AsyncGenerator

import msgspec
import strawberry
import uvicorn
import uvloop
from strawberry.asgi import GraphQL
from strawberry.schema.config import StrawberryConfig

from fanline.feeds.feed import LivePosition
from fanline.model.events import Announcement, PostCreated, known_event
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.cursors import encode_live_cursor
from fanline.resolvers.presenter import present_posts
from fanline.resolvers.root import EXTRA_TYPES, Query
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema.posts import PostEdge
from fanline.schema.scalars import SCALARS, FeedKey
from fanline.schema.timeline import CaughtUp, PostAdded, TimelineEvent
from fanline.settings import Settings
from fanline.stores.services import Services, open_services

CURSOR = encode_live_cursor(LivePosition(0, 0, 0, 0))
subscribers: dict[asyncio.Queue[TimelineEvent], Selection] = {}


@strawberry.type
class Subscription:
    @strawberry.subscription
    async def timeline_events(
        self, info: strawberry.Info, feed: FeedKey, since: str | None = None
    ) -> AsyncGenerator[TimelineEvent, None]:
        events: asyncio.Queue[TimelineEvent] = asyncio.Queue()
        subscribers[events] = selection_of(info)["edge"]["node"]
        try:
            yield CaughtUp(live_cursor=CURSOR)
            while True:
                yield await events.get()
        finally:
            del subscribers[events]


async def relay(services: Services) -> None:
    async with services.queue.redis.pubsub(ignore_subscribe_messages=True) as channel:
        await channel.subscribe(services.queue.channel)
        while True:
            if not (message := await channel.get_message(timeout=1)):
                continue
            for _, body in msgspec.json.decode(message["data"], type=Announcement).events:
                event = known_event(bytes(body).decode())
                if not (isinstance(event, PostCreated) and subscribers):
                    continue
                selection = next(reversed(subscribers.values()))
                posts = await present_posts(Viewpoint(services, None), [event.post_id], selection)
                edge = PostEdge(cursor=CURSOR, node=posts[event.post_id])
                added = PostAdded(live_cursor=CURSOR, edge=edge)
                for events in subscribers:
                    events.put_nowait(added)


async def main(port: int) -> None:
    schema = strawberry.Schema(
        Query,
        subscription=Subscription,
        types=EXTRA_TYPES,
        config=StrawberryConfig(scalar_map=SCALARS),
        extensions=[strawberry.extensions.ParserCache, strawberry.extensions.ValidationCache],
    )
    config = uvicorn.Config(
        GraphQL(schema),
        port=port,
        ws="websockets-sansio",
        ws_per_message_deflate=False,
        lifespan="off",
        log_level="warning",
    )
    async with open_services(Settings()) as services:
        await asyncio.gather(relay(services), uvicorn.Server(config).serve())


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
