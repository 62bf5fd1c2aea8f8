"""Finding, making, running and joining groups."""

from typing import Annotated

import strawberry

from fanline.base.ids import global_group_id
from fanline.base.scopes import Scope
from fanline.feeds.listings import largest_groups
from fanline.resolvers.access import needs
from fanline.resolvers.arguments import UserId, changes_in, user_id_from
from fanline.resolvers.connections import group_connection
from fanline.resolvers.context import Context, Info
from fanline.resolvers.cursors import CursorKind, decode_cursor, encode_cursor
from fanline.resolvers.paging import page_size
from fanline.resolvers.presenter import present
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema.fields import resolver
from fanline.schema.groups import (
    Group,
    GroupAccess,
    GroupConnection,
    GroupPayload,
    GroupRole,
    UpsertGroupInput,
)
from fanline.schema.payloads import DeletePayload
from fanline.schema.relay import After, First
from fanline.settings.rates import Action
from fanline.usecases import groups, memberships

Key = Annotated[str, strawberry.argument(description="The group's `key`.")]


async def present_group(
    context: Context, group_id: int | None, selection: Selection
) -> Group | None:
    """The service key, as itself, is shown closed groups too: it has to run them."""
    if group_id is None:
        return None
    viewpoint = context.viewpoint
    readable = await viewpoint.readable_groups([group_id])
    group = (viewpoint.loaded.groups if context.caller.is_service else readable).get(group_id)
    return (await present(viewpoint, Group, [group], selection))[group_id] if group else None


async def _payload(info: Info, group_id: int | None) -> GroupPayload:
    info.context.look_again()
    selection = selection_of(info)["group"]
    return GroupPayload(group=await present_group(info.context, group_id, selection))


async def _manager(context: Context) -> int | None:
    """Who is running the group: the viewer, or None for the service key."""
    actor_id = context.require_actor()
    await context.spend(Action.GROUP)
    return actor_id


def _is_admin(role: GroupRole | None) -> bool | None:
    return None if role is None else role is GroupRole.ADMIN


async def _member(context: Context, action: Action) -> int:
    viewer_id = context.require_viewer()
    await context.spend(action)
    return viewer_id


@strawberry.type
class GroupQueries:
    @resolver("Null if there is no such group, or it is closed and the viewer is not in it.")
    async def group(self, info: Info, key: Key) -> Group | None:
        group_id = await info.context.viewpoint.group_id_by_key(key)
        return await present_group(info.context, group_id, selection_of(info))

    @resolver(
        "Open groups, those with the most members first. "
        "One that gains or loses members during a walk may be skipped or repeated."
    )
    async def groups(
        self, info: Info, first: First = None, after: After = None
    ) -> GroupConnection | None:
        viewpoint, kind = info.context.viewpoint, CursorKind.LARGEST_GROUPS
        start = None if after is None else decode_cursor(after, kind, 2)
        page = await largest_groups(viewpoint, page_size(first), start)
        cursors = {id_: encode_cursor(kind, count, id_) for count, id_ in page.entries}
        return await group_connection(
            viewpoint, selection_of(info), cursors, has_next=page.has_more, after=after
        )


@strawberry.type
class GroupMutations:
    @resolver(
        "Makes a group, with the viewer as its admin, or changes one. "
        "CONFLICT for anyone but its admins and the service key."
    )
    @needs(Scope.GROUPS)
    async def upsert_group(
        self,
        info: Info,
        input: Annotated[UpsertGroupInput, strawberry.argument(description="The group.")],
    ) -> GroupPayload:
        context, changes = info.context, changes_in(input)
        if input.access is not None:
            changes["is_closed"] = input.access is GroupAccess.CLOSED
        may_create = context.services.settings.user_groups or context.caller.has_service_key
        group_id = await groups.upsert_group(
            context.services, await _manager(context), input.key, changes, may_create=may_create
        )
        return await _payload(info, group_id)

    @resolver("By an admin or the service key. Its posts go with it, and its key is free again.")
    @needs(Scope.GROUPS)
    async def delete_group(self, info: Info, key: Key) -> DeletePayload:
        group_id = await groups.delete_group(
            info.context.services, await _manager(info.context), key
        )
        return DeletePayload(deleted_id=strawberry.ID(global_group_id(group_id)))

    @resolver("Joins an open group, whose posts, earlier ones included, join the home timeline.")
    @needs(Scope.RELATE)
    async def join_group(self, info: Info, key: Key) -> GroupPayload:
        services, viewer_id = info.context.services, await _member(info.context, Action.FOLLOW)
        return await _payload(info, await memberships.join_group(services, viewer_id, key))

    @resolver(
        "Leaves a group, if the viewer is in it. Their posts stay. "
        "FORBIDDEN for the last admin of a group that is closed or has other members."
    )
    @needs(Scope.RELATE)
    async def leave_group(self, info: Info, key: Key) -> GroupPayload:
        services, viewer_id = info.context.services, await _member(info.context, Action.BLOCK)
        return await _payload(info, await memberships.leave_group(services, viewer_id, key))

    @resolver(
        "By an admin or the service key: adds a member, changes a role or, with null, "
        "removes a member."
    )
    @needs(Scope.GROUPS)
    async def set_group_role(
        self,
        info: Info,
        key: Key,
        user_id: UserId,
        role: Annotated[
            GroupRole | None, strawberry.argument(description="Null, or left out, removes them.")
        ] = None,
        if_role: Annotated[
            strawberry.Maybe[GroupRole | None],
            strawberry.argument(
                description="The role that they have now, or null for none. "
                "If they have neither this nor `role`, the answer is CONFLICT."
            ),
        ] = None,
    ) -> GroupPayload:
        group_id = await memberships.set_role(
            info.context.services,
            await _manager(info.context),
            key,
            user_id_from(user_id),
            is_admin=_is_admin(role),
            only_from=[_is_admin(if_role.value)] if if_role else memberships.ANY_ROLE,
        )
        return await _payload(info, group_id)
