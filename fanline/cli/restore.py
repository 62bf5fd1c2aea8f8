"""The command that follows a restore."""

import asyncio
from typing import TYPE_CHECKING

import typer

from fanline.tools.running import run_with_services

if TYPE_CHECKING:
    from fanline.stores.services import Services

commands = typer.Typer()


@commands.command()
def restored() -> None:
    """Run after a restore or a failover that lost commits: no id is reused, no cache believed."""
    from fanline.stores.postgres.sequences import skip_lost_ids
    from fanline.stores.system_state import MAX_AGE_SECONDS, start_generation

    async def move_on(services: "Services") -> None:
        async with services.database.write() as connection:
            await skip_lost_ids(connection)
            await start_generation(connection)
        await asyncio.sleep(MAX_AGE_SECONDS)

    run_with_services(move_on)
    typer.echo("New ids are above any given out before, and the cache is in a new generation.")
