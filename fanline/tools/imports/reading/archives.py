"""Finds and streams the data files of a Twitter archive, zipped or not."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.resources.abc import Traversable
from pathlib import Path

import ijson

from fanline.base.errors import CommandFailed
from fanline.tools.imports.reading.formats import MASTODON_OUTBOX

# Until 2018, tweets came in a file for each month: data/js/tweets/2015_08.js.
_DATA_FILE = re.compile(r"((?P<subject>[a-z_-]+?)s?(-part\d+)?|\d{4}_\d\d)\.js")
_MAX_DEPTH = 4  # With one more folder, which zipping again adds.
_MAX_PREFIX_BYTES = 200  # window.YTD.tweets.part0 =


def is_archive(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".zip", ".js")


def read_items(path: Path, subject: str, *, required: bool = False) -> Iterator[object]:
    """The entries of `subject.js` and of each of its parts, one at a time."""
    current = path.name
    try:
        with ExitStack() as stack:
            root: Traversable = path.parent if path.suffix.lower() == ".js" else path
            if not root.is_dir():
                root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
            parts = _parts(root, subject, depth=0 if path.suffix.lower() == ".js" else _MAX_DEPTH)
            if required and not parts:
                if root.joinpath("outbox.json").is_file():
                    raise CommandFailed(MASTODON_OUTBOX)
                raise CommandFailed(f"{path} is no Twitter archive with {subject} files in data/.")
            for part in parts:
                current = part.name
                yield from _entries(part)
    except (
        ijson.JSONError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        UnicodeError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise CommandFailed(f"{current} is damaged or cannot be read: {cause}") from None


def _parts(folder: Traversable, subject: str, depth: int) -> list[Traversable]:
    entries = sorted(folder.iterdir(), key=lambda entry: (len(entry.name), entry.name))
    names = ((entry, _DATA_FILE.fullmatch(entry.name)) for entry in entries)
    if parts := [
        entry for entry, name in names if name and (name["subject"] or "tweet") == subject
    ]:
        return parts
    inner = (_parts(entry, subject, depth - 1) for entry in entries if depth and entry.is_dir())
    return next(filter(None, inner), [])


def _entries(part: Traversable) -> Iterator[object]:
    with part.open("rb") as file:
        assignment = file.read(_MAX_PREFIX_BYTES).find(b"[")
        if assignment < 0:
            raise CommandFailed(f"{part.name} does not hold a list, as an archive's files do.")
        file.seek(assignment)
        for entry in ijson.items(file, "item"):
            # Since 2020 each entry is wrapped: {"tweet": {…}}.
            wrapped = isinstance(entry, dict) and len(entry) == 1
            yield next(iter(entry.values())) if wrapped else entry
