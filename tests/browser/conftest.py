"""Headless Chromium against real `fanline serve` and `fanline worker` processes."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from filelock import FileLock
from playwright.async_api import Error, async_playwright, expect

from fanline.tools.local.redis import CACHE_CONFIG, RedisServer
from tests.browser.pages import CLIENT, PASSWORD, TIMELINE_CAP, Site, until_connection
from tests.support.processes import run_fanline, serve, worker
from tests.support.servers import temporary_folder
from tests.support.world import SERVICE_KEY

PATIENCE_MS = 30_000
BROWSER_NAMES = ["chromium", "chromium-browser", "google-chrome"]


@pytest.fixture(scope="package")
async def browser():
    executable = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    if executable is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"Browser tests need one of {', '.join(BROWSER_NAMES)} on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=executable, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        await browser.close()


@pytest.fixture(scope="package")
def settings(browser, create_database, opensearch_url, tmp_path_factory):
    with FileLock(tmp_path_factory.getbasetemp().parent / "bundle.lock"):
        subprocess.run([sys.executable, CLIENT / "bundle.py"], check=True)
    with (
        temporary_folder() as folder,
        RedisServer(folder / "cache", config=CACHE_CONFIG) as cache,
        RedisServer(folder / "queue") as queue,
    ):
        settings = {
            "database_url": create_database(),
            "cache_url": cache.url,
            "queue_url": queue.url,
            "opensearch_url": opensearch_url,
            "search_index_prefix": f"browser-{secrets.token_hex(4)}",
            "timeline_cap": TIMELINE_CAP,
            "service_key": SERVICE_KEY,
            "rate_limits": "off",
            "password_cost": "test",
            "demo_accounts": ["demo"],
            "demo_password": PASSWORD,
        }
        migration = run_fanline(settings, "migrate")
        assert migration.returncode == 0, migration.stderr
        yield settings
        httpx.delete(f"{opensearch_url}/{settings['search_index_prefix']}*")


@pytest.fixture(scope="package")
async def site(settings):
    with worker(settings), serve(settings) as server:
        # Without keep-alive, since some tests restart the server.
        limits = httpx.Limits(max_keepalive_connections=0)
        async with httpx.AsyncClient(limits=limits, timeout=30) as http:
            site = Site(server, http)
            site.demo = await site.sign_up_as("demo", displayName="Demo")
            yield site


def watch(context, site, problems):
    """Notes crashes, breaches of the content policy, requests to another origin, and documents
    that are past the server's default limits."""

    def check_request(request):
        if not request.url.startswith((site.server.url, "data:")):
            problems.append(f"Requested {request.url}")

    def check_message(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def check_answer(answer):
        if "QUERY_TOO_COMPLEX" in answer:
            problems.append(answer)

    async def check_response(response):
        if response.url.endswith("/graphql") and not response.ok:
            with suppress(Error):  # The page may have gone.
                check_answer(await response.text())

    def check_socket(socket):
        socket.on("framereceived", check_answer)

    context.on("request", check_request)
    context.on("response", check_response)
    context.on("page", lambda page: page.on("websocket", check_socket))
    context.on("console", check_message)
    context.on("weberror", lambda failure: problems.append(failure.error.stack))


@pytest.fixture
async def visit(browser, site):
    """Opens a page as a person or a visitor. Whatever `watch` notes fails the test."""
    contexts, problems = [], []

    async def visit(person=None, path="/", *, has_clock=False, **options):
        # Without a GPU, animations would take the processors from everything else.
        options |= {"base_url": site.server.url, "reduced_motion": "reduce"}
        if person:
            saved = {"fanline.account": person.id, f"fanline.token.{person.id}": person.token}
            items = [{"name": name, "value": value} for name, value in saved.items()]
            origin = {"origin": site.server.url, "localStorage": items}
            options["storage_state"] = {"origins": [origin]}
        context = await browser.new_context(**options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        watch(context, site, problems)
        if has_clock:  # One that runs as usual, but that the test can put forward.
            await context.clock.install()
        page = await context.new_page()
        await page.goto(path)
        if person and path == "/":
            await until_connection(page, "Live")
        return page

    yield visit
    for context in contexts:
        await context.close()
    assert problems == []
