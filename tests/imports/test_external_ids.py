"""Live writes and a backfill share their ids, so they can overlap."""

import asyncio
import json

import pytest

from fanline.base.errors import CommandFailed
from fanline.base.ids import created_at, parse_post_id
from tests.support.api import open_api
from tests.support.people import Refused, refusal


@pytest.fixture
async def api(world):
    async with open_api(world) as api:
        yield api


def lines(*rows):
    old = {"author": "ann", "created_at": "2024-05-01T10:00:00Z"}
    return "".join(json.dumps(old | row) + "\n" for row in rows)


async def test_an_external_id_makes_one_post_and_only_the_backend_sees_it(api):
    ann, _ = await api.people("ann", "bob")
    backend = api.acting_as("ann")

    [post] = set(
        await asyncio.gather(*(backend.post(f"try {n}", externalId="走 1") for n in "123"))
    )

    assert await ann.home() == [post]
    for client, seen in (api.service, "走 1"), (backend, "走 1"), (ann, None), (api.visitor, None):
        assert await client.read_post(post, "externalId") == {"externalId": seen}
    assert (await refusal(ann.post("forged", externalId="2"))).code == "FORBIDDEN"
    assert (await refusal(api.acting_as("bob").post("mine", externalId="走 1"))).code == "CONFLICT"
    await ann.delete(post)
    assert "deleted" in (await refusal(backend.post("again", externalId="走 1"))).message
    for bad in "", " 1", "1\n", post, "x" * 256, "\0":
        assert (await refusal(backend.post("hi", externalId=bad))).field == "externalId"


async def test_of_two_authors_who_race_for_an_id_one_gets_it(api):
    await api.people("ann", "bob")
    tries = [api.acting_as(name).post("hi", externalId="1") for name in ("ann", "bob")]

    results = await asyncio.gather(*tries, return_exceptions=True)

    assert [each.code for each in results if isinstance(each, Refused)] == ["CONFLICT"]
    assert len(await api.visitor.feed("public")) == 1


async def test_a_backfill_overlaps_live_writes_without_duplicates(api, load):
    ann = await api.person("ann")
    backend = api.acting_as("ann")
    live = await backend.post("an answer", externalId="2")
    await ann.delete(await backend.post("regretted", externalId="3"))
    same_moment = created_at(parse_post_id(live)).isoformat()

    report = await load(
        "posts",
        lines(
            {"id": 1, "text": "old"},
            {"id": 2, "text": "an answer", "reply_to": 1},
            {"id": 3, "text": "regretted"},
            {"id": 4, "text": "beside it", "created_at": same_moment},
        ),
    )

    assert (report.counts["posts added"], report.counts["already there"]) == (2, 2)
    old, beside = [await backend.post("sent late", externalId=each) for each in "14"]
    assert await ann.home() == [beside, live, old]
    assert parse_post_id(beside) != parse_post_id(live) + 2, "The next live post may get that id"
    assert await backend.read_post(live, "replyTo { externalId text }") == {
        "replyTo": {"externalId": "1", "text": "old"}
    }


async def test_imports_follow_the_limits(api, load, make_world):
    ann = await api.person("ann")
    long = {"text": "x" * 6000}
    album = {"text": "", "media": ["https://example.com/a.png"] * 5}
    for row in long, album:
        with pytest.raises(CommandFailed, match="may have"):
            await load("posts", lines(row))

    roomy = await make_world(post_length=6000, media_per_post=5)
    activities = [{"text": "", "metadata": {"km": km}} for km in (5, 6)]
    await load("posts", lines(long, album, *activities), into=roomy)

    await api.settle()
    assert len(await ann.home()) == 4
