"""Changes to counts that have yet to be folded into them."""

from alembic import op

revision = "0017"
down_revision = "0016"

# Their rows live for a moment, so they are vacuumed whenever some have gone.
_BUSY = "WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000)"
_STATEMENTS = f"""
CREATE TABLE like_changes (post_id bigint NOT NULL, step bigint NOT NULL) {_BUSY};
CREATE INDEX like_changes_post ON like_changes (post_id);
CREATE TABLE follower_changes (user_id bigint NOT NULL, step bigint NOT NULL) {_BUSY};
CREATE INDEX follower_changes_user ON follower_changes (user_id);
INSERT INTO consumers SELECT 'upkeep.counts', head FROM log_state
"""


def upgrade() -> None:
    for statement in _STATEMENTS.split(";"):
        op.execute(statement)
