"""The example backends, run as the manual says, against real servers."""

import httpx

from fanline.tools.local.ports import free_port
from tests.support.examples import Backend
from tests.support.processes import serve


def test_the_backend_hands_its_page_a_token_that_works_from_its_origin(world, tmp_path):
    port = free_port()
    origin = f"http://127.0.0.1:{port}"

    with (
        serve(world.settings, allowed_origins=[origin], sign_up=False) as fanline,
        Backend(tmp_path / "backend.log", port, fanline.url),
        httpx.Client(base_url=origin, headers={"Origin": origin}, timeout=60) as browser,
    ):

        def visit(query):
            grant = browser.post("/feed-token").json()
            headers = {"Authorization": f"Bearer {grant['token']}"}
            response = browser.post(grant["url"], json={"query": query}, headers=headers)
            assert response.headers["Access-Control-Allow-Origin"] == origin
            return response.json()["data"]

        assert "/feed-token" in browser.get("/").text
        visit('mutation { createPost(input: {text: "はじめまして"}) { post { id } } }')
        feed = visit("{ homeTimeline { edges { node { text author { displayName } } } } }")

    assert feed["homeTimeline"]["edges"] == [
        {"node": {"text": "はじめまして", "author": {"displayName": "山田 花子"}}}
    ]
