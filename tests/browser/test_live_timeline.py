import asyncio
import json

from playwright.async_api import expect

from tests.browser.pages import (
    TIMELINE_CAP,
    Site,
    button,
    choose,
    post,
    post_many,
    post_texts,
    until_connection,
    write_post,
)
from tests.support.people import Person
from tests.support.processes import serve

IS_AT = "([element, top]) => Math.abs(element.getBoundingClientRect().top - top) < 2"


async def test_a_follower_sees_a_post_arrive_and_its_deletion_vanish(site, visit):
    reader, author = await site.reader_and_author()
    reading, writing = await visit(reader), await visit(author)
    await expect(reading.get_by_text("Your timeline is empty")).to_be_visible()

    await write_post(writing, "おはようございます 좋은 아침")
    await expect(post_texts(reading)).to_have_text(["おはようございます 좋은 아침"])

    await choose(writing, "おはよう", "Delete")
    await button(writing.get_by_role("dialog"), "Delete").click()
    await expect(post_texts(writing)).to_have_count(0)
    await expect(post_texts(reading)).to_have_count(0)


async def test_what_was_posted_during_a_restart_appears_once_and_in_order(site, settings, visit):
    reader, author = await site.reader_and_author()
    page = await visit(reader, "/search")
    frames, operations = [], []
    page.on(
        "websocket",
        lambda socket: socket.on("framesent", lambda text: frames.append(json.loads(text))),
    )
    await page.goto("/")
    await until_connection(page, "Live")
    await author.post("before")
    doomed = await author.post("deleted meanwhile")
    await expect(post_texts(page)).to_have_text(["deleted meanwhile", "before"])
    page.on("request", lambda request: operations.append(request.post_data_json["operationName"]))

    with serve(settings) as other_server:
        site.server.kill()
        try:
            await until_connection(page, "Reconnecting")
            elsewhere = Person(Site(other_server, site.http), author.token)
            for text in ["one", "two", "three"]:
                await elsewhere.post(text)
            await elsewhere.delete(doomed)
        finally:
            await asyncio.to_thread(site.server.start)

    await page.evaluate("dispatchEvent(new Event('online'))")  # Cuts the back-off short.
    await until_connection(page, "Live")
    await author.post("after")
    await expect(post_texts(page)).to_have_text(["after", "three", "two", "one", "before"])
    assert "Timeline" not in operations, "The posts came from the stream, not from a reload"
    cursors = [
        frame["payload"]["variables"]["since"]
        for frame in frames
        if frame["type"] == "subscribe" and "timelineEvents" in frame["payload"]["query"]
    ]
    assert cursors[-1] != cursors[0], "It resumed from the latest cursor, not from the page's"


async def test_scrolling_past_the_cache_cap_repeats_nothing_while_new_posts_wait(site, visit):
    reader, author = await site.reader_and_author()
    texts = await post_many(author, 4 * TIMELINE_CAP + 5)
    page = await visit(reader)
    for last_of_page in texts[19::20]:
        await post(page, last_of_page).scroll_into_view_if_needed()
        await expect(post(page, texts[texts.index(last_of_page) + 1])).to_be_attached()
        await author.post(f"New at {last_of_page[-3:]}")
    await expect(post_texts(page)).to_have_text(texts)
    await expect(button(page, "3 new posts")).to_be_visible()

    withdrawn = await author.post("Withdrawn")
    await expect(button(page, "4 new posts")).to_be_visible()
    await author.delete(withdrawn)
    await button(page, "3 new posts").click()
    await expect(post_texts(page)).to_have_text(["New at 5.", "New at 25.", "New at 45.", *texts])
    await expect(post_texts(page).first).to_be_in_viewport()


async def test_the_reader_keeps_their_place_through_a_thread_and_a_reset(site, visit):
    reader, author = await site.reader_and_author()
    noisy = await site.sign_up("noisy")
    await reader.follow(noisy)
    await noisy.post("Noise")
    texts = await post_many(author, 30)
    page = await visit(reader)
    await post(page, texts[19]).scroll_into_view_if_needed()

    await post(page, texts[28]).locator(".post-text").click()
    await expect(page.get_by_text("No replies yet.")).to_be_visible()
    await button(page, "Back").click()
    await expect(post_texts(page)).to_have_text([*texts, "Noise"])
    await expect(post(page, texts[28])).to_be_in_viewport()

    await reader.mute(noisy)
    await expect(post_texts(page)).to_have_text(texts)
    await expect(post(page, texts[28])).to_be_in_viewport()
    await author.post("After the reset")
    await expect(button(page, "1 new post")).to_be_visible()


async def test_back_finds_the_same_post_and_link_whatever_changed_above_it(site, visit):
    reader, author = await site.reader_and_author()
    other = await site.sign_up("other")
    texts = await post_many(author, 25)
    doomed = [await author.post(f"Doomed\n\n\n{number}") for number in range(3)]
    await post_many(other, 5)
    page = await visit(reader)
    await post(page, texts[16]).scroll_into_view_if_needed()
    permalink = post(page, texts[18]).locator(".permalink")
    await permalink.evaluate("link => link.scrollIntoView({block: 'center'})")
    top = (await permalink.bounding_box())["y"]

    await permalink.press("Enter")
    await expect(page.get_by_text("No replies yet.")).to_be_visible()
    await page.reload()
    await reader.follow(other)
    await author.delete(doomed[0])
    await expect(page.get_by_text("No replies yet.")).to_be_visible()
    await page.go_back()
    await expect(post_texts(page)).to_have_count(32)
    await expect(permalink).to_be_focused()
    await page.wait_for_function(IS_AT, arg=[await permalink.element_handle(), top])

    await button(post(page, texts[18]), "Quote").click()
    await page.get_by_label("Add your thoughts").fill("My own quote")
    await page.keyboard.press("Control+Enter")
    await expect(post_texts(page).first).to_have_text("My own quote")
    await expect(button(page, "1 new post")).to_have_count(0)
    await expect(permalink).to_be_in_viewport()


async def test_a_handshake_that_hangs_is_given_up_and_tried_again(site, visit):
    page = await visit(await site.sign_up("reader"), "/search", has_clock=True)
    sockets = asyncio.Queue()
    await page.route_web_socket("**/graphql", sockets.put_nowait)
    await page.goto("/")
    await sockets.get()
    await page.route_web_socket("**/graphql", lambda socket: socket.connect_to_server())
    await page.clock.fast_forward(16_000)
    await until_connection(page, "Live")


async def test_the_page_is_not_called_live_while_it_cannot_reload_after_a_reset(site, visit):
    reader, author = await site.sign_up("reader"), await site.sign_up("author")
    await author.post("From before the follow")
    page = await visit(reader)
    await page.route("**/graphql", lambda route: route.abort())
    await reader.follow(author)
    await until_connection(page, "Reconnecting")

    await page.unroute("**/graphql")
    await expect(post_texts(page)).to_have_text(["From before the follow"])
    await until_connection(page, "Live")
