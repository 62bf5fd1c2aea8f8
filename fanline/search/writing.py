"""Copies posts from PostgreSQL to OpenSearch, in bulk."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field

import msgspec
from sqlalchemy import text

from fanline.model.events import IndexingDue
from fanline.search import builds, indices, layout
from fanline.search.layout import MonthlyIndex, StoredPost
from fanline.stores import event_log
from fanline.stores.opensearch import SearchOutage
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services

RANGE_BATCH = 2000
"""About 1 MB a request."""

# Versions settle the order of writes. Each edit is one more, and nothing comes after a deletion.
_DELETED = 1 << 62
_BAD_REQUEST, _CONFLICT = 400, 409

_POSTS = """
    SELECT id, author_id, text, media_json IS NOT NULL, mentions, group_id, edit_count
    FROM posts WHERE repost_of_id IS NULL AND
"""
_THESE = text(_POSTS + "id = ANY(:ids)")
_RANGE = text(_POSTS + "id BETWEEN :first_id AND :last_id ORDER BY id DESC LIMIT :limit")


@dataclass
class Refusals:
    """The posts that were not written, by id."""

    rejected: dict[int, str] = field(default_factory=dict)
    """The document is at fault."""
    deferred: dict[int, str] = field(default_factory=dict)
    """Its index is overloaded, closed, read-only or lost."""


async def read_these(database: Database, ids: Collection[int]) -> list[StoredPost]:
    return [StoredPost(*row) for row in await database.rows(_THESE, ids=list(ids))]


async def read_range(database: Database, first_id: int, last_id: int) -> list[StoredPost]:
    """The newest batch of the range."""
    rows = await database.rows(_RANGE, first_id=first_id, last_id=last_id, limit=RANGE_BATCH)
    return [StoredPost(*row) for row in rows]


async def write(
    services: Services,
    posts: Sequence[StoredPost],
    deleted_ids: Collection[int] = (),
    only_build_id: int | None = None,
) -> Refusals:
    """A build that starts after this has read the list of builds copies these changes itself."""
    known = await builds.current(services.database)
    build_ids = [only_build_id] if only_build_id else sorted(known.in_use)
    months = {each: layout.month_of(each) for each in (*(post.id for post in posts), *deleted_ids)}
    targets = {MonthlyIndex(each, month) for each in build_ids for month in set(months.values())}
    refusals = Refusals()
    if not targets:
        return refusals
    await indices.create_missing(services, known, targets)
    inlets: dict[str, list[str]] = {}
    for index in targets:
        inlets.setdefault(index.month, []).append(index.inlet(services.settings))

    def encode() -> bytes:
        lines: list[object] = []
        for post in posts:
            document = layout.document(post)
            for inlet in inlets[months[post.id]]:
                lines += ({"index": _address(inlet, post.id, post.edit_count + 1)}, document)
        for gone in deleted_ids:
            lines += ({"delete": _address(inlet, gone, _DELETED)} for inlet in inlets[months[gone]])
        return msgspec.json.Encoder().encode_lines(lines)

    answer = await services.search.request(
        "POST",
        "/_bulk",
        # In a thread, so that the same process's fan-out does not wait for a whole batch.
        await asyncio.to_thread(encode),
        patient=True,
        require_alias="true",
        filter_path="errors,items.*._id,items.*.status,items.*.error.type",
    )
    for item in answer["items"] if answer["errors"] else ():
        (result,) = item.values()
        if "error" in result and result["status"] != _CONFLICT:
            kind = result["error"]["type"]
            is_rejected = result["status"] == _BAD_REQUEST and kind != "index_closed_exception"
            (refusals.rejected if is_rejected else refusals.deferred)[int(result["_id"])] = kind
    return refusals


def _address(inlet: str, post_id: int, version: int) -> dict[str, object]:
    return {"_index": inlet, "_id": str(post_id), "version": version, "version_type": "external"}


async def write_range(
    services: Services,
    first_id: int,
    last_id: int,
    report: Callable[[int, int], Awaitable[None]],
    only_build_id: int | None = None,
) -> None:
    """Newest first. After each batch, reports its size and the highest id that is still to do."""

    async def send(posts: list[StoredPost]) -> None:
        refusals = await write(services, posts, only_build_id=only_build_id)
        if refusals.deferred:
            raise SearchOutage(next(iter(refusals.deferred.values())))
        if refusals.rejected:
            # Each gets an event of its own, to be retried and parked without holding up the rest.
            async with services.database.write() as connection:
                await event_log.record(connection, [IndexingDue(0, i) for i in refusals.rejected])

    # Two batches at a time: one is prepared while OpenSearch works on the other.
    sending: list[tuple[asyncio.Task[None], int, int]] = []
    try:
        while (posts := await read_range(services.database, first_id, last_id)) or sending:
            if posts:
                last_id = posts[-1].id - 1
                sending.append((asyncio.create_task(send(posts)), len(posts), last_id))
            if len(sending) > 1 or not posts:
                task, count, remaining_id = sending.pop(0)
                await task
                await report(count, remaining_id)
    finally:
        for task, _, _ in sending:
            task.cancel()
        await asyncio.gather(*(task for task, _, _ in sending), return_exceptions=True)
