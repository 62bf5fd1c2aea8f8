"""What a typed query means, and that no text at all can break the parser."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings

from fanline.base.errors import BadUserInput
from fanline.base.ids import MAX_ID, first_id_at
from fanline.search import clauses
from fanline.search.query import ME, Author, Exact, Mention, Period, Phrase, Term, parse_query
from tests.search.strategies import typed_queries


def text(spelling, excluded=False):
    return Term(Phrase("text", spelling), excluded)


def signs(spelling):
    return Term(Phrase("signs", spelling))


def day(number, hour=0):
    return first_id_at(datetime(2026, 1, number, hour, tzinfo=UTC))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Red  fox", [[text("red")], [text("fox")]]),
        ("東京　大阪", [[text("東 京")], [text("大 阪")]]),
        ('"red fox" -"grey wolf"', [[text("red fox")], [text("grey wolf", True)]]),
        ("“red fox” －wolf", [[text("red fox")], [text("wolf", True)]]),
        ("a b OR c OR -d e", [[text("a")], [text("b"), text("c"), text("d", True)], [text("e")]]),
        ("「red fox」 -« grey wolf »", [[text("red fox")], [text("grey wolf", True)]]),
        ('映画『a "b" c』', [[text("映 画")], [text("a b c")]]),
        ('from:Me OR from:"me" OR from:@me', [[Term(Author(each)) for each in (ME, "me", "me")]]),
        ("-from:“@Ann” from:「bo」", [[Term(Author("ann"), True)], [Term(Author("bo"))]]),
        ("since:2026-01-30T09:00+09:00", [[Term(Period(day(30), MAX_ID))]]),
        ("until:2026-01-29T19:00:00.000-0500", [[Term(Period(0, day(30) - 1))]]),
        ("until:2026-01-30t00:00z", [[Term(Period(0, day(30) - 1))]]),
        ("until:2026-01-30+09:00", [[Term(Period(0, day(30, hour=15) - 1))]]),
        ("a or b", [[text("a")], [text("or")], [text("b")]]),
        ("OR a", [[text("or")], [text("a")]]),
        ("a OR", [[text("a")], [text("or")]]),
        ("a OR OR b", [[text("a"), text("or")], [text("b")]]),
        ('a "OR" b', [[text("a")], [text("or")], [text("b")]]),
        ('"red fox', [[text("red")], [text("fox")]]),
        ('"from:ann"', [[text("from ann")]]),
        ("well-known", [[text("well known")]]),
        ("-", [[signs("-")]]),
        ('""', [[signs('" "')]]),
        ("-_-", [[signs("- _ -")]]),
        ("cats & dogs -", [[text("cats")], [text("dogs")]]),
        (":) from:ann", [[signs(": )")], [Term(Author("ann"))]]),
        ("title:(", [[text("title")]]),
        ("from:", [[text("from")]]),
        ("has:wings", [[text("has wings")]]),
        ("ｆｒｏｍ：@Ann", [[Term(Author("ann"))]]),
        ("-has:media", [[Term(Exact("has", "media"), True)]]),
        ("＃ＴＥＳＴ, #test", [[Term(Exact("hashtags", "test"))]]),
        ("-@Ann_B", [[Term(Mention("ann_b"), True)]]),
        ("#well-known", [[text("well known")]]),
        ("ann@example.com", [[text("ann example com")]]),
        ("since:2026-01-30", [[Term(Period(day(30), MAX_ID))]]),
        ("until:2026-01-30", [[Term(Period(0, day(31) - 1))]]),
    ],
)
def test_meaning(typed, expected):
    assert [list(terms) for terms in parse_query(typed).clauses] == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        (" 　\n", "empty"),
        ("\u200d\ufe0f", "no letter"),
        ("a" * 501, "500 characters, not 501"),
        ("cat since:2026-02-30", "2026-02-30"),
        ("until:yesterday", "until: needs a date"),
        ("since:20260131", "since: needs a date"),
        ("since:2026-01-31T09:00", "with its offset"),
        ("since:2026-01-31T25:00Z", "with its offset"),
        ("since:", "since: needs a date"),
    ],
)
def test_refusals_name_the_cause(typed, cause):
    with pytest.raises(BadUserInput, match=cause) as refused:
        parse_query(typed)
    assert refused.value.field == "query"


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


@settings(max_examples=600)
@given(typed_queries)
def test_any_text_is_refused_for_a_stated_cause_or_becomes_plain_clauses(typed):
    try:
        query = parse_query(typed)
    except BadUserInput as refused:
        message = str(refused)
    else:
        spelled = json.loads(json.dumps(clauses.matching(query, {}), ensure_ascii=False).encode())
        assert spelled
        assert keys_in(spelled) <= {
            *("bool", "should", "filter", "must_not", "match_phrase", "terms", "range"),
            *("dis_max", "queries"),
            *("text", "signs", "hashtags", "mentions", "has", "author", "id", "gte", "lte"),
        }
        return
    assert any(cause in message for cause in ("empty", "no letter", "needs a date", "characters"))
