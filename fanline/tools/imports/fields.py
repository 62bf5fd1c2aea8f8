"""Turns a record's values, which are cells or JSON, into checked ones. Each raises BadRow."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from fanline.base.errors import BadUserInput
from fanline.base.validation import check_identifier, encode_metadata
from fanline.model.account_rules import lookup_handle
from fanline.model.groups import is_group_key
from fanline.tools.imports.options import BY_ADDRESS, BY_EXTERNAL_ID, BY_HANDLE, AccountKey
from fanline.tools.imports.reading.cells import SPREADSHEET_ERROR
from fanline.tools.imports.reading.dates import DateReader
from fanline.tools.imports.reading.records import FROM_JSON, NULL_WORDS, Values
from fanline.tools.imports.report import quoted

T = TypeVar("T")

_NOT_TEXT = (dict, list, bool)
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
# pandas writes a column of integers that has gaps as 12.0; a spreadsheet rounds long ones.
_WHOLE_NUMBER = re.compile(r"([0-9]{1,15})\.0+")
_ROUNDED_NUMBER = re.compile(r"[0-9](\.[0-9]+)?[eE]\+[0-9]+")
_GROUPED_NUMBER = re.compile(r"[0-9]{1,3}([\s,.'][0-9]{3})+")


class BadRow(BadUserInput):
    def __init__(self, column: str, cause: str) -> None:
        super().__init__(column, f"{column} {cause}")


def text(values: Values, column: str) -> str | None:
    """Free text, exactly as it stands."""
    value = values.get(column)
    if isinstance(value, _NOT_TEXT):
        raise BadRow(column, f"must be text, not {quoted(value)}")
    return None if value is None else str(value)


def word(values: Values, column: str) -> str | None:
    """A value in which spaces at the ends mean nothing."""
    if values.get(column) is None:
        return None
    value = (text(values, column) or "").strip()
    return None if not value or value in NULL_WORDS else value


def identifier(values: Values, column: str) -> str | None:
    if (value := word(values, column)) is None:
        return None
    if _ROUNDED_NUMBER.fullmatch(value):
        raise BadRow(column, f"{quoted(value)} has an exponent, which loses digits; save as text")
    if _GROUPED_NUMBER.fullmatch(value) or SPREADSHEET_ERROR.match(value):
        raise BadRow(column, f"{quoted(value)} looks changed by a spreadsheet; save as text")
    check_identifier(column, value)
    if value.isdecimal():
        return value if value.isascii() else unicodedata.normalize("NFKC", value)
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(value)) else value


def required(values: Values, column: str) -> str:
    if found := identifier(values, column):
        return found
    raise BadRow(column, "is missing")


def marks(values: Values, columns: Iterable[str]) -> dict[str, str]:
    """What each of these columns says, whatever its type. No value is an empty string."""
    cells = {name: "" if values[name] is None else str(values[name]).strip() for name in columns}
    return {name: "" if cell in NULL_WORDS else cell for name, cell in cells.items()}


def flag(values: Values, column: str) -> bool | None:
    if (value := values.get(column)) is None or isinstance(value, bool):
        return value
    if (typed := word(values, column)) and typed.lower() not in _FLAGS:
        raise BadRow(column, f"must be true or false, not {quoted(typed)}")
    return _FLAGS[typed.lower()] if typed else None


def date(values: Values, column: str, dates: DateReader) -> datetime | None:
    if (typed := word(values, column)) is None:
        return None
    try:
        return dates.read(typed)
    except (ValueError, OverflowError) as error:
        raise BadRow(column, f"{quoted(typed)} {error}") from None


def json_value(values: Values, column: str) -> object:
    """A cell holds JSON as text."""
    value = values.get(column)
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if word(values, column) else None
    except (ValueError, RecursionError):
        raise BadRow(column, f"is not JSON: {quoted(value)}") from None


def metadata(values: Values) -> str | None:
    return encode_metadata(json_value(values, "metadata"))


def handle(values: Values, column: str) -> str | None:
    typed = values.get(column)
    name = (typed if isinstance(typed, str) else text(values, column) or "").strip()
    if lookup_handle(name):
        return name.removeprefix("@")
    if not name:
        return None
    hint = "for external ids, pass --by external-id"
    if "@" in name[1:]:
        hint += "; for a list from Mastodon, --as HANDLE"
    raise BadRow(column, f"{quoted(name)} is not a handle (1 to 30 of A-Z, a-z, 0-9, _); {hint}")


def optional_account(values: Values, column: str, by: AccountKey | None) -> str | None:
    """`author` holds a handle and `author_id` an external id, unless `--by` says otherwise."""
    if by is not AccountKey.EXTERNAL_ID and (name := handle(values, column)):
        return BY_HANDLE + name
    id_column = f"{column}_id"
    if by is AccountKey.HANDLE:
        name = handle(values, id_column)
        return name and BY_HANDLE + name
    name = identifier(values, id_column if id_column in values else column)
    return name and BY_EXTERNAL_ID + name


def address(values: Values, column: str, by: AccountKey | None) -> str | None:
    """In one person's file, accounts are named as Mastodon names them."""
    if by or column not in values:
        return optional_account(values, column, by)
    name = identifier(values, column)
    return name and BY_ADDRESS + name.removeprefix("@")


def account(values: Values, column: str, by: AccountKey | None) -> str:
    if name := optional_account(values, column, by):
        return name
    raise BadRow(column, "is missing")


def group_key(values: Values, column: str) -> str | None:
    """Keys have no capitals, so a file's letter case makes no difference."""
    # In JSON, `1.0` and `null` are keys like any other.
    typed = text(values, column) if FROM_JSON in values else identifier(values, column)
    if not (key := (typed or "").strip().lower()):
        return None
    if not is_group_key(key):
        raise BadRow(column, f"{quoted(typed)} is not a group's key (1 to 100 of a-z 0-9 _ - .)")
    return key


def choice(values: Values, column: str, meanings: Mapping[str, T]) -> T | None:
    if (typed := word(values, column)) is None:
        return None
    if typed.lower() not in meanings:
        raise BadRow(column, f"must be one of {', '.join(meanings)}, not {quoted(typed)}")
    return meanings[typed.lower()]
