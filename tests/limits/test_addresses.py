import pytest

from fanline.edge.limits.addresses import ClientAddresses, subscriber_of
from fanline.edge.limits.origins import origin_allowed
from fanline.settings import Settings


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "client"),
    [
        ("", "127.0.0.1", ["203.0.113.9"], "127.0.0.1"),
        ("10.0.0.0/8", "198.51.100.1", ["203.0.113.9"], "198.51.100.1"),
        ("10.0.0.0/8", "10.0.0.1", [], "10.0.0.1"),
        ("10.0.0.0/8", "10.0.0.1", ["203.0.113.9"], "203.0.113.9"),
        ("10.0.0.0/8", "10.0.0.1", ["192.0.2.1, 203.0.113.9, 10.0.0.2"], "203.0.113.9"),
        ("10.0.0.0/8", "10.0.0.1", ["192.0.2.1", "203.0.113.9"], "203.0.113.9"),
        ("10.0.0.0/8", "10.0.0.1", ["192.0.2.1, nonsense"], "10.0.0.1"),
        ("10.0.0.0/8", "10.0.0.1", ["203.0.113.9:4711"], "203.0.113.9"),
        ("10.0.0.0/8", "::ffff:10.0.0.1", ["[2001:DB8::1]:4711"], "2001:db8::1"),
        ("10.0.0.1, ::1", "::1", ["203.0.113.9"], "203.0.113.9"),
    ],
)
def test_forwarded_addresses_count_only_behind_trusted_proxies(proxies, peer, forwarded, client):
    scope = {
        "client": (peer, 50_000),
        "headers": [(b"x-forwarded-for", value.encode()) for value in forwarded],
    }
    assert ClientAddresses(Settings(trusted_proxies=proxies)).of(scope) == client


def test_an_ipv6_subscriber_counts_once_however_many_addresses_it_uses():
    assert subscriber_of("2001:db8:0:1::1") == subscriber_of("2001:db8:0:1:ffff::2")
    assert subscriber_of("2001:db8:0:1::1") != subscriber_of("2001:db8:0:2::1")
    assert subscriber_of("::ffff:192.0.2.1") == "192.0.2.1"


@pytest.mark.parametrize(
    ("allowed", "origin", "expected"),
    [
        ("", None, True),
        ("", "http://api.example.com:8000", True),
        ("", "https://API.example.com:8000", True),
        ("", "http://api.example.com:8001", False),
        ("", "null", False),
        ("https://App.example.com:443/", "https://app.example.com", True),
        ("https://app.example.com", "http://app.example.com", False),
        ("https://app.example.com", "https://app.example.com.example.net", False),
        ("*", "https://example.net", True),
    ],
)
def test_sockets_open_from_our_own_pages_and_the_allow_list(allowed, origin, expected):
    headers = [(b"host", b"api.example.com:8000")]
    if origin:
        headers.append((b"origin", origin.encode()))
    assert origin_allowed(Settings(allowed_origins=allowed), {"headers": headers}) is expected
