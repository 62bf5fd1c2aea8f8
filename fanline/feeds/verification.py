"""Comparing served feeds with their definitions, on a system that may be in use."""

import asyncio
from typing import NamedTuple

from sqlalchemy import text

from fanline.base.text.entities import EntityKind, find_entities
from fanline.feeds.definitions import DEFINITIONS, defined_feed
from fanline.feeds.kinds import read_key
from fanline.feeds.pages import Window, read_page
from fanline.model.viewpoint import Viewpoint
from fanline.stores.services import Services

_PAGE_SIZE = 100
# A follow or a deletion between the two readings makes them differ; a real fault stays.
_WAITS_SECONDS = (0, 0.1, 0.5, 1)

_POSTS_IN_FLIGHT = text("""
    SELECT CAST(body -> 'post_id' AS bigint) FROM (
        SELECT body FROM pending_events UNION ALL SELECT body FROM events WHERE position > :since
    ) AS event WHERE body ? 'topics' AND body ? 'post_id'
""")


class Sample(NamedTuple):
    viewer_id: int
    """0 for a visitor."""
    key: str
    handle: str | None


class Comparison(NamedTuple):
    compared: int
    missing: list[int]
    unexpected: list[int]
    is_in_order: bool

    @property
    def is_clean(self) -> bool:
        return self.is_in_order and not self.missing and not self.unexpected


async def sample_feeds(services: Services, size: int) -> list[Sample]:
    """Up to `size` of each kind."""
    samples = []
    async with services.database.bulk() as connection:
        for kind, definition in DEFINITIONS.items():
            select = text(f"""
                SELECT viewer_id, found, handle
                FROM ({definition.sample}) AS feed (viewer_id, found)
                LEFT JOIN users ON id = viewer_id
            """)
            for viewer_id, found, handle in await connection.execute(select, {"size": size}):
                keys = _tag_keys(found)[:1] if kind == "tag" else [found]
                samples += [Sample(viewer_id, key, handle) for key in keys]
    return samples


def _tag_keys(post_text: str) -> list[str]:
    return [
        f"tag:{each.value}" for each in find_entities(post_text) if each.kind is EntityKind.HASHTAG
    ]


async def verify_feed(services: Services, sample: Sample, depth: int) -> Comparison:
    for wait in _WAITS_SECONDS:
        await asyncio.sleep(wait)
        comparison = await _compare(services, sample, depth)
        if comparison.is_clean:
            break
    return comparison


async def _compare(services: Services, sample: Sample, depth: int) -> Comparison:
    await services.state.refresh()
    position = services.state.position
    served: list[int] = []
    has_next = True
    while has_next and len(served) < depth:
        viewpoint = Viewpoint(services, sample.viewer_id or None)
        window = Window(_PAGE_SIZE, served[-1] if served else None)
        page = await read_page(viewpoint, read_key(sample.key), window)
        served += [post.id for post in page.posts] if page else []
        has_next = page is not None and page.has_next
    oldest_id = served[-1] if has_next else 0
    defined = await defined_feed(services.database, sample.viewer_id, sample.key, oldest_id)
    differing = set(served) ^ set(defined)
    if differing:
        in_flight = await services.database.rows(_POSTS_IN_FLIGHT, since=position)
        differing -= {post_id for (post_id,) in in_flight}
    return Comparison(
        compared=len(defined),
        missing=[each for each in defined if each in differing],
        unexpected=[each for each in served if each in differing],
        is_in_order=served == sorted(set(served), reverse=True),
    )
