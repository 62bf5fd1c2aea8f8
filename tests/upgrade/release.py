"""Release 1's own processes, from a checkout in which `scripts/install` has been run."""

import subprocess

from fanline.tools.local.parts import Api, Part
from tests.support.processes import environment_of


class _Released:
    def command(self):
        return [str(self.program), *self.arguments]


class _Part(_Released, Part):
    pass


class _Api(_Released, Api):
    pass


class Release:
    def __init__(self, checkout, deployment):
        self._program = checkout.resolve() / ".venv/bin/fanline"
        self._deployment = deployment

    def serve(self):
        return self._own(_Api(*self._surroundings("serve")))

    def worker(self):
        return self._own(_Part(["worker"], *self._surroundings("worker")))

    def run(self, *arguments):
        part = self._own(_Part([*map(str, arguments)], *self._surroundings("run")))
        subprocess.run(part.command(), check=True, **part.spawn_options())

    def _surroundings(self, name):
        log = self._deployment.folder / f"release-{name}.log"
        return environment_of(self._deployment.settings), log

    def _own(self, part):
        part.program = self._program
        return self._deployment.own(part)
