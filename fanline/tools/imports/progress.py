"""Shows how far an import is: a bar on a terminal, and a line now and then in a log."""

import io
import os
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 5


class ImportProgress:
    def __init__(self, *, visible: bool = True) -> None:
        self._console = Console(stderr=True, quiet=not visible)
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self.bar.add_task("Reading", total=None)
        self._file: io.BufferedReader | None = None
        self._rows = 0
        self._last_line_at = time.monotonic()

    def follow(self, file: io.BufferedReader) -> None:
        if file.seekable():
            self._file = file
            self.bar.update(self._task, total=os.fstat(file.fileno()).st_size + 1)

    def advance(self, rows: int) -> None:
        self._rows += rows
        if self._file and not self._file.closed:
            self.bar.update(self._task, completed=self._file.tell())
        self._show(f"Reading: {self._rows:,} rows")

    def step(self, description: str) -> None:
        """A step whose length is not known."""
        self.bar.remove_task(self._task)
        self._task = self.bar.add_task(description, total=None)
        self._show(description)

    def _show(self, description: str) -> None:
        self.bar.update(self._task, description=description)
        if self.bar.disable and time.monotonic() - self._last_line_at > _SECONDS_BETWEEN_LINES:
            self._last_line_at = time.monotonic()
            self._console.print(description, highlight=False)
