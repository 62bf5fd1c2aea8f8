"""Turns text into what is indexed and searched for. OpenSearch only splits the result at spaces.

Scripts that do not space their words get a token for each character and are searched as phrases,
which is a substring search. Other scripts get whole words.
"""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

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

UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー〆"
)
_UNSPACED = rf"[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{Nl}}]]"
_SPACED = rf"[\p{{L}}\p{{N}}--{_UNSPACED}]"
_EMOJI = r"\p{Extended_Pictographic}\p{Regional_Indicator}"
_APOSTROPHE_IN_A_WORD = regex.compile(rf"['’‘ʼ`](?<={_SPACED}.)(?={_SPACED})", regex.V1)
_SIGN = rf"[\p{{P}}\p{{S}}--[{_EMOJI}]]"


class Token(NamedTuple):
    """`start` and `end` are positions in the folded text."""

    text: str
    start: int
    end: int


class Tokeniser:
    """Its pattern's one group is a token. A match without it is a gap, which is spelled `gap`."""

    def __init__(self, pattern: str, gap: str) -> None:
        self._pattern = regex.compile(pattern, regex.V1 | regex.VERBOSE)
        self.gap = gap

    def spell(self, folded: str) -> str:
        return " ".join([token or self.gap for token in self._pattern.findall(folded)])

    def locate(self, folded: str) -> list[Token]:
        return [Token(each[1] or self.gap, *each.span()) for each in self._pattern.finditer(folded)]


WORDS = Tokeniser(
    rf"""( [a-z] (?: \+\+ | \# ) (?!{_SPACED})         # C++ and C# are not C
         | [a-z0-9]++ (?![^\x00-\x7f])                 # only a quicker way to what follows
         | {_UNSPACED} \p{{M}}*
         | {_SPACED} [{_SPACED}\p{{M}}]*
         | \p{{Extended_Pictographic}}
         | \p{{Regional_Indicator}}{{1,2}} )
    # A gap between two characters, so that 熱、力、学 does not hold 熱力学.
    | \G (?<= {_UNSPACED} \p{{M}}* ) [^\p{{L}}\p{{N}}{_EMOJI}]++ (?= {_UNSPACED} )""",
    gap="_",
)
SIGNS = Tokeniser(rf"({_SIGN}) | \G (?!\A) [^{_SIGN}]++ (?!\Z)", gap="x")
"""Punctuation and symbols, for the queries that have nothing else."""


def fold(text: str) -> str:
    """Drops what a search ignores: width, case, accents, skin tones and invisible characters."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFD", _narrow(text).casefold())
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", _IGNORED.sub("", decomposed)))
    return _UNPLAIN_LETTER.sub(lambda letter: _PLAIN_LETTERS[letter[0]], plain)


def unify(text: str) -> str:
    """Persian and Arabic keyboards type kaf and yeh as different code points that look alike."""
    return text.replace("\u06a9", "\u0643").replace("\u06cc", "\u064a")


@lru_cache(maxsize=8192)
def fold_character(character: str) -> str:
    return unify(fold(character))


def readings(folded: str) -> list[str]:
    """The text and, if it has any, the same without apostrophes in its words: don't, dont."""
    return list(dict.fromkeys([folded, _APOSTROPHE_IN_A_WORD.sub("", folded)]))


def inner_apostrophes(folded: str) -> set[int]:
    """The positions of what the second of `readings` leaves out."""
    return {match.start() for match in _APOSTROPHE_IN_A_WORD.finditer(folded)}


def tag_key(tag: str) -> str:
    """The one spelling of a hashtag, which is a hashtag itself. Accents tell tags apart."""
    return unicodedata.normalize("NFC", unify(fold_tag(tag)))


def fold_tag(tag: str) -> str:
    # NFKC would turn the wave into ~, which ends a tag. Upper case first makes ß and SS alike.
    lower = _narrow(tag.replace("～", "〜")).upper().lower().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", _IGNORED.sub("", lower))[:_MAX_TAG_LENGTH]


def _narrow(text: str) -> str:
    return _NORMALISABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
