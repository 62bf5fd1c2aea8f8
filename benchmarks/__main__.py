"""Measures Fanline beside its peers, on servers of its own. docs/performance.md has the method."""

import argparse
import gc
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import uvloop

from benchmarks import fairness, features, reading, throughput, writing
from benchmarks.dataset import Dataset, read_edges
from benchmarks.plan import QUICK_DATASET, QUICK_PLAN, Plan
from benchmarks.report import describe, print_tables
from benchmarks.stack import open_stack
from fanline.base.errors import CommandFailed
from fanline.server.serving import raise_open_file_limit

SECTIONS = {
    "pages": reading.warm_pages,
    "web": reading.web_page,
    "feeds": reading.other_feeds,
    "unseen": reading.unseen_pages,
    "cold": reading.cold_pages,
    "memory": reading.memory,
    "growth": reading.growth,
    "posts": throughput.posts,
    "crowds": throughput.crowds,
    "groups": features.group_size,
    "bell": features.bell,
    "webhooks": features.webhooks,
    "fanout": writing.fan_out,
    "posting": writing.create_posts,
    "strategies": writing.strategies,
    "fairness": fairness.beside_a_costly_client,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--edges", type=Path, help="`follower followee` on each line, perhaps gzipped")
    add("--texts", type=Path, nargs="+", default=[], help="files with one text on each line")
    add("--only", nargs="+", choices=SECTIONS, metavar="SECTION", help=", ".join(SECTIONS))
    add("--release", type=Path, help="a checkout of release 1, with its .venv, to compare with")
    add("--quick", action="store_true", help="a tiny scale without PostGraphile, to try it out")
    add("--data-dir", type=Path, default=Path("build/bench/data"), help="kept for the next run")
    add("--output", type=Path, default=Path("build/bench"), help="for results.json and the plots")
    add("--no-plots", action="store_true")
    arguments = parser.parse_args()
    for path in filter(None, (arguments.edges, *arguments.texts)):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if arguments.edges and "growth" in (arguments.only or ()):
        parser.error("growth needs a generated graph, since an edge list has only one size")
    if not shutil.which("wrk"):
        parser.error("wrk is not on PATH: `apt install wrk` or `brew install wrk`")
    return arguments


async def run(arguments: argparse.Namespace) -> reading.Figures:
    plan, dataset = (QUICK_PLAN, QUICK_DATASET) if arguments.quick else (Plan(), Dataset())
    dataset = replace(dataset, texts=tuple(path.resolve() for path in arguments.texts))
    sections = arguments.only or list(SECTIONS)
    if edges := arguments.edges:
        accounts = len({name for edge in read_edges(edges) for name in edge})
        dataset = replace(dataset, edges=edges.resolve(), accounts=accounts)
        plan = replace(plan, viewers=plan.viewers[:accounts])
        sections = [name for name in sections if name != "growth"]
    async with open_stack(arguments.data_dir.resolve()) as stack:
        stack.release = arguments.release
        await stack.use(dataset)
        results = {"setting": await describe(stack, plan)}
        for name in sections:
            await stack.start_afresh("hybrid")
            results[name] = await SECTIONS[name](stack, plan)
            (arguments.output / "results.json").write_text(json.dumps(results, indent=1))
            gc.collect()
    return results


def main() -> None:
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    raise_open_file_limit()
    # The driver's own collections would show up as the servers' delays.
    gc.disable()
    try:
        results = uvloop.run(run(arguments))
    except CommandFailed as failure:
        sys.exit(str(failure))
    print_tables(results)
    if not arguments.no_plots:
        from benchmarks.plots import draw

        draw(results, arguments.output)


main()
