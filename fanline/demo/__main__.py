"""`python -m fanline.demo TOKEN_FILE`: seeds the community, writes a token, and keeps posting."""

import asyncio
import sys
from pathlib import Path

from fanline.accounts.sessions import create_session
from fanline.cli.running import run_with_services
from fanline.demo.cast import SIGN_IN_HANDLES
from fanline.demo.chatter import chatter
from fanline.demo.seeding import seed
from fanline.errors import FanlineError
from fanline.services import Services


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
