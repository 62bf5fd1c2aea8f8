"""Every kind of event. They carry ids only, so deleted text does not live on in them."""

from enum import StrEnum
from typing import ClassVar

import msgspec


class Consumer(StrEnum):
    """Each has its own entry for an event, so that one's outage holds up no other."""

    TIMELINE = "timeline"
    SEARCH = "search"
    UPKEEP = "upkeep"


class _Event(msgspec.Struct, frozen=True, tag=True, tag_field="kind", omit_defaults=True):
    account_id: int
    """The post's author, or the account that changed."""

    is_urgent: ClassVar[bool] = False
    """Whether open streams hear of it before the mutation returns, without a worker."""

    def consumers(self) -> tuple[Consumer, ...]:
        return (Consumer.TIMELINE,)


class _PostEvent(_Event, frozen=True):
    post_id: int
    repost_of_id: int | None = None
    reply_to_author_id: int | None = None
    repost_of_author_id: int | None = None

    def consumers(self) -> tuple[Consumer, ...]:
        return (Consumer.TIMELINE,) if self.repost_of_id else (Consumer.TIMELINE, Consumer.SEARCH)


class PostCreated(_PostEvent, frozen=True):
    pass


class PostDeleted(_PostEvent, frozen=True):
    """Each repost of a deleted post follows with an event of its own."""


class RelationshipsChanged(_Event, frozen=True):
    affected_ids: tuple[int, ...]
    """The accounts whose relationship version went up."""

    is_urgent = True


class AccountChanged(_Event, frozen=True):
    """An account was made, edited, suspended, restored or deleted, or its sessions all ended."""

    handles: tuple[str, ...] = ()
    """Lower-case handles that it took or gave up."""
    visibility_changed: bool = False
    only_protection: bool = False
    """Whether only `is_protected` changed the visibility, so that followers see what they saw."""

    is_urgent = True


class SessionRevoked(_Event, frozen=True):
    token_hash: str

    is_urgent = True


class _UpkeepEvent(_Event, frozen=True):
    def consumers(self) -> tuple[Consumer, ...]:
        return (Consumer.UPKEEP,)


class DeliveryReviewDue(_UpkeepEvent, frozen=True):
    """The account's follower count may have crossed the celebrity threshold."""


class AccountErasureDue(_UpkeepEvent, frozen=True):
    pass


class ReactionErasureDue(_UpkeepEvent, frozen=True):
    """A deleted post has likes or reposts."""

    post_id: int


class PostsImported(_Event, frozen=True):
    """Some of the posts in this range of ids, both ends included, are new. Its account is 0."""

    first_id: int
    last_id: int

    def consumers(self) -> tuple[Consumer, ...]:
        return (Consumer.SEARCH,)


Event = (
    PostCreated
    | PostDeleted
    | RelationshipsChanged
    | AccountChanged
    | SessionRevoked
    | DeliveryReviewDue
    | AccountErasureDue
    | ReactionErasureDue
    | PostsImported
)


class Announcement(msgspec.Struct, frozen=True):
    """What is published to the API processes."""

    event: Event
    time_microseconds: int
    """A database time from before the publish."""
