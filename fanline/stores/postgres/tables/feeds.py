"""What an account keeps about its feeds."""

from sqlalchemy import Identity, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Key, Position


class List(Base):
    __tablename__ = "lists"
    __table_args__ = (Index("lists_owner", "owner_id"),)

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    owner_id: Mapped[int]
    name: Mapped[str]
    version: Mapped[Count]
    """Goes up with every change to its members."""


class ListMember(Base):
    __tablename__ = "list_members"
    __table_args__ = (Index("list_members_user", "user_id"),)

    list_id: Mapped[Key]
    user_id: Mapped[Key]
    seq: Mapped[Position]


class FollowedTag(Base):
    __tablename__ = "followed_tags"

    user_id: Mapped[Key]
    tag_id: Mapped[Key]
    tag: Mapped[str]
    """Folded, as search folds it."""
    seq: Mapped[Position]


class ReadMarker(Base):
    __tablename__ = "read_markers"

    user_id: Mapped[Key]
    feed: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    """The feed's key in its one spelling: a folded tag, or a conversation's first post."""
    post_id: Mapped[int]
