import pytest
from playwright.async_api import expect

from tests.browser.pages import button, go, serious_accessibility_problems

PHONE = {"width": 360, "height": 700}
DESKTOP = {"width": 1280, "height": 800}
SIDEWAYS_OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
# Controls that a finger would miss, and handles that are cut short.
CRAMPED = """() => [
  ...[...document.querySelectorAll("button, a.button, .tabs a, .destination")].filter(
    (control) => !control.matches(".skip") && control.offsetWidth
      && Math.min(control.offsetWidth, control.offsetHeight) < 44),
  ...[...document.querySelectorAll("main .handle")].filter(
    (handle) => handle.scrollWidth > handle.clientWidth),
].map((element) => element.outerHTML)"""


async def check(page, landmark_text):
    await expect(page.get_by_text(landmark_text).last).to_be_visible()
    assert await serious_accessibility_problems(page) == [], page.url
    assert await page.evaluate(SIDEWAYS_OVERFLOW) <= 0, page.url
    assert await page.evaluate(CRAMPED) == [], page.url


@pytest.mark.parametrize(("color_scheme", "viewport"), [("light", DESKTOP), ("dark", PHONE)])
async def test_every_screen_passes_axe_and_fits_the_window(site, visit, color_scheme, viewport):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob", displayName="W" * 50)
    await bob.update_profile(bio="a\n" * 70)
    cho = await site.sign_up("cho", displayName="조은")
    await cho.follow(ann)
    await ann.protect()
    await ann.follow(bob)
    await bob.follow(ann)
    first = await bob.post(f"#tea with @demo https://example.com/{'long' * 40}")
    await ann.like(first)
    await ann.repost(await bob.quote(first, "차 한 잔"))
    reply = await ann.reply(first, "お茶にしよう")
    key = f"tea-{ann.handle}"
    await ann.upsert_group(key, name="茶道" * 30, description="About tea.\n" * 30)
    await ann.set_role(key, bob)
    await bob.post("In the group", groupKey=key)
    list_id = await ann.create_list("W" * 100, bob)
    await ann.follow_tag("tea")
    await cho.like(reply)
    await cho.reply(await ann.reply(await cho.reply(reply, "One"), "Two"), "Three")
    await site.until_found(f"tea from:{bob.handle}")
    options = {"color_scheme": color_scheme, "viewport": viewport}

    page = await visit(**options)
    await check(page, "Try a demo account")

    page = await visit(ann, **options)
    await check(page, "That’s everything.")
    await button(page, "Quote").first.click()
    await check(page, "characters left")
    await page.keyboard.press("Escape")
    await button(page.get_by_role("article"), "More").first.click()
    await check(page, "Who liked it")
    for path, landmark_text in [
        (f"/posts/{reply}", "Three"),
        (f"/posts/{reply}/likes", f"@{cho.handle}"),
        ("/notifications", "Review requests"),
        ("/tags/tea", "longlong"),
        ("/lists", "Tags you follow"),
        (f"/lists/{list_id}/members", f"@{bob.handle}"),
        ("/your-groups", "2 members"),
        (f"/groups/{key}", "In the group"),
        (f"/groups/{key}/members", "Make an admin"),
        (f"/@{bob.handle}", "차 한 잔"),
        (f"/search?q=tea+from:{bob.handle}", "longlong"),
        ("/settings", "Change password"),
        ("/settings/requests", "Approve"),
    ]:
        await go(page, path)
        await check(page, landmark_text)

    await go(page, f"/@{bob.handle}")
    assert (await page.locator(".profile .post-text").bounding_box())["height"] < 300
    if viewport == DESKTOP:  # The side column is a step back from the heading, not past the list.
        await expect(page.get_by_role("heading", level=1)).to_be_focused()
        for _ in range(2):
            await page.keyboard.press("Shift+Tab")
        await expect(page.locator(".rail:focus-within")).to_be_visible()
