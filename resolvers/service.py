"""What an application's backend does with the service key."""

from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.base.scopes import Scope
from fanline.model.accounts import ACCOUNTS
from fanline.resolvers.access import service_only
from fanline.resolvers.accounts import session_payload
from fanline.resolvers.arguments import UserId, changes_in, user_id_from
from fanline.resolvers.context import Info
from fanline.resolvers.presenter import present_account
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.inputs import UpsertUserInput
from fanline.schema.payloads import SessionPayload, SignOutPayload, UserPayload
from fanline.schema.scopes import ScopeName
from fanline.schema.users import User
from fanline.usecases import external, sessions
from fanline.usecases.locks import no_such_account


async def _user_payload(info: Info, account_id: int) -> UserPayload:
    account = await ACCOUNTS.get_one(info.context.services, account_id)
    if account is None:
        raise no_such_account()
    viewpoint = info.context.look_again()
    return UserPayload(user=await present_account(viewpoint, account, selection_of(info)["user"]))


async def _account_named(info: Info, user_id: str | None, external_id: str | None) -> int:
    if user_id is not None and external_id is None:
        return user_id_from(user_id)
    if external_id is not None and user_id is None:
        return (await external.get_by_external_id(info.context.services, external_id)).id
    raise BadUserInput("userId", "Give exactly one of userId and externalId.")


@strawberry.type
class ServiceQueries:
    @resolver("With the service key: the account of one of your users, even if suspended.")
    @service_only
    async def user_by_external_id(
        self,
        info: Info,
        external_id: Annotated[
            str, strawberry.argument(description="As given to `upsertUser` or in an import.")
        ],
    ) -> User | None:
        context = info.context
        account = await external.find_by_external_id(context.services, external_id)
        if account is None:
            return None
        return await present_account(context.viewpoint, account, selection_of(info))


@strawberry.type
class ServiceMutations:
    @resolver(
        "With the service key: makes an account for one of your users, or updates it. "
        "CONFLICT if another account has the handle."
    )
    @service_only
    async def upsert_user(
        self,
        info: Info,
        input: Annotated[UpsertUserInput, strawberry.argument(description="Your user.")],
    ) -> UserPayload:
        account_id = await external.upsert_user(
            info.context.services, input.external_id, input.handle, changes_in(input)
        )
        return await _user_payload(info, account_id)

    @resolver("With the service key: a token that acts as one account, for its own browser.")
    @service_only
    async def create_session(
        self,
        info: Info,
        user_id: Annotated[
            strawberry.ID | None,
            strawberry.argument(description="The account's id. Give this or `externalId`."),
        ] = None,
        external_id: Annotated[
            str | None, strawberry.argument(description="The user's id in your application.")
        ] = None,
        ttl_seconds: Annotated[
            int | None,
            strawberry.argument(description="Up to 366 days. If left out, as long as a sign-in."),
        ] = None,
        scopes: Annotated[
            list[ScopeName] | None,
            strawberry.argument(
                description="What it may do beside reading: nothing if empty, "
                "and everything if left out."
            ),
        ] = None,
    ) -> SessionPayload:
        services = info.context.services
        account_id = await _account_named(info, user_id, external_id)
        granted = None if scopes is None else frozenset(Scope[each.name] for each in scopes)
        session = await sessions.create_session(services, account_id, ttl_seconds, granted)
        return await session_payload(info, session)

    @resolver(
        "With the service key: ends every session of an account, and every JWT issued before now. "
        "Only sessions are counted."
    )
    @service_only
    async def revoke_sessions(self, info: Info, user_id: UserId) -> SignOutPayload:
        revoked = await sessions.revoke_sessions(info.context.services, user_id_from(user_id))
        return SignOutPayload(revoked_count=revoked)

    @resolver(
        "With the service key: hides an account from everyone and stops its tokens, "
        "or lifts that. Nothing is erased."
    )
    @service_only
    async def set_suspended(
        self,
        info: Info,
        user_id: UserId,
        suspended: Annotated[bool, strawberry.argument(description="False brings it back.")],
    ) -> UserPayload:
        account_id = user_id_from(user_id)
        await external.set_suspended(info.context.services, account_id, suspended)
        return await _user_payload(info, account_id)
