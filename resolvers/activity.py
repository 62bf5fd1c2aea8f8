"""Live counts."""

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.edge.execution.cost import MAX_PAGE_SIZE
from fanline.feeds.live.audience import Audience
from fanline.feeds.live.watches import RECOUNT_SECONDS, Subject
from fanline.model.loaded import Loaded
from fanline.model.viewpoint import Viewpoint, is_visible
from fanline.resolvers.arguments import post_id_from
from fanline.resolvers.context import ApiProcess, Info
from fanline.resolvers.presenter import PostShape, present_to_member
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import subscription
from fanline.schema.posts import Post
from fanline.usecases.sessions import Caller, check_again

# A change waits for the watcher's next turn. Only a client that reads slowly needs a newer load.
_RECORDS_MAX_AGE_SECONDS = 2 * RECOUNT_SECONDS


@strawberry.type
class ActivitySubscriptions:
    @subscription(
        f"Each of up to {MAX_PAGE_SIZE} posts at once, and again when its counts change: at most "
        "once a second, and always ending on the true counts. One that the viewer may not see "
        "is left out."
    )
    def post_activity(
        self,
        info: Info,
        post_ids: Annotated[
            list[strawberry.ID],
            strawberry.argument(description="A repost has no counts: name its original."),
        ],
    ) -> AsyncGenerator[Post, None]:
        if len(post_ids) > MAX_PAGE_SIZE:
            raise BadUserInput("postIds", f"postIds may name {MAX_PAGE_SIZE} posts at most.")
        ids = tuple(dict.fromkeys(post_id_from(each, "postIds") for each in post_ids))
        context = info.context
        return _activity(context.process, context.caller, ids, selection_of(info).derive(PostShape))


async def _activity(
    process: ApiProcess, caller: Caller, post_ids: tuple[int, ...], shape: PostShape
) -> AsyncGenerator[Post, None]:
    services, viewer_id = process.services, caller.account_id
    relationships: Subject = ("relationships", viewer_id or 0)
    subjects: list[Subject] = [("post", each) for each in post_ids]
    with process.hub.watches.open(caller, [relationships, *subjects]) as watch:
        await check_again(services, caller)
        due, viewer = dict.fromkeys([Audience(Loaded(services))], post_ids), None
        while True:
            for shared, ids in due.items():
                for post_id in ids:
                    if viewer is None or watch.has_changed(relationships):
                        viewer = await Viewpoint(services, viewer_id).relationships()
                    audience = shared.as_of(time.monotonic() - _RECORDS_MAX_AGE_SECONDS)
                    await audience.load_posts(ids)
                    loaded = audience.loaded
                    shown = tuple(n for n in ids if is_visible(viewer, loaded.posts.get(n), loaded))
                    if post_id in shown:
                        posts = await present_to_member(audience, viewer, shown, shape)
                        watch.check()
                        yield posts[post_id]
            await asyncio.sleep(RECOUNT_SECONDS)
            changes = await watch.changes()
            due = {audience: (number,) for (_, number), audience in changes.items() if audience}
            viewer = None if relationships in changes else viewer
