"""The main flow in Firefox. Playwright drives only its own build, so this speaks WebDriver."""

import platform

import httpx
import pytest

from fanline.tools.local.child import Child
from fanline.tools.local.ports import free_port
from fanline.tools.local.programs import Package, fetch
from tests.browser.pages import PASSWORD, post_many
from tests.support.deployment import until

FIREFOX = Package("firefox", "157")
GECKODRIVER = Package("geckodriver", "0.37")
TEXTS = "[...document.querySelectorAll('article > .post-text')]"

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="Firefox comes from conda-forge, for Linux on x86-64.",
)


class Geckodriver(Child):
    def __init__(self, log):
        super().__init__(log)
        self.port = free_port()

    def command(self):
        program = fetch(GECKODRIVER) / "bin/geckodriver"
        return [str(program), "--port", str(self.port), "--websocket-port", "0"]

    def is_ready(self):
        return "Listening on" in self.logs()


class Firefox:
    def __init__(self, http, session):
        self.http, self.session = http, session

    async def send(self, command, **body):
        response = await self.http.post(f"/session/{self.session}/{command}", json=body)
        assert response.is_success, response.text
        return response.json()["value"]

    async def evaluate(self, expression):
        return await self.send("execute/sync", script=f"return {expression}", args=[])

    async def until(self, expression):
        await until(lambda: self.evaluate(expression), expression, seconds=30)

    async def act(self, selector, action, **body):
        [element] = (await self.send("element", using="css selector", value=selector)).values()
        await self.send(f"element/{element}/{action}", **body)


@pytest.fixture
async def firefox(tmp_path):
    options = {"binary": str(fetch(FIREFOX) / "bin/FirefoxApp/firefox"), "args": ["-headless"]}
    wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 30_000}}
    with Geckodriver(tmp_path / "geckodriver.log") as driver:
        async with httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{driver.port}", timeout=90
        ) as http:
            response = await http.post("/session", json={"capabilities": {"alwaysMatch": wanted}})
            assert response.is_success, response.text + driver.logs()
            session = response.json()["value"]["sessionId"]
            yield Firefox(http, session)
            await http.delete(f"/session/{session}")


async def test_signing_in_posting_reading_live_and_keeping_the_place(site, firefox):
    reader, author = await site.reader_and_author()
    await post_many(author, 30)
    doomed = await author.post("Doomed\n\n\nand tall")
    await firefox.send("url", url=site.server.url)
    await firefox.act("[name=handle]", "value", text=reader.handle)
    await firefox.act("[name=password]", "value", text=PASSWORD)
    await firefox.act("[type=submit]", "click")
    await firefox.until("document.querySelector('.connection')?.textContent === 'Live'")

    await firefox.act(".composer textarea", "value", text="こんにちは 안녕")
    await firefox.act(".composer [type=submit]", "click")
    await firefox.act("[title=Like]", "click")
    await author.post("Live")
    await firefox.until(f"{TEXTS}[0].textContent === 'Live'")
    await firefox.until(f"{TEXTS}[1].textContent === 'こんにちは 안녕'")

    anchor = f"{TEXTS}.find((text) => text.textContent === 'Post number 15.')"
    await firefox.evaluate(f"{anchor}.scrollIntoView({{block: 'center'}})")
    await firefox.until(f"{TEXTS}.length === 33")
    top = await firefox.evaluate(f"{anchor}.getBoundingClientRect().top")
    is_in_place = f"Math.abs({anchor}?.getBoundingClientRect().top - {top}) < 2"
    await author.delete(doomed)
    await author.post("Waiting above")
    await firefox.until("document.querySelector('.pill').textContent.includes('1 new post')")
    await firefox.until(f"{TEXTS}.length === 32 && {is_in_place}")

    await firefox.evaluate(f"{anchor}.click()")
    await firefox.until("document.body.textContent.includes('No replies yet.')")
    await firefox.send("back")
    await firefox.until(is_in_place)
