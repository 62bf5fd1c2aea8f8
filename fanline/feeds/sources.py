"""The k-way merge of a viewer's pushed ids with those of each pulled author."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection

from fanline.base.ids import REPOST_BIT
from fanline.feeds.lists import read_author_lists, read_home_list
from fanline.feeds.pulling import pull_ids, pull_repost_ids
from fanline.model.relationships import Relationships
from fanline.stores.cache.id_lists import IdList
from fanline.stores.services import Services


class Sources:
    """The ids of all that a viewer and their followees posted. The lists hold those above `floor`.

    An author on the way between push and pull is in two lists, so the merge drops duplicates.
    """

    def __init__(self, services: Services, viewer: Relationships, lists: list[IdList]) -> None:
        self.viewer = viewer
        self.floor = max(id_list.floor for id_list in lists)
        self._database = services.database
        self._lists = [id_list.ids for id_list in lists]

    @classmethod
    async def of(cls, services: Services, viewer_id: int) -> "Sources":
        home, viewer = await read_home_list(services, viewer_id)
        pulled = await read_author_lists(services, viewer.pulled) if viewer.pulled else ()
        return cls(services, viewer, [home, *pulled])

    async def older(self, cursor: int, count: int) -> list[int]:
        """Up to `count` ids below the cursor, descending. Empty only when there are no more."""
        merged: set[int] = set()
        low = self.floor
        for ids in self._lists:
            # Once a list has given `count` ids, only newer ones matter, and most authors have none.
            if ids and ids[-1] > low:
                end = bisect_left(ids, cursor)
                start = bisect_right(ids, low, max(0, end - count), end)
                merged.update(ids[start:end])
                if end - start == count:
                    low = ids[start]
        if merged or not self.floor:
            return sorted(merged, reverse=True)[:count]
        return await pull_ids(self._database, self._authors(), min(cursor, self.floor + 1), count)

    async def newer(self, cursor: int, count: int) -> list[int]:
        """Up to `count` ids above the cursor, ascending. Empty only when there are no more."""
        if self.floor and cursor < self.floor:
            return await pull_ids(self._database, self._authors(), cursor, count, newer=True)
        merged: set[int] = set()
        for ids in self._lists:
            start = bisect_right(ids, cursor)
            merged.update(ids[start : start + count])
        return sorted(merged)[:count]

    async def reposts(self, originals: Collection[int], low: int, high: int) -> Collection[int]:
        """The reposts of these posts from `low` up to `high`, and perhaps those of others."""
        if self.floor and low <= self.floor:
            return await pull_repost_ids(self._database, originals, self._authors(), low, high)
        return {
            each
            for ids in self._lists
            for each in ids[bisect_left(ids, low) : bisect_left(ids, high)]
            if each & REPOST_BIT
        }

    def _authors(self) -> frozenset[int]:
        return self.viewer.following | {self.viewer.viewer_id}
