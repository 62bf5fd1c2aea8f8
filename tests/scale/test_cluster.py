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
    # As behind a load balancer: these two name no host in their map of slots, or in a redirection.
    for node in nodes[:2]:
        node.config["cluster-preferred-endpoint-type"] = "unknown-endpoint"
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


async def newcomer_on(node, crowd, nodes):
    while owner_of(home_key(person := await crowd.newcomer()), nodes) is not node:
        pass
    return person


async def cached_home(person, nodes):
    """Its bytes after a read. A list that was built again in a new epoch has another stamp."""
    await person.page()
    value = redis_command(owner_of(home_key(person), nodes), "GET", home_key(person))
    assert value
    return value


async def test_a_promoted_replica_with_older_data_is_not_believed_and_other_nodes_stay_warm(
    crowd, nodes
):
    deployment, primary, replica = crowd.deployment, nodes[0], nodes[3]
    ann, bob = await newcomer_on(primary, crowd, nodes), await crowd.newcomer()
    bystander = await newcomer_on(nodes[1], crowd, nodes)
    await ann.follow(bob)
    earlier = await bob.post("The replica has this")
    await deployment.drained()
    assert await ann.home() == [earlier]
    await until(lambda: cluster(replica, "COUNTKEYSINSLOT", key_slot(home_key(ann))), "her list")
    warm = await cached_home(bystander, nodes)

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
    assert await cached_home(bystander, nodes) == warm


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
async def test_a_planned_failover_empties_only_a_node_whose_keys_may_all_be_evicted(
    crowd, nodes, policy
):
    if not nodes[0].is_running:
        await together(nodes[0].start)
    pair = (nodes[0], nodes[3])
    for node in pair:
        redis_command(node, "CONFIG SET", "masterauth", PASSWORD, "maxmemory-policy", policy)
    (replica,) = await until(lambda: list(filter(is_following, pair)), "a replica")
    (primary,) = (node for node in pair if node is not replica)
    key = next(
        key for key in (b"other:%d" % n for n in range(99)) if owner_of(key, nodes) is primary
    )
    redis_command(primary, "SET", key, "Not Fanline's")
    bystander = await newcomer_on(nodes[1], crowd, nodes)
    warm = await cached_home(bystander, nodes)

    async def has_been_met():
        identity = "{run_id}/{master_replid}".format(**redis_command(replica, "INFO"))
        known = await crowd.deployment.sql("SELECT FROM cache_nodes WHERE identity = $1", identity)
        return known and await crowd.gateway.stores_are(cache="up")

    async with crowd.busy():
        cluster(replica, "FAILOVER")
        await until(lambda: is_following(primary), "the failover")
        await until(has_been_met, "the successor to be met")
        await crowd.progress()
    await crowd.check()
    may_be_emptied = policy == "allkeys-lru"
    assert redis_command(replica, "EXISTS", key) != may_be_emptied
    assert (await cached_home(bystander, nodes) == warm) == may_be_emptied
