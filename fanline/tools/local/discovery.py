"""Finds the running local stack. Every command may import this, so it imports little."""

import fcntl
import json
import os
from pathlib import Path

# `fanline up` holds a lock on this file. The system drops the lock however the process ends, so
# a file left by a crash is never believed.
ENVIRONMENT_FILE = "environment.json"


def data_folder(chosen: Path | None = None) -> Path:
    if folder := chosen or os.environ.get("FANLINE_DATA_DIR"):
        return Path(folder).expanduser().resolve()
    if os.geteuid() == 0:
        return Path("/var/lib/fanline")  # The servers' user cannot enter root's home.
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "fanline"


def running_environment(folder: Path | None = None) -> dict[str, str] | None:
    """The FANLINE_* variables of the stack that runs in the data folder, if one does."""
    try:
        file = (data_folder(folder) / ENVIRONMENT_FILE).open(encoding="utf-8")
    except OSError:
        return None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            environment: dict[str, str] = json.load(file)
            return environment
    return None
