"""Root fields that find one thing."""

from typing import Annotated

import strawberry

from fanline.base.ids import parse_group_id, parse_list_id, parse_post_id, parse_user_id
from fanline.resolvers.connections import own_lists
from fanline.resolvers.context import Info
from fanline.resolvers.groups import present_group
from fanline.resolvers.presenter import present_posts, present_user, present_users
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.relay import Node
from fanline.schema.users import User
from fanline.schema.viewer import Viewer


@strawberry.type
class LookupQueries:
    @resolver(
        "A post, an account, a list or a group. Null, with no error, whether it never existed, "
        "is gone, or is hidden from the viewer."
    )
    async def node(
        self,
        info: Info,
        id: Annotated[strawberry.ID, strawberry.argument(description="Its `id`.")],
    ) -> Node | None:
        viewpoint, selection = info.context.viewpoint, selection_of(info)
        if post_id := parse_post_id(id):
            return (await present_posts(viewpoint, [post_id], selection)).get(post_id)
        if account_id := parse_user_id(id):
            return (await present_users(viewpoint, [account_id], selection)).get(account_id)
        if list_id := parse_list_id(id):
            return next(iter(await own_lists(viewpoint, [list_id])), None)
        return await present_group(info.context, parse_group_id(id), selection)

    @resolver("Who is signed in. Null with no token, or with the service key.")
    async def viewer(self, info: Info) -> Viewer | None:
        viewpoint = info.context.viewpoint
        if viewpoint.viewer_id is None:
            return None
        selection = selection_of(info)["user"]
        return Viewer(user=await present_user(viewpoint, viewpoint.viewer_id, selection))

    @resolver("The account with a handle, unless it is suspended.")
    async def user(
        self,
        info: Info,
        handle: Annotated[
            str, strawberry.argument(description="In any letter case, with or without its @.")
        ],
    ) -> User | None:
        viewpoint = info.context.viewpoint
        ids = await viewpoint.account_ids_by_handle([handle])
        users = await present_users(viewpoint, ids.values(), selection_of(info))
        return next(iter(users.values()), None)
