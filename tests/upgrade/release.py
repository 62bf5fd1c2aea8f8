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


def released_api(checkout, *arguments):
    return _from(checkout, _Api(*arguments))


def released_part(checkout, *arguments):
    return _from(checkout, _Part(*arguments))


def _from(checkout, part):
    part.program = checkout.resolve() / ".venv/bin/fanline"
    return part


class Release:
    def __init__(self, checkout, deployment):
        self._checkout = checkout
        self._deployment = deployment

    def serve(self):
        return self._deployment.own(released_api(self._checkout, *self._surroundings("serve")))

    def worker(self):
        return self._part(["worker"], "worker")

    def run(self, *arguments):
        part = self._part([*map(str, arguments)], "run")
        subprocess.run(part.command(), check=True, **part.spawn_options())

    def _part(self, arguments, name):
        part = released_part(self._checkout, arguments, *self._surroundings(name))
        return self._deployment.own(part)

    def _surroundings(self, name):
        log = self._deployment.folder / f"release-{name}.log"
        return environment_of(self._deployment.settings), log
