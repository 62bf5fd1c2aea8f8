"""Topics: what a post is filed under. Id lists, live routes and replay are all keyed by them."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum

Topic = str
"""A kind and a number, such as `author:12`."""


class TopicKind(StrEnum):
    AUTHOR = "author"
    TAG = "tag"
    CONVERSATION = "conversation"
    GROUP = "group"
    EVERYONE = "everyone"
    """Has one topic, whose number is 0."""

    def of(self, number: int) -> Topic:
        return f"{self}:{number}"


Topics = Mapping[TopicKind, Collection[int]]
"""Many topics by kind, so that a feed of 10,000 authors needs no string for each."""

EVERYONE = TopicKind.EVERYONE.of(0)


def each_topic(topics: Topics) -> list[Topic]:
    return [f"{kind}:{number}" for kind, numbers in topics.items() for number in numbers]


def read_topic(topic: Topic) -> tuple[TopicKind, int]:
    kind, _, number = topic.partition(":")
    return TopicKind(kind), int(number)


def by_kind(topics: Iterable[Topic]) -> dict[TopicKind, set[int]]:
    grouped: dict[TopicKind, set[int]] = {}
    for kind, number in map(read_topic, topics):
        grouped.setdefault(kind, set()).add(number)
    return grouped


def topics_of_post(
    author_id: int,
    tag_ids: Iterable[int] = (),
    root_id: int | None = None,
    *,
    is_repost: bool = False,
    group_id: int | None = None,
) -> tuple[Topic, ...]:
    """`root_id` is the first post of a reply's conversation. A group's post stays in its group."""
    if group_id is not None:
        return (TopicKind.CONVERSATION.of(root_id) if root_id else TopicKind.GROUP.of(group_id),)
    author = TopicKind.AUTHOR.of(author_id)
    if is_repost:
        return (author,)
    if root_id is not None:
        return (author, TopicKind.CONVERSATION.of(root_id))
    return (author, EVERYONE, *map(TopicKind.TAG.of, tag_ids))
