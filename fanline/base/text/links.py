"""Finds links, with or without a scheme, also in text that has no spaces around them."""

import re
from collections.abc import Iterator

import regex
from linkify_it.tlds import TLDS

from fanline.base.text.tokens import UNSPACED_SCRIPTS

_MAX_HOST_LENGTH = 253  # DNS allows no more.
_KNOWN_TLDS = frozenset(tld.lower() for tld in TLDS)
_NATIVE_TLDS = "|".join(
    sorted(
        (tld.encode().decode("idna") for tld in _KNOWN_TLDS if tld.startswith("xn--")),
        key=len,
        reverse=True,
    )
)
_LATIN = r"A-Za-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u036f\u1e00-\u1eff"

# Most dots end a sentence. This finds out sooner than the patterns below.
_DOT_IN_A_NAME = re.compile(r"\.(?<=[^\s.]\.)\w\w")
# Without a scheme only Latin names count, since Japanese and Korean may touch a link on both sides.
_START = regex.compile(
    rf"""(?<![A-Za-z0-9@＠$#＃])
    (?: (?P<scheme>[Hh][Tt][Tt][Pp][Ss]?://) (?P<host>[\p{{L}}\p{{M}}\p{{N}}\p{{So}}_.-]++)
      | (?<![{_LATIN}_./-]) (?P<host>(?:[{_LATIN}_-]++\.)++ (?:[{_LATIN}_-]++|{_NATIVE_TLDS})?+) )
    """,
    regex.VERBOSE,
)
_TLD = re.compile(rf"\.(?:(?P<ascii>[A-Za-z0-9-]++)(?![@+_])|{_NATIVE_TLDS})")
# An underscore may be inside a subdomain, but not in the registered name.
_NAME = re.compile(r"(?:(?![-_])[^.]+(?<![-_])\.)*(?!-)[^._]+(?<!-)")

_LETTER = r"[\p{L}\p{M}\p{Nd}--\p{Default_Ignorable_Code_Point}]"
# These scripts go on with the sentence straight after a link: example.com/aです。
_UNSPACED = rf"[{_LETTER}&&[{UNSPACED_SCRIPTS}\uff00-\uffef]]"
_SPACED = rf"[{_LETTER}--{_UNSPACED}]"
# So their words belong to the address only where they are a part of it from start to end.
_UNSPACED_PART = rf"""(?:
    (?: (?<= [/#&+:_-] | [^=]= | _\( ) (?!を)  # after a separator; no word starts with を
      | (?= {_UNSPACED}++ [/&=_] )             # or before one
      | (?= [年月년] ) (?<= [/#=_] [0-9]{{1,4}} ) )  # or in a date
    {_UNSPACED} (?: [A-Za-z0-9・·.]*+ {_UNSPACED} )*+ )"""
_PATH_PART = rf"(?: [{_SPACED}!*';:=+,.$/%\#\[\]_~@|&\u2013\u200c\u200d\-] | {_UNSPACED_PART} )"
_QUERY_PART = rf"(?: {_PATH_PART} | [?()] )"
_AFTER_HOST = regex.compile(
    rf"""(?::[0-9]{{1,5}}(?![0-9]))?
    (?: / (?= \p{{Hiragana}} {_UNSPACED}*+ (?![/_-]) )  # a home page, and then the sentence
      | (?: / (?: {_PATH_PART}
                | \( (?:{_PATH_PART}|\({_PATH_PART}*+\))*+ \) )*  # balanced brackets only
            (?<=[{_LETTER}=_\#/+)\-]) )?
        (?: [?\#] {_QUERY_PART}* (?<=[{_LETTER}_&=\#/\-]) )? )""",
    regex.V1 | regex.VERBOSE,
)
_DOMAIN = re.compile(r"[\w-]{1,63}+(?:\.[A-Za-z0-9][A-Za-z0-9-]{0,62}+){1,8}+", re.ASCII)


def find_links(text: str) -> Iterator[tuple[int, int, str]]:
    """Each link's start, end and URL. A link typed without a scheme gets https."""
    if not _DOT_IN_A_NAME.search(text):
        return
    position = 0
    while match := _START.search(text, position):
        host_end = _end_of_host(text, match)
        if host_end is None:
            position = match.end()
            continue
        rest = _AFTER_HOST.match(text, host_end)
        position = rest.end() if rest else host_end
        link = text[match.start() : position]
        yield match.start(), position, link if match["scheme"] else f"https://{link}"


def is_domain_at(text: str, position: int) -> bool:
    """Whether a name such as ada.example.com starts here. `ada.Love` is two sentences."""
    if not (match := _DOMAIN.match(text, position)):
        return False
    _, *labels = match[0].split(".")
    if len(labels) == 1 and labels[0].istitle():
        return False
    return any(label.lower() in _KNOWN_TLDS for label in labels)


def _end_of_host(text: str, match: regex.Match[str]) -> int | None:
    """Where the host ends: after the last label that is a top-level domain."""
    start, end = match.span("host")
    if text.startswith("@", end):
        return None
    # A scheme says that a link is meant, so private names such as wiki.internal count too.
    any_tld = bool(match["scheme"]) and match["host"].isascii()
    tlds = list(_TLD.finditer(text, start, min(end + 1, start + _MAX_HOST_LENGTH)))
    for tld in reversed(tlds):
        label = (tld["ascii"] or "").lower()
        private = any_tld and len(label) > 1 and label.isalpha()
        if tld.end() <= end and (not label or label in _KNOWN_TLDS or private):
            return tld.end() if _NAME.fullmatch(text, start, tld.start()) else None
    return None
