"""A running log with users of its own, whose feed is Fanline's. docs/backend.md says how to run it.

Only this backend writes runs, so nobody can forge one. Browsers may reply and react, and the
backend hears of each like.
"""

import hashlib
import os
import secrets
import sqlite3
import time
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import httpx
import jwt
import uvicorn
from pydantic import BaseModel, Field, ValidationError
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

GRAPHQL_URL = os.environ["FANLINE_URL"] + "/graphql"
SERVICE_KEY = os.environ["FANLINE_SERVICE_KEY"]
JWT_SECRET = os.environ["FANLINE_JWT_SECRET"]
WEBHOOKS = Webhook(os.environ["FANLINE_WEBHOOK_SECRET"])

UPSERT_USER = "mutation ($input: UpsertUserInput!) { upsertUser(input: $input) { __typename } }"
CREATE_POST = "mutation ($input: CreatePostInput!) { createPost(input: $input) { __typename } }"

# None of Fanline's ids is stored: runners and runs go by these tables' own.
database = sqlite3.connect(os.environ.get("DATABASE", ":memory:"), isolation_level=None)
database.executescript("""
    CREATE TABLE IF NOT EXISTS runners (id TEXT PRIMARY KEY, name TEXT, cookie_hash TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, runner TEXT, km REAL);
    CREATE TABLE IF NOT EXISTS cheers (run TEXT, fan TEXT, PRIMARY KEY (run, fan));
""")


class Runner(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=50)]


class Run(BaseModel):
    km: Annotated[float, Field(gt=0, le=1000)]


async def fanline(query: str, input: dict[str, Any], as_user: str | None = None) -> None:
    headers = {"Authorization": f"Bearer {SERVICE_KEY}"}
    if as_user:
        headers["Fanline-As-User"] = quote(as_user, safe="")
    async with httpx.AsyncClient(headers=headers) as http:
        answer = await http.post(GRAPHQL_URL, json={"query": query, "variables": {"input": input}})
    if errors := answer.json().get("errors"):
        raise HTTPException(502, errors[0]["message"])


def digest(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()


def signed_in(request: Request) -> str:
    cookie_hash = digest(request.cookies.get("runner", ""))
    for (runner,) in database.execute(
        "SELECT id FROM runners WHERE cookie_hash = ?", [cookie_hash]
    ):
        return str(runner)
    raise HTTPException(401, "Join first.")


async def join(request: Request) -> Response:
    name = Runner.model_validate_json(await request.body()).name
    runner, cookie = f"runner-{secrets.token_hex(8)}", secrets.token_urlsafe()
    await fanline(UPSERT_USER, {"externalId": runner, "displayName": name})
    database.execute("INSERT INTO runners VALUES (?, ?, ?)", [runner, name, digest(cookie)])
    response = Response(status_code=204)
    response.set_cookie("runner", cookie, httponly=True, samesite="strict")
    return response


async def token(request: Request) -> Response:
    """Needs no call to Fanline."""
    now = int(time.time())
    claims = {"sub": signed_in(request), "iat": now, "exp": now + 600}
    signed = jwt.encode(claims | {"fanline_scopes": ["REPLY", "REACT"]}, JWT_SECRET, "HS256")
    return JSONResponse({"url": GRAPHQL_URL, "token": signed})


async def log_run(request: Request) -> Response:
    runner, km = signed_in(request), Run.model_validate_json(await request.body()).km
    run = f"run-{secrets.token_hex(8)}"
    database.execute("INSERT INTO runs VALUES (?, ?, ?)", [run, runner, km])
    # With `externalId`, sending it again would make no second post.
    await fanline(CREATE_POST, {"text": "", "metadata": {"km": km}, "externalId": run}, runner)
    return Response(status_code=204)


async def hear(request: Request) -> Response:
    try:
        message = WEBHOOKS.verify(await request.body(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        raise HTTPException(401, "This is not from Fanline.") from None
    if message["type"] == "LIKED":
        event = message["data"]
        # A webhook may come twice, and the table's key makes that harmless.
        database.execute(
            "INSERT OR IGNORE INTO cheers SELECT id, ? FROM runs WHERE id = ?",
            [event["actor"]["externalId"], event["post"]["externalId"]],
        )
    return Response(status_code=204)


async def cheers(request: Request) -> Response:
    rows = database.execute(
        """SELECT name, km FROM cheers JOIN runs ON runs.id = run JOIN runners ON runners.id = fan
           WHERE runner = ?""",
        [signed_in(request)],
    )
    return JSONResponse([f"{name} cheered your {km:g} km." for name, km in rows])


async def page(request: Request) -> Response:
    return FileResponse(Path(__file__).with_name("page.html"))


async def bad_input(request: Request, error: Exception) -> Response:
    return Response(str(error), 400, media_type="text/plain")


app = Starlette(
    routes=[
        Route("/", page),
        Route("/join", join, methods=["POST"]),
        Route("/token", token, methods=["POST"]),
        Route("/runs", log_run, methods=["POST"]),
        Route("/cheers", cheers),
        Route("/webhooks", hear, methods=["POST"]),
    ],
    exception_handlers={ValidationError: bad_input},
)

if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ.get("PORT", "3000")))
