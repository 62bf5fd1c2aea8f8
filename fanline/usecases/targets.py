"""The post that a reply, quote, like or repost is aimed at, read inside the transaction."""

from typing import NamedTuple

from sqlalchemy import text

from fanline.base.errors import NotFound
from fanline.base.ids import REPOST_BIT
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import is_taken_from, may_see_content
from fanline.usecases.transactions import Transaction

_TARGET = """
    SELECT users.id, users.is_protected, users.is_suspended, posts.repost_of_id,
        posts.hidden_by IS NOT NULL AS is_hidden,
        ARRAY(SELECT followee_id FROM follows
              WHERE follower_id = :viewer AND followee_id = users.id) AS following,
        ARRAY(SELECT users.id FROM blocks
              WHERE user_id = :viewer AND target_id = users.id
                 OR user_id = users.id AND target_id = :viewer) AS blocked
    FROM posts JOIN users ON users.id = posts.author_id
    WHERE posts.id = :post AND users.deleted_at IS NULL
"""
_READ = text(_TARGET)
_HOLD = text(_TARGET + "FOR KEY SHARE OF posts")


class Target(NamedTuple):
    post_id: int
    author_id: int
    is_protected: bool
    is_visible: bool
    is_hidden: bool


def no_such_post() -> NotFound:
    """Also for one that the viewer may not see, so that the error does not reveal it."""
    return NotFound("There is no such post.")


async def find_original(
    tx: Transaction, viewer_id: int, post_id: int, *, hold: bool = False
) -> Target | None:
    """Goes from a repost to its original. A held post cannot be deleted until the commit."""
    # Holding a repost and then its original could deadlock with a deletion of both.
    statement = _HOLD if hold and not post_id & REPOST_BIT else _READ
    author = (await tx.run(statement, viewer=viewer_id, post=post_id)).first()
    if author is None:
        return None
    viewer = Relationships(
        viewer_id, following=frozenset(author.following), blocked=frozenset(author.blocked)
    )
    is_visible = may_see_content(viewer, author) and not is_taken_from(
        viewer_id, author.id, author.is_hidden
    )
    if author.repost_of_id is None:
        return Target(post_id, author.id, author.is_protected, is_visible, author.is_hidden)
    if not is_visible:
        return None
    return await find_original(tx, viewer_id, author.repost_of_id, hold=hold)


async def visible_original(
    tx: Transaction, viewer_id: int, post_id: int, *, hold: bool = False
) -> Target:
    return require_visible(await find_original(tx, viewer_id, post_id, hold=hold))


def require_visible(target: Target | None) -> Target:
    if target is None or not target.is_visible:
        raise no_such_post()
    return target
