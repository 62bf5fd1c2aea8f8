"""The example backends, run as the manual says, against real servers."""

import os
import sys
from pathlib import Path

import httpx

from fanline.tools.local.child import Child
from fanline.tools.local.ports import free_port
from tests.support.processes import serve
from tests.support.world import SERVICE_KEY

EXAMPLES = Path(__file__).parents[2] / "examples"


class Backend(Child):
    def __init__(self, log, port, fanline_url, program="own_users/backend.py", **variables):
        super().__init__(log)
        self.program = EXAMPLES / program
        self.variables = variables | {
            "PORT": str(port),
            "FANLINE_URL": fanline_url,
            "FANLINE_SERVICE_KEY": SERVICE_KEY,
        }

    def command(self):
        return [sys.executable, str(self.program)]

    def spawn_options(self):
        return {"env": os.environ | self.variables}

    def is_ready(self):
        return "Uvicorn running" in self.logs()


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
