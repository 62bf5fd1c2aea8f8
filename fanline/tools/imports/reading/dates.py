"""Reads dates. Where two readings are possible it asks, and never guesses."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from fanline.base.errors import CommandFailed
from fanline.base.ids import UNIX_EPOCH
from fanline.tools.imports.options import DateOrder, ImportOptions

# A number is taken in the one unit (s, ms, µs or ns) that puts it between this year and now.
_EARLIEST_EPOCH_TIME = datetime(1990, 1, 1, tzinfo=UTC).timestamp()
_CLOCK_DIFFERENCE = timedelta(minutes=1)
_MAX_LENGTH = 64

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_SHORT_PARTS = re.compile(r"(?<![\d:./-])(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[/.年년] ?(\d\d?) ?[/.月월] ?(\d\d?)[.日일]?\s*")
# After a date, 11.35 is a time of day.
_DOTTED_TIME = re.compile(r"(?<=\d)(,? +|T)(\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.:/])")
# dateutil reads GMT+9 as POSIX does, nine hours behind.
_ZONE_BEFORE_OFFSET = re.compile(r"(GMT|UTC)(?=[+-])")


class DateReader:
    def __init__(self, options: ImportOptions) -> None:
        self._order = options.date_order
        self._zone = _zone_named(options.timezone) if options.timezone else None
        self.assumed_utc = 0

    def read(self, text: str) -> datetime:
        """Raises `ValueError` with the cause."""
        if len(text) > _MAX_LENGTH:
            raise ValueError("is not a date")
        latest = datetime.now(UTC) + _CLOCK_DIFFERENCE
        moment = _from_number(text, latest) if _NUMBER.fullmatch(text) else self._from_text(text)
        if moment.tzinfo is None:
            self.assumed_utc += self._zone is None
            moment = moment.replace(tzinfo=self._zone or UTC)
        if moment < UNIX_EPOCH:
            raise ValueError("is before 1970")
        if moment > latest:
            raise ValueError("is in the future; if it is a local time, pass --timezone")
        return moment

    def _from_text(self, text: str) -> datetime:
        text = _DOTTED_TIME.sub(lambda time: f" {time[2]}:{time[3]}:{time[4] or '00'}", text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _YEAR_FIRST.sub(r"\1-\2-\3 ", _ZONE_BEFORE_OFFSET.sub("", text))
        text = _SHORT_PARTS.sub(self._in_iso_order, text)
        try:
            # Whatever the text leaves out comes from the default, and so differs between the two.
            first, second = (
                parser.parse(text, default=default, tzinfos=self._abbreviated_zone)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
            )
        except (parser.ParserError, ArithmeticError):
            raise ValueError("is not a date; write it like 2024-03-14T09:30:00Z") from None
        if first != second:
            raise ValueError("lacks a day, a month or a year")
        return first

    def _in_iso_order(self, match: re.Match[str]) -> str:
        first, second, third = map(int, match.groups())
        order = self._order
        if order is None and len(match[3]) == 4 and (first == second or max(first, second) > 12):
            order = DateOrder.DAY_FIRST if first > 12 else DateOrder.MONTH_FIRST
        if order is None:
            raise ValueError(
                "is ambiguous: the day or the month could come first; "
                "pass --date-order dmy, mdy or ymd"
            )
        part = dict(zip(order, (first, second, third), strict=True))
        if part["y"] < 100:
            part["y"] += 1900 if part["y"] >= 70 else 2000
        if part["m"] > 12 or part["d"] > 31:
            raise ValueError(f"is not a date in the order {order}; see --date-order")
        return f"{part['y']}-{part['m']:02}-{part['d']:02} "

    def _abbreviated_zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name and self._zone is None:
            raise ValueError(f"has the ambiguous zone {name}; pass --timezone, such as Asia/Tokyo")
        return self._zone


def _from_number(text: str, latest: datetime) -> datetime:
    for per_second in (1, 10**3, 10**6, 10**9):
        seconds = Decimal(text) / per_second
        if _EARLIEST_EPOCH_TIME <= seconds <= latest.timestamp():
            return UNIX_EPOCH + timedelta(microseconds=int(seconds * 10**6))
    if len(text) in (8, 12, 14):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    raise ValueError(
        "is no epoch time between 1990 and now; if it is a spreadsheet's serial number, "
        "format the column as dates and save again"
    )


def _zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CommandFailed(f"--timezone: {name!r} is not a zone like Asia/Tokyo or UTC.") from None
