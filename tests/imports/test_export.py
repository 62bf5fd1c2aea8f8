import pytest

from fanline.base.errors import CommandFailed
from fanline.base.ids import global_post_id
from fanline.model.details import load_details
from fanline.model.post_rules import Media
from fanline.tools.export import export
from fanline.tools.imports.kinds import IMPORTERS
from fanline.usecases.accounts import update_profile
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended, upsert_user
from fanline.usecases.follows import follow
from fanline.usecases.likes import like
from fanline.usecases.mutes_and_blocks import block, mute
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.reposts import repost


async def build_a_community(world, load):
    services = world.services
    people = ada, bo, cy, di, ed, flo, gone = await world.accounts("ada bo cy di ed flo gone")
    await upsert_user(
        services, "7", "ada", {"display_name": "에이다", "metadata": {"b": 1, "a": 2}}
    )
    await load("posts", f"bo,{'long ' * 99},2020-01-01\nbo,same day,2020-01-01", long_posts=True)
    for follower in (ada, di):
        for followee in (bo, cy, flo):
            await follow(services, follower, followee, show_reposts=follower == ada)
    await follow(services, di, ed)
    for author in people:
        post = await world.post(author, f"by {author}\n", metadata="text, as JSON")
        await like(services, ada, post)
        await repost(services, cy, post)
        await world.post(bo, "a reply", reply_to_id=post)
        await world.post(bo, "", quote_of_id=post, media=[Media("https://example.com/a", "猫", 3)])
        if author in (di, cy):
            await delete_post(services, author, post)
    await update_profile(services, ed, {"is_protected": True})
    await follow(services, ada, ed)
    await update_profile(services, di, {"is_protected": True, "display_name": " Di\u3000"})
    await follow(services, cy, di)
    await update_profile(services, di, {"is_protected": False})
    for external_id in ("NULL", " 8", "9.0", "1e+5"):
        await upsert_user(services, external_id, f"odd{ord(external_id[0])}", {"bio": "NA"})
    await mute(services, di, cy)
    await block(services, bo, ed)
    await set_suspended(services, flo, True)
    await delete_account(services, gone)
    await world.drain()


async def as_people_see_it(world):
    handles = dict(await world.sql("SELECT id, handle FROM users WHERE handle IS NOT NULL"))
    seen = {}
    for viewer, handle in handles.items():
        posts = (await world.page(viewer, 100)).posts
        details = await load_details(world.services, viewer, [post.id for post in posts], handles)
        seen[handle] = (
            {name: details.account(other) for other, name in handles.items()},
            [(handles[post.author_id], post.text, post.created_at, post.media) for post in posts],
            [
                (post.metadata_json, bool(post.reply_to_id), bool(post.quote_of_id))
                for post in posts
            ],
            [details.post(post.id) for post in posts],
        )
    return seen


async def test_an_export_reads_back_to_the_same_timelines(world, load, contents, tmp_path):
    await build_a_community(world, load)
    expected, rows = await as_people_see_it(world), await contents()
    assert len(expected["ada"][1]) > 10
    files = await export(world.services, tmp_path / "export")

    for path in files:
        await load(path.stem, path)
    assert await contents() == rows

    await world.empty()
    for path in files:
        await load(path.stem, path)
    assert await as_people_see_it(world) == expected
    again = await export(world.services, tmp_path / "again")
    assert [path.read_text() for path in again][:2] == [path.read_text() for path in files][:2]


async def test_an_export_overwrites_nothing(world, tmp_path):
    (tmp_path / "posts.jsonl").write_text("mine")
    with pytest.raises(CommandFailed, match=r"posts\.jsonl exists"):
        await export(world.services, tmp_path)
    assert (tmp_path / "posts.jsonl").read_text() == "mine"


FEED = """query ($feed: FeedKey!) {
  timeline(feed: $feed, first: 50) { edges { cursor node { text entities { user { handle } } } } }
  viewer { readMarker(feed: $feed) { cursor unreadCount } }
}"""
KEPT = """{ viewer {
  followedTags lists { feed name members(first: 9) { edges { node { handle } } } }
} }"""
CURSORS = "query ($feed: FeedKey!) { timeline(feed: $feed) { edges { cursor node { id } } } }"
MARK = "mutation ($f: FeedKey!, $c: String!) { markRead(feed: $f, cursor: $c) { cursor } }"


async def feeds_of_ada(api):
    """What she keeps and sees, without ids."""
    ada = api.acting_as("ada")
    kept = await ada.get(KEPT)
    bo = await ada.get('{ user(handle: "robert") { id } }')
    [(deep,)] = await api.world.sql("SELECT id FROM posts WHERE text = 'deep'")
    keys = ["home", "public", "tag:猫", f"user:{bo['id']}", f"conversation:{global_post_id(deep)}"]
    seen = []
    for key in keys + [each.pop("feed") for each in kept["lists"]]:
        data = await ada.run(FEED, feed=key)
        marker, edges = data["viewer"]["readMarker"], data["timeline"]["edges"]
        posts = [edge["node"] for edge in edges]
        seen.append((posts, marker["cursor"] is not None, marker["unreadCount"]))
    return kept, seen


async def build_feeds(api, load):
    ada, bo, cy, gone = await api.people("ada", "bo", "cy", "gone")
    await ada.follow(bo)
    for tag in ("猫", "#Dogs"):
        await ada.get("mutation ($t: String!) { followTag(tag: $t) { __typename } }", t=tag)
    lists = []
    for name, members in ((" twins", [cy, gone, bo]), (" twins", [bo]), ("NULL", [])):
        create = "mutation ($n: String!) { createList(name: $n) { list { id feed } } }"
        lists.append(made := (await ada.get(create, n=name))["list"])
        for member in members:
            add = "mutation ($l: ID!, $u: ID!) { addToList(listId: $l, userId: $u) { __typename } }"
            await ada.get(add, l=made["id"], u=member.id)
    await load("posts", "".join(f"bo,same moment {n},2020-01-01\n" for n in range(4)))
    old = [
        global_post_id(each) for (each,) in await api.world.sql("SELECT id FROM posts ORDER BY 1")
    ]
    first = await cy.post("@bo @gone @later #猫")
    between = await bo.reply(first, "between")
    sibling = await cy.reply(first, "sibling")
    await cy.reply(between, "deep")
    await cy.post("more #猫")
    await api.settle()
    marks = {"home": old[1], "public": old[0], "tag:猫": first, f"user:{bo.id}": old[2]}
    marks |= {f"conversation:{first}": sibling, lists[1]["feed"]: old[3]}
    marks[f"user:{gone.id}"] = await gone.post("bye")
    for key, post in marks.items():
        edges = (await ada.get(CURSORS, feed=key))["edges"]
        [cursor] = [edge["cursor"] for edge in edges if edge["node"]["id"] == post]
        await ada.get(MARK, f=key, c=cursor)
    for post in (old[0], old[2], between):
        await bo.delete(post)
    await upsert_user(api.world.services, "bo", "robert", {})
    await api.person("later")
    await gone.delete_account()
    await api.settle()
    return first


@pytest.mark.parametrize("first_post_is_gone", [False, True])
async def test_lists_tags_markers_and_mentions_read_back(
    api, load, contents, tmp_path, first_post_is_gone
):
    first = await build_feeds(api, load)
    if first_post_is_gone:
        await api.service.delete(first)
        await api.settle()
    expected, rows = await feeds_of_ada(api), await contents()
    assert [is_marked for _, is_marked, _ in expected[1]] == [True] * 5 + [False, True, False]
    assert [len(posts) for posts, *_ in expected[1][4:]] == [2, 6 - first_post_is_gone, 2, 0]
    files = await export(api.world.services, tmp_path)
    assert [path.stem for path in files] == list(IMPORTERS)

    for path in files:
        await load(path.stem, path)
    assert await contents() == rows

    await api.world.empty()
    for path in files:
        await load(path.stem, path)
    assert await feeds_of_ada(api) == expected
