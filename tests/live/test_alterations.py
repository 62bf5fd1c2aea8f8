"""What streams say of edits, hidden posts and groups."""

import asyncio

import pytest

from fanline.base.errors import NotFound
from fanline.usecases import groups, memberships
from fanline.usecases.editing import edit_post
from fanline.usecases.moderation import set_hidden
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.reposts import repost
from tests.live.test_feeds import RESET, next_event

CHANGES = """subscription {
  timelineEvents(feed: "public") { __typename ... on PostChanged { edge { node { text } } } } }"""


async def hear(scene, phones, away):
    await scene.settle()
    told = [(await phone.resume())[:-1] if away else phone.read() for phone in phones]
    for phone in phones if away else ():
        phone.drop()
    return told


@pytest.mark.parametrize("away", [False, True], ids=["live", "replayed"])
async def test_an_edit_changes_adds_and_removes(scene, away):
    reader, fan = await scene.reader_and("fan")
    ann = await scene.world.account("ann")
    post = await scene.world.post(ann, "#old #kept")
    _, shared = await repost(scene.services, fan, post)
    await scene.settle()
    keys = ["tag:old", "tag:kept", "tag:new", "tag:other", "home"]
    phones = [await scene.phone(reader, key, connected=not away) for key in keys]

    await edit_post(scene.services, ann, post, {"text": "#kept #new"})

    assert await hear(scene, phones, away) == [
        *[[(change, post)] for change in ("hidden", "changed", "added")],
        [],
        [("changed", shared)],
    ]


@pytest.mark.parametrize("away", [False, True], ids=["live", "replayed"])
async def test_a_hidden_post_goes_with_its_reposts_and_comes_back(scene, away):
    reader, fan = await scene.reader_and("fan")
    ann = await scene.world.account("ann")
    post = await scene.world.post(ann)
    _, shared = await repost(scene.services, fan, post)
    await scene.settle()
    watching = [(None, "public"), (reader, "home"), (ann, "home")]
    phones = [await scene.phone(*each, connected=not away) for each in watching]

    for hidden, change in ((True, "hidden"), (False, "added"), (True, "hidden")):
        await set_hidden(scene.services, None, post, hidden)
        told = await hear(scene, phones, away)
        assert told == [[(change, post)], [(change, shared)], [("changed", post)]]
    await edit_post(scene.services, ann, post, {"text": "unseen"})
    assert await hear(scene, phones[:2], away) == [[], []]


async def test_an_edit_that_races_a_deletion_ends_deleted(scene):
    ann = await scene.world.account("ann")
    phones = [await scene.phone(None, key) for key in ("tag:old", "tag:new")]
    for _ in range(10):
        post = await scene.world.post(ann, "#old")
        edited, deleted = await asyncio.gather(
            edit_post(scene.services, ann, post, {"text": "#new"}),
            delete_post(scene.services, ann, post),
            return_exceptions=True,
        )
        assert deleted is None
        assert edited is None or isinstance(edited, NotFound)
        await hear(scene, phones, away=False)

    assert [phone.posts for phone in phones] == [set(), set()]
    assert await scene.world.sql("SELECT 1 FROM post_tags") == []


async def test_a_socket_is_sent_the_edited_post(served):
    ann = await served.world.account("ann")
    post = await served.world.post(ann)
    await served.settle()
    socket = await served.socket()
    await socket.start(CHANGES)
    assert await next_event(socket) == {"__typename": "CaughtUp"}

    await edit_post(served.services, ann, post, {"text": "new"})
    await served.settle()

    assert await next_event(socket) == {
        "__typename": "PostChanged",
        "edge": {"node": {"text": "new"}},
    }


@pytest.mark.parametrize("how", ["removal", "deletion", "closing"])
async def test_losing_a_group_resets_its_streams_without_a_worker(scene, how):
    services = scene.services
    admin, reader = await scene.world.accounts("admin reader")
    await groups.upsert_group(
        services, admin, "g", {"is_closed": how != "closing"}, may_create=True
    )
    if how != "closing":
        await memberships.set_role(services, admin, "g", reader, is_admin=False)
    post = await scene.world.post(admin, group_key="g")
    await scene.settle()
    keys = ["group:g", f"conversation:p{post:019d}"] + ["home"] * (how != "closing")
    phones = [await scene.phone(reader, key) for key in keys]

    if how == "removal":
        await memberships.set_role(services, admin, "g", reader, is_admin=None)
    elif how == "deletion":
        await groups.delete_group(services, admin, "g")
    else:
        await groups.upsert_group(services, admin, "g", {"is_closed": True}, may_create=False)
    await scene.hub.settle()

    assert [phone.read() for phone in phones] == [RESET] * len(keys)
