"""The `fanline` command."""

import sys

import typer

from fanline.base.errors import FanlineError
from fanline.cli import imports, local, parts, search, status, timelines

app = typer.Typer(
    help="The home timeline of a social product, as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (local, parts, imports, timelines, search, status):
    app.add_typer(module.commands)


def main() -> None:
    try:
        app(prog_name="fanline")
    except FanlineError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
