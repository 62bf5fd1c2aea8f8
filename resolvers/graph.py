"""Follows, mutes and blocks. Each sets a state, so repeating one changes nothing."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated

import strawberry
from msgspec.structs import replace

from fanline.base.scopes import Scope
from fanline.model.accounts import AccountRecord
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.access import needs
from fanline.resolvers.arguments import UserId, user_id_from
from fanline.resolvers.context import Info
from fanline.resolvers.presenter import present_account, present_user
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.payloads import RelationshipPayload
from fanline.schema.viewer import Viewer
from fanline.settings.rates import Action
from fanline.stores.services import Services
from fanline.usecases import follows, mutes_and_blocks
from fanline.usecases.locks import no_such_account


async def _other(viewpoint: Viewpoint, account_id: int) -> AccountRecord:
    """Of a suspended account, the payload shows only enough to tell which it is."""
    await viewpoint.loaded.load_accounts([account_id])
    if (account := viewpoint.loaded.accounts.get(account_id)) is None:
        raise no_such_account()
    if account.is_suspended:
        return replace(
            account, display_name=account.handle, bio="", avatar_url=None, metadata_json=None
        )
    return account


async def _relate(
    info: Info,
    change: Callable[[Services, int, int], Awaitable[None]],
    user_id: str,
    action: Action = Action.FOLLOW,
) -> RelationshipPayload:
    context = info.context
    viewer_id, other_id = context.require_viewer(), user_id_from(user_id)
    await context.spend(action)
    await change(context.services, viewer_id, other_id)
    viewpoint, selection = context.look_again(), selection_of(info)
    return RelationshipPayload(
        user=await present_account(viewpoint, await _other(viewpoint, other_id), selection["user"]),
        viewer=Viewer(user=await present_user(viewpoint, viewer_id, selection["viewer"]["user"])),
    )


@strawberry.type
class GraphMutations:
    @resolver(
        "Follows an account or, if it is protected, asks to. "
        "Its earlier posts join the home timeline at once."
    )
    @needs(Scope.RELATE)
    async def follow(
        self,
        info: Info,
        user_id: UserId,
        show_reposts: Annotated[
            bool | None,
            strawberry.argument(
                description="Whether to take its reposts too. "
                "If left out: yes for a new follow, and unchanged for an existing one."
            ),
        ] = None,
    ) -> RelationshipPayload:
        return await _relate(info, partial(follows.follow, show_reposts=show_reposts), user_id)

    @resolver("Stops following an account, or takes back a request to.")
    @needs(Scope.RELATE)
    async def unfollow(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, follows.unfollow, user_id, Action.BLOCK)

    @resolver("Accepts an account's request to follow the viewer.")
    @needs(Scope.RELATE)
    async def approve_follower(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, follows.approve_follower, user_id)

    @resolver("Makes an account stop following, or turns its request down.")
    @needs(Scope.RELATE)
    async def remove_follower(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, follows.remove_follower, user_id, Action.BLOCK)

    @resolver("Keeps an account out of the viewer's feeds, without its knowing.")
    @needs(Scope.RELATE)
    async def mute(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, mutes_and_blocks.mute, user_id, Action.BLOCK)

    @resolver("Lets a muted account back into the viewer's feeds.")
    @needs(Scope.RELATE)
    async def unmute(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, mutes_and_blocks.unmute, user_id)

    @resolver("Hides each account's posts from the other, and ends any follow between them.")
    @needs(Scope.RELATE)
    async def block(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, mutes_and_blocks.block, user_id, Action.BLOCK)

    @resolver("Lifts the viewer's block. The follows it ended stay ended.")
    @needs(Scope.RELATE)
    async def unblock(self, info: Info, user_id: UserId) -> RelationshipPayload:
        return await _relate(info, mutes_and_blocks.unblock, user_id)
