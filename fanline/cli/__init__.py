"""The `fanline` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from fanline.base.errors import FanlineError
from fanline.cli import imports, local, parts, restore, search, status, timelines

app = typer.Typer(
    help="The home timeline of a social product, as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (local, parts, imports, timelines, restore, search, status):
    app.add_typer(module.commands)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"fanline {version('fanline')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="fanline")
    except FanlineError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
