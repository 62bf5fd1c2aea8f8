"""The arq jobs and cron entries of the main queue."""

from contextlib import suppress

from arq import cron

from fanline.base.errors import ServiceUnavailable
from fanline.model.events import Consumer
from fanline.stores.postgres import housekeeping
from fanline.workers.events import dispatchers
from fanline.workers.runner import Context


async def handle_entries(ctx: Context, consumer: str, entry_ids: list[int]) -> None:
    # In an outage the entries stay unfinished, for the sweeper.
    with suppress(ServiceUnavailable):
        await dispatchers(ctx["services"])[Consumer(consumer)].run_these(entry_ids)


async def make_partitions_ahead(ctx: Context) -> None:
    await housekeeping.make_partitions_ahead(ctx["services"].database)


async def prune(ctx: Context) -> None:
    await housekeeping.prune(ctx["services"].database)


JOBS = [handle_entries]
CRON_JOBS = [
    cron(make_partitions_ahead, minute=7, run_at_startup=True),
    cron(prune, second=30, run_at_startup=True),
]
