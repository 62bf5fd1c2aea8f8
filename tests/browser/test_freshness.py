"""No screen shows, or acts on, what is no longer so."""

import secrets
from datetime import datetime, timedelta
from urllib.parse import quote

from playwright.async_api import expect

from tests.browser.pages import (
    button,
    choose,
    go,
    hold_requests,
    link,
    person_row,
    post,
    post_texts,
    return_to_tab,
)


async def test_counts_and_threads_follow_own_and_other_peoples_changes(site, visit):
    ann, bob, troll = [await site.sign_up(name) for name in ["ann", "bob", "troll"]]
    question = await ann.post("Question")
    await ann.reply(question, "My own answer")
    await ann.repost(await bob.post("Worth sharing"))
    page = await visit(ann, f"/@{ann.handle}")
    await expect(page.get_by_text("3 posts")).to_be_visible()
    await button(page, "Repost 1").click()
    await expect(page.get_by_text("2 posts")).to_be_visible()

    await post_texts(page).get_by_text("Question").click()
    await choose(page, "My own answer", "Delete")
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.get_by_text("No replies yet.")).to_be_visible()
    await expect(button(post(page, "Question"), "Reply")).to_be_visible()

    await bob.like(question)
    await troll.reply(question, "Rubbish")
    await expect(button(post(page, "Question"), "Like 1")).to_be_visible()
    await post(page, "Rubbish").get_by_role("link", name="Troll").click()
    await button(page, "Block").click()
    await button(page.get_by_role("dialog"), "Block").click()
    await expect(page.get_by_text("You blocked this account")).to_be_visible()
    await page.go_back()
    await expect(post_texts(page)).to_have_text(["Question"])
    await page.go_back()
    await expect(page.get_by_text("1 post", exact=True)).to_be_visible()


async def test_search_results_lose_what_is_out_of_reach_and_say_when_they_are_old(site, visit):
    word = f"w{secrets.token_hex(4)}"
    names = ["ann", "shy", "rude", "gone", "stays"]
    ann, shy, rude, gone, stays = [await site.sign_up(name) for name in names]
    for person in [shy, rude, gone, stays]:
        await person.post(f"{word} {person.handle}")
    await site.until_found(word, count=4)
    page = await visit(ann, "/search", has_clock=True)
    box = page.get_by_role("searchbox")
    await box.fill(word)
    await box.press("Enter")
    await expect(post_texts(page)).to_have_count(4)
    await expect(box).to_be_focused()

    await shy.protect()
    await gone.delete_account()
    await page.clock.fast_forward(10_000)
    await expect(post_texts(page)).to_have_count(2)
    # Last, since a block resets home, which has the whole screen read again.
    await rude.block(ann)
    await expect(post_texts(page)).to_have_text([f"{word} {stays.handle}"])

    await shy.protect(False)
    await box.press("Enter")
    await expect(post_texts(page)).to_have_count(2)

    requests = await hold_requests(page, "SearchPosts")
    await box.press("Enter")
    await (await requests.get()).abort()
    await expect(page.get_by_role("alert")).to_contain_text("This may be out of date.")
    await page.unroute_all()
    await button(page, "Try again").click()
    await expect(page.get_by_role("alert")).to_have_count(0)


async def test_a_search_means_what_was_typed(site, visit):
    address = "https://ja.wikipedia.org/wiki/%E7%8C%AB"
    ann = await site.sign_up("ann")
    post_id = await ann.post(address)
    await site.until_found(f"from:{ann.handle}")
    posted = datetime.fromisoformat((await ann.read_post(post_id, "createdAt"))["createdAt"])
    hours = 14 if posted.hour >= 11 else -12  # A zone where the date is not UTC's.
    today = (posted + timedelta(hours=hours)).date()
    page = await visit(path=f"/search?q={quote(address)}", timezone_id=f"Etc/GMT{-hours:+}")
    await expect(post_texts(page)).to_have_text([address])
    box = page.get_by_role("searchbox")
    await expect(box).to_have_value(address)

    await box.fill("since:2026-02-30")
    await box.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("needs a date")
    await expect(button(page, "Try again")).to_have_count(0)

    await box.fill(f"from:{ann.handle} since:{today} until:{today}")
    await box.press("Enter")
    await expect(post_texts(page)).to_have_text([address])

    await box.fill(ann.handle)
    await box.press("Enter")
    await link(page, "look for people by this name").click()
    await expect(person_row(page, ann)).to_be_visible()


async def test_stale_requests_and_profiles_change_nothing_unmeant(site, visit):
    ann, early, fickle, fan = [await site.sign_up(n) for n in ["ann", "early", "fickle", "fan"]]
    await ann.protect()
    page = await visit(ann, has_clock=True, viewport={"width": 360, "height": 700})
    for person in [early, fickle, fan]:
        await person.follow(ann)
    await page.clock.fast_forward(10_000)
    await button(page, "More 3 follow requests").click()
    await page.get_by_role("link", name="3 follow requests").click()
    await link(page, "Requests (3)").click()
    await expect(page.locator(".person")).to_have_count(3)

    # With no refresh, the rows stay as they were.
    await hold_requests(page, "FollowRequests")
    await fickle.unfollow(ann)
    await ann.approve(early)
    for person, choice, outcome in [
        (fickle, "Approve", "No longer asking"),
        (early, "Decline", "Already approved"),
        (fan, "Approve", "Approved"),
    ]:
        await button(person_row(page, person), choice).press("Enter")
        await expect(person_row(page, person).get_by_role("status")).to_have_text(outcome)
        await expect(person_row(page, person)).to_be_focused()

    await go(page, f"/@{ann.handle}/followers/")
    await expect(page.get_by_text("2 followers")).to_be_visible()
    await button(person_row(page, fan), "Remove").click()
    await button(page.get_by_role("dialog"), "Remove").click()
    await expect(page.get_by_text("1 follower", exact=True)).to_be_visible()
    await expect(page.locator(".person")).to_have_count(1)

    await go(page, f"/@{fan.handle}/")
    await button(page, "Follow").dblclick(delay=150)
    await expect(page.get_by_text("1 follower", exact=True)).to_be_visible()
    await hold_requests(page, "UserProfile")
    await ann.unfollow(fan)
    await button(page, "Hide reposts").click()
    await page.unroute_all()
    await return_to_tab(page)
    await expect(button(page, "Follow")).to_be_visible()
    assert await ann.read_user(fan, "viewerFollowState") == {"viewerFollowState": "NONE"}


async def test_quick_clicks_on_a_slow_network_end_as_the_last_one_did(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    post_id = await bob.post("Click me")
    page = await visit(ann, f"/posts/{post_id}")
    requests = await hold_requests(page, "Like", "Unlike", "Repost", "UndoRepost")

    for name, clicks in [("Repost", 2), ("Like", 3)]:
        for _ in range(clicks):
            await page.get_by_title(name, exact=True).click()
    sent = []
    for _ in range(3):
        route = await requests.get()
        sent.append(route.request.post_data_json["operationName"])
        await route.fulfill(response=await route.fetch())

    assert sent == ["Repost", "Like", "UndoRepost"]
    await expect(button(page, "Like 1")).to_have_attribute("aria-pressed", "true")
    await expect(button(page, "Repost")).to_have_attribute("aria-pressed", "false")
    counts = await ann.read_post(post_id, "likeCount repostCount")
    assert counts == {"likeCount": 1, "repostCount": 0}
