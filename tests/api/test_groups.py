import asyncio

from tests.api.test_erasure import SECRET, stores_holding
from tests.support.people import Refused, nodes, refusal

LARGEST = """query ($after: String) {
  groups(first: 2, after: $after) { edges { node { key } } pageInfo { endCursor } } }"""
ADD_MEMBERS = """
    WITH added AS (
        INSERT INTO users (handle) SELECT CAST(:key AS text) || generate_series(1, :size)
        RETURNING id
    ) INSERT INTO group_members SELECT added.id, groups.id FROM added, groups WHERE key = :key"""


async def test_joining_brings_the_history_home_and_leaving_takes_it_away(api):
    ann, bob, fan = await api.people("ann", "bob", "fan")
    await fan.follow(ann)
    await ann.protect()
    await ann.upsert_group("park")
    post = await ann.post("#cats", groupKey="park")
    reply = await ann.post("re", replyToId=post, groupKey="ignored")
    await api.settle()
    assert await bob.home() == []
    assert await api.visitor.feed("group:park") == [post]
    assert await api.visitor.read_post(reply, "group { key }") == {"group": {"key": "park"}}
    for attempt in (bob.post("x", groupKey="park"), bob.reply(post, "x"), ann.repost(post)):
        assert (await refusal(attempt)).code == "FORBIDDEN"
    for key in ("home", "public", "tag:cats", f"user:{ann.id}"):
        assert await fan.feed(key) == []
    assert await fan.read_user(ann, "postCount") == {"postCount": 0}

    await bob.join("park")
    assert await bob.home() == [post]
    await bob.leave("park")
    assert await bob.home() == []


async def test_only_admins_run_a_group_and_the_last_one_stays(api):
    ann, bob = await api.people("ann", "bob")
    made = await ann.upsert_group("park", "name access viewerRole memberCount")
    assert list(made.values()) == ["park", "OPEN", "ADMIN", 1]
    await bob.join("park")

    assert (await refusal(bob.upsert_group("park", name="mine"))).code == "CONFLICT"
    for attempt in (
        bob.set_role("park", bob, "ADMIN"),
        bob.on_group("deleteGroup", "park"),
        ann.leave("park"),
        ann.set_role("park", ann, "MEMBER"),
    ):
        assert (await refusal(attempt)).code == "FORBIDDEN"
    await ann.set_role("park", bob, "ADMIN")
    await ann.leave("park")
    await ann.join("park")
    admins = await ann.read_group("park", "members(role: ADMIN) { edges { node { id } } }")
    assert nodes(admins["members"]) == [bob.id]
    await api.service.set_role("park", bob, None)
    assert await ann.read_group("park", "memberCount") == {"memberCount": 1}
    await api.service.upsert_group("park", access="CLOSED")
    assert (await refusal(api.service.upsert_group("park", access="OPEN"))).field == "access"


async def test_a_change_of_role_can_name_the_role_that_it_starts_from(api):
    ann, bob = await api.people("ann", "bob")
    await ann.upsert_group("club", access="CLOSED")

    assert (await refusal(ann.set_role("club", bob, "ADMIN", "ifRole: MEMBER"))).code == "CONFLICT"
    assert await bob.read_group("club") is None
    await ann.set_role("club", bob, "MEMBER", "ifRole: null")
    for _ in range(2):
        await ann.set_role("club", bob, "ADMIN", "ifRole: MEMBER")
    assert (await refusal(ann.set_role("club", bob, "MEMBER", "ifRole: null"))).code == "CONFLICT"
    assert await bob.read_group("club", "viewerRole") == {"viewerRole": "ADMIN"}


async def test_nobody_strands_a_closed_group_by_leaving_it(api):
    ann = await api.person("ann")
    await ann.upsert_group("park")
    await ann.upsert_group("club", access="CLOSED")
    await api.service.upsert_group("course", access="CLOSED")
    await api.service.set_role("course", ann)

    for attempt in (ann.leave("club"), ann.set_role("club", ann, None)):
        assert "Delete it instead" in (await refusal(attempt)).message
    for key in ("park", "course"):
        await ann.leave(key)
        assert await api.service.read_group(key, "memberCount") == {"memberCount": 0}


async def test_the_oldest_member_succeeds_a_last_admin_whose_account_is_deleted(api):
    ann, gone, banned, bob, cy = everyone = await api.people("ann", "gone", "banned", "bob", "cy")
    admins = {"alone": [ann], "shared": [ann, cy], "both": [ann, gone], "unrun": []}
    for key in admins:
        await api.service.upsert_group(key)
        for person in everyone:
            await api.service.set_role(key, person, "ADMIN" if person in admins[key] else "MEMBER")
    await api.service.suspend(banned)
    assert await bob.read_group("alone", "viewerRole") == {"viewerRole": "MEMBER"}

    await ann.delete_account()
    await gone.delete_account()
    await api.settle()

    for key, heirs in {"alone": [bob], "shared": [cy], "both": [bob], "unrun": []}.items():
        group = await bob.read_group(key, "members(role: ADMIN) { edges { node { id } } }")
        assert nodes(group["members"]) == [each.id for each in heirs], key
    assert await bob.read_group("alone", "viewerRole") == {"viewerRole": "ADMIN"}


async def test_settings_limit_who_makes_groups_and_how_many_one_joins(start_api):
    api = await start_api(user_groups=False, group_cap=1)
    ann = await api.person("ann")

    assert (await refusal(ann.upsert_group("mine"))).code == "FORBIDDEN"
    assert (await refusal(api.service.upsert_group("Not a key"))).field == "key"
    for key in ("a", "b"):
        await api.service.upsert_group(key)
    await ann.join("a")
    assert "1 groups at most" in (await refusal(ann.join("b"))).message


async def test_open_groups_are_listed_by_size(api):
    people = await api.people("a", "b", "c")
    for size, key in enumerate(("empty", "one", "two", "closed")):
        await api.service.upsert_group(key, access="CLOSED" if key == "closed" else "OPEN")
        for person in people[:size]:
            await api.service.set_role(key, person)

    first = await people[0].get(LARGEST)
    second = await people[0].get(LARGEST, after=first["pageInfo"]["endCursor"])

    assert nodes(first, "key") + nodes(second, "key") == ["two", "one", "empty"]


async def test_a_post_that_races_a_removal_is_refused_or_came_before_it(api):
    ann, bob = await api.people("ann", "bob")
    await ann.upsert_group("club", access="CLOSED")
    for _ in range(10):
        await ann.set_role("club", bob)
        _, start = await api.service.events()
        made, _ = await asyncio.gather(
            bob.post("x", groupKey="club"), ann.set_role("club", bob, None), return_exceptions=True
        )
        kinds = [event["kind"] for event in (await api.service.events(start))[0]]
        assert kinds in (["POST_CREATED", "GROUP_LEFT"], ["GROUP_LEFT"])
        assert len(kinds) == 2 or (isinstance(made, Refused) and made.code == "NOT_FOUND")


async def test_posting_and_deleting_cost_the_same_in_a_large_group(api):
    ann = await api.person("ann")
    costs = []
    for key, size in (("first", 10), ("small", 10), ("large", 1000)):
        await ann.upsert_group(key)
        await api.world.sql(ADD_MEMBERS, size=size, key=key)
        await api.settle()
        async with api.work() as posting:
            await ann.post("hello", groupKey=key)
            await api.settle()
        async with api.work() as deleting:
            await ann.on_group("deleteGroup", key)
        async with api.work() as erasing:
            await api.settle()
        assert erasing["rows"] > size, "A worker's work is counted"
        assert posting["cache writes"]
        costs.append((posting, deleting))

    assert costs[1] == costs[2]


async def test_deleting_a_group_hides_it_at_once_and_erases_it_later(api):
    ann, bob = await api.people("ann", "bob")
    await ann.upsert_group("park", name=SECRET)
    await bob.join("park")
    post = await ann.post(SECRET, groupKey="park")
    await bob.reply(post, SECRET)
    await bob.like(post)
    await api.settle()
    assert await bob.home() == [post]

    await ann.on_group("deleteGroup", "park")
    await bob.upsert_group("park")

    assert await bob.home() == await bob.feed("group:park") == await ann.bell() == []
    assert await ann.read_post(post) is None
    await api.settle()
    assert await stores_holding(api.world, SECRET) == set()
    assert await api.world.sql("SELECT 1 FROM group_posts UNION SELECT 1 FROM likes") == []


async def test_erasing_an_account_takes_its_memberships_and_group_posts(api):
    ann, bob = await api.people("ann", "bob")
    await ann.upsert_group("park")
    await bob.join("park")
    await bob.post(SECRET, groupKey="park")

    await bob.delete_account()
    await api.settle()

    assert await ann.read_group("park", "memberCount") == {"memberCount": 1}
    assert await stores_holding(api.world, SECRET) == set()
