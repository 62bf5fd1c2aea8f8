"""Splits lines into cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from fanline.tools.imports.reading.lines import MAX_LINE_LENGTH, NumberedLine

SPACES = " "
SEPARATORS = ("\t", ",", ";", "|", SPACES)
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")

_POSTGRES_NULL = "\\N"
# All that PostgreSQL's text format writes. After a backslash, any other character is itself.
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}
_ESCAPE = re.compile(r"\\(.)")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool
    escapes: bool

    def split(self, line: str, following: Iterator[NumberedLine]) -> list[str]:
        """Takes lines from `following` while a quoted cell is open. Raises `csv.Error`."""
        if self.escapes:
            return self._split_escaped(line.rstrip("\r\n"))
        cells = self._split_plain(line, following)
        if _POSTGRES_NULL in cells:
            return ["" if cell == _POSTGRES_NULL else cell for cell in cells]
        return cells

    def _split_escaped(self, line: str) -> list[str]:
        """Quotes and spaces are ordinary characters in PostgreSQL's text format."""
        end = re.escape(self.separator)
        return [
            "" if cell == _POSTGRES_NULL else _ESCAPE.sub(lambda m: _ESCAPED.get(m[1], m[1]), cell)
            for cell in re.findall(rf"(?:^|{end})((?:[^\\{end}]++|\\.?)*+)", line)
        ]

    def _split_plain(self, line: str, following: Iterator[NumberedLine]) -> list[str]:
        if self.quotes and '"' in line:
            first = line.lstrip() if self.separator == SPACES else line
            lines = chain([first], _bounded(following))
            return next(
                csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            )
        if self.separator == SPACES:
            return line.split()
        cells = line.rstrip("\r\n").split(self.separator)
        # As `skipinitialspace` does above: only quotes keep a cell's leading spaces.
        return [cell.lstrip(" ") for cell in cells] if " " in line else cells


def find_escape(cell: str) -> str | None:
    """The first thing in the cell that PostgreSQL could have written for another character."""
    return next((found[0] for found in _ESCAPE.finditer(cell) if found[1] in _ESCAPED), None)


def is_comment(line: str) -> bool:
    return line.lstrip(" ").startswith("#") and not SPREADSHEET_ERROR.match(line.lstrip(" "))


def width(cells: list[str]) -> int:
    """The number of cells, without the empty ones that spreadsheets add at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def _bounded(lines: Iterator[NumberedLine]) -> Iterator[str]:
    length = 0
    for _, line in lines:
        length += len(line)
        if length > MAX_LINE_LENGTH:
            raise csv.Error("the row does not end")
        yield line
