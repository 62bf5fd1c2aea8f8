"""Comparing served timelines with their definition, on a system that may be in use."""

import asyncio
from typing import NamedTuple

from sqlalchemy import text

from fanline.feeds.definition import defined_timeline
from fanline.feeds.pages import home_page
from fanline.model.viewpoint import Viewpoint
from fanline.stores.services import Services

_PAGE_SIZE = 100
# A follow or a deletion between the two readings makes them differ; a real fault stays.
_WAITS_SECONDS = (0, 0.1, 0.5, 1)

_SAMPLE = text("""
    SELECT id, handle FROM users WHERE deleted_at IS NULL AND NOT is_suspended
    ORDER BY following_count = 0, random() LIMIT :size
""")
_POSTS_IN_FLIGHT = text("""
    SELECT CAST(event -> 'post_id' AS bigint) FROM outbox
    WHERE consumer = 'timeline' AND event ? 'post_id'
      AND (finished_at IS NULL OR finished_at >= to_timestamp(:since))
""")


class Comparison(NamedTuple):
    compared: int
    missing: list[int]
    unexpected: list[int]
    is_in_order: bool

    @property
    def is_clean(self) -> bool:
        return self.is_in_order and not self.missing and not self.unexpected


async def sample_accounts(services: Services, size: int) -> dict[int, str]:
    """Handles by id. Accounts that follow someone come first."""
    async with services.database.bulk() as connection:
        return {row.id: row.handle for row in await connection.execute(_SAMPLE, {"size": size})}


async def verify_timeline(services: Services, viewer_id: int, depth: int) -> Comparison:
    for wait in _WAITS_SECONDS:
        await asyncio.sleep(wait)
        comparison = await _compare(services, viewer_id, depth)
        if comparison.is_clean:
            break
    return comparison


async def _compare(services: Services, viewer_id: int, depth: int) -> Comparison:
    started = services.state.time_microseconds()
    served: list[int] = []
    has_next = True
    while has_next and len(served) < depth:
        after = served[-1] if served else None
        page = await home_page(Viewpoint(services, viewer_id), _PAGE_SIZE, after)
        served += [post.id for post in page.posts]
        has_next = page.has_next
    defined = await defined_timeline(services.database, viewer_id, served[-1] if has_next else 0)
    differing = set(served) ^ set(defined)
    if differing:
        in_flight = await services.database.rows(_POSTS_IN_FLIGHT, since=started / 1e6)
        differing -= {post_id for (post_id,) in in_flight}
    return Comparison(
        compared=len(defined),
        missing=[each for each in defined if each in differing],
        unexpected=[each for each in served if each in differing],
        is_in_order=served == sorted(set(served), reverse=True),
    )
