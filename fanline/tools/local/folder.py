"""The data folder of a local stack, held by one `fanline up` at a time."""

import fcntl
import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from fanline.base.errors import CommandFailed
from fanline.tools.local.discovery import ENVIRONMENT_FILE, running_environment
from fanline.tools.local.ports import free_port, is_free
from fanline.tools.local.privileges import is_root, servers_can_enter

# Where the servers' files go when root chooses a data folder that `nobody` cannot reach.
REACHABLE_PARENT = Path("/var/lib/fanline-servers")

# Anyone may pass through, as the servers' user must; each thing inside is private by itself.
_PASSABLE = 0o711


class DataFolder:
    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self.path = path
        self.logs = path / "logs"
        self.logs.mkdir(mode=0o700, exist_ok=True)
        self.servers = _servers_folder(path)
        self._cleanup = cleanup
        self._remembered: dict[str, Any] = self.read("stack.json") or {}

    def secret(self, name: str) -> str:
        """Generated on first use, and the same ever after."""
        if name not in self._remembered:
            self._remember(name, secrets.token_hex(24))
        return str(self._remembered[name])

    def port(self, server: str) -> int:
        """The last run's port if it is still free, so that exported URLs outlive a restart."""
        name = f"{server}_port"
        if name not in self._remembered or not is_free(self._remembered[name]):
            self._remember(name, free_port())
        return int(self._remembered[name])

    def new_log(self, name: str) -> Path:
        """Logs are kept for this run and the one before."""
        log = self.logs / f"{name}.log"
        if log.exists():
            log.replace(self.logs / f"{name}.previous.log")
        return log

    def publish(self, environment: Mapping[str, str]) -> None:
        """Lets other commands find this stack, until the folder is released."""
        file = self._cleanup.enter_context(self._write(ENVIRONMENT_FILE, environment))
        self._cleanup.callback((self.path / ENVIRONMENT_FILE).unlink, missing_ok=True)
        fcntl.flock(file, fcntl.LOCK_EX)

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_bytes())
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise CommandFailed(f"{self.path / name} is damaged: {error}.") from None

    def write(self, name: str, content: object) -> None:
        with self._write(name, content):
            pass

    def _remember(self, name: str, value: object) -> None:
        self._remembered[name] = value
        self.write("stack.json", self._remembered)

    @contextmanager
    def _write(self, name: str, content: object) -> Iterator[IO[str]]:
        """Replaces a file, whole or not at all, with one that only this user can read."""
        with tempfile.NamedTemporaryFile("w", dir=self.path, prefix=".", delete=False) as file:
            json.dump(content, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(self.path / name)
            yield file


@contextmanager
def hold_folder(path: Path) -> Iterator[DataFolder]:
    with ExitStack() as cleanup:
        try:
            _make_passable(path)
            cleanup.enter_context(FileLock(path / "up.lock", timeout=0, mode=0o600))
            folder = DataFolder(path, cleanup)
        except Timeout:
            running = running_environment(path)
            state = f"running at {running['FANLINE_URL']}" if running else "starting or stopping"
            raise CommandFailed(
                f"Another `fanline up` is using {path}: it is {state}. "
                "Stop it, or choose another folder with --data-dir."
            ) from None
        except OSError as error:
            raise CommandFailed(
                f"Cannot use {path} as the data folder: {error.strerror} ({error.filename}). "
                "Choose another with --data-dir."
            ) from None
        yield folder


def _make_passable(path: Path) -> None:
    """Makes the folder. One that already holds something keeps its permissions."""
    if not path.parent.exists():
        _make_passable(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    if is_root() and not any(path.iterdir()):
        path.chmod(path.stat().st_mode | _PASSABLE)


def _servers_folder(path: Path) -> Path:
    servers = path / "servers"
    if servers.is_symlink() and not servers.exists():
        raise CommandFailed(
            f"{servers} links to {servers.readlink()}, which is gone. "
            f"Put it back, or delete {path} to start with an empty database."
        )
    if not servers.exists() and not servers_can_enter(path):
        elsewhere = REACHABLE_PARENT / secrets.token_hex(6)
        _make_passable(elsewhere)
        servers.symlink_to(elsewhere)
    _make_passable(servers)
    if not servers_can_enter(servers.resolve()):
        raise CommandFailed(
            f"Under root the servers run as `nobody`, who cannot enter {servers.resolve()}. "
            f"Move {path} to a place such as /var/lib."
        )
    return servers.resolve()
