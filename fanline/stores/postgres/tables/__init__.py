"""The tables, as SQLAlchemy models. A test holds them and the migrations to each other.

There are no foreign keys: each would lock a celebrity's row for every follow, like and post.
"""

from fanline.stores.postgres.tables import (
    accounts,
    feeds,
    graph,
    groups,
    imports,
    log,
    notifications,
    posts,
    search,
    system,
)
from fanline.stores.postgres.tables.base import Base

__all__ = [
    "Base",
    "accounts",
    "feeds",
    "graph",
    "groups",
    "imports",
    "log",
    "notifications",
    "posts",
    "search",
    "system",
]
