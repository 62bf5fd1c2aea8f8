"""Runs a command's body with open services."""

import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from fanline.base.errors import CommandFailed
from fanline.tools.local.discovery import running_environment

if TYPE_CHECKING:
    from fanline.settings import Settings
    from fanline.stores.services import Services

Result = TypeVar("Result")


def find_settings() -> "Settings":
    """Reads the environment. With no database named there, uses the running local stack."""
    from fanline.settings import load_settings

    if not os.environ.get("FANLINE_DATABASE_URL"):
        local = running_environment()
        if local is None:
            raise CommandFailed(
                "FANLINE_DATABASE_URL is not set and no local stack is running. "
                "Set the URLs of your servers, or start one with `fanline up`."
            )
        for name, value in local.items():
            os.environ[name] = os.environ.get(name) or value
    return load_settings()


def run_with_services(
    body: Callable[["Services"], Awaitable[Result]], **overrides: object
) -> Result:
    # Imported here so that `fanline --help` does not wait for SQLAlchemy.
    import uvloop

    from fanline.edge.logs import configure_logging
    from fanline.stores.services import open_services

    settings = find_settings().model_copy(update=overrides)
    configure_logging(settings)

    async def run() -> Result:
        async with open_services(settings) as services:
            return await body(services)

    return uvloop.run(run())
