"""A PostgreSQL server on loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from fanline.base.errors import CommandFailed
from fanline.tools.local.child import Child, is_alive
from fanline.tools.local.ports import HOST, free_port
from fanline.tools.local.privileges import as_server_user, make_server_folder, write_server_file
from fanline.tools.local.programs import postgres_bin

USER = "fanline"

# Case rules beyond ASCII, from a locale that the system is sure to have.
_CHARACTER_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"

NOT_DURABLE = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


class PostgresServer(Child):
    """Keeps its data in `folder / "data"`, which it makes unless it is there (a base backup)."""

    name = "PostgreSQL"
    # A fast shutdown. SIGTERM would wait for every client to leave.
    stop_signal = signal.SIGINT

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        password: str | None = None,
        config: Mapping[str, object] | None = None,
        log: Path | None = None,
    ) -> None:
        super().__init__(log or folder / "server.log")
        self.folder = folder
        self.data = folder / "data"
        self.port = port or free_port()
        self.password = password or secrets.token_hex(16)
        self.config = dict(config or {})

    @property
    def bin(self) -> Path:
        version = self.data / "PG_VERSION"
        return postgres_bin(int(version.read_text())) if version.exists() else postgres_bin()

    @property
    def url(self) -> str:
        return self.url_of("postgres")

    def url_of(self, database: str) -> str:
        return f"postgresql://{USER}:{self.password}@{HOST}:{self.port}/{database}"

    def command(self) -> list[str]:
        config = {"listen_addresses": HOST, "port": self.port, "unix_socket_directories": ""}
        options = [f"--{name}={value}" for name, value in (config | self.config).items()]
        return [str(self.bin / "postgres"), "-D", str(self.data), *options]

    def spawn_options(self) -> dict[str, Any]:
        # None of the caller's PG* variables, and no locale that this machine may lack.
        environment = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
        return {"cwd": self.folder, "env": environment, **as_server_user()}

    def prepare(self) -> None:
        make_server_folder(self.folder)
        if not self.data.exists():
            self._initialize()
        self._remove_stale_lock()

    def is_ready(self) -> bool:
        try:
            lines = (self.data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        # The first line is the pid and the eighth the status, which is also how pg_ctl waits.
        return len(lines) > 7 and lines[0] == str(self.pid) and lines[7].strip() == "ready"

    def _initialize(self) -> None:
        # Made under another name, so that an interrupted initdb is never taken for a database.
        for abandoned in self.folder.glob("draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = self.folder / f"draft-{os.getpid()}"
        password_file = self.folder / "password"
        write_server_file(password_file, self.password)
        result = subprocess.run(
            [
                self.bin / "initdb",
                f"--pgdata={draft}",
                f"--username={USER}",
                f"--pwfile={password_file}",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                f"--lc-ctype={_CHARACTER_LOCALE}",
                *(["--no-sync"] if self.config.get("fsync") == "off" else []),
            ],
            capture_output=True,
            text=True,
            **self.spawn_options(),
        )
        password_file.unlink()
        if result.returncode != 0:
            raise CommandFailed(f"initdb failed in {self.folder}:\n{result.stderr.strip()}")
        draft.rename(self.data)

    def _remove_stale_lock(self) -> None:
        """PostgreSQL refuses to start if its old pid is now a zombie's or another program's."""
        lock = self.data / "postmaster.pid"
        try:
            holder = psutil.Process(abs(int(lock.read_text().partition("\n")[0])))
            if is_alive(holder) and Path(holder.cwd()) == self.data.resolve():
                return
        except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
            pass
        except psutil.AccessDenied:
            return  # PostgreSQL's own check decides.
        lock.unlink(missing_ok=True)
