"""Commands for the stack that runs on one machine."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fanline.base.errors import CommandFailed
from fanline.tools.local.discovery import data_folder, running_environment

commands = typer.Typer()

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="The stack's data folder.",
        envvar="FANLINE_DATA_DIR",
        show_default="~/.local/share/fanline; for root, /var/lib/fanline",
    ),
]


@commands.command()
def up(
    demo: Annotated[
        bool, typer.Option("--demo", help="Add a small community that keeps posting.")
    ] = False,
    data_dir: DataDir = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65_535, help="The API's port.", show_default="8000, if free"),
    ] = None,
    search: Annotated[bool, typer.Option(help="Run OpenSearch, which post search needs.")] = True,
) -> None:
    """Run everything on this machine: PostgreSQL, Redis, OpenSearch, the API and a worker."""
    from fanline.settings import misspelt_settings
    from fanline.tools.local.stack import run_stack

    for warning in misspelt_settings():
        typer.echo(f"Warning: {warning}", err=True)
    run_stack(data_folder(data_dir), port=port, demo=demo, search=search)


@commands.command()
def env(data_dir: DataDir = None) -> None:
    """Print the running local stack's settings, for `eval "$(fanline env)"`."""
    environment = running_environment(data_dir)
    if environment is None:
        raise CommandFailed(
            f"No local stack is running in {data_folder(data_dir)}. Start one with `fanline up`."
        )
    for name, value in sorted(environment.items()):
        typer.echo(f"export {name}={shlex.quote(value)}")
