"""Posts and lists of them."""

from collections.abc import Collection, Mapping
from operator import attrgetter

import strawberry
from strawberry.scalars import JSON

from fanline.base.ids import global_post_id
from fanline.edge.execution.presented import Presented, Source
from fanline.model.accounts import AccountRecord
from fanline.model.posts import PostRecord
from fanline.model.viewpoint import Viewpoint, is_visible
from fanline.schema.content import Media, TextEntity, TextRange
from fanline.schema.fields import Fields, resolver
from fanline.schema.groups import GROUPS, Group
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import ID_DESCRIPTION, After, First, Node, PageInfo
from fanline.schema.scalars import DateTime, FeedKey, stored_json
from fanline.schema.users import User, UserConnection

_WHEN_NULL = "Null if there is none, or it is deleted, or the viewer may not see it."


async def _fetch_posts(viewpoint: Viewpoint, ids: Collection[int]) -> Mapping[int, PostRecord]:
    await viewpoint.relationships()
    await viewpoint.loaded.load_posts(ids)
    return viewpoint.loaded.posts


async def _fetch_authors(viewpoint: Viewpoint, ids: Collection[int]) -> Mapping[int, AccountRecord]:
    await viewpoint.loaded.load_accounts(ids)
    return viewpoint.loaded.accounts


def _may_see(viewpoint: Viewpoint, post: PostRecord) -> bool:
    viewer = viewpoint.known_relationships
    assert viewer is not None, "They were loaded with it."
    return is_visible(viewer, post, viewpoint.loaded)


def _global_id(post_id: int | None) -> strawberry.ID | None:
    return strawberry.ID(global_post_id(post_id)) if post_id else None


POSTS = Source(_fetch_posts, _may_see)
# Whoever is given a post may know who wrote it.
_AUTHORS = Source(_fetch_authors)
_post = Fields[PostRecord]()


@strawberry.type(
    description="Anything on a timeline: a post, reply, quote or repost. A repost only points at "
    "`repostOf`: its own text is empty, its counts are zero and its viewer flags are false."
)
class Post(Node, Presented[PostRecord]):
    id: strawberry.ID = _post.fixed(
        ID_DESCRIPTION, lambda post: strawberry.ID(global_post_id(post.id))
    )
    author: User = _post.link(
        "Who wrote it or, for a repost, who reposted.", _AUTHORS, attrgetter("author_id")
    )
    text: str = _post.fixed(
        "Exactly what was typed. Plain text, never HTML.", lambda post: post.text
    )
    created_at: DateTime = _post.fixed(
        "When it was posted.", lambda post: DateTime(post.created_at)
    )
    edited_at: DateTime | None = _post.fixed(
        "When it was last edited, if it has been.",
        lambda post: DateTime(post.edited_at) if post.edited_at else None,
    )
    is_hidden: bool = _post.fixed(
        "Whether `setPostHidden` took it down. Only its author and `inspectPost` get such a post.",
        lambda post: post.is_hidden,
    )
    conversation: FeedKey = _post.fixed(
        "Every reply under the same first post, at any depth. For a repost, its original's.",
        lambda post: FeedKey(f"conversation:{global_post_id(post.conversation_id)}"),
    )
    media: list[Media] = _post.parts("Its attachments, in order.", attrgetter("media"))
    metadata: JSON | None = _post.fixed(
        "Whatever your application sent to `createPost`. Every reader can see it.",
        lambda post: stored_json(post.metadata_json),
    )
    entities: list[TextEntity] = _post.parts(
        "The hashtags, mentions and links in `text`, in order.", attrgetter("entities")
    )
    idempotency_key: str | None = _post.personal(
        "The key given to `createPost`, so that a client knows its own optimistic "
        "post when the stream brings it. Null for everyone but the author.",
        lambda post, viewpoint: (
            post.idempotency_key if post.author_id == viewpoint.viewer_id else None
        ),
    )
    reply_to_id: strawberry.ID | None = _post.fixed(
        "The id of the post that this answers, even if `replyTo` is null.",
        lambda post: _global_id(post.reply_to_id),
    )
    quote_of_id: strawberry.ID | None = _post.fixed(
        "The id of the post that this quotes, even if `quoteOf` is null.",
        lambda post: _global_id(post.quote_of_id),
    )
    reply_to: "Post | None" = _post.link(
        f"The post that this answers. {_WHEN_NULL}", POSTS, attrgetter("reply_to_id")
    )
    quote_of: "Post | None" = _post.link(
        f"The post that this quotes. {_WHEN_NULL}", POSTS, attrgetter("quote_of_id")
    )
    repost_of: "Post | None" = _post.link(
        "The original, if this is a repost. Never another repost.",
        POSTS,
        attrgetter("repost_of_id"),
    )
    group: Group | None = _post.link(
        "The group that it was posted in, if any.", GROUPS, attrgetter("group_id")
    )
    like_count: int = _post.detail(
        "How many accounts like it.", lambda details, id_: details.post_counts[id_][0]
    )
    reply_count: int = _post.detail(
        "How many direct replies it has, including any hidden from the viewer.",
        lambda details, id_: details.post_counts[id_][1],
    )
    repost_count: int = _post.detail(
        "How many accounts have reposted it.", lambda details, id_: details.post_counts[id_][2]
    )
    viewer_has_liked: bool = _post.detail(
        "Whether the viewer likes it.", lambda details, id_: details.has("liked", id_)
    )
    viewer_has_reposted: bool = _post.detail(
        "Whether the viewer has reposted it.", lambda details, id_: details.has("reposted", id_)
    )
    viewer_has_bookmarked: bool = _post.detail(
        "Whether the viewer has bookmarked it.", lambda details, id_: details.has("bookmarked", id_)
    )

    @resolver("Who likes it, newest first, without accounts that are suspended or blocked.")
    async def likers(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> UserConnection | None:
        return await info.context.nested.likers_of(info, self.record.id, first, after)

    @resolver(
        "The post's id in your application. "
        "Null except for the service key, as itself or acting for a user."
    )
    def external_id(self, info: NestedInfo) -> str | None:
        return self.record.external_id if info.context.caller.has_service_key else None

    @resolver(
        "The conversation that leads here, oldest first: "
        "of the 40 posts next above this one, those that the viewer may see."
    )
    async def ancestors(self, info: NestedInfo) -> list["Post"]:
        return await info.context.nested.ancestors_of(info, self.record.id)

    @resolver("The direct replies that the viewer may see, oldest first.")
    async def replies(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> "PostConnection | None":
        return await info.context.nested.replies_to(info, self.record.id, first, after)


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
