"""The screens for feeds other than home: Explore, tags, lists, groups and threads."""

import secrets

from playwright.async_api import expect

from tests.browser.pages import (
    button,
    choose,
    go,
    hold_requests,
    link,
    person_row,
    post,
    post_many,
    post_texts,
    until_connection,
)


async def test_a_visitor_watches_explore_and_a_followed_tag_reaches_home(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    tag = f"Straße猫{secrets.token_hex(3)}"
    visitor = await visit(path="/explore")
    await until_connection(visitor, "Live")
    first = await bob.post(f"First #{tag}")
    await expect(post_texts(visitor).first).to_have_text(f"First #{tag}")
    await ann.like(first)
    await bob.edit(first, text=f"Corrected #{tag}")
    await expect(button(post(visitor, "Corrected"), "Like 1")).to_be_visible()
    await expect(post(visitor, "Corrected")).to_contain_text("edited")

    page = await visit(ann, f"/posts/{first}")
    await link(post_texts(page), f"#{tag}").click()
    await button(page, "Follow").click()
    await expect(button(page, "Following")).to_be_visible()
    await bob.post(f"Second #{tag}")
    await expect(post_texts(page)).to_have_count(2)
    await link(page, "Home").click()
    await expect(post_texts(page)).to_have_text([f"Second #{tag}", f"Corrected #{tag}"])


async def test_a_list_is_made_filled_read_renamed_and_deleted(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    await bob.post("Before the list")
    page = await visit(ann, "/lists")
    await page.get_by_label("Name of a new list").fill("Friends")
    await button(page, "Create").click()
    handle = page.get_by_label("Add someone by handle")
    await handle.fill("@nobody_at_all")
    await handle.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("Nobody here goes by @nobody_at_all.")
    await handle.fill(f"@{bob.handle}")
    await handle.press("Enter")
    await expect(person_row(page, bob)).to_be_visible()

    await link(page, "Posts").click()
    await expect(post_texts(page)).to_have_text(["Before the list"])
    await bob.post("After")
    await expect(post_texts(page)).to_have_text(["After", "Before the list"])
    await button(page, "Rename").click()
    await page.get_by_label("Name", exact=True).fill("친구")
    await button(page, "Save").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("친구")
    await button(page, "Delete").click()
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.get_by_text("No lists yet")).to_be_visible()


async def test_a_closed_group_is_run_by_its_admin_and_vanishes_for_whoever_is_removed(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    key = f"club-{secrets.token_hex(3)}"
    admin = await visit(ann, "/groups")
    await button(admin, "New group").click()
    await admin.get_by_label("Name").fill("Book club")
    await admin.get_by_label("Address").fill(key)
    await admin.get_by_label("Closed").check()
    await button(admin, "Create").click()
    await link(admin, "Members").click()
    await admin.get_by_label("Add someone by handle").fill(bob.handle)
    await button(admin, "Add").click()
    await expect(admin.get_by_text("Closed · 2 members")).to_be_visible()

    member = await visit(bob, "/your-groups")
    await member.get_by_role("link", name="Book club").click()
    await member.get_by_label("Write to the group").fill("A spoiler")
    await button(member, "Post").click()
    await link(admin, "Posts").click()
    await choose(admin, "A spoiler", "Hide")
    await expect(member.get_by_text("Hidden from everyone but you")).to_be_visible()
    await expect(post_texts(admin)).to_have_count(0)
    await button(admin, "Bring it back").click()
    await expect(post_texts(admin)).to_have_text(["A spoiler"])

    cy = await site.sign_up("cy")
    await ann.set_role(key, cy)
    await link(admin, "Members").click()
    await expect(person_row(admin, cy)).to_be_visible()
    await hold_requests(admin, "GroupMembers")  # With no refresh, the rows stay as they were.
    await ann.set_role(key, cy, None)
    await button(person_row(admin, cy), "Make an admin").click()
    await expect(admin.get_by_text("This account is not in the group.")).to_be_visible()
    await admin.unroute_all()

    await button(person_row(admin, bob), "Make an admin").click()
    await expect(admin.locator(".person")).to_have_count(0)
    await admin.get_by_label("Add someone by handle").fill(bob.handle)
    await button(admin, "Add").click()
    await expect(admin.get_by_text("This account is an admin of the group.")).to_be_visible()
    await link(admin, "Admins").click()
    await button(person_row(admin, bob), "Remove").click()
    await expect(member.get_by_text("This group isn’t available")).to_be_visible()
    await expect(post_texts(member)).to_have_count(0)


async def test_joining_an_open_group_brings_its_posts_home(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    key = f"open-{secrets.token_hex(3)}"
    await ann.upsert_group(key, name="Stars")
    await ann.post("Clear skies", groupKey=key)
    page = await visit(bob, f"/groups/{key}")
    await expect(post_texts(page)).to_have_text(["Clear skies"])
    await expect(page.get_by_label("Write to the group")).to_have_count(0)
    await button(page, "Join").click()
    await expect(page.get_by_label("Write to the group")).to_be_visible()
    await link(page, "Home").click()
    await expect(post(page, "Clear skies")).to_contain_text("In Stars")


async def test_a_thread_is_whole_and_live_with_a_gap_where_a_post_is_gone(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    question = await ann.post("Question")
    doomed = await bob.reply(question, "Doomed")
    await bob.reply(question, "Aside")
    deep = await ann.reply(doomed, "Deep")
    page = await visit(ann, f"/posts/{question}")
    rows = page.locator("article > .post-text, .gap, h2.divider")
    gap = "A post here isn’t available."
    await expect(rows).to_have_text(["Question", "Doomed", "Deep", "Aside"])

    await bob.reply(deep, "Deeper")
    await bob.delete(doomed)
    await expect(rows).to_have_text(["Question", "Aside", gap, "Deep", "Deeper"])
    await post_texts(page).get_by_text("Deep", exact=True).click()
    await expect(rows).to_have_text(
        ["Question", gap, "Deep", "Deeper", "Elsewhere in this thread", "Aside"]
    )

    await choose(page, "Aside", "Hide")
    await button(page, "Done").click()
    await expect(rows).to_have_text(["Question", gap, "Deep", "Deeper"])


async def test_a_long_thread_keeps_its_early_replies_and_shows_a_new_one(site, visit):
    ann, bore = await site.sign_up("ann"), await site.sign_up("bore")
    question = await ann.post("Question")
    early = await ann.reply(question, "Early")
    await ann.reply(early, "Agreed")
    await bore.reply(early, "Yawn")
    for number in range(100):
        await ann.reply(question, f"Answer {number}.")
    page = await visit(ann, f"/posts/{early}")
    await expect(post_texts(page).nth(2)).to_have_text("Agreed")

    await go(page, f"/posts/{question}")
    await button(page, "Show earlier replies").click()
    await expect(post_texts(page).nth(3)).to_have_text("Yawn")
    await ann.mute(bore)
    await expect(post_texts(page)).to_have_count(103)
    await link(page, "Bookmarks").click()
    await page.go_back()
    await expect(post_texts(page).nth(2)).to_have_text("Agreed")

    await page.get_by_label("Write your reply").fill("The last word")
    await page.keyboard.press("Control+Enter")
    await expect(post(page, "The last word")).to_be_in_viewport()
    await expect(page.get_by_text("Your reply was sent.")).to_be_visible()


async def test_another_device_shows_where_the_reader_left_off(site, visit):
    reader, author = await site.reader_and_author()
    await author.post("Read on the phone")
    phone = await visit(reader, "/search")
    async with phone.expect_response(lambda r: "MarkRead" in (r.request.post_data or "")):
        await go(phone, "/")
    await phone.close()
    texts = await post_many(author, 25)

    page = await visit(reader)
    await button(page, "25 since you last read").click()
    await expect(page.get_by_text("Where you left off")).to_be_in_viewport()
    await expect(page.locator("article > .post-text, .divider")).to_have_text(
        [*texts, "Where you left off", "Read on the phone"]
    )
