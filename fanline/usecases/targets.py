"""The post that a reply, like, edit or the like is aimed at, read inside the transaction."""

from typing import Any, NamedTuple

from sqlalchemy import text

from fanline.base.errors import NotFound
from fanline.base.ids import REPOST_BIT
from fanline.model.groups import GroupRecord
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import may_read_group, may_see_post
from fanline.usecases.transactions import Transaction

_TARGET = """
    SELECT users.id, is_protected, is_suspended, author_id, repost_of_id, group_id,
        hidden_by IS NOT NULL AS is_hidden,
        coalesce((SELECT root_id FROM replies WHERE post_id = posts.id), posts.id) AS root_id,
        ARRAY(SELECT followee_id FROM follows
              WHERE follower_id = :viewer AND followee_id = users.id) AS following,
        ARRAY(SELECT users.id FROM blocks
              WHERE user_id = :viewer AND target_id = users.id
                 OR user_id = users.id AND target_id = :viewer) AS blocked,
        (SELECT is_closed FROM groups WHERE id = posts.group_id AND deleted_at IS NULL),
        (SELECT is_admin FROM group_members WHERE (user_id, group_id) = (:viewer, posts.group_id))
    FROM posts JOIN users ON users.id = posts.author_id
    WHERE posts.id = :post AND users.deleted_at IS NULL
"""
_READ = text(_TARGET)
_HOLD = text(_TARGET + "FOR KEY SHARE OF posts")


class Target(NamedTuple):
    post_id: int
    author_id: int
    repost_of_id: int | None
    root_id: int
    """The first post of its conversation."""
    is_protected: bool
    is_visible: bool
    is_hidden: bool
    group_id: int | None
    is_out_of_reach: bool
    """Whether it is in a group that is deleted, or closed to the viewer."""
    is_group_deleted: bool
    viewer_is_admin: bool | None
    """None if the viewer is not a member of its group."""

    @property
    def takes_viewers_words(self) -> bool:
        """In a group, only members write."""
        return self.group_id is None or self.viewer_is_admin is not None


def no_such_post() -> NotFound:
    """Also for one that the viewer may not see, so that the error does not reveal it."""
    return NotFound("There is no such post.")


async def find_post(
    tx: Transaction, viewer_id: int, post_id: int, *, hold: bool = False
) -> Target | None:
    """Whoever may see it. A held post cannot be deleted, edited or hidden until the commit."""
    row = await tx.first(_HOLD if hold else _READ, viewer=viewer_id, post=post_id)
    return None if row is None else _judge(viewer_id, post_id, row)


def _judge(viewer_id: int, post_id: int, row: Any) -> Target:
    viewer = Relationships(
        viewer_id,
        following=frozenset(row.following),
        blocked=frozenset(row.blocked),
        groups=frozenset(() if row.is_admin is None else [row.group_id]),
    )
    group = None if row.is_closed is None else GroupRecord(row.group_id, row.is_closed)
    return Target(
        post_id,
        row.author_id,
        row.repost_of_id,
        row.root_id,
        row.is_protected,
        is_visible=may_see_post(viewer, row, row, group),
        is_hidden=row.is_hidden,
        group_id=row.group_id,
        is_out_of_reach=row.group_id is not None and not may_read_group(viewer, group),
        is_group_deleted=row.group_id is not None and group is None,
        viewer_is_admin=row.is_admin,
    )


async def find_original(
    tx: Transaction, viewer_id: int, post_id: int, *, hold: bool = False
) -> Target | None:
    """Goes from a repost that the viewer may see to its original."""
    # Holding a repost and then its original could deadlock with a deletion of both.
    post = await find_post(tx, viewer_id, post_id, hold=hold and not post_id & REPOST_BIT)
    if post is None or post.repost_of_id is None:
        return post
    return await find_post(tx, viewer_id, post.repost_of_id, hold=hold) if post.is_visible else None


async def visible_original(
    tx: Transaction, viewer_id: int, post_id: int, *, hold: bool = False
) -> Target:
    return require_visible(await find_original(tx, viewer_id, post_id, hold=hold))


def require_visible(target: Target | None) -> Target:
    if target is None or not target.is_visible:
        raise no_such_post()
    return target
