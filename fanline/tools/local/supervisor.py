"""Starts children, starts them again when they die, and stops them in reverse order."""

import contextlib
import math
import signal
import time
from collections import defaultdict
from collections.abc import Iterator

import psutil

from fanline.tools.local.child import (
    STOP_TIMEOUT_SECONDS,
    Child,
    is_alive,
    signal_family,
    wait_until_gone,
)
from fanline.tools.local.folder import DataFolder

_LEDGER = "processes.json"

# A child that dies this often will not be cured by another start.
MOST_CRASHES = 5
CRASH_WINDOW_SECONDS = 60

# Wrappers such as `timeout` deliver one signal twice, which is not a second Ctrl-C.
_ECHO_SECONDS = 1


def interrupt_on_stop_signals() -> None:
    """Makes Ctrl-C, `kill` and a closed terminal all raise KeyboardInterrupt."""
    last_at = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last_at
        if time.monotonic() - last_at > _ECHO_SECONDS:
            last_at = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, interrupt)


class Supervisor:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._children: list[Child] = []
        self._crashes: defaultdict[Child, list[float]] = defaultdict(list)

    def launch(self, child: Child) -> None:
        if child not in self._children:
            self._children.append(child)
        child.launch()
        running = [child for child in self._children if child.is_running]
        self._folder.write(_LEDGER, list(_ledger_entries(running)))

    def dismiss(self, child: Child) -> None:
        child.stop()
        self._children.remove(child)

    def dead(self) -> list[Child]:
        return [child for child in self._children if not child.is_running]

    def revive(self, child: Child) -> bool:
        """False if the child keeps dying, and so was not started again."""
        now = time.monotonic()
        recent = [at for at in self._crashes[child] if now - at < CRASH_WINDOW_SECONDS]
        self._crashes[child] = [*recent, now]
        if len(self._crashes[child]) >= MOST_CRASHES:
            return False
        # Longer each time: PostgreSQL's backends, for one, take a moment to follow their parent.
        time.sleep(0.5 * len(recent))
        self.launch(child)
        return True

    def stop_all(self) -> None:
        try:
            for child in reversed(self._children):
                child.stop()
        finally:  # A second Ctrl-C gets here with some still running.
            for child in self._children:
                child.kill()

    def end_leftovers(self) -> int:
        """Ends what an earlier run on this folder left behind, and returns how many it found."""
        found = 0
        for entry in reversed(self._folder.read(_LEDGER) or []):
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process = psutil.Process(entry["pid"])
                # The pid alone proves nothing: the system may have given it to a stranger since.
                if process.create_time() == entry["created"] and is_alive(process):
                    found += 1
                    _end(process, signal.Signals[entry["stop_signal"]])
        return found


def _ledger_entries(children: list[Child]) -> Iterator[dict[str, object]]:
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            yield {
                "name": child.name,
                "pid": child.pid,
                "created": psutil.Process(child.pid).create_time(),
                "stop_signal": child.stop_signal.name,
            }


def _end(process: psutil.Process, stop_signal: signal.Signals) -> None:
    process.send_signal(stop_signal)
    signal_family(process, signal.SIGCONT)
    wait_until_gone([process], STOP_TIMEOUT_SECONDS)
    wait_until_gone(signal_family(process, signal.SIGKILL), STOP_TIMEOUT_SECONDS)
