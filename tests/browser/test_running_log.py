"""The example of an application with its own users, as docs/backend.md runs it."""

import base64
import secrets

from playwright.async_api import expect

from fanline.tools.local.ports import free_port
from tests.browser.pages import button
from tests.support.deployment import until
from tests.support.examples import Backend
from tests.support.processes import serve, worker


async def test_a_run_is_logged_cheered_and_answered_and_the_backend_hears(world, browser, tmp_path):
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    jwt_secret = secrets.token_hex(32)
    webhook_secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    variables = {"FANLINE_JWT_SECRET": jwt_secret, "FANLINE_WEBHOOK_SECRET": webhook_secret}

    with (
        serve(world.settings, allowed_origins=[origin], jwt_secret=jwt_secret) as fanline,
        worker(world.settings, webhook_url=f"{origin}/webhooks", webhook_secret=webhook_secret),
        Backend(tmp_path / "app.log", port, fanline.url, "running_log/app.py", **variables),
    ):
        async with await browser.new_page() as aiko, await browser.new_page() as minjun:
            for page, name in [(aiko, "愛子"), (minjun, "민준")]:
                await page.goto(origin)
                await page.get_by_label("Your name").fill(name)
                await button(page, "Join").click()
            await aiko.get_by_label("Kilometres").fill("5.5")
            await button(aiko, "Log the run").click()
            await expect(aiko.get_by_text("愛子 ran 5.5 km.")).to_be_visible()

            await minjun.reload()
            await button(minjun, "Cheer (0)").click()
            await expect(button(minjun, "Cheer (1)")).to_be_visible()
            await minjun.get_by_label("Your reply").fill("<b>Well run</b>")
            await button(minjun, "Reply").click()
            await expect(minjun.get_by_text("민준: <b>Well run</b>")).to_be_visible()

            async def heard():
                return await (await aiko.request.get(f"{origin}/cheers")).json()

            cheers = await until(heard, "the webhook")
            assert cheers == ["민준 cheered your 5.5 km."]
