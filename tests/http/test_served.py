"""Against a real server process."""

import json
import socket

import httpx
import pytest

from fanline.server.head_limit import MAX_HEAD_BYTES
from tests.http.calls import TRIVIAL
from tests.support.node import run_node
from tests.support.processes import serve
from tests.support.stack import eventually
from tests.support.world import SERVICE_KEY


@pytest.fixture(scope="module")
def api(make_settings):
    with serve(make_settings(), log_level="debug") as api:
        yield api


def logged_line(api, request_id):
    eventually(lambda: request_id in api.logs())
    [line] = [line for line in api.logs().splitlines() if request_id in line]
    return json.loads(line)


async def test_every_audit_of_graphql_http_passes(api):
    results = json.loads(await run_node("audit.mjs", api.graphql_url))
    assert len(results) >= 60
    assert [result for result in results if result["status"] != "ok"] == []


def test_a_request_is_logged_under_the_id_that_the_client_gets(api):
    request = {"query": "query Mine { homeTimeline { liveCursor } }"}
    response = httpx.post(api.graphql_url, json=request)
    line = logged_line(api, response.headers["X-Request-Id"])
    expected = {"path": "/graphql", "status": 200, "operation": "Mine", "code": "UNAUTHENTICATED"}
    assert {name: line[name] for name in expected} == expected
    assert (line["event"], line["level"], line["timestamp"][-1]) == ("request", "info", "Z")


def test_a_clients_id_is_kept_only_if_well_formed(api):
    with httpx.Client() as client:
        for sent, is_kept in [("Root=1-5f.a_b:c", True), ('a" b', False), ("a" * 129, False)]:
            response = client.post(api.graphql_url, json=TRIVIAL, headers={"X-Request-Id": sent})
            assert (response.headers["X-Request-Id"] == sent) is is_kept


def test_endless_headers_are_cut_off(api):
    with socket.create_connection(("127.0.0.1", api.port), timeout=30) as connection:
        head = b"POST /graphql HTTP/1.1\r\nX-Filler: "
        connection.sendall(head.ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert connection.recv(4096).startswith(b"HTTP/1.1 431")
    long_body = json.dumps(TRIVIAL).ljust(2 * MAX_HEAD_BYTES)
    headers = {"Content-Type": "application/json"}
    assert httpx.post(api.graphql_url, content=long_body, headers=headers).status_code == 200


def test_no_secret_is_logged(api):
    credentials = {"handle": "secretive", "password": "hunter2hunter2"}
    sign_up = "mutation ($input: SignUpInput!) { signUp(input: $input) { token } }"
    with httpx.Client() as client:
        request = {"query": sign_up, "variables": {"input": credentials}}
        token = client.post(api.graphql_url, json=request).json()["data"]["signUp"]["token"]
        client.get(api.graphql_url, params=request | {"variables": json.dumps(credentials)})
        for secret in (token, token + "x", SERVICE_KEY):
            headers = {"Authorization": f"Bearer {secret}"}
            last = client.post(api.graphql_url, json=request, headers=headers)
    logged_line(api, last.headers["X-Request-Id"])
    assert not [secret for secret in ("hunter2", token, SERVICE_KEY) if secret in api.logs()]
