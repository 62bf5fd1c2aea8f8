import itertools

import pytest

from fanline.tools.imports.kinds import IMPORTERS
from fanline.tools.imports.options import ImportOptions
from fanline.tools.imports.run import run_import


@pytest.fixture
def load(world, tmp_path, monkeypatch):
    """Imports a path, or a file with the given text, and returns the report."""
    # The world shares the import's state, so there is no other process to wait for.
    monkeypatch.setattr("fanline.tools.imports.run.MAX_AGE_SECONDS", 0)
    numbers = itertools.count()

    async def load(kind, content, /, into=world, **options):
        path = content
        if isinstance(content, str):
            path = tmp_path / f"file-{next(numbers)}"
            path.write_text(content, encoding="utf-8")
        return await run_import(into.services, IMPORTERS[kind](ImportOptions(**options)), path)

    return load


@pytest.fixture
def ids(world):
    async def ids(handles):
        known = dict(await world.sql("SELECT lower(handle), id FROM users"))
        return [known[handle] for handle in handles.split()]

    return ids


@pytest.fixture
def contents(world):
    """Every row that an import could write, for telling whether one did."""

    async def contents():
        tables = (
            "users follows posts post_index replies reposts likes reaction_counts imported_posts"
        )
        tables += " lists list_members followed_tags read_markers imported_lists"
        tables += " groups group_members group_posts bookmarks"
        return {
            table: sorted(map(repr, await world.sql(f"SELECT * FROM {table}")))
            for table in [*tables.split(), "post_tags", "pending_events", "deployment_state"]
        }

    return contents
