from datetime import datetime

from sqlalchemy import ARRAY, Identity, Index, Text, text
from sqlalchemy.orm import Mapped, mapped_column

from fanline.stores.postgres.tables.base import Base, Count, Flag, Key, Now


class User(Base):
    """A deleted account keeps its row, emptied, so that its id is never anyone else's."""

    __tablename__ = "users"
    __table_args__ = (
        Index("users_handle", text("lower(handle)"), unique=True),
        Index("users_external_id", "external_id", unique=True),
        Index("users_pulled", "id", postgresql_where=text("delivery <> 'push'")),
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    handle: Mapped[str | None]
    """Null once the account is deleted."""
    external_id: Mapped[str | None]
    password_hash: Mapped[str | None]
    display_name: Mapped[str | None]
    """Null shows as the handle."""
    bio: Mapped[str] = mapped_column(server_default="")
    avatar_url: Mapped[str | None]
    metadata_json: Mapped[str | None]
    """Text, because jsonb would reorder keys and refuse an escaped NUL."""
    is_protected: Mapped[Flag]
    is_suspended: Mapped[Flag]
    created_at: Mapped[Now]
    deleted_at: Mapped[datetime | None]
    follower_count: Mapped[Count]
    following_count: Mapped[Count]
    post_count: Mapped[Count]
    relationship_version: Mapped[Count]
    """Goes up with every change to its follows, tags, groups, mutes, and blocks either way."""
    filter_version: Mapped[Count]
    """Goes up with it, but only for mutes and blocks."""
    session_epoch: Mapped[Count]
    """Only sessions made in this epoch work."""
    jwts_valid_from: Mapped[Count]
    """JWTs issued before this Unix time, in seconds, are revoked."""
    delivery: Mapped[str] = mapped_column(server_default="push")
    """How posts reach followers: `push`, `pull`, or `both` on the way from one to the other."""
    delivery_version: Mapped[Count]


class DeletedExternalId(Base):
    """Kept as long as the events that name the account, so that a backend knows whom they mean."""

    __tablename__ = "deleted_external_ids"

    user_id: Mapped[Key]
    external_id: Mapped[str]
    deleted_at: Mapped[Now]


class Session(Base):
    __tablename__ = "sessions"
    __table_args__ = (Index("sessions_user", "user_id"), Index("sessions_expiry", "expires_at"))

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int]
    epoch: Mapped[int]
    expires_at: Mapped[datetime]
    scopes: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    """Null if the token may do everything."""
