"""Fanline shares a database with another application, or with another deployment of itself."""

from datetime import UTC, datetime

import pytest

from fanline.base.errors import CommandFailed
from fanline.stores.housekeeping import make_partitions_ahead
from fanline.stores.postgres.revisions import migrate, require_current_schema
from fanline.stores.services import open_database
from tests.support.api import WITHOUT_PAGES, open_api
from tests.support.world import open_world
from tests.upgrade.conftest import connected

_THEIRS = "CREATE TABLE alembic_version (version_num varchar(32) PRIMARY KEY)"


async def install(settings):
    async with open_database(settings) as database:
        with pytest.raises(CommandFailed, match="Run `fanline migrate` first"):
            await require_current_schema(database)
        await migrate(database)
        await make_partitions_ahead(database)
        await require_current_schema(database)


@pytest.mark.parametrize("revision", ["9c1f0e2ab7d4", "0002"])
async def test_another_applications_revision_is_neither_read_nor_changed(
    create_database, make_settings, revision
):
    url = create_database()
    async with connected(url) as connection:
        await connection.execute(f"{_THEIRS}; INSERT INTO alembic_version VALUES ('{revision}')")

        await install(make_settings(database_url=url))

        assert await connection.fetch("SELECT * FROM alembic_version") == [(revision,)]
        assert await connection.fetchval("SELECT count(*) FROM users") == 0


@pytest.mark.parametrize("search_path", ["second", "second,public"])
async def test_a_second_deployment_has_everything_in_its_own_schema(
    restore, make_settings, search_path
):
    url = await restore()
    settings = make_settings(database_url=f"{url}?search_path={search_path}", **WITHOUT_PAGES)
    first_objects = """
        SELECT array_agg(oid ORDER BY oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace
    """
    async with connected(url) as connection:
        await connection.execute("CREATE SCHEMA second")
        this_month = f"posts_{datetime.now(UTC):%Y_%m}"
        await connection.execute(f"CREATE TABLE IF NOT EXISTS {this_month} ()")
        before = await connection.fetchval(first_objects)

        await install(settings)
        async with open_world(settings) as world, open_api(world) as api:
            ann = await api.person("ann")
            post = await ann.post("hello")
            assert await ann.home() == [post]

        assert await connection.fetchval(f"SELECT text FROM second.{this_month}") == "hello"
        assert await connection.fetchval(first_objects) == before
        assert await connection.fetch("SELECT * FROM alembic_version") == [("0003",)]
