"""Marking notifications read, and the live badge."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Annotated

import strawberry

from fanline.feeds.bell import mark_notifications_read, read_notifications, read_unread
from fanline.feeds.live.watches import Subject
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.access import any_token
from fanline.resolvers.connections import notification_edges
from fanline.resolvers.context import ApiProcess, Info
from fanline.resolvers.cursors import decode_notification_cursor
from fanline.resolvers.presenter import present_user
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema.fields import resolver, subscription
from fanline.schema.notifications import NotificationEdge, NotificationUpdate
from fanline.schema.payloads import ViewerPayload
from fanline.schema.viewer import Viewer
from fanline.settings.rates import Action
from fanline.usecases.sessions import Caller, check_again

_PAUSE_SECONDS = 0.5


@strawberry.type
class NotificationMutations:
    @resolver("Up to this edge, so one that arrives meanwhile stays unread. Never moves back.")
    @any_token
    async def mark_notifications_read(
        self,
        info: Info,
        cursor: Annotated[str, strawberry.argument(description="Of the newest one read.")],
    ) -> ViewerPayload:
        context = info.context
        viewer_id = context.require_viewer()
        await context.spend(Action.MARK)
        seq = decode_notification_cursor(cursor, viewer_id)
        await mark_notifications_read(context.services, viewer_id, seq)
        selection = selection_of(info)["viewer"]["user"]
        user = await present_user(context.look_again(), viewer_id, selection)
        return ViewerPayload(viewer=Viewer(user=user))


@strawberry.type
class NotificationSubscriptions:
    @subscription(
        "The unread count at once, and again whenever it changes or something arrives: "
        "at most twice a second."
    )
    def notification_updates(self, info: Info) -> AsyncGenerator[NotificationUpdate, None]:
        context = info.context
        context.require_viewer()
        return _updates(context.process, context.caller, selection_of(info)["edge"]["node"])


async def _updates(
    process: ApiProcess, caller: Caller, node: Selection
) -> AsyncGenerator[NotificationUpdate, None]:
    services, watches, viewer_id = process.services, process.hub.watches, caller.account_id or 0
    own: set[Subject] = {("bell", viewer_id), ("relationships", viewer_id)}
    count, newest_seq = None, 0
    with watches.open(caller, own) as watch:
        await check_again(services, caller)
        while True:
            viewpoint = Viewpoint(services, viewer_id)
            unread = await read_unread(viewpoint)
            groups: set[Subject] = {("group", each) for each in viewpoint.loaded.groups}
            for subject in groups - watch.subjects:
                # It may have closed just before anything watched it.
                watch.tell(subject)
            watches.aim(watch, own | groups)
            edge = None
            newest = max(unread, key=lambda each: each.newest_seq, default=None)
            if newest and newest.newest_seq > newest_seq:
                newest_seq = newest.newest_seq
                edge = (
                    None if count is None else await _edge(viewpoint, node, newest.seq, newest.id)
                )
            watch.check()
            if edge or count != len(unread):
                count = len(unread)
                yield NotificationUpdate(unread_count=count, edge=edge)
            # Or each idle bell would keep its records in memory.
            del viewpoint, unread, edge
            await asyncio.sleep(_PAUSE_SECONDS)
            await watch.changes()


async def _edge(
    viewpoint: Viewpoint, node: Selection, seq: int, notification_id: int
) -> NotificationEdge | None:
    """With all its actors. None if it has moved or gone meanwhile, which is heard of next."""
    found = await read_notifications(viewpoint, 1, after=seq + 1)
    edges = await notification_edges(viewpoint, node, found)
    return edges[0] if found and found[0].id == notification_id else None
