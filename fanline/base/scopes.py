"""What a token may do beside reading."""

from enum import StrEnum

from fanline.base.errors import Forbidden


class Scope(StrEnum):
    POST = "POST"
    REPLY = "REPLY"
    REACT = "REACT"
    RELATE = "RELATE"
    GROUPS = "GROUPS"
    ACCOUNT = "ACCOUNT"


Scopes = frozenset[Scope] | None
"""None is no limit at all, which is more than every scope: it covers what no scope claims."""


def missing_scope(*any_of: Scope) -> Forbidden:
    refusal = Forbidden(f"This takes a token with the scope {' or '.join(any_of)}.")
    refusal.extensions["scopes"] = [scope.value for scope in any_of]
    return refusal
