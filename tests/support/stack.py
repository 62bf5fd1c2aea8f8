"""Runs `fanline up` as a person at a terminal would."""

import os
import signal
import time

import httpx
import psutil

from fanline.tools.local.discovery import running_environment
from fanline.tools.local.parts import Part
from fanline.tools.local.ports import free_port


def eventually(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result


class Up(Part):
    """`with Up(folder, "--demo") as up`. Stopping it is Ctrl-C. It keeps its data in the folder."""

    stop_signal = signal.SIGINT

    def __init__(self, folder, *options, **environment):
        self.data = folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        arguments = ["up", "--data-dir", str(self.data), "--port", str(self.port), *options]
        programs = {"FANLINE_PROGRAMS_DIR": os.environ.get("FANLINE_PROGRAMS_DIR", "")}
        super().__init__(arguments, programs | environment, folder / f"up-{self.port}.log")

    def prepare(self):
        self.log.unlink(missing_ok=True)

    def is_ready(self):
        return "Fanline is running" in self.logs()

    @property
    def variables(self):
        return running_environment(self.data)

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)

    def ask(self, query, token=None, **variables):
        return httpx.post(
            f"{self.url}/graphql",
            json={"query": query, "variables": variables},
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=30,
            trust_env=False,
        ).json()

    def data_of(self, query, token=None, **variables):
        answer = self.ask(query, token, **variables)
        assert "errors" not in answer, answer
        return answer["data"]
