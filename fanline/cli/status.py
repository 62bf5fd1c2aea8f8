"""`fanline status`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from fanline.tools.running import run_with_services

if TYPE_CHECKING:
    from fanline.edge.metrics.status import Status

commands = typer.Typer()


@commands.command()
def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show the stores, the backlog and the last five minutes. Exits with 1 on a problem."""
    import msgspec

    from fanline.edge.metrics.status import read_status

    found = run_with_services(read_status)
    problems = found.problems()
    if as_json:
        outbox = {consumer: backlog._asdict() for consumer, backlog in found.outbox.items()}
        typer.echo(msgspec.json.encode(vars(found) | {"outbox": outbox, "problems": problems}))
    else:
        typer.echo("\n".join(_describe(found)))
        for problem in problems:
            typer.secho(problem, fg="red")
        if not problems:
            typer.secho("All is well.", fg="green")
    raise typer.Exit(1 if problems else 0)


def _describe(found: "Status") -> list[str]:
    stores = (f"{name} {'up' if is_up else 'DOWN'}" for name, is_up in found.stores.items())
    errors = (f"{count:,} {code}" for code, count in found.errors.items())
    hit_rate = found.cache_hit_rate
    lines = [f"Stores          {', '.join(stores)}"]
    if found.stores["queue"]:
        lines += [
            f"Processes       {found.processes['api']} API, {found.processes['worker']} worker",
            f"Open sockets    {found.open_sockets:,}",
            "",
            "Last five minutes",
            f"Requests        {found.requests:,}",
            f"Errors          {', '.join(errors) or 'none'}",
            f"Cache hit rate  {'-' if hit_rate is None else f'{hit_rate:.1%} of {found.pages:,}'}",
            f"Timeline p99    {_bound(found.timeline_p99_seconds)}",
            f"Fan-out p99     {_bound(found.fanout_p99_seconds)}",
        ]
    lines += ["", f"{'Outbox':<12}{'waiting':>11}{'oldest':>11}{'parked':>9}"]
    lines += [
        f"{consumer:<12}{waiting:>11,}{oldest_seconds:>9,.1f} s{parked:>9,}"
        for consumer, (waiting, parked, oldest_seconds) in found.outbox.items()
    ]
    for entry in found.parked:
        lines += [
            "",
            f"Parked: entry {entry['id']} for {entry['consumer']}, written {entry['created_at']}",
            f"  {entry['event']}",
            f"  {entry['last_error']}",
        ]
    return [*lines, ""]


def _bound(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if math.isinf(seconds):
        return "beyond the last bucket"
    return f"up to {seconds * 1000:g} ms" if seconds < 1 else f"up to {seconds:g} s"
