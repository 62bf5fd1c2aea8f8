"""The results as Markdown tables."""

import platform
from collections.abc import Iterator, Sequence

import psutil

from benchmarks.plan import Plan
from benchmarks.reading import Figures
from benchmarks.stack import Stack
from tests.support.deployment import redis_command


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


_LABELS = {"pages_per_second": "pages/s", "per_second": "per second"}


def print_tables(results: Figures) -> None:
    """A table for each section: a row for each contender or size, and a column for each figure."""
    print(", ".join(f"{name} {value}" for name, value in results["setting"].items()))
    for section, figures in list(results.items())[1:]:
        rows = dict(_rows(figures))
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        _print_table(
            [section, *(_LABELS.get(each, each.replace("_", " ")) for each in columns)],
            [[name, *(_number(row.get(each)) for each in columns)] for name, row in rows.items()],
        )


def _rows(figures: Figures, name: str = "") -> Iterator[tuple[str, dict[str, float]]]:
    if own := {str(key): value for key, value in figures.items() if isinstance(value, int | float)}:
        yield name, own
    for key, value in figures.items():
        if isinstance(value, dict):
            yield from _rows(value, f"{name}, {key}" if name else str(key))


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 50 else f"{value:.2f}"


def _print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print()
        for row in (head, ["---"] * len(head), *rows):
            print(f"| {' | '.join(row)} |")
