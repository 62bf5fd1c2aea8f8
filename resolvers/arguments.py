"""Turns arguments into what the core takes."""

from typing import Annotated, Any

import strawberry

from fanline.base.errors import BadUserInput
from fanline.base.ids import parse_post_id, parse_user_id

PostId = Annotated[strawberry.ID, strawberry.argument(description="The post, or any repost of it.")]
UserId = Annotated[strawberry.ID, strawberry.argument(description="The account's id.")]


def post_id_from(global_id: str, field: str = "postId") -> int:
    post_id = parse_post_id(global_id)
    if post_id is None:
        raise BadUserInput(field, f"{field} must be the `id` of a Post.")
    return post_id


def user_id_from(global_id: str) -> int:
    account_id = parse_user_id(global_id)
    if account_id is None:
        raise BadUserInput("userId", "userId must be the `id` of a User.")
    return account_id


def changes_in(input: object) -> Any:
    """Those `Maybe` fields of an input that were given, with their values, null included."""
    fields = vars(input).items()
    return {name: given.value for name, given in fields if isinstance(given, strawberry.Some)}
