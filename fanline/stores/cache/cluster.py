"""The cache's commands on a Redis Cluster: one command for each slot, one pipeline for each node.

redis-py's cluster client follows a failover by itself, and so would read a promoted replica
before anyone had met it. Here no command goes to a node that has not been met as a primary.
"""

import asyncio
import random
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import ClusterDownError, NoScriptError, ResponseError

from fanline.stores.cache.backend import Command, Node, Run, Script, Values
from fanline.stores.cache.keys import JOURNAL
from fanline.stores.cache.strangers import Empty, Strangers

Address = tuple[str, int]
# Makes the command for some of a call's keys, given by position, that share a slot.
Compose = Callable[[list[int]], Command]
Replies = list[tuple[list[int], Any]]

# Loading a script, a slot that has moved, and a key that is moving on from there.
_MAX_DETOURS = 4


class ClusterRedis:
    def __init__(self, url: str, strangers: Strangers, seed: Address) -> None:
        self._url = url
        self._strangers = strangers
        self._slots_stayed = False
        self._was_misled = False
        self._informant = Node(url, self._meet_node, seed)
        self._nodes = {seed: self._informant}
        self._primaries: set[Node] = set()
        self._ranges: list[tuple[int, int, Node]] = []
        self._owners: list[Node] = []
        self._mapping = asyncio.Lock()

    async def get(self, keys: Sequence[bytes], of_journal: Command) -> tuple[Values, Any]:
        values: Values = [None] * len(keys)
        replies: list[Any] = []

        async def get_values() -> None:
            for at, found in await self._send(keys, lambda at: ("MGET", *(keys[i] for i in at))):
                for place, value in zip(at, found, strict=True):
                    values[place] = value

        async def read_journal() -> None:
            replies.append(await self._on_journal(of_journal))

        await _all([get_values(), read_journal()])
        return values, replies[0]

    async def write(
        self, runs: Sequence[Run], keys: Sequence[bytes], of_journal: Sequence[Command] = ()
    ) -> None:
        await _all(map(self._run, runs))
        await self._send(keys, lambda at: ("DEL", *(keys[i] for i in at)))
        for command in of_journal:
            await self._on_journal(command)

    async def _on_journal(self, command: Command) -> Any:
        [(_, reply)] = await self._send([JOURNAL], lambda _: command)
        return reply

    async def _run(self, run: Run) -> None:
        script, keys, shared, per_key = run

        def compose(at: list[int]) -> Command:
            own = [per_key[i] for i in at] if per_key else ()
            return ("EVALSHA", script.sha, len(at), *(keys[i] for i in at), *shared, *own)

        await self._send(keys, compose, script)

    async def check_nodes(self) -> None:
        async with self._mapping:
            await self._map_slots()
        if self._was_misled:
            # Processes may have kept what a deposed primary gave them, or what it failed to delete.
            await self.write((), [JOURNAL])
            self._was_misled = False

    async def close(self) -> None:
        for node in self._nodes.values():
            await node.close()

    async def _meet_node(self, identity: str, empty: Empty) -> None:
        # If slots moved unseen, a stranger's old keys may be on any node by now.
        await self._strangers.meet(identity, empty if self._slots_stayed else None)

    async def _map_slots(self) -> None:
        # If this attempt fails or hangs, the next asks another node.
        informant = self._informant
        self._informant = random.choice(list(self._nodes.values()))
        listed = await informant.redis.execute_command("CLUSTER", "SLOTS")
        ranges = []
        for first, last, *members in sorted(listed):
            primary, *_ = [
                self._node((host or b"").decode(), port, informant) for host, port, *_ in members
            ]
            ranges.append((first, last, primary))
        if sum(last + 1 - first for first, last, _ in ranges) != REDIS_CLUSTER_HASH_SLOTS:
            raise ClusterDownError("Some slots have no node.")
        primaries = {primary for _, _, primary in ranges}
        self._slots_stayed = [each[:2] for each in ranges] == [each[:2] for each in self._ranges]
        await _all(primary.check_nodes() for primary in primaries)
        if self._primaries - primaries:
            # A deposed primary accepts writes until it hears the news. Those that this process
            # sent it are lost, perhaps after another process met its successor.
            self._owners = []
            successors = {node for *_, node in set(ranges) - set(self._ranges)}
            if not (self._slots_stayed and all([await node.empty() for node in successors])):
                await self._strangers.meet(f"deposed/{secrets.token_hex(8)}")
            self._was_misled = True
        if ranges != self._ranges or not self._owners:
            self._owners = [node for first, last, node in ranges for _ in range(first, last + 1)]
            self._ranges, self._primaries = ranges, primaries
        self._informant = random.choice(list(primaries))

    def _node(self, host: str, port: int, named_by: Node) -> Node:
        # No host means the one that was asked, as behind a load balancer.
        address = (host or named_by.address[0], port)
        if address not in self._nodes:
            self._nodes[address] = Node(self._url, self._meet_node, address)
        return self._nodes[address]

    async def _send(
        self, keys: Sequence[bytes], compose: Compose, script: Script | None = None
    ) -> Replies:
        if not self._owners:
            async with self._mapping:
                if not self._owners:
                    await self._map_slots()
        replies: Replies = []

        async def deliver(node: Node, groups: list[list[int]], asking: bool, detours: int) -> None:
            again: dict[tuple[Node, bool], list[list[int]]] = defaultdict(list)
            answers = await _pipeline(node, map(compose, groups), asking)
            for places, answer in zip(groups, answers, strict=True):
                if not isinstance(answer, ResponseError):
                    replies.append((places, answer))
                elif detours == _MAX_DETOURS:
                    raise answer
                else:
                    # Key by key, because those of a slot on the move may be on both sides.
                    again[self._detour(node, answer, asking)].extend([place] for place in places)
            if script and any(isinstance(answer, NoScriptError) for answer in answers):
                await node.redis.script_load(script.source)
            for (target, must_ask), singles in again.items():
                await target.check_nodes()
                await deliver(target, singles, must_ask, detours + 1)

        await _all(deliver(node, groups, False, 0) for node, groups in self._route(keys).items())
        return replies

    def _route(self, keys: Sequence[bytes]) -> dict[Node, list[list[int]]]:
        """For each node, the positions of the keys in each of its slots."""
        by_slot: dict[int, list[int]] = defaultdict(list)
        for place, key in enumerate(keys):
            by_slot[key_slot(key)].append(place)
        by_node: dict[Node, list[list[int]]] = defaultdict(list)
        for slot, places in by_slot.items():
            by_node[self._owners[slot]].append(places)
        return by_node

    def _detour(self, node: Node, error: ResponseError, asking: bool) -> tuple[Node, bool]:
        """Where to send a refused command, and whether after ASKING."""
        kind, *details = str(error).split()
        if kind in ("MOVED", "ASK"):
            host, _, port = details[1].rpartition(":")
            return self._node(host, int(port), node), kind == "ASK"
        if kind == "TRYAGAIN" or isinstance(error, NoScriptError):
            return node, asking
        raise error


async def _pipeline(node: Node, commands: Iterable[Command], asking: bool) -> list[Any]:
    pipeline = node.redis.pipeline(transaction=False)
    for command in commands:
        if asking:
            pipeline.execute_command("ASKING")
        pipeline.execute_command(*command)
    answers: list[Any] = await pipeline.execute(raise_on_error=False)
    return answers[1::2] if asking else answers


async def _all(calls: Iterable[Awaitable[None]]) -> None:
    """Raises only once every call has ended, so that none runs on without an owner."""
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
