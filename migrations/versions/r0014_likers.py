"""A post's likes in order."""

from fanline.migrations.steps import create_index_concurrently

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    create_index_concurrently("likes_order", "likes", "(post_id, coalesce(seq, -user_id))")
