from playwright.async_api import expect

from tests.browser.pages import PASSWORD, button


async def run_tab(page, name):
    await button(page, name).click()
    await expect(page.get_by_role("region", name="Operation Editor")).to_contain_text(f"{name} {{")
    await button(page, "Run operation").click()
    return page.get_by_role("region", name="Result Window")


async def test_every_example_works_with_the_web_clients_token(site, visit):
    reader, author = await site.reader_and_author()
    await author.post("Morning coffee")
    await site.until_found(f"from:{author.handle}")
    page = await visit(reader, "/graphql")

    await expect(await run_tab(page, "Timeline")).to_contain_text("Morning coffee")
    await expect(await run_tab(page, "Search")).to_contain_text(author.handle)
    await expect(await run_tab(page, "Post")).to_contain_text("HASHTAG")
    events = await run_tab(page, "Live")
    await expect(events).to_contain_text("CaughtUp")
    await author.post("Over the socket")
    await expect(events).to_contain_text("Over the socket")


async def test_a_typed_header_replaces_the_demo_account_on_the_socket_too(site, visit):
    reader, author = await site.reader_and_author()
    page = await visit(path="/graphql")
    await expect(page.get_by_text("Requests are sent as @demo, a demo account.")).to_be_visible()
    await button(page, "Live").click()
    await button(page, "Show editor tools").click()
    tools = page.get_by_role("region", name="Variables and Headers")
    await tools.get_by_text("Headers", exact=True).click()
    await tools.get_by_role("code").click()
    await page.keyboard.insert_text(f'{{"Authorization": "Bearer {reader.token}"}}')

    await expect(page.get_by_text(f"Requests are sent as @{reader.handle} with")).to_be_visible()

    events = await run_tab(page, "Live")
    await expect(events).to_contain_text("CaughtUp")
    await author.post("For the reader only")
    await expect(events).to_contain_text("For the reader only")

    # Signing in outlasts a reload, and the password does not.
    await button(page, "SignIn").click()
    editor = page.get_by_role("region", name="Operation Editor")
    await expect(editor).to_contain_text("your_handle")
    await editor.get_by_role("code").click()
    await page.keyboard.press("Control+A")
    credentials = f'{{handle: "{author.handle}", password: "{PASSWORD}"}}'
    await page.keyboard.insert_text(
        f"mutation Enter {{ signIn(input: {credentials}) {{ token }} }}"
    )
    await run_tab(page, "Enter")
    await expect(page.get_by_text(f"Requests are sent as @{author.handle}.")).to_be_visible()
    await page.wait_for_function("() => localStorage['graphiql:tabState']?.includes('Enter')")
    assert PASSWORD not in await page.evaluate("JSON.stringify(localStorage)")
    await page.reload()
    await expect(page.get_by_text(f"Requests are sent as @{author.handle}.")).to_be_visible()
    await expect(editor).to_contain_text("mutation Enter")
