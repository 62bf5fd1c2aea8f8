"""Runs the scripts in tests/node, which use the reference clients from npm."""

import asyncio
import subprocess
from pathlib import Path

from filelock import FileLock

NODE_FOLDER = Path(__file__).parents[1] / "node"


def install_packages():
    modules = NODE_FOLDER / "node_modules"
    # npm empties node_modules first, so the lock cannot be in there.
    with FileLock(NODE_FOLDER / ".install.lock"):
        if not (modules / ".package-lock.json").exists():
            subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=NODE_FOLDER, check=True)


async def run_node(script, *arguments):
    """What the script printed. The event loop goes on meanwhile, so it can serve the script."""
    await asyncio.to_thread(install_packages)
    finished = await asyncio.to_thread(
        subprocess.run,
        ["node", NODE_FOLDER / script, *arguments],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout
