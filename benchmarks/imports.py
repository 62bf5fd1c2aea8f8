"""Time and peak memory of `fanline import`, for a tenth of the rows and for all of them.

python -m benchmarks.imports EDGES.gz TEXT... [--posts 500000]
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.imports_posts import write_posts
from fanline.tools.local.postgres import PostgresServer
from fanline.tools.local.privileges import make_temporary_folder
from fanline.tools.local.redis import RedisServer

_MAXRSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


def run_fanline(environment: dict[str, str], *arguments: str) -> tuple[float, float]:
    """The seconds from start to exit, and the process's peak resident megabytes."""
    started = time.monotonic()
    command = [sys.executable, "-m", "fanline", *arguments]
    with subprocess.Popen(command, env=os.environ | environment, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"fanline {' '.join(arguments)} failed.")
    return time.monotonic() - started, usage.ru_maxrss / _MAXRSS_PER_MEGABYTE


def measure(folder: Path, files: dict[str, tuple[Path, int]]) -> None:
    """Into a new, durable PostgreSQL, set up as `fanline up` does."""
    with PostgresServer(folder / "postgres") as postgres, RedisServer(folder / "redis") as redis:
        environment = {
            "FANLINE_DATABASE_URL": postgres.url,
            "FANLINE_CACHE_URL": redis.url,
            "FANLINE_QUEUE_URL": redis.url,
        }
        run_fanline(environment, "migrate")
        for kind, (path, rows) in files.items():
            seconds, megabytes = run_fanline(environment, "import", kind, str(path))
            print(f"| {kind} | {rows:,} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


def main(edges: Path, texts: list[Path], posts: int) -> None:
    with gzip.open(edges) as file:
        edge_count = sum(1 for _ in file)
    print(f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB\n")
    print("| Import | Rows | Seconds | Peak MB |\n|---|---|---|---|")
    for divisor in (10, 1):
        folder = make_temporary_folder()
        try:
            some_edges, some_posts = folder / "edges.gz", folder / "posts.jsonl.gz"
            with gzip.open(edges) as source, gzip.open(some_edges, "wb", 1) as target:
                target.writelines(islice(source, edge_count // divisor))
            write_posts(some_edges, texts, posts // divisor, some_posts)
            measure(
                folder,
                {
                    "follows": (some_edges, edge_count // divisor),
                    "posts": (some_posts, posts // divisor),
                },
            )
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path, help="`follower followee` on each line, gzipped")
    parser.add_argument("texts", type=Path, nargs="+", help="one text on each line")
    parser.add_argument("--posts", type=int, default=500_000)
    main(**vars(parser.parse_args()))
