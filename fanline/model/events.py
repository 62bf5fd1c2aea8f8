"""Every kind of event. They carry ids only, so deleted text does not live on in them.

The one exception is a report's reason, which erasure takes out of the log.
A kind's name is stored in the log: never change one.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import ClassVar

import msgspec

from fanline.model.topics import Topic

_KINDS: dict[str, type["Event"]] = {}


class Event(msgspec.Struct, frozen=True, tag=True, tag_field="kind", omit_defaults=True):
    account_id: int
    """Who did it: a post's author, the follower, or the account that changed."""

    is_urgent: ClassVar[bool] = False
    """Whether open streams hear of it before the mutation returns, without a worker."""

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls

    def recounted_posts(self) -> Iterable[int]:
        """Those whose counts it may have changed."""
        return ()


class PostEvent(Event, frozen=True):
    """Holds what the rules need of the post, which may be gone by the time that it is read."""

    post_id: int
    topics: tuple[Topic, ...]
    repost_of_id: int | None = None
    reply_to_author_id: int | None = None
    repost_of_author_id: int | None = None
    reply_to_id: int | None = None
    group_id: int | None = None

    def recounted_posts(self) -> Iterable[int]:
        is_counted = isinstance(self, PostCreated | PostDeleted)
        return filter(None, (self.reply_to_id, self.repost_of_id)) if is_counted else ()


class PostCreated(PostEvent, frozen=True):
    quote_of_author_id: int | None = None
    mentioned_ids: tuple[int, ...] = ()


class PostAltered(PostEvent, frozen=True):
    """Something happened to a post that clients may be holding. It says who could see it before."""

    was_protected: bool = False
    """Whether only its author's followers can be holding it."""
    was_hidden: bool = False
    """For a repost, whether its original was."""
    actor_id: int | None = None
    """Who did it, unless the service key did. `account_id` is always the post's author."""


class PostDeleted(PostAltered, frozen=True):
    """Each repost of a deleted post follows with an event of its own."""


class PostEdited(PostAltered, frozen=True):
    """Its `topics` are those from before the edit together with those from after."""

    added_topics: tuple[Topic, ...] = ()
    mentioned_ids: tuple[int, ...] = ()
    """The accounts that it began or ceased to mention, other than those it answers or quotes."""


class PostHidden(PostAltered, frozen=True):
    pass


class PostRestored(PostAltered, frozen=True):
    pass


class OriginalAltered(PostAltered, frozen=True):
    """Of a repost: the post that it shows was edited, hidden or restored."""


class PostReported(Event, frozen=True):
    """Its account is the reporter's."""

    post_id: int
    author_id: int
    reason: str | None = None
    """None once the reporter's account is erased."""


class PairEvent(Event, frozen=True):
    other_id: int
    """The followed or blocked account, or the liked post's author."""


class LikeEvent(PairEvent, frozen=True):
    post_id: int

    def recounted_posts(self) -> Iterable[int]:
        return (self.post_id,)


class Liked(LikeEvent, frozen=True):
    pass


class Unliked(LikeEvent, frozen=True):
    pass


class Recounted(Event, frozen=True):
    """Erasing the account took some of its likes away."""

    post_ids: tuple[int, ...] = ()

    def recounted_posts(self) -> Iterable[int]:
        return self.post_ids


class BookmarkEvent(Event, frozen=True):
    post_id: int


class Bookmarked(BookmarkEvent, frozen=True):
    pass


class Unbookmarked(BookmarkEvent, frozen=True):
    pass


class Followed(PairEvent, frozen=True):
    was_approved: bool = False


class Unfollowed(PairEvent, frozen=True):
    pass


class FollowRequested(PairEvent, frozen=True):
    pass


class FollowRequestEnded(PairEvent, frozen=True):
    """It was withdrawn or declined."""


class Blocked(PairEvent, frozen=True):
    pass


class Unblocked(PairEvent, frozen=True):
    pass


class RelationshipsChanged(Event, frozen=True):
    affected_ids: tuple[int, ...]
    """The accounts whose relationship version went up."""

    is_urgent = True


class ListChanged(Event, frozen=True):
    """One of the account's lists was made, renamed or deleted, or its members changed."""

    list_id: int

    is_urgent = True


class GroupChanged(Event, frozen=True):
    """What is cached of a group is out of date. Its account is 0 for the service key."""

    group_id: int
    key: str | None = None
    """If what the key names may have changed."""
    lost_readers: bool = False
    """Whether it was closed or deleted."""

    is_urgent = True


class MembershipEvent(Event, frozen=True):
    """Its account is the member's."""

    group_id: int
    actor_id: int | None = None
    """Who did it, unless the service key did."""


class GroupJoined(MembershipEvent, frozen=True):
    pass


class GroupLeft(MembershipEvent, frozen=True):
    pass


class Notified(PairEvent, frozen=True):
    """Its account caused a notification, which the other could see when it arrived."""

    notification_kind: str
    post_id: int | None = None


class BellsChanged(Event, frozen=True):
    """These accounts' unread notifications may have changed. Its account is 0 for a worker."""

    affected_ids: tuple[int, ...]

    is_urgent = True


class AccountChanged(Event, frozen=True):
    """What is cached of an account is out of date. By itself: its sessions have all ended."""

    handle_hashes: tuple[str, ...] = ()
    """Of the handles that it took or gave up."""
    visibility_changed: bool = False
    only_protection: bool = False
    """Whether only `is_protected` changed the visibility, so that followers see what they saw."""
    topics: tuple[Topic, ...] = ()
    """Where its posts are, if the visibility changed. A worker fills this in."""
    by_service: bool = False
    """Whether the service key did it, and not the account's owner."""

    is_urgent = True


class UserCreated(AccountChanged, frozen=True):
    pass


class UserUpdated(AccountChanged, frozen=True):
    """Its profile was edited, or it was suspended or restored."""


class UserDeleted(AccountChanged, frozen=True):
    pass


class SessionRevoked(Event, frozen=True):
    token_hash: str

    is_urgent = True


class DeliveryReviewDue(Event, frozen=True):
    """The account's follower count may have crossed the celebrity threshold."""


class AccountErasureDue(Event, frozen=True):
    pass


class GroupErasureDue(Event, frozen=True):
    group_id: int


class ReactionErasureDue(Event, frozen=True):
    """A deleted post has likes, reposts, bookmarks or reports."""

    post_id: int


class PostsImported(Event, frozen=True):
    """Some of the posts in this range of ids, both ends included, are new. Its account is 0."""

    first_id: int
    last_id: int


class IndexingDue(Event, frozen=True):
    """One post of a range was rejected, and is to be tried by itself. Its account is 0."""

    post_id: int


class TrendReviewDue(Event, frozen=True):
    """An import protected or suspended the account."""


class Announcement(msgspec.Struct, frozen=True):
    """What is published to the API processes."""

    events: list[tuple[int, msgspec.Raw]]
    """Each with its position, or with 0 if it has none yet."""
    finished: tuple[int, int] | None = None
    """The first and last position of a batch that is now in the cached feeds, if this is one."""


class _Kind(msgspec.Struct):
    kind: str


def kind_names(*kinds: type[Event]) -> list[str]:
    """Of these kinds, and of those that extend them."""
    return [name for name, kind in _KINDS.items() if issubclass(kind, kinds)]


def decode_event(body: str | msgspec.Raw) -> Event:
    return msgspec.json.decode(body, type=_KINDS[msgspec.json.decode(body, type=_Kind).kind])


def known_event(body: str | msgspec.Raw) -> Event | None:
    """None for a kind that a newer release wrote, or a damaged event, which its consumer parks."""
    with suppress(KeyError, msgspec.DecodeError):
        return decode_event(body)
    return None


def announcement_of(
    events: Iterable[tuple[int, Event]], finished: tuple[int, int] | None = None
) -> Announcement:
    encoded = [(position, msgspec.Raw(msgspec.json.encode(event))) for position, event in events]
    return Announcement(encoded, finished)
