"""Which pages may open a WebSocket. Browsers apply no CORS to one, so the server has to."""

from starlette.datastructures import Headers
from starlette.types import Scope

from fanline.settings import Settings


def origin_allowed(settings: Settings, scope: Scope) -> bool:
    """True for the server's own pages, the allow-list, and clients that are not browsers."""
    headers = Headers(scope=scope)
    origin = headers.get("origin")
    if origin is None or "*" in settings.allowed_origins:
        return True
    origin, host = origin.lower(), headers.get("host", "").lower()
    # Either scheme, since TLS usually ends at a proxy.
    return origin in (*settings.allowed_origins, f"http://{host}", f"https://{host}")
