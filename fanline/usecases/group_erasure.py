"""Erasing a deleted group's members and posts, and a deleted account's memberships.

Each function does one batch, and returns False when nothing was left.
"""

from sqlalchemy import text

from fanline.model.events import GroupChanged
from fanline.usecases.locks import bump_versions, lock_accounts
from fanline.usecases.post_deletion import remove_posts
from fanline.usecases.transactions import Transaction

_BATCH = 200

_SOME_MEMBERS = text(
    f"SELECT user_id FROM group_members WHERE group_id = :group ORDER BY seq LIMIT {_BATCH}"
)
_ERASE_MEMBERS = text("DELETE FROM group_members WHERE user_id = ANY(:ids) AND group_id = :group")
_SOME_POSTS = text(f"""
    SELECT post_id, author_id FROM group_posts WHERE group_id = :group
    ORDER BY is_reply DESC, post_id DESC LIMIT {_BATCH}
""")
_ONE_GROUP = text("SELECT group_id FROM group_members WHERE user_id = :member LIMIT 1")
_ERASE_MEMBERSHIP = text("""
    WITH erased AS (
        DELETE FROM group_members WHERE (user_id, group_id) = (:member, :group) RETURNING group_id
    )
    UPDATE groups SET member_count = member_count - 1 FROM erased
    WHERE id = group_id AND deleted_at IS NULL
""")


async def erase_some_members(tx: Transaction, deleted_group_id: int) -> bool:
    """Comes before the posts. Locking a member waits for any post that they are still making."""
    if member_ids := await tx.values(_SOME_MEMBERS, group=deleted_group_id):
        await lock_accounts(tx, member_ids)
        await tx.run(_ERASE_MEMBERS, ids=member_ids, group=deleted_group_id)
        await bump_versions(tx, 0, member_ids)
    return bool(member_ids)


async def erase_some_group_posts(tx: Transaction, deleted_group_id: int) -> bool:
    if posts := await tx.rows(_SOME_POSTS, group=deleted_group_id):
        await lock_accounts(tx, {post.author_id for post in posts})
        await remove_posts(tx, [post.post_id for post in posts])
    return bool(posts)


async def erase_a_membership(tx: Transaction, deleted_account_id: int) -> bool:
    """One at a time, so that no group is held while another is waited for."""
    if group_id := await tx.value(_ONE_GROUP, member=deleted_account_id):
        await tx.run(_ERASE_MEMBERSHIP, member=deleted_account_id, group=group_id)
        tx.emit(GroupChanged(deleted_account_id, group_id))
    return bool(group_id)
