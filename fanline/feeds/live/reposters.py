"""Finds the reposts that some authors made of a post or an account, however many others did."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import text

from fanline.stores.postgres.database import Database

# Up to this many, fetching them all is cheaper than sending PostgreSQL the authors.
_FEW_ROWS = 1000


class RepostQuery:
    def __init__(self, columns: str, condition: str) -> None:
        self._by_anyone = text(f"""
            SELECT author_id, {columns} FROM reposts WHERE {condition} LIMIT {_FEW_ROWS}
        """)
        self._by_authors = text(f"""
            SELECT DISTINCT author_id, {columns} FROM reposts
            WHERE {condition} AND author_id = ANY(:authors)
        """)

    async def rows(
        self, database: Database, authors: Collection[int], **parameters: object
    ) -> Sequence[Any]:
        rows = await database.rows(self._by_anyone, **parameters)
        if len(rows) < _FEW_ROWS:
            return [row for row in rows if row.author_id in authors]
        return await database.rows(self._by_authors, authors=list(authors), **parameters)


REPOSTS_OF_POSTS = RepostQuery(
    "post_id", "original_id = ANY(:originals) AND post_id BETWEEN :first AND :last"
)
REPOSTERS_OF_ACCOUNTS = RepostQuery("original_author_id", "original_author_id = ANY(:accounts)")
