"""Cursors and global ids, fuzzed: each value has one spelling, and no other text crashes."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanline.base.errors import InvalidCursor
from fanline.base.ids import MAX_ID, global_post_id, global_user_id, parse_post_id, parse_user_id
from fanline.resolvers.cursors import CursorKind, decode_cursor, encode_cursor

kinds = st.sampled_from(CursorKind)
numbers = st.lists(st.integers(-MAX_ID - 1, MAX_ID), min_size=1, max_size=4).map(tuple)
# What base64 and `int` would overlook: padding, spaces, signs, and digits of other scripts.
scraps = st.text(max_size=3) | st.text("=+/-_ \n\0\ud800\u0663\uff11Aa09", max_size=3)


def damaged(data, text):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    return text[:start] + data.draw(scraps) + text[end:]


@given(kinds, kinds, numbers)
def test_a_cursor_gives_its_numbers_back_only_to_its_own_kind(kind, asked, values):
    cursor = encode_cursor(kind, *values)
    assert decode_cursor(cursor, kind, len(values)) == values
    with pytest.raises(InvalidCursor):
        decode_cursor(cursor, asked, len(values) - (asked is kind))


@given(kinds, numbers, st.data())
def test_any_damage_to_a_cursor_is_noticed(kind, values, data):
    cursor = encode_cursor(kind, *values)
    sent = damaged(data, cursor)
    with suppress(InvalidCursor):
        decode_cursor(sent, kind, len(values))
        assert sent == cursor


@pytest.mark.parametrize(
    ("spell", "parse"), [(global_post_id, parse_post_id), (global_user_id, parse_user_id)]
)
@given(st.integers(1, 2 * MAX_ID), st.data())
def test_an_id_has_one_spelling_and_fits_the_database(spell, parse, number, data):
    assert parse(spell(number)) == (number if number <= MAX_ID else None)
    sent = damaged(data, spell(number))
    if (parsed := parse(sent)) is not None:
        assert spell(parsed) == sent
        assert 0 <= parsed <= MAX_ID
