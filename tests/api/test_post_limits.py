"""An operator decides how much a post may hold."""

import re

import pytest
from pydantic import ValidationError

from fanline.settings import Settings
from tests.support.people import refusal

LARGEST = {"post_length": 10_000, "media_per_post": 20}


def pictures(count):
    return [{"url": f"https://example.com/{number}.png"} for number in range(count)]


@pytest.mark.parametrize(
    ("settings", "length", "media"),
    [({}, 280, 4), (LARGEST, 10_000, 20), ({"post_length": 5, "media_per_post": 0}, 5, 0)],
)
async def test_the_limits_that_clients_read_are_those_that_hold(start_api, settings, length, media):
    api = await start_api(**settings)
    ann = await api.person("ann")

    limits = await api.visitor.get("{ postLimits { length media } }")
    full = await ann.post("猫" * length, media=pictures(media))

    assert limits == {"length": length, "media": media}
    assert await ann.read_post(full, "text media { url }") == {
        "text": "猫" * length,
        "media": pictures(media),
    }
    assert (await refusal(ann.post("猫" * (length + 1)))).field == "text"
    assert (await refusal(ann.post("hi", media=pictures(media + 1)))).field == "media"


@pytest.mark.parametrize(
    "setting", [{"post_length": 10_001}, {"post_length": 0}, {"media_per_post": 21}]
)
def test_a_limit_out_of_range_is_refused(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        Settings(**setting)


async def test_text_may_be_empty_beside_metadata(api):
    ann = await api.person("ann")

    run = await ann.post("", metadata={"km": 5})

    assert await ann.read_post(run, "text metadata") == {"text": "", "metadata": {"km": 5}}
    assert (await refusal(ann.post(" ", metadata=None))).field == "text"


async def test_costs_follow_the_limits(start_api):
    async def cost(api, fields):
        return int(
            re.search(r"\d+", (await refusal(api.visitor.read_post("p", fields))).message)[0]
        )

    usual, largest = await start_api(max_cost=1), await start_api(max_cost=1, **LARGEST)
    walk = "entities { user { posts(first: 1) { __typename } } }"

    for fields, growth in ("media { url }", 16), ("entities { kind }", 50), (walk, 3472 * 12):
        assert await cost(largest, fields) - await cost(usual, fields) == growth
