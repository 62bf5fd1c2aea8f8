"""Which address a request came from."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from starlette.types import Scope

from fanline.settings import Settings

# Parsing an address takes microseconds, and the same few come again and again.
_REMEMBERED_ADDRESSES = 4096
# The longest IPv6 address, in brackets and with a port.
_LONGEST_ADDRESS = 53


class ClientAddresses:
    def __init__(self, settings: Settings) -> None:
        self._proxies = [ip_network(network) for network in settings.trusted_proxies]

    def of(self, scope: Scope) -> str:
        """The nearest address that is not a trusted proxy. What lies beyond it could be made up."""
        peer: str = scope["client"][0] if scope.get("client") else "unknown"
        if not self._proxies or not self._is_proxy(_parse(peer)):
            return peer
        forwarded = b",".join(
            value for name, value in scope["headers"] if name == b"x-forwarded-for"
        )
        for hop in reversed(forwarded.decode("latin-1").split(",")):
            address = _parse(hop.strip()[:_LONGEST_ADDRESS])
            if address is None:
                break
            peer = str(address)
            if not self._is_proxy(address):
                break
        return peer

    def _is_proxy(self, address: IPv4Address | IPv6Address | None) -> bool:
        return address is not None and any(address in network for network in self._proxies)


@lru_cache(_REMEMBERED_ADDRESSES)
def subscriber_of(address: str) -> str:
    """What rate limits count as one address. An IPv6 subscriber has a whole /64 to choose from."""
    parsed = _parse(address)
    if isinstance(parsed, IPv6Address):
        return str(ip_network((int(parsed), 64), strict=False) if int(parsed) >> 64 else parsed)
    return str(parsed or address)


@lru_cache(_REMEMBERED_ADDRESSES)
def _parse(text: str) -> IPv4Address | IPv6Address | None:
    # Some load balancers add the client's port.
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
