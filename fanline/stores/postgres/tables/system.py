from datetime import datetime

from sqlalchemy import Identity, Index, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Key, Now


class OutboxEntry(Base):
    """One event for one consumer."""

    __tablename__ = "outbox"
    __table_args__ = (
        Index("outbox_due", "consumer", "due_at", postgresql_where=text("finished_at IS NULL")),
        Index("outbox_finished", "finished_at", postgresql_where=text("finished_at IS NOT NULL")),
        Index(
            "outbox_account",
            "account_id",
            "finished_at",
            postgresql_where=text("consumer = 'timeline'"),
        ),
        Index(
            "outbox_visibility",
            "finished_at",
            postgresql_where=text("event ? 'visibility_changed'"),
        ),
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    consumer: Mapped[str]
    account_id: Mapped[int]
    event: Mapped[dict[str, object]] = mapped_column(JSONB)
    created_at: Mapped[Now]
    due_at: Mapped[Now]
    """When a worker may take it: at once, after a back-off, or when another's claim runs out."""
    attempts: Mapped[Count]
    checkpoint: Mapped[Count]
    last_error: Mapped[str | None]
    parked_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class SystemStateRow(Base):
    """One row. Both numbers are times in microseconds, so a restored backup never reuses one."""

    __tablename__ = "system_state"

    id: Mapped[Key]
    generation: Mapped[int]
    """Live cursors of another generation get a reset."""
    cache_epoch: Mapped[int]
    """Cache entries stamped before this are not believed."""


class DeploymentState(Base):
    """One row, which every process polls."""

    __tablename__ = "deployment_state"

    id: Mapped[Key]
    generation: Mapped[int]
    """Random. Live cursors of another generation get a reset."""
    cache_epoch: Mapped[int]
    """Cache entries stamped before this are not believed. It only goes up."""
    oldest_release: Mapped[int]
    """The oldest format version whose processes may run on this schema."""


class CacheNode(Base):
    """The Redis processes whose data has been accounted for."""

    __tablename__ = "cache_nodes"

    identity: Mapped[str] = mapped_column(primary_key=True)
