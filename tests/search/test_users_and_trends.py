"""These work with no OpenSearch at all."""

from datetime import timedelta

from sqlalchemy import text

from fanline.search import users
from tests.search.searching import index
from tests.support.people import nodes, refusal

USERS = """query ($query: String!, $after: String) {
  searchUsers(query: $query, first: 2, after: $after) {
    pageInfo { hasNextPage endCursor } edges { node { handle } } } }"""
TRENDS = "query ($first: Int! = 10) { trendingHashtags(first: $first) { tag authorCount } }"


async def handles(client, query, after=None):
    page = await client.get(USERS, query=query, after=after)
    info = page["pageInfo"]
    rest = await handles(client, query, info["endCursor"]) if info["hasNextPage"] else []
    return nodes(page, "handle") + rest


async def trends(client, **arguments):
    return [(each["tag"], each["authorCount"]) for each in await client.get(TRENDS, **arguments)]


async def test_accounts_are_found_by_the_start_of_a_handle_or_of_a_word_in_the_name(api):
    names = {
        "zoe": "Zoé Ann O'Neil",
        "anna": "Hannah",
        "Ann": "🐱",
        "mary_ann": None,
        "taro": "山田太郎",
        "minsu": "김민수 (ｶﾞｲﾄﾞ)",
        "ivan": "Иван Søren",
    }
    for handle, name in names.items():
        await (await api.person(handle)).update_profile(displayName=name)
    expected = {
        "ANN": ["Ann", "anna", "zoe", "mary_ann"],
        " ＠ａｎｎ": ["Ann", "anna"],
        "nna": [],
        "mary_": ["mary_ann"],
        "an_": ["zoe", "mary_ann"],
        "neil　zoe": ["zoe"],
        "o’ne": ["zoe"],
        "zoe hannah": [],
        "山田": ["taro"],
        "太郎": ["taro"],
        "山田 太郎": ["taro"],
        "민수": ["minsu"],
        "ガイ": ["minsu"],
        "ив soren": ["ivan"],
        "%": [],
        "a:* | !b '\\": [],
    }
    assert {query: await handles(api.visitor, query) for query in expected} == expected
    assert (await refusal(handles(api.visitor, " "))).field == "query"


async def test_suspended_deleted_and_blocked_accounts_are_left_out(api):
    ann, *others = await api.people("ann", *(f"user{number}" for number in range(7)))
    await api.service.suspend(others[0])
    await others[1].delete_account()
    await ann.block(others[2])
    await others[3].block(ann)
    await ann.mute(others[4])
    await others[5].protect()
    assert await handles(ann, "user") == ["user4", "user5", "user6"]


async def test_accounts_are_found_through_the_index(world):
    await world.sql("INSERT INTO users (handle) SELECT 'u' || n FROM generate_series(1, 3000) n")
    async with world.services.database.write() as connection:
        await connection.execute(text("ANALYZE users"))
        plan = await connection.execute(
            text(f"EXPLAIN {users._SEARCH.text}"),
            dict(handle="u77", name="u77", blocked=[], after_rank=-1, after_id=0, limit=21),  # noqa: C408
        )
    assert "users_search" in str(plan.all())


async def test_trends_count_different_public_authors_of_the_last_day(start_api):
    api = await start_api(trends_cache_seconds=0)
    ann, bob, cat, *hidden = await api.people("ann", "bob", "cat", "private", "suspended", "gone")
    for age, tag in ((23, "#Today"), (25, "#yesterday")):
        await api.add_old_posts(cat, age=timedelta(hours=age))
        await api.world.sql("UPDATE posts SET text = :tag WHERE text = 'old'", tag=tag)
    await api.world.sql("""
        INSERT INTO outbox (consumer, account_id, event) SELECT 'search', 0, json_build_object(
            'kind', 'PostsImported', 'account_id', 0, 'first_id', min(id), 'last_id', max(id))
        FROM posts""")
    for words in ("#Test #solo #solo", "#solo #test"):
        await ann.post(words)
    await bob.post("＃ｔｅｓｔ")
    await cat.repost(await bob.post("#TEST"))
    deleted = await cat.post("#solo #regret")
    for person in hidden:
        await person.post("#solo #hidden")
    await index(api)
    await hidden[0].protect()
    await api.service.suspend(hidden[1])
    await hidden[2].delete_account()
    await cat.delete(deleted)

    assert await trends(api.visitor) == [("test", 2), ("solo", 1), ("today", 1)]
    assert await trends(api.visitor, first=1) == [("test", 2)]
    assert (await refusal(trends(api.visitor, first=-1))).field == "first"
    await index(api)
    assert not await api.world.sql("SELECT FROM recent_hashtags WHERE tag = 'regret'")


async def test_trends_are_cached(start_api):
    api = await start_api(trends_cache_seconds=600)
    await (await api.person("ann")).post("#one")
    await index(api)
    assert await trends(api.visitor) == [("one", 1)]
    with api.sql() as statements:
        assert await trends(api.visitor) == [("one", 1)]
    assert not statements
