"""Which posts a query finds, through the API and a real OpenSearch."""

from datetime import UTC, datetime, timedelta

from hypothesis import given, settings

from fanline.base.errors import BadUserInput
from fanline.base.ids import created_at, parse_post_id
from fanline.resolvers.cursors import CursorKind, encode_cursor
from fanline.search.query import parse_query
from tests.search.searching import SEARCH, index, search
from tests.search.strategies import typed_queries
from tests.support.people import refusal

LANGUAGES = {
    "東京": ["東京タワーに行った"],
    "東京　行った": ["東京タワーに行った"],
    "東京　大阪": [],
    "ﾀﾜｰ": ["東京タワーに行った"],
    "猫": ["黒猫が好き"],
    "猫か": [],
    "熱力学": ["熱力学の本"],
    "熱 力 学": ["熱力学の本", "熱い力で学ぶ", "熱、力、学", "熱 力 学"],
    "iphone": ["新しいiPhoneを買う"],
    "ｉＰｈｏｎｅを": ["新しいiPhoneを買う"],
    "서울": ["서울에서 만나요"],
    "\u1109\u1165\u110b\u116e\u11af": ["서울에서 만나요"],
    '"서울에서 만나"': ["서울에서 만나요"],
    "서만": [],
    "ㅋㅋ": ["아ㅋㅋㅠㅠ"],
    "큐": [],
    "ข้าว": ["ฉันกินข้าวแล้ว"],
    "cafe": ["Café time", "Cafe\u0301 again"],
    "CAFÉ": ["Café time", "Cafe\u0301 again"],
    "caf": [],
    "istanbul strasse": ["İSTANBUL Straße"],
    "محمد": ["مُحَمَّد"],
    "हिंदी": ["हिंदी भाषा"],
    "👍": ["good👍🏽"],
    "good": ["good👍🏽"],
    "🇯🇵": ["🇯🇵🇰🇷"],
    "🇵🇰": [],
    "#test": ["#Test one", "#test two", "＃ｔｅｓｔ three"],
    "＃ＴＥＳＴ": ["#Test one", "#test two", "＃ｔｅｓｔ three"],
    "#testing": ["#testing"],
    "test": ["#Test one", "#test two", "＃ｔｅｓｔ three", "a test"],
    "#わ〜い": ["#わ～い"],
    "don't": ["Don’t use Fanline™ in C"],
    "dont": ["Don’t use Fanline™ in C"],
    '"dont use"': ["Don’t use Fanline™ in C"],
    "can't": ["cant stop", "Can't stop Rex's dog"],
    "rex": ["Can't stop Rex's dog"],
    '"dog cant"': [],
    "\u06a9\u06ccف": ["\u06a9\u06ccف", "#\u0643\u064aف", "#\u0643\u06ccف"],
    "\u0643\u064aف": ["\u06a9\u06ccف", "#\u0643\u064aف", "#\u0643\u06ccف"],
    "#\u06a9\u06ccف": ["#\u0643\u064aف", "#\u0643\u06ccف"],
    "fanline": ["Don’t use Fanline™ in C"],
    "c++": ["C++ - title:( oops"],
    "title:(": ["C++ - title:( oops"],
    "-": ["C++ - title:( oops"],
    ":(": ["C++ - title:( oops"],
    '"': ['say "cheese"'],
    'cheese"': ['say "cheese"'],
    "*": [],
    "text:che*": [],
}


async def test_languages_and_signs(site):
    ann = await site.person("ann")
    for text in dict.fromkeys(text for texts in LANGUAGES.values() for text in texts):
        await ann.post(text)
    await index(site)
    found = {query: sorted(await search(ann, query, "text")) for query in LANGUAGES}
    assert found == {query: sorted(texts) for query, texts in LANGUAGES.items()}


async def test_operators(site):
    ann, bob = await site.people("Ann", "bob")
    fox = await ann.post("the red fox")
    hen = await ann.post("fox, red hen @BOB", media=[{"url": "https://example.com/hen.png"}])
    wolf = await bob.reply(fox, "bob the grey wolf")
    await bob.repost(hen)
    await index(site)
    expected = {
        "fox red": [hen, fox],
        '"red fox"': [fox],
        "fox -hen": [fox],
        'red -"red fox"': [hen],
        "hen OR wolf": [wolf, hen],
        "the hen OR wolf": [wolf],
        "hen OR -fox": [wolf, hen],
        "-fox": [wolf],
        "@bob": [hen],
        "from:ANN": [hen, fox],
        "from:bob": [wolf],
        'from:"bob"': [wolf],
        "«red fox»": [fox],
        "the -from:ann": [wolf],
        "the from:ann OR from:bob": [wolf, fox],
        "from:nobody": [],
        "wolf -from:nobody": [wolf],
        "has:media": [hen],
        "fox -has:media": [fox],
    }
    assert {query: await search(site.visitor, query) for query in expected} == expected
    ranked = {query: set(await search(ann, query, order="RELEVANCE")) for query in expected}
    assert ranked == {query: set(ids) for query, ids in expected.items()}
    assert await search(bob, "from:me") == [wolf]
    assert await search(bob, "the -from:me") == [fox]
    assert (await refusal(search(site.visitor, "from:me"))).code == "UNAUTHENTICATED"


async def test_a_mention_is_found_by_the_handle_that_its_account_has_now(site):
    ann, cy, di, stranger = await site.people("ann", "cy", "di", "stranger")
    to_cy, to_di, to_nobody = [await ann.post(words) for words in ("hi @Cy", "hi @di", "hi @ed")]
    await site.rename(cy, "cyrus")
    await site.rename(stranger, "cy")
    await di.delete_account()
    to_both = await ann.post("hi @cy @cyrus")
    await index(site)
    expected = {
        "@cyrus": [to_both, to_cy],
        "@cy": [to_both],
        "hi -@cyrus": [to_nobody, to_di],
        "@di": [],
        "@ed": [to_nobody],
    }
    assert {query: await search(ann, query) for query in expected} == expected
    edges = (await ann.get(SEARCH, query="@cyrus"))["edges"]
    spans = [[(each["start"], each["end"]) for each in edge["highlights"]] for edge in edges]
    assert spans == [[(7, 13)], [(3, 6)]]

    await site.people("ed")
    assert await search(ann, "@ed") == []


async def test_dates_are_whole_days_in_utc_across_monthly_indices(site):
    ann = await site.person("ann")
    new_month = datetime(2024, 2, 1, tzinfo=UTC)
    age = datetime.now(UTC) - new_month
    (february,) = await site.add_old_posts(ann, age=age)
    (january,) = await site.add_old_posts(ann, age=age + timedelta(minutes=5))
    assert created_at(parse_post_id(january)) < new_month <= created_at(parse_post_id(february))
    await index(site)
    assert await search(ann, "old", first=1) == [february, january]
    assert await search(ann, "old since:2024-02-01") == [february]
    assert await search(ann, "old until:2024-01-31") == [january]
    assert await search(ann, "since:2024-01-31 until:2024-02-01") == [february, january]
    assert await search(ann, "since:0001-01-01 until:9999-12-31") == [february, january]
    assert await search(ann, "since:2024-02-02") == []
    assert await search(ann, "since:2024-02-01T09:00+09:00") == [february]
    assert await search(ann, "until:2024-01-31T19:00:00-05:00") == [january]
    assert await search(ann, "since:2024-02-01+09:00") == [february, january]
    assert await search(ann, "since:0001-01-01T00:00+23:00") == [february, january]


async def test_highlights_are_offsets_and_bad_arguments_are_named(site):
    ann = await site.person("ann")
    await ann.post("🎉 <b>ﾀﾜｰ</b> #Go")
    await index(site)
    page = await ann.get(SEARCH, query="タワー #go")
    assert page["edges"][0]["highlights"] == [{"start": 6, "end": 9}, {"start": 14, "end": 17}]

    for query in ("", "x" * 501, "since:2026-13-01"):
        refused = await refusal(search(ann, query))
        assert (refused.code, refused.field) == ("BAD_USER_INPUT", "query")
    assert (await refusal(search(ann, "go", first=101))).field == "first"
    after = page["pageInfo"]["endCursor"]
    refused = await refusal(ann.get(SEARCH, query="go", order="RELEVANCE", after=after))
    assert refused.code == "INVALID_CURSOR"
    for number, count in ((2**63 - 1, 1), (-(2**63), 0)):
        after = encode_cursor(CursorKind.SEARCH_RELEVANCE, number, number)
        page = await ann.get(SEARCH, query="go", order="RELEVANCE", after=after)
        assert len(page["edges"]) == count


def fuzzed_queries():
    queries = []

    @settings(max_examples=120)
    @given(typed_queries)
    def collect(typed):
        try:
            parse_query(typed)
        except BadUserInput:
            return
        queries.append(typed)

    collect()
    return queries


async def test_no_query_that_parses_is_an_error_for_opensearch_or_postgresql(site):
    ann = await site.person("ann")
    await ann.post("ann 東 a 1 👍")
    await index(site)
    letters = [chr(0x4E00 + number) for number in range(250)]
    largest = [" ".join(letters), " -".join(letters[:166]), " OR ".join(letters[:100]), "ﷺ" * 500]
    largest.append(" ".join(f"\u06a9'{chr(0x561 + n % 38)}{n // 38}" for n in range(100)))
    both = """query ($query: String!) {
      searchPosts(query: $query, order: RELEVANCE) { edges { highlights { start } } }
      searchUsers(query: $query) { edges { cursor } } }"""
    queries = fuzzed_queries()
    assert len(queries) > 50
    for query in largest + queries:
        assert "errors" not in await site.send(both, {"query": query}), query
