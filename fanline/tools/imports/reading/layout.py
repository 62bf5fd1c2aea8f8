"""Works out from a table's first lines its separator, its columns and where its data starts."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from fanline.base.errors import CommandFailed
from fanline.tools.imports.reading.cells import SEPARATORS, SPACES, Dialect, is_comment, width
from fanline.tools.imports.reading.columns import Columns
from fanline.tools.imports.reading.lines import NumberedLine

# Titles and export details take a few rows. Further down, a row like a header is data.
_MAX_ROWS_ABOVE_HEADER = 10

_WORDS = re.compile(r"[^\W\d][\w .-]*")
_NO_WORD = re.compile(r"[\d\s:./+TZ-]+$|\S*@")

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: list[str | None]
    first_line: int
    titles: list[_Row]
    header: list[str] | None = None


def find_layout(
    head: list[NumberedLine], columns: Columns, *, quotes: bool, escapes: bool
) -> Layout:
    dialects = [Dialect(separator, quotes, escapes) for separator in SEPARATORS]
    readings = {dialect: _rows(head, dialect) for dialect in dialects}
    if columns.order is None:
        headed = (_under_header(rows, dialect, columns) for dialect, rows in readings.items())
        if layout := next(filter(None, headed), None):
            return layout
    order = columns.order or _commented_header(head, columns)
    least = len(order) if order else columns.shape.least_cells
    dialect = max(dialects, key=lambda dialect: _fit(readings[dialect], dialect, least))
    rows = readings[dialect]
    if order is None and rows:
        _refuse_unknown_header(rows, columns)
    titles = _titles(rows, dialect, least)
    if order and rows and not columns.missing(columns.recognise(rows[0][1])):
        titles = rows[:1]  # A header, which the given order overrules.
    first_line = titles[-1][0] + 1 if titles else 1
    return Layout(dialect, order or list(columns.shape.order), first_line, titles)


def _rows(head: list[NumberedLine], dialect: Dialect) -> list[_Row]:
    rows = []
    lines = iter(head)
    for number, line in lines:
        with suppress(csv.Error):  # With the wrong separator, quotes seem misplaced.
            if not is_comment(line) and width(cells := dialect.split(line, lines)):
                rows.append((number, cells))
    return rows


def _under_header(rows: list[_Row], dialect: Dialect, columns: Columns) -> Layout | None:
    usual = _usual_width(rows)
    for index, (number, cells) in enumerate(rows[:_MAX_ROWS_ABOVE_HEADER]):
        found = columns.recognise(cells)
        # A title can have the columns' names among its words.
        is_prose = dialect.separator == SPACES and None in found and len(cells) != usual
        if not columns.missing(found) and not is_prose:
            return Layout(dialect, found, number + 1, rows[:index], header=cells)
        if None not in found and len(cells) == usual > 1:
            break  # A header that lacks a column. What is below it is data, whatever it says.
    return None


def _commented_header(head: list[NumberedLine], columns: Columns) -> list[str | None] | None:
    """Edge lists name their columns in a comment: `# followee follower`."""
    for _, line in head:
        for separator in SEPARATORS if is_comment(line) else ():
            found = columns.recognise(line.strip().lstrip("# ").split(separator))
            if None not in found and not columns.missing(found):
                # It gives the order only: without the comment, `FromNodeId` would be a handle.
                return [_without_id(column, columns) for column in found]
    return None


def _without_id(column: str | None, columns: Columns) -> str | None:
    bare = (column or "").removesuffix("_id")
    return bare if bare in columns.shape.names else column


def _fit(rows: list[_Row], dialect: Dialect, least: int) -> tuple[int, ...]:
    """The right separator gives most rows enough cells, as many in each, and comes early."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) >= max(least, 2))
    if not widths or 2 * widths.total() < len(rows):
        return (0,)
    if dialect.separator == SPACES:  # Any text is full of them.
        return (1 if least > 1 else 0,)
    return 2, max(widths.values()), -sum(len(cells[0]) for _, cells in rows)


def _usual_width(rows: list[_Row]) -> int:
    widths = Counter(width(cells) for _, cells in reversed(rows))
    return max(widths, key=widths.__getitem__, default=0)


def _titles(rows: list[_Row], dialect: Dialect, least: int) -> list[_Row]:
    if len(rows) < 2:
        return []
    first, usual = width(rows[0][1]), _usual_width(rows)
    is_title = first < least <= usual or (dialect.separator == SPACES and first > usual >= least)
    return rows[:1] if is_title else []


def _refuse_unknown_header(rows: list[_Row], columns: Columns) -> None:
    """Read as data, such a header would make accounts out of its names."""
    usual = _usual_width(rows)
    index = next(index for index, (_, cells) in enumerate(rows) if width(cells) >= usual)
    (number, first), below = rows[index], rows[index + 1 :]
    found = columns.recognise(first)
    looks_named = any(column in columns.shape.names for column in found)
    if (looks_named or _stands_out(first, below)) and (missing := columns.missing(found)):
        raise CommandFailed(
            f"Line {number} looks like a header, but has no column for {missing}. Say which it is "
            f"with --columns {missing.split()[0]}=NAME or, if the line is data, give the order "
            f"with --columns {','.join(columns.shape.order)}. If it is a title, start it with #."
            f"{columns.shape.hint}"
        )


def _stands_out(first: list[str], below: list[_Row]) -> bool:
    """Whether the row has a word where all others have a number, an address or a date."""
    differs = [
        bool(_WORDS.fullmatch(top.strip()))
        and all(_NO_WORD.match(cell.strip()) for cell in column if cell.strip())
        and any(map(str.strip, column))
        for top, *column in zip(first, *(cells for _, cells in below), strict=False)
    ]
    return any(differs) if len(below) > 1 else all(differs)
