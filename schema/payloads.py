"""What mutations return, as it is after the change."""

import strawberry

from fanline.schema.lists import List
from fanline.schema.posts import Post, PostEdge
from fanline.schema.scalars import DateTime
from fanline.schema.users import User
from fanline.schema.viewer import Viewer


@strawberry.type(description="A new session. Its viewer flags are from the token holder's side.")
class SessionPayload:
    token: str = strawberry.field(
        description="Send it as `Authorization: Bearer TOKEN`. It is shown only this once."
    )
    expires_at: DateTime = strawberry.field(description="When the token stops working.")
    user: User = strawberry.field(description="The account that the token acts as.")


@strawberry.type(description="The result of signing out.")
class SignOutPayload:
    revoked_count: int = strawberry.field(description="How many tokens were revoked.")


@strawberry.type(description="Both sides of a relationship, so that a client cache updates both.")
class RelationshipPayload:
    user: User = strawberry.field(description="The other account.")
    viewer: Viewer = strawberry.field(description="The viewer.")


@strawberry.type(description="The result of reposting.")
class RepostPayload:
    post: Post = strawberry.field(description="The original.")
    edge: PostEdge = strawberry.field(description="The repost, to add to a list that you hold.")


@strawberry.type(description="The result of undoing a repost.")
class UndoRepostPayload:
    post: Post = strawberry.field(description="The original.")
    deleted_id: strawberry.ID | None = strawberry.field(
        description="The id of the viewer's repost, or null if there was none to undo."
    )


@strawberry.type(description="The result of changing an account.")
class UserPayload:
    user: User = strawberry.field(description="The account.")


@strawberry.type(description="The result of changing a post, or of reacting to it.")
class PostPayload:
    post: Post = strawberry.field(description="The original post, never a repost.")


@strawberry.type(description="The result of posting.")
class CreatePostPayload:
    post: Post = strawberry.field(description="The post.")
    edge: PostEdge = strawberry.field(description="The same post, to add to a list that you hold.")


@strawberry.type(description="The result of deleting something.")
class DeletePayload:
    deleted_id: strawberry.ID = strawberry.field(description="The id to evict from a client cache.")


@strawberry.type(description="The result of changing a list.")
class ListPayload:
    list: List = strawberry.field(description="The list.")


@strawberry.type(description="The result of changing something that only the viewer can read.")
class ViewerPayload:
    viewer: Viewer = strawberry.field(description="The viewer.")


@strawberry.type(description="The result of hiding a post, or of bringing it back.")
class HidePayload:
    post_id: strawberry.ID = strawberry.field(description="The post's id.")
    hidden: bool = strawberry.field(description="Whether it is hidden now.")
