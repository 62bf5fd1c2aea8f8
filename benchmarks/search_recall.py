"""Recall and precision of search, against a plain substring scan of the same lines.

python -m benchmarks.search_recall JAPANESE.txt KOREAN.txt
"""

import argparse
import asyncio
import random
from pathlib import Path

from benchmarks.search_corpus import load_posts, own_services, read_lines, substrings
from fanline.model.loaded import Loaded
from fanline.model.viewpoint import Viewpoint
from fanline.search.indexing import drain
from fanline.search.posts import Search, search_posts
from fanline.search.query import parse_query
from fanline.stores.services import Services

PAGE = 500


async def find_all(services: Services, loaded: Loaded, typed: str) -> set[int]:
    viewpoint, search = Viewpoint(services, None, loaded), Search(parse_query(typed))
    hits, has_more = await search_posts(viewpoint, search, PAGE)
    while has_more:
        page, has_more = await search_posts(viewpoint, search, PAGE, hits[-1])
        hits += page
    return {hit.post_id for hit in hits}


async def measure(files: list[Path], count: int) -> None:
    lines = {file: read_lines(file) for file in files}
    texts = [line for file in files for line in lines[file]]
    async with own_services() as services:
        posts = dict(zip(await load_posts(services, texts), texts, strict=True))
        await drain(services)
        loaded = Loaded(services)
        for file in files:
            agreed = expected = served = exact = 0
            for typed in substrings(lines[file], count, random.Random(1)):
                scanned = {post_id for post_id, text in posts.items() if typed in text}
                found = await find_all(services, loaded, typed)
                agreed += len(found & scanned)
                expected += len(scanned)
                served += len(found)
                exact += found == scanned
                for post_id in sorted(found ^ scanned)[:1]:
                    print(
                        f"  {typed}: {'extra' if post_id in found else 'missed'} {posts[post_id]}"
                    )
            print(
                f"{file.name}: recall {agreed / expected:.3%} ({agreed:,} of {expected:,}), "
                f"precision {agreed / served:.3%} ({agreed:,} of {served:,}); "
                f"{exact} of {count} queries gave exactly the scan's posts"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="UTF-8, one post a line")
    parser.add_argument("--count", type=int, default=500, help="substrings from each file")
    asyncio.run(measure(**vars(parser.parse_args())))
