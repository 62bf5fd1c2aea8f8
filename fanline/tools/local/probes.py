"""Asks a local HTTP server whether it is up."""

import httpx


def answers(url: str) -> bool:
    try:
        # A proxy named in the environment cannot reach our loopback, and plain HTTP needs no CAs.
        return httpx.get(url, timeout=2, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
