"""A webhook receiver on loopback, which checks each request with the specification's library."""

import base64
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from aiohttp import web
from standardwebhooks import Webhook

from fanline.tools.local.ports import free_port

SECRET, NEXT_SECRET = (f"whsec_{base64.b64encode(each * 32).decode()}" for each in (b"a", b"b"))


class Receiver:
    def __init__(self, secret):
        self.url = f"http://127.0.0.1:{free_port()}/hooks"
        self.verifier = Webhook(secret)
        self.accepted = {}
        """Each message, by its id."""
        self.tries = defaultdict(list)
        """By id, when each came."""
        self.paths = set()

    async def answer(self, message):
        """Replace this to misbehave."""
        return web.Response(status=204)

    async def handle(self, request):
        self.paths.add(request.path)
        message = self.verifier.verify(await request.read(), dict(request.headers))
        self.tries[request.headers["webhook-id"]].append(time.monotonic())
        response = await self.answer(message)
        if response.status < 300:
            self.accepted[request.headers["webhook-id"]] = message
        return response


@asynccontextmanager
async def receiving(secret=SECRET):
    receiver = Receiver(secret)
    runner = web.ServerRunner(
        web.Server(receiver.handle, handler_cancellation=True, access_log=None),
        shutdown_timeout=0.1,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", urlsplit(receiver.url).port).start()
        yield receiver
    finally:
        await runner.cleanup()
