from datetime import datetime

from sqlalchemy import BigInteger, Column, Index, Table, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Flag, Key, Now, Position

_NOT_DELETED = text("author_id IS NOT NULL")


class Post(Base):
    """Partitioned by month. The id holds the time, and a deleted post has no row."""

    __tablename__ = "posts"
    __table_args__ = ({"postgresql_partition_by": "RANGE (id)"},)

    id: Mapped[Key]
    author_id: Mapped[int]
    text: Mapped[str]
    media_json: Mapped[str | None]
    metadata_json: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    reply_to_id: Mapped[int | None]
    reply_to_author_id: Mapped[int | None]
    quote_of_id: Mapped[int | None]
    repost_of_id: Mapped[int | None]
    mentions: Mapped[dict[str, int] | None] = mapped_column(JSONB)
    """Account ids by the lower-case handles in `text`, as they were when it was written."""
    edited_at: Mapped[datetime | None]
    edit_count: Mapped[Count]
    hidden_by: Mapped[int | None]
    """The `Moderator` of the highest rank who hid it."""
    group_id: Mapped[int | None]


class PostIndex(Base):
    """The ids of posts outside groups. Unpartitioned, so that an author's newest is one probe."""

    __tablename__ = "post_index"

    author_id: Mapped[Key]
    id: Mapped[Key]
    is_reply: Mapped[Flag]


class Reply(Base):
    """Outlives its post, without an author, so that a thread can be walked through the gap."""

    __tablename__ = "replies"
    __table_args__ = (
        Index(
            "replies_parent",
            "parent_id",
            "post_id",
            postgresql_where=_NOT_DELETED,
        ),
        Index("replies_root", "root_id", "post_id", postgresql_where=_NOT_DELETED),
        Index("replies_author", "author_id", "root_id", postgresql_where=_NOT_DELETED),
    )

    post_id: Mapped[Key]
    parent_id: Mapped[int]
    author_id: Mapped[int | None]
    root_id: Mapped[int | None]
    """The first post of its conversation. Null only in the middle of an upgrade."""
    group_id: Mapped[int | None]


class PostTag(Base):
    """The tags of the posts that are neither replies nor in a group."""

    __tablename__ = "post_tags"
    __table_args__ = (
        Index("post_tags_author", "author_id", "post_id", postgresql_include=["tag_id"]),
    )

    tag_id: Mapped[Key]
    post_id: Mapped[Key]
    author_id: Mapped[int]


class Repost(Base):
    __tablename__ = "reposts"
    __table_args__ = (
        Index("reposts_original_author", "original_author_id", "author_id"),
        Index("reposts_author", "author_id", "original_id"),
    )

    original_id: Mapped[Key]
    author_id: Mapped[Key]
    post_id: Mapped[int]
    original_author_id: Mapped[int]


class Like(Base):
    __tablename__ = "likes"
    __table_args__ = (
        Index("likes_user", "user_id", "post_id"),
        Index("likes_order", "post_id", text("coalesce(seq, - user_id)")),
    )

    post_id: Mapped[Key]
    user_id: Mapped[Key]
    seq: Mapped[int | None]
    """From the sequence `likes_seq`. Null for a like from release 1, which kept no order."""


class Bookmark(Base):
    __tablename__ = "bookmarks"
    __table_args__ = (
        Index("bookmarks_order", "user_id", "seq", postgresql_include=["post_id"]),
        Index("bookmarks_post", "post_id"),
    )

    user_id: Mapped[Key]
    post_id: Mapped[Key]
    seq: Mapped[Position]


class Report(Base):
    """Who has reported what. The reason is only in the event."""

    __tablename__ = "reports"
    __table_args__ = (Index("reports_user", "user_id", "post_id"),)

    post_id: Mapped[Key]
    user_id: Mapped[Key]


class PostCount(Base):
    """A post has a row from its first like, reply or repost."""

    __tablename__ = "reaction_counts"

    post_id: Mapped[Key]
    likes: Mapped[Count]
    replies: Mapped[Count]
    reposts: Mapped[Count]


LIKE_CHANGES = Table(
    "like_changes",
    Base.metadata,
    Column("post_id", BigInteger, nullable=False),
    Column("step", BigInteger, nullable=False),
    Index("like_changes_post", "post_id"),
)
"""Each +1 or -1 that a worker has yet to fold into `reaction_counts`."""


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"
    __table_args__ = (Index("idempotency_keys_age", "created_at"),)

    author_id: Mapped[Key]
    key: Mapped[str] = mapped_column(primary_key=True)
    post_id: Mapped[int]
    fingerprint: Mapped[str | None]
    """A hash of the content; null once the post is deleted."""
    created_at: Mapped[Now]
