import pytest

from fanline.edge.limits import counters
from tests.http.calls import TRIVIAL, codes, signed_in
from tests.support.world import SERVICE_KEY


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not look like a frozen Redis."""
    monkeypatch.setattr(counters, "TIMEOUT_SECONDS", 30)


async def statuses(client, count, headers=None):
    responses = [await client.post("/graphql", json=TRIVIAL, headers=headers) for _ in range(count)]
    return [response.status_code for response in responses]


async def test_two_processes_share_an_accounts_requests(make_client):
    one, two = [await make_client(rate_limits="request.account=3/1h") for _ in range(2)]
    alice, bob = [await signed_in(one.world, n) for n in await one.world.accounts("alice bob")]
    assert await statuses(one, 2, alice) + await statuses(two, 2, alice) == [200, 200, 200, 429]
    refused = await one.post("/graphql", json=TRIVIAL, headers=alice)
    assert refused.json()["errors"][0]["extensions"] == {
        "code": "RATE_LIMITED",
        "retryAfterSeconds": int(refused.headers["Retry-After"]),
    }
    assert await statuses(two, 1, bob) == [200]


async def test_wrong_tokens_count_and_the_service_key_does_not(make_client):
    client = await make_client(rate_limits="request=2/1h")
    assert await statuses(client, 3, {"Authorization": "Bearer guess"}) == [401, 401, 429]
    assert await statuses(client, 5, {"Authorization": f"Bearer {SERVICE_KEY}"}) == [200] * 5


@pytest.mark.parametrize(("proxies", "second"), [("", 429), ("127.0.0.1", 200)])
async def test_a_forwarded_address_helps_only_behind_a_trusted_proxy(make_client, proxies, second):
    client = await make_client(rate_limits="request=1/1h", trusted_proxies=proxies)
    assert await statuses(client, 2, {"X-Forwarded-For": "203.0.113.1"}) == [200, 429]
    assert await statuses(client, 1, {"X-Forwarded-For": "203.0.113.2"}) == [second]


@pytest.mark.parametrize(
    ("action", "kind", "field"),
    [
        ("post", "mutation", 'createPost(input: {text: "#"})'),
        ("post", "mutation", 'repost(postId: "POST")'),
        ("like", "mutation", 'like(postId: "POST")'),
        ("follow", "mutation", 'follow(userId: "USER")'),
        ("block", "mutation", 'block(userId: "USER")'),
        ("search", "query", 'searchUsers(query: "bob")'),
        ("sign_up", "mutation", 'signUp(input: {handle: "new#", password: "long enough"})'),
        ("sign_in", "mutation", 'signIn(input: {handle: "carol", password: "long enough"})'),
    ],
)
async def test_each_alias_counts(make_client, action, kind, field):
    limited, free = await make_client(rate_limits=f"{action}=3/1h"), await make_client()
    world = limited.world
    alice, bob = await world.accounts("alice bob")
    field = field.replace("USER", f"u{bob}").replace("POST", f"p{await world.post(bob):019}")
    sign_up = 'mutation { signUp(input: {handle: "carol", password: "long enough"}) { token } }'
    await free.post("/graphql", json={"query": sign_up})
    headers = await signed_in(world, alice)

    async def outcome(numbers):
        fields = (f"a{n}: {field.replace('#', str(n))} {{ __typename }}" for n in numbers)
        query = f"{kind} {{ {' '.join(fields)} }}"
        return codes(await limited.post("/graphql", json={"query": query}, headers=headers))

    assert await outcome([1, 2]) == []
    assert await outcome([3, 4]) == ["RATE_LIMITED"]
