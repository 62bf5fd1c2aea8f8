"""Settings for what a client may ask, how often, and from where."""

import re
from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from fanline.settings.core import CommaSeparated
from fanline.settings.rates import parse_rules


def _check_rate_limits(text: str) -> str:
    parse_rules(text)
    return text


def _check_networks(networks: list[str]) -> list[str]:
    return [str(ip_network(network, strict=False)) for network in networks]


def _as_browsers_send(origins: list[str]) -> list[str]:
    cleaned = [origin.lower().removesuffix("/") for origin in origins]
    for origin in cleaned:
        if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+", origin):
            raise ValueError(f"expected * or an origin like https://app.example.com, got {origin}")
    return [re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", origin) for origin in cleaned]


class LimitSettings(BaseModel):
    rate_limits: Annotated[str, AfterValidator(_check_rate_limits)] = Field(
        "", description="`off`, or changes to the defaults, like `post.account=10/1m,search=off`."
    )
    trusted_proxies: Annotated[CommaSeparated, AfterValidator(_check_networks)] = Field(
        [], description="Addresses or networks whose X-Forwarded-For is believed."
    )
    allowed_origins: Annotated[CommaSeparated, AfterValidator(_as_browsers_send)] = Field(
        [], description="Other origins whose pages may call the API and open sockets, or `*`."
    )
    max_body_bytes: int = Field(
        131_072, ge=1024, description="The largest request body or WebSocket message."
    )
    max_tokens: int = Field(3000, ge=1, description="The most tokens and comments in a document.")
    max_depth: int = Field(15, ge=1, le=100, description="How deeply fields may nest.")
    max_aliases: int = Field(50, ge=0, description="The most aliases in an operation.")
    max_selections: int = Field(
        3000, ge=1, description="The most fields and spreads in a document, fragments written out."
    )
    max_field_repeats: int = Field(
        50, ge=1, description="How often one field may be selected on one object."
    )
    max_variable_depth: int = Field(
        32, ge=1, le=100, description="How deeply lists and objects may nest in a variable."
    )
    max_cost: int = Field(
        20_000, ge=1, description="The highest cost of an operation: about the objects it returns."
    )
    max_response_bytes: int = Field(
        16_000_000, ge=1024, description="The largest response, or event of a subscription."
    )
    max_unread_bytes: int = Field(
        32_000_000, ge=1024, description="The most output that a process holds for one client."
    )
    document_cache_bytes: int = Field(
        64 * 2**20, ge=0, description="Memory for a process's checked and compiled documents."
    )
    compiled_execution: bool = Field(
        True, description="Turn off to run every field through Strawberry's own executor."
    )
    access_log: bool = Field(True, description="Whether to log a line for each HTTP request.")
