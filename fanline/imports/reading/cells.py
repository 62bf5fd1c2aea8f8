"""Splits lines into cells."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from fanline.imports.reading.lines import MAX_LINE_LENGTH, NumberedLine

SPACES = " "
SEPARATORS = ("\t", ",", ";", "|", SPACES)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool

    def split(self, line: str, following: Iterator[NumberedLine]) -> list[str]:
        """Takes lines from `following` while a quoted cell is open. Raises `csv.Error`."""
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


def is_comment(line: str) -> bool:
    return line.lstrip(" ").startswith("#")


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
