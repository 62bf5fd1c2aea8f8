"""The bell, and what a post's menu offers."""

from playwright.async_api import expect

from tests.browser.pages import button, choose, link, person_row, post, post_texts
from tests.support.deployment import until


async def test_the_bell_counts_live_and_opening_it_marks_it_read(site, visit):
    ann, bob, cho = [await site.sign_up(name) for name in ["ann", "bob", "cho"]]
    hello = await ann.post("Hello")
    page = await visit(ann, has_clock=True)
    await bob.like(hello)
    await cho.like(hello)
    await bob.reply(hello, "Hello to you")
    await link(page, "Notifications 2 unread").click()

    headings = page.locator(".notification > header > div")
    await expect(headings).to_have_text(["New: Bob replied", "New: Cho and Bob liked your post"])
    await expect(post_texts(page)).to_have_text(["Hello to you"])
    await expect(link(page, "Notifications")).to_be_visible()

    await cho.follow(ann)
    await expect(headings.first).to_have_text("New: Cho followed you")

    await expect(link(page, "Notifications")).to_be_visible()
    await bob.unlike(hello)  # The badge stays at none, so the stream says nothing.

    async def is_unliked():
        return (await ann.walk("notifications", "actorCount"))[-1]["node"]["actorCount"] == 1

    await until(is_unliked, "the like to go")
    await page.clock.fast_forward(10_000)
    await expect(headings.last).to_have_text("New: Cho liked your post")


async def test_bookmarking_and_seeing_who_liked(site, visit):
    reader, author = await site.reader_and_author()
    await author.like(await author.post("Worth keeping"))
    page = await visit(reader)
    await choose(page, "Worth keeping", "Bookmark")
    await link(page, "Bookmarks").click()
    await choose(page, "Worth keeping", "Who liked it")
    await expect(person_row(page, author)).to_be_visible()

    await page.go_back()
    await choose(page, "Worth keeping", "Remove bookmark")
    await expect(page.get_by_text("No bookmarks")).to_be_visible()


async def test_an_edit_starts_from_the_post_as_it_is_now_and_outlives_a_reload(site, visit):
    ann = await site.sign_up("ann")
    post_id = await ann.post("Frist", media=[{"url": f"{site.server.url}/regretted.png"}])
    page = await visit(ann, f"/@{ann.handle}")
    await expect(post_texts(page)).to_have_text(["Frist"])
    await ann.edit(post_id, text="Frist, from the phone")

    await choose(page, "Frist", "Edit")
    box = page.get_by_label("Your post")
    await expect(box).to_have_value("Frist, from the phone")
    await box.fill("First")
    await page.reload()
    await choose(page, "Frist", "Edit")
    await expect(box).to_have_value("First")
    await ann.edit(post_id, media=[])
    await button(page, "Save").click()
    await expect(post(page, "First")).to_contain_text("edited")
    assert await ann.read_post(post_id, "media { url }") == {"media": []}


async def test_a_report_reaches_the_application(site, visit):
    reader, author = await site.reader_and_author()
    post_id = await author.post("Buy my pills")
    page = await visit(reader)
    await button(page.get_by_role("article"), "More").click()
    choices = page.get_by_role("dialog").locator(".menu button")
    await expect(choices).to_have_text(["Bookmark", "Who liked it", "Report"])
    await button(page, "Report").click()
    await page.get_by_label("Reason").fill("スパム")
    await button(page, "Report").click()
    await expect(page.get_by_text("Your report was sent.")).to_be_visible()

    async def heard():
        query = "{ events(kinds: [POST_REPORTED]) { events { detail post { id } } } }"
        return (await site.service.get(query))["events"]

    reports = await until(heard, "the report")
    assert reports == [{"detail": "スパム", "post": {"id": post_id}}]
