"""What imports remember between runs."""

from sqlalchemy import Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base


class ImportedPost(Base):
    """Outlives its post, so that no later import brings the post back or reuses its id."""

    __tablename__ = "imported_posts"
    __table_args__ = (Index("imported_posts_post", "post_id"),)

    source: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    old_id: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    """For a row without an id, a hash of its author, date and content."""
    post_id: Mapped[int]
