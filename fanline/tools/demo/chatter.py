"""Keeps the community posting, through the same functions as the API."""

import asyncio
import random

import structlog

from fanline.base.errors import FanlineError
from fanline.stores.services import Services
from fanline.tools.demo.story import Entry, Story
from fanline.tools.local.community import SIGN_IN_HANDLES
from fanline.usecases.likes import like
from fanline.usecases.posting import Draft, create_post
from fanline.usecases.reposts import repost

log = structlog.get_logger()

# Often enough to see the timeline move, and slowly enough to read it.
PAUSE_SECONDS = (3, 9)


async def chatter(services: Services, ids: dict[str, int]) -> None:
    chance = random.Random()
    # A visitor who signs in as someone should not see that account post by itself.
    story = Story(chance, silent=SIGN_IN_HANDLES)
    while True:
        await asyncio.sleep(chance.uniform(*PAUSE_SECONDS))
        entry = story.next_entry()
        try:
            post_id = await _publish(services, ids[entry.author], entry)
            for handle in story.note_posted(entry, post_id):
                await like(services, ids[handle], post_id)
        except FanlineError as error:
            # A visitor may have blocked, deleted or suspended someone, or a server be restarting.
            log.warning("demo step refused", author=entry.author, cause=str(error))


async def _publish(services: Services, author_id: int, entry: Entry) -> int:
    if entry.repost_of:
        _, repost_id = await repost(services, author_id, entry.repost_of)
        return repost_id
    draft = Draft(entry.text, reply_to_id=entry.reply_to, quote_of_id=entry.quote_of)
    return await create_post(services, author_id, draft)
