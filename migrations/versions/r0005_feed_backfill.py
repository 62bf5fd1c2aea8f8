"""Puts the posts that exist into their tag and conversation feeds."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute(
        "CREATE INDEX replies_root ON replies (root_id, post_id) WHERE author_id IS NOT NULL"
    )
    op.execute(
        "CREATE INDEX replies_author ON replies (author_id, root_id) WHERE author_id IS NOT NULL"
    )
