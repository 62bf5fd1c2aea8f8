"""Posts and lists of them. The presenter sets only the attributes that a query selects."""

import strawberry
from strawberry.scalars import JSON

from fanline.schema.content import Media, TextEntity, TextRange
from fanline.schema.fields import resolver
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import After, First, Node, PageInfo
from fanline.schema.scalars import DateTime
from fanline.schema.users import User

_WHEN_NULL = "Null if there is none, or it is deleted, or the viewer may not see it."


@strawberry.type(
    description="Anything on a timeline: a post, reply, quote or repost. A repost only points at "
    "`repostOf`: its own text is empty, its counts are zero and its viewer flags are false."
)
class Post(Node):
    post_id: strawberry.Private[int]

    author: User = strawberry.field(description="Who wrote it or, for a repost, who reposted.")
    text: str = strawberry.field(description="Exactly what was typed. Plain text, never HTML.")
    created_at: DateTime = strawberry.field(description="When it was posted.")
    media: list[Media] = strawberry.field(description="Up to four attachments, in order.")
    metadata: JSON | None = strawberry.field(
        description="Whatever your application sent to `createPost`. Every reader can see it."
    )
    entities: list[TextEntity] = strawberry.field(
        description="The hashtags, mentions and links in `text`, in order."
    )
    idempotency_key: str | None = strawberry.field(
        description="The key given to `createPost`, so that a client knows its own optimistic "
        "post when the stream brings it. Null for everyone but the author."
    )
    reply_to_id: strawberry.ID | None = strawberry.field(
        description="The id of the post that this answers, even if `replyTo` is null."
    )
    quote_of_id: strawberry.ID | None = strawberry.field(
        description="The id of the post that this quotes, even if `quoteOf` is null."
    )
    reply_to: "Post | None" = strawberry.field(
        description=f"The post that this answers. {_WHEN_NULL}"
    )
    quote_of: "Post | None" = strawberry.field(
        description=f"The post that this quotes. {_WHEN_NULL}"
    )
    repost_of: "Post | None" = strawberry.field(
        description="The original, if this is a repost. Never another repost."
    )
    like_count: int = strawberry.field(description="How many accounts like it.")
    reply_count: int = strawberry.field(
        description="How many direct replies it has, including any hidden from the viewer."
    )
    repost_count: int = strawberry.field(description="How many accounts have reposted it.")
    viewer_has_liked: bool = strawberry.field(description="Whether the viewer likes it.")
    viewer_has_reposted: bool = strawberry.field(description="Whether the viewer has reposted it.")

    @resolver(
        "The conversation that leads here, oldest first: "
        "of the 40 posts next above this one, those that the viewer may see."
    )
    async def ancestors(self, info: NestedInfo) -> list["Post"]:
        return await info.context.nested.ancestors_of(info, self.post_id)

    @resolver("The direct replies that the viewer may see, oldest first.")
    async def replies(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> "PostConnection | None":
        return await info.context.nested.replies_to(info, self.post_id, first, after)


@strawberry.type(description="A post and its place in a list.")
class PostEdge:
    cursor: str = strawberry.field(
        description="Pass it back to go on from here. It outlives the post, and any restart."
    )
    node: Post = strawberry.field(description="The post.")
    highlights: list[TextRange] = strawberry.field(
        description="The parts of the post's text that matched a search. Empty in other lists.",
        default_factory=list,
    )


@strawberry.type(description="One page of a list of posts.")
class PostConnection:
    edges: list[PostEdge] = strawberry.field(description="The page's posts, in order.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")
