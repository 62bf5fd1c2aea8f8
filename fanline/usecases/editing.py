"""Editing a post. It keeps its id and its place."""

from collections.abc import Sequence
from typing import Any, TypedDict

import msgspec
from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden
from fanline.base.ids import TIME_SHIFT
from fanline.base.text.mentions import handles_in
from fanline.base.text.tags import tag_ids_in
from fanline.base.validation import check_text, encode_metadata
from fanline.model.events import PostEdited
from fanline.model.post_rules import Media, check_media, check_not_empty, decode_media, encode_media
from fanline.model.topics import TopicKind
from fanline.settings import Settings
from fanline.stores.services import Services
from fanline.usecases.alterations import DESCRIBE, alteration
from fanline.usecases.groups import not_a_member
from fanline.usecases.locks import lock_accounts, lock_viewer
from fanline.usecases.targets import Target, find_post, no_such_post, require_visible
from fanline.usecases.transactions import Transaction, transaction

_LOCK = text(f"""
    SELECT text, media_json, metadata_json, mentions,
           (SELECT author_id FROM posts WHERE id = post.quote_of_id) AS quote_of_author_id,
           extract(epoch FROM now()) - (id >> {TIME_SHIFT}) / 1000.0 AS age_seconds, {DESCRIBE}
    FROM posts AS post WHERE id = :post FOR UPDATE
""")
_EDIT = text("""
    WITH untagged AS (
        DELETE FROM post_tags WHERE (author_id, post_id) = (:author, :post) AND tag_id = ANY(:lost)
    ), tagged AS (
        INSERT INTO post_tags SELECT unnest(CAST(:gained AS bigint[])), :post, :author
    )
    UPDATE posts
    SET text = :text, media_json = :media, metadata_json = :metadata,
        mentions = nullif(
            coalesce(bind_mentions(:handles), '{}') || CAST(CAST(:kept AS text) AS jsonb), '{}'),
        edited_at = clock_timestamp(), edit_count = edit_count + 1
    WHERE id = :post RETURNING mentions
""")


class PostChanges(TypedDict, total=False):
    """A field left out stays as it is; None empties it."""

    text: str | None
    media: Sequence[Media] | None
    metadata: object


async def edit_post(
    services: Services,
    editor_id: int | None,
    post_id: int,
    changes: PostChanges,
    *,
    at_any_age: bool = False,
) -> None:
    """With no editor, this is the service key, which may edit any post."""
    settings = services.settings
    check_text("text", changes.get("text") or "", settings.post_length)
    check_media(changes.get("media") or (), settings.media_per_post)
    metadata_json = encode_metadata(changes.get("metadata"))
    async with transaction(services) as tx:
        tx.account_id = (await _lock_author(tx, editor_id, post_id)).author_id
        if (before := await tx.first(_LOCK, post=post_id)) is None:
            raise no_such_post()
        if not at_any_age:
            _check_age(settings, before.age_seconds)
        words = changes.get("text", before.text) or ""
        media = changes.get("media", decode_media(before.media_json)) or ()
        if "metadata" not in changes:
            metadata_json = before.metadata_json
        check_not_empty(words, media, metadata_json)
        content = (words, encode_media(media), metadata_json)
        if content != (before.text, before.media_json, before.metadata_json):
            await _save(tx, editor_id, before, *content)


async def _lock_author(tx: Transaction, editor_id: int | None, post_id: int) -> Target:
    if editor_id is not None:
        await lock_viewer(tx, editor_id)
    post = await find_post(tx, editor_id or 0, post_id)
    if post is None or post.is_group_deleted:
        raise no_such_post()
    if editor_id is None:
        await lock_accounts(tx, [post.author_id])
    elif require_visible(post).author_id != editor_id:
        raise Forbidden("Only its author may edit a post.")
    elif not post.takes_viewers_words:
        raise not_a_member()
    if post.repost_of_id:
        raise BadUserInput("postId", "A repost has nothing of its own to edit.")
    return post


def _check_age(settings: Settings, age_seconds: float) -> None:
    if not (window := settings.edit_window_seconds):
        raise Forbidden("Posts cannot be edited here.")
    if age_seconds > window:
        raise Forbidden(f"A post can be edited for {window} seconds after it is made.")


async def _save(
    tx: Transaction,
    editor_id: int | None,
    before: Any,
    words: str,
    media_json: str | None,
    metadata_json: str | None,
) -> None:
    tags = set() if before.reply_to_id or before.group_id else set(tag_ids_in(words))
    gained_tags = sorted(tags.difference(before.tag_ids))
    # A handle that was there already goes on meaning whom it meant, or nobody.
    handles, mentioned = set(handles_in(words)), before.mentions or {}
    kept = {handle: mentioned[handle] for handle in handles & mentioned.keys()}
    mentions = await tx.value(
        _EDIT,
        post=before.id,
        author=before.author_id,
        text=words,
        media=media_json,
        metadata=metadata_json,
        gained=gained_tags,
        lost=sorted(set(before.tag_ids) - tags),
        handles=sorted(handles.difference(handles_in(before.text))),
        kept=msgspec.json.encode(kept).decode(),
    )
    changed = set(mentioned.values()) ^ set((mentions or {}).values())
    changed -= {before.reply_to_author_id, before.quote_of_author_id}
    tx.emit(
        alteration(
            PostEdited,
            before,
            actor_id=editor_id,
            added_topics=tuple(map(TopicKind.TAG.of, gained_tags)),
            mentioned_ids=tuple(sorted(changed)),
        )
    )
