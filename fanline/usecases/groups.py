"""Making, changing and deleting groups. Where there is no actor, the service key is acting.

A change locks the accounts that it concerns and then the group. A post locks only its author, so
it waits for that author's removal, and for nothing that other members do.
"""

from typing import NamedTuple, TypedDict

from sqlalchemy import text

from fanline.base.errors import BadUserInput, Conflict, Forbidden, NotFound
from fanline.base.validation import check_text, encode_metadata, is_blank
from fanline.model.events import GroupChanged, GroupErasureDue, GroupJoined, GroupLeft
from fanline.model.groups import MAX_DESCRIPTION_CHARACTERS, MAX_NAME_CHARACTERS, check_group_key
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import may_read_group
from fanline.stores.services import Services
from fanline.usecases.locks import bump_versions, lock_viewer
from fanline.usecases.transactions import Transaction, transaction

_FIND = """
    SELECT id, key, is_closed,
           (SELECT is_admin FROM group_members WHERE (user_id, group_id) = (:actor, id))
    FROM groups WHERE key = :key AND deleted_at IS NULL
"""
_READ = text(_FIND)
_LOCK = text(_FIND + "FOR UPDATE")
_CREATE = text("INSERT INTO groups (key) VALUES (:key) ON CONFLICT DO NOTHING RETURNING id")
_NEW_VERSION = text("UPDATE groups SET version = DEFAULT WHERE id = :group")
_EMPTY = text("""
    UPDATE groups SET deleted_at = now(), version = DEFAULT, name = NULL, description = '',
                      metadata_json = NULL, member_count = 0
    WHERE id = :group
""")
_ADD = text("""
    WITH added AS (INSERT INTO group_members VALUES (:member, :group, :is_admin))
    UPDATE groups SET member_count = member_count + 1 WHERE id = :group
    RETURNING (SELECT count(*) FROM group_members JOIN groups ON id = group_id
               WHERE user_id = :member AND deleted_at IS NULL)
""")
_REMOVE = text("""
    WITH removed AS (DELETE FROM group_members WHERE (user_id, group_id) = (:member, :group))
    UPDATE groups SET member_count = member_count - 1 WHERE id = :group
""")


class GroupChanges(TypedDict, total=False):
    """A field left out stays as it is; None gives it its default."""

    name: str | None
    description: str | None
    metadata: object
    is_closed: bool


class FoundGroup(NamedTuple):
    id: int
    key: str
    is_closed: bool
    actor_is_admin: bool | None
    """None if the actor is not a member."""

    @property
    def has_actor(self) -> bool:
        return self.actor_is_admin is not None


def no_such_group() -> NotFound:
    """Also for a closed one that the viewer is not in, so that the error does not reveal it."""
    return NotFound("There is no such group.")


async def upsert_group(
    services: Services, actor_id: int | None, key: str, changes: GroupChanges, *, may_create: bool
) -> int:
    check_group_key(key)
    columns = group_columns(changes)
    async with transaction(services) as tx:
        if actor_id is not None:
            await lock_viewer(tx, actor_id)
        # Twice at most, unless others go on making and deleting a group with this key.
        while (group := await _lock(tx, actor_id, key)) is None:
            if not may_create:
                raise Forbidden("Only the application may make groups.")
            if group_id := await tx.value(_CREATE, key=key):
                await tx.update("groups", group_id, columns)
                tx.emit(GroupChanged(actor_id or 0, group_id, key))
                if actor_id is not None:
                    made = FoundGroup(group_id, key, False, None)
                    await add_member(services, tx, made, actor_id, actor_id, is_admin=True)
                return int(group_id)
        if actor_id is not None and not group.actor_is_admin:
            raise Conflict("This key is taken.")
        is_closed = changes.get("is_closed", group.is_closed)
        if group.is_closed and not is_closed:
            raise BadUserInput("access", "A closed group never opens.")
        await tx.update("groups", group.id, columns)
        if has_closed := is_closed != group.is_closed:
            await tx.run(_NEW_VERSION, group=group.id)
        tx.emit(GroupChanged(actor_id or 0, group.id, key, lost_readers=has_closed))
    return group.id


async def delete_group(services: Services, actor_id: int | None, key: str) -> int:
    """One row hides everything at once, and a worker erases the members and the posts."""
    check_group_key(key)
    async with transaction(services, actor_id or 0) as tx:
        if actor_id is not None:
            await lock_viewer(tx, actor_id)
        if group := await _lock(tx, actor_id, key):
            require_admin(_require_readable(group, actor_id), actor_id)
            await tx.run(_EMPTY, group=group.id)
            tx.emit(GroupChanged(actor_id or 0, group.id, key, lost_readers=True))
            tx.emit(GroupErasureDue(actor_id or 0, group.id))
    if group is None:
        raise no_such_group()
    return group.id


async def lock_group(tx: Transaction, actor_id: int | None, key: str) -> FoundGroup:
    """The actor's account must be locked already, so that their role cannot change."""
    return _require_readable(await _lock(tx, actor_id, key), actor_id)


async def group_to_post_in(tx: Transaction, locked_author_id: int, key: str) -> int:
    check_group_key(key, "groupKey")
    row = await tx.first(_READ, actor=locked_author_id, key=key)
    group = _require_readable(FoundGroup(*row) if row else None, locked_author_id)
    if not group.has_actor:
        raise not_a_member()
    return group.id


def not_a_member() -> Forbidden:
    return Forbidden("Only members may write in a group. Join it first.")


def require_admin(group: FoundGroup, actor_id: int | None) -> None:
    if actor_id is not None and not group.actor_is_admin:
        raise Forbidden("Only the group's admins may do this.")


async def add_member(
    services: Services,
    tx: Transaction,
    group: FoundGroup,
    member_id: int,
    actor_id: int | None,
    *,
    is_admin: bool,
) -> None:
    """The account and the group are locked, and the one is not yet in the other."""
    count_before = await tx.value(_ADD, member=member_id, group=group.id, is_admin=is_admin)
    if count_before >= (cap := services.settings.group_cap):
        raise Forbidden(f"An account may be in {cap} groups at most.")
    tx.emit(GroupJoined(member_id, group.id, actor_id))
    await bump_versions(tx, member_id, [member_id])


async def remove_member(
    tx: Transaction, group: FoundGroup, member_id: int, actor_id: int | None
) -> None:
    """The account and the group are locked, and the one is in the other."""
    await tx.run(_REMOVE, member=member_id, group=group.id)
    tx.emit(GroupLeft(member_id, group.id, actor_id))
    await bump_versions(tx, member_id, [member_id])


def group_columns(changes: GroupChanges) -> dict[str, object]:
    """Raises BadUserInput for a value that a group may not hold."""
    columns: dict[str, object] = {}
    if "name" in changes:
        check_text("name", name := changes["name"] or "", MAX_NAME_CHARACTERS)
        columns["name"] = None if is_blank(name) else name
    if "description" in changes:
        check_text("description", about := changes["description"] or "", MAX_DESCRIPTION_CHARACTERS)
        columns["description"] = about
    if "metadata" in changes:
        columns["metadata_json"] = encode_metadata(changes["metadata"])
    if "is_closed" in changes:
        columns["is_closed"] = changes["is_closed"]
    return columns


async def _lock(tx: Transaction, actor_id: int | None, key: str) -> FoundGroup | None:
    row = await tx.first(_LOCK, actor=actor_id or 0, key=key)
    return FoundGroup(*row) if row else None


def _require_readable(group: FoundGroup | None, actor_id: int | None) -> FoundGroup:
    if group is None:
        raise no_such_group()
    actor = Relationships(groups=frozenset([group.id] if group.has_actor else ()))
    if actor_id is not None and not may_read_group(actor, group):
        raise no_such_group()
    return group
