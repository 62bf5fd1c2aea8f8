"""These work with no OpenSearch at all."""

import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from fanline.base.ids import first_id_at, parse_post_id, parse_user_id
from fanline.model.viewpoint import Viewpoint
from fanline.search import trends as counting
from fanline.search import users
from fanline.search.layout import StoredPost
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database, open_services
from tests.search.searching import index
from tests.support.people import nodes, refusal
from tests.support.processes import run_fanline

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


@pytest.fixture(params=["the server's locale", "C"])
async def api_in_any_locale(request, start_api, make_settings, create_database):
    if request.param != "C":
        return await start_api()
    url = create_database("TEMPLATE template0 ENCODING UTF8 LOCALE 'C' LOCALE_PROVIDER libc")
    async with open_database(make_settings(database_url=url)) as database:
        await migrate(database)
    return await start_api(database_url=url)


async def test_accounts_are_found_by_the_start_of_a_handle_or_of_a_word_in_the_name(
    api_in_any_locale,
):
    api = api_in_any_locale
    names = {
        "zoe": "Zoé Ann O'Neil",
        "anna": "Hannah",
        "Ann": "🐱",
        "mary_ann": None,
        "taro": "山田太郎",
        "minsu": "김민수 (ｶﾞｲﾄﾞ)",
        "ivan": "Иван Søren",
        "jiro": "鈴木 次郎",
        "jiho": "박　지호",
        "pat": "Smith-O’Brien",
        "pam": "OBrien",
        "lee": "Lee Ji-eun",
        "odd": "ΟΔΥΣΣΕΑΣ Łukasz Weiß",
        "ketab": "\u06a9ر\u06ccم",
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
        "иван": ["ivan"],
        "ИВАН SØR": ["ivan"],
        "鈴木次郎": ["jiro"],
        "次郎 鈴木": ["jiro"],
        "박지호": ["jiho"],
        "지호": ["jiho"],
        "obrien": ["pat", "pam"],
        "O'Brien": ["pat", "pam"],
        "brien": ["pat"],
        "jieun": ["lee"],
        "ji-eun lee": ["lee"],
        "leeji": [],
        "οδυσσέας lukasz weiss": ["odd"],
        "\u0643ر\u064aم": ["ketab"],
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
    async with world.services.database.bulk() as connection:
        await connection.execute(text("ANALYZE users"))
        plan = await connection.execute(
            text(f"EXPLAIN {users._SEARCH.text}"),
            dict(handle="u77", name="u77", after_rank=-1, after_id=0, limit=21),  # noqa: C408
        )
    assert "users_terms" in str(plan.all())


ADD_ACCOUNTS = """
    INSERT INTO users (id, handle, display_name)
    SELECT id, CASE WHEN id % 3 = 0 THEN 'a' ELSE 'b' END || id,
           CASE WHEN id % 5 = 0 THEN 'Жанна A.' END
    FROM unnest(CAST(:ids AS bigint[])) AS id
"""


async def test_pages_of_accounts_run_on_across_bands_of_ids_and_past_blocks(world):
    ids = [*range(250, 262), *range(505, 520), *range(1 << 40, (1 << 40) + 15)]
    await world.sql(ADD_ACCOUNTS, ids=ids)
    blocked = ids[8:27]
    blocks = "INSERT INTO blocks (user_id, target_id) SELECT 251, unnest(CAST(:ids AS bigint[]))"
    await world.sql(blocks, ids=blocked)
    for viewer, hidden in ((None, []), (251, blocked)):
        shown = [each for each in ids if each not in hidden]
        expected = [(1, each) for each in shown if each % 3 == 0]
        expected += [(2, each) for each in shown if each % 3 and each % 5 == 0]
        for size in (1, 4, 50):
            found, has_more = [], True
            while has_more:
                viewpoint, after = Viewpoint(world.services, viewer), found[-1] if found else None
                page, has_more = await users.search_users(viewpoint, "a", size, after)
                assert len(page) == size or not has_more
                found += page
            assert found == expected


async def rows_read(world, statement, **parameters):
    """From any table, as PostgreSQL counts them."""
    count = text("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables")
    async with world.services.database.bulk() as connection:
        before = await connection.scalar(count)
        assert (await connection.execute(statement, parameters)).all()
        return int(await connection.scalar(count) - before)


async def test_one_letter_reads_no_more_rows_among_ten_times_the_accounts(world):
    costs = []
    for ids in (range(1, 500), range(500, 5000)):
        await world.sql(ADD_ACCOUNTS, ids=list(ids))
        await world.sql("ANALYZE users")
        page = {"after_rank": -1, "after_id": 0, "limit": 21}
        by_handle = await rows_read(world, users._SEARCH, handle="a", name="a", **page)
        by_name = await rows_read(world, users._SEARCH, handle=None, name="ж", **page)
        costs.append((by_handle, by_name))
    assert all(0 < large <= small * 1.2 for small, large in zip(*costs, strict=True)), costs


async def test_trends_count_different_public_authors_of_the_last_day(start_api):
    api = await start_api(trends_cache_seconds=0)
    ann, bob, cat, *hidden = await api.people("ann", "bob", "cat", "private", "suspended", "gone")
    for age, tag in ((23, "#Today"), (25, "#yesterday")):
        await api.add_old_posts(cat, age=timedelta(hours=age))
        await api.world.sql("UPDATE posts SET text = :tag WHERE text = 'old'", tag=tag)
    await api.world.sql("""
        INSERT INTO pending_events (kind, account_id, body)
        SELECT 'PostsImported', 0, json_build_object(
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
    await index(api)

    assert await trends(api.visitor) == [("test", 2), ("solo", 1), ("today", 1)]
    assert await trends(api.visitor, first=1) == [("test", 2)]
    assert (await refusal(trends(api.visitor, first=-1))).field == "first"
    assert not await api.world.sql("SELECT FROM recent_hashtags WHERE tag = 'regret'")


RECOUNT = """
    SELECT tag, count(DISTINCT author_id)
    FROM posts JOIN users ON users.id = author_id, unnest(string_to_array(text, ' #')) AS tag
    WHERE tag <> 'on' AND posts.id >= :first_id
        AND handle IS NOT NULL AND NOT is_protected AND NOT is_suspended
    GROUP BY tag ORDER BY 2 DESC, max(posts.id) DESC, tag
"""


async def test_the_kept_counts_equal_a_recount_whatever_happens(start_api, monkeypatch):
    api, chance = await start_api(trends_cache_seconds=0), random.Random(3)
    people, posts, first_id = await api.people(*"abcde"), [], 0
    suspended = set()
    monkeypatch.setattr(counting, "_BATCH", 2)
    monkeypatch.setattr(counting, "_first_recent_id", lambda: first_id)
    for step in range(90):
        person, choice = chance.choice(people), chance.random()
        if person.id in suspended or choice < 0.1:
            suspended ^= {person.id}
            await api.service.suspend(person, person.id in suspended)
        elif choice < 0.25:
            await person.protect(chance.random() < 0.4)
        elif choice < 0.4 and posts:
            await api.service.delete(posts.pop(chance.randrange(len(posts))))
        elif choice < 0.45 and posts:
            first_id = max(first_id, parse_post_id(posts[len(posts) // 2]))
        else:
            posts.append(await person.post(" #".join(["on", *chance.choices("uvwxyz", k=3)])))
        if step % 5 == 4:
            await index(api)
            assert await trends(api.visitor) == await api.world.sql(RECOUNT, first_id=first_id)

    first_id = parse_post_id(max(posts)) + 1
    await index(api)
    assert not await api.world.sql("SELECT tag FROM trends UNION SELECT tag FROM trend_authors")


async def test_an_account_that_an_import_hides_leaves_the_trends(start_api, tmp_path):
    api = await start_api(trends_cache_seconds=0)
    for person in await api.people("ann", "bob", "cat"):
        await person.post("#news")
    await index(api)
    (file := tmp_path / "users.csv").write_text(
        "handle,external_id,is_protected,is_suspended\nann,ann,true,false\nbob,bob,false,true\n"
    )
    done = await asyncio.to_thread(run_fanline, api.world.settings, "import", "users", str(file))
    assert done.returncode == 0, done.stderr
    await index(api)
    assert await trends(api.visitor) == [("news", 1)]


async def test_a_post_that_is_deleted_while_it_is_counted_leaves_no_trend(start_api):
    api = await start_api(trends_cache_seconds=0)
    ann = await api.person("ann")
    await ann.delete(post := await ann.post("#regret"))
    await index(api)
    as_read = StoredPost(parse_post_id(post), parse_user_id(ann.id), "#regret", False)
    await counting.record(api.world.services.database, [as_read])
    assert await trends(api.visitor) == []


async def test_trends_read_no_more_rows_among_ten_times_the_tags(world):
    costs = []
    for first, last in ((1, 2000), (2001, 20_000)):
        add = "INSERT INTO trends SELECT 't' || n, n % 50, n FROM generate_series(:a + 0, :b) AS n"
        await world.sql(add, a=first, b=last)
        await world.sql("ANALYZE trends")
        costs.append(await rows_read(world, counting._TOP, first_id=0))
    assert 0 < costs[1] <= costs[0] * 1.2


async def test_the_days_trends_survive_the_upgrade(make_settings, create_database):
    settings, now = make_settings(database_url=create_database()), datetime.now(UTC)
    uses = [(1, "cat"), (1, "cat"), (2, "cat"), (3, "cat"), (1, "\u06a9"), (2, "\u0643"), (1, "")]
    async with open_database(settings) as database:
        await migrate(database, up_to="0003")
        await ensure_partitions(database, [now])
        people = "VALUES (1, 'a', false), (2, 'b', false), (3, 'c', true)"
        await database.run(text(f"INSERT INTO users (id, handle, is_protected) {people}"))
        add = text("""
            WITH post AS (INSERT INTO posts (id, author_id, text) VALUES (:id, :author, ''))
            INSERT INTO recent_hashtags VALUES (:id, :tag, :author)""")
        for post_id, (author, tag) in enumerate(uses, first_id_at(now)):
            await database.run(add, id=post_id, author=author, tag=tag)
        await migrate(database)
    async with open_services(settings) as services:
        assert await counting.trending(services) == [("\u0643", 2), ("cat", 2)]


async def test_trends_are_cached(start_api):
    api = await start_api(trends_cache_seconds=600)
    await (await api.person("ann")).post("#one")
    await index(api)
    assert await trends(api.visitor) == [("one", 1)]
    with api.sql() as statements:
        assert await trends(api.visitor) == [("one", 1)]
    assert not statements
