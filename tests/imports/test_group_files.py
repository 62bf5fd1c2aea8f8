import pytest

from fanline.base.errors import CommandFailed
from fanline.tools.export import export
from tests.support.people import nodes

POSTS = "id,author,text,created_at,reply_to,repost_of,group\n"
SEEN = "text editedAt isHidden externalId group { key } likers { edges { node { handle } } }"


async def texts(reader, feed):
    return [(await reader.read_post(each, "text"))["text"] for each in await reader.feed(feed)]


async def test_groups_members_and_posts_come_from_files(api, load):
    ann, bob = await api.people("ann", "bob")
    await load("groups", "Slug;Visibility;Title\nClub;Private;The club\npark;public;\n")
    await load("members", "group,member,role,status\nclub,ann,Admin,\nclub,bob,,invited\n")
    rows = ["1,ann,inside #x,2024-01-01,,,club", "2,ann,answer,2024-01-02,1,,"]
    report = await load("posts", POSTS + "\n".join([*rows, "3,bob,,2024-01-03,,1,"]))
    await load("posts", POSTS + "4,ann,later,2024-01-04,2,,")

    assert report.counts["reposts skipped: the original is in a group"] == 1
    group = await ann.read_group("club", "name access memberCount viewerRole")
    assert list(group.values()) == ["The club", "CLOSED", 1, "ADMIN"]
    assert await texts(ann, "home") == await texts(ann, "group:club") == ["inside #x"]
    [first] = await ann.home()
    assert await texts(ann, f"conversation:{first}") == ["later", "answer"]
    for key in ("public", "tag:x", f"user:{ann.id}", f"conversation:{first}", "group:club"):
        assert not await bob.feed(key), key
    assert await bob.read_user(ann, "postCount") == {"postCount": 0}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,ann,a,2024-01-01,,,nowhere\n2,ann,b,2024-01-02,1,,", "2 bad rows"),
        ("1,ann,a,2024-01-01,,,Our Club\n2,ann,b,2024-01-02,1,,", "is not a group's key"),
        ("1,ann,,2024-01-01,,,club\n2,ann,b,2024-01-02,1,,nowhere", "needs text"),
        ("1,ann,a,2024-01-01,,,gone", "--reuse-names"),
        ("2,ann,b,2024-01-02,9,,club", "is not the group of the post that this answers"),
    ],
)
async def test_a_row_of_an_unknown_group_is_never_a_public_post(api, load, rows, cause):
    ann = await api.person("ann")
    await ann.upsert_group("gone")
    await ann.on_group("deleteGroup", "gone")
    for key in ("gone", "club"):
        await ann.upsert_group(key)
    content = f"{POSTS}9,ann,public,2023-01-01,,,\n{rows}"

    with pytest.raises(CommandFailed, match=cause):
        await load("posts", content)
    await load("posts", content, skip_bad_rows=True)

    assert await api.world.sql("SELECT text FROM posts WHERE group_id IS NULL") == [("public",)]


async def test_a_reply_to_a_deleted_post_of_a_closed_group_is_never_public(api, load):
    ann = await api.person("ann")
    await ann.upsert_group("club", access="CLOSED")
    await load("posts", POSTS + "1,ann,parent,2024-01-01,,,club\n2,ann,kept,2024-01-02,1,,")
    await ann.delete(*await ann.feed("group:club"))
    rows = [
        "2,ann,kept,2024-01-02,1,,",
        "3,ann,unplaced,2024-01-03,1,,",
        "4,ann,below the unplaced,2024-01-04,3,,",
        "5,ann,below the kept,2024-01-05,2,,",
        "6,ann,placed,2024-01-06,1,,club",
    ]

    with pytest.raises(CommandFailed, match=r"(?s)2 bad rows.*may have been in a closed group"):
        await load("posts", POSTS + "\n".join(rows))
    await load("posts", POSTS + "\n".join(rows), skip_bad_rows=True)

    stored = await api.world.sql("SELECT text, group_id NOTNULL FROM posts ORDER BY id")
    assert stored == [("kept", True), ("below the kept", True), ("placed", True)]


async def test_a_reply_that_came_before_its_parent_and_missed_its_group_is_reported(api, load):
    ann = await api.person("ann")
    await ann.upsert_group("club", access="CLOSED")
    replies = POSTS + "2,ann,early,2024-01-02,1,,"
    await load("posts", replies)
    await load("posts", POSTS + "1,ann,parent,2024-01-01,,,club")
    [stray] = await ann.feed("public")

    with pytest.raises(CommandFailed, match=f"{stray}.* outside its group"):
        await load("posts", replies)
    await ann.delete(stray)
    assert (await load("posts", replies)).counts["already there"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("key,name\nclub,Club", "access"),
        ("key,access\nclub,", "open or closed"),
        ("key,access\nclub,members", "must be one of"),
        ("key,access\npark,closed", "open in another row or in the database"),
    ],
)
async def test_a_group_is_never_open_by_mistake(api, load, content, cause):
    await api.service.upsert_group("park")
    with pytest.raises(CommandFailed, match=cause):
        await load("groups", content)


async def as_ann_sees_it(api):
    ann = api.acting_as("ann")
    groups = await ann.walk("groups", "key name description metadata access viewerRole memberCount")
    posts = [await ann.read_post(each, SEEN) for each in await ann.home() + await ann.bookmarks()]
    marker = await ann.get('{ viewer { readMarker(feed: "group:1.0") { unreadCount } } }')
    return nodes({"edges": groups}, "key"), [each["node"] for each in groups], posts, marker


async def test_groups_edits_hiding_and_bookmarks_read_back(api, load, contents, tmp_path):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    await ann.upsert_group("1.0", name="하나", description="d", metadata=[1], access="CLOSED")
    await ann.set_role("1.0", bob)
    for key in ("null", "doomed"):
        await bob.upsert_group(key)
        await ann.join(key)
        await bob.post(f"in {key}", groupKey=key)
    inside = await bob.post("inside", groupKey="1.0")
    cursor = (await ann.feed_page("group:1.0"))["edges"][0]["cursor"]
    await ann.get(f'mutation {{ markRead(feed: "group:1.0", cursor: "{cursor}") {{ cursor }} }}')
    await bob.post("unread", groupKey="1.0")
    named = await api.acting_as("ann").post("first", externalId="a/1")
    await ann.edit(named, text="second")
    for fan in (cy, ann, bob):
        await fan.like(named)
    for post in (await bob.reply(inside, "answer"), named, inside):
        await ann.on_post("bookmark", post)
    await api.service.hide(await ann.post("taken down"))
    await api.settle()
    await bob.on_group("deleteGroup", "doomed")
    expected = await as_ann_sees_it(api)
    assert (expected[0], len(expected[2])) == (["null", "1.0"], 8)
    files, rows = await export(api.world.services, tmp_path), await contents()

    for path in files:
        await load(path.stem, path)
    assert await contents() == rows

    await api.world.empty()
    for path in files:
        await load(path.stem, path)
    await api.settle()
    assert await as_ann_sees_it(api) == expected
    assert "taken down" not in await texts(api.visitor, "public")
    assert await api.acting_as("ann").bell() == []
    assert (await api.service.events())[0] == []


async def test_data_that_reads_like_a_header_does_not_replace_one_that_lacks_a_column(load):
    await load("groups", "key,access\nclub,open\n")
    with pytest.raises(
        CommandFailed, match="Line 1 looks like a header, but has no column for user"
    ):
        await load("members", "group,role\nclub,member\nclub,admin\n")
