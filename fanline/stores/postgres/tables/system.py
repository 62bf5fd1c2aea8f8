from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Key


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
