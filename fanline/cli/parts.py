"""The commands that run one part of Fanline against the servers named in the environment."""

import asyncio
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from fanline.tools.running import find_settings, run_with_services

if TYPE_CHECKING:
    from fanline.stores.services import Services

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
) -> None:
    """Serve the GraphQL API and the web client."""
    from fanline.edge.logs import configure_logging
    from fanline.server.app import create_app
    from fanline.server.serving import run_server

    settings = find_settings()
    configure_logging(settings)
    run_server(create_app(settings), settings, host, port)


@commands.command()
def worker() -> None:
    """Fan posts out, index them and clean up. Run as many as you need."""
    from fanline.workers.main import work
    from fanline.workers.runner import run_until

    async def work_until_told_to_stop(services: "Services") -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await run_until(stop, work(services))

    run_with_services(work_until_told_to_stop)


@commands.command()
def migrate() -> None:
    """Bring the database's schema up to date. Safe to stop, repeat or run twice at once."""
    from fanline.settings import misspelt_settings
    from fanline.stores import housekeeping
    from fanline.stores.postgres import revisions
    from fanline.stores.services import open_database

    async def run() -> None:
        async with open_database(find_settings()) as database:
            await revisions.migrate(database, lambda line: typer.echo(line, err=True))
            await housekeeping.make_partitions_ahead(database)

    for warning in misspelt_settings():
        typer.echo(f"Warning: {warning}", err=True)
    asyncio.run(run())
    typer.echo("The database is up to date.")


@commands.command()
def schema() -> None:
    """Print the GraphQL schema. Needs no servers."""
    from graphql import print_schema

    from fanline.resolvers.root import build_schema
    from fanline.settings import Settings

    typer.echo(print_schema(build_schema(Settings())._schema))
