"""One import, from the file to the moment when every process serves the result."""

import asyncio
import csv
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import TextIO

from sqlalchemy import exc, text

from fanline.base.errors import BadUserInput, CommandFailed
from fanline.stores.postgres.database import DEADLOCK, advisory_key
from fanline.stores.postgres.engines import plain
from fanline.stores.services import Services
from fanline.stores.system_state import MAX_AGE_SECONDS, start_generation
from fanline.tools.imports import fields
from fanline.tools.imports.accounts import require_owner
from fanline.tools.imports.files import replacing
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.progress import ImportProgress
from fanline.tools.imports.reading.archives import is_archive
from fanline.tools.imports.reading.lines import read_lines
from fanline.tools.imports.reading.marks import find_mark
from fanline.tools.imports.reading.records import Record, read_records
from fanline.tools.imports.report import Report
from fanline.tools.imports.workspace import Row, Workspace

WITHHELD = "rows skipped: marked as deleted or not public"

_ROWS_PER_COPY = 2000
# Below this, autovacuum is soon enough, and a large table is not worth going through.
_ROWS_WORTH_A_VACUUM = 10_000
# Deadlock and unique violation: a live write got to the same row first.
_COLLISIONS = (DEADLOCK, "23505")


async def run_import(
    services: Services, importer: Importer, path: Path, progress: ImportProgress | None = None
) -> Report:
    """All or nothing. Raises CommandFailed with the cause."""
    options, progress = importer.options, progress or ImportProgress(visible=False)
    importer.settings = services.settings
    with ExitStack() as files:
        report, id_map = Report(), None
        if options.report:
            file = options.report.open("w", encoding="utf-8", errors="replace", newline="")
            report = Report(files.enter_context(file))
        if options.id_map and not options.dry_run:
            id_map = files.enter_context(replacing(options.id_map))
        records = _open(importer, path, files, report, progress)
        changed = await _load(services, importer, records, report, progress, id_map)
    if changed:
        await _settle(services, importer, changed, progress)
    if count := importer.dates.assumed_utc:
        report.remarks.append(f"Dates without a zone ({count:,}) were read as UTC: see --timezone.")
    if options.dry_run:
        report.remarks.append("Dry run: nothing was changed.")
    return report


def _open(
    importer: Importer, path: Path, files: ExitStack, report: Report, progress: ImportProgress
) -> Iterator[Record]:
    if is_archive(path):
        return importer.read_archive(path, report)
    importer.note_file_name(path.name)
    file = files.enter_context(path.open("rb"))
    if path.suffix == ".jsonl" and not file.peek(1) and path.with_name("users.jsonl").exists():
        # An export has such files. Anywhere else, one means that an earlier step failed.
        report.remarks.append("The file is empty.")
        return iter(())
    progress.follow(file)
    lines = files.enter_context(closing(read_lines(file, importer.options.encoding)))
    return read_records(lines, importer.shape, importer.options, report)


async def _load(
    services: Services,
    importer: Importer,
    records: Iterator[Record],
    report: Report,
    progress: ImportProgress,
    id_map: TextIO | None,
) -> int:
    """The one transaction. Returns how many rows it changed."""
    options = importer.options
    try:
        async with services.database.bulk() as connection:
            work = Workspace(services, connection, options, report)
            if options.owner:
                await require_owner(work, options.owner)
            await work.open(importer.staged_columns)
            await _stage(work, _parsed(importer, records, report), progress)
            progress.step("Matching")
            await work.run(f"SELECT pg_advisory_xact_lock({advisory_key('imports')})")
            changed = await importer.plan(work)
            await work.report_set_aside(importer.label)
            if not options.skip_bad_rows:
                report.stop_at_bad_rows()
            if not changed:
                report.stop_if_all_left_out()
            changed += report.counts["accounts created"]
            if options.dry_run:
                await connection.rollback()
                return 0
            if changed:
                progress.step("Writing")
                await importer.apply(work)
            if id_map and importer.id_map:
                await _write_id_map(work, importer.id_map, id_map)
            if changed:
                await start_generation(await plain(connection))
            return changed
    except exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) not in _COLLISIONS:
            raise
        raise CommandFailed(
            "Nothing was imported: someone changed the same rows meanwhile. Run it again."
        ) from None


def _parsed(importer: Importer, records: Iterator[Record], report: Report) -> Iterator[Row]:
    marks, public = importer.shape.marks, importer.options.public
    for line, values in records:
        try:
            mark = None
            if not marks.keys().isdisjoint(values):
                cells = fields.marks(values, [name for name in values if name and name in marks])
                mark = find_mark(marks, cells, public)
            if mark is None:
                yield importer.parse(line, values)
                continue
            report.note(line, WITHHELD, mark)
            if row := importer.parse_withheld(line, values):
                yield row
        except BadUserInput as error:
            report.refuse(line, str(error))
            if row := importer.parse_refused(line, values):
                yield row


async def _stage(work: Workspace, rows: Iterator[Row], progress: ImportProgress) -> None:
    while batch := list(islice(rows, _ROWS_PER_COPY)):
        await work.stage(batch)
        progress.advance(len(batch))
    await work.run("ANALYZE staged")


async def _write_id_map(work: Workspace, query: str, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(("old_id", "new_id"))
    async with work.connection.stream(text(query)) as result:
        async for rows in result.partitions(_ROWS_PER_COPY):
            writer.writerows(rows)
    file.flush()  # A full disk has to show before the commit.


async def _settle(
    services: Services, importer: Importer, changed: int, progress: ImportProgress
) -> None:
    committed_at = time.monotonic()
    if changed >= _ROWS_WORTH_A_VACUUM:
        # Timelines are read by index-only scans, which need the visibility map.
        progress.step("Imported; vacuuming")
        async with services.database.patient() as connection:
            await connection.execution_options(isolation_level="AUTOCOMMIT")
            await connection.execute(text(f"VACUUM (ANALYZE) {importer.tables}"))
    progress.step("Imported; waiting for running servers to notice")
    await services.state.refresh()
    await asyncio.sleep(committed_at + MAX_AGE_SECONDS - time.monotonic())
