"""However a query spells its selection, what it selects has been loaded."""

import gc

import pytest
from graphql import get_named_type, is_leaf_type

from fanline.resolvers import selection
from fanline.resolvers.root import build_schema
from fanline.settings import Settings


@pytest.fixture
async def quoting(api):
    ann, bob = await api.people("ann", "bob")
    original = await bob.post("original")
    await ann.like(original)
    return ann, await ann.quote(original, "look @bob")


async def test_each_field_works_when_it_is_the_only_one_selected(quoting):
    ann, quote = quoting
    types = build_schema(Settings())._schema.type_map

    for type_name, read, subject in ("Post", ann.read_post, quote), ("User", ann.read_user, ann):
        fields = {
            name: name if is_leaf_type(get_named_type(field.type)) else f"{name} {{ __typename }}"
            for name, field in types[type_name].fields.items()
        }
        together = await read(subject, " ".join(fields.values()))
        for name, field in fields.items():
            assert await read(subject, field) == {name: together[name]}


async def test_aliases_fragments_and_conditions(quoting):
    ann, quote = quoting
    query = """query ($id: ID!, $counts: Boolean!) {
      node(id: $id) { ... on User { handle } ...Quote }
      node(id: $id) { ... { ... on Post { b: quoteOf { author { postCount } } } } }
    }
    fragment Quote on Post { a: quoteOf { ...Counts @include(if: $counts) text } }
    fragment Counts on Post { likes: likeCount }"""

    for counts, more in (False, {}), (True, {"likes": 1}):
        assert await ann.get(query, id=quote, counts=counts) == {
            "a": {"text": "original", **more},
            "b": {"author": {"postCount": 1}},
        }


async def test_the_same_fragment_serves_different_depths(quoting):
    ann, _ = quoting
    query = """{ homeTimeline { edges { highlights { start } node { ...P quoteOf { ...P } } } } }
    fragment P on Post { viewerHasLiked entities { user { isViewer } } }"""

    (edge,) = (await ann.get(query))["edges"]

    assert edge == {
        "highlights": [],
        "node": {
            "viewerHasLiked": False,
            "entities": [{"user": {"isViewer": False}}],
            "quoteOf": {"viewerHasLiked": True, "entities": []},
        },
    }


async def test_a_lookahead_lives_no_longer_than_its_document(start_api):
    ann = await (await start_api(document_cache_bytes=0)).person("ann")
    gc.collect()
    before = len(selection._documents)

    for number in range(10):
        await ann.read_user(ann, f"alias{number}: handle")
    gc.collect()

    assert len(selection._documents) <= before
