"""A response is refused before its memory is taken, and unread ones are counted."""

import json
import tracemalloc
from contextlib import ExitStack

from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from fanline.edge.execution.responses import encode, encode_within
from fanline.edge.execution.work import Work
from fanline.edge.limits.shares import UnreadOutput
from fanline.settings import Settings

NESTED = """{ user(handle: "ann") { posts(first: 40) { edges { node { author {
    posts(first: 40) { edges { node { FIELDS } } } } } } } } }"""
LONG_ALT = {"url": "https://example.com/a.png", "altText": "👩‍👩‍👧‍👦" * 1000}
TOO_LARGE = [
    "a" * 120_000 + ": id",
    "media { altText }",
    "a: metadata b: metadata c: metadata",
]

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**31), 2**31) | st.text() | st.just(Raw(b"[{}]")),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "b" * 300]), inner),
)


@given(values | st.just("\x01" * 1000))
def test_the_limit_is_exact(data):
    whole = encode({"data": data})
    assert encode_within({"data": data}, len(whole), 300, Work()) == whole
    assert encode_within({"data": data}, len(whole) - 1, 300, Work()) is None


async def test_aliases_alt_texts_and_metadata_are_refused_without_the_memory(api):
    (ann,) = await api.people("ann")
    post = "mutation ($input: CreatePostInput!) { createPost(input: $input) { __typename } }"
    draft = {"text": "hi", "media": [LONG_ALT], "metadata": [{}] * 1300}
    for _ in range(40):
        assert "errors" not in await api.send(post, {"input": draft}, ann.token)
    for fields in TOO_LARGE:
        tracemalloc.start()
        try:
            response = await api.send(NESTED.replace("FIELDS", fields))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert response["errors"][0]["extensions"] == {"code": "QUERY_TOO_COMPLEX"}
        assert "over 16000000 bytes" in response["errors"][0]["message"]
        assert peak < 16_000_000 + 10_000_000, "It may render up to the limit, and no further"
    within = await api.send(NESTED.replace("FIELDS", "metadata"))
    assert json.dumps(within).count("{}") == 40 * 40 * 1300


async def test_a_mutation_with_too_large_a_response_says_that_it_ran(start_api):
    api = await start_api(max_response_bytes=1024)
    (ann,) = await api.people("ann")
    mutation = f'mutation {{ {"a" * 1024}: createPost(input: {{text: "hi"}}) {{ __typename }} }}'
    response = await api.send(mutation, token=ann.token)
    assert response["data"] is None
    assert response["errors"][0]["message"].startswith("The mutation ran")
    assert len(await ann.home()) == 1


def test_slow_clients_together_fill_a_process_but_leave_others_a_megabyte():
    unread = UnreadOutput(Settings())
    with ExitStack() as held:
        for client in range(8):
            assert unread.room_for(client) == 32_000_000
            held.enter_context(unread.hold(client, 32_000_000))
        assert unread.refusal(0).code == "QUERY_TOO_COMPLEX"
        for other in ("192.0.2.1", None):
            assert unread.room_for(other) == 1_000_000
            assert unread.refusal(other).code == "SERVICE_UNAVAILABLE"
    assert unread.room_for(None) == 256_000_000
