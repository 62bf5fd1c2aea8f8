from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from fanline.base.ids import REPOST_BIT, created_at, first_id_at
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import VERSION_TABLE
from fanline.stores.postgres.tables.base import Base
from fanline.usecases.reposts import repost


def is_not_a_partition(name, kind, _):
    return not (kind == "table" and name.startswith("posts_"))


@pytest.mark.filterwarnings("ignore:.*[Cc]omputed default")
async def test_the_models_and_the_migrations_agree(world):
    def differences(connection):
        options = {
            "include_name": is_not_a_partition,
            "compare_server_default": True,
            "version_table": VERSION_TABLE,
        }
        return compare_metadata(MigrationContext.configure(connection, opts=options), Base.metadata)

    async with world.services.database.patient() as connection:
        assert await connection.run_sync(differences) == []


async def test_an_id_holds_the_databases_time_and_marks_a_repost(world):
    alice, bob = await world.accounts("alice bob")
    [(before,)] = await world.sql("SELECT clock_timestamp()")
    post = await world.post(alice)
    _, shared = await repost(world.services, bob, post)
    [(after,)] = await world.sql("SELECT clock_timestamp()")

    assert first_id_at(before) <= post < shared
    assert created_at(shared) <= after
    assert (post & REPOST_BIT, shared & REPOST_BIT) == (0, 1)


async def test_partitions_meet_at_the_turn_of_the_month(world):
    march = datetime(2011, 3, 1, tzinfo=UTC)
    await ensure_partitions(world.services.database, [datetime(2011, 2, 9, tzinfo=UTC), march])

    homes = await world.sql(
        """
        INSERT INTO posts (id, author_id, text) VALUES (:last, 1, ''), (:first, 1, '')
        RETURNING CAST(CAST(tableoid AS regclass) AS text)
        """,
        last=first_id_at(march) - 1,
        first=first_id_at(march),
    )

    assert homes == [("posts_2011_02",), ("posts_2011_03",)]
