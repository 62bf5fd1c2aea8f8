"""Ports on loopback."""

import random
import socket

HOST = "127.0.0.1"

# Below the ranges that systems hand to outgoing connections, so that a port stays free while
# its server boots or restarts. A Redis cluster's bus, 10,000 higher, is below them too.
CANDIDATES = range(10_000, 22_000)


def check_port(port: int) -> None:
    """Raises OSError unless a server could listen on the port now."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((HOST, port))


def is_free(port: int) -> bool:
    try:
        check_port(port)
    except OSError:
        return False
    return not is_listening(port)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0


def free_port() -> int:
    # The system's generator, because processes seeded alike would choose alike.
    while not is_free(port := random.SystemRandom().choice(CANDIDATES)):
        pass
    return port
