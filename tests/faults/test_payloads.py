"""A fault between a mutation's commit and its answer."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.usecases import posting, transactions
from tests.support.people import refusal

POST = 'createPost(input: {text: "hello"}) { post { likeCount } }'


@contextmanager
def failing_reads_after_the_commit(api, fault):
    reader, update_cache = api.world.services.database.reader, transactions.update_cache
    with patch.object(reader, "connection", wraps=reader.connection) as connection:

        async def then_fail(*arguments):
            await update_cache(*arguments)
            connection.side_effect = fault

        with patch.object(transactions, "update_cache", then_fail):
            yield


@pytest.mark.parametrize("fault", [DatabaseUnavailable, ZeroDivisionError])
async def test_the_error_says_that_the_mutation_ran(api, fault):
    ann, bob = await api.people("ann", "bob")
    for table, field in {
        "posts": POST,
        "follows": f'follow(userId: "{bob.id}") {{ user {{ followerCount }} }}',
    }.items():
        with failing_reads_after_the_commit(api, fault):
            refused = await refusal(ann.run(f"mutation {{ {field} }}"))
        assert refused.code == "RESULT_UNAVAILABLE"
        assert len(await api.world.sql(f"SELECT 1 FROM {table}")) == 1


async def test_so_does_that_of_a_field_inside_the_payload(api):
    ann = await api.person("ann")
    with patch("fanline.resolvers.nested.followed_tags", side_effect=DatabaseUnavailable):
        assert (await refusal(ann.follow_tag("cats"))).code == "RESULT_UNAVAILABLE"
        assert (await refusal(ann.run("{ viewer { followedTags } }"))).code == "SERVICE_UNAVAILABLE"
    assert await ann.get("{ viewer { followedTags } }") == {"followedTags": ["cats"]}


async def test_making_a_partition_is_not_the_mutations_commit(api):
    ann = await api.person("ann")
    api.world.services.database.known_partitions.clear()
    with patch.object(posting, "_insert", side_effect=DatabaseUnavailable):
        assert (await refusal(ann.post("hello"))).code == "SERVICE_UNAVAILABLE"
