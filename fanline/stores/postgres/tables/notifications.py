"""Each account's notifications, and what caused them."""

from datetime import date, datetime

from sqlalchemy import Identity, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Flag, Key, Position


class Bell(Base):
    """Locked by whoever adds to an account's notifications, so that they commit in order."""

    __tablename__ = "bells"

    user_id: Mapped[Key]
    read_seq: Mapped[Count]
    """The causes up to this one have been read."""


class Notification(Base):
    __tablename__ = "notifications"
    __table_args__ = (
        Index(
            "notifications_subject",
            "post_id",
            "user_id",
            "kind",
            "sole_actor_id",
            "day",
            unique=True,
        ),
        Index("notifications_order", "user_id", "seq"),
        Index("notifications_age", "updated_at"),
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    user_id: Mapped[int]
    kind: Mapped[str]
    post_id: Mapped[int]
    """0 for a kind that has no post."""
    sole_actor_id: Mapped[int]
    """0 for a kind that gathers a day's causes."""
    day: Mapped[date]
    seq: Mapped[int]
    """Of its newest cause, even one that is undone: it never moves down, or a walk would repeat."""
    actor_count: Mapped[int]
    updated_at: Mapped[datetime]


class NotificationCause(Base):
    """Stays when it is undone, so that doing it again is no news."""

    __tablename__ = "notification_causes"
    __table_args__ = (
        Index(
            "notification_causes_order",
            "notification_id",
            "seq",
            postgresql_where=text("NOT is_undone"),
        ),
        Index("notification_causes_actor", "actor_id"),
        Index("notification_causes_age", "created_at"),
    )

    user_id: Mapped[Key]
    kind: Mapped[str] = mapped_column(primary_key=True)
    post_id: Mapped[Key]
    actor_id: Mapped[Key]
    notification_id: Mapped[int]
    seq: Mapped[Position]
    is_undone: Mapped[Flag]
    created_at: Mapped[datetime]
