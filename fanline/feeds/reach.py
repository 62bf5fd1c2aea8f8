"""The topics under which an account's posts can be found, reposts of them included.

When the account is hidden or shown, only the feeds of those topics can have changed.
"""

from sqlalchemy import text

from fanline.model.events import AccountChanged
from fanline.model.topics import Topic, TopicKind, Topics, by_kind
from fanline.stores.postgres.database import Database

TOO_MANY = "too-many"
"""Stands for the topics of a prolific or much reposted account. Every replay looks for it."""
MAX_TOPICS = 1000
_MAX_ROWS = 50_000

_COLUMNS = {
    TopicKind.AUTHOR: ("author_id", "reposts WHERE original_author_id = :id"),
    TopicKind.TAG: ("tag_id", "post_tags WHERE author_id = :id"),
    TopicKind.CONVERSATION: ("root_id", "replies WHERE author_id = :id"),
    TopicKind.GROUP: ("group_id", "group_posts WHERE author_id = :id"),
    TopicKind.EVERYONE: (
        "0",
        "(SELECT FROM post_index WHERE author_id = :id LIMIT 1) AS one WHERE true",
    ),
}
_ALL = text(
    "SELECT topic, count(*) FROM ({}) AS found (topic) GROUP BY topic LIMIT :topics".format(
        " UNION ALL ".join(
            f"(SELECT '{kind}:' || {column} FROM {rows} LIMIT :rows)"
            for kind, (column, rows) in _COLUMNS.items()
        )
    )
)
_AMONG = text(
    " UNION ".join(
        f"SELECT '{kind}:' || {column} FROM {rows} AND {column} = ANY(CAST(:{kind} AS bigint[]))"
        for kind, (column, rows) in _COLUMNS.items()
    )
)


async def find_reach(database: Database, account_id: int) -> tuple[Topic, ...]:
    counts = dict(await database.rows(_ALL, id=account_id, rows=_MAX_ROWS, topics=MAX_TOPICS + 1))
    if len(counts) > MAX_TOPICS or sum(counts.values()) >= _MAX_ROWS:
        return (TOO_MANY,)
    return tuple({TopicKind.AUTHOR.of(account_id), *counts})


async def reach_among(database: Database, event: AccountChanged, wanted: Topics) -> Topics:
    """Those of the wanted topics that the event concerns."""
    topics = event.topics or await find_reach(database, event.account_id)
    if TOO_MANY in topics:
        numbers = {kind.value: list(wanted.get(kind, ())) for kind in _COLUMNS}
        rows = await database.rows(_AMONG, id=event.account_id, **numbers)
        topics = (TopicKind.AUTHOR.of(event.account_id), *(topic for (topic,) in rows))
    return {
        kind: [number for number in numbers if number in wanted.get(kind, ())]
        for kind, numbers in by_kind(topics).items()
    }
