"""What is private stays so, and what was written is kept."""

from playwright.async_api import expect

from tests.browser.pages import (
    PASSWORD,
    button,
    go,
    hold_requests,
    link,
    post,
    post_texts,
    until_connection,
    write_post,
)


async def sign_in(page, person):
    await page.get_by_label("Handle").fill(person.handle)
    await page.get_by_label("Password").fill(PASSWORD)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("navigation", name="Main")).to_contain_text(person.handle)


async def test_settings_send_only_what_was_edited_and_speak_in_labels(site, visit):
    ann = await site.sign_up("ann")
    page = await visit(ann, has_clock=True)
    await ann.update_profile(bio="Written after the page loaded")
    await link(page, "Settings").click()
    await expect(page.get_by_label("Bio")).to_have_value("Written after the page loaded")

    name = page.get_by_label("Name", exact=True)
    for typed, refusal in [
        ("n" * 60, "Name may have 50 characters, not 60."),
        ("n" * 5000, "Name is too long."),
    ]:
        await name.fill(typed)
        await button(page, "Save profile").click()
        await expect(page.get_by_role("alert")).to_have_text(refusal)

    await name.fill("Annie")
    await page.get_by_label("Protect my posts").check()
    await page.get_by_label("Protect my posts").uncheck()
    await page.get_by_label("Current password").fill(PASSWORD)
    await page.get_by_label("New password").fill("another good password")
    await ann.update_profile(isProtected=True, bio="From another device")
    await button(page, "Change password").click()
    await expect(page.get_by_label("New password")).to_be_empty()
    await expect(name).to_have_value("Annie")
    async with page.expect_request(lambda sent: "UpdateProfile" in sent.post_data) as saving:
        await button(page, "Save profile").click()
    assert (await saving.value).post_data_json["variables"] == {"input": {"displayName": "Annie"}}
    await expect(page.get_by_text("Your profile is saved.")).to_be_visible()
    await expect(page.get_by_label("Protect my posts")).to_be_checked()
    await expect(page.get_by_label("Bio")).to_have_value("From another device")

    # The change of password has ended the streams that the old token opened.
    await site.demo.follow(ann)
    await page.clock.fast_forward(3000)
    await expect(link(page, "Notifications 1 unread")).to_be_visible()


async def test_signing_out_offline_ends_that_account_in_every_tab_and_no_other(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    bobs = await visit()
    anns = await bobs.context.new_page()
    await anns.goto("/")
    await sign_in(bobs, bob)
    await sign_in(anns, ann)
    other = await bobs.context.new_page()
    await other.goto("/settings/blocked")
    await expect(other.get_by_role("navigation", name="Main")).to_contain_text(ann.handle)

    await link(anns, "Settings").click()
    await hold_requests(anns, "SignOut")
    await button(anns, "Sign out").click()
    await expect(other.get_by_text("Your session was ended in another tab.")).to_be_visible()
    await expect(other.get_by_text("Nobody is blocked")).to_have_count(0)

    await bobs.reload()
    await expect(bobs.get_by_role("navigation", name="Main")).to_contain_text(bob.handle)
    await anns.reload()
    await expect(anns.get_by_role("heading", name="Sign in")).to_be_visible()


async def test_a_token_kept_by_the_first_release_still_signs_in(site, visit):
    ann = await site.sign_up("ann")
    page = await visit()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    await page.evaluate("token => localStorage.setItem('fanline.token', token)", ann.token)
    await page.reload()
    await until_connection(page, "Live")
    assert await page.evaluate("localStorage.getItem('fanline.token')") is None


async def test_writing_outlives_a_hang_a_deletion_a_reload_and_the_session(site, visit):
    ann, bob = await site.reader_and_author()
    doomed = await bob.post("Soon gone")
    page = await visit(ann, has_clock=True)

    await button(page, "Reply").click()
    await page.get_by_label("Write your reply").fill("A long answer")
    await bob.delete(doomed)
    await expect(post(page, "Soon gone")).to_have_count(0)
    await expect(page.get_by_label("Write your reply")).to_have_value("A long answer")
    await page.keyboard.press("Escape")

    requests = await hold_requests(page, "CreatePost")
    await write_post(page, "Never answerd")
    await requests.get()
    await page.clock.fast_forward(16_000)
    await expect(post(page, "Never answerd")).to_contain_text("Can’t reach the server")
    await page.unroute_all()
    await page.get_by_label("What’s happening?").fill("Half a thought")

    await ann.run("mutation { signOut(everywhere: true) { revokedCount } }")
    await expect(page.get_by_text("Your session expired, or was ended")).to_be_visible()
    await page.reload()
    await sign_in(page, ann)
    await expect(page.get_by_label("What’s happening?")).to_have_value("Half a thought")
    await button(post(page, "Never answerd"), "Edit").click()
    await page.get_by_label("Your post").fill("Answered")
    await page.keyboard.press("Control+Enter")
    await expect(button(page, "Like")).to_be_visible()
    await expect(post_texts(page)).to_have_text(["Answered"])

    await go(page, "/settings/drafts")
    await expect(post_texts(page)).to_have_text(["Half a thought", "A long answer"])
    await button(post(page, "A long answer"), "Discard").click()
    await expect(post_texts(page)).to_have_text(["Half a thought"])
