"""The results as Markdown tables."""

import platform
from collections.abc import Iterator, Sequence

import psutil

from benchmarks.plan import Plan
from benchmarks.reading import Figures
from benchmarks.stack import Stack
from tests.support.deployment import redis_command

Target = tuple[str, str, str, bool]
"""The work, its target, what was measured, and whether that meets it."""


async def describe(stack: Stack, plan: Plan) -> Figures:
    dataset = stack.dataset
    [(follows, pulled)] = await stack.sql(
        """SELECT count(*) / $1::float, count(*) FILTER (WHERE delivery = 'pull') / $1::float
           FROM follows JOIN users ON id = followee_id WHERE follower_id <= $1""",
        len(plan.viewers),
    )
    return {
        "cores": psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
        "postgresql": await stack.value("SHOW server_version"),
        "redis": redis_command(stack.cache, "INFO")["redis_version"],
        "active_accounts": dataset.accounts,
        "posts": dataset.posts,
        "most_followers": dataset.most_followers,
        "viewers": len(plan.viewers),
        "follows_per_viewer": round(follows),
        "pulled_per_viewer": round(pulled, 1),
    }


def _reading_targets(results: Figures) -> Iterator[Target]:
    if pages := results.get("pages"):
        for peer, target in (("Textbook", 5), ("PostGraphile", 3)):
            if peer in pages:
                ratio = pages["Fanline"]["pages_per_second"] / pages[peer]["pages_per_second"]
                yield f"Warm page, against {peer}", f"{target}×", f"{ratio:.1f}×", ratio >= target
    if web := results.get("web"):
        figure = f"{web['p99_ms']:.1f} ms at {web['rate']:.0f} a second"
        yield "The web client's query, at half its peak", "p99 < 25 ms", figure, web["p99_ms"] < 25
    for who, beside in results.get("fairness", {}).items():
        alone, p99 = beside["alone_p99_ms"], beside["p99_ms"]
        figure = f"{alone:.1f} ms to {p99:.1f} ms"
        yield f"p99 beside a costly {who}", "at most doubled", figure, p99 <= 2 * alone
    if cold := results.get("cold"):
        for (follows, page), target in zip(cold["Fanline"].items(), (50, 200), strict=True):
            work, p99 = f"Cold page, {follows:,} follows", page["p99_ms"]
            yield work, f"p99 < {target} ms", f"{p99:.1f} ms", p99 < target
    if growth := results.get("growth"):
        tenth, whole = (growth[name]["pages_per_second"] for name in ("tenth", "whole"))
        figure = f"{whole / tenth - 1:+.0%} ({tenth:,.0f} to {whole:,.0f} a second)"
        yield "Ten times the posts and users", "within 20%", figure, whole >= 0.8 * tenth


def _writing_targets(results: Figures) -> Iterator[Target]:
    if fanout := results.get("fanout"):
        ours, theirs = fanout["Fanline"], fanout["Textbook"]
        work = f"Fan-out to {fanout['followers']:,} warm followers, against Textbook"
        figure = f"{theirs / ours:.1f}× ({ours:.0f} ms and {theirs:.0f} ms)"
        yield work, "5×", figure, theirs >= 5 * ours
    if memory := results.get("memory"):
        ours, theirs = memory["Fanline"] / 1000, memory["Textbook"] / 1000
        figure = f"{ours:.1f} KB (Textbook {theirs:.1f} KB)"
        yield "A full timeline with its follows", "10 KB", figure, ours <= 10
    if posting := results.get("posting"):
        (few, low), (many, high) = ((n, p["p50_ms"]) for n, p in posting["by_followers"].items())
        work = f"`createPost`, {many:,} followers and {few}"
        yield work, "within 20%", f"{high:.2f} ms and {low:.2f} ms", abs(high / low - 1) <= 0.2


_COLUMNS = {
    "pages_per_second": "Pages/s",
    "server_cpu_us": "Server µs",
    "postgres_cpu_us": "PostgreSQL µs",
    "redis_cpu_us": "Redis µs",
    "rate": "At pages/s",
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
}


def print_tables(results: Figures) -> None:
    print(", ".join(f"{name} {value}" for name, value in results["setting"].items()))
    rows = dict(results.get("pages", {}))
    if "web" in results:
        rows["Fanline, the web client's query"] = results["web"]
    for strategy, figures in results.get("strategies", {}).items():
        rows[f"Fanline as {strategy}"] = figures
    for name, pages in results.get("cold", {}).items():
        rows |= {f"{name}, cold, {follows:,} follows": page for follows, page in pages.items()}
    _print_table(
        ["Contender", *_COLUMNS.values()],
        [[name, *(_number(row.get(key)) for key in _COLUMNS)] for name, row in rows.items()],
    )
    targets = (*_reading_targets(results), *_writing_targets(results))
    _print_table(
        ["Work", "Target", "Measured", ""],
        [[*row, "met" if is_met else "**missed**"] for *row, is_met in targets],
    )
    print("\nCPU per live delivery is measured by `scripts/bench live`.")


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 50 else f"{value:.1f}"


def _print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print()
        for row in (head, ["---"] * len(head), *rows):
            print(f"| {' | '.join(row)} |")
