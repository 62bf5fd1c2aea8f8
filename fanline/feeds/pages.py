"""Reading a page of the home timeline."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from fanline.base.ids import MAX_ID
from fanline.base.metrics import TIMELINE_FETCH_LATENCY
from fanline.feeds.position import LivePosition
from fanline.feeds.rules import admits, is_repeat, window_start
from fanline.feeds.sources import Sources
from fanline.model.loaded import Loaded
from fanline.model.posts import POSTS, PostRecord
from fanline.model.viewpoint import Viewpoint

_MAX_BATCH = 1000


class HomePage(NamedTuple):
    posts: list[PostRecord]
    """Newest first."""
    has_next: bool
    has_previous: bool
    position: LivePosition


async def home_page(
    viewpoint: Viewpoint,
    size: int,
    after: int | None = None,
    before: int | None = None,
    backwards: bool = False,
    look_behind: bool = False,
) -> HomePage:
    """The posts older than `after` and newer than `before`: the newest, or `backwards` the oldest.

    Whether there is more behind the cursor that the page starts from costs a second walk, and is
    false without `look_behind`.
    """
    assert viewpoint.viewer_id is not None
    started, state = time.perf_counter(), viewpoint.services.state
    await state.ensure_fresh()
    generation, moment = state.generation, state.time_microseconds()
    sources = await Sources.of(viewpoint.services, viewpoint.viewer_id)
    viewpoint.known_relationships = sources.viewer

    high = MAX_ID if after is None else max(after, 0)
    low = 0 if before is None else min(max(before, 0), MAX_ID - 1)
    walk = _Walk(sources, viewpoint.loaded)
    if backwards:
        posts = await walk.newer(low, high, size + 1)
        has_previous = len(posts) > size
        has_next = look_behind and before is not None and bool(await walk.older(0, low + 1, 1))
        posts = posts[:size][::-1]
    else:
        posts = await walk.older(low, high, size + 1)
        has_next = len(posts) > size
        has_previous = (
            look_behind and after is not None and bool(await walk.newer(high - 1, MAX_ID, 1))
        )
        posts = posts[:size]
    TIMELINE_FETCH_LATENCY.observe(time.perf_counter() - started)
    position = LivePosition(generation, sources.viewer.version, moment)
    return HomePage(posts, has_next, has_previous, position)


class _Walk(NamedTuple):
    """Goes through the sources, between two ids, until enough posts have passed the rules."""

    sources: Sources
    loaded: Loaded

    async def older(self, low: int, high: int, count: int) -> list[PostRecord]:
        return await self._collect(self.sources.older, high, low, high, count)

    async def newer(self, low: int, high: int, count: int) -> list[PostRecord]:
        return await self._collect(self.sources.newer, low, low, high, count)

    async def _collect(
        self,
        next_ids: Callable[[int, int], Awaitable[list[int]]],
        cursor: int,
        low: int,
        high: int,
        count: int,
    ) -> list[PostRecord]:
        posts: list[PostRecord] = []
        # Some spare, since loading a few more costs less than another round of trips.
        batch = count + count // 4
        while len(posts) < count and (ids := await next_ids(cursor, batch)):
            cursor = ids[-1]
            posts += await self._filter([each for each in ids if low < each < high])
            if not low < cursor < high:
                break
            batch = min(batch * 2, _MAX_BATCH)
        return posts[:count]

    async def _filter(self, ids: list[int]) -> list[PostRecord]:
        viewer, loaded = self.sources.viewer, self.loaded
        await loaded.load_posts(ids)
        posts = [
            loaded.posts[each] for each in ids if admits(viewer, loaded.posts.get(each), loaded)
        ]
        if reposts := [post for post in posts if post.repost_of_id]:
            fellows = await self._reposts_before(reposts)
            return [
                post
                for post in posts
                if not (
                    post.repost_of_id
                    and is_repeat(viewer, post, fellows[post.repost_of_id], loaded)
                )
            ]
        return posts

    async def _reposts_before(self, reposts: list[PostRecord]) -> dict[int, list[PostRecord]]:
        """By original: the reposts that might make one of these a repeat."""
        originals = {post.repost_of_id for post in reposts if post.repost_of_id}
        # No repost is older than its original.
        low = min(max(window_start(post.id), post.repost_of_id or 0) for post in reposts)
        ids = await self.sources.reposts(originals, low, max(post.id for post in reposts))
        # Most are of other posts, so their originals and authors are not worth loading.
        loaded = self.loaded
        unseen = await POSTS.get(
            loaded.services, [each for each in ids if each not in loaded.posts]
        )
        await loaded.load_posts(each for each in unseen if unseen[each].repost_of_id in originals)
        fellows = defaultdict(list)
        for post in map(loaded.posts.get, ids):
            if post and post.repost_of_id:
                fellows[post.repost_of_id].append(post)
        return fellows
