"""The data that every contender serves, written straight into the tables of release 1.

Account ids run: the active accounts, who follow and post; a dormant crowd, who only follow the
probes; the probes, authors with 10, 100, 1,000… followers; and readers for cold pages.
"""

import gzip
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import asyncpg

from fanline.base.ids import SEQUENCES_PER_MILLISECOND, TIME_SHIFT
from fanline.settings import Settings
from fanline.stores.housekeeping import make_partitions_ahead
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database

HISTORY = timedelta(days=30)
COLD_READERS = 50
"""For each number of follows."""
_TABLES = ("users", "follows", "post_index", "replies", "reposts", "likes", "post_counts")
_TEXTS = [
    "Took the long way home along the river, and for once the light was worth the detour.",
    "Release notes are up: fewer settings, faster start. https://example.com/notes #shipping",
    "@u7 I tried it your way and it does hold, though I still cannot say why.",
    "駅前の古本屋で、ずっと探していた写真集をやっと見つけた。今夜はこれを眺めて過ごす。",
    "퇴근길에 들른 작은 국숫집이 생각보다 훨씬 좋았다. 다음엔 친구랑 같이 가야지. #저녁",
]


@dataclass(frozen=True)
class Dataset:
    accounts: int = 30_000
    """The active ones. An edge list brings its own."""
    follows: int = 200
    """On average, without an edge list."""
    posts: int = 1_500_000
    most_followers: int = 1_000_000
    cold_follows: tuple[int, ...] = (200, 5000)
    edges: Path | None = None
    texts: tuple[Path, ...] = ()

    def tenth(self) -> "Dataset":
        return replace(
            self,
            accounts=self.accounts // 10,
            posts=self.posts // 10,
            most_followers=self.most_followers // 10,
        )

    @property
    def probes(self) -> dict[int, int]:
        """Account ids by number of followers. A probe's followers are the lowest ids."""
        sizes = [10**power for power in range(1, len(str(self.most_followers)))]
        return {size: self._last_of_crowd + place for place, size in enumerate(sizes, 1)}

    def cold_readers(self, follows: int) -> range:
        first = max(self.probes.values()) + 1 + self.cold_follows.index(follows) * COLD_READERS
        return range(first, first + COLD_READERS)

    @property
    def _last_of_crowd(self) -> int:
        return max(self.accounts, self.most_followers)

    def lines(self) -> list[str]:
        lines = [line for path in self.texts for line in path.read_text("utf-8-sig").splitlines()]
        return [line for line in lines if line.strip() and len(line) <= 280] or _TEXTS


def read_edges(path: Path) -> Iterator[tuple[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        for line in file:
            if line.strip() and not line.startswith("#"):
                follower, followee = line.split()
                yield follower, followee


async def load(url: str, dataset: Dataset) -> None:
    now = datetime.now(UTC)
    async with open_database(Settings(database_url=url)) as database:
        await migrate(database, up_to="0003")
        await ensure_partitions(database, (now - HISTORY, now - HISTORY / 2, now))
        await make_partitions_ahead(database)
    connection = await asyncpg.connect(url, server_settings={"work_mem": "256MB", "jit": "off"})
    try:
        async with connection.transaction(), _without_indexes(connection):
            await connection.execute("SELECT setseed(0.5)")
            await _load_edges(connection, dataset)
            await _load_posts(connection, dataset)
            await connection.execute(_accounts(dataset))
        await connection.execute("ALTER TABLE fanline_version RENAME TO alembic_version")
        await connection.execute("ALTER INDEX fanline_version_pkc RENAME TO alembic_version_pkc")
        await connection.execute("VACUUM (FREEZE, ANALYZE)")
    finally:
        await connection.close()


async def upgrade(url: str) -> None:
    async with open_database(Settings(database_url=url)) as database:
        await migrate(database)
    connection = await asyncpg.connect(url)
    try:
        await connection.execute("VACUUM (FREEZE, ANALYZE)")
    finally:
        await connection.close()


@asynccontextmanager
async def _without_indexes(connection: asyncpg.Connection) -> AsyncIterator[None]:
    """Building an index afterwards is several times quicker than keeping it up."""
    indexes = await connection.fetch(
        """SELECT indrelid::regclass::text, indexrelid::regclass::text, indisprimary,
                  pg_get_indexdef(indexrelid)
           FROM pg_index WHERE indrelid::regclass::text = ANY($1)""",
        _TABLES,
    )
    for table, name, is_key, _ in indexes:
        await connection.execute(
            f"ALTER TABLE {table} DROP CONSTRAINT {name}" if is_key else f"DROP INDEX {name}"
        )
    yield
    for table, name, is_key, definition in indexes:
        await connection.execute(definition)
        if is_key:
            await connection.execute(f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {name}")


async def _load_edges(connection: asyncpg.Connection, dataset: Dataset) -> None:
    accounts = dataset.accounts
    if dataset.edges:
        await connection.execute("CREATE TEMPORARY TABLE edges (follower text, followee text)")
        await connection.copy_records_to_table("edges", records=read_edges(dataset.edges))
        pairs = """
            WITH numbered AS (
                SELECT name, row_number() OVER (ORDER BY md5(name)) AS id
                FROM (SELECT follower FROM edges UNION SELECT followee FROM edges) AS names (name)
            )
            SELECT DISTINCT source.id, target.id FROM edges
            JOIN numbered source ON source.name = follower
            JOIN numbered target ON target.name = followee"""
    else:
        # Follows per account are Pareto, and popularity is Zipf. Repeated draws cost about 7%.
        pairs = f"""
            SELECT id, followee FROM (
                SELECT id, least({dataset.follows} * 0.545 / sqrt(1 - random()), 5000)::int AS draws
                FROM generate_series(1, {accounts}) id
            ) AS account, LATERAL (
                SELECT DISTINCT {accounts} - floor({accounts} * random() ^ 3)::int
                FROM generate_series(1, draws)
            ) AS drawn (followee)"""
    sources = [f"SELECT * FROM ({pairs}) AS pair (one, other) WHERE one <> other"]
    sources += [f"SELECT generate_series(1, {size}), {id_}" for size, id_ in dataset.probes.items()]
    for follows in dataset.cold_follows:
        readers = dataset.cold_readers(follows)
        sources.append(f"""
            SELECT reader, followee FROM generate_series({readers[0]}, {readers[-1]}) reader,
            LATERAL (SELECT * FROM generate_series(1, {accounts}) followee
                     ORDER BY random() + 0 * reader LIMIT {follows}) AS drawn""")
    for source in sources:
        await connection.execute(f"INSERT INTO follows (follower_id, followee_id) {source}")


async def _load_posts(connection: asyncpg.Connection, dataset: Dataset) -> None:
    """A tenth are replies and a twentieth reposts, all of kinds that no rule hides.

    So the peers can skip the rules and still serve the same pages: a reply goes on with its
    author's own thread, and a repost is the only one of a post that is over a day old.
    """
    lines, step = dataset.lines(), HISTORY / timedelta(milliseconds=1) / dataset.posts
    start = int((time.time() - HISTORY.total_seconds()) * 1000)
    lag = dataset.posts // HISTORY.days // 20 * 20 + 21

    def id_of(number: str) -> str:
        moment = f"({start} + floor(({number}) * {step}::float)::bigint)"
        return f"(({moment} << {TIME_SHIFT}) | ((({number}) % {SEQUENCES_PER_MILLISECOND}) << 1))"

    def author_of(number: str) -> str:
        return f"(1 + (hashint4({number}) & 2147483647) % {dataset.accounts})"

    await connection.execute("CREATE TEMPORARY TABLE lines (number int, line text)")
    await connection.copy_records_to_table("lines", records=enumerate(lines))
    earlier = f"n - {lag}"
    await connection.execute(f"""
        INSERT INTO posts (id, author_id, text, reply_to_id, reply_to_author_id, repost_of_id)
        SELECT {id_of("n")} | is_repost::int,
               CASE WHEN is_reply THEN {author_of(earlier)} ELSE {author_of("n")} END,
               CASE WHEN is_repost THEN '' ELSE line END,
               CASE WHEN is_reply THEN {id_of(earlier)} END,
               CASE WHEN is_reply THEN {author_of(earlier)} END,
               CASE WHEN is_repost THEN {id_of(earlier)} END
        FROM generate_series(1, {dataset.posts}) n JOIN lines ON number = n % {len(lines)},
             LATERAL (SELECT n > {lag} AND n % 10 = 3, n > {lag} AND n % 20 = 7)
                 AS kind (is_reply, is_repost);
        INSERT INTO post_index SELECT author_id, id, reply_to_id NOTNULL FROM posts;
        INSERT INTO replies SELECT id, reply_to_id, author_id FROM posts WHERE reply_to_id NOTNULL;
        INSERT INTO reposts SELECT original.id, repost.author_id, repost.id, original.author_id
            FROM posts repost JOIN posts original ON original.id = repost.repost_of_id;
        INSERT INTO likes SELECT id, 1 + floor(random() * {dataset.accounts}) FROM posts
            WHERE repost_of_id ISNULL AND random() < 0.4;
        INSERT INTO post_counts SELECT id, sum(likes), sum(replies), sum(reposts) FROM (
            SELECT post_id, 1, 0, 0 FROM likes UNION ALL SELECT parent_id, 0, 1, 0 FROM replies
            UNION ALL SELECT original_id, 0, 0, 1 FROM reposts
        ) AS reaction (id, likes, replies, reposts) GROUP BY id ORDER BY id""")


def _accounts(dataset: Dataset) -> str:
    """Those who read or post have a session, whose token is their id."""

    def count(table: str, column: str) -> str:
        return f"LEFT JOIN (SELECT {column} AS id, count(*) FROM {table} GROUP BY 1)"

    first_probe, last = dataset.probes[10], dataset.cold_readers(dataset.cold_follows[-1])[-1]
    return f"""
        INSERT INTO users (id, handle, display_name, avatar_url,
                           follower_count, following_count, post_count)
        SELECT id, 'u' || id, CASE WHEN posted.count > 0 THEN 'Account ' || id END,
               CASE WHEN posted.count > 0 THEN 'https://example.com/avatars/' || id || '.png' END,
               coalesce(followers.count, 0), coalesce(followed.count, 0), coalesce(posted.count, 0)
        FROM generate_series(1::bigint, {last}) id
        {count("follows", "followee_id")} AS followers USING (id)
        {count("follows", "follower_id")} AS followed USING (id)
        {count("post_index", "author_id")} AS posted USING (id) ORDER BY id;
        INSERT INTO sessions SELECT encode(sha256(id::text::bytea), 'hex'), id, 0, '2100-01-01'
        FROM users WHERE id <= {dataset.accounts} OR id >= {first_probe}"""
