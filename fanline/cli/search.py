"""`fanline reindex`."""

from typing import TYPE_CHECKING

import typer

from fanline.tools.running import run_with_services

if TYPE_CHECKING:
    from fanline.stores.services import Services

commands = typer.Typer()


@commands.command()
def reindex() -> None:
    """Rebuild the search index. The old one answers until the new one is complete."""
    typer.echo(f"Indexed {run_with_services(_reindex):,} posts. Search now uses the new index.")


async def _reindex(services: "Services") -> int:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from fanline.search.rebuild import count_posts, rebuild

    total = await count_posts(services)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Indexing", total=total, visible=False)
        await rebuild(services, lambda count: progress.update(bar, advance=count, visible=True))
        return int(progress.tasks[0].completed)
