"""What each account has reposted."""

from fanline.migrations.steps import create_index_concurrently

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    create_index_concurrently("reposts_author", "reposts", "(author_id, original_id)")
