"""Writing, editing, deleting, liking and reposting."""

from typing import Annotated

import strawberry

from fanline.base.errors import Forbidden
from fanline.base.ids import global_post_id
from fanline.base.scopes import Scope
from fanline.model.post_rules import Media
from fanline.resolvers.access import needs, require_scope_to_change
from fanline.resolvers.arguments import PostId, changes_in, post_id_from
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import CursorKind, encode_cursor
from fanline.resolvers.presenter import present, present_any_post, present_post
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.inputs import CreatePostInput, MediaInput, UpdatePostInput
from fanline.schema.limits import PostLimits
from fanline.schema.payloads import (
    CreatePostPayload,
    DeletePayload,
    PostPayload,
    RepostPayload,
    UndoRepostPayload,
)
from fanline.schema.posts import Post, PostEdge
from fanline.settings.rates import Action
from fanline.usecases import bookmarks, editing, likes, post_deletion, posting, reposts
from fanline.usecases.targets import no_such_post


def _media(given: list[MediaInput] | None) -> tuple[Media, ...]:
    return tuple(Media(each.url, each.alt_text, each.width, each.height) for each in given or ())


def _draft(input: CreatePostInput) -> posting.Draft:
    parent, quoted = input.reply_to_id, input.quote_of_id
    return posting.Draft(
        text=input.text,
        media=_media(input.media),
        metadata=input.metadata,
        reply_to_id=None if parent is None else post_id_from(parent, "replyToId"),
        quote_of_id=None if quoted is None else post_id_from(quoted, "quoteOfId"),
        idempotency_key=input.idempotency_key,
        external_id=input.external_id,
        group_key=input.group_key,
    )


async def _post(info: Info, post_id: int) -> Post:
    """The payload's `post`, as it is after the write."""
    return await present_post(info.context.look_again(), post_id, selection_of(info)["post"])


async def _edge(info: Info, post_id: int) -> PostEdge:
    """The payload's `edge`. It comes after `_post`, and shares what that loaded."""
    node = await present_post(info.context.viewpoint, post_id, selection_of(info)["edge"]["node"])
    return PostEdge(cursor=encode_cursor(CursorKind.NEW_POST, post_id), node=node)


@strawberry.type
class PostQueries:
    @resolver("What a post may hold here, for a composer to check before it sends.")
    def post_limits(self, info: Info) -> PostLimits:
        settings = info.context.services.settings
        return PostLimits(
            length=settings.post_length,
            media=settings.media_per_post,
            edit_window_seconds=settings.edit_window_seconds,
        )


@strawberry.type
class PostMutations:
    @resolver(
        "Publishes a post. It is on the author's timeline when this returns, "
        "and on followers' moments later."
    )
    @needs(Scope.POST, Scope.REPLY)
    async def create_post(
        self,
        info: Info,
        input: Annotated[CreatePostInput, strawberry.argument(description="The post.")],
    ) -> CreatePostPayload:
        viewer_id = info.context.require_viewer()
        if input.reply_to_id is None:
            info.context.require_scope(Scope.POST)
        if input.external_id is not None and not info.context.caller.has_service_key:
            raise Forbidden("Only the service key may give a post an externalId.")
        await info.context.spend(Action.POST)
        post_id, record = await posting.write_post(info.context.services, viewer_id, _draft(input))
        if record is None:
            return CreatePostPayload(
                post=await _post(info, post_id), edge=await _edge(info, post_id)
            )
        viewpoint, selection = info.context.look_again(), selection_of(info)
        post = await present(viewpoint, Post, [record], selection["post"])
        node = await present(viewpoint, Post, [record], selection["edge"]["node"])
        edge = PostEdge(cursor=encode_cursor(CursorKind.NEW_POST, post_id), node=node[post_id])
        return CreatePostPayload(post=post[post_id], edge=edge)

    @resolver(
        "Edits one of the viewer's posts or, with the service key, anyone's. The post keeps its id "
        "and its place. A user's token may edit for `postLimits.editWindowSeconds`."
    )
    @needs(Scope.POST, Scope.REPLY)
    async def update_post(
        self,
        info: Info,
        input: Annotated[UpdatePostInput, strawberry.argument(description="What to change.")],
    ) -> PostPayload:
        context, changes = info.context, changes_in(input)
        editor_id, post_id = context.require_actor(), post_id_from(input.post_id)
        if "media" in changes:
            changes["media"] = _media(changes["media"])
        await require_scope_to_change(context, post_id)
        await context.spend(Action.POST)
        at_any_age = context.caller.has_service_key
        await editing.edit_post(
            context.services, editor_id, post_id, changes, at_any_age=at_any_age
        )
        if editor_id is not None:
            return PostPayload(post=await _post(info, post_id))
        if post := await present_any_post(
            context.look_again(), post_id, selection_of(info)["post"]
        ):
            return PostPayload(post=post)
        raise no_such_post()

    @resolver(
        "Deletes one of the viewer's posts or, with the service key, anyone's. "
        "Its reposts go with it; replies and quotes stay."
    )
    @needs(Scope.POST, Scope.REPLY)
    async def delete_post(
        self,
        info: Info,
        post_id: Annotated[strawberry.ID, strawberry.argument(description="The post or repost.")],
    ) -> DeletePayload:
        context = info.context
        viewer_id = context.require_actor()
        await require_scope_to_change(context, post_id_from(post_id))
        await post_deletion.delete_post(context.services, viewer_id, post_id_from(post_id))
        return DeletePayload(deleted_id=post_id)

    @resolver("Likes a post. Doing it again changes nothing.")
    @needs(Scope.REACT)
    async def like(self, info: Info, post_id: PostId) -> PostPayload:
        viewer_id = info.context.require_viewer()
        await info.context.spend(Action.LIKE)
        original_id = await likes.like(info.context.services, viewer_id, post_id_from(post_id))
        return PostPayload(post=await _post(info, original_id))

    @resolver("Takes back the viewer's like, if there is one.")
    @needs(Scope.REACT)
    async def unlike(self, info: Info, post_id: PostId) -> PostPayload:
        viewer_id = info.context.require_viewer()
        await info.context.spend(Action.LIKE)
        original_id = await likes.unlike(info.context.services, viewer_id, post_id_from(post_id))
        return PostPayload(post=await _post(info, original_id))

    @resolver("Keeps a post in the viewer's private bookmarks. Doing it again changes nothing.")
    @needs(Scope.REACT)
    async def bookmark(self, info: Info, post_id: PostId) -> PostPayload:
        services, viewer_id = info.context.services, info.context.require_viewer()
        await info.context.spend(Action.LIKE)
        original_id = await bookmarks.bookmark(services, viewer_id, post_id_from(post_id))
        return PostPayload(post=await _post(info, original_id))

    @resolver("Removes the viewer's bookmark, if there is one.")
    @needs(Scope.REACT)
    async def unbookmark(self, info: Info, post_id: PostId) -> PostPayload:
        services, viewer_id = info.context.services, info.context.require_viewer()
        await info.context.spend(Action.LIKE)
        original_id = await bookmarks.unbookmark(services, viewer_id, post_id_from(post_id))
        return PostPayload(post=await _post(info, original_id))

    @resolver(
        "Shows a post to the viewer's followers. Doing it again gives the same repost. "
        "FORBIDDEN for a protected account's post."
    )
    @needs(Scope.REACT)
    async def repost(self, info: Info, post_id: PostId) -> RepostPayload:
        context = info.context
        viewer_id = context.require_viewer()
        await context.spend(Action.POST)
        original, repost = await reposts.repost(context.services, viewer_id, post_id_from(post_id))
        return RepostPayload(post=await _post(info, original), edge=await _edge(info, repost))

    @resolver("Removes the viewer's repost of a post, if there is one.")
    @needs(Scope.REACT)
    async def undo_repost(self, info: Info, post_id: PostId) -> UndoRepostPayload:
        services, viewer_id = info.context.services, info.context.require_viewer()
        original, repost = await reposts.undo_repost(services, viewer_id, post_id_from(post_id))
        return UndoRepostPayload(
            post=await _post(info, original),
            deleted_id=None if repost is None else strawberry.ID(global_post_id(repost)),
        )
