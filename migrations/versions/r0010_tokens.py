"""Scopes on sessions, and the time before which an account's JWTs are revoked."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("ALTER TABLE users ADD COLUMN jwts_valid_from bigint NOT NULL DEFAULT 0")
    op.execute("ALTER TABLE sessions ADD COLUMN scopes text[]")
