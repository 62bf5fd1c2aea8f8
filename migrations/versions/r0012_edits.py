"""Edits, hidden posts and reports, and the id that a post has in the application."""

from alembic import op

revision = "0012"
down_revision = "0011"

_STATEMENTS = (
    """ALTER TABLE posts
        ADD COLUMN edited_at timestamptz, ADD COLUMN edit_count bigint NOT NULL DEFAULT 0,
        ADD COLUMN hidden_by bigint, ADD COLUMN group_id bigint""",
    "CREATE TABLE reports (post_id bigint, user_id bigint, PRIMARY KEY (post_id, user_id))",
    "CREATE INDEX reports_user ON reports (user_id, post_id)",
    # An import also files a post under a hash of its content, or under the id that an export gave.
    """CREATE FUNCTION external_post_id(id bigint) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT min(old_id) FILTER (WHERE source = 'default' AND old_id !~ '^( |p[0-9]{19}$)')
            FROM imported_posts WHERE post_id = id)""",
)


def upgrade() -> None:
    for statement in _STATEMENTS:
        op.execute(statement)
