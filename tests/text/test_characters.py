import timeit
from time import thread_time

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from fanline.base.text.characters import characters_of

# Flags, a joiner, marks, a prefix, Hangul jamo and a conjunct: all that has a rule of its own.
PARTS = "🇯🇵🇰a👩🏽\u200d\u0301\u0600\u1100\u1161क\u094d\r\n"


@given(st.lists(st.sampled_from([*PARTS, "🇯🇵🇰🇷", "🇯🇵🇰"])).map("".join))
def test_characters_are_unicodes_grapheme_clusters(text):
    assert characters_of(text) == regex.findall(r"\X", text)


@pytest.mark.parametrize("unit", ["🇯🇵", "\u0600🇯🇵🇰", "👩\u200d", "क\u094d", "\u0301", "\u1100"])
def test_no_run_takes_much_longer_than_letters(unit):
    def cpu_seconds(text):
        return min(
            timeit.repeat(lambda: characters_of(text), timer=thread_time, number=5, repeat=3)
        )

    # There is nothing to count inside a regular expression. A quadratic one is 200 times slower.
    assert cpu_seconds(unit * (16_000 // len(unit))) < 10 * cpu_seconds("a" * 16_000)
