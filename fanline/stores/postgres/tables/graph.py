from typing import Annotated

from sqlalchemy import BigInteger, Column, Index, Table, text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Flag, Key, Position

ShowReposts = Annotated[bool, mapped_column(server_default=text("true"))]


class Follow(Base):
    __tablename__ = "follows"
    __table_args__ = (
        Index("follows_followee", "followee_id", "seq", postgresql_include=["follower_id"]),
    )

    follower_id: Mapped[Key]
    followee_id: Mapped[Key]
    show_reposts: Mapped[ShowReposts]
    seq: Mapped[Position]
    was_approved: Mapped[Flag]


FOLLOWER_CHANGES = Table(
    "follower_changes",
    Base.metadata,
    Column("user_id", BigInteger, nullable=False),
    Column("step", BigInteger, nullable=False),
    Index("follower_changes_user", "user_id"),
)
"""Each +1 or -1 that a worker has yet to fold into `users.follower_count`."""


class FollowRequest(Base):
    __tablename__ = "follow_requests"
    __table_args__ = (Index("follow_requests_followee", "followee_id", "seq"),)

    follower_id: Mapped[Key]
    followee_id: Mapped[Key]
    show_reposts: Mapped[ShowReposts]
    seq: Mapped[Position]


class Mute(Base):
    __tablename__ = "mutes"
    __table_args__ = (Index("mutes_target", "target_id"),)

    user_id: Mapped[Key]
    target_id: Mapped[Key]
    seq: Mapped[Position]


class Block(Base):
    __tablename__ = "blocks"
    __table_args__ = (Index("blocks_target", "target_id"),)

    user_id: Mapped[Key]
    target_id: Mapped[Key]
    seq: Mapped[Position]
