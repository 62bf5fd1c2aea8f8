"""What imports remember between runs."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE imported_posts (
            source text COLLATE "C",
            old_id text COLLATE "C",
            post_id bigint NOT NULL,
            PRIMARY KEY (source, old_id)
        )
    """)
    op.execute("CREATE INDEX imported_posts_post ON imported_posts (post_id)")
