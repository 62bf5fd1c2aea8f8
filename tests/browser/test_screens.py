import re
import secrets

from playwright.async_api import expect

from tests.browser.pages import PASSWORD, button, post, post_texts, until_connection, write_post

MARKUP = '<script>window.ran = 1</script><img src=x onerror="window.ran = 1">'


async def test_signing_up_changing_the_password_and_signing_in_by_keyboard(visit):
    handle = f"new_{secrets.token_hex(3)}"
    page = await visit(path="/sign-up")
    await page.get_by_label("Handle").focus()
    await page.keyboard.type("demo")
    for text in ["民子", PASSWORD]:
        await page.keyboard.press("Tab")
        await page.keyboard.insert_text(text)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("The handle demo is taken.")
    await expect(page.get_by_label("Handle")).to_have_attribute("aria-invalid", "true")
    await page.get_by_label("Handle").fill(handle)
    await page.keyboard.press("Enter")
    await until_connection(page, "Live")

    await page.get_by_role("link", name="Settings").press("Enter")
    await page.get_by_label("Current password").fill("not the password")
    await page.get_by_label("New password").fill("another good password")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Current password")).to_have_attribute("aria-invalid", "true")
    await page.get_by_label("Current password").fill(PASSWORD)
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Your password is changed")).to_be_visible()
    await button(page, "Sign out").press("Enter")

    await page.get_by_label("Handle").fill(f"@{handle}")
    await page.get_by_label("Password").fill("another good password")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("navigation", name="Main")).to_contain_text("民子")


async def test_a_visitor_is_asked_to_sign_in_and_brought_back(site, visit):
    post_id = await (await site.sign_up("ann")).post("Like this")
    page = await visit(path=f"/posts/{post_id}")
    await button(page, "Like").click()
    await page.get_by_role("button", name="@demo").click()
    await expect(page).to_have_url(f"/posts/{post_id}")
    await button(page, "Like").click()
    await expect(button(page, "Like 1")).to_have_attribute("aria-pressed", "true")


async def test_markup_stays_text_and_entities_become_links(site, visit):
    name = "<script>window.ran=1</script>"
    mallory = await site.sign_up("mallory", displayName=name)
    await mallory.update_profile(bio=MARKUP)
    page = await visit(mallory)
    text = f"{MARKUP} javascript:alert(1) 😀 #猫 @demo @nobody_at_all https://example.com/?a=1&b=2"
    await write_post(page, text)

    links = post_texts(page).get_by_role("link")
    await expect(links).to_have_text(["#猫", "@demo", "https://example.com/?a=1&b=2"])
    assert await links.evaluate_all("links => links.map((link) => link.getAttribute('href'))") == [
        "/tags/%E7%8C%AB",
        "/@demo",
        "https://example.com/?a=1&b=2",
    ]
    await page.get_by_role("article").get_by_role("link", name=name).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(name)
    await expect(page.locator(".post-text")).to_have_text([MARKUP, text])
    assert await page.evaluate("window.ran") is None


async def test_the_content_policy_would_stop_a_script_that_got_into_the_page(site, browser):
    async with await browser.new_page() as page:
        await page.goto(site.server.url)
        blocked = await page.evaluate("""() => new Promise((resolve) => {
          addEventListener("securitypolicyviolation", (event) => resolve(event.blockedURI));
          window.ran = () => resolve("nothing");
          document.head.append(Object.assign(document.createElement("script"), {text: "ran()"}));
        })""")
    assert blocked == "inline"


async def test_replying_quoting_and_reposting(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    original = await bob.post("Tea or coffee?")
    page = await visit(ann, f"/posts/{original}")
    question = post(page, "Tea or coffee?")

    await page.get_by_label("Write your reply").fill("Tea.")
    await page.keyboard.press("Control+Enter")
    await expect(post_texts(page)).to_have_text(["Tea or coffee?", "Tea."])
    await expect(button(question, "Reply 1")).to_be_visible()

    await button(question, "Quote").press("Enter")
    await expect(page.get_by_label("Add your thoughts")).to_be_focused()
    await page.keyboard.type("The big question")
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Add your thoughts")).to_have_value("The big question")
    await page.keyboard.press("Control+Enter")
    await expect(button(question, "Quote")).to_be_focused()
    await button(question, "Repost").click()

    await page.get_by_role("link", name="Home").click()
    await expect(post_texts(page)).to_have_text(["Tea or coffee?", "The big question", "Tea."])
    await expect(question).to_contain_text("Ann reposted")
    await expect(page.get_by_role("blockquote")).to_contain_text("Tea or coffee?")
    await button(question, "Repost 1").click()
    await expect(post_texts(page)).to_have_text(["The big question", "Tea."])

    await post(page, "Tea.").locator(".post-text").click()
    await expect(post_texts(page)).to_have_text(["Tea or coffee?", "Tea."])


async def test_a_follow_request_is_approved_then_the_account_is_muted_and_blocked(site, visit):
    ann, bob = await site.sign_up("ann"), await site.sign_up("bob")
    await bob.post("For friends")
    bobs = await visit(bob, "/settings")
    await bobs.get_by_label("Protect my posts").check()
    await button(bobs, "Save profile").click()
    await expect(bobs.get_by_text("Your profile is saved.")).to_be_visible()

    page = await visit(ann, f"/@{bob.handle}")
    await expect(page.get_by_text("You can’t see this account’s activity")).to_be_visible()
    await button(page, "Follow").click()
    await expect(button(page, "Requested")).to_be_visible()
    await bobs.get_by_role("navigation", name="Settings").get_by_text("Requests").click()
    await button(bobs, "Approve").click()
    await page.get_by_role("link", name="Home").click()
    await expect(post_texts(page)).to_have_text(["For friends"])

    await page.get_by_role("article").get_by_role("link", name="Bob").click()
    await button(page, "Mute").click()
    await expect(button(page, "Unmute")).to_be_visible()
    await page.get_by_role("link", name="Home").click()
    await expect(page.get_by_text("Your timeline is empty")).to_be_visible()

    await page.go_back()
    await button(page, "Block").click()
    await button(page.get_by_role("dialog"), "Block").click()
    await expect(page.get_by_text("You blocked this account")).to_be_visible()
    await expect(post_texts(page)).to_have_count(0)


async def test_search_highlights_pages_and_narrows_to_followed_accounts(site, visit):
    reader, friend = await site.reader_and_author()
    stranger = await site.sign_up("stranger")
    await friend.post("😀 うちの黒猫 #ねこ部")
    for number in range(21):
        await stranger.post(f"黒猫 {number}")
    await site.until_found("黒猫", count=22)

    page = await visit(reader, "/search")
    await page.get_by_role("searchbox").fill("黒猫")
    await page.keyboard.press("Enter")
    await post_texts(page).nth(19).scroll_into_view_if_needed()
    await expect(page.locator("mark")).to_have_text(["黒猫"] * 22)

    await page.get_by_label("Only people I follow").check()
    await expect(page).to_have_url(re.compile("scope=following"))
    await expect(post_texts(page)).to_have_text(["😀 うちの黒猫 #ねこ部"])


async def test_a_screen_that_fails_to_load_says_so_and_can_try_again(site, visit):
    page = await visit(path="/@nobody_at_all")
    await expect(page.get_by_text("No such account")).to_be_visible()
    await page.route("**/graphql", lambda route: route.abort())
    await page.goto("/@demo")
    await expect(page.get_by_role("alert")).to_contain_text("Can’t reach the server")
    await page.unroute("**/graphql")
    await button(page, "Try again").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Demo")
