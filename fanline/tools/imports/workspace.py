"""An import's transaction: its staging tables, and the rows that SQL sets aside."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import asyncpg
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.stores.services import Services
from fanline.tools.imports.options import ImportOptions
from fanline.tools.imports.report import Report, quoted

Row = tuple[Any, ...]

_ROWS_PER_FETCH = 5000
# Per sort or hash, in PostgreSQL. More rows than fit spill to its disk.
_WORK_MEMORY = "64MB"
# COPY goes past SQLAlchemy, and so past the place where outages are recognised.
_COPY_OUTAGES = (
    asyncpg.InterfaceError,
    asyncpg.PostgresConnectionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.OperatorInterventionError,
)


@dataclass
class Workspace:
    """The file's rows are in the table `staged`. Every table made from it keeps `line`."""

    services: Services
    connection: AsyncConnection
    options: ImportOptions
    report: Report

    async def open(self, staged_columns: str) -> None:
        await self.run(f"SET LOCAL work_mem = '{_WORK_MEMORY}'")
        await self.run("SET LOCAL jit = off")
        await self.run(f"CREATE TEMP TABLE staged (line bigint, {staged_columns}) ON COMMIT DROP")
        await self.run("""
            CREATE TEMP TABLE set_aside (line bigint, outcome text, is_bad boolean, value text)
            ON COMMIT DROP
        """)

    async def stage(self, rows: Iterable[Row]) -> None:
        driver: Any = (await self.connection.get_raw_connection()).driver_connection
        try:
            await driver.copy_records_to_table("staged", records=rows)
        except _COPY_OUTAGES as error:
            raise DatabaseUnavailable from error

    async def run(self, statement: str, **parameters: object) -> int:
        """Returns the number of rows changed."""
        return (await self.connection.execute(text(statement), parameters)).rowcount

    async def first(self, query: str, **parameters: object) -> Any:
        return (await self.connection.execute(text(query), parameters)).first()

    async def count(self, rows: str) -> int:
        return int((await self.first(f"SELECT count(*) FROM {rows}"))[0])

    async def derive(self, table: str, query: str, **parameters: object) -> None:
        await self.run(f"CREATE TEMP TABLE {table} ON COMMIT DROP AS {query}", **parameters)
        # Autovacuum never sees a temporary table, and without statistics joins go quadratic.
        await self.run(f"ANALYZE {table}")

    async def note(self, outcome: str, query: str, *, is_bad: bool = False) -> None:
        """Reports the rows of `query`, each a line and a value."""
        insert = f"SELECT line, :outcome, :is_bad, value FROM ({query}) AS noted (line, value)"
        await self.run(f"INSERT INTO set_aside {insert}", outcome=outcome, is_bad=is_bad)

    async def skip(
        self, outcome: str, rows: str, value: str = "NULL", *, is_bad: bool = False
    ) -> None:
        """Deletes and reports `rows`, which reads `table AS row … WHERE …`."""
        await self.run(
            f"""WITH skipped AS (DELETE FROM {rows} RETURNING row.line, {value} AS value)
                INSERT INTO set_aside SELECT line, :outcome, :is_bad, value FROM skipped""",
            outcome=outcome,
            is_bad=is_bad,
        )

    async def skip_duplicates(self, table: str, key: str) -> None:
        await self.skip(
            "duplicates skipped",
            f"""{table} AS row USING (
                    SELECT line, row_number() OVER (PARTITION BY {key} ORDER BY line) AS repeat
                    FROM {table}
                ) AS counted WHERE counted.line = row.line AND repeat > 1""",
        )

    async def skip_past_cap(self, noun: str, table: str, stored: str, by: str, cap: int) -> None:
        """Leaves so many rows in `table` that, with those in `stored`, each `by` has `cap`."""
        await self.skip(
            f"{noun} skipped: past the cap of {cap:,}",
            f"""{table} AS row USING (
                    SELECT line, coalesce(held, 0)
                                 + row_number() OVER (PARTITION BY {by} ORDER BY line) AS place
                    FROM {table} LEFT JOIN (
                        SELECT {by}, count(*) AS held FROM {stored}
                        WHERE {by} IN (SELECT {by} FROM {table}) GROUP BY {by}
                    ) AS holdings USING ({by})
                ) AS placed WHERE placed.line = row.line AND place > {cap}""",
        )

    async def report_set_aside(self, label: str) -> None:
        """`label` describes a staged row to the operator."""
        await self.run("ANALYZE set_aside")
        query = f"""
            SELECT line, outcome, is_bad, coalesce(value, {label}, '')
            FROM set_aside JOIN staged USING (line) ORDER BY line
        """
        async with self.connection.stream(text(query)) as result:
            async for rows in result.partitions(_ROWS_PER_FETCH):
                for line, outcome, is_bad, value in rows:
                    if is_bad:
                        self.report.refuse(line, f"{quoted(value)} {outcome}")
                    else:
                        self.report.note(line, outcome, value)
