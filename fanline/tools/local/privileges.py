"""PostgreSQL and OpenSearch refuse to run as root, so root runs the servers as `nobody`."""

import os
import pwd
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def is_root() -> bool:
    return os.geteuid() == 0


def as_server_user() -> dict[str, Any]:
    """Arguments for `subprocess` that drop root."""
    if not is_root():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(path: Path) -> None:
    if user := as_server_user():
        os.chown(path, user["user"], user["group"], follow_symlinks=False)


def make_server_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    hand_over(folder)


def write_server_file(path: Path, text: str) -> None:
    # Made anew, so that root never writes through a link in a folder that `nobody` owns.
    path.unlink(missing_ok=True)
    with path.open("x", encoding="utf-8") as file:
        os.fchmod(file.fileno(), 0o600)
        file.write(text)
    hand_over(path)


def servers_can_enter(folder: Path) -> bool:
    entered = subprocess.run(["/bin/sh", "-c", 'test -x "$0"', folder], **as_server_user())
    return entered.returncode == 0


def make_temporary_folder() -> Path:
    """A new folder that the servers can reach, as they cannot reach root's home or pytest's."""
    default = Path(tempfile.gettempdir())
    parent = default if servers_can_enter(default) else Path("/tmp")
    folder = Path(tempfile.mkdtemp(prefix="fanline-", dir=parent))
    folder.chmod(0o711)
    return folder
