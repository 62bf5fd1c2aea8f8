"""The application's webhook receiver, called as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fanline.settings import Settings
from fanline.settings.webhooks import webhook_key

if TYPE_CHECKING:
    from aiohttp import ClientSession

# A longer Retry-After would use up the days for which an event is tried.
_MAX_WAIT_SECONDS = 86_400


class Refusal(NamedTuple):
    cause: str
    """Never has the address, which may hold a password, nor anything that the receiver wrote."""
    wait_seconds: float = 0


class Receiver:
    def __init__(self, settings: Settings) -> None:
        self._url = str(settings.webhook_url)
        self._keys = list(map(webhook_key, settings.webhook_secret))
        self._timeout_seconds = settings.webhook_timeout_seconds
        self._turns = asyncio.Semaphore(settings.webhook_concurrency)

    @cached_property
    def _session(self) -> "ClientSession":
        # Imported here so that a process which sends none does not wait for it at every start.
        import aiohttp

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=self._timeout_seconds),
            headers={"content-type": "application/json", "user-agent": "Fanline"},
        )

    async def send(self, message_id: str, body: bytes) -> Refusal | None:
        from aiohttp import ClientError

        async with self._turns:
            headers = self._signed_headers(message_id, body)
            try:
                async with self._session.post(
                    self._url, data=body, headers=headers, allow_redirects=False
                ) as answer:
                    if 200 <= answer.status < 300:
                        return None
                    wait = _seconds_until(answer.headers.get("retry-after", ""))
                    return Refusal(f"the receiver answered {answer.status}", wait)
            except (ClientError, OSError) as error:
                return Refusal(f"the receiver did not answer: {type(error).__name__}")

    def _signed_headers(self, message_id: str, body: bytes) -> dict[str, str]:
        now = int(time.time())
        signed = f"{message_id}.{now}.".encode() + body
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self._keys)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(now),
            "webhook-signature": " ".join(f"v1,{digest.decode()}" for digest in digests),
        }

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()


def _seconds_until(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return min(int(retry_after), _MAX_WAIT_SECONDS)
        return min(parsedate_to_datetime(retry_after).timestamp() - time.time(), _MAX_WAIT_SECONDS)
    return 0
