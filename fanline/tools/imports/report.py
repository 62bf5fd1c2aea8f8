"""What an import did, and every row that it did not take as it stood."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TextIO

from fanline.base.errors import CommandFailed

_BAD_ROWS_SHOWN = 20
_EXAMPLES_SHOWN = 3
_COLUMNS_SHOWN = 100
_VALUE_LENGTH_SHOWN = 60


class NothingUsable(CommandFailed):
    """The file has rows, and every one of them was left out."""


class Report:
    """Keeps counts and the first examples. The full list goes to `file`, as CSV."""

    def __init__(self, file: TextIO | None = None) -> None:
        self.counts: Counter[str] = Counter()
        self.remarks: list[str] = []
        self.bad_row_count = 0
        # An archive has no lines: its records are counted instead.
        self.unit = "line"
        self._bad_rows: list[str] = []
        self._ignored_columns: list[str] = []
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._file = csv.writer(file) if file else None
        self._write("line", "outcome", "value")

    def count(self, outcome: str, number: int) -> None:
        self.counts[outcome] += number

    def note(self, line: int, outcome: str, value: str) -> None:
        """A valid row that was left out, or taken in part."""
        self.counts[outcome] += 1
        if len(self._examples[outcome]) < _EXAMPLES_SHOWN:
            self._examples[outcome].append(f"{self.unit} {line}: {quoted(value)}")
        self._write(line, outcome, value)

    def note_ignored_columns(self, names: Iterable[str], columns: Iterable[str | None]) -> None:
        """One of them may mean that rows should not be imported."""
        ignored = self._ignored_columns
        for name, column in zip(names, columns, strict=True):
            is_new = column is None and name.strip() and quoted(name) not in ignored
            if is_new and len(ignored) < _COLUMNS_SHOWN:
                ignored.append(quoted(name))

    def refuse(self, line: int, cause: str) -> None:
        self.bad_row_count += 1
        if len(self._bad_rows) < _BAD_ROWS_SHOWN:
            self._bad_rows.append(f"  {self.unit} {line}: {cause}")
        self._write(line, "bad row", cause)

    def stop_at_bad_rows(self) -> None:
        if self.bad_row_count:
            rows = "1 bad row" if self.bad_row_count == 1 else f"{self.bad_row_count:,} bad rows"
            heading = f"Nothing was imported: the file has {rows}."
            advice = "Mend the file, or pass --skip-bad-rows. --report FILE lists every row."
            raise CommandFailed("\n".join([heading, *self._bad_rows, advice]))

    def stop_if_all_left_out(self) -> None:
        """For an import that is to change nothing."""
        if not self.counts["already there"] and (self.bad_row_count or self.counts.total()):
            heading = "Nothing was imported: none of the file's rows could be used."
            raise NothingUsable(f"{heading}\n{self.summary()}")

    def summary(self) -> str:
        lines = []
        for outcome, number in self.counts.items():
            if number or outcome.endswith("added"):
                lines.append(f"{number:>11,} {outcome}")
                lines += (f"{'':14}{example}" for example in self._examples[outcome])
        if self.bad_row_count:
            lines.append(f"{self.bad_row_count:>11,} bad rows skipped")
            lines += (f"{'':12}{row}" for row in self._bad_rows)
        if self._ignored_columns:
            lines.append(f"Columns ignored: {', '.join(self._ignored_columns)}. See --columns.")
        return "\n".join([*lines, *self.remarks])

    def _write(self, line: int | str, outcome: str, value: str) -> None:
        if self._file:
            # A spreadsheet would run a value that looks like a formula.
            is_formula = value.lstrip().startswith(("=", "+", "-", "@"))
            self._file.writerow((line, outcome, f"'{value}" if is_formula else value))


def quoted(value: object) -> str:
    """A value from a file, shortened, and with nothing in it that a terminal would act on."""
    text = str(value)
    return repr(text if len(text) <= _VALUE_LENGTH_SHOWN else f"{text[:_VALUE_LENGTH_SHOWN]}…")
