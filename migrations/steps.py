"""Steps for revisions that change large tables while the previous release goes on using them.

A revision is one transaction, unless it calls `backfill` or `create_index_concurrently`. These
commit as they go, and after a kill the revision starts again from its first line. So add tables
and columns in one revision, and fill and index them in the next:

    def upgrade() -> None:
        backfill("Dating likes", "likes", "post_id", '''
            UPDATE likes SET day = ... WHERE post_id BETWEEN :first AND :last
        ''')
        create_index_concurrently("likes_day", "likes", "(day)")
"""

import time
from collections.abc import Callable
from typing import Any

from alembic import context, op
from sqlalchemy import CursorResult, text

BATCH = 5000
_SECONDS_BETWEEN_REPORTS = 2

_PROGRESS_TABLE = """
    CREATE TABLE IF NOT EXISTS fanline_backfills (
        name text PRIMARY KEY, last_key bigint NOT NULL, done bigint NOT NULL
    )
"""
_SAVE_PROGRESS = """
    INSERT INTO fanline_backfills VALUES (:name, :last, :done)
    ON CONFLICT (name) DO UPDATE SET last_key = :last, done = :done
"""
_ESTIMATED_ROWS = """
    SELECT CAST(sum(greatest(reltuples, 0)) AS bigint) FROM pg_class
    WHERE relkind = 'r' AND (oid = to_regclass(:table)
                             OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass(:table))))
"""
_IS_BEING_INDEXED = """
    SELECT 1 FROM pg_stat_progress_create_index
    WHERE datname = current_database() AND relid = to_regclass(:table)
"""
_IS_VALID = """
    SELECT indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = to_regclass(:table) AND relname = :name
"""


def run(statement: str, **parameters: object) -> CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(text(statement), parameters)


def report(line: str) -> None:
    """Tells whoever runs `fanline migrate`."""
    context.config.attributes["report"](line)


def wait_after_commit(seconds: float) -> None:
    """Holds back the next revision and the end of `fanline migrate`, but no table's lock."""
    context.config.attributes["wait_seconds"] = seconds


def backfill(name: str, table: str, key: str, fill: str | Callable[[int, int], object]) -> None:
    """Runs `fill` for each stretch, `first` to `last`, of an indexed bigint column.

    Each statement commits by itself, and the stretch that a kill interrupted is filled again.
    Rows that are written behind the backfill's back are the revision's to catch up on.
    """
    stretch = f"""
        SELECT min({key}), max({key}), count(*)
        FROM (SELECT {key} FROM {table} WHERE {key} > :after ORDER BY {key} LIMIT {BATCH}) AS next
    """
    with op.get_context().autocommit_block():
        run(_PROGRESS_TABLE)
        context.config.attributes["has_backfilled"] = True
        saved = run("SELECT last_key, done FROM fanline_backfills WHERE name = :name", name=name)
        last, done = saved.first() or (-(1 << 63), 0)
        total = run(_ESTIMATED_ROWS, table=table).scalar() or 0
        reported_at = float("-inf")
        count = BATCH
        while count == BATCH:
            first, last, count = run(stretch, after=last).one()
            if count:
                if isinstance(fill, str):
                    run(fill, first=first, last=last)
                else:
                    fill(first, last)
                done += count
                run(_SAVE_PROGRESS, name=name, last=last, done=done)
            if count == BATCH and time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
                reported_at = time.monotonic()
                report(f"{name}: {done:,}" + (f" of about {total:,}" if total > done else ""))
        if done:
            report(f"{name}: {done:,}, done")


def forget_backfills(*_: object, **__: object) -> None:
    """Called in the transaction that records a revision as applied."""
    if context.config.attributes.pop("has_backfilled", False):
        run("DROP TABLE fanline_backfills")


def create_index_concurrently(
    name: str, table: str, definition: str, *, unique: bool = False
) -> None:
    """Blocks no writer. PostgreSQL cannot do this for a partitioned table."""
    with op.get_context().autocommit_block():
        # The server goes on with a killed client's build, which would deadlock with ours.
        while run(_IS_BEING_INDEXED, table=table).first():
            time.sleep(0.2)
        is_valid = run(_IS_VALID, table=table, name=name).scalar()
        if is_valid:
            return
        if run(f"SELECT 1 FROM {table} LIMIT 1").first():
            report(f"Building the index {name}, once older transactions have ended")
        if is_valid is not None:
            run(f"DROP INDEX CONCURRENTLY {name}")
        kind = "UNIQUE INDEX" if unique else "INDEX"
        run(f"CREATE {kind} CONCURRENTLY {name} ON {table} {definition}")
