"""Three primaries and a replica as the cache."""

import pytest
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from fanline.stores.cache import keys
from fanline.tools.local.ports import HOST, free_port
from fanline.tools.local.redis import CACHE_CONFIG, RedisServer
from tests.support.crowd import crowd_of
from tests.support.deployment import redis_command, stores, together, until

PASSWORD = "the-same-on-every-node"
THIRDS = [(0, 5460), (5461, 10_922), (10_923, 16_383)]


def cluster(node, *command):
    return redis_command(node, "CLUSTER", *command)


def owner_of(key, nodes):
    slot = key_slot(key)
    ranges = cluster(next(node for node in nodes if node.is_running), "SLOTS")
    (port,) = (primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
    return next(node for node in nodes if node.port == port)


def home_key(person):
    return keys.home_list(int(person.id.removeprefix("u")))


@pytest.fixture(scope="module")
async def deployment():
    async with stores() as deployment:
        yield deployment


@pytest.fixture(scope="module")
async def nodes(deployment):
    """The last is a replica of the first."""
    config = CACHE_CONFIG | {
        "cluster-enabled": "yes",
        "cluster-node-timeout": 2000,
        # However old the replica's data, it may take over.
        "cluster-replica-validity-factor": 0,
        "masterauth": PASSWORD,
        "repl-diskless-sync-delay": 0,
    }
    nodes = [
        deployment.own(
            RedisServer(
                deployment.folder / f"node-{number}",
                password=PASSWORD,
                config=config | {"cluster-port": free_port()},
            )
        )
        for number in range(4)
    ]
    await together(*(node.start for node in nodes))
    for epoch, (node, third) in enumerate(zip(nodes, THIRDS, strict=False), 1):
        cluster(node, "SET-CONFIG-EPOCH", epoch)
        cluster(node, "ADDSLOTSRANGE", *third)
    for place, node in enumerate(nodes):
        for other in nodes[:place]:
            cluster(node, "MEET", HOST, other.port, other.config["cluster-port"])
    await until(lambda: all(b"state:ok" in cluster(node, "INFO") for node in nodes), "the cluster")
    cluster(nodes[3], "REPLICATE", cluster(nodes[0], "MYID"))
    await until(lambda: is_following(nodes[3]), "the replica")
    return nodes


def is_following(replica):
    return redis_command(replica, "INFO").get("master_link_status") == "up"


@pytest.fixture(scope="module")
async def crowd(deployment, nodes):
    # The URL names the very node that will be killed.
    await deployment.start_parts(cache_url=nodes[0].url)
    async with crowd_of(deployment) as crowd:
        yield crowd


def test_timelines_are_spread_evenly_over_any_number_of_nodes():
    slots = [key_slot(keys.home_list(account_id)) for account_id in range(25_600)]
    for count in (3, 10, 32):
        owners = [slot * count // REDIS_CLUSTER_HASH_SLOTS for slot in slots]
        assert max(map(owners.count, range(count))) < 1.1 * len(slots) / count


async def test_every_primary_takes_a_share_and_slots_can_move(crowd, nodes):
    key = home_key(crowd.people[0])
    source = owner_of(key, nodes)
    target = next(node for node in nodes[1:3] if node is not source)
    slot, source_id, target_id = key_slot(key), cluster(source, "MYID"), cluster(target, "MYID")

    async with crowd.busy():
        await crowd.progress(15)
        await crowd.people[0].page()
        assert all(redis_command(node, "DBSIZE") > 0 for node in nodes)
        cluster(target, "SETSLOT", slot, "IMPORTING", source_id)
        cluster(source, "SETSLOT", slot, "MIGRATING", target_id)
        moving = cluster(source, "GETKEYSINSLOT", slot, 100)
        assert key in moving
        migrate = ("MIGRATE", HOST, target.port, "", 0, 5000, "AUTH", PASSWORD, "KEYS", *moving)
        redis_command(source, *migrate)
        await crowd.post(crowd.people[0])
        await crowd.progress(10)
        assert "errorstat_ASK" in redis_command(source, "INFO", "errorstats")
        for node in dict.fromkeys([target, source, *nodes[:3]]):
            cluster(node, "SETSLOT", slot, "NODE", target_id)
        await crowd.progress(10)
    assert redis_command(target, "EXISTS", key)
    assert "the cache is away" not in crowd.deployment.apis[0].logs()
    await crowd.check()


async def test_a_promoted_replica_with_older_data_is_not_believed(crowd, nodes):
    deployment, primary, replica = crowd.deployment, nodes[0], nodes[3]
    ann, bob = await crowd.newcomer(), await crowd.newcomer()
    while owner_of(home_key(ann), nodes) is not primary:
        ann = await crowd.newcomer()
    await ann.follow(bob)
    earlier = await bob.post("The replica has this")
    await deployment.drained()
    assert await ann.home() == [earlier]
    await until(lambda: cluster(replica, "COUNTKEYSINSLOT", key_slot(home_key(ann))), "her list")

    async with crowd.busy():
        redis_command(replica, "CONFIG SET", "masterauth", "wrong")
        redis_command(primary, "CLIENT", "KILL", "TYPE", "replica")
        later = await bob.post("The replica misses this")
        await deployment.drained()
        await together(primary.kill)
        await until(lambda: crowd.gateway.stores_are(cache="down"), "the primary to be missed")
        await crowd.progress()
        await until(lambda: crowd.gateway.stores_are(cache="up"), "the failover")
        assert redis_command(replica, "ROLE")[0] == b"master"
        assert await ann.home() == [later, earlier]
        await crowd.progress()
    await crowd.check()
