import asyncio

from playwright.async_api import expect

from tests.browser.pages import button, post_texts, write_post

# Records the most copies of a post that the page ever showed.
COUNT_COPIES = """() => {
  window.mostCopies = 0;
  new MutationObserver(() => {
    mostCopies = Math.max(mostCopies, document.querySelectorAll("article").length);
  }).observe(document.body, {childList: true, subtree: true});
}"""


async def next_request(page):
    """A future for the page's next API request, which waits until the test lets it go."""
    held = asyncio.get_running_loop().create_future()

    async def hold(route):
        if route.request.post_data_json["operationName"] == "CreatePost" and not held.done():
            held.set_result(route)
        else:
            await route.fallback()

    await page.route("**/graphql", hold)
    return held


async def test_a_post_shows_at_once_and_never_twice_when_its_echo_beats_the_response(site, visit):
    page = await visit(await site.sign_up("ann"))
    await page.evaluate(COUNT_COPIES)
    request = await next_request(page)

    await write_post(page, "Hello")
    await expect(page.get_by_role("article")).to_contain_text("Sending…")
    route = await request
    response = await route.fetch()
    await expect(button(page, "Like")).to_be_visible()
    async with page.expect_request_finished():
        await route.fulfill(response=response)

    await button(page, "Like").click()
    await expect(button(page, "Like 1")).to_be_visible()
    assert await page.evaluate("mostCopies") == 1


async def test_a_post_whose_response_was_lost_is_not_posted_again(site, visit):
    ann = await site.sign_up("ann")
    page = await visit(ann, "/search")
    await page.route_web_socket("**/graphql", lambda socket: None)  # No echo either.
    await page.goto("/")
    await expect(page.get_by_text("Your timeline is empty")).to_be_visible()
    request = await next_request(page)

    await write_post(page, "Only once")
    route = await request
    await route.fetch()
    await route.abort()
    await expect(page.get_by_role("alert")).to_contain_text("Can’t reach the server")
    await button(page, "Try again").click()

    await expect(button(page, "Like")).to_be_visible()
    await expect(post_texts(page)).to_have_text(["Only once"])
    assert len(await ann.home()) == 1


async def test_the_shortcut_does_not_send_what_an_ime_is_still_composing(site, visit):
    page = await visit(await site.sign_up("ann"))
    ime = await page.context.new_cdp_session(page)
    await page.get_by_label("What’s happening?").focus()

    for composing, chosen in [("ねこ", "猫"), ("고양ㅇ", "고양이")]:
        caret = {"selectionStart": len(composing), "selectionEnd": len(composing)}
        await ime.send("Input.imeSetComposition", {"text": composing, **caret})
        await page.keyboard.press("Control+Enter")
        await ime.send("Input.insertText", {"text": chosen})
    await page.keyboard.press("Control+Enter")

    await expect(post_texts(page)).to_have_text(["猫고양이"])
    await expect(page.get_by_label("What’s happening?")).to_be_empty()


async def test_the_counter_counts_characters_as_the_server_does(site, visit):
    page = await visit(await site.sign_up("ann"))
    longest = "👩‍👩‍👧🇯🇵" + "\u1112\u1161\u11ab" * 278

    await page.get_by_label("What’s happening?").fill(f"{longest}!")
    await expect(page.locator(".counter")).to_have_text("-1 characters left")
    await expect(button(page, "Post")).to_be_disabled()

    await write_post(page, longest)
    await expect(button(page, "Like")).to_be_visible()


async def test_a_reply_sent_again_after_leaving_its_thread_shows_once(site, visit):
    ann = await site.sign_up("ann")
    page = await visit(ann, f"/posts/{await ann.post('Question')}")
    request = await next_request(page)
    await page.get_by_label("Write your reply").fill("Answer")
    await page.keyboard.press("Control+Enter")
    route = await request
    await route.fetch()
    await route.abort()

    await page.get_by_role("link", name="Home").click()
    await post_texts(page).get_by_text("Question").click()
    await expect(post_texts(page)).to_have_text(["Question", "Answer"])
    await page.get_by_label("Write your reply").press("Control+Enter")
    await expect(page.get_by_label("Write your reply")).to_be_empty()
    await expect(post_texts(page)).to_have_text(["Question", "Answer"])


async def test_an_image_is_added_by_its_address(site, visit):
    page = await visit(await site.sign_up("ann"))
    address = f"{site.server.url}/cat.svg"
    picture = '<svg xmlns="http://www.w3.org/2000/svg"/>'
    await page.route(
        address, lambda route: route.fulfill(body=picture, content_type="image/svg+xml")
    )
    for _ in range(2):
        await button(page, "Add an image").click()
    await button(page, "Remove image").last.click()
    await page.get_by_label("Image address").fill(address)
    await page.get_by_label("Image description").fill("A cat")
    await button(page, "Post").click()
    await expect(page.get_by_role("img", name="A cat")).to_have_attribute("src", address)
