"""Groups, who is in them, and which posts are."""

from datetime import datetime

from sqlalchemy import Identity, Index, Text, text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Flag, Key, Position


class Group(Base):
    """A deleted group keeps its row, emptied, so that an import does not bring it back."""

    __tablename__ = "groups"
    __table_args__ = (
        Index("groups_key", "key", unique=True, postgresql_where=text("deleted_at IS NULL")),
        Index("groups_former_key", "key", postgresql_where=text("deleted_at IS NOT NULL")),
        Index(
            "groups_largest",
            "member_count",
            "id",
            postgresql_where=text("deleted_at IS NULL AND NOT is_closed"),
        ),
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    key: Mapped[str] = mapped_column(Text(collation="C"))
    name: Mapped[str | None]
    """Null shows as the key."""
    description: Mapped[str] = mapped_column(server_default="")
    metadata_json: Mapped[str | None]
    is_closed: Mapped[Flag]
    member_count: Mapped[Count]
    version: Mapped[int] = mapped_column(Identity())
    """Drawn anew on closing and deletion. A later group with the same key has a higher one."""
    deleted_at: Mapped[datetime | None]


class GroupMember(Base):
    __tablename__ = "group_members"
    __table_args__ = (
        Index("group_members_order", "group_id", "seq"),
        Index("group_members_admins", "group_id", "seq", postgresql_where=text("is_admin")),
    )

    user_id: Mapped[Key]
    group_id: Mapped[Key]
    is_admin: Mapped[Flag]
    seq: Mapped[Position]


class GroupPost(Base):
    """A group's posts are here instead of in `post_index`, so no profile or follower meets them."""

    __tablename__ = "group_posts"
    __table_args__ = (
        Index("group_posts_author", "author_id", "post_id", postgresql_include=["group_id"]),
    )

    group_id: Mapped[Key]
    is_reply: Mapped[bool] = mapped_column(primary_key=True)
    post_id: Mapped[Key]
    author_id: Mapped[int]
