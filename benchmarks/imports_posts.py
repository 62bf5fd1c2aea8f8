"""Makes a posts file from an edge list's accounts and lines of real text.

python -m benchmarks.imports_posts EDGES.gz TEXT... --count 500000 --output posts.jsonl.gz
"""

import argparse
import gzip
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

# Without replies and reposts, neither the import's linking nor the timeline's filters would work.
REPLY_SHARE = 0.10
REPOST_SHARE = 0.05
YEAR = timedelta(days=365)


def write_posts(edges: Path, texts: list[Path], count: int, output: Path) -> None:
    """Dated evenly over the year up to now. Authors are drawn evenly from all accounts."""
    with gzip.open(edges, "rt") as pairs:
        authors = sorted({account for pair in pairs for account in pair.split()})
    lines = [line for text in texts for line in text.read_text("utf-8").splitlines()]
    lines = [line for line in lines if line.strip() and len(line) <= 280]
    chance = random.Random(1)
    start = datetime.now(UTC) - YEAR
    originals: list[int] = []
    with gzip.open(output, "wb", compresslevel=3) as file:
        for number in range(1, count + 1):
            post = {
                "id": number,
                "author": chance.choice(authors),
                "text": chance.choice(lines),
                "created_at": start + YEAR * ((number - chance.random()) / count),
            }
            kind = chance.random() if originals else 1
            if kind < REPOST_SHARE:
                post |= {"text": "", "repost_of": chance.choice(originals[-1000:])}
            else:
                if kind < REPOST_SHARE + REPLY_SHARE:
                    post["reply_to"] = chance.choice(originals[-1000:])
                originals.append(number)
            file.write(msgspec.json.encode(post) + b"\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path)
    parser.add_argument("texts", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=500_000)
    parser.add_argument("--output", type=Path, required=True)
    write_posts(**vars(parser.parse_args()))
