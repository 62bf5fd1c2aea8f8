"""Turns text into what is indexed and searched for. OpenSearch only splits the result at spaces.

Scripts that do not space their words get a token for each character and are searched as phrases,
which is a substring search. Other scripts get whole words.
"""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

GAP = "_"
"""Stands for what lay between two characters, so that 熱、力、学 does not hold 熱力学."""

# PostgreSQL cannot index a longer one.
_MAX_TAG_LENGTH = 500

# NFKC would join ㅋㅠ into the syllable 큐, glue the ™ of a name to it as "TM", and space out ゛.
_NORMALISABLE = regex.compile(r"[^\u3131-\u318e\u309b\u309c\p{Extended_Pictographic}]+")
_IGNORED = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\u20e3\u0640--\u200b]+", regex.V1
)
# Elsewhere a mark makes another letter: か and が, и and й.
_ACCENTS = regex.compile(r"\p{Mn}(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}].)\p{Mn}*")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е"}
_UNPLAIN_LETTER = regex.compile(f"[{''.join(_PLAIN_LETTERS)}]")

_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー〆]"
    r"&&[\p{L}\p{Nl}]]"
)
_SPACED = rf"[\p{{L}}\p{{N}}--{_UNSPACED}]"
_EMOJI = r"\p{Extended_Pictographic}|\p{Regional_Indicator}{1,2}"
_WORD = regex.compile(
    rf"""(?P<unspaced> {_UNSPACED} \p{{M}}* )
    | [a-z] (?: \+\+ | \# ) (?!{_SPACED})       # C++ and C# are not C
    | {_SPACED} [{_SPACED}\p{{M}}]*
    | {_EMOJI}""",
    regex.V1 | regex.VERBOSE,
)
_SIGN = regex.compile(
    r"(?P<unspaced>[\p{P}\p{S}--\p{Extended_Pictographic}--\p{Regional_Indicator}])", regex.V1
)


class Token(NamedTuple):
    """`start` and `end` are positions in the folded text."""

    text: str
    start: int
    end: int


def fold(text: str) -> str:
    """Drops what a search ignores: width, case, accents, skin tones and invisible characters."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFD", _narrow(text).casefold())
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", _IGNORED.sub("", decomposed)))
    return _UNPLAIN_LETTER.sub(lambda letter: _PLAIN_LETTERS[letter[0]], plain)


fold_character = lru_cache(maxsize=8192)(fold)


def words(folded: str) -> list[Token]:
    return list(_tokens(_WORD, folded, GAP))


def signs(folded: str) -> list[Token]:
    """Punctuation and symbols, for the queries that have nothing else. Their gap is a letter."""
    return list(_tokens(_SIGN, folded, "x"))


def spell(tokens: list[Token]) -> str:
    return " ".join([token.text for token in tokens])


def tag_key(tag: str) -> str:
    """The one spelling of a hashtag, which is a hashtag itself. Accents tell tags apart."""
    # NFKC would turn the wave into ~, which ends a tag. Upper case first makes ß and SS alike.
    lower = _narrow(tag.replace("～", "〜")).upper().lower().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", _IGNORED.sub("", lower))[:_MAX_TAG_LENGTH]


def _narrow(text: str) -> str:
    return _NORMALISABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)


def _tokens(pattern: regex.Pattern[str], folded: str, gap: str) -> Iterator[Token]:
    unspaced_end = None
    for match in pattern.finditer(folded):
        start, end = match.span()
        if match.lastindex and unspaced_end not in (None, start):
            yield Token(gap, start, start)
        yield Token(match[0], start, end)
        unspaced_end = end if match.lastindex else None
