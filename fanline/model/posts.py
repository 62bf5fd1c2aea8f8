"""Posts as reads see them, through the cache."""

from typing import Any

import msgspec
from sqlalchemy import text

from fanline.base.ids import created_at, rfc3339
from fanline.base.text.entities import Entity
from fanline.base.text.mentions import bound_entities
from fanline.model.post_rules import Media, decode_media
from fanline.model.topics import Topic, topics_of_post
from fanline.stores.cache import keys
from fanline.stores.cache.records import RecordCache
from fanline.stores.postgres.database import Database

_POSTS = text("""
    SELECT id, author_id, text, media_json, metadata_json, idempotency_key,
           reply_to_id, reply_to_author_id, quote_of_id, repost_of_id, mentions,
           edited_at, hidden_by, group_id, external_post_id(id) AS external_id,
           (SELECT root_id FROM replies WHERE post_id = coalesce(repost_of_id, id)) AS root_id,
           ARRAY(SELECT tag_id FROM post_tags
                 WHERE (post_tags.author_id, post_id) = (posts.author_id, id)) AS tag_ids
    FROM posts WHERE id = ANY(:ids)
""")


class PostRecord(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: int
    author_id: int
    topics: tuple[Topic, ...]
    text: str = ""
    created_at: str = ""
    entities: tuple[Entity, ...] = ()
    media: tuple[Media, ...] = ()
    metadata_json: str | None = None
    idempotency_key: str | None = None
    reply_to_id: int | None = None
    reply_to_author_id: int | None = None
    quote_of_id: int | None = None
    repost_of_id: int | None = None
    conversation_id: int = 0
    """The first post of its conversation or, for a repost, of its original's."""
    edited_at: str | None = None
    is_hidden: bool = False
    """Whether a moderator took it down."""
    external_id: str | None = None
    group_id: int | None = None


def post_record(row: Any) -> PostRecord:
    return PostRecord(
        id=row.id,
        author_id=row.author_id,
        topics=topics_of_post(
            row.author_id,
            row.tag_ids,
            row.root_id,
            is_repost=row.repost_of_id is not None,
            group_id=row.group_id,
        ),
        text=row.text,
        created_at=rfc3339(created_at(row.id)),
        entities=tuple(bound_entities(row.text, row.mentions)),
        media=decode_media(row.media_json),
        metadata_json=row.metadata_json,
        idempotency_key=row.idempotency_key,
        reply_to_id=row.reply_to_id,
        reply_to_author_id=row.reply_to_author_id,
        quote_of_id=row.quote_of_id,
        repost_of_id=row.repost_of_id,
        conversation_id=row.root_id or row.repost_of_id or row.id,
        edited_at=row.edited_at and rfc3339(row.edited_at),
        is_hidden=row.hidden_by is not None,
        external_id=row.external_id,
        group_id=row.group_id,
    )


async def _select_posts(database: Database, ids: list[int]) -> dict[int, PostRecord]:
    return {row.id: post_record(row) for row in await database.rows(_POSTS, ids=ids)}


POSTS = RecordCache(PostRecord, keys.post, _select_posts)
