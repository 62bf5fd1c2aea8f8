from fanline.search import writing
from tests.search.searching import index, indexed_ids, search


async def trends(api):
    return [each["tag"] for each in await api.visitor.get("{ trendingHashtags { tag } }")]


async def test_an_edit_reaches_search_and_trends_and_a_late_write_undoes_nothing(start_search):
    site = await start_search(trends_cache_seconds=0)
    ann, services = await site.person("ann"), site.world.services
    post = await ann.post("red #fox")
    await index(site)
    first_version = await writing.read_these(services.database, [int(post[1:])])

    await ann.edit(post, text="grey #wolf")
    await index(site)
    await writing.write(services, first_version)
    await index(site)

    assert [await search(ann, word) for word in ("red", "grey")] == [[], [post]]
    assert await trends(site) == ["wolf"]
    last_version = await writing.read_these(services.database, [int(post[1:])])
    await ann.delete(post)
    await index(site)
    await writing.write(services, last_version)
    await index(site)
    assert await indexed_ids(site) == []


async def test_a_hidden_post_leaves_search_and_trends_and_comes_back(start_search):
    site = await start_search(trends_cache_seconds=0)
    ann = await site.person("ann")
    post = await ann.post("red #fox")
    await index(site)

    await site.service.hide(post)
    assert await search(site.visitor, "red") == []
    await index(site)
    assert await trends(site) == []

    await site.service.hide(post, False)
    await index(site)
    assert (await search(site.visitor, "red"), await trends(site)) == ([post], ["fox"])


async def test_a_groups_posts_are_found_by_its_readers_whatever_the_authors_protection(site):
    ann, bob = await site.people("ann", "bob")
    await ann.upsert_group("park")
    await ann.upsert_group("club", access="CLOSED")
    in_park, in_club = [await ann.post("#fox", groupKey=key) for key in ("park", "club")]
    for _ in range(9):
        await ann.post("fox")
    await ann.protect()
    await index(site)

    assert await search(bob, "fox", first=1) == [in_park]
    await ann.set_role("club", bob)
    assert await search(bob, "fox", first=1) == [in_club, in_park]
    assert await trends(site) == []
