"""Automatic persisted queries, as Apollo's clients send them: a hash in place of the text.

Each process remembers its own. One that lacks a hash says so, and the client sends the text.
"""

from hashlib import sha256
from sys import getsizeof

from cachetools import LRUCache

from fanline.base.errors import BadUserInput, FanlineError
from fanline.edge.execution.requests import OperationRequest

# Thousands of real documents.
STORE_BYTES = 8 * 2**20
# The hash, and the cache's own records.
ENTRY_BYTES = 400


class PersistedQueryNotFound(FanlineError):
    code = "PERSISTED_QUERY_NOT_FOUND"

    def __init__(self) -> None:
        super().__init__("PersistedQueryNotFound")  # Older clients go by these exact words.


class PersistedQueries:
    def __init__(self) -> None:
        self._texts: LRUCache[str, str] = LRUCache(STORE_BYTES, _size_bytes)

    def text_of(self, digest: str) -> str:
        try:
            return self._texts[digest]
        except KeyError:
            raise PersistedQueryNotFound from None

    def remember(self, digest: str, text: str) -> None:
        # Unchecked, one client could choose what another's hash runs.
        if sha256(text.encode(errors="surrogatepass")).hexdigest() != digest:
            raise BadUserInput("extensions", "`sha256Hash` is not the SHA-256 of the query.")
        if _size_bytes(text) <= STORE_BYTES:
            self._texts[digest] = text


def digest_of(request: OperationRequest) -> str | None:
    match (request.extensions or {}).get("persistedQuery"):
        case None:
            return None
        case {"version": 1, "sha256Hash": str(digest)}:
            return digest.lower()
    raise BadUserInput(
        "extensions", "Expected `persistedQuery` to have version 1 and a sha256Hash."
    )


def _size_bytes(text: str) -> int:
    return getsizeof(text) + ENTRY_BYTES
