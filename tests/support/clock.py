"""A database whose clock a test can set."""

import pytest

from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database

# With `public` before `pg_catalog` in the search path, these are PostgreSQL's clock.
_CLOCK = [
    f"""CREATE OR REPLACE FUNCTION public.{name}() RETURNS timestamptz LANGUAGE sql
        RETURN pg_catalog.{name}() + interval '{{seconds}} s'"""
    for name in ("clock_timestamp", "statement_timestamp", "now")
]
_POST_CLOCK = """
    CREATE OR REPLACE FUNCTION next_post_id(is_repost boolean) RETURNS bigint LANGUAGE sql
    RETURN real_next_post_id(is_repost) - (CAST({hours_ago} AS bigint) * 3600000 << 21)
"""


async def set_clock(world, seconds_ahead):
    for statement in _CLOCK:
        await world.sql(statement.format(seconds=seconds_ahead))


async def date_posts(world, hours_ago):
    """Makes new posts older, and nothing else."""
    await world.sql(_POST_CLOCK.format(hours_ago=hours_ago))


@pytest.fixture(scope="module")
async def database_with_a_clock(create_database, make_settings):
    url = create_database()
    settings, name = make_settings(database_url=url), url.rpartition("/")[2]
    async with open_database(settings) as database, database.write() as connection:
        run = connection.driver.execute
        await run(f"ALTER DATABASE {name} SET search_path = public, pg_catalog")
        for statement in _CLOCK:
            await run(statement.format(seconds=0))
    async with open_database(settings) as database:
        await migrate(database)
        async with database.write() as connection:
            run = connection.driver.execute
            await run("ALTER FUNCTION next_post_id RENAME TO real_next_post_id")
            await run(_POST_CLOCK.format(hours_ago=0))
    return url
