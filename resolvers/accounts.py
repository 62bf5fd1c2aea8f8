"""Signing up, in and out, and changing one's own account."""

from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.base.ids import global_user_id, rfc3339
from fanline.base.scopes import Scope
from fanline.model.account_rules import lookup_handle
from fanline.resolvers.access import any_token, anyone, needs
from fanline.resolvers.arguments import changes_in, user_id_from
from fanline.resolvers.context import Info
from fanline.resolvers.presenter import present_user
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.inputs import ChangePasswordInput, SignInInput, SignUpInput, UpdateProfileInput
from fanline.schema.payloads import DeletePayload, SessionPayload, SignOutPayload, UserPayload
from fanline.schema.scalars import DateTime
from fanline.settings.rates import Action
from fanline.usecases import accounts, credentials, erasure, sessions


async def session_payload(info: Info, session: sessions.NewSession) -> SessionPayload:
    viewpoint = info.context.look_again(as_account=session.account_id)
    return SessionPayload(
        token=session.token,
        expires_at=DateTime(rfc3339(session.expires_at)),
        user=await present_user(viewpoint, session.account_id, selection_of(info)["user"]),
    )


@strawberry.type
class AccountMutations:
    @resolver(
        "Makes an account and signs it in. CONFLICT if the handle is taken; "
        "FORBIDDEN where the operator has closed sign-up."
    )
    @anyone
    async def sign_up(
        self,
        info: Info,
        input: Annotated[SignUpInput, strawberry.argument(description="The new account.")],
    ) -> SessionPayload:
        await info.context.spend(Action.SIGN_UP)
        session = await credentials.sign_up(
            info.context.services, input.handle, input.password, input.display_name
        )
        return await session_payload(info, session)

    @resolver("Trades a handle and password for a token, or is UNAUTHENTICATED.")
    @anyone
    async def sign_in(
        self,
        info: Info,
        input: Annotated[SignInInput, strawberry.argument(description="The credentials.")],
    ) -> SessionPayload:
        # Every spelling of a handle shares one allowance of guesses.
        await info.context.spend(Action.SIGN_IN, lookup_handle(input.handle) or input.handle)
        session = await credentials.sign_in(info.context.services, input.handle, input.password)
        return await session_payload(info, session)

    @resolver("Revokes this request's token, and closes its subscriptions.")
    @any_token
    async def sign_out(
        self,
        info: Info,
        everywhere: Annotated[
            bool,
            strawberry.argument(description="Revoke all of the account's tokens. Scope: ACCOUNT."),
        ] = False,
    ) -> SignOutPayload:
        context = info.context
        context.require_viewer()
        if everywhere:
            context.require_scope(Scope.ACCOUNT)
        revoked = await sessions.sign_out(context.services, context.caller, everywhere)
        return SignOutPayload(revoked_count=revoked)

    @resolver("Sets a new password and signs out every device. Go on with the token returned.")
    @needs(Scope.ACCOUNT)
    async def change_password(
        self,
        info: Info,
        input: Annotated[ChangePasswordInput, strawberry.argument(description="Both passwords.")],
    ) -> SessionPayload:
        context = info.context
        viewer_id, scopes = context.require_viewer(), context.caller.scopes
        await context.spend(Action.SIGN_IN)
        session = await credentials.change_password(
            context.services, viewer_id, input.current_password, input.new_password, scopes
        )
        return await session_payload(info, session)

    @resolver("Changes the viewer's profile or protection.")
    @needs(Scope.ACCOUNT)
    async def update_profile(
        self,
        info: Info,
        input: Annotated[UpdateProfileInput, strawberry.argument(description="What to change.")],
    ) -> UserPayload:
        context = info.context
        viewer_id = context.require_viewer()
        await context.spend(Action.FOLLOW)
        await accounts.update_profile(context.services, viewer_id, changes_in(input))
        selection = selection_of(info)["user"]
        return UserPayload(user=await present_user(context.look_again(), viewer_id, selection))

    @resolver("Hides an account and all that it did at once, then erases it for good.")
    @needs(Scope.ACCOUNT)
    async def delete_account(
        self,
        info: Info,
        user_id: Annotated[
            strawberry.ID | None,
            strawberry.argument(description="The viewer if left out. Others take the service key."),
        ] = None,
    ) -> DeletePayload:
        context = info.context
        if user_id is None and context.caller.is_service:
            raise BadUserInput("userId", "With the service key, give the userId to delete.")
        account_id = context.require_viewer() if user_id is None else user_id_from(user_id)
        if account_id != context.caller.account_id:
            context.require_service()
        await erasure.delete_account(
            context.services, account_id, by_service=context.caller.is_service
        )
        return DeletePayload(deleted_id=strawberry.ID(global_user_id(account_id)))
