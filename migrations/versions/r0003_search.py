"""What search keeps in PostgreSQL."""

from alembic import op

revision = "0003"
down_revision = "0002"

_TABLES = """
CREATE TABLE search_builds (
    id bigint PRIMARY KEY,
    state text NOT NULL,
    tended_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE UNIQUE INDEX search_builds_state ON search_builds (state) WHERE state <> 'retired';

CREATE TABLE search_indices (build_id bigint, month text, PRIMARY KEY (build_id, month));

CREATE TABLE recent_hashtags (
    post_id bigint,
    tag text,
    author_id bigint NOT NULL,
    PRIMARY KEY (post_id, tag)
)
"""

# Ranges are spelled out because what [:alpha:] means depends on the database's locale.
_ACCENTS_AND_JOINERS = r"[\u0300-\u036f\u200c\u200d\ufe00-\ufe0f]"
_SEPARATORS = (
    r"[\u0001-/:-@\u005b-`{-\u00bf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\u30fb"
    r"\U0001f000-\U0001faff]+"
)
# Thai, Lao, kana, Han and Hangul.
_UNSPACED = r"[\u0e00-\u0eff\u3005-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"

# Words are cut at 60 characters, which is well within what a tsvector takes.
_NAME_WORDS = f"""
CREATE FUNCTION name_words(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT left(word, 60)
    FROM regexp_split_to_table(
        translate(
            lower(normalize(
                regexp_replace(normalize(name, NFKD), '{_ACCENTS_AND_JOINERS}', '', 'g'), NFC
            )),
            'øłđıς', 'oldiσ'
        ),
        '{_SEPARATORS}'
    ) AS word
    WHERE word <> ''
)
"""

# 山田太郎 and 김민수 do not show where the given name starts, so it may start at any character.
# The cost keeps the planner from computing this for every row when the index has it.
_NAME_TERMS = f"""
CREATE FUNCTION name_terms(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE COST 10000
RETURN ARRAY(
    SELECT substr(word, start)
    FROM unnest(name_words(name)) AS word,
         generate_series(1, CASE WHEN word ~ '{_UNSPACED}' THEN length(word) ELSE 1 END) AS start
    WHERE start = 1 OR substr(word, start - 1, 2) ~ '{_UNSPACED}'
)
"""

# An account without a name shows its handle, which is ASCII and so is cheap to split.
_USER_SEARCH_TERMS = """
CREATE FUNCTION user_search_terms(handle text, display_name text) RETURNS tsvector
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_to_tsvector(
    array_remove(ARRAY['@' || lower(handle)], NULL)
    || CASE WHEN display_name IS NULL THEN array_remove(string_to_array(lower(handle), '_'), '')
            ELSE name_terms(display_name) END
)
"""

_USERS_INDEX = """
CREATE INDEX users_search ON users USING gin (user_search_terms(handle, display_name))
"""


def upgrade() -> None:
    functions = (_NAME_WORDS, _NAME_TERMS, _USER_SEARCH_TERMS)
    for statement in (*_TABLES.split(";"), *functions, _USERS_INDEX):
        op.get_bind().exec_driver_sql(statement)
