"""Bookmarks are private, and a post's likers are as the viewer may see them."""

from tests.support.people import nodes, refusal

LIKERS = """query ($id: ID!, $after: String) { node(id: $id) { ... on Post {
  likers(first: 2, after: $after) {
    edges { node { handle } } pageInfo { hasNextPage endCursor } } } } }"""


async def likers(client, post):
    handles, after = [], None
    while True:
        page = (await client.get(LIKERS, id=post, after=after))["likers"]
        handles += nodes(page, "handle")
        if not page["pageInfo"]["hasNextPage"]:
            return handles
        assert len(page["edges"]) == 2
        after = page["pageInfo"]["endCursor"]


async def test_bookmarks_are_the_viewers_own_latest_first(api):
    ann, bob = await api.people("ann", "bob")
    first, second, third = [await bob.post(words) for words in "abc"]
    for post in second, await bob.repost(third), first, second:
        payload = await ann.on_post("bookmark", post, "post { viewerHasBookmarked }")
        assert payload == {"post": {"viewerHasBookmarked": True}}

    assert await ann.bookmarks(page_size=2) == [first, third, second]
    assert await bob.bookmarks() == []
    for client in bob, api.visitor, api.service:
        assert not (await client.read_post(first, "viewerHasBookmarked"))["viewerHasBookmarked"]

    payload = await ann.on_post("unbookmark", third, "post { viewerHasBookmarked }")
    assert payload == {"post": {"viewerHasBookmarked": False}}
    assert await ann.bookmarks() == [first, second]


async def test_a_bookmark_hides_while_its_post_does(api):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    by_cy, *by_bob = [await who.post("hello") for who in (cy, bob, bob, bob)]
    for post in by_cy, *by_bob:
        await ann.on_post("bookmark", post)

    await bob.protect()
    assert await ann.bookmarks(page_size=1) == [by_cy]
    assert (await refusal(cy.on_post("bookmark", by_bob[0]))).code == "NOT_FOUND"
    assert (await refusal(ann.on_post("unbookmark", by_bob[0]))).code == "NOT_FOUND"
    await bob.protect(False)
    assert await ann.bookmarks() == [by_bob[2], by_bob[1], by_cy]


async def test_bookmarks_go_with_their_post_and_with_their_account(api):
    ann, bob = await api.people("ann", "bob")
    gone, kept = await bob.post("gone"), await bob.post("kept")
    for post in gone, kept:
        await ann.on_post("bookmark", post)

    await bob.delete(gone)
    await api.settle()
    assert await api.world.sql("SELECT count(*) FROM bookmarks") == [(1,)]
    await ann.delete_account()
    await api.settle()
    assert await api.world.sql("SELECT count(*) FROM bookmarks") == [(0,)]


async def test_likers_are_newest_first_without_those_hidden_from_the_viewer(api):
    ann, bob, cy, di, ed = await api.people("ann", "bob", "cy", "di", "ed")
    post = await ann.post("hello")
    for who in cy, ann, ed, bob, di:
        await who.like(post)
    await api.world.sql(
        "UPDATE likes SET seq = NULL WHERE seq IN (SELECT seq FROM likes ORDER BY seq LIMIT 1)"
    )
    assert await likers(api.visitor, post) == ["di", "bob", "ed", "ann", "cy"]

    await api.service.suspend(di)
    await ed.protect()
    await cy.block(bob)
    assert await likers(bob, post) == ["bob", "ed", "ann"]
    assert await likers(ann, post) == ["bob", "ed", "ann", "cy"]
    assert await likers(ann, await ann.repost(post)) == []
