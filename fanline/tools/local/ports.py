"""Ports on loopback."""

import random
import socket
import sys
from itertools import cycle

from fanline.base.errors import CommandFailed

HOST = "127.0.0.1"
USUAL_API_PORT = 8000

# Below the ranges that systems hand to outgoing connections, so that a port stays free while
# its server boots or restarts. A Redis cluster's bus, 10,000 higher, is below them too.
CANDIDATES = range(10_000, 22_000)
# Servers are given their ports before any of them listens, so a port must not come up twice.
# The system's generator, because processes seeded alike would choose alike.
_in_turn = cycle(random.SystemRandom().sample(CANDIDATES, len(CANDIDATES)))


def choose_api_port(wanted: int | None) -> int:
    if wanted is None:
        return USUAL_API_PORT if is_free(USUAL_API_PORT) else free_port()
    if obstacle := _obstacle(wanted):
        raise CommandFailed(
            f"Cannot listen on port {wanted}: {obstacle}. "
            "Choose another with --port, or leave that out to get a free one."
        )
    return wanted


def free_port() -> int:
    return next(filter(is_free, _in_turn))


def is_free(port: int) -> bool:
    return _obstacle(port) is None


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0


def _obstacle(port: int) -> str | None:
    # macOS lets loopback be bound while another program listens on every address: try both.
    for address in (HOST, "") if sys.platform == "darwin" else (HOST,):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((address, port))
            except OSError as error:
                return str(error.strerror).lower()
    return None
