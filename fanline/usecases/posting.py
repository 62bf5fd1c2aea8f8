"""Creating a post."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from asyncpg import UniqueViolationError
from msgspec.structs import replace
from sqlalchemy import text

from fanline.base.errors import Conflict
from fanline.base.text.mentions import handles_in
from fanline.base.text.tags import tag_ids_in
from fanline.base.validation import check_identifier, check_text, encode_metadata
from fanline.model.events import PostCreated
from fanline.model.post_rules import (
    Media,
    check_external_id,
    check_media,
    check_not_empty,
    encode_media,
)
from fanline.model.posts import PostRecord, post_record
from fanline.model.topics import topics_of_post
from fanline.settings import Settings
from fanline.stores import event_log
from fanline.stores.postgres.lock_waits import lock_timeout
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.services import Services
from fanline.usecases.counts import count_up
from fanline.usecases.external_posts import claim_external_id, earlier_post
from fanline.usecases.groups import group_to_post_in, not_a_member
from fanline.usecases.locks import ACTIVE_VIEWER, inactive_viewer, lock_viewer
from fanline.usecases.targets import Target, visible_original
from fanline.usecases.transactions import Transaction, transaction

_EARLIER_TRY = text("""
    SELECT post_id, fingerprint FROM idempotency_keys WHERE author_id = :author AND key = :key
""")
_MENTIONED = "ARRAY(SELECT value FROM jsonb_each(mentions))"
# `id_after` keeps a reply above its parent, even if the clock has stepped back.
_INSERT = text(f"""
    WITH author AS (
        UPDATE users SET post_count = post_count + CAST(CAST(:group AS bigint) ISNULL AS integer)
        WHERE {ACTIVE_VIEWER} RETURNING id
    ), post AS (
        INSERT INTO posts (id, author_id, text, media_json, metadata_json, idempotency_key,
                           reply_to_id, reply_to_author_id, quote_of_id, group_id, mentions)
        SELECT id_after(next_post_id(false), :parent), id, :text, :media, :metadata, :key,
               :parent, :parent_author, :quoted, :group, bind_mentions(:handles) FROM author
        RETURNING *
    ), indexed AS (
        INSERT INTO post_index
        SELECT author_id, id, reply_to_id NOTNULL FROM post WHERE group_id ISNULL
    ), grouped AS (
        INSERT INTO group_posts
        SELECT group_id, reply_to_id NOTNULL, id, author_id FROM post WHERE group_id NOTNULL
    ), threaded AS (
        INSERT INTO replies (post_id, parent_id, author_id, group_id, root_id)
        SELECT id, reply_to_id, author_id, group_id, :root FROM post WHERE reply_to_id NOTNULL
    ), tagged AS (
        INSERT INTO post_tags SELECT unnest(CAST(:tags AS bigint[])), id, author_id FROM post
    ), remembered AS (
        INSERT INTO idempotency_keys (author_id, key, post_id, fingerprint)
        SELECT author_id, idempotency_key, id, :fingerprint FROM post WHERE idempotency_key NOTNULL
    ), recorded AS ({event_log.recording("post", f"'post_id', id, 'mentioned_ids', {_MENTIONED}")})
    SELECT *, CAST(:root AS bigint) AS root_id, CAST(:tags AS bigint[]) AS tag_ids,
           CAST(:external_id AS text) AS external_id FROM post
""")


@dataclass(frozen=True)
class Draft:
    text: str
    media: Sequence[Media] = ()
    metadata: object = None
    reply_to_id: int | None = None
    quote_of_id: int | None = None
    idempotency_key: str | None = None
    external_id: str | None = None
    group_key: str | None = None

    def check(self, settings: Settings) -> None:
        check_text("text", self.text, settings.post_length)
        check_media(self.media, settings.media_per_post)
        check_not_empty(self.text, self.media, encode_metadata(self.metadata))
        if self.external_id is not None:
            check_external_id(self.external_id)
        if self.idempotency_key is not None:
            check_identifier("idempotencyKey", self.idempotency_key)

    def fingerprint(self) -> str:
        media = encode_media(self.media)
        content = (self.text, media, self.metadata, self.reply_to_id, self.quote_of_id)
        # Without these two it is as release 1 stored it.
        newer = (self.external_id, self.group_key)
        named = (*content, *newer) if any(newer) else content
        return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()


async def create_post(services: Services, author_id: int, draft: Draft) -> int:
    return (await write_post(services, author_id, draft))[0]


async def write_post(
    services: Services, author_id: int, draft: Draft
) -> tuple[int, PostRecord | None]:
    """Its id and, unless an earlier try made it, its record."""
    draft.check(services.settings)
    await ensure_current_partitions(services)
    if (draft.reply_to_id, draft.quote_of_id, draft.group_key, draft.external_id) == (None,) * 4:
        # With nothing to look up first, it is one statement, unless this turns out to be a retry.
        with suppress(UniqueViolationError):
            async with transaction(services, alone=True) as tx:
                post = await _insert(tx, author_id, draft)
            return post.id, post
    async with transaction(services, author_id) as tx:
        await lock_viewer(tx, author_id)
        if earlier_id := await _earlier_try(tx, author_id, draft):
            return earlier_id, None
        post = await _insert(tx, author_id, draft)
    return post.id, post


async def ensure_current_partitions(services: Services) -> None:
    """A worker makes them months ahead, but a post must not depend on that."""
    now = datetime.fromtimestamp(services.state.time_microseconds() / 1e6, UTC)
    await ensure_partitions(services.database, (now, now + timedelta(days=1)))


async def _earlier_try(tx: Transaction, author_id: int, draft: Draft) -> int | None:
    if draft.external_id and (post_id := await earlier_post(tx, author_id, draft.external_id)):
        return post_id
    if draft.idempotency_key is None:
        return None
    earlier = await tx.first(_EARLIER_TRY, author=author_id, key=draft.idempotency_key)
    if earlier is None:
        return None
    if earlier.fingerprint is None:
        raise Conflict("This idempotencyKey was used for a post that has been deleted.")
    if earlier.fingerprint != draft.fingerprint():
        raise Conflict("This idempotencyKey was used for a post with other content.")
    return int(earlier.post_id)


async def _insert(tx: Transaction, author_id: int, draft: Draft) -> PostRecord:
    parent: Target | None = None
    quoted: Target | None = None
    group_id = None
    if draft.quote_of_id is not None:
        quoted = await visible_original(tx, author_id, draft.quote_of_id)
    if draft.reply_to_id is not None:
        parent = await visible_original(tx, author_id, draft.reply_to_id, hold=True)
        if not parent.takes_viewers_words:
            raise not_a_member()
        group_id = parent.group_id
        await count_up(tx, "replies", parent.post_id)
    elif draft.group_key is not None:
        group_id = await group_to_post_in(tx, author_id, draft.group_key)
    tag_ids = [] if parent or group_id else sorted(tag_ids_in(draft.text))
    root_id = parent.root_id if parent else None
    event = PostCreated(
        author_id,
        0,
        topics_of_post(author_id, tag_ids, root_id, group_id=group_id),
        reply_to_id=parent.post_id if parent else None,
        reply_to_author_id=parent.author_id if parent else None,
        group_id=group_id,
        quote_of_author_id=quoted.author_id if quoted else None,
    )
    row = await tx.first(
        _INSERT,
        viewer=author_id,
        text=draft.text,
        media=encode_media(draft.media),
        metadata=encode_metadata(draft.metadata),
        key=draft.idempotency_key,
        fingerprint=draft.idempotency_key and draft.fingerprint(),
        parent=event.reply_to_id,
        parent_author=event.reply_to_author_id,
        root=root_id,
        group=group_id,
        tags=tag_ids,
        external_id=draft.external_id,
        quoted=quoted.post_id if quoted else None,
        handles=handles_in(draft.text) or None,
        event=event_log.encode(event),
        lock_timeout=lock_timeout(),
    )
    if row is None:
        raise inactive_viewer()
    tx.recorded.append(replace(event, post_id=row.id))
    if draft.external_id:
        await claim_external_id(tx, draft.external_id, row.id)
    return post_record(row)
