"""What the search benchmarks share: real servers of their own, filled with lines of real text."""

import random
import shutil
import unicodedata
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import text

from fanline.base.ids import IMPORTED_BIT, created_at, first_id_at
from fanline.settings import Settings
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import Services, open_database, open_services
from fanline.tools.local.opensearch import OpenSearchServer
from fanline.tools.local.postgres import PostgresServer
from fanline.tools.local.privileges import make_temporary_folder
from fanline.tools.local.redis import RedisServer

AUTHORS = 20_000
_YEAR = timedelta(days=365)
_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC ITERATION")

_USERS = text(f"""
    INSERT INTO users (handle) SELECT 'user' || n FROM generate_series(1, {AUTHORS}) AS n
""")
_POSTS = text("""
    INSERT INTO posts (id, author_id, text)
    SELECT * FROM unnest(CAST(:ids AS bigint[]), CAST(:authors AS bigint[]), CAST(:texts AS text[]))
""")


def read_lines(file: Path) -> list[str]:
    return [line for line in file.read_text("utf-8").split("\n") if line.strip()]


def substrings(lines: Sequence[str], count: int, chance: random.Random) -> list[str]:
    """Runs of one to four Japanese or Korean letters from random places, each length as often."""
    found: list[str] = []
    while len(found) < count:
        line, length = chance.choice(lines), len(found) % 4 + 1
        start = chance.randrange(len(line))
        piece = line[start : start + length]
        if len(piece) == length and all(map(_is_letter, piece)):
            found.append(piece)
    return found


def _is_letter(character: str) -> bool:
    return character.isalpha() and unicodedata.name(character).startswith(_SCRIPTS)


@asynccontextmanager
async def own_services() -> AsyncIterator[Services]:
    folder = make_temporary_folder()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        postgres = stack.enter_context(PostgresServer(folder / "postgres"))
        redis = stack.enter_context(RedisServer(folder / "redis"))
        opensearch = OpenSearchServer(folder / "search", heap_megabytes=1024, quick_start=False)
        settings = Settings(
            database_url=postgres.url,
            cache_url=redis.url,
            queue_url=redis.url,
            opensearch_url=stack.enter_context(opensearch).url,
            # A slow answer is to be measured, not refused.
            opensearch_timeout_seconds=60,
        )
        async with open_database(settings) as database:
            await migrate(database)
        async with open_services(settings) as services:
            yield services


async def load_posts(services: Services, texts: Sequence[str]) -> list[int]:
    """Dates them evenly over the last year, and returns their ids."""
    start, chance = datetime.now(UTC) - _YEAR, random.Random(1)
    moments = (start + _YEAR * (number / len(texts)) for number in range(len(texts)))
    ids = [first_id_at(moment) | IMPORTED_BIT for moment in moments]
    authors = [chance.randint(1, AUTHORS) for _ in ids]
    await ensure_partitions(services.database, map(created_at, ids))
    async with services.database.bulk() as connection:
        await connection.execute(_USERS)
        await connection.execute(_POSTS, {"ids": ids, "authors": authors, "texts": texts})
        await connection.execute(text("ANALYZE"))
    return ids
