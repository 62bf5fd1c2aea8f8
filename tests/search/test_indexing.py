"""The index follows PostgreSQL by itself, whatever happens to OpenSearch."""

from datetime import timedelta

import pytest

from fanline.base.errors import SearchUnavailable
from fanline.base.ids import parse_post_id
from fanline.base.tasks import in_background
from fanline.model.events import PostsImported
from fanline.search import layout, writing
from fanline.stores import event_log
from fanline.workers import main as worker
from tests.search.searching import (
    index,
    index_names,
    indexed_ids,
    make_due,
    search,
    unfinished,
    until,
)
from tests.support.people import refusal

LAST_YEAR = timedelta(days=365)


async def record_import(site, ids):
    async with site.world.services.database.write() as connection:
        event = PostsImported(0, parse_post_id(ids[0]), parse_post_id(ids[-1]))
        await event_log.record(connection, [event])


async def test_a_job_wakes_the_worker_without_the_sweep(site, monkeypatch):
    monkeypatch.setattr(worker, "SWEEP_SECONDS", 600)
    ann = await site.person("ann")
    await index(site)
    async with in_background(worker.work(site.world.services)):
        for word in ("first", "second"):
            await ann.post(word)
            await until(lambda: search(ann, word))  # noqa: B023


async def test_the_worker_catches_up_after_an_outage(start_search, relay):
    site = await start_search(opensearch_url=relay.url)
    ann = await site.person("ann")
    deleted = await ann.post("old news")
    await index(site)
    await relay.stop()

    async def is_waiting():
        return all("SearchOutage" in (entry.last_error or "") for entry in await unfinished(site))

    async def has_caught_up():
        return await indexed_ids(site) == [post, *reversed(imported)]

    imported = await site.add_old_posts(ann, 3)
    await record_import(site, imported)
    await ann.delete(deleted)
    post = await ann.post("old friends")
    async with in_background(worker.work(site.world.services)):
        assert (await refusal(search(ann, "old"))).code == "SEARCH_UNAVAILABLE"
        assert not await site.world.services.search.is_answering()
        await until(is_waiting)
        await relay.start()
        await until(has_caught_up)


async def test_deleted_posts_and_accounts_leave_the_index_for_good(site):
    ann, bob = await site.people("ann", "bob")
    kept, deleted, _ = await ann.post("kept"), await ann.post("secret"), await bob.post("secret")
    await index(site)
    held_up = await writing.read_these(site.world.services.database, [parse_post_id(deleted)])
    await ann.delete(deleted)
    await bob.delete_account()
    await index(site)
    await writing.write(site.world.services, held_up)
    await index(site)
    assert await indexed_ids(site) == [kept]


async def test_one_rejected_document_blocks_nothing(site, monkeypatch):
    monkeypatch.setattr(writing, "RANGE_BATCH", 2)
    ann = await site.person("ann")
    await index(site)
    imported = await site.add_old_posts(ann, 5)
    await record_import(site, imported)
    posts = [*imported, *[await ann.post("new") for _ in range(3)]]
    bad, document = {parse_post_id(posts[3]), parse_post_id(posts[6])}, layout.document
    with monkeypatch.context() as patch:
        patch.setattr(layout, "document", lambda p: {"id": "?"} if p.id in bad else document(p))
        await index(site)
    assert await indexed_ids(site) == [p for p in reversed(posts) if parse_post_id(p) not in bad]
    assert ["mapper_parsing" in entry.last_error for entry in await unfinished(site)] == [True] * 2
    await make_due(site)
    await index(site)
    assert await indexed_ids(site) == posts[::-1]


async def test_a_read_only_index_is_an_outage_and_parks_nothing(site, opensearch):
    ann = await site.person("ann")
    await index(site)
    path = f"/{site.world.services.search.alias}/_settings"
    await opensearch.put(path, json={"index.blocks.write": True})
    post = await ann.post("news")
    await index(site)
    assert [(e.attempts, "block" in e.last_error) for e in await unfinished(site)] == [(0, True)]
    await opensearch.put(path, json={"index.blocks.write": False})
    await make_due(site)
    await index(site)
    assert await search(ann, "news") == [post]


@pytest.mark.parametrize("lost", [slice(1), slice(None)], ids=["one month", "everything"])
async def test_lost_indices_are_filled_again(site, opensearch, lost):
    ann = await site.person("ann")
    posts = [await ann.post("old news"), *await site.add_old_posts(ann, age=LAST_YEAR)]
    await index(site)
    names = await index_names(site)
    assert len(names) == 2
    (await opensearch.delete("/" + ",".join(names[lost]))).raise_for_status()
    # A write that comes before anyone has noticed must not leave a nearly empty index in its place.
    stored = await writing.read_these(site.world.services.database, [parse_post_id(posts[1])])
    assert (await writing.write(site.world.services, stored)).deferred
    await index(site)
    assert await search(ann, "old") == posts


async def test_search_can_be_turned_off_and_on_again(start_search):
    on, off = await start_search(), await start_search(opensearch_url="")
    ann = await off.person("ann")
    kept, deleted = await ann.post("news"), await ann.post("news")
    await index(off)
    assert not await unfinished(off)
    with pytest.raises(SearchUnavailable):
        await indexed_ids(on)
    await index(on)
    assert await indexed_ids(on) == [deleted, kept]

    # One worker that lacks the URL leaves the entries to those that have it.
    await ann.delete(deleted)
    newer = await ann.post("news")
    await index(off)
    assert len(await unfinished(off)) == 2

    await off.world.sql("UPDATE search_builds SET tended_at = now() - interval '1 minute'")
    await index(off)
    assert not await unfinished(off)
    await index(on)
    assert await indexed_ids(on) == [newer, kept]
    assert len(await index_names(on)) == 1
