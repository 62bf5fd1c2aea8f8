"""A plan that PostgreSQL made while the tables were small has to do once a crowd has come."""

from sqlalchemy import text

from fanline.model.details import query_details
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database
from fanline.usecases import follows, likes
from fanline.usecases.groups import upsert_group
from fanline.usecases.memberships import join_group, leave_group
from tests.support.world import open_world

CROWD = 5000
RUNS_UNTIL_A_PLAN_IS_KEPT = 7
_COMMUNITY = """
    WITH member AS (
        INSERT INTO users (handle) SELECT 'old' || n FROM generate_series(1, 5000) n RETURNING id
    ), pair AS (SELECT id AS one, id + n AS other FROM member, generate_series(1, 10) n
    ), followed AS (INSERT INTO follows SELECT one, other, true FROM pair
    ), liked AS (INSERT INTO likes SELECT one, other FROM pair)
    INSERT INTO group_members SELECT one, other, false FROM pair
"""
_CROWD = """
    WITH fan AS (
        INSERT INTO users (handle) SELECT 'fan' || n FROM generate_series(1, :count) n RETURNING id
    ), followed AS (INSERT INTO follows SELECT id, :star, true FROM fan
    ), liked AS (INSERT INTO likes SELECT :post, id FROM fan
    ), joined AS (INSERT INTO group_members SELECT fan.id, groups.id, false FROM fan, groups
    ), caused AS (
        INSERT INTO notification_causes (user_id, kind, post_id, actor_id, notification_id, seq,
                                         created_at)
        SELECT :star, 'LIKE', :post, id, 0, id, now() FROM fan
    )
    INSERT INTO events (position, kind, account_id, body, created_at)
    SELECT -id, 'Liked', id, '{}', now() FROM fan
"""
_READ = """
    SELECT relname, pg_stat_get_tuples_returned(oid) FROM pg_class
    WHERE relnamespace = CAST(current_schema() AS regnamespace)
"""


async def entries_read(world):
    """By table or index."""
    database = world.services.database
    for pool in (database.reader, database.writer):
        async with pool.connection() as connection:
            await connection.run(text("SELECT pg_stat_force_next_flush()"))
    return dict(await world.sql(_READ))


async def test_one_more_fan_does_not_read_through_the_crowd(make_settings, create_database):
    settings = make_settings(database_url=create_database(), database_pool_size=2)
    async with open_database(settings) as database:
        await migrate(database)
    async with open_world(settings) as world:
        services = world.services
        star, fan = await world.accounts("star newcomer")
        await world.cache_redis.flushall()
        post = await world.post(star)
        await upsert_group(services, star, "club", {}, may_create=True)

        async def come_and_go():
            await likes.like(services, fan, post)
            await follows.follow(services, fan, star)
            await join_group(services, fan, "club")
            await world.post(fan, group_key="club")
            details = await query_details(services, fan, [post], [star])
            assert details.post(post).liked
            assert details.account(star).is_followed
            assert (await query_details(services, star, [], [fan])).account(fan).follows_viewer
            await world.drain()
            await likes.unlike(services, fan, post)
            await follows.unfollow(services, fan, star)
            await leave_group(services, fan, "club")
            await world.drain()

        await world.sql(_COMMUNITY)
        await services.database.run(text("VACUUM ANALYZE"))
        for _ in range(RUNS_UNTIL_A_PLAN_IS_KEPT):
            await come_and_go()
        await world.sql(_CROWD, count=CROWD, star=star, post=post)
        before = await entries_read(world)
        await come_and_go()
        read = {name: count - before[name] for name, count in (await entries_read(world)).items()}
    assert read["users_pkey"] > 0
    assert {name: count for name, count in read.items() if count > CROWD / 2} == {}
