"""What an event does to one viewer's feed.

It goes by how things stand now and not by the event, which may come late, twice or out of order.
Where the post is gone, or any post would do, the feed's own rules judge a stand-in for it.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace
from sqlalchemy import text

from fanline.base.ids import TIME_SHIFT
from fanline.feeds.feed import REPOST_WINDOW_MILLISECONDS, Feed, is_repeat, rivals, window_start
from fanline.feeds.live.audience import Audience
from fanline.feeds.live.stream import Added, Change, Changed, Removed
from fanline.model.accounts import AccountRecord
from fanline.model.events import (
    AccountChanged,
    PostAltered,
    PostCreated,
    PostDeleted,
    PostEdited,
    PostEvent,
)
from fanline.model.groups import GroupRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.topics import TopicKind
from fanline.stores.services import Services

# Up to this many, fetching them all is cheaper than sending PostgreSQL the authors.
_FEW_ROWS = 1000
_NEARBY = """
    SELECT author_id, post_id FROM reposts
    WHERE original_id = ANY(:originals) AND post_id BETWEEN :first AND :last
"""
_NEARBY_BY_ANYONE = text(f"{_NEARBY} LIMIT {_FEW_ROWS}")
_NEARBY_BY_AUTHORS = text(f"{_NEARBY} AND author_id = ANY(:authors)")


class PostEffects:
    """Loads once for a batch of events, and then answers for any feed without waiting."""

    def __init__(self, services: Services, *, one_audience: bool = False) -> None:
        self._loaded = Loaded(services)
        self._audience = Audience(self._loaded) if one_audience else None
        self._shown: dict[tuple[type[Added], int], Added] = {}
        self._stand_ins: dict[PostAltered, tuple[PostRecord, Loaded]] = {}
        self._reposts: dict[int, list[PostRecord]] = {}
        """By original."""

    async def load(self, events: Sequence[PostEvent], authors: Collection[int]) -> None:
        """`authors` has everyone whose reposts can be in the feeds."""
        nearby = await self._reposts_near([each for each in events if each.repost_of_id], authors)
        existing = [event.post_id for event in events if not isinstance(event, PostDeleted)]
        await self._loaded.load_posts(existing + nearby)
        for repost in filter(None, map(self._loaded.posts.get, nearby)):
            self._reposts.setdefault(repost.repost_of_id or 0, []).append(repost)

    def changes(self, feed: Feed, events: Iterable[PostEvent]) -> Iterator[Change]:
        loaded = self._loaded
        rivals_by_original: dict[int, list[int]] = {}
        for event in events:
            rival_ids: list[int] = []
            if (original_id := event.repost_of_id) and feed.hides_repeats:
                if original_id not in rivals_by_original:
                    reposts = self._reposts.get(original_id, ())
                    rivals_by_original[original_id] = rivals(feed, original_id, reposts, loaded)
                rival_ids = rivals_by_original[original_id]
            if isinstance(event, PostDeleted):
                # The id of a post that the rules keep out must not be revealed.
                if not feed.admits(*self._stand_in(event)):
                    continue
                yield Removed(event.post_id, is_deleted=True)
            elif isinstance(event, PostAltered):
                yield from self._effect_of_alteration(feed, event, rival_ids)
                continue
            elif not feed.admits(loaded.posts.get(event.post_id), loaded):
                continue
            elif not is_repeat(event.post_id, rival_ids):
                yield self._show(Added, feed, event.post_id)
            yield from self._effect_on_next_repost(feed, event, rival_ids)

    def _effect_of_alteration(
        self, feed: Feed, event: PostAltered, rival_ids: list[int]
    ) -> Iterator[Change]:
        loaded, post_id = self._loaded, event.post_id
        may_be_held = feed.admits(*self._stand_in(event))
        if feed.admits(loaded.posts.get(post_id), loaded) and not is_repeat(post_id, rival_ids):
            yield self._show(Changed if may_be_held else Added, feed, post_id)
        elif may_be_held:
            yield Removed(post_id, is_deleted=False)

    def _effect_on_next_repost(
        self, feed: Feed, event: PostEvent, rival_ids: list[int]
    ) -> Iterator[Change]:
        """Of the later reposts, only the next depends on this one: the next hides the rest."""
        place = bisect_right(rival_ids, event.post_id)
        if place < len(rival_ids) and window_start(next_id := rival_ids[place]) <= event.post_id:
            if isinstance(event, PostCreated):
                yield Removed(next_id, is_deleted=False)
            elif not is_repeat(next_id, rival_ids):
                yield self._show(Added, feed, next_id)

    async def _reposts_near(self, reposts: list[PostEvent], authors: Collection[int]) -> list[int]:
        if not reposts:
            return []
        database, ids = self._loaded.services.database, [event.post_id for event in reposts]
        nearby = {
            "originals": list({event.repost_of_id for event in reposts}),
            "first": window_start(min(ids)),
            "last": max(ids) + (REPOST_WINDOW_MILLISECONDS + 1 << TIME_SHIFT),
        }
        rows = await database.rows(_NEARBY_BY_ANYONE, **nearby)
        if len(rows) >= _FEW_ROWS:
            rows = await database.rows(_NEARBY_BY_AUTHORS, authors=list(authors), **nearby)
        return [row.post_id for row in rows if row.author_id in authors]

    def _stand_in(self, event: PostAltered) -> tuple[PostRecord, Loaded]:
        """The post as it was before the event."""
        if event not in self._stand_ins:
            gained = event.added_topics if isinstance(event, PostEdited) else ()
            post = PostRecord(
                event.post_id,
                event.account_id,
                tuple(topic for topic in event.topics if topic not in gained),
                reply_to_author_id=event.reply_to_author_id,
                repost_of_id=event.repost_of_id,
                group_id=event.group_id,
            )
            author = AccountRecord(event.account_id, is_protected=event.was_protected)
            loaded = _around(self._loaded.services, post, event.repost_of_author_id, author)
            if event.was_hidden:
                hidden_id = post.repost_of_id or post.id
                loaded.posts[hidden_id] = replace(loaded.posts[hidden_id], is_hidden=True)
            self._stand_ins[event] = loaded.posts[post.id], loaded
        return self._stand_ins[event]

    def _show(self, kind: type[Added], feed: Feed, post_id: int) -> Added:
        change = self._shown.get((kind, post_id))
        if change is None:
            audience = self._audience or Audience(self._loaded)
            change = self._shown[kind, post_id] = kind(post_id, audience)
        change.audience.unserved_ids.add(feed.viewer.viewer_id)
        return change


class VisibilityEffect:
    """Whether hiding or showing an account changes a feed, by way of one topic of its posts."""

    def __init__(
        self, services: Services, event: AccountChanged, kind: TopicKind, number: int
    ) -> None:
        self._services = services
        self._event = event
        account_id, topics = event.account_id, (kind.of(number),)
        if kind is TopicKind.AUTHOR and number != account_id:
            self._post = PostRecord(2, number, topics, repost_of_id=1)
        else:
            group_id = number if kind is TopicKind.GROUP else None
            self._post = PostRecord(2, account_id, topics, group_id=group_id)
        self._is_reply = kind is TopicKind.CONVERSATION

    def changes(self, feed: Feed) -> bool:
        return self._admits(feed, is_protected=False) and not (
            self._event.only_protection and self._admits(feed, is_protected=True)
        )

    def _admits(self, feed: Feed, *, is_protected: bool) -> bool:
        post, account_id = self._post, self._event.account_id
        if self._is_reply:
            post = replace(post, group_id=next(iter(feed.group_ids), None))
        author = AccountRecord(account_id, is_protected=is_protected)
        return feed.admits(post, _around(self._services, post, account_id, author))


def _around(
    services: Services, post: PostRecord, original_author_id: int | None, known: AccountRecord
) -> Loaded:
    """What the rules need beside a stand-in. Any account but the known one is open to all.

    So is its group: a feed has a group's topics only while its viewer may read the group.
    """
    loaded = Loaded(services)
    loaded.posts[post.id] = post
    loaded.accounts[post.author_id] = AccountRecord(post.author_id)
    if post.repost_of_id and original_author_id:
        loaded.posts[post.repost_of_id] = PostRecord(post.repost_of_id, original_author_id, ())
        loaded.accounts[original_author_id] = AccountRecord(original_author_id)
    if post.group_id:
        loaded.groups[post.group_id] = GroupRecord(post.group_id)
    loaded.accounts[known.id] = known
    return loaded
