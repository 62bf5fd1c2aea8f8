"""Makes OpenSearch's indices and alias agree with PostgreSQL's record of them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog
from sqlalchemy import text

from fanline.base.ids import first_id_at
from fanline.model.events import PostsImported
from fanline.search import builds, layout
from fanline.search.builds import Builds
from fanline.search.layout import MonthlyIndex
from fanline.stores import event_log
from fanline.stores.opensearch import SearchOutage
from fanline.stores.postgres.pools import Connection
from fanline.stores.services import Services

log = structlog.get_logger()

_REMEMBER = text("INSERT INTO search_indices VALUES (:build_id, :month) ON CONFLICT DO NOTHING")
_FORGET = text("DELETE FROM search_indices WHERE build_id = :build_id AND month = :month")

_AliasAction = dict[str, dict[str, str]]


@dataclass(frozen=True)
class _Repairs:
    lost: frozenset[MonthlyIndex]
    moves: list[_AliasAction]
    deletions: list[_AliasAction]

    def __bool__(self) -> bool:
        return bool(self.lost or self.moves or self.deletions)


async def create_missing(services: Services, known: Builds, wanted: set[MonthlyIndex]) -> None:
    settings = services.settings
    for index in sorted(wanted - known.indices):
        aliases = [index.inlet(settings)]
        if index.build_id == known.live_id:
            aliases.append(services.search.alias)
        definition = layout.definition(settings, aliases)
        try:
            await services.search.request(
                "PUT", f"/{index.name(settings)}", definition, patient=True
            )
        except SearchOutage as outage:
            if outage.kind != "resource_already_exists_exception":
                raise
        await services.database.run(_REMEMBER, **index._asdict())


async def reconcile(services: Services) -> None:
    """Has lost months indexed again, points the alias at the live build, and drops retired ones."""
    known = await builds.current(services.database)
    # Nearly every call ends with this look, which holds no lock while OpenSearch thinks.
    if await _find_repairs(services, known):
        async with services.database.write() as connection:
            await builds.lock(connection)
            repairs = await _find_repairs(services, await builds.read(connection))
            if repairs.lost:
                await _refill(connection, repairs.lost)
            # Apart, because in one request the old shards close before searches see the new alias.
            for actions in filter(None, (repairs.moves, repairs.deletions)):
                body = {"actions": actions}
                await services.search.request("POST", "/_aliases", body, patient=True)
        known = await builds.current(services.database)
    if known.live_id is not None:
        # Without an index there is no alias, and a search of no posts would be an error.
        this_month = layout.month_of(first_id_at(datetime.now(UTC)))
        await create_missing(services, known, {MonthlyIndex(known.live_id, this_month)})


async def _find_repairs(services: Services, known: Builds) -> _Repairs:
    """`known` was read first, so an index that it names had been made before this listing."""
    prefix, alias = services.settings.search_index_prefix, services.search.alias
    listing = await services.search.request(
        "GET", f"/{prefix}-*/_alias", patient=True, expand_wildcards="open,closed"
    )
    present = set()
    moves, deletions = [], []
    for name, details in listing.items():
        if not (parts := re.fullmatch(rf"{prefix}-(\d+)-(\d{{4}}\.\d\d)", name)):
            continue
        index = MonthlyIndex(int(parts[1]), parts[2])
        present.add(index)
        is_live = index.build_id == known.live_id
        # Only builds that this database retired are deleted: any other may be someone else's.
        if index.build_id in known.retired:
            deletions.append({"remove_index": {"index": name}})
        if is_live != (alias in details["aliases"]):
            moves.append({"add" if is_live else "remove": {"index": name, "alias": alias}})
    return _Repairs(known.indices - present, moves, deletions)


async def _refill(connection: Connection, lost: frozenset[MonthlyIndex]) -> None:
    months = sorted({index.month for index in lost})
    log.warning("search indices were lost and will be filled again", months=months)
    for index in lost:
        await connection.run(_FORGET, **index._asdict())
    first_id, last_id = layout.ids_of_month(months[0])[0], layout.ids_of_month(months[-1])[1]
    await event_log.record(connection, [PostsImported(0, first_id, last_id)])
