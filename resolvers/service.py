"""What an application's backend does with the service key."""

from typing import Annotated

import strawberry

from fanline.model.accounts import ACCOUNTS
from fanline.resolvers.accounts import session_payload
from fanline.resolvers.arguments import UserId, changes_in, user_id_from
from fanline.resolvers.context import Info
from fanline.resolvers.presenter import present_account
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.inputs import UpsertUserInput
from fanline.schema.payloads import SessionPayload, UserPayload
from fanline.schema.users import User
from fanline.usecases import external, sessions
from fanline.usecases.locks import no_such_account


async def _user_payload(info: Info, account_id: int) -> UserPayload:
    account = await ACCOUNTS.get_one(info.context.services, account_id)
    if account is None:
        raise no_such_account()
    viewpoint = info.context.look_again()
    return UserPayload(user=await present_account(viewpoint, account, selection_of(info)["user"]))


@strawberry.type
class ServiceQueries:
    @resolver("With the service key: the account of one of your users, even if suspended.")
    async def user_by_external_id(
        self,
        info: Info,
        external_id: Annotated[
            str, strawberry.argument(description="As given to `upsertUser` or in an import.")
        ],
    ) -> User | None:
        context = info.context
        context.require_service()
        account_id = await external.find_by_external_id(context.services, external_id)
        account = await ACCOUNTS.get_one(context.services, account_id) if account_id else None
        if account is None:
            return None
        return await present_account(context.viewpoint, account, selection_of(info))


@strawberry.type
class ServiceMutations:
    @resolver(
        "With the service key: makes an account for one of your users, or updates it. "
        "CONFLICT if another account has the handle."
    )
    async def upsert_user(
        self,
        info: Info,
        input: Annotated[UpsertUserInput, strawberry.argument(description="Your user.")],
    ) -> UserPayload:
        info.context.require_service()
        account_id = await external.upsert_user(
            info.context.services, input.external_id, input.handle, changes_in(input)
        )
        return await _user_payload(info, account_id)

    @resolver("With the service key: a token that acts as one account, for its own browser.")
    async def create_session(
        self,
        info: Info,
        user_id: UserId,
        ttl_seconds: Annotated[
            int | None,
            strawberry.argument(description="Up to 366 days. If left out, as long as a sign-in."),
        ] = None,
    ) -> SessionPayload:
        info.context.require_service()
        services = info.context.services
        session = await sessions.create_session(services, user_id_from(user_id), ttl_seconds)
        return await session_payload(info, session)

    @resolver(
        "With the service key: hides an account from everyone and stops its tokens, "
        "or lifts that. Nothing is erased."
    )
    async def set_suspended(
        self,
        info: Info,
        user_id: UserId,
        suspended: Annotated[bool, strawberry.argument(description="False brings it back.")],
    ) -> UserPayload:
        info.context.require_service()
        account_id = user_id_from(user_id)
        await external.set_suspended(info.context.services, account_id, suspended)
        return await _user_payload(info, account_id)
