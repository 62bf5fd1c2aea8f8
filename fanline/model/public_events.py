"""Which events of the log an application hears, and who has which role in each.

To publish another, add its name to `EventKind` and a line to `SOURCES`. The `events` query, the
webhooks and the schema all follow from these two.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from fanline.base.event_kinds import EventKind
from fanline.model import events
from fanline.model.events import Event

E = TypeVar("E", bound=Event)


class Roles(NamedTuple):
    actor_id: int | None
    """None if the service key did it, as itself."""
    user_id: int | None = None
    post_id: int | None = None
    group_id: int | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Source(Generic[E]):
    event: type[E]
    """Exactly this class, and not those that extend it."""
    roles: Callable[[E], Roles]
    description: str


def _new_post(event: events.PostCreated) -> Roles:
    answered_id = event.reply_to_author_id or event.repost_of_author_id
    return Roles(event.account_id, answered_id, event.post_id, event.group_id)


def _altered_post(event: events.PostAltered) -> Roles:
    return Roles(event.actor_id, event.account_id, event.post_id, event.group_id)


def _report(event: events.PostReported) -> Roles:
    return Roles(event.account_id, event.author_id, event.post_id, detail=event.reason)


def _like(event: events.LikeEvent) -> Roles:
    return Roles(event.account_id, event.other_id, event.post_id)


def _pair(event: events.PairEvent) -> Roles:
    return Roles(event.account_id, event.other_id)


def _account(event: events.AccountChanged) -> Roles:
    return Roles(None if event.by_service else event.account_id, event.account_id)


def _membership(event: events.MembershipEvent) -> Roles:
    return Roles(event.actor_id, event.account_id, group_id=event.group_id)


def _notice(event: events.Notified) -> Roles:
    return Roles(event.account_id, event.other_id, event.post_id, detail=event.notification_kind)


SOURCES: dict[EventKind, Source[Any]] = {
    EventKind.POST_CREATED: Source(
        events.PostCreated,
        _new_post,
        "`actor` posted, replied or reposted. `user` wrote what was replied to or reposted.",
    ),
    EventKind.POST_EDITED: Source(events.PostEdited, _altered_post, "`user`'s post was edited."),
    EventKind.POST_DELETED: Source(
        events.PostDeleted, _altered_post, "`user`'s post was deleted, or their repost undone."
    ),
    EventKind.POST_HIDDEN: Source(events.PostHidden, _altered_post, "`user`'s post was hidden."),
    EventKind.POST_RESTORED: Source(
        events.PostRestored, _altered_post, "`user`'s post is hidden no longer."
    ),
    EventKind.POST_REPORTED: Source(
        events.PostReported, _report, "`actor` reported `user`'s post. `detail` is the reason."
    ),
    EventKind.LIKED: Source(events.Liked, _like, "`actor` liked `user`'s post."),
    EventKind.UNLIKED: Source(events.Unliked, _like, "`actor` took back a like of `user`'s post."),
    EventKind.FOLLOWED: Source(
        events.Followed, _pair, "`actor` follows `user` now, at once or after approval."
    ),
    EventKind.UNFOLLOWED: Source(
        events.Unfollowed, _pair, "`actor` follows `user` no longer, whichever of them ended it."
    ),
    EventKind.FOLLOW_REQUESTED: Source(
        events.FollowRequested, _pair, "`actor` asked to follow `user`, who is protected."
    ),
    EventKind.BLOCKED: Source(events.Blocked, _pair, "`actor` blocked `user`."),
    EventKind.UNBLOCKED: Source(events.Unblocked, _pair, "`actor` unblocked `user`."),
    EventKind.USER_CREATED: Source(events.UserCreated, _account, "`user` is a new account."),
    EventKind.USER_UPDATED: Source(
        events.UserUpdated,
        _account,
        "`user`'s profile changed, or they were suspended or let back.",
    ),
    EventKind.USER_DELETED: Source(
        events.UserDeleted,
        _account,
        "`user` was deleted. Their likes and relationships go without events of their own.",
    ),
    EventKind.GROUP_JOINED: Source(
        events.GroupJoined, _membership, "`user` joined the group, or `actor` added them."
    ),
    EventKind.GROUP_LEFT: Source(
        events.GroupLeft, _membership, "`user` left the group, or `actor` removed them."
    ),
    EventKind.NOTIFIED: Source(
        events.Notified,
        _notice,
        "`user` got a notification that `actor` caused, of the kind in `detail`. "
        "For sending a push message.",
    ),
}
_KINDS = {source.event: kind for kind, source in SOURCES.items()}


def classes_of(kinds: Collection[EventKind]) -> tuple[type[Event], ...]:
    return tuple(SOURCES[kind].event for kind in kinds)


def kind_and_roles(event: Event) -> tuple[EventKind, Roles]:
    kind = _KINDS[type(event)]
    return kind, SOURCES[kind].roles(event)
