"""The import of any simple table whose rows each belong to one account."""

from typing import ClassVar

from fanline.tools.imports.accounts import (
    drop_unused_accounts,
    lock_accounts,
    match_accounts,
    skip_unmatched,
)
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.workspace import Workspace


class AccountRowsImporter(Importer):
    """Leaves out duplicates, rows that are there and rows past a cap, and inserts the rest."""

    noun: ClassVar[str]
    """What the report calls the rows."""
    accounts: ClassVar[tuple[str, ...]] = ("account",)
    """The staged columns that name accounts."""
    incoming: ClassVar[str]
    """A query for `line` and `columns`. It may use `:source`."""
    unusable: ClassVar[dict[str, str]] = {}
    """Causes for skipping an incoming row, each with its SQL condition."""
    columns: ClassVar[str]
    """The columns to fill in the first of `tables`. One is `user_id`."""
    key: ClassVar[str]
    """Those that make its primary key."""
    is_there: ClassVar[str] = "true"
    """Whether a `stored` row with the same key leaves an `incoming` one nothing to do."""
    on_conflict: ClassVar[str] = ""

    async def plan(self, work: Workspace) -> int:
        await match_accounts(work, *self.accounts)
        await skip_unmatched(work, *self.accounts)
        await work.derive("incoming", self.incoming, source=self.source)
        for cause, condition in self.unusable.items():
            await work.skip(f"{self.noun} skipped: {cause}", f"incoming AS row WHERE {condition}")
        await work.skip_duplicates("incoming", self.key)
        same_key = " AND ".join(f"stored.{name} = incoming.{name}" for name in self.key.split(", "))
        existing = await work.run(f"""
            DELETE FROM incoming USING {self._table} AS stored WHERE {same_key} AND {self.is_there}
        """)
        await self.skip_past_cap(work)
        await drop_unused_accounts(work, "SELECT line FROM incoming", *self.accounts)
        added = await work.count("incoming")
        work.report.count(f"{self.noun} added", added)
        work.report.count("already there", existing)
        return added

    async def skip_past_cap(self, work: Workspace) -> None:
        """For rows of which there is a most."""

    async def apply(self, work: Workspace) -> None:
        await work.run(f"""
            INSERT INTO {self._table} ({self.columns})
            SELECT {self.columns} FROM incoming ORDER BY line {self.on_conflict}
        """)
        await lock_accounts(work, "SELECT user_id FROM incoming")

    @property
    def _table(self) -> str:
        return self.tables.partition(",")[0]


async def bump_versions(work: Workspace) -> None:
    """For rows that change what their accounts' home timelines hold."""
    await work.run("""
        UPDATE users SET relationship_version = relationship_version + 1
        WHERE id IN (SELECT user_id FROM incoming)
    """)
