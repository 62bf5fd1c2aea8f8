"""Binds the mentions in the posts that exist to the accounts that have those handles now."""

from fanline.base.text.mentions import handles_in
from fanline.migrations.steps import backfill, run

revision = "0007"
down_revision = "0006"

_BIND_MENTIONS = """
    CREATE OR REPLACE FUNCTION bind_mentions(handles text[]) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT jsonb_object_agg(lower(handle), id) FROM users
            WHERE lower(handle) = ANY(handles))
"""
_CANDIDATES = "SELECT id, text FROM posts WHERE (text LIKE '%@%' OR text LIKE '%＠%')"
_BIND = """
    WITH bound AS MATERIALIZED (
        SELECT id, bind_mentions(string_to_array(handles, ' ')) AS mentions
        FROM unnest(CAST(:ids AS bigint[]), CAST(:handles AS text[])) AS named (id, handles)
    )
    UPDATE posts SET mentions = bound.mentions FROM bound
    WHERE posts.id = bound.id AND posts.id = ANY(:ids) AND bound.mentions IS NOT NULL
"""


def upgrade() -> None:
    run(_BIND_MENTIONS)
    run("ALTER TABLE posts ADD COLUMN IF NOT EXISTS mentions jsonb")
    backfill("Finding whom posts mention", "posts", "id", _bind_stretch)


def _bind_stretch(first: int, last: int) -> None:
    bind("id BETWEEN :first AND :last", first=first, last=last)


def bind(which: str, **parameters: object) -> None:
    posts = run(f"{_CANDIDATES} AND {which}", **parameters)
    if named := {post.id: " ".join(found) for post in posts if (found := handles_in(post.text))}:
        run(_BIND, ids=list(named), handles=list(named.values()))
