"""A running Fanline, and the ways in which tests look at its pages."""

import asyncio
import secrets
from contextlib import suppress
from pathlib import Path

from playwright.async_api import expect

from tests.support.people import Client, Person, Refused
from tests.support.world import SERVICE_KEY

CLIENT = Path(__file__).parents[2] / "frontend_demo"
PASSWORD = "correct horse battery"
# Less than one page, so that any scrolling leaves the cache for PostgreSQL.
TIMELINE_CAP = 15


class Site:
    def __init__(self, server, http):
        self.server = server
        self.http = http
        self.service = Client(self, SERVICE_KEY)

    async def send(self, query, variables, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        body = {"query": query, "variables": variables}
        return (await self.http.post(self.server.graphql_url, json=body, headers=headers)).json()

    async def sign_up(self, name, **profile):
        """The handle is the name with a suffix: all tests share one database."""
        handle = f"{name}_{secrets.token_hex(3)}"
        return await self.sign_up_as(handle, **{"displayName": name.title()} | profile)

    async def sign_up_as(self, handle, **profile):
        query = "mutation ($input: SignUpInput!) { signUp(input: $input) { token user { id } } }"
        account = {"handle": handle, "password": PASSWORD, **profile}
        session = await Client(self).get(query, input=account)
        return Person(self, session["token"], session["user"]["id"], handle)

    async def reader_and_author(self):
        reader, author = await self.sign_up("reader"), await self.sign_up("author")
        await reader.follow(author)
        return reader, author

    async def until_found(self, words, count=1):
        query = "query ($q: String!) { searchPosts(query: $q, first: 100) { edges { cursor } } }"
        async with asyncio.timeout(60):
            while True:
                with suppress(Refused):  # An OpenSearch that has just started can be too slow.
                    if len((await Client(self).get(query, q=words))["edges"]) >= count:
                        return
                await asyncio.sleep(0.1)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def post(page, text):
    return page.locator("article", has=page.locator("> .post-text", has_text=text))


def post_texts(page):
    return page.locator("article > .post-text")


async def until_connection(page, status):
    await expect(page.locator(".connection")).to_have_text(status)


async def write_post(page, text):
    await page.get_by_label("What’s happening?").fill(text)
    await button(page, "Post").click()


async def choose(page, text, choice):
    """From the menu of the post with this text."""
    await button(post(page, text), "More").click()
    await button(page.get_by_role("dialog"), choice).click()


async def serious_accessibility_problems(page):
    if not await page.evaluate("'axe' in window"):
        await page.evaluate((CLIENT / "node_modules/axe-core/axe.min.js").read_text())
    violations = await page.evaluate("""async () => {
      const found = await axe.run({preload: false, resultTypes: ["violations"]});
      return found.violations;
    }""")
    return [
        f"{violation['id']}: {node['html']} {node['failureSummary']}"
        for violation in violations
        if violation["impact"] in {"serious", "critical"}
        for node in violation["nodes"]
    ]


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def person_row(page, person):
    return page.locator(".person", has_text=f"@{person.handle}")


async def go(page, path):
    """Within the app, which is quicker than loading it again, and keeps what it has cached."""
    await page.evaluate("path => history.pushState(null, '', path)", path)


async def return_to_tab(page):
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


async def post_many(author, count):
    """Returns their texts, newest first."""
    texts = [f"Post number {number}." for number in range(count)]
    for text in texts:
        await author.post(text)
    return texts[::-1]


async def hold_requests(page, *operations):
    """A queue of the page's requests for these operations. Each waits until the test lets it go."""
    held = asyncio.Queue()

    async def hold(route):
        if route.request.post_data_json.get("operationName") in operations:
            held.put_nowait(route)
        else:
            await route.fallback()

    await page.route("**/graphql", hold)
    return held
