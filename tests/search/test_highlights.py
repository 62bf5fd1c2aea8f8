import pytest
import regex
from hypothesis import given, settings

from fanline.base.text import tokens
from fanline.base.text.entities import find_entities
from fanline.search.highlights import find_highlights
from fanline.search.query import Phrase, parse_query
from tests.search.strategies import post_texts


def marked(wanted, text):
    units = text.encode("utf-16-le")
    spans = find_highlights(wanted, text, find_entities(text))
    return [units[2 * start : 2 * end].decode("utf-16-le") for start, end in spans]


@pytest.mark.parametrize(
    ("typed", "text", "expected"),
    [
        ("cafe", "🎉 <b>Cafe\u0301</b> cafeteria CAFÉ", ["Cafe\u0301", "CAFÉ"]),
        ("ガイド", "𠮷田のｶﾞｲﾄﾞです", ["ｶﾞｲﾄﾞ"]),
        ("👍", "ok 👍🏽!", ["👍🏽"]),
        ("株式", "㍿ strasse", ["㍿"]),
        ("strasse fin", "Straße ﬁn", ["Straße", "ﬁn"]),
        ('"red fox" -wolf', "a red, fox and a red hen", ["red, fox"]),
        ("東京 京都", "東京都と東、京", ["東京都"]),
        ("#test @ann", "test ＃ｔｅｓｔ #testing @Ann @anna", ["＃ｔｅｓｔ", "@Ann"]),
        ("from:ann OR fox", "ann's hen", []),
        (":)", "yes :) no : )", [":)"]),
    ],
)
def test_highlights_are_stretches_of_the_text_as_typed(typed, text, expected):
    assert marked(parse_query(typed).wanted, text) == expected


def indexed(text):
    return tokens.unify(tokens.fold(text))


@settings(max_examples=400)
@given(post_texts)
def test_every_indexed_word_can_be_highlighted(text):
    for word in set(tokens.WORDS.spell(indexed(text)).split()) - {tokens.WORDS.gap}:
        stretches = marked([Phrase("text", word)], text)
        assert stretches
        assert all(word in indexed(stretch) for stretch in stretches)


@pytest.mark.parametrize("tag", ["Test", "İstanbul", "ΟΔΟΣ", "わ～い", "ｶﾞｲﾄﾞ", "ㅋㅠ", "あ゛"])
def test_a_trend_can_be_typed_back_as_the_same_tag(tag):
    assert regex.fullmatch(r"\S+", key := tokens.tag_key(tag))
    assert parse_query(f"#{key}") == parse_query(f"#{tag}")
    assert parse_query(f"#{key}").wanted[0].field == "hashtags"


def test_a_word_is_marked_however_its_apostrophe_or_kaf_was_typed():
    text = "😀 Don’t \u06a9تاب"
    assert find_highlights(parse_query("dont \u0643تاب").wanted, text, []) == [(3, 8), (9, 13)]
