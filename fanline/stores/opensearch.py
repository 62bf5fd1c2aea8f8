"""The connection to OpenSearch. Whatever goes wrong on it is SEARCH_UNAVAILABLE."""

import logging
import ssl
from typing import TYPE_CHECKING, Any

from fanline.base.errors import CommandFailed, SearchUnavailable
from fanline.settings import Settings

if TYPE_CHECKING:
    from opensearchpy import AsyncOpenSearch

WRITE_TIMEOUT_SECONDS = 10
"""Shorter than an outbox claim, so that a stalled write is given up before another repeats it."""
_CONNECTIONS = 32


class SearchOutage(SearchUnavailable):
    """`cause` is for operators: it reaches logs and the outbox, never a client."""

    def __init__(self, cause: str, kind: str = "") -> None:
        super().__init__("Search is not answering. Try again shortly.")
        self.cause = cause
        self.kind = kind
        """OpenSearch's name for the error, if it gave one."""

    def __repr__(self) -> str:
        return f"SearchOutage({self.cause!r})"


class SearchClient:
    def __init__(self, settings: Settings) -> None:
        self.alias = f"{settings.search_index_prefix}-posts"
        self._timeout_seconds = settings.opensearch_timeout_seconds
        self._opensearch = _connect(settings) if settings.opensearch_url else None

    @property
    def is_on(self) -> bool:
        return self._opensearch is not None

    async def request(
        self, method: str, path: str, body: object = None, *, patient: bool = False, **params: str
    ) -> Any:
        """The decoded answer. A `patient` request, which no reader waits for, has longer."""
        if self._opensearch is None:
            raise SearchUnavailable("Searching posts is turned off on this server.")
        from opensearchpy import OpenSearchException, TransportError

        timeout = WRITE_TIMEOUT_SECONDS if patient else self._timeout_seconds
        try:
            return await self._opensearch.transport.perform_request(
                method,
                path,
                params=params,
                body=body,
                timeout=timeout,
            )
        except TransportError as error:
            kind = f"{error.error!s:.200}"
            cause = f"{error.status_code} {kind}".removeprefix("N/A ").strip()
            # The reason for refusing a search may quote what someone typed.
            if not path.endswith("/_search") and (reason := _reason(error.info)):
                cause += f": {reason:.500}"
            raise SearchOutage(cause, kind) from None
        except OpenSearchException as error:
            raise SearchOutage(type(error).__name__) from None

    async def is_answering(self) -> bool:
        """Whether a search would get an answer now."""
        try:
            await self.request("POST", f"/{self.alias}/_search", {"query": {"match_none": {}}})
        except SearchUnavailable:
            return False
        return True

    async def close(self) -> None:
        if self._opensearch is not None:
            await self._opensearch.close()


def _reason(answer: object) -> str | None:
    match answer:
        case {"error": {"reason": str(reason)}}:
            return reason
    return None


def _connect(settings: Settings) -> "AsyncOpenSearch":
    # Imported here so that a deployment without search does not wait for it at every start.
    from opensearchpy import AsyncOpenSearch

    # The library logs a traceback for each failed request, and people's queries when debugging.
    logging.getLogger("opensearch").setLevel(logging.ERROR)
    is_secure = settings.opensearch_url.lower().startswith("https")
    return AsyncOpenSearch(
        settings.opensearch_url,
        ssl_context=_tls_context(settings) if is_secure else None,
        maxsize=_CONNECTIONS,
        # One more try, because a pooled connection may have died in a restart.
        max_retries=1,
    )


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.opensearch_ca_file)
        if settings.opensearch_client_certificate_file:
            context.load_cert_chain(settings.opensearch_client_certificate_file)
    except OSError as error:
        raise CommandFailed(
            "FANLINE_OPENSEARCH_CA_FILE must hold PEM certificates, and "
            f"FANLINE_OPENSEARCH_CLIENT_CERTIFICATE_FILE a PEM certificate and its key: {error}"
        ) from None
    return context
