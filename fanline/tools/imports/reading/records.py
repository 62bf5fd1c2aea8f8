"""Reads a table or JSON Lines as records: a line number, and values by column."""

import csv
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

import msgspec

from fanline.base.errors import CommandFailed
from fanline.tools.imports.options import ImportOptions
from fanline.tools.imports.reading.cells import SPACES, find_escape, is_comment, width
from fanline.tools.imports.reading.columns import Columns, Shape
from fanline.tools.imports.reading.formats import refuse_other_formats
from fanline.tools.imports.reading.layout import Layout, find_layout
from fanline.tools.imports.reading.lines import NumberedLine
from fanline.tools.imports.report import Report

_HEAD_LINES = 50  # Enough rows to tell the separator by.
_FREE_TEXT = ("text", "display_name", "bio", "name")
# What MySQL, R, pandas and spreadsheets write for no value.
NULL_WORDS = frozenset(
    ("NULL", "null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "undefined")
)
# Where such a word could be meant: someone may be called Nan, or answer "None".
_MAY_BE_ANY_WORD = (
    *_FREE_TEXT,
    "handle",
    "follower",
    "followee",
    "author",
    "user",
    "owner",
    "member",
)
# How mongoexport writes what JSON has no type for.
_MONGO_TYPES = ("$oid", "$date", "$numberLong", "$numberInt")

FROM_JSON = "from JSON"
"""A key in the values of a JSON record, whose strings no spreadsheet has padded or rounded."""

Values = dict[str | None, object]
Record = tuple[int, Values]


def read_records(
    lines: Iterator[NumberedLine], shape: Shape, options: ImportOptions, report: Report
) -> Iterator[Record]:
    columns = Columns(shape, options.columns)
    head: list[NumberedLine] = []
    for number, line in lines:
        if line.strip() and not is_comment(line):
            head += [(number, line), *islice(lines, _HEAD_LINES)]
            break
        head = [*head[-_HEAD_LINES:], (number, line)]
    else:
        raise CommandFailed("The file is empty.")
    if "\0" in line:
        raise CommandFailed(
            f"Line {number} has NUL bytes. If the file is UTF-16 text, pass --encoding utf-16."
        )
    refuse_other_formats("".join(text for at, text in head if number <= at < number + 3))
    if line.lstrip().startswith(('{"', '{ "', "{}", "//")):
        return _json_records(chain(head, lines), columns, options.null, report)
    layout = find_layout(head, columns, quotes=not options.no_quotes, escapes=bool(options.escapes))
    for number, cells in layout.titles:
        report.note(number, "title rows ignored", " ".join(cells).strip())
    if layout.header is None and columns.order is None:
        order = ", ".join(filter(None, layout.columns))
        report.remarks.append(f"No header row: the columns were read as {order}.")
    if layout.header:
        report.note_ignored_columns(layout.header, layout.columns)
    records = _table_records(chain(head, lines), layout, shape, options.null, report)
    if layout.dialect.separator == "\t" and options.escapes is None:
        return _without_escapes(records, report)
    return records


def _without_escapes(records: Iterator[Record], report: Report) -> Iterator[Record]:
    """In PostgreSQL's text export `C:\\new` has a line break; in a spreadsheet's it has none."""
    for number, values in records:
        for column, cell in values.items():
            if column and isinstance(cell, str) and "\\" in cell and (escape := find_escape(cell)):
                report.refuse(
                    number,
                    f"{column} has {escape}, which may be an escape; pass --escapes if this is "
                    "PostgreSQL's text export, or --no-escapes to keep backslashes as they are",
                )
                break
        else:
            yield number, values


def _json_records(
    lines: Iterator[NumberedLine], columns: Columns, null: Sequence[str], report: Report
) -> Iterator[Record]:
    @lru_cache(maxsize=64)
    def recognise(keys: tuple[str, ...]) -> list[str | None]:
        found = columns.recognise(keys)
        report.note_ignored_columns(keys, found)
        return found

    decode = msgspec.json.Decoder(dict[str, object]).decode
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            values = decode(line)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            report.refuse(number, f"not a JSON object on one line: {error}")
        else:
            record: Values = {FROM_JSON: True}
            for column, value in zip(recognise(tuple(values)), values.values(), strict=True):
                plain = value if column == "metadata" else _plain_value(value)
                record[column] = None if plain in null else plain
            yield number, record


def _plain_value(value: object) -> object:
    while isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _MONGO_TYPES:
        [value] = value.values()
    return value


def _table_records(
    lines: Iterator[NumberedLine], layout: Layout, shape: Shape, null: Sequence[str], report: Report
) -> Iterator[Record]:
    split, columns = layout.dialect.split, layout.columns
    # Where nothing says how many cells there are, more after a date or a name are extra columns.
    is_open = not layout.header and layout.dialect.separator != SPACES
    may_be_cut = any(column in _FREE_TEXT for column in (columns[-1:] if is_open else columns))
    may_start_with_hash = columns[0] in (*_FREE_TEXT, "tag", None)
    # A row may leave out its last cells, and a mark that is empty can keep it out.
    empty_marks: Values = {column: "" for column in columns if column in shape.marks}
    for number, line in lines:
        if number < layout.first_line:
            continue
        if "#" in line and is_comment(line):
            separators = line.count(layout.dialect.separator)
            if not may_start_with_hash or separators < len(columns) - 1:
                report.note(number, "comments ignored", line.strip())
                continue
        try:
            cells = split(line, lines)
        except csv.Error as error:
            report.refuse(
                number,
                f"a quote is misplaced or never closed ({error}); if quotes are ordinary "
                "characters in this file, pass --no-quotes or, for PostgreSQL's text export, "
                "--escapes",
            )
            continue
        if not any(map(str.strip, cells)) or cells == layout.header:
            continue
        # An unquoted separator in a text would otherwise cut the text short, silently.
        if may_be_cut and width(cells) > len(columns):
            report.refuse(
                number,
                f"{width(cells)} cells for {len(columns)} columns; a text with the separator in it "
                "needs quotes, and --columns takes - for a column to ignore",
            )
            continue
        if null:
            cells = ["" if cell.strip() in null else cell for cell in cells]
        values = empty_marks.copy()
        values.update(zip(columns, cells, strict=False))
        if not null and not NULL_WORDS.isdisjoint(cells):
            _point_out_null_words(number, values, report)
        yield number, values


def _point_out_null_words(number: int, values: Values, report: Report) -> None:
    for column in _MAY_BE_ANY_WORD:
        if (cell := str(values.get(column, ""))) in NULL_WORDS:
            report.note(number, "cells kept as text that may mean empty: see --null", cell)
