"""What search keeps in PostgreSQL."""

from sqlalchemy import Index, func, text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.accounts import User
from fanline.stores.postgres.tables.base import Base, Key, Now


class SearchBuild(Base):
    """One set of monthly indices. There are two while `fanline reindex` runs."""

    __tablename__ = "search_builds"
    __table_args__ = (
        Index(
            "search_builds_state", "state", unique=True, postgresql_where=text("state <> 'retired'")
        ),
    )

    id: Mapped[Key]
    """A time in milliseconds, so that a new database never takes old indices for its own."""
    state: Mapped[str]
    """`building`, `live` or `retired`."""
    tended_at: Mapped[Now]
    """The last sign of life from a worker with search on or, while building, from the command."""
    layout: Mapped[int] = mapped_column(server_default="1")
    """The version of its documents."""
    remaining_id: Mapped[int | None]
    """For a build that workers fill to replace an older layout: the highest id still to copy."""


class SearchIndex(Base):
    """The indices that were made. One that is here and not in OpenSearch was lost."""

    __tablename__ = "search_indices"

    build_id: Mapped[Key]
    month: Mapped[str] = mapped_column(primary_key=True)


class RecentHashtag(Base):
    """The tags of the last day's posts."""

    __tablename__ = "recent_hashtags"
    __table_args__ = (Index("recent_hashtags_author", "author_id", "tag", "post_id"),)

    post_id: Mapped[Key]
    tag: Mapped[str] = mapped_column(primary_key=True)
    author_id: Mapped[int]


class TrendAuthor(Base):
    """The public authors among those of `recent_hashtags`."""

    __tablename__ = "trend_authors"
    __table_args__ = (Index("trend_authors_newest", "tag", "last_post_id"),)

    tag: Mapped[str] = mapped_column(primary_key=True)
    author_id: Mapped[Key]
    last_post_id: Mapped[int]


class Trend(Base):
    """`trend_authors`, summed up by tag."""

    __tablename__ = "trends"
    __table_args__ = (Index("trends_top", "author_count", "last_post_id"),)

    tag: Mapped[str] = mapped_column(primary_key=True)
    author_count: Mapped[int]
    last_post_id: Mapped[int]


Index(
    "users_terms",
    func.account_terms(User.id, User.handle, User.display_name),
    postgresql_using="gin",
    postgresql_with={"fastupdate": "off"},
    postgresql_where=text("NOT is_suspended"),
)
