"""Finds the servers' programs: from conda-forge, fetched once, or else from this machine."""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fanline.base.errors import CommandFailed
from fanline.tools.local.fetch import COMPLETE_MARKER
from fanline.tools.local.privileges import is_root, servers_can_enter

POSTGRES_MAJOR = 18
OLDEST_POSTGRES = 15
OLDEST_REDIS = 7

# Where Debian and Homebrew keep the server's programs.
POSTGRES_FOLDERS_OFF_PATH = [
    "usr/lib/postgresql/*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
]


@dataclass(frozen=True)
class Package:
    name: str
    version: str

    @property
    def prefix(self) -> Path:
        return programs_folder() / f"{self.name}-{self.version}"

    @property
    def is_fetched(self) -> bool:
        return (self.prefix / COMPLETE_MARKER).exists()


POSTGRES = Package("postgresql", str(POSTGRES_MAJOR))
REDIS = Package("redis-server", "8")
OPENSEARCH = Package("opensearch", "3.5")


class ProgramUnavailable(CommandFailed):
    """A server's program can be neither fetched nor found."""


def programs_folder() -> Path:
    if chosen := os.environ.get("FANLINE_PROGRAMS_DIR"):
        return Path(chosen).expanduser().resolve()
    if is_root():
        return Path("/var/cache/fanline")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fanline"


def fetch_command(package: Package) -> list[str]:
    spec = f"{package.name} {package.version}.*"
    return [sys.executable, "-P", "-m", "fanline.tools.local.fetch", str(package.prefix), spec]


def fetch(package: Package) -> Path:
    """Returns the package's prefix, downloading it if this is its first use."""
    if not package.is_fetched:
        result = subprocess.run(fetch_command(package), capture_output=True, text=True)
        if not package.is_fetched:
            cause = result.stderr.strip() or f"exit status {result.returncode}"
            raise ProgramUnavailable(f"Could not get {package.name} from conda-forge: {cause}")
    if not servers_can_enter(package.prefix):
        raise ProgramUnavailable(
            f"Under root the servers run as `nobody`, who cannot enter {package.prefix}. "
            "Set FANLINE_PROGRAMS_DIR to a place such as /var/cache/fanline."
        )
    return package.prefix


@functools.cache
def postgres_bin(major: int | None = None) -> Path:
    """The folder of `postgres` and `initdb`. Existing data needs the major version that made it."""
    problem = f"The data was made by PostgreSQL {major}."
    if major in (None, POSTGRES_MAJOR):
        try:
            return fetch(POSTGRES) / "bin"
        except ProgramUnavailable as error:
            problem = str(error)
    for folder in _installed_postgres_folders():
        found = _major_version(folder / "postgres")
        if found >= OLDEST_POSTGRES and major in (None, found):
            return folder
    raise ProgramUnavailable(
        f"{problem}\nInstall PostgreSQL {major or f'{OLDEST_POSTGRES} or newer'} and put `initdb` "
        f"on PATH: `apt install postgresql` or `brew install postgresql@{major or POSTGRES_MAJOR}`."
    )


@functools.cache
def redis_bin() -> Path:
    """The folder of `redis-server` and `redis-cli`."""
    try:
        return fetch(REDIS) / "bin"
    except ProgramUnavailable as error:
        installed = shutil.which("redis-server")
        if installed and _major_version(Path(installed)) >= OLDEST_REDIS:
            return Path(installed).parent
        raise ProgramUnavailable(
            f"{error}\nInstall Redis {OLDEST_REDIS} or newer and put `redis-server` on PATH: "
            "`apt install redis-server` or `brew install redis`."
        ) from None


def _installed_postgres_folders() -> Iterator[Path]:
    if on_path := shutil.which("initdb"):
        yield Path(on_path).resolve().parent
    for pattern in POSTGRES_FOLDERS_OFF_PATH:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_version(program: Path) -> int:
    """0 for a program that is missing or does not say."""
    try:
        output = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    except OSError:
        return 0
    version = re.search(r"\d+", output)
    return int(version[0]) if version else 0
