"""The public keys of whoever issues JWTs, from FANLINE_JWT_JWKS_URL.

A request with a known key never waits: the keys are refreshed in the background, and kept for as
long as their server fails. One with an unknown key id waits for a fetch, since the issuer may have
just rotated. Anyone can make up an id, so such fetches are shared and spaced out.
"""

import asyncio
import contextvars
import time
from typing import Any

import httpx
import msgspec
import structlog
from jwt import PyJWK, PyJWKSet

from fanline.base.errors import ServiceUnavailable
from fanline.base.tasks import stop_tasks
from fanline.settings import Settings

log = structlog.get_logger()

REFRESH_SECONDS = 300.0
"""How long a key that its issuer has withdrawn may go on working."""
COOLDOWN_SECONDS = 10.0
"""The least time between two fetches that requests cause. Longer than a fetch can take."""
TIMEOUT_SECONDS = 5.0
MAX_BYTES = 1 << 20
_ALGORITHMS = ("RS256", "ES256")


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class SigningKeys:
    """Fetches nothing until it is first asked, so that only API processes do."""

    def __init__(self, settings: Settings) -> None:
        self._url = str(settings.jwt_jwks_url)
        self._keys: dict[str | None, PyJWK] = {}
        self._is_current = False
        self._next_fetch_at = float("-inf")
        self._fetching = asyncio.Lock()
        self._refreshing: list[asyncio.Task[None]] = []

    async def find(self, key_id: str | None) -> PyJWK | None:
        """None only if the issuer is known not to have the key."""
        if key := self._keys.get(key_id):
            return key
        if not self._refreshing:
            # In a context of its own, or its log lines would carry this request's id.
            task = asyncio.create_task(self._keep_refreshing(), context=contextvars.Context())
            self._refreshing.append(task)
        async with self._fetching:
            if key_id not in self._keys and time.monotonic() >= self._next_fetch_at:
                # Set first, so that a request that is cancelled counts too.
                self._next_fetch_at = time.monotonic() + COOLDOWN_SECONDS
                await self._refresh()
        if key_id not in self._keys and not self._is_current:
            raise ServiceUnavailable("The keys that sign JWTs cannot be fetched. Try again soon.")
        return self._keys.get(key_id)

    async def close(self) -> None:
        await stop_tasks(self._refreshing)

    async def _keep_refreshing(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            async with self._fetching:
                await self._refresh()

    async def _refresh(self) -> None:
        try:
            self._keys = _usable_keys(await self._download())
        except Exception as error:  # PyJWT raises all sorts for a malformed key.
            log.warning("FANLINE_JWT_JWKS_URL gave no keys", cause=repr(error))
            self._is_current = False
        else:
            self._is_current = True

    async def _download(self) -> bytearray:
        # Making a client reads every trusted certificate from disk.
        client = await asyncio.to_thread(httpx.AsyncClient)
        body = bytearray()
        async with asyncio.timeout(TIMEOUT_SECONDS), client, client.stream("GET", self._url) as got:
            got.raise_for_status()
            async for chunk in got.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise ValueError(f"The answer is longer than {MAX_BYTES} bytes.")
        return body


def _usable_keys(document: bytearray) -> dict[str | None, PyJWK]:
    listed = msgspec.json.decode(document, type=_KeySet).keys
    for_signing = [
        key
        for key in listed
        if key.get("use") in ("sig", None) and key.get("alg") in (*_ALGORITHMS, None)
    ]
    # A key without `alg` gets one from its type.
    usable = [key for key in PyJWKSet(for_signing).keys if key.algorithm_name in _ALGORITHMS]
    if not usable:
        raise ValueError(f"No key is for {' or '.join(_ALGORITHMS)}.")
    # A token need not name its key if there is only one.
    only: dict[str | None, PyJWK] = {None: usable[0]} if len(usable) == 1 else {}
    return only | {key.key_id: key for key in usable}
