import asyncio
from datetime import timedelta

import pytest

from fanline.base.errors import CommandFailed
from fanline.search import builds, rebuild, writing
from tests.search.searching import index, index_names, indexed_ids, search
from tests.support.processes import run_fanline


@pytest.fixture
def meanwhile(monkeypatch):
    """Takes what is to happen between a rebuild's reading its first posts and writing them."""
    read_range, steps = writing.read_range, []

    async def read_slowly(*arguments):
        posts = await read_range(*arguments)
        if steps:
            await steps.pop()()
        return posts

    monkeypatch.setattr(writing, "read_range", read_slowly)
    monkeypatch.setattr(writing, "RANGE_BATCH", 2)
    return steps.append


async def test_search_keeps_answering_and_no_change_is_lost(site, meanwhile):
    ann = await site.person("ann")
    posts = await site.add_old_posts(ann, 5, age=timedelta(minutes=1))
    posts.append(await ann.post("old too"))
    await index(site)
    old_names = await index_names(site)

    async def life_goes_on():
        await ann.delete(posts.pop())
        posts.append(await ann.post("old but new"))
        await index(site)
        assert await search(ann, "old") == posts[::-1]

    meanwhile(life_goes_on)
    await rebuild.rebuild(site.world.services, lambda _: None)
    assert await indexed_ids(site) == posts[::-1]
    assert not set(old_names) & set(await index_names(site))


async def test_a_rebuild_waits_out_an_outage(start_search, relay, meanwhile, monkeypatch):
    monkeypatch.setattr(rebuild, "_RETRY_SECONDS", 0.05)
    site = await start_search(opensearch_url=relay.url)
    posts = await site.add_old_posts(await site.person("ann"), 5)
    create_missing = writing.indices.create_missing

    async def end_outage(*arguments):
        monkeypatch.setattr(writing.indices, "create_missing", create_missing)
        try:
            await create_missing(*arguments)
        finally:
            await relay.start()

    async def begin_outage():
        await relay.stop()
        monkeypatch.setattr(writing.indices, "create_missing", end_outage)

    meanwhile(begin_outage)
    counts = []
    await rebuild.rebuild(site.world.services, counts.append)
    assert sum(counts) == 5
    assert await indexed_ids(site) == posts[::-1]


async def test_unfinished_rebuilds_change_nothing_and_are_cleared_away(site, meanwhile):
    ann, services = await site.person("ann"), site.world.services
    await ann.post("news")
    await index(site)
    names = await index_names(site)
    meanwhile(lambda: builds.start_building(services.database))
    with pytest.raises(CommandFailed, match="took over"):
        await rebuild.rebuild(services, lambda _: None)

    # The one that took over is then killed.
    await ann.post("news")
    await index(site)
    assert len(await index_names(site)) == 2
    await site.world.sql("UPDATE search_builds SET tended_at = now() - interval '1 minute'")
    await index(site)
    assert await index_names(site) == names
    assert len(await search(ann, "news")) == 2


async def test_the_command_needs_no_worker(site):
    ann = await site.person("ann")
    posts = await site.add_old_posts(ann, 3)
    done = await asyncio.to_thread(run_fanline, site.world.settings, "reindex")
    assert (done.returncode, "Indexed 3 posts" in done.stdout) == (0, True), done.stderr
    assert "3/3" in done.stderr
    assert await search(ann, "old") == posts[::-1]


async def test_a_rebuild_says_why_it_cannot_start(start_search, relay):
    await relay.stop()
    for url, cause in (("", "FANLINE_OPENSEARCH_URL is not set"), (relay.url, "Cannot connect")):
        site = await start_search(opensearch_url=url)
        with pytest.raises(CommandFailed, match=cause):
            await rebuild.rebuild(site.world.services, lambda _: None)
