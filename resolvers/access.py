"""Who may call each root field. A mutation says so under its `@resolver`:

    @resolver("Likes a post.")
    @needs(Scope.REACT)
    async def like(...)

One that says nothing is refused to every token that has scopes, so forgetting opens nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from graphql import GraphQLField, GraphQLResolveInfo, GraphQLSchema

from fanline.base.errors import Forbidden
from fanline.base.scopes import Scope
from fanline.model.posts import POSTS
from fanline.resolvers.context import Context
from fanline.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])
Check = Callable[[Context], None]


@dataclass(frozen=True)
class Access:
    """A decorator that marks a resolver. `guard_root_fields` enforces it."""

    check: Check
    note: str = ""
    """Added to the field's description."""

    def __call__(self, resolver: F) -> F:
        vars(resolver)["access"] = self
        return resolver


def needs(*scopes: Scope) -> Access:
    """Any one of the scopes will do."""
    return Access(lambda context: context.require_scope(*scopes), f" Scope: {' or '.join(scopes)}.")


def _refuse_scoped_tokens(context: Context) -> None:
    if context.caller.scopes is not None:
        raise Forbidden("No scope allows this. It takes a token made without scopes.")


anyone = Access(lambda _: None)
"""Even a visitor where reads are not public."""
any_token = Access(lambda _: None)
service_only = Access(Context.require_service)


async def require_scope_to_change(context: Context, post_id: int) -> None:
    """REPLY reaches only replies. Of another's post, the use case gives its usual refusal."""
    if not context.caller.may(Scope.POST):
        post = await POSTS.get_one(context.services, post_id)
        if post and post.author_id == context.caller.account_id and post.reply_to_id is None:
            context.require_scope(Scope.POST)


def access_of(field: GraphQLField) -> Access | None:
    resolver = field.extensions["strawberry-definition"].base_resolver.wrapped_func
    return getattr(resolver, "access", None)


def guard_root_fields(schema: GraphQLSchema, settings: Settings) -> None:
    for root in schema.query_type, schema.mutation_type, schema.subscription_type:
        assert root is not None
        for field in root.fields.values():
            if access := access_of(field):
                _guard(field, access.check)
                field.description = f"{field.description}{access.note}"
            elif root is schema.mutation_type:
                _guard(field, _refuse_scoped_tokens)
            if not settings.public_reads and access is not anyone:
                _guard(field, Context.require_credential)


def _guard(field: GraphQLField, check: Check) -> None:
    # A subscription's `resolve` runs for each event, and its `subscribe` once.
    entry = "subscribe" if field.subscribe else "resolve"
    unguarded = getattr(field, entry)

    def guarded(root: object, info: GraphQLResolveInfo[Context], /, **arguments: object) -> object:
        check(info.context)
        return unguarded(root, info, **arguments)

    setattr(field, entry, guarded)
