"""Who shares a limit on open sockets."""

import pytest

from fanline.base.errors import RateLimited
from fanline.edge.limits.connections import ConnectionQuota
from fanline.settings import Settings
from fanline.usecases.sessions import ANONYMOUS, SERVICE


@pytest.fixture
def quota():
    return ConnectionQuota(Settings(max_account_sockets=1))


@pytest.mark.parametrize(
    ("first", "second"), [("2001:db8::1", "2001:db8::2"), ("203.0.113.1", "::ffff:203.0.113.1")]
)
def test_a_visitor_gets_no_more_by_another_address_of_their_own(quota, first, second):
    with quota.take(ANONYMOUS, first), quota.take(ANONYMOUS, "2001:db8:0:1::1"):
        with pytest.raises(RateLimited), quota.take(ANONYMOUS, second):
            pass
        assert len(quota) == 2


def test_the_service_key_takes_nothing_from_visitors_at_its_address(quota):
    address = "203.0.113.1"
    with quota.take(SERVICE, address), quota.take(SERVICE, address), quota.take(ANONYMOUS, address):
        assert len(quota) == 3
