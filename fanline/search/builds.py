"""PostgreSQL's record of the sets of indices: which one answers, and which is being built."""

from dataclasses import dataclass

from sqlalchemy import text

from fanline.base.ids import MAX_ID
from fanline.model.events import PostsImported
from fanline.search import layout
from fanline.search.layout import MonthlyIndex
from fanline.stores import event_log
from fanline.stores.postgres.database import Database, advisory_key
from fanline.stores.postgres.pools import Connection

ABANDONED_SECONDS = 30
"""Workers and `fanline reindex` tend their builds every few seconds, even in an outage."""

_LOCK = text(f"SELECT pg_advisory_xact_lock({advisory_key('search builds')})")
_READ = text("""
    SELECT id, state, layout, ARRAY(SELECT month FROM search_indices WHERE build_id = id) AS months
    FROM search_builds
""")
_START = text("""
    INSERT INTO search_builds (id, state, layout, remaining_id)
    VALUES (CAST(extract(epoch FROM clock_timestamp()) * 1000 AS bigint), :state, :layout, :todo)
    ON CONFLICT DO NOTHING RETURNING id
""")
_TEND = text("""
    UPDATE search_builds SET tended_at = clock_timestamp() WHERE id = :id AND state <> 'retired'
""")
_NOTE_PROGRESS = text(
    "UPDATE search_builds SET remaining_id = :todo WHERE id = :id AND remaining_id > :todo"
)
_IS_ABANDONED = f"tended_at < clock_timestamp() - interval '{ABANDONED_SECONDS} s'"
_ADOPT = text(f"""
    UPDATE search_builds SET tended_at = clock_timestamp()
    WHERE state = 'building' AND remaining_id IS NOT NULL AND {_IS_ABANDONED}
    RETURNING id, remaining_id
""")
_RETIRE = "UPDATE search_builds SET state = 'retired' WHERE "
_RETIRE_STATE = text(_RETIRE + "state = :state")
_RETIRE_UNFINISHED = text(_RETIRE + "state = 'building' AND id = :id")
_RETIRE_ABANDONED = text(_RETIRE + f"state <> 'retired' AND {_IS_ABANDONED}")
_RETIRE_ABANDONED_REINDEX = text(
    _RETIRE + f"state = 'building' AND remaining_id IS NULL AND {_IS_ABANDONED}"
)
_HOLD_BUILDING = text("SELECT id FROM search_builds WHERE state = 'building' FOR UPDATE")
_MAKE_LIVE = text("UPDATE search_builds SET state = 'live' WHERE id = :id")


@dataclass(frozen=True)
class Builds:
    live_id: int | None
    is_outdated: bool
    """Whether the live build has an earlier version's documents."""
    in_use: frozenset[int]
    """The live build and the one being built. Every change is written to both."""
    retired: frozenset[int]
    indices: frozenset[MonthlyIndex]
    """Those that were made for the builds in use."""


async def read(connection: Connection) -> Builds:
    rows = await connection.rows(_READ)
    in_use = {row.id: row.months for row in rows if row.state != "retired"}
    return Builds(
        live_id=next((row.id for row in rows if row.state == "live"), None),
        is_outdated=any(row.state == "live" and row.layout < layout.VERSION for row in rows),
        in_use=frozenset(in_use),
        retired=frozenset(row.id for row in rows if row.state == "retired"),
        indices=frozenset(MonthlyIndex(each, month) for each in in_use for month in in_use[each]),
    )


async def current(database: Database) -> Builds:
    async with database.read() as connection:
        return await read(connection)


async def lock(connection: Connection) -> None:
    """Until the transaction ends, nobody else changes which build is live or moves the alias."""
    await connection.run(_LOCK)


async def ensure_live(database: Database) -> Builds:
    """With no live build, starts an empty one and has the workers fill it, newest posts first."""
    builds = await current(database)
    if builds.live_id is not None:
        return builds
    async with database.write() as connection:
        await lock(connection)
        if await _start(connection, "live"):
            await event_log.record(connection, [PostsImported(0, 0, MAX_ID)])
        return await read(connection)


async def start_building(database: Database) -> int:
    """Takes the place of any other unfinished build."""
    async with database.write() as connection:
        await lock(connection)
        await connection.run(_RETIRE_STATE, state="building")
        build_id = await _start(connection, "building")
        assert build_id is not None
        return build_id


async def claim_renewal(database: Database) -> tuple[int, int] | None:
    """The build that is to replace an outdated one, and the highest id that it still lacks.

    None if there is nothing to do, or if another worker or `fanline reindex` is at it.
    """
    for build_id, remaining_id in await database.rows(_ADOPT):
        return build_id, remaining_id
    if (await current(database)).is_outdated:
        async with database.write() as connection:
            await lock(connection)
            is_outdated = (await read(connection)).is_outdated
            if is_outdated and (build_id := await _start(connection, "building", MAX_ID)):
                return build_id, MAX_ID
    return None


async def _start(connection: Connection, state: str, todo: int | None = None) -> int | None:
    """None if there is a build in that state already."""
    values = {"state": state, "layout": layout.VERSION, "todo": todo}
    build_id: int | None = await connection.value(_START, **values)
    return build_id


async def note_progress(database: Database, build_id: int, remaining_id: int) -> None:
    """Only a renewal keeps it."""
    await database.run(_NOTE_PROGRESS, id=build_id, todo=remaining_id)


async def make_live(database: Database, build_id: int) -> bool:
    """False if the build was retired meanwhile."""
    async with database.write() as connection:
        await lock(connection)
        if await connection.value(_HOLD_BUILDING) != build_id:
            return False
        await connection.run(_RETIRE_STATE, state="live")
        await connection.run(_MAKE_LIVE, id=build_id)
        return True


async def tend(database: Database, build_id: int | None) -> bool:
    """False if the build was retired."""
    return bool(await database.run(_TEND, id=build_id))


async def retire_unfinished(database: Database, build_id: int) -> None:
    await database.run(_RETIRE_UNFINISHED, id=build_id)


async def retire_abandoned(database: Database) -> None:
    await database.run(_RETIRE_ABANDONED)


async def retire_abandoned_reindex(database: Database) -> None:
    """An abandoned renewal stays, for the next worker to go on with."""
    await database.run(_RETIRE_ABANDONED_REINDEX)
