"""The commands that check and mend timelines."""

import asyncio
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from fanline.base.errors import CommandFailed
from fanline.base.ids import global_post_id
from fanline.tools.running import run_with_services

if TYPE_CHECKING:
    from fanline.feeds.verification import Comparison, Sample
    from fanline.stores.services import Services

commands = typer.Typer()
cache = typer.Typer(help="Manage the cache.", no_args_is_help=True)
commands.add_typer(cache, name="cache")

_AGO = re.compile(r"([0-9]{1,5})([smhd])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@commands.command()
def token(handle: Annotated[str, typer.Argument(help="The account's handle.")]) -> None:
    """Print a new token for an account."""
    from fanline.model.viewpoint import Viewpoint
    from fanline.usecases.sessions import create_session

    async def make_token(services: "Services") -> str:
        for account_id in (
            await Viewpoint(services, None).account_ids_by_handle([handle])
        ).values():
            return (await create_session(services, account_id)).token
        raise CommandFailed(f"No account has the handle {handle!r}.")

    typer.echo(run_with_services(make_token))


@commands.command()
def verify(
    sample: Annotated[int, typer.Option(min=1, help="How many feeds of each kind.")] = 100,
    depth: Annotated[int, typer.Option(min=1, help="How many posts of each timeline.")] = 2000,
) -> None:
    """Compare served timelines with their definition in SQL. Exits with 1 on a difference."""
    from rich.console import Console
    from rich.progress import track

    from fanline.feeds.verification import sample_feeds, verify_feed

    async def compare(services: "Services") -> list[tuple["Sample", "Comparison"]]:
        console = Console(stderr=True)
        samples = track(
            await sample_feeds(services, sample),
            "Comparing",
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        return [(each, await verify_feed(services, each, depth)) for each in samples]

    # The definitions are written to be plain, not quick, and may take longer than any request.
    comparisons = run_with_services(compare, database_timeout_seconds=600)
    faulty = [(feed, each) for feed, each in comparisons if not each.is_clean]
    for (_, key, handle), comparison in faulty:
        viewer = f"@{handle}" if handle else "A visitor"
        typer.echo(f"{viewer}{'' if key == 'home' else f' in {key}'}: {_describe(comparison)}")
    kinds = Counter(feed.key.partition(":")[0] for feed, _ in comparisons)
    typer.echo(f"Sampled {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}.")
    posts = sum(each.compared for _, each in comparisons)
    outcome = f"{len(faulty):,} differ" if faulty else "no difference"
    typer.echo(f"Compared {len(comparisons):,} timelines with {posts:,} posts: {outcome}.")
    if faulty:
        typer.echo("`fanline cache reset` has every timeline rebuilt from PostgreSQL.")
        raise typer.Exit(1)


def _describe(comparison: "Comparison") -> str:
    faults = [
        f"{len(ids)} {what}, such as {global_post_id(ids[0])}"
        for what, ids in (("missing", comparison.missing), ("unexpected", comparison.unexpected))
        if ids
    ]
    return "; ".join(faults if comparison.is_in_order else [*faults, "repeated or out of order"])


@commands.command()
def replay(
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="2026-01-31T09:00:00Z (UTC unless it says), or ago: 30m, 2h, 1d."
        ),
    ] = None,
    parked: Annotated[bool, typer.Option("--parked", help="Only the parked events.")] = False,
    webhooks: Annotated[
        bool,
        typer.Option("--webhooks", help="Send the webhooks again, which --since alone spares."),
    ] = False,
) -> None:
    """Have the workers handle events again. Safe to repeat."""
    from fanline.edge.consumers import consumers
    from fanline.stores.batches import unpark
    from fanline.usecases.consumers import replay
    from fanline.usecases.webhooks import NAME

    if since is None and not parked:
        raise CommandFailed("Say which events to replay, with --since, --parked or both.")
    start = datetime.fromtimestamp(0, UTC) if since is None else _parse_time(since)

    async def make_due(services: "Services") -> int:
        every = consumers(services.settings)
        chosen = [each for each in every if (each.name == NAME) == webhooks]
        if not chosen:
            raise CommandFailed("--webhooks needs FANLINE_WEBHOOK_URL.")
        names = [each.name for each in (every if parked and not webhooks else chosen)]
        unparked = await unpark(services.database, names, start)
        return unparked if parked else await replay(services, chosen, start)

    typer.echo(f"{run_with_services(make_due):,} events are due again.")


def _parse_time(typed: str) -> datetime:
    if ago := _AGO.fullmatch(typed):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        moment = datetime.fromisoformat(typed)
    except ValueError:
        raise CommandFailed(
            f"--since takes a time such as 2026-01-31T09:00:00Z, or 30m, 2h or 1d, not {typed!r}."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@cache.command()
def reset() -> None:
    """Start a new generation: nothing cached so far is believed, and open streams are reset."""
    from fanline.stores.system_state import MAX_AGE_SECONDS, start_generation

    async def start(services: "Services") -> None:
        async with services.database.write() as connection:
            await start_generation(connection)
        await asyncio.sleep(MAX_AGE_SECONDS)

    run_with_services(start)
    typer.echo("Every process has moved to a new cache generation.")
