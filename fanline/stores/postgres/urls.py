"""Database URLs as psql and hosted services write them, put in terms that asyncpg knows.

asyncpg sends every option that it does not know to the server, as a setting.
"""

import re
import ssl
from functools import cache
from typing import NamedTuple
from urllib.parse import urlencode

import structlog
from sqlalchemy import exc, make_url

from fanline.base.errors import CommandFailed

log = structlog.get_logger()

_CONNECT_SECONDS = 3
# Splits where SQLAlchemy does, which takes odd characters in a password but only one host.
_PARTS = re.compile(r"([\w+]+://(?:[^:/]*(?::[^@]*)?@)?)([^/?]*)(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[^\]]+\]|[^:\[\]]*)(:[0-9]{0,5})?")

# These tune a connection, and protect nothing.
_WITHOUT_EFFECT = (
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "tcp_user_timeout",
    "load_balance_hosts",
    "fallback_application_name",
    "sslcompression",
)
# Safeguards that asyncpg lacks, each with the values that ask for nothing that it does not do.
_UNSUPPORTED = {
    "gssencmode": ("disable", "prefer"),
    "require_auth": (),
    "requirepeer": (),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
    "sslsni": ("1",),
}


class Target(NamedTuple):
    dsns: tuple[str, ...]
    """One for each host, in the order in which to try them."""
    connect_seconds: float
    """For each host."""


@cache
def parse_database_url(url: str) -> Target:
    try:
        login, hosts, database, options = _split(url)
    except (exc.ArgumentError, ValueError):
        raise CommandFailed(
            "A database URL must look like postgresql://user:password@host:5432/name."
        ) from None
    _refuse_unsupported(options)
    _settle_tls(options)
    if ignored := [name for name in _WITHOUT_EFFECT if options.pop(name, None)]:
        log.info("options of the database URL have no effect", options=ignored)
    seconds = options.pop("connect_timeout", "0")
    if not seconds.isdecimal():
        raise CommandFailed("In a database URL, connect_timeout is a whole number of seconds.")
    if len(hosts) > 1 or "," in options.get("host", ""):
        # A read from a standby could put old data in the cache.
        options["target_session_attrs"] = "read-write"
    query = f"?{urlencode(options)}" if options else ""
    dsns = tuple(f"{login}{host}{database}{query}" for host in hosts)
    return Target(dsns, int(seconds) or _CONNECT_SECONDS)


def _split(url: str) -> tuple[str, list[str], str, dict[str, str]]:
    """What comes before the hosts, the hosts, the path and the options."""
    if not (parts := _PARTS.fullmatch(url)):
        raise ValueError
    hosts = parts[2].split(",")
    if not all(map(_HOST.fullmatch, hosts)):
        raise ValueError
    parsed = make_url(f"{parts[1]}{parts[3]}")
    options = {name: values[-1] for name, values in parsed.normalized_query.items()}
    bare = parsed.set(drivername="postgresql", query={}).render_as_string(hide_password=False)
    escaped = _PARTS.fullmatch(bare)
    assert escaped is not None
    return escaped[1], hosts, escaped[3], options


def _refuse_unsupported(options: dict[str, str]) -> None:
    for name, harmless in _UNSUPPORTED.items():
        if name in options and (value := options.pop(name)) not in harmless:
            raise CommandFailed(
                f"Fanline cannot enforce {name}={value} in a database URL. Remove it; "
                "sslmode=verify-full encrypts the connection and proves who the server is."
            )


def _settle_tls(options: dict[str, str]) -> None:
    binding = options.pop("channel_binding", "prefer")
    if binding not in ("disable", "prefer", "require"):
        raise CommandFailed("In a database URL, channel_binding is disable, prefer or require.")
    if binding == "require":
        # Both stop a man in the middle. asyncpg has only the second.
        _verify_fully(options, "channel_binding=require")
        options.setdefault("sslrootcert", "system")
        log.info(
            "channel_binding=require is enforced as sslmode=verify-full",
            sslrootcert=options["sslrootcert"],
        )
    if options.get("sslrootcert") == "system":
        # As in psql: anyone can get a public certificate, so only its name proves anything.
        _verify_fully(options, "sslrootcert=system")
        if not (bundle := ssl.get_default_verify_paths().cafile):
            raise CommandFailed(
                "This system has no file of trusted certificates. "
                "Name one in SSL_CERT_FILE, or as sslrootcert in the database URL."
            )
        options["sslrootcert"] = bundle


def _verify_fully(options: dict[str, str], reason: str) -> None:
    if options.get("sslmode") == "disable":
        raise CommandFailed(f"A database URL cannot have both {reason} and sslmode=disable.")
    options["sslmode"] = "verify-full"
