"""Checks that the inputs of accounts and posts share. Each raises BadUserInput."""

import json
from urllib.parse import urlsplit

import regex

from fanline.base.errors import BadUserInput
from fanline.base.text.characters import characters_of

MAX_URL_LENGTH = 2048
MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 16
# The longest emoji take ten code points; a pile of combining marks is one character at any size.
_CODE_POINTS_PER_CHARACTER = 16

_UNSTORABLE = regex.compile(r"[\x00\ud800-\udfff]")
_NOT_IN_URLS = regex.compile(r"[\s\p{Cc}\\]")
# With the empty Braille cell and the null notehead, which draw nothing.
_BLANK = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800\U0001d159]*")


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(text))


def check_storable(field: str, text: str, max_code_points: int) -> None:
    if len(text) > max_code_points:
        raise BadUserInput(field, f"{field} may have {max_code_points} code points at most.")
    if not is_storable(text):
        raise BadUserInput(field, f"{field} may not contain NUL or half of a surrogate pair.")


def check_text(field: str, text: str, max_characters: int) -> None:
    """Characters are counted as people count them: in grapheme clusters."""
    check_storable(field, text, max_characters * _CODE_POINTS_PER_CHARACTER)
    if len(text) > max_characters and (count := len(characters_of(text))) > max_characters:
        raise BadUserInput(field, f"{field} may have {max_characters} characters, not {count}.")


def check_identifier(field: str, text: str) -> None:
    """For the keys and ids that an application makes up."""
    check_storable(field, text, 255)
    if not text:
        raise BadUserInput(field, f"{field} may not be empty.")


def check_url(field: str, url: str) -> None:
    check_storable(field, url, MAX_URL_LENGTH)
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or _NOT_IN_URLS.search(url):
        raise BadUserInput(field, f"{field} must be an http or https URL.")


def encode_metadata(metadata: object) -> str | None:
    if metadata is None:
        return None
    if _nests_deeper(metadata, MAX_METADATA_DEPTH):
        raise BadUserInput("metadata", f"metadata may nest {MAX_METADATA_DEPTH} levels at most.")
    try:
        encoded = json.dumps(metadata, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        size = len(encoded.encode())
    except (TypeError, ValueError):
        raise BadUserInput(
            "metadata", "metadata must be JSON, with finite numbers and valid Unicode."
        ) from None
    if size > MAX_METADATA_BYTES:
        raise BadUserInput("metadata", f"metadata may have {MAX_METADATA_BYTES} bytes, not {size}.")
    return encoded


def _nests_deeper(value: object, levels: int) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return False
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in value)
