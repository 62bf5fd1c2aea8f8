"""An index that release 1 built answers until workers have replaced it."""

import asyncio

import pytest

from fanline.base.text import tokens
from fanline.base.text.entities import EntityKind, find_entities
from fanline.search import builds, indexing, layout, rebuild, writing
from tests.search.searching import index, index_names, indexed_ids, search, until
from tests.support.processes import worker

PERSIAN, ARABIC = "\u06a9تاب", "\u0643تاب"


@pytest.fixture
async def upgraded(site, monkeypatch):
    """Ann, and her posts in such an index."""
    document = layout.document

    def as_in_release_1(post):
        found = find_entities(post.text)
        return document(post) | {
            "text": tokens.WORDS.spell(tokens.fold(post.text)),
            "mentions": [each.value.lower() for each in found if each.kind is EntityKind.MENTION],
        }

    ann, _ = await site.people("ann", "cy")
    posts = [await ann.post(f"don't, @cy {PERSIAN}") for _ in range(5)]
    with monkeypatch.context() as release_1:
        release_1.setattr(layout, "VERSION", 1)
        release_1.setattr(layout, "document", as_in_release_1)
        await index(site)
    return ann, posts[::-1]


async def test_the_old_index_answers_until_a_worker_has_replaced_it(site, upgraded):
    ann, posts = upgraded
    old_names = set(await index_names(site))
    assert await search(ann, "dont") == await search(ann, ARABIC) == []

    async def is_replaced():
        assert await search(ann, f"don't @cy {PERSIAN}") == posts
        return old_names.isdisjoint(await index_names(site))

    assert not await is_replaced()
    with worker(site.world.settings):
        await until(is_replaced)
    assert await search(ann, f"dont @cy {ARABIC}") == posts
    assert await builds.claim_renewal(site.world.services.database) is None


async def test_no_search_fails_while_its_index_is_deleted(site):
    ann = await site.person("ann")
    post = await ann.post("hello")
    await index(site)

    async def keep_searching():
        while not rebuilding.done():
            assert await search(ann, "hello") == [post]

    for _ in range(4):
        rebuilding = asyncio.create_task(rebuild.rebuild(site.world.services, lambda _: None))
        await asyncio.gather(rebuilding, *(keep_searching() for _ in range(8)))


async def test_another_worker_goes_on_where_one_was_killed(site, upgraded, monkeypatch):
    (ann, posts), services = upgraded, site.world.services
    note_progress, write, copied = builds.note_progress, writing.write, []

    async def die_after(*arguments):
        await note_progress(*arguments)
        raise asyncio.CancelledError

    async def count_and_write(services, posts, *arguments, only_build_id=None):
        copied.extend(posts if only_build_id else ())
        return await write(services, posts, *arguments, only_build_id=only_build_id)

    monkeypatch.setattr(writing, "RANGE_BATCH", 2)
    with monkeypatch.context() as dying, pytest.raises(asyncio.CancelledError):  # noqa: PT012
        dying.setattr(builds, "note_progress", die_after)
        await rebuild.renew(services)
    monkeypatch.setattr(writing, "write", count_and_write)

    await ann.delete(posts.pop(0))
    posts.insert(0, await ann.post("don't, @cy"))
    await index(site)
    assert not copied, "Its worker may still be alive"
    assert await search(ann, "@cy") == await indexed_ids(site) == posts

    await site.world.sql("UPDATE search_builds SET tended_at = now() - interval '1 minute'")
    await indexing.drain(services)
    assert len(copied) == 3
    assert await search(ann, "dont @cy") == await indexed_ids(site) == posts
