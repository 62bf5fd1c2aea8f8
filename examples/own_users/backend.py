"""An application with users of its own, which hands each one's page a Fanline token.

    FANLINE_URL=http://127.0.0.1:8000 FANLINE_SERVICE_KEY=… python examples/own_users/backend.py

The service key stays here. The page gets a token for one user, and talks to Fanline directly.
"""

import os
from pathlib import Path
from typing import Any

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

GRAPHQL_URL = os.environ["FANLINE_URL"] + "/graphql"
SERVICE_KEY = os.environ["FANLINE_SERVICE_KEY"]

UPSERT_USER = "mutation ($user: UpsertUserInput!) { upsertUser(input: $user) { user { id } } }"
CREATE_SESSION = "mutation ($id: ID!) { createSession(userId: $id, ttlSeconds: 3600) { token } }"


def signed_in_user(request: Request) -> dict[str, str]:
    """Replace this with your own sign-in: here every visitor is the same person."""
    return {"externalId": "customer-42", "handle": "customer42", "displayName": "山田 花子"}


async def call_fanline(query: str, **variables: object) -> Any:
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {SERVICE_KEY}"}) as client:
        response = await client.post(GRAPHQL_URL, json={"query": query, "variables": variables})
    body = response.json()
    if "errors" in body:
        raise RuntimeError(f"Fanline refused: {body['errors']}")
    return body["data"]


async def feed_token(request: Request) -> Response:
    account = await call_fanline(UPSERT_USER, user=signed_in_user(request))
    session = await call_fanline(CREATE_SESSION, id=account["upsertUser"]["user"]["id"])
    return JSONResponse({"url": GRAPHQL_URL, "token": session["createSession"]["token"]})


async def page(request: Request) -> Response:
    return FileResponse(Path(__file__).with_name("page.html"))


app = Starlette(routes=[Route("/", page), Route("/feed-token", feed_token, methods=["POST"])])

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("PORT", 3000)))
