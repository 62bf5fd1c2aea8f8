"""Finds the posts that old ids stand for."""

from fanline.base.ids import IMPORTED_BIT
from fanline.tools.imports.workspace import Workspace

NO_SUCH_POST = "no such post (import posts first, with the same --source)"


def fanline_id(column: str) -> str:
    """SQL for the number in one of Fanline's own post ids, or null for any other text."""
    return f"""CASE WHEN {column} LIKE 'p%' AND {column} ~ '^p[0-8][0-9]{{18}}$'
                    THEN CAST(substr({column}, 2) AS bigint) END"""


def global_post_id(number: str) -> str:
    """SQL for the reverse."""
    return f"'p' || lpad(CAST({number} AS text), 19, '0')"


def gone_post(old_id: str) -> str:
    """SQL for the id that stands for an exported post that is gone. No import hands it out."""
    return f"({fanline_id(old_id)}) & ~{IMPORTED_BIT}"


def existing_posts(old_ids: str) -> str:
    """SQL for (old_id, post_id, author_id). A repost's id gives its original, as in the API."""
    return f"""
        SELECT wanted.old_id, original.id AS post_id, original.author_id
        FROM ({old_ids}) AS wanted (old_id)
            LEFT JOIN imported_posts known ON (source, known.old_id) = (:source, wanted.old_id)
            JOIN posts named ON named.id = coalesce(known.post_id, {fanline_id("wanted.old_id")})
            JOIN posts original ON original.id = coalesce(named.repost_of_id, named.id)
    """


async def hold_posts(work: Workspace, post_ids: str) -> None:
    """Keeps these posts from deletion until the commit. Those already gone go in `deleted`."""
    await work.derive(
        "deleted",
        f"""WITH held AS MATERIALIZED (
                SELECT id FROM posts WHERE id IN ({post_ids}) FOR KEY SHARE
            ) SELECT * FROM ({post_ids}) AS wanted (id) EXCEPT SELECT id FROM held""",
    )


def add_to_counts(column: str, post_ids: str) -> str:
    """SQL that adds one to a count for each row of `post_ids`."""
    return f"""
        INSERT INTO reaction_counts (post_id, {column})
        SELECT post_id, count(*) FROM ({post_ids}) AS counted (post_id) GROUP BY 1 ORDER BY 1
        ON CONFLICT (post_id) DO UPDATE SET {column} = reaction_counts.{column} + excluded.{column}
    """
