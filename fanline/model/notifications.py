"""What causes a notification, and who may see one."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fanline.model import events
from fanline.model.loaded import Loaded
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import is_visible, may_surface


class Kind(StrEnum):
    FOLLOW = "FOLLOW"
    FOLLOW_REQUEST = "FOLLOW_REQUEST"
    FOLLOW_APPROVED = "FOLLOW_APPROVED"
    LIKE = "LIKE"
    REPOST = "REPOST"
    REPLY = "REPLY"
    QUOTE = "QUOTE"
    MENTION = "MENTION"


GATHERED = frozenset({Kind.FOLLOW, Kind.LIKE, Kind.REPOST})
"""Of these, a UTC day's causes with the same post make one notification."""


class Cause(NamedTuple):
    user_id: int
    kind: Kind
    post_id: int
    """The liked or reposted post, or the reply, quote or mention itself. Otherwise 0."""
    actor_id: int


def causes_of(event: events.Event) -> Iterator[tuple[Cause, bool]]:
    """Those that the event bears on, each with whether the event makes it or may only undo it."""
    return (each for each in _causes_of(event) if each[0].user_id != each[0].actor_id)


def _causes_of(event: events.Event) -> Iterator[tuple[Cause, bool]]:
    actor_id = event.account_id
    match event:
        case events.LikeEvent():
            yield (
                Cause(event.other_id, Kind.LIKE, event.post_id, actor_id),
                type(event) is events.Liked,
            )
        case events.PairEvent():
            yield from _of_following(event)
        case events.PostEvent(repost_of_id=int(original_id), repost_of_author_id=int(author_id)):
            yield (
                Cause(author_id, Kind.REPOST, original_id, actor_id),
                type(event) is events.PostCreated,
            )
        case events.PostEdited():
            for user_id in event.mentioned_ids:
                yield Cause(user_id, Kind.MENTION, event.post_id, actor_id), True
        case events.PostCreated():
            # One post gives one person one notification, so the later of these win.
            kinds: dict[int | None, Kind] = dict.fromkeys(event.mentioned_ids, Kind.MENTION)
            kinds[event.quote_of_author_id] = Kind.QUOTE
            kinds[event.reply_to_author_id] = Kind.REPLY
            for user_id in filter(None, kinds):
                yield Cause(user_id, kinds[user_id], event.post_id, actor_id), True


def _of_following(event: events.PairEvent) -> Iterator[tuple[Cause, bool]]:
    follower_id, followee_id, made = event.account_id, event.other_id, None
    if isinstance(event, events.Followed):
        made = Kind.FOLLOW_APPROVED if event.was_approved else Kind.FOLLOW
    elif isinstance(event, events.FollowRequested):
        made = Kind.FOLLOW_REQUEST
    for cause in (
        Cause(followee_id, Kind.FOLLOW, 0, follower_id),
        Cause(followee_id, Kind.FOLLOW_REQUEST, 0, follower_id),
        Cause(follower_id, Kind.FOLLOW_APPROVED, 0, followee_id),
    ):
        yield cause, cause.kind is made


def is_shown(viewer: Relationships, post_id: int, actor_id: int, loaded: Loaded) -> bool:
    """An actor's protection hides their posts, but not that they liked or followed."""
    if not may_surface(viewer, loaded.accounts.get(actor_id), in_group=True):
        return False
    return not post_id or is_visible(viewer, loaded.posts.get(post_id), loaded)
