"""Serves the web client and GraphiQL, which `frontend_demo/bundle.py` builds into this package."""

from functools import partial
from pathlib import Path

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from fanline.settings import Settings

BUNDLE = Path(__file__).with_name("bundle")

# The routes of frontend_demo/src/App.tsx. Any other path gets the same page with status 404.
SCREENS = [
    "/",
    "/@{profile:path}",
    "/bookmarks",
    "/explore",
    "/groups",
    "/groups/{group:path}",
    "/lists",
    "/lists/{list:path}",
    "/notifications",
    "/posts/{id}",
    "/posts/{id}/likes",
    "/search",
    "/settings",
    "/settings/{tab}",
    "/sign-in",
    "/sign-up",
    "/tags/{tag}",
    "/your-groups",
]

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; font-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
)
# Avatars and media are wherever their authors keep them.
CLIENT_POLICY = _POLICY + "style-src 'self'; img-src 'self' data: https: http:"
# GraphiQL's editor writes its own style elements.
GRAPHIQL_POLICY = _POLICY + "style-src 'self' 'unsafe-inline'; img-src 'self' data:"

NOT_BUILT = """\
This copy of Fanline was installed without its web client and GraphiQL.
The API itself works: POST your queries to /graphql.

To get the pages, install Fanline again without FANLINE_BUILD_WEB=off or,
in a checkout, run: python frontend_demo/bundle.py
"""


def web_routes(settings: Settings) -> list[BaseRoute]:
    """The last of these matches every path, so they go after all other routes."""
    routes: list[BaseRoute] = []
    if (settings.web_client or settings.graphiql) and _is_built():
        routes.append(Mount("/assets", _Assets(directory=BUNDLE / "assets")))
    if settings.web_client:
        routes.append(Route("/client-config.json", partial(_client_config, settings)))
        routes.extend(Route(path, partial(_client_page, 200)) for path in SCREENS)
        routes.append(Route("/{unknown:path}", partial(_client_page, 404)))
    return routes


def graphiql_page(settings: Settings) -> Response | None:
    """What a browser gets for `GET /graphql`, or None when GraphiQL is turned off."""
    return _page("graphiql.html", GRAPHIQL_POLICY) if settings.graphiql else None


async def _client_page(status_code: int, request: Request) -> Response:
    return _page("index.html", CLIENT_POLICY, status_code)


async def _client_config(settings: Settings, request: Request) -> Response:
    demo_accounts = [
        {"handle": handle, "password": settings.demo_password} for handle in settings.demo_accounts
    ]
    return JSONResponse(
        {"signUp": settings.sign_up, "demoAccounts": demo_accounts},
        headers={"Cache-Control": "no-cache"},
    )


def _is_built() -> bool:
    """A build writes this file last, so one that was interrupted does not count."""
    return (BUNDLE / "sources.sha256").exists()


def _page(name: str, policy: str, status_code: int = 200) -> Response:
    if not _is_built():
        return PlainTextResponse(NOT_BUILT, 404)
    headers = {
        # The page names its assets by their hashes, so a kept copy would outlive an upgrade.
        "Cache-Control": "no-cache",
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return FileResponse(BUNDLE / name, status_code, headers)


class _Assets(StaticFiles):
    """Files named by their hashes. Each has a gzipped twin, so no request pays to compress one."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if "gzip" in Headers(scope=scope).get("Accept-Encoding", ""):
            response = await super().get_response(f"{path}.gz", scope)
            response.headers["Content-Encoding"] = "gzip"
        else:
            response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        response.headers["Vary"] = "Accept-Encoding"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
