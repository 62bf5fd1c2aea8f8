"""Callers who share a trip to a store are each answered as if they had made their own."""

import asyncio

import pytest

from fanline.base.sharing import SharedCall


class Store:
    """Answers with the number of the trip, once it is let go."""

    def __init__(self):
        self.trips, self.asked, self.go = [], asyncio.Event(), asyncio.Event()

    async def __call__(self, items):
        self.trips.append(items)
        self.asked.set()
        await self.go.wait()
        if "bad" in items:
            raise ConnectionError
        return [len(self.trips)] * len(items)


async def test_whoever_asks_during_a_trip_waits_for_the_next():
    shared = SharedCall(store := Store())
    early = shared.ask("a"), shared.ask("b")
    await store.asked.wait()
    late = shared.ask("c"), shared.ask("d")
    store.go.set()

    assert await asyncio.gather(*early, *late) == [1, 1, 2, 2]


async def test_a_cancelled_asker_costs_the_others_nothing():
    shared = SharedCall(store := Store())
    gone, staying = shared.ask("a"), shared.ask("b")
    gone.cancel()
    store.go.set()

    assert (await staying, store.trips) == (1, [["a", "b"]])


async def test_an_error_ends_only_its_own_trip():
    shared = SharedCall(store := Store())
    failing = shared.ask("bad")
    await store.asked.wait()
    late = shared.ask("good")
    store.go.set()

    with pytest.raises(ConnectionError):
        await failing
    assert await late == 2
