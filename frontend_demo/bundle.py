"""Builds the web client and GraphiQL into the `fanline` package, unless they are up to date.

setup.py calls this for every install. After changing the client in a checkout, run it yourself:

    python frontend_demo/bundle.py
"""

import asyncio
import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

CLIENT = Path(__file__).resolve().parent
BUNDLE = CLIENT.parent / "fanline" / "server" / "bundle"
SCHEMA = CLIENT.parent / "schema.graphql"
PRIVATE_NODE = CLIENT / ".node"

# The oldest release of each line that Vite runs on.
NODE_MINIMUMS = {20: (20, 19), 22: (22, 12)}


def is_wanted() -> bool:
    return os.environ.get("FANLINE_BUILD_WEB", "").lower() not in {"off", "0", "false", "no"}


def build() -> None:
    stamp = BUNDLE / "sources.sha256"
    sources = _digest(_source_files())
    if stamp.exists() and stamp.read_text() == sources:
        return
    print("Building the web client…", file=sys.stderr)
    install_packages()
    npm("run", "build")
    for asset in list((BUNDLE / "assets").iterdir()):
        asset.with_name(f"{asset.name}.gz").write_bytes(gzip.compress(asset.read_bytes(), mtime=0))
    stamp.write_text(sources)


def install_packages() -> None:
    stamp = CLIENT / "node_modules" / ".lock.sha256"
    lock = _digest([CLIENT / "package-lock.json"])
    if not stamp.exists() or stamp.read_text() != lock:
        npm("ci", "--include=dev", "--prefer-offline")
        stamp.write_text(lock)


def npm(*arguments: str) -> None:
    path = os.environ.get("PATH", os.defpath)
    if not _has_usable_node():
        path = f"{_node_from_conda_forge()}{os.pathsep}{path}"
    result = subprocess.run(
        ["npm", *arguments],
        cwd=CLIENT,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        raise SystemExit(
            f"{result.stdout}\n`npm {' '.join(arguments)}` failed in {CLIENT}. "
            "To install the API without its web pages, set FANLINE_BUILD_WEB=off."
        )


def _has_usable_node() -> bool:
    if not (shutil.which("node") and shutil.which("npm")):
        return False
    version = subprocess.run(["node", "--version"], capture_output=True, text=True)
    if version.returncode:  # A version manager's shim, with no version chosen.
        return False
    major, minor = map(int, version.stdout.lstrip("v").split(".")[:2])
    return (major, minor) >= NODE_MINIMUMS.get(major, max(NODE_MINIMUMS.values()))


def _node_from_conda_forge() -> Path:
    import rattler

    async def download() -> None:
        packages = await rattler.solve(
            ["conda-forge"], ["nodejs 22.*"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(packages, PRIVATE_NODE, show_progress=False)

    finished = PRIVATE_NODE / "installed"
    if not finished.exists():
        print("No recent Node.js on PATH; fetching one from conda-forge…", file=sys.stderr)
        asyncio.run(download())
        finished.touch()
    return PRIVATE_NODE / "bin"


def _source_files() -> list[Path]:
    generated = CLIENT / "src" / "generated"
    files = [SCHEMA, *CLIENT.iterdir(), *(CLIENT / "src").rglob("*")]
    return [file for file in files if file.is_file() and not file.is_relative_to(generated)]


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(f"{file.relative_to(CLIENT.parent)}\0".encode() + file.read_bytes())
    return digest.hexdigest()


if __name__ == "__main__":
    if sys.argv[1:] == ["check"]:
        install_packages()
        npm("run", "check")
    elif is_wanted():
        build()
