"""What a token may do beside reading."""

from enum import StrEnum


class Scope(StrEnum):
    POST = "POST"
    REPLY = "REPLY"
    REACT = "REACT"
    RELATE = "RELATE"
    GROUPS = "GROUPS"
    ACCOUNT = "ACCOUNT"


Scopes = frozenset[Scope] | None
"""None is no limit at all, which is more than every scope: it covers what no scope claims."""
