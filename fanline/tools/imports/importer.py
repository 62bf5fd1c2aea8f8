"""The steps that each kind of import supplies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from fanline.base.errors import CommandFailed
from fanline.model.post_rules import DEFAULT_SOURCE
from fanline.settings.posts import PostSettings
from fanline.tools.imports.options import ImportOptions
from fanline.tools.imports.reading.columns import Shape
from fanline.tools.imports.reading.dates import DateReader
from fanline.tools.imports.reading.records import Record, Values
from fanline.tools.imports.report import Report
from fanline.tools.imports.workspace import Row, Workspace


class Importer(ABC):
    staged_columns: ClassVar[str]
    """The SQL definitions of what `parse` returns."""
    label: ClassVar[str]
    """An SQL expression that describes a staged row in the report."""
    tables: ClassVar[str]
    """The tables that it fills, with commas between."""
    id_map: ClassVar[str | None] = None
    """A query for old ids and new."""
    settings = PostSettings()
    """Of the deployment that it fills. `run_import` sets them."""

    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        self.dates = DateReader(options)

    @property
    def source(self) -> str:
        return self.options.source or DEFAULT_SOURCE

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    def read_archive(self, path: Path, report: Report) -> Iterator[Record]:
        raise CommandFailed(f"{path} is a folder or an archive. Name a CSV or JSON Lines file.")

    def note_file_name(self, name: str) -> None:  # noqa: B027
        """Called before the first row."""

    def parse_withheld(self, line: int, values: Values) -> Row | None:
        """What to stage, if anything, of a row that is marked private or deleted."""
        return None

    def parse_refused(self, line: int, values: Values) -> Row | None:
        """What to stage, if anything, of a bad row."""
        return None

    @abstractmethod
    def parse(self, line: int, values: Values) -> Row:
        """The row to stage, `line` first. Raises BadUserInput."""

    @abstractmethod
    async def plan(self, work: Workspace) -> int:
        """Decides and reports what is to change, and returns how many rows that is."""

    @abstractmethod
    async def apply(self, work: Workspace) -> None: ...
