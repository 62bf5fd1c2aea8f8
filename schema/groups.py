"""Groups. Whoever is given one may read all of it."""

from collections.abc import Collection, Mapping
from enum import Enum
from typing import Annotated

import strawberry
from strawberry.scalars import JSON

from fanline.base.ids import global_group_id
from fanline.edge.execution.presented import Presented, Source
from fanline.model.groups import MAX_DESCRIPTION_CHARACTERS, MAX_NAME_CHARACTERS, GroupRecord
from fanline.model.viewpoint import Viewpoint
from fanline.schema.fields import Fields, resolver
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import ID_DESCRIPTION, After, First, Node, PageInfo
from fanline.schema.scalars import FeedKey, stored_json
from fanline.schema.users import UserConnection

_KEY = "The application's own name for it: 1 to 100 of `a-z 0-9 _ - .`. It never changes."


@strawberry.enum(description="Who may read a group.")
class GroupAccess(Enum):
    OPEN = strawberry.enum_value("OPEN", description="Anyone reads it and may join.")
    CLOSED = strawberry.enum_value(
        "CLOSED",
        description="Only members read it or know of it. An admin or the service key adds them.",
    )


@strawberry.enum(description="What a member may do in a group.")
class GroupRole(Enum):
    MEMBER = strawberry.enum_value("MEMBER", description="Posts and replies in it.")
    ADMIN = strawberry.enum_value(
        "ADMIN", description="Also changes or deletes it, sets roles, and hides its posts."
    )


async def _fetch_groups(viewpoint: Viewpoint, ids: Collection[int]) -> Mapping[int, GroupRecord]:
    await viewpoint.relationships()
    await viewpoint.loaded.load_groups(ids)
    return viewpoint.loaded.groups


def _viewer_role(group: GroupRecord, viewpoint: Viewpoint) -> GroupRole | None:
    viewer = viewpoint.known_relationships
    if viewer is None or group.id not in viewer.groups:
        return None
    return GroupRole.ADMIN if group.id in viewer.admin_of else GroupRole.MEMBER


# Only a post leads here, and whoever may see a group's post may read the group.
GROUPS = Source(_fetch_groups)
_group = Fields[GroupRecord]()


@strawberry.type(description="A feed and its audience. Its posts and their replies stay inside it.")
class Group(Node, Presented[GroupRecord]):
    id: strawberry.ID = _group.fixed(
        ID_DESCRIPTION, lambda group: strawberry.ID(global_group_id(group.id))
    )
    key: str = _group.fixed(_KEY, lambda group: group.key)
    feed: FeedKey = _group.fixed(
        "The feed of its posts that are not replies.", lambda group: FeedKey(f"group:{group.key}")
    )
    name: str = _group.fixed("The name to show, in any script.", lambda group: group.name)
    description: str = _group.fixed(
        "What it is for. May be empty.", lambda group: group.description
    )
    metadata: JSON | None = _group.fixed(
        "Whatever was sent to `upsertGroup`. Every reader of the group can see it.",
        lambda group: stored_json(group.metadata_json),
    )
    access: GroupAccess = _group.fixed(
        "Who may read it.",
        lambda group: GroupAccess.CLOSED if group.is_closed else GroupAccess.OPEN,
    )
    member_count: int = _group.fixed(
        "Including its admins, and any members that are suspended.",
        lambda group: group.member_count,
    )
    viewer_role: GroupRole | None = _group.personal(
        "Null if the viewer is not a member.", _viewer_role
    )

    @resolver("Its members, the latest to join first.")
    async def members(
        self,
        info: NestedInfo,
        role: Annotated[
            GroupRole | None, strawberry.argument(description="Only those with this role.")
        ] = None,
        first: First = None,
        after: After = None,
    ) -> UserConnection:
        are_admins = None if role is None else role is GroupRole.ADMIN
        nested = info.context.nested
        return await nested.group_members(info, self.record.id, are_admins, first, after)


@strawberry.type(description="A group and its place in a list.")
class GroupEdge:
    cursor: str = strawberry.field(description="Pass it as `after` to go on from here.")
    node: Group = strawberry.field(description="The group.")


@strawberry.type(description="One page of a list of groups.")
class GroupConnection:
    edges: list[GroupEdge] = strawberry.field(description="The page's groups, in order.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")


@strawberry.type(description="The result of changing a group or its members.")
class GroupPayload:
    group: Group | None = strawberry.field(description="Null if the caller can no longer see it.")


@strawberry.input(
    description="A new group, or changes to one. Leave a field out to keep its value."
)
class UpsertGroupInput:
    key: str = strawberry.field(description=_KEY)
    name: strawberry.Maybe[str | None] = strawberry.field(
        description=f"Up to {MAX_NAME_CHARACTERS} characters. The default, and null, is the key."
    )
    description: strawberry.Maybe[str | None] = strawberry.field(
        description=f"Up to {MAX_DESCRIPTION_CHARACTERS} characters. Null empties it."
    )
    metadata: strawberry.Maybe[JSON | None] = strawberry.field(
        description="Data of your own, shown to the group's readers. Replaced as a whole."
    )
    access: GroupAccess | None = strawberry.field(
        description="A new group is OPEN unless told otherwise, and a CLOSED one never opens.",
        default=None,
    )
