import json
from hashlib import sha256

import pytest

from tests.http.calls import NEW_TYPE, TRIVIAL, codes, signed_in

JSON = {"Content-Type": "application/json"}
POST = "mutation ($text: String!) { createPost(input: {text: $text}) { post { text } } }"


async def test_text_in_any_script_comes_back_as_sent(client):
    alice = await signed_in(client.world, await client.world.account("alice"))
    text = '黒猫 고양이 👍🏽 "\\ </script>'
    request = {"query": POST, "variables": {"text": text}}
    # Escaped, as is, and as PowerShell saves it.
    bodies = [json.dumps(request).encode()] + [
        json.dumps(request, ensure_ascii=False).encode(codec) for codec in ("utf-8", "utf-8-sig")
    ]
    for body in bodies:
        response = await client.post("/graphql", content=body, headers=alice | JSON)
        assert response.json() == {"data": {"createPost": {"post": {"text": text}}}}
        assert response.headers["Cache-Control"] == "no-store"


async def test_malformed_requests_get_a_reason_and_a_4xx(client):
    for body, field in [
        (b"", "body"),
        (b"null", "body"),
        (b"1", "body"),
        (b'"x"', "body"),
        (b'[{"query": "{ __typename }"}]', "body"),
        (b'{"query": "\xff"}', "body"),
        (b"[" * 100_000, "body"),
        (b'{"variables": {"a": ' + b"9" * 5000 + b"}}", "body"),
        (b"{}", "query"),
        (b'{"query": 1}', "query"),
        (b'{"query": "{ __typename }", "variables": "{}"}', "variables"),
        (b'{"query": "{ __typename }", "operationName": []}', "operationName"),
    ]:
        response = await client.post("/graphql", content=body, headers=JSON)
        assert response.status_code == 400, body
        [error] = response.json()["errors"]
        assert error["extensions"] == {"code": "BAD_USER_INPUT", "field": field}


async def test_what_is_not_json_by_post_or_a_query_by_get_is_refused(client):
    for headers in [
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/json; charset=latin-1"},
        JSON | {"Content-Encoding": "gzip"},
    ]:
        response = await client.post("/graphql", content=json.dumps(TRIVIAL), headers=headers)
        assert response.status_code == 415
    response = await client.put("/graphql", json=TRIVIAL)
    assert (response.status_code, response.headers["Allow"]) == (405, "GET, POST")
    response = await client.get("/graphql", params={"query": "mutation { __typename }"})
    assert (response.status_code, response.headers["Allow"]) == (405, "POST")
    subscription = {"query": "subscription { homeTimelineEvents { liveCursor } }"}
    assert "WebSocket" in (await client.post("/graphql", json=subscription)).text


async def test_a_body_is_read_no_further_than_the_limit(make_client):
    client = await make_client(max_body_bytes=2048)
    chunks_read = 0

    async def megabyte():
        nonlocal chunks_read
        for _ in range(1024):
            chunks_read += 1
            yield b" " * 1024

    response = await client.post("/graphql", content=megabyte(), headers=JSON)
    assert (response.status_code, codes(response), chunks_read) == (413, ["QUERY_TOO_COMPLEX"], 3)
    for size, status in [(2048, 200), (2049, 413)]:
        body = json.dumps(TRIVIAL).ljust(size)
        assert (await client.post("/graphql", content=body, headers=JSON)).status_code == status
    assert (await client.get("/graphql", params={"query": "a" * 2048})).status_code == 414


async def test_a_wrong_token_is_never_anonymous(client):
    for authorization in [b"Bearer fl_wrong", b"Basic YTpi", b"Bearer", b"", b"Bearer \xff"]:
        response = await client.post(
            "/graphql", json=TRIVIAL, headers={"Authorization": authorization}
        )
        assert (response.status_code, codes(response)) == (401, ["UNAUTHENTICATED"])
        assert "data" not in response.json()


async def test_the_media_type_follows_the_clients_preference(client):
    new = "application/graphql-response+json"
    for accept, media_type, status in [
        ("*/*", "application/json", 200),
        (f"{new}, application/json;q=0.9", new, 400),
        (f"{new};q=0.5, application/json", "application/json", 200),
        (f"{new};q=0", "application/json", 200),
        (f"{new};q=high", "application/json", 200),
    ]:
        response = await client.post("/graphql", json={"query": "{"}, headers={"Accept": accept})
        assert response.headers["Content-Type"] == f"{media_type}; charset=utf-8"
        assert response.status_code == status


async def test_a_persisted_query_by_get(client):
    digest = sha256(TRIVIAL["query"].encode()).hexdigest()
    by_hash = {"extensions": json.dumps({"persistedQuery": {"version": 1, "sha256Hash": digest}})}
    missing = await client.get("/graphql", params=by_hash)
    assert missing.json()["errors"][0]["message"] == "PersistedQueryNotFound"
    for parameters in (by_hash | TRIVIAL, by_hash):
        response = await client.get("/graphql", params=parameters, headers=NEW_TYPE)
        assert response.json() == {"data": {"__typename": "Query"}}


@pytest.mark.parametrize("graphiql", [True, False])
async def test_a_browser_gets_graphiql_unless_it_is_off(make_client, graphiql):
    client = await make_client(graphiql=graphiql)
    response = await client.get("/graphql", headers={"Accept": "text/html,*/*;q=0.8"})
    assert response.headers["Content-Type"].startswith("text/") is graphiql


async def test_cors_follows_the_allow_list(make_client):
    friend, stranger = "https://app.example.com", "https://example.net"
    open_to_friend, closed = await make_client(allowed_origins=friend), await make_client()
    preflight = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    for client, origin, allowed in [
        (open_to_friend, friend, friend),
        (open_to_friend, stranger, None),
        (closed, friend, None),
    ]:
        asked = await client.options("/graphql", headers=preflight | {"Origin": origin})
        assert asked.is_success is bool(allowed)
        # Also on a refusal, or the page could not read it.
        headers = {"Origin": origin, "Authorization": "Bearer wrong"}
        refused = await client.post("/graphql", json=TRIVIAL, headers=headers)
        assert refused.headers.get("Access-Control-Allow-Origin") == allowed


@pytest.mark.parametrize(
    ("accept", "answered"),
    [
        ("text/event-stream", "text/event-stream"),
        ("text/event-stream, application/json;q=0", "text/event-stream"),
        ("text/event-stream, application/json;q=0.1", "application/json"),
        ("text/event-stream, */*", "application/json"),
        ("text/event-stream;q=0", "application/json"),
    ],
)
async def test_json_is_sent_whenever_it_is_acceptable(client, accept, answered):
    for query in ["{ __typename }", "mutation { __typename }", "{ nothing }"]:
        response = await client.post("/graphql", json={"query": query}, headers={"Accept": accept})
        assert response.headers["Content-Type"].startswith(answered)
