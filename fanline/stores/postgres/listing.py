"""Pages of many owners' lists at once, each full however much of its list is hidden."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, Protocol

from sqlalchemy import text

from fanline.base.ids import MAX_ID
from fanline.stores.postgres.database import Database

_MAX_BATCH = 1000
# A page that is not full after these is in a long hidden stretch, which must not fill the cache.
_CACHED_ROUNDS = 2

Judge = Callable[[set[int]], Awaitable[Collection[int]]]
"""Returns those of the ids that may be shown."""


class ItemJudge(Protocol):
    """A judge that caches what it has to load only if it may `fill`."""

    async def __call__(self, ids: set[int], /, *, fill: bool) -> Collection[int]: ...


class Window(NamedTuple):
    owner_id: int
    size: int
    after: int | None = None


@dataclass
class Page:
    entries: list[tuple[int, int]] = field(default_factory=list)
    """Each item's position in the list, and its id."""
    has_more: bool = False


class Listing:
    """A list that a table holds for each owner, in the order of a column.

    `account` names the column of the account that can hide an item, if that is not the item.
    """

    def __init__(
        self,
        table: str,
        *,
        owner: str,
        position: str,
        item: str,
        account: str | None = None,
        where: str = "true",
        ascending: bool = False,
    ) -> None:
        beyond, direction = (">", "ASC") if ascending else ("<", "DESC")
        account = account or item
        self._start = -1 if ascending else MAX_ID
        self._query = text(f"""
            SELECT ARRAY(
                SELECT ARRAY[{position}, {item}, {account}] FROM {table}
                WHERE {owner} = wanted.owner AND {position} {beyond} wanted.after AND {where}
                  AND {account} NOT IN (SELECT unnest(CAST(:hidden AS bigint[])))
                ORDER BY {position} {direction} LIMIT :limit
            )
            FROM unnest(CAST(:owners AS bigint[]), CAST(:afters AS bigint[]))
                WITH ORDINALITY AS wanted (owner, after, number)
            ORDER BY number
        """)

    async def pages(
        self,
        database: Database,
        windows: Sequence[Window],
        open_accounts: Judge | None = None,
        visible_items: ItemJudge | None = None,
    ) -> list[Page]:
        """Accounts found hidden are left to PostgreSQL to skip, and their items never loaded."""
        hidden: set[int] = set()
        pages = [Page() for _ in windows]
        unfilled = {
            index: self._start if window.after is None else window.after
            for index, window in enumerate(windows)
        }
        limit = max((window.size for window in windows), default=0) + 1
        rounds = count()
        while unfilled:
            fill = next(rounds) < _CACHED_ROUNDS
            owners = [windows[index].owner_id for index in unfilled]
            afters = list(unfilled.values())
            rows = await database.scan(
                self._query, owners=owners, afters=afters, hidden=list(hidden), limit=limit
            )
            accounts = {item: account for (batch,) in rows for _, item, account in batch}
            if open_accounts:
                account_ids = set(accounts.values())
                hidden |= account_ids.difference(await open_accounts(account_ids))
            items = {item for item, account in accounts.items() if account not in hidden}
            shown = await visible_items(items, fill=fill) if visible_items else items
            for index, (batch,) in zip(list(unfilled), rows, strict=True):
                page, size = pages[index], windows[index].size
                page.entries += [(position, item) for position, item, _ in batch if item in shown]
                page.has_more = len(page.entries) > size
                if page.has_more or len(batch) < limit:
                    del page.entries[size:], unfilled[index]
                else:
                    unfilled[index] = batch[-1][0]
            limit = min(limit * 4, _MAX_BATCH)
        return pages
