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
_LOCK_GROUP = text("SELECT FROM groups WHERE id = :group FOR UPDATE")
_LIVING = """
    SELECT user_id FROM group_members JOIN users ON id = user_id
    WHERE group_id = :group AND deleted_at IS NULL
"""
_HEIR = text(f"""
    SELECT coalesce(({_LIVING} AND NOT is_suspended ORDER BY seq LIMIT 1),
                    ({_LIVING} ORDER BY seq LIMIT 1))
    FROM group_members JOIN groups ON id = group_id
    WHERE (user_id, group_id) = (:member, :group) AND is_admin AND deleted_at IS NULL
      AND NOT EXISTS ({_LIVING} AND is_admin)
""")
_PROMOTE = text(
    "UPDATE group_members SET is_admin = true WHERE (user_id, group_id) = (:heir, :group)"
)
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
    group_id = await tx.value(_ONE_GROUP, member=deleted_account_id)
    if group_id and await _hand_over(tx, deleted_account_id, group_id):
        await tx.run(_ERASE_MEMBERSHIP, member=deleted_account_id, group=group_id)
        tx.emit(GroupChanged(deleted_account_id, group_id))
    return bool(group_id)


async def _hand_over(tx: Transaction, member_id: int, group_id: int) -> bool:
    """The oldest member succeeds a last admin. False if another try is needed.

    An account is locked before its group, so the heir is found first and confirmed afterwards.
    """
    if heir_id := await tx.value(_HEIR, member=member_id, group=group_id):
        await lock_accounts(tx, [heir_id])
    await tx.run(_LOCK_GROUP, group=group_id)
    if heir_id != await tx.value(_HEIR, member=member_id, group=group_id):
        return False
    if heir_id:
        await tx.run(_PROMOTE, heir=heir_id, group=group_id)
        await bump_versions(tx, member_id, [heir_id])
    return True
