"""Real `fanline serve` and `fanline worker` processes, for tests that need more than the app.

    with serve(settings, timeline_cap=5) as api, worker(settings):
        httpx.post(api.graphql_url, ...)
        api.kill()
        api.start()  # On the same port.

`settings` is a Settings or a dict of its fields, and keywords override it. Every method blocks:
use `asyncio.to_thread` while other tasks must go on. Their class, `Child`, has the rest.
"""

import atexit
import functools
import itertools
import json
import shutil
import subprocess

from pydantic import BaseModel, SecretStr

from fanline.tools.local.parts import Api, Part
from fanline.tools.local.privileges import make_temporary_folder

_numbers = itertools.count()


def environment_of(settings, **overrides):
    """The FANLINE_* variables from which another process gets the same settings."""
    if isinstance(settings, BaseModel):
        settings = {name: getattr(settings, name) for name in settings.model_fields_set}
    return {
        f"FANLINE_{name.upper()}": _as_text(value)
        for name, value in (settings | overrides).items()
        if value is not None
    }


def serve(settings, *, port=None, ready_path="/readyz", **overrides):
    environment = environment_of(settings, **overrides)
    return Api(environment, _new_log("serve"), port=port, ready_path=ready_path)


def worker(settings, *arguments, **overrides):
    """Starting it does not wait: wait for the effect of its work."""
    return Part(["worker", *arguments], environment_of(settings, **overrides), _new_log("worker"))


def command(settings, *arguments, **overrides):
    """A command to start, watch and perhaps kill."""
    return Part([*map(str, arguments)], environment_of(settings, **overrides), _new_log("run"))


def run_fanline(settings, *arguments, **overrides):
    """Runs a command to its end, and returns the CompletedProcess, with its output as text."""
    part = command(settings, *arguments, **overrides)
    return subprocess.run(part.command(), capture_output=True, text=True, **part.spawn_options())


def _as_text(value):
    match value:
        case SecretStr():
            return value.get_secret_value()
        case list() | tuple() | set() | frozenset():
            return ",".join(map(_as_text, value))
        case dict():
            return json.dumps(value)
    return str(value)


def _new_log(name):
    return _log_folder() / f"{name}-{next(_numbers)}.log"


@functools.cache
def _log_folder():
    folder = make_temporary_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
