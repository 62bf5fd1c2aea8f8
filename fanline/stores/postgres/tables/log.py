"""The event log, and how far each of its consumers has come."""

from datetime import datetime

from sqlalchemy import Identity, Index, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Flag, Key, Now


class _EventColumns:
    kind: Mapped[str]
    account_id: Mapped[int]
    body: Mapped[dict[str, object]] = mapped_column(JSONB)
    created_at: Mapped[Now]


class PendingEvent(_EventColumns, Base):
    """Written with its change, and moved to `events` once that has committed."""

    __tablename__ = "pending_events"
    __table_args__ = (Index("pending_events_account", "account_id"),)

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)


class LoggedEvent(_EventColumns, Base):
    __tablename__ = "events"
    __table_args__ = (Index("events_account", "account_id", "position"),)

    position: Mapped[Key]


class EventTopic(Base):
    """An index of `events` by the topics in their bodies."""

    __tablename__ = "event_topics"

    topic: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    position: Mapped[Key]


class LogState(Base):
    """One row. The log has every position above `pruned`, up to `head`."""

    __tablename__ = "log_state"

    id: Mapped[Key]
    head: Mapped[Count]
    pruned: Mapped[Count]


class ConsumerRow(Base):
    __tablename__ = "consumers"

    name: Mapped[str] = mapped_column(primary_key=True)
    claimed: Mapped[Count]
    """Each event up to this position is handled, or in one of the consumer's batches."""


class BatchRow(Base):
    """A stretch of the log that a consumer has yet to finish."""

    __tablename__ = "batches"
    __table_args__ = (Index("batches_due", "consumer", "is_replay", "due_at"),)

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    consumer: Mapped[str]
    first_position: Mapped[int]
    last_position: Mapped[int]
    is_replay: Mapped[Flag]
    """An operator asked for it, so it holds no position back and waits in a lane of its own."""
    due_at: Mapped[Now]
    """When a worker may take it: after a back-off, or when another's claim runs out."""
    attempts: Mapped[Count]
    checkpoint: Mapped[Count]
    last_error: Mapped[str | None]
    parked_at: Mapped[datetime | None]
