"""Run with a file's path: seeds the community, writes a token there, and keeps posting."""

import asyncio
import sys
from pathlib import Path

from fanline.base.errors import FanlineError
from fanline.stores.services import Services
from fanline.tools.demo.chatter import chatter
from fanline.tools.demo.seeding import seed
from fanline.tools.local.community import SIGN_IN_HANDLES
from fanline.tools.running import run_with_services
from fanline.usecases.sessions import create_session


async def run(services: Services) -> None:
    ids = await seed(services)
    session = await create_session(services, ids[SIGN_IN_HANDLES[0]])
    await asyncio.to_thread(Path(sys.argv[1]).write_text, f"{session.token}\n")
    await chatter(services, ids)


if __name__ == "__main__":
    try:
        run_with_services(run)
    except FanlineError as error:
        sys.exit(str(error))
