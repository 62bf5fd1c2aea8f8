"""What imports remember between runs."""

from sqlalchemy import Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Key


class ImportedPost(Base):
    """Outlives its post, so that no later import brings the post back or reuses its id.

    It has the external ids of live posts too, under the default source. The SQL function
    `external_post_id` gives a post's, even after its deletion.
    """

    __tablename__ = "imported_posts"
    __table_args__ = (Index("imported_posts_post", "post_id"),)

    source: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    old_id: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    """For a row without an id, a hash of its author, date and content."""
    post_id: Mapped[int]


class ImportedList(Base):
    """Outlives its list, so that no later import brings the list back."""

    __tablename__ = "imported_lists"

    source: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    owner_id: Mapped[Key]
    old_id: Mapped[str] = mapped_column(Text(collation="C"), primary_key=True)
    """For a list without an id, a hash of its name."""
    list_id: Mapped[int]


class FormerName(Base):
    """A handle or external id that an account gave up. A trigger on `users` writes these."""

    __tablename__ = "former_names"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    """Enough to recognise a deleted account's name in a file, without keeping the name."""
    account_id: Mapped[Key]
