"""Pages and cursors of every connection."""

import pytest

from tests.support.people import nodes, refusal

PAGE = "edges { cursor node { id } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor }"


@pytest.fixture
async def reader(start_api):
    """Ann, and the eleven posts of her timeline, which reaches past the cache's cap."""
    api = await start_api(timeline_cap=4)
    ann, bob = await api.people("ann", "bob")
    await ann.follow(bob)
    posts = [await (ann if number % 3 else bob).post(str(number)) for number in range(11)]
    await api.settle()
    return ann, posts[::-1]


async def test_the_timeline_pages_the_same_in_both_directions(reader):
    ann, posts = reader
    cursors = [edge["cursor"] for edge in (await ann.page())["edges"]]

    for index, cursor in enumerate(cursors):
        older = await ann.page(first=3, after=cursor)
        assert nodes(older) == posts[index + 1 : index + 4]
        assert older["pageInfo"]["hasNextPage"] == (index + 4 < len(posts))
        assert older["pageInfo"]["hasPreviousPage"]

        newer = await ann.page(last=3, before=cursor)
        assert nodes(newer) == posts[max(index - 3, 0) : index]
        assert newer["pageInfo"]["hasPreviousPage"] == (index > 3)
        assert newer["pageInfo"]["hasNextPage"]


async def test_every_mix_of_arguments_means_what_relay_says(reader):
    ann, posts = reader
    cursors = [edge["cursor"] for edge in (await ann.page())["edges"]]
    between = {"after": cursors[1], "before": cursors[8]}

    assert nodes(await ann.page(last=2)) == posts[-2:]
    assert nodes(await ann.page(first=2, **between)) == posts[2:4]
    assert nodes(await ann.page(last=2, **between)) == posts[6:8]
    assert nodes(await ann.page(**between)) == posts[2:8]
    assert nodes(await ann.page(first=2, before=cursors[8])) == posts[:2]
    assert nodes(await ann.page(last=20, after=cursors[8])) == posts[9:]
    assert nodes(await ann.page(after=cursors[8], before=cursors[1])) == []
    assert (await ann.page(first=0))["pageInfo"] == {
        "hasNextPage": True,
        "hasPreviousPage": False,
        "startCursor": None,
        "endCursor": None,
    }


async def test_later_pages_repeat_the_live_cursor_of_the_first(reader):
    ann, _ = reader
    first = await ann.page(first=2)
    await ann.mute(await ann.api.person("eve"))

    second = await ann.page(first=2, after=first["pageInfo"]["endCursor"])
    back = await ann.page(last=2, before=second["pageInfo"]["startCursor"])

    assert first["liveCursor"] == second["liveCursor"] == back["liveCursor"]
    assert (await ann.page())["liveCursor"] != first["liveCursor"]


async def test_the_cursor_of_a_new_post_works_in_the_lists_it_may_be_added_to(reader):
    ann, posts = reader
    created = await ann.get('mutation { createPost(input: {text: "new"}) { edge { cursor } } }')
    cursor = created["edge"]["cursor"]

    assert nodes(await ann.page(first=1, after=cursor)) == posts[:1]
    profile = await ann.read_user(ann, f'posts(first: 1, after: "{cursor}") {{ {PAGE} }}')
    assert nodes(profile["posts"]) == posts[:1]


async def test_a_page_has_twenty_unless_told_and_a_hundred_at_most(api):
    ann = await api.person("ann")
    await api.add_old_posts(ann, 101)

    assert len(nodes(await ann.page())) == 20
    assert len(nodes(await ann.page(first=100))) == 100
    for arguments in {"first": 101}, {"first": -1}, {"last": 101}, {"first": 1, "last": 1}:
        refused = await refusal(ann.page(**arguments))
        assert (refused.code, refused.field) == ("BAD_USER_INPUT", list(arguments)[-1])
    assert (await refusal(ann.read_user(ann, "posts(first: 101) { __typename }"))).field == "first"


@pytest.mark.parametrize(
    "name",
    ["posts", "replies", "followers", "following", "followRequests", "mutedUsers", "blockedUsers"],
)
async def test_a_nested_list_has_full_pages_though_some_entries_are_hidden(api, name):
    ann, *others = await api.people("ann", *(f"other{number}" for number in range(9)))
    root = await ann.post("root")
    await ann.protect(name == "followRequests")

    async def repost_by_ann(other):
        return await ann.repost(await other.post("original"))

    add = {
        "posts": repost_by_ann,
        "replies": lambda other: other.reply(root, "reply"),
        "followers": lambda other: other.follow(ann),
        "following": ann.follow,
        "followRequests": lambda other: other.follow(ann),
        "mutedUsers": ann.mute,
        "blockedUsers": ann.block,
    }[name]
    entries = [await add(other) or other.id for other in others]
    for other in others[2:6]:
        await api.service.suspend(other)
    del entries[2:6]
    expected = {"replies": entries, "posts": [*entries[::-1], root]}.get(name, entries[::-1])

    async def read(after):
        field = f"{name}(first: 2, after: {after}) {{ {PAGE} }}"
        if name == "replies":
            return (await ann.read_post(root, field))[name]
        if name in ("posts", "followers", "following"):
            return (await ann.read_user(ann, field))[name]
        return (await ann.get(f"{{ viewer {{ {field} }} }}"))[name]

    after = "null"
    for start in 0, 2, 4:
        page = await read(after)
        assert nodes(page) == expected[start : start + 2]
        assert page["pageInfo"] == {
            "hasNextPage": start < 4,
            "hasPreviousPage": start > 0,
            "startCursor": page["edges"][0]["cursor"],
            "endCursor": page["edges"][-1]["cursor"],
        }
        after = f'"{page["pageInfo"]["endCursor"]}"'
