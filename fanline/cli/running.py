"""Runs a command's body with open services."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from fanline.services import Services

Result = TypeVar("Result")


def run_with_services(body: Callable[["Services"], Awaitable[Result]]) -> Result:
    # Imported here so that `fanline --help` does not wait for SQLAlchemy.
    import uvloop

    from fanline.logs import configure_logging
    from fanline.services import open_services
    from fanline.settings import load_settings

    settings = load_settings()
    configure_logging(settings)

    async def run() -> Result:
        async with open_services(settings) as services:
            return await body(services)

    return uvloop.run(run())
