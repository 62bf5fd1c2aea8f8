"""Joining, leaving and roles. Each sets a state, and returns the group's id."""

from collections.abc import Collection

from sqlalchemy import text

from fanline.base.errors import Conflict, Forbidden, NotFound
from fanline.model.groups import check_group_key
from fanline.stores.services import Services
from fanline.usecases.groups import (
    FoundGroup,
    add_member,
    lock_group,
    remove_member,
    require_admin,
)
from fanline.usecases.locks import (
    bump_versions,
    lock_account,
    lock_pair,
    lock_viewer,
    no_such_account,
)
from fanline.usecases.transactions import Transaction, transaction

_STANDING = text("""
    SELECT (SELECT is_admin FROM group_members WHERE (user_id, group_id) = (:member, :group)),
           EXISTS (SELECT FROM blocks WHERE user_id = :actor AND target_id = :member
                                         OR user_id = :member AND target_id = :actor)
""")
_SET_ROLE = text("""
    UPDATE group_members SET is_admin = :is_admin WHERE (user_id, group_id) = (:member, :group)
""")
_OTHER = """
    SELECT true FROM group_members WHERE group_id = :group AND user_id <> :member AND {which}
    AND (SELECT deleted_at IS NULL FROM users WHERE id = user_id) ORDER BY seq LIMIT 1
"""
_OTHERS = text(f"SELECT ({_OTHER.format(which='is_admin')}), ({_OTHER.format(which='true')})")
_ROLES = {None: "not in", False: "a member of", True: "an admin of"}

ANY_ROLE = tuple(_ROLES)


async def join_group(services: Services, viewer_id: int, key: str) -> int:
    check_group_key(key)
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        group = await lock_group(tx, viewer_id, key)
        if not group.has_actor:
            await add_member(services, tx, group, viewer_id, viewer_id, is_admin=False)
    return group.id


async def leave_group(services: Services, viewer_id: int, key: str) -> int | None:
    """None if the viewer knows of no such group, as on leaving a closed one a second time."""
    check_group_key(key)
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        try:
            group = await lock_group(tx, viewer_id, key)
        except NotFound:
            return None
        if group.actor_is_admin:
            await _keep_an_admin(tx, group, viewer_id, stays=False)
        if group.has_actor:
            await remove_member(tx, group, viewer_id, viewer_id)
    return group.id


async def set_role(
    services: Services,
    actor_id: int | None,
    key: str,
    member_id: int,
    *,
    is_admin: bool | None,
    only_from: Collection[bool | None] = ANY_ROLE,
) -> int:
    """With no actor, this is the service key. With None for `is_admin`, the member is removed.

    `only_from` has the values of `is_admin` that may be replaced.
    """
    check_group_key(key)
    async with transaction(services, member_id) as tx:
        if actor_id is None:
            member = await lock_account(tx, member_id)
        else:
            _, member = await lock_pair(tx, actor_id, member_id, even_suspended=True)
        group = await lock_group(tx, actor_id, key)
        require_admin(group, actor_id)
        standing = await tx.first(_STANDING, member=member_id, group=group.id, actor=actor_id or 0)
        was_admin, is_blocked = standing
        if was_admin == is_admin:
            return group.id
        if was_admin not in only_from:
            raise Conflict(f"This account is {_ROLES[was_admin]} the group.")
        if was_admin and actor_id == member_id:
            await _keep_an_admin(tx, group, member_id, stays=is_admin is not None)
        if is_admin is None:
            await remove_member(tx, group, member_id, actor_id)
        elif was_admin is not None:
            await tx.run(_SET_ROLE, member=member_id, group=group.id, is_admin=is_admin)
            await bump_versions(tx, member_id, [member_id])
        elif member.is_suspended and actor_id is not None:
            raise no_such_account()
        elif is_blocked:
            raise Forbidden("There is a block between you and this account.")
        else:
            await add_member(services, tx, group, member_id, actor_id, is_admin=is_admin)
    return group.id


async def _keep_an_admin(tx: Transaction, group: FoundGroup, admin_id: int, *, stays: bool) -> None:
    """Refuses to let an admin step down if members or a closed group would be left without one."""
    has_admin, has_others = await tx.first(_OTHERS, group=group.id, member=admin_id)
    if not has_admin and (has_others or stays):
        raise Forbidden("You are the group's last admin. Make another member an admin first.")
    if not has_admin and group.is_closed:
        raise Forbidden("Nobody could join this closed group after you. Delete it instead.")
