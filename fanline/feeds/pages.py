"""A page of any feed: take ids from its sources until enough posts have passed its rules."""

import time
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from fanline.base.ids import MAX_ID
from fanline.base.metrics import TIMELINE_FETCH_LATENCY
from fanline.feeds.feed import Feed, LivePosition, is_repeat, rivals, window_start
from fanline.feeds.kinds import HOME, FeedKey
from fanline.feeds.sources import Merge, pull_ids, pull_repost_ids
from fanline.model.loaded import Loaded
from fanline.model.posts import POSTS, PostRecord
from fanline.model.topics import TopicKind
from fanline.model.viewpoint import Viewpoint
from fanline.stores.cache.id_lists import IdList

_MAX_BATCH = 1000
# A page that is not full after these is in a long hidden stretch, which PostgreSQL skips faster.
_ROUNDS_FROM_LISTS = 2


class Window(NamedTuple):
    """Of the posts between `after` and `before`: the newest, or `backwards` the oldest."""

    size: int
    after: int | None = None
    before: int | None = None
    backwards: bool = False
    look_behind: bool = False
    """Whether to find out if there is more behind the cursor, which costs a second walk."""
    without_author: int | None = None


class Page(NamedTuple):
    feed: Feed
    posts: list[PostRecord]
    """Newest first."""
    has_next: bool
    has_previous: bool
    position: LivePosition


async def read_page(viewpoint: Viewpoint, key: FeedKey, window: Window) -> Page | None:
    """None if the feed does not exist, or the viewer may not read it."""
    started, state = time.perf_counter(), viewpoint.services.state
    await state.ensure_fresh()
    # Before any list is read, so that the page lacks no event up to this position.
    generation, position = state.generation, state.position
    opened = await key.kind.open_with_lists(viewpoint, key.name)
    if opened is None:
        return None
    feed, lists = opened
    size, after, before, backwards, look_behind, without_author = window
    high = MAX_ID if after is None else max(after, 0)
    low = 0 if before is None else min(max(before, 0), MAX_ID - 1)
    walk = _Walk(feed, lists, viewpoint.loaded, without_author)
    if backwards:
        posts = await walk.between(low, high, size + 1, newer=True)
        has_previous = len(posts) > size
        has_next = look_behind and before is not None and bool(await walk.between(0, low + 1, 1))
        posts = posts[:size][::-1]
    else:
        posts = await walk.between(low, high, size + 1)
        has_next = len(posts) > size
        has_previous = (
            look_behind
            and after is not None
            and bool(await walk.between(high - 1, MAX_ID, 1, newer=True))
        )
        posts = posts[:size]
    if key == HOME:
        TIMELINE_FETCH_LATENCY.observe(time.perf_counter() - started)
    live = LivePosition(feed.checksum, generation, feed.version, position)
    return Page(feed, posts, has_next, has_previous, live)


class _Walk:
    def __init__(
        self, feed: Feed, lists: Collection[IdList], loaded: Loaded, without_author: int | None
    ) -> None:
        self._feed = feed
        self._merge = Merge(lists)
        self._loaded = loaded
        self._database = loaded.services.database
        self._skipped_authors = {without_author} if without_author else set()

    async def between(
        self, low: int, high: int, wanted: int, *, newer: bool = False
    ) -> list[PostRecord]:
        """The feed's posts that are nearest to `high` or, with `newer`, to `low`."""
        posts: list[PostRecord] = []
        cursor = low if newer else high
        # Some spare, since loading a few more costs less than another round of trips.
        batch = wanted + wanted // 8
        for turn in count():
            is_deep = turn >= _ROUNDS_FROM_LISTS and bool(self._skipped_authors)
            if not (ids := await self._next_ids(cursor, batch, newer, is_deep)):
                break
            cursor, ids = ids[-1], [each for each in ids if low < each < high]
            # What is skipped in bulk must not push other things out of the cache.
            await self._loaded.load_posts(ids, fill=turn < _ROUNDS_FROM_LISTS)
            posts += await self._filter(ids)
            if len(posts) >= wanted or not low < cursor < high:
                break
            batch = min(batch * 2, _MAX_BATCH)
        return posts[:wanted]

    async def _next_ids(self, cursor: int, batch: int, newer: bool, is_deep: bool) -> list[int]:
        merge = self._merge.newer if newer else self._merge.older
        if not is_deep and (ids := merge(cursor, batch)) is not None:
            return ids
        topics, skipped = self._feed.topics(), self._skipped_authors
        return await pull_ids(
            self._database, topics, cursor, batch, newer=newer, skipped_authors=skipped
        )

    async def _filter(self, ids: list[int]) -> list[PostRecord]:
        feed, loaded = self._feed, self._loaded
        posts = []
        for post in filter(None, map(loaded.posts.get, ids)):
            if post.author_id in self._skipped_authors:
                continue
            if feed.admits(post, loaded):
                posts.append(post)
            elif not feed.accepts(loaded.accounts.get(post.author_id)):
                self._skipped_authors.add(post.author_id)
        if feed.hides_repeats and (reposts := [post for post in posts if post.repost_of_id]):
            repeats = await self._repeats_among(reposts)
            return [post for post in posts if post.id not in repeats]
        return posts

    async def _repeats_among(self, reposts: list[PostRecord]) -> set[int]:
        feed, loaded = self._feed, self._loaded
        originals = {post.id: post.repost_of_id or 0 for post in reposts}
        wanted = set(originals.values())
        # No repost is older than its original.
        low = min([max(window_start(each), original) for each, original in originals.items()])
        ids = self._merge.reposts(low, max(originals))
        if ids is None:
            authors = feed.topics()[TopicKind.AUTHOR]
            ids = await pull_repost_ids(self._database, wanted, authors, low, max(originals))
        if unseen_ids := ids.difference(loaded.posts):
            # Most are of other posts, so their originals and authors are not worth loading.
            unseen = await POSTS.get(loaded.services, unseen_ids, as_of=loaded.as_of)
            await loaded.load_posts([n for n in unseen if unseen[n].repost_of_id in wanted])
        fellows = defaultdict(list)
        for post in filter(None, map(loaded.posts.get, ids.union(originals))):
            fellows[post.repost_of_id].append(post)
        # Nothing can hide the only repost of an old post, and most are such.
        doubtful = {
            original
            for each, original in originals.items()
            if len(fellows[original]) > 1 or original >= window_start(each)
        }
        rival_ids = {each: rivals(feed, each, fellows[each], loaded) for each in doubtful}
        return {n for n, original in originals.items() if is_repeat(n, rival_ids.get(original, ()))}
