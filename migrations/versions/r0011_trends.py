"""Trends are kept counted, and each build of the search index names its layout."""

from alembic import op

revision = "0011"
down_revision = "0010"

# Their rows live for a day, so they are vacuumed sooner than most.
_BUSY = "WITH (autovacuum_vacuum_scale_factor = 0.02)"

# Only workers write these tables, and revision 0009 stopped those of release 1. They took Hangul's
# fillers for a tag, and Persian kaf and yeh for other letters than the Arabic ones.
_STATEMENTS = f"""
ALTER TABLE search_builds
    ADD COLUMN layout bigint NOT NULL DEFAULT 1, ADD COLUMN remaining_id bigint;

WITH misspelt AS (
    DELETE FROM recent_hashtags WHERE tag = '' OR tag ~ '[\u06a9\u06cc]' RETURNING *
)
INSERT INTO recent_hashtags
SELECT post_id, normalize(translate(tag, '\u06a9\u06cc', '\u0643\u064a'), NFC), author_id
FROM misspelt WHERE tag <> '' ON CONFLICT DO NOTHING;
CREATE INDEX recent_hashtags_author ON recent_hashtags (author_id, tag, post_id);

CREATE TABLE trend_authors (
    tag text, author_id bigint, last_post_id bigint NOT NULL, PRIMARY KEY (tag, author_id)
) {_BUSY};
INSERT INTO trend_authors
SELECT tag, used.author_id, max(post_id)
FROM recent_hashtags AS used JOIN users ON users.id = used.author_id
WHERE deleted_at IS NULL AND NOT is_protected AND NOT is_suspended
    AND (SELECT true FROM posts WHERE posts.id = post_id)
GROUP BY 1, 2;
CREATE INDEX trend_authors_newest ON trend_authors (tag, last_post_id);

CREATE TABLE trends (
    tag text PRIMARY KEY, author_count bigint NOT NULL, last_post_id bigint NOT NULL
) {_BUSY};
INSERT INTO trends SELECT tag, count(*), max(last_post_id) FROM trend_authors GROUP BY tag;
CREATE INDEX trends_top ON trends (author_count, last_post_id);

INSERT INTO consumers SELECT 'search.trends', head FROM log_state
"""


def upgrade() -> None:
    for statement in _STATEMENTS.split(";"):
        op.execute(statement)
    # Release 1 found accounts with these, and their index, for as long as it served.
    op.execute("DROP FUNCTION user_search_terms, name_terms, name_words CASCADE")
