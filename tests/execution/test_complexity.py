import gc
import tracemalloc

import pytest
from graphql import get_introspection_query

from fanline.edge.execution.errors import Refused
from fanline.edge.execution.requests import OperationRequest
from fanline.resolvers.root import build_engine
from fanline.settings import Settings
from tests.execution.inventions import invent_results

ENGINE = build_engine(Settings())
FREE_OF_CHARGE = build_engine(Settings(max_cost=1))


def refusal(query, variables=None, engine=ENGINE):
    with pytest.raises(Refused) as refused:
        engine.prepare(OperationRequest(query, variables))
    return refused.value.errors[0]


def on_post(selection, fragments=""):
    return f'{{ node(id: "p1") {{ ... on Post {{ {selection} }} }} }} {fragments}'


def chain(length, body, last="id"):
    links = (
        f"fragment F{n} on Post {{ {body.replace('NEXT', f'...F{n + 1}')} }}" for n in range(length)
    )
    return on_post("...F0", " ".join(links) + f" fragment F{length} on Post {{ {last} }}")


def nested_followers(size):
    opening = f"followers(first: {size}) {{ edges {{ node {{ " * 3
    return f"{{ viewer {{ user {{ {opening} id {'} } }' * 3} }} }} }}"


def nest(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


POST = 'mutation ($m: JSON) { createPost(input: {text: "", metadata: $m}) { post { id } } }'

TOO_MUCH = {
    "length": ("{ __typename }" + " " * 200_000, None, "longer than 131072"),
    "tokens": ("{" + "a " * 50_000 + "}", None, "over 3000 tokens"),
    "comments": ("#\n" * 50_000 + "{ __typename }", None, "over 3000 tokens"),
    "braces": ("{a" * 1000 + "}" * 1000, None, "nests too deeply"),
    "brackets": ("{ node(id: " + "[" * 2000 + ") { id } }", None, "nests too deeply"),
    "depth": (on_post("replyTo { " * 14 + "id" + " }" * 14), None, "more than 15 levels"),
    "depth in fragments": (chain(20, "replyTo { NEXT }"), None, "more than 15 levels"),
    "a chain of fragments": (chain(300, "NEXT"), None, "nest too much"),
    "aliases": (on_post(" ".join(f"a{n}: id" for n in range(51))), None, "50 aliases"),
    "aliases in fragments": (
        chain(6, "a: replyTo { NEXT } b: replyTo { NEXT }"),
        None,
        "50 aliases",
    ),
    "repeats": (on_post("id " * 111), None, "`id` is selected over 50 times"),
    "repeats by merging": (on_post(f"author {{ {'id ' * 9} }}" * 9), None, "over 50 times"),
    "repeats in an unused fragment": (
        "{ __typename } fragment F on Post { " + "id " * 2500 + "}",
        None,
        "overlap",
    ),
    "doubling fragments": (
        chain(12, "replyTo { NEXT } quoteOf { NEXT } repostOf { NEXT }"),
        None,
        "over 3000 selections",
    ),
    "nested pages": (nested_followers(100), None, "costs"),
    "nested pages by variable": ("query ($n: Int) " + nested_followers("$n"), {"n": 50}, "costs"),
    "nested pages by default": ("query ($n: Int = 50) " + nested_followers("$n"), None, "costs"),
    "nested ancestors": (chain(3, "ancestors { NEXT }"), None, "costs"),
    "pages under mentions": (
        chain(2, "entities { user { posts(first: 2) { edges { node { NEXT } } } } }"),
        None,
        "costs",
    ),
    "many schemas": (
        "{"
        + " ".join(
            f"a{n}: __schema {{ types {{ fields {{ args {{ name }} }} }} }}" for n in range(40)
        )
        + "}",
        None,
        "costs",
    ),
    "variable depth": (POST, {"m": nest(500)}, "more than 32 levels"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_in_little_memory(case):
    query, variables, reason = TOO_MUCH[case]
    tracemalloc.start()
    try:
        error = refusal(query, variables)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert error["extensions"] == {"code": "QUERY_TOO_COMPLEX"}
    assert reason in error["message"]
    assert peak < 8 * 2**20


@pytest.mark.parametrize(
    ("query", "variables"),
    [
        (on_post("replyTo { " * 13 + "id" + " }" * 13), None),
        (on_post(" ".join(f"a{n}: id" for n in range(50))), None),
        (on_post("id " * 50), None),
        (chain(40, "NEXT NEXT"), None),
        ("query ($n: Int) " + nested_followers("$n"), {"n": 10}),
        (POST, {"m": nest(31)}),
    ],
    ids=["depth", "aliases", "repeats", "fragments", "pages", "variable depth"],
)
def test_up_to_the_limits_is_accepted(query, variables):
    assert ENGINE.prepare(OperationRequest(query, variables)).name is None


@pytest.mark.parametrize(
    ("query", "variables", "cost"),
    [
        ("{ homeTimeline(first: 50) { edges { node { text author { handle } } } } }", None, 160),
        ("{ homeTimeline { edges { cursor } } }", None, 30),
        ("{ homeTimeline { edges { cursor } edges { a: cursor } } }", None, 50),
        ("{ homeTimeline(first: null, last: 70) { edges { cursor } } }", None, 80),
        ("{ homeTimeline(first: -5) { edges { cursor } } }", None, 11),
        ("{ homeTimeline(first: 2000000000) { edges { cursor } } }", None, 110),
        ("query ($n: Int = 3) { homeTimeline(last: $n) { edges { cursor } } }", None, 13),
        ("query ($n: Int = 3) { homeTimeline(last: $n) { edges { cursor } } }", {"n": None}, 30),
        (on_post("ancestors { media { url } entities { user { id } } }"), None, 11 + 40 * 25),
    ],
)
def test_cost_is_as_the_manual_says(query, variables, cost):
    assert f"costs {cost}," in refusal(query, variables, FREE_OF_CHARGE)["message"]


def test_a_cached_document_is_costed_again_for_new_variables():
    query = "query ($n: Int) " + nested_followers("$n")
    ENGINE.prepare(OperationRequest(query, {"n": 1}))
    assert refusal(query, {"n": 100})["extensions"]["code"] == "QUERY_TOO_COMPLEX"


def test_a_cycle_of_fragments_is_named():
    for body in ("...F", "replyTo { ...F }"):
        error = refusal(on_post("...F", f"fragment F on Post {{ {body} }}"))
        assert error["message"] == "Cannot spread fragment 'F' within itself."


async def test_introspection_passes_even_under_a_low_depth_limit():
    query = get_introspection_query(True, True, True, True, True)
    response = (
        await build_engine(Settings(max_depth=3)).prepare(OperationRequest(query)).execute(None)
    )
    assert list(response) == ["data"]
    assert "Post" in [type_["name"] for type_ in response["data"]["__schema"]["types"]]


async def test_endless_new_documents_stay_within_the_cache_setting():
    engine = build_engine(Settings(document_cache_bytes=800_000))
    invent_results(engine.schema._schema)

    async def run(number):
        query = chain(3, "id replyTo { NEXT } quoteOf { NEXT }", f"a{number}: text")
        await engine.prepare(OperationRequest(query)).execute((number, 0))

    await run(0)
    tracemalloc.start()
    try:
        for number in range(1, 30):
            await run(number)
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # All of them would be twice as much.
    assert 200_000 < kept < 900_000
