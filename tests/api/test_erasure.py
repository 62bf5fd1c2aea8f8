"""What is deleted goes from view at once, and from the stores when the worker has run."""

from fanline.stores.postgres.tables.base import Base

SECRET = "zebra-sized secret"
COUNTS = "likeCount replyCount repostCount"


async def _contents(redis, key):
    if await redis.type(key) == b"stream":
        return repr(await redis.xrange(key)).encode()
    return await redis.get(key) or b""


async def stores_holding(world, words):
    """The tables, and the keys of the cache, in which the words appear."""
    found = set()
    for table in Base.metadata.tables:
        query = f"SELECT 1 FROM {table} AS t WHERE strpos(CAST(t AS text), :words) > 0"
        if await world.sql(query, words=words):
            found.add(table)
    async for key in world.cache_redis.scan_iter():
        if words.encode() in key + await _contents(world.cache_redis, key):
            found.add("cache")
    return found


async def test_a_deleted_posts_text_is_in_no_table_and_not_in_the_cache(api):
    ann, bob = await api.people("ann", "bob")
    await bob.follow(ann)
    post = await ann.post(SECRET, idempotencyKey="k", metadata=SECRET)
    await bob.repost(post)
    await bob.quote(post, "look")
    await api.settle()
    await bob.home()
    assert await stores_holding(api.world, SECRET) == {"posts", "cache"}

    await ann.delete(post)

    assert await stores_holding(api.world, SECRET) == set()
    await api.settle()
    assert await bob.read_user(bob, "postCount") == {"postCount": 1}


async def test_deleting_an_account_erases_it_and_mends_other_peoples_counts(api):
    ann, bob = await api.people("ann", "bob")
    await ann.update_profile(bio=SECRET)
    await ann.follow(bob)
    await bob.follow(ann)
    by_bob = await bob.post("stays")
    await ann.like(by_bob)
    await ann.repost(by_bob)
    await bob.repost(await ann.reply(by_bob, SECRET))
    await api.settle()
    assert list((await bob.read_post(by_bob, COUNTS)).values()) == [1, 1, 1]
    assert len(await bob.home()) > 1

    assert await ann.delete_account() == ann.id
    assert await bob.home() == [by_bob]
    await api.settle()

    assert list((await bob.read_post(by_bob, COUNTS)).values()) == [0, 0, 0]
    counts = await bob.read_user(bob, "followerCount followingCount postCount")
    assert list(counts.values()) == [0, 0, 1]
    assert await stores_holding(api.world, SECRET) == set()
    assert (await api.person("ann")).id != ann.id


async def test_tokens_and_passwords_are_stored_nowhere(api):
    sign_up = f'mutation {{ signUp(input: {{handle: "ann", password: "{SECRET}"}}) {{ token }} }}'
    token = (await api.visitor.get(sign_up))["token"]
    assert await api.client(token).get("{ viewer { user { id } } }")

    assert await stores_holding(api.world, token) == set()
    assert await stores_holding(api.world, SECRET) == set()
    assert await stores_holding(api.world, "$argon2id$") == {"users"}
