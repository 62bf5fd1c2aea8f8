"""Finds hashtags, mentions and links by Twitter's rules, in every script and in linear time."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import StrEnum

import msgspec
import regex

from fanline.base.text.links import find_links, is_domain_at


class EntityKind(StrEnum):
    HASHTAG = "HASHTAG"
    MENTION = "MENTION"
    LINK = "LINK"


class Entity(msgspec.Struct, frozen=True, array_like=True):
    """`start` and `end` count UTF-16 units. `value` has no sign; a link's is an http(s) URL."""

    kind: EntityKind
    start: int
    end: int
    value: str
    account_id: int | None = None
    """Whom a mention names, once `mentions.bound_entities` has said so."""


# Signs that some language writes inside a word: joiners (Persian, Sinhala), Hebrew's hyphen and
# abbreviation marks, Japanese waves, voicing marks and dots, Tibetan's tsheg, Catalan's dot.
_INSIDE_WORDS = (
    r"_\u200c\u200d\u05be\u05f3\u05f4\uff5e\u301c\u309b\u309c\u30a0\u30fb\u3003"
    r"\u0f0b\u0f0c\u00b7\ua67e"
)
# Hangul's fillers count as letters, and look like spaces.
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_TAG_CHARACTER = rf"[\p{{L}}--{_INVISIBLE}]\p{{M}}\p{{Nd}}{_INSIDE_WORDS}"

# Both patterns start at the sign and then look behind it, so the engine can skip from sign to sign.
_HASHTAG = regex.compile(
    rf"""[#＃]
    (?: (?<![&{_TAG_CHARACTER}].) | (?<=[\ufe0e\ufe0f].) )  # not within a word; may follow an emoji
    (?![\ufe0f\u20e3])                                      # the keycap emoji
    (?=[\p{{Nd}}{_INSIDE_WORDS}[\p{{M}}&&{_INVISIBLE}]]*+[{_TAG_CHARACTER}])  # a letter that shows
    ([{_TAG_CHARACTER}]++)
    (?![#＃]|://)""",
    regex.V1 | regex.VERBOSE,
)
_MENTION = regex.compile(
    r"""[@＠]
    (?: (?<![A-Za-z0-9_!#$%&*@＠].) | (?<=(?<![A-Za-z0-9_+~.-])[Rr][Tt].) )
    ([A-Za-z0-9_]{1,30}+)
    (?![0-9_@＠\u0300-\u036f]|(?![Ａ-ｚ])\p{Latin}|://)  # no address, longer name or URL""",
    regex.VERBOSE,
)
_TWO_UTF16_UNITS = regex.compile(r"[\U00010000-\U0010ffff]")

_Found = tuple[int, int, EntityKind, str]


def find_entities(text: str) -> list[Entity]:
    """The entities of `text`, in order. Of two that overlap, the one that starts first stays."""
    found = sorted(_candidates(text))
    if not found:
        return []
    wide = [] if text.isascii() else [match.start() for match in _TWO_UTF16_UNITS.finditer(text)]
    entities = []
    taken_until = 0
    for start, end, kind, value in found:
        if start >= taken_until:
            taken_until = end
            entities.append(
                Entity(kind, start + bisect_left(wide, start), end + bisect_left(wide, end), value)
            )
    return entities


def _candidates(text: str) -> Iterator[_Found]:
    if "#" in text or "＃" in text:
        for match in _HASHTAG.finditer(text):
            yield match.start(), match.end(), EntityKind.HASHTAG, match[1]
    if "@" in text or "＠" in text:
        for match in _MENTION.finditer(text):
            # @ada.example.com is someone on another network.
            if not is_domain_at(text, match.start(1)):
                yield match.start(), match.end(), EntityKind.MENTION, match[1]
    if "." in text:
        for start, end, url in find_links(text):
            yield start, end, EntityKind.LINK, url
