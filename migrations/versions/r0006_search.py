"""Finds accounts whatever the database's locale, without sorting every match."""

import unicodedata

from alembic import op

from fanline.migrations.steps import create_index_concurrently

revision = "0006"
down_revision = "0005"

# Everything is spelled out, because what lower() and [:alpha:] mean depends on the locale.
# Accents, Hebrew and Arabic vowel signs, the tatweel, joiners and variation selectors.
_IGNORED = r"[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u200c\u200d\ufe00-\ufe0f]"
_APOSTROPHES = r"\u0027\u0060\u02bb\u02bc\u2018\u2019"
_HYPHENS = r"\u002d\u2010"
_SEPARATORS = (
    r"[\u0001-/:-@\u005b-`{-\u00bf\u02bb\u02bc\u2000-\u2bff\u3000-\u3004\u3008-\u3020\u30fb"
    r"\U0001f000-\U0001faff]+"
)
# Thai, Lao, kana, Han and Hangul.
_UNSPACED = r"[\u0e00-\u0eff\u3005-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
_PLAIN_LETTERS = dict(zip("øłđıς\u06a9\u06cc", "oldiσ\u0643\u064a", strict=True))
_LAST_CASED_LETTER = 0x1E943


def _fold_name() -> str:
    table = {}
    for letter in map(chr, range(0x80, _LAST_CASED_LETTER + 1)):
        plain = _PLAIN_LETTERS.get(letter.lower(), letter.lower())
        if plain != letter and unicodedata.is_normalized("NFKD", letter):
            table[letter] = plain
    return f"""
    CREATE OR REPLACE FUNCTION fold_name(name text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN octet_length(name) = length(name) THEN lower(name COLLATE "C") ELSE
        replace(replace(replace(normalize(translate(
            lower(regexp_replace(normalize(name, NFKD), '{_IGNORED}', '', 'g') COLLATE "C"),
            '{"".join(table)}', '{"".join(table.values())}'
        ), NFC), 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe')
    END
    """


# Words are cut at 60 characters, which is well within what a tsvector takes.
_SPLIT_NAME = f"""
CREATE OR REPLACE FUNCTION split_name(folded text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT left(word, 60) FROM regexp_split_to_table(folded, '{_SEPARATORS}') AS word
    WHERE word <> ''
)
"""
# What a query asks for.
_TYPED_WORDS = f"""
CREATE OR REPLACE FUNCTION typed_words(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN split_name(regexp_replace(fold_name(name), '[{_APOSTROPHES}]', '', 'g'))
"""
# What a name answers to: its words, and the same joined as people type them (obrien, minsu,
# 山田太郎). The last does not show where the given name starts, so it may start at any character.
_TERMS_OF_NAME = f"""
CREATE OR REPLACE FUNCTION terms_of_name(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT substr(word, start)
    FROM fold_name(name) AS folded,
         unnest(split_name(
             folded || ' ' || regexp_replace(folded, '[{_APOSTROPHES}]', '', 'g') || ' '
             || regexp_replace(
                 folded,
                 '(?<={_UNSPACED}){_SEPARATORS}(?={_UNSPACED})|[{_APOSTROPHES}{_HYPHENS}]', '', 'g'
             )
         )) AS word,
         generate_series(1, CASE WHEN word ~ '{_UNSPACED}' THEN length(word) ELSE 1 END) AS start
    WHERE start = 1 OR substr(word, start - 1, 2) ~ '{_UNSPACED}'
)
"""
# Ids under 256 are band 0, and each further band doubles the number of accounts.
_ID_BAND = """
CREATE OR REPLACE FUNCTION id_band(id bigint) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN length(ltrim(CAST(CAST(id >> 8 AS bit(64)) AS text), '0'))
"""
# An account without a name shows its handle. That and a plain name are quick to split.
# The cost keeps the planner from computing this for every row when the index has it.
_ACCOUNT_TERMS = """
CREATE OR REPLACE FUNCTION account_terms(id bigint, handle text, display_name text) RETURNS tsvector
LANGUAGE sql IMMUTABLE PARALLEL SAFE COST 1000
RETURN array_to_tsvector(ARRAY(
    SELECT CAST(id_band(id) AS text) || ' ' || term
    FROM unnest(ARRAY['@' || lower(handle COLLATE "C")] || CASE
        WHEN display_name IS NULL THEN string_to_array(lower(handle COLLATE "C"), '_')
        WHEN display_name ~ '^[A-Za-z ]*$'
            THEN string_to_array(lower(display_name COLLATE "C"), ' ')
        ELSE terms_of_name(display_name)
    END) AS term
    WHERE term <> ''
))
"""
# No word has a quote or a backslash in it.
_ACCOUNT_QUERY = """
CREATE OR REPLACE FUNCTION account_query(band integer, words text[]) RETURNS tsquery
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT CAST(string_agg('''' || CAST(band AS text) || ' ' || word || ''':*', ' & ') AS tsquery)
    FROM unnest(words) AS word
)
"""


def upgrade() -> None:
    for statement in (
        *(_fold_name(), _SPLIT_NAME, _TYPED_WORDS, _TERMS_OF_NAME),
        *(_ID_BAND, _ACCOUNT_TERMS, _ACCOUNT_QUERY),
    ):
        op.get_bind().exec_driver_sql(statement)
    # Without a list of pending entries, which every band's lookup would read from end to end.
    create_index_concurrently(
        "users_terms",
        "users",
        "USING gin (account_terms(id, handle, display_name)) WITH (fastupdate = off) "
        "WHERE NOT is_suspended",
    )
