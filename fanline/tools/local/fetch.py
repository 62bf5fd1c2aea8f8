"""Installs conda-forge packages: `python -m fanline.tools.local.fetch PREFIX SPEC...`.

It is a process of its own so that a download can be interrupted, and has its own umask.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock

# Written last, so that an interrupted install is never taken for a whole one.
COMPLETE_MARKER = ".complete"


async def install(prefix: Path, specs: list[str]) -> None:
    import rattler

    downloads = prefix.with_name(f"{prefix.name}.downloads")
    for leftover in (prefix, downloads):
        shutil.rmtree(leftover, ignore_errors=True)
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    if (prefix / "libexec/opensearch").is_dir():
        # OpenSearch does not start without this folder, which its package leaves out.
        (prefix / "libexec/opensearch/plugins").mkdir(exist_ok=True)
    shutil.rmtree(downloads)
    (prefix / COMPLETE_MARKER).touch()


def main(prefix: Path, specs: list[str]) -> None:
    os.umask(0o022)  # The servers' user must be able to read what root fetches.
    try:
        with FileLock(prefix.with_name(f"{prefix.name}.lock")):
            if not (prefix / COMPLETE_MARKER).exists():
                asyncio.run(install(prefix, specs))
    except Exception as error:  # Rattler's errors share no base class.
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
