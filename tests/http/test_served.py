"""Against a real server process."""

import json
import re
import socket
from pathlib import Path

import httpx
import pytest
from graphql import build_schema, is_scalar_type, specified_scalar_types

from fanline.server.http_protocol import MAX_HEAD_BYTES
from fanline.usecases.sessions import create_session
from tests.http.calls import TRIVIAL
from tests.support.node import run_node
from tests.support.processes import serve
from tests.support.stack import eventually
from tests.support.world import SERVICE_KEY

ROOT = Path(__file__).parents[2]
CLIENTS = (ROOT / "docs/clients.md").read_text()
SCHEMA = build_schema((ROOT / "schema.graphql").read_text())


@pytest.fixture(scope="module")
def api(make_settings):
    with serve(make_settings(), log_level="debug", signup="false") as api:
        yield api


def logged_line(api, request_id):
    eventually(lambda: request_id in api.logs())
    [line] = [line for line in api.logs().splitlines() if request_id in line]
    return json.loads(line)


async def test_every_audit_of_graphql_http_passes(api):
    results = json.loads(await run_node("audit.mjs", api.graphql_url))
    assert len(results) >= 60
    assert [result for result in results if result["status"] != "ok"] == []


async def test_urql_gets_json_and_the_manuals_keys_suit_graphcache(api, world):
    session = await create_session(world.services, await world.account("urql"))
    keys = re.search(r"```js\n(.*?)```", CLIENTS, re.DOTALL)[1]
    printed = await run_node("urql_client.mjs", api.graphql_url, session.token, keys)
    assert json.loads(printed) == {
        "errors": [],
        "texts": ["안녕 #urql"] * 30,
        "refusal": "BAD_USER_INPUT",
        "types": ["application/graphql-response+json"],
        "warnings": [],
    }


def test_the_manual_gives_a_type_for_every_custom_scalar():
    stated = json.loads(re.search(r'{ "scalars": .*', CLIENTS)[0])["scalars"]
    scalars = {name for name, type_ in SCHEMA.type_map.items() if is_scalar_type(type_)}
    assert scalars - stated.keys() <= specified_scalar_types.keys()


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_apollo_persists_a_query_after_a_miss_with_status_200(api, method):
    assert json.loads(await run_node("apollo_client.mjs", api.graphql_url, method)) == {
        "results": [{"user": None}] * 2,
        "exchanges": [[method, "hash", 200], ["POST", "text", 200], [method, "hash", 200]],
    }


def test_a_misspelt_setting_is_in_the_log(api):
    line = logged_line(api, "FANLINE_SIGNUP")
    assert line["level"] == "warning"
    assert "FANLINE_SIGN_UP" in line["event"]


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
