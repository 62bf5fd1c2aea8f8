"""Who shares a limit on open sockets."""

import pytest

from fanline.accounts.sessions import ANONYMOUS, SERVICE
from fanline.errors import RateLimited
from fanline.live.seats import Seats
from fanline.settings import Settings


@pytest.fixture
def seats():
    return Seats(Settings(max_account_sockets=1))


@pytest.mark.parametrize(
    ("first", "second"), [("2001:db8::1", "2001:db8::2"), ("203.0.113.1", "::ffff:203.0.113.1")]
)
def test_a_visitor_gets_no_more_by_another_address_of_their_own(seats, first, second):
    with seats.take(ANONYMOUS, first), seats.take(ANONYMOUS, "2001:db8:0:1::1"):
        with pytest.raises(RateLimited), seats.take(ANONYMOUS, second):
            pass
        assert len(seats) == 2


def test_the_service_key_takes_nothing_from_visitors_at_its_address(seats):
    address = "203.0.113.1"
    with seats.take(SERVICE, address), seats.take(SERVICE, address), seats.take(ANONYMOUS, address):
        assert len(seats) == 3
