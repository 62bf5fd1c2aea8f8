from datetime import UTC, datetime

from sqlalchemy import text

from fanline.base.ids import first_id_at
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database


async def test_old_posts_keep_whom_they_name_at_the_upgrade(make_settings, create_database):
    expected = {
        "@cy and ＠ANN, @Cy": {"cy": 1, "ann": 2},
        "＠annさん @nobody": {"ann": 2},
        "@nobody": None,
        "@cy.bsky.social cy@example.com https://example.com/@ann": None,
        "cy": None,
    }
    moment = datetime(2020, 5, 5, tzinfo=UTC)
    async with open_database(make_settings(database_url=create_database())) as database:
        await migrate(database, up_to="0003")
        await ensure_partitions(database, [moment])
        await database.run(text("INSERT INTO users (id, handle) VALUES (1, 'Cy'), (2, 'ann')"))
        for post_id, words in enumerate(expected, first_id_at(moment)):
            insert = text("INSERT INTO posts (id, author_id, text) VALUES (:id, 1, :words)")
            await database.run(insert, id=post_id, words=words)
        await migrate(database)
        assert dict(await database.rows(text("SELECT text, mentions FROM posts"))) == expected


async def named(client, post):
    entities = (await client.read_post(post, "entities { user { id } }"))["entities"]
    return [entity["user"] and entity["user"]["id"] for entity in entities]


async def test_a_mention_names_whom_it_meant_whoever_has_the_handle_now(api):
    ann, cy, di = await api.people("ann", "cy", "di")
    before = await ann.post("@Cy #and ＠di @later @cy")
    assert await named(api.visitor, before) == [cy.id, None, di.id, None, cy.id]

    await api.rename(cy, "cyrus")
    await di.delete_account()
    strangers = [await api.person(f"new_{handle}") for handle in ("cy", "di", "later")]
    for stranger in strangers:
        await api.rename(stranger, stranger.handle.removeprefix("new_"))
    after = await ann.reply(before, "@cy @di @later")

    for _ in ("from the cache", "from the database"):
        assert await named(api.visitor, before) == [cy.id, None, None, None, cy.id]
        assert await named(api.visitor, after) == [stranger.id for stranger in strangers]
        await api.world.cache_redis.flushall()
