"""A text file, gzipped or not, read once from start to end, so that a pipe will do."""

import gzip
import io
import zlib
from collections.abc import Generator

from fanline.base.errors import CommandFailed
from fanline.tools.imports.reading.formats import refuse_other_formats

# Far above any real row. A file without line ends must not be read into memory whole.
MAX_LINE_LENGTH = 1_000_000
_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"

NumberedLine = tuple[int, str]


def read_lines(file: io.BufferedReader, encoding: str) -> Generator[NumberedLine, None, None]:
    """Lines keep their ends, which are data inside a quoted cell."""
    start = file.peek(len(_ZIP_SIGNATURE))
    if start.startswith(_ZIP_SIGNATURE):
        raise CommandFailed("This is a zip file or a workbook. Unzip it, or save it as CSV.")
    binary = gzip.GzipFile(fileobj=file) if start.startswith(_GZIP_SIGNATURE) else file
    number = 0
    try:
        with io.TextIOWrapper(binary, encoding, newline="") as text:
            while line := text.readline(MAX_LINE_LENGTH):
                number += 1
                if len(line) == MAX_LINE_LENGTH:
                    refuse_other_formats(line)
                    raise CommandFailed(
                        f"Line {number} has {MAX_LINE_LENGTH:,} characters or more."
                    )
                yield number, line.removeprefix("\ufeff")
    except LookupError as error:
        raise CommandFailed(f"--encoding: {error}.") from None
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        raise CommandFailed(
            f"Line {number + 1} is not {encoding} text. Name the file's encoding with --encoding: "
            "shift_jis, euc-kr or utf-16, say, or for Excel's files cp932 (Japanese), "
            "cp949 (Korean) or cp1252 (Western)."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CommandFailed(f"The gzip file is damaged after line {number}: {error}") from None
