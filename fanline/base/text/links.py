"""Finds links, with or without a scheme, also in text that has no spaces around them."""

import re
from collections.abc import Iterator

import regex
from linkify_it.tlds import TLDS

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

_PATH_CHARACTER = rf"[{_LATIN}\u0400-\u04ff!*';:=+,.$/%#\[\]_~@|&\u2013-]"
_PATH_END = rf"[{_LATIN}\u0400-\u04ff=_#/+)-]"
_AFTER_HOST = re.compile(
    rf"""(?::[0-9]{{1,5}}(?![0-9]))?
    (?: / (?: {_PATH_CHARACTER}
            | \( (?:{_PATH_CHARACTER}|\({_PATH_CHARACTER}*+\))*+ \) )*  # balanced brackets only
        (?<={_PATH_END}) )?
    (?: [?#] [A-Za-z0-9!?*'@();:&=+$/%#\[\]_.,~|-]* (?<=[A-Za-z0-9_&=#/-]) )?""",
    re.VERBOSE,
)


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
