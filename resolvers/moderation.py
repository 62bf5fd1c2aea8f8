"""Reporting, inspecting and hiding posts."""

from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.base.scopes import Scope
from fanline.model.post_rules import MAX_REASON_CHARACTERS, Moderator
from fanline.resolvers.access import needs, service_only
from fanline.resolvers.arguments import PostId, post_id_from
from fanline.resolvers.context import Info
from fanline.resolvers.presenter import present_any_post, present_post
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.payloads import HidePayload, PostPayload
from fanline.schema.posts import Post
from fanline.settings.rates import Action
from fanline.usecases import moderation
from fanline.usecases.external_posts import post_id_by_external_id


@strawberry.type
class ModerationQueries:
    @resolver(
        "With the service key: a post by either id, whoever may see it. "
        "The posts and lists that it leads to are as a visitor sees them."
    )
    @service_only
    async def inspect_post(
        self,
        info: Info,
        id: Annotated[
            strawberry.ID | None, strawberry.argument(description="Give this or `externalId`.")
        ] = None,
        external_id: Annotated[
            str | None, strawberry.argument(description="The post's id in your application.")
        ] = None,
    ) -> Post | None:
        post_id: int | None
        if id is not None and external_id is None:
            post_id = post_id_from(id, "id")
        elif external_id is not None and id is None:
            post_id = await post_id_by_external_id(info.context.services, external_id)
        else:
            raise BadUserInput("id", "Give exactly one of id and externalId.")
        if post_id is None:
            return None
        return await present_any_post(info.context.viewpoint, post_id, selection_of(info))


@strawberry.type
class ModerationMutations:
    @resolver(
        "Hides a post from all but its author, or brings it back. The service key may hide any "
        "post, a group's admin those in the group, and the author of a conversation's first post "
        "its replies. What one of these hid, none later in that list brings back."
    )
    @needs(Scope.POST, Scope.GROUPS)
    async def set_post_hidden(
        self,
        info: Info,
        post_id: Annotated[strawberry.ID, strawberry.argument(description="Not a repost.")],
        hidden: Annotated[bool, strawberry.argument(description="False brings it back.")],
    ) -> HidePayload:
        context = info.context
        viewer_id = context.require_actor()
        await context.spend(Action.MODERATE)
        roles = frozenset(role for role in Moderator if context.caller.may(role.scope))
        await moderation.set_hidden(
            context.services, viewer_id, post_id_from(post_id), hidden, roles
        )
        context.look_again()
        return HidePayload(post_id=post_id, hidden=hidden)

    @resolver("Tells the application, as POST_REPORTED, once for each viewer and post.")
    @needs(Scope.REACT)
    async def report_post(
        self,
        info: Info,
        post_id: PostId,
        reason: Annotated[
            str, strawberry.argument(description=f"1 to {MAX_REASON_CHARACTERS} characters.")
        ],
    ) -> PostPayload:
        context = info.context
        viewer_id = context.require_viewer()
        await context.spend(Action.MODERATE)
        number = await moderation.report_post(
            context.services, viewer_id, post_id_from(post_id), reason
        )
        selection = selection_of(info)["post"]
        return PostPayload(post=await present_post(context.look_again(), number, selection))
