"""A child process that has a log, can be started again, and does not outlive its parent."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Self

import psutil

from fanline.base.errors import CommandFailed

# Its standard input closes when the parent dies, however that happens, on Linux and macOS alike.
_WATCHDOG = 'read line; kill -s "$0" "$1" && kill -s CONT "$1"'

# Enough for OpenSearch to boot on a busy machine with two cores.
START_TIMEOUT_SECONDS = 180
# Longer than a server or a worker takes to finish what it is doing.
STOP_TIMEOUT_SECONDS = 20


class Child:
    """Subclasses say what to run and how to tell that it is ready. All methods block."""

    name = "The process"
    stop_signal = signal.SIGTERM

    def __init__(self, log: Path) -> None:
        self.log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    def command(self) -> list[str]:
        raise NotImplementedError

    def spawn_options(self) -> dict[str, Any]:
        return {}

    def prepare(self) -> None:
        """Writes whatever the program needs before it starts."""

    def is_ready(self) -> bool:
        return True

    @property
    def pid(self) -> int:
        if self._process is None:
            raise RuntimeError(f"{self.name} has not been started.")
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process is not None and self.exit_status is None

    @property
    def exit_status(self) -> int | None:
        if self._process is None or self._process.poll() is None:
            return None
        self._dismiss_watchdog()  # From here on, the pid may be given to a stranger.
        return self._process.returncode

    def logs(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def launch(self) -> Self:
        """Starts the process, without waiting for it to be ready."""
        if self.is_running:
            return self
        self.prepare()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        # In a session of its own, Ctrl-C reaches only the parent, which stops children in order.
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.spawn_options(),
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, self.stop_signal.name.removeprefix("SIG"), str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        return self

    def wait_until_ready(self, timeout_seconds: float = START_TIMEOUT_SECONDS) -> Self:
        deadline = time.monotonic() + timeout_seconds
        while not self.is_ready():
            if not self.is_running:
                raise self.failure(f"exited with status {self.exit_status} while starting")
            if time.monotonic() > deadline:
                self.kill()
                raise self.failure(f"was not ready after {timeout_seconds:g} seconds")
            time.sleep(0.05)
        return self

    def start(self) -> Self:
        return self.launch().wait_until_ready()

    def stop(self, timeout_seconds: float = STOP_TIMEOUT_SECONDS) -> None:
        """Asks the process to stop, and kills it if it takes too long."""
        if self._process is not None and self.is_running:
            self._process.send_signal(self.stop_signal)
            self.resume()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout_seconds)
        self.kill()

    def kill(self) -> None:
        """Ends the process and its descendants as a crash would."""
        if self._process is not None and self.is_running:
            os.kill(self.pid, signal.SIGSTOP)  # It must start no others meanwhile.
            family = signal_family(psutil.Process(self.pid), signal.SIGKILL)
            self._process.wait()
            wait_until_gone(family, STOP_TIMEOUT_SECONDS)
        self._dismiss_watchdog()

    def restart(self) -> Self:
        """Stops the process if it runs, and starts it with the same port and data."""
        self.stop()
        return self.start()

    def pause(self) -> None:
        """Freezes the process: connections stay open, and nothing answers."""
        signal_family(psutil.Process(self.pid), signal.SIGSTOP)

    def resume(self) -> None:
        if self.is_running:
            signal_family(psutil.Process(self.pid), signal.SIGCONT)

    def failure(self, what_happened: str) -> CommandFailed:
        last_lines = "\n".join(self.logs().splitlines()[-20:])
        return CommandFailed(f"{self.name} {what_happened}. The end of {self.log}:\n{last_lines}")

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _dismiss_watchdog(self) -> None:
        watchdog, self._watchdog = self._watchdog, None
        if watchdog is not None:
            watchdog.kill()
            watchdog.communicate()


def signal_family(process: psutil.Process, number: signal.Signals) -> list[psutil.Process]:
    """Signals a process and its descendants. PostgreSQL's are not in its process group."""
    family = [process]
    with contextlib.suppress(psutil.NoSuchProcess):
        family += process.children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.send_signal(number)
    return family


def is_alive(process: psutil.Process) -> bool:
    # In a container without an init, nothing reaps an orphan: it stays a zombie.
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until_gone(processes: list[psutil.Process], timeout_seconds: float) -> None:
    deadline = time.monotonic() + timeout_seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
