from datetime import timedelta

from tests.support.people import refusal

PICTURE = {"url": "https://example.com/a.png"}


async def test_an_edit_shows_at_once_in_every_process_and_moves_between_tags(start_api):
    api, other = await start_api(), await start_api(timeline_cap=800)
    ann = await api.person("ann")
    post, later = await ann.post("#cats", media=[PICTURE], metadata=[1]), await ann.post("#dogs")
    assert [await other.visitor.feed(f"tag:{each}") for each in ("cats", "dogs")] == [
        [post],
        [later],
    ]
    assert (await other.visitor.read_post(post, "editedAt"))["editedAt"] is None

    await ann.edit(post, text="#dogs")

    seen = await other.visitor.read_post(post, "text media { url } metadata editedAt")
    assert seen.pop("editedAt")
    assert seen == {"text": "#dogs", "media": [PICTURE], "metadata": [1]}
    assert await other.visitor.feed("tag:cats") == []
    assert await other.visitor.feed("tag:dogs") == [later, post]


async def test_null_empties_a_field_but_not_the_post(api):
    ann = await api.person("ann")
    post = await ann.post("words", media=[PICTURE], metadata=1)

    edited = await ann.edit(post, "text media { url } metadata", text=None, metadata=None)

    assert edited == {"text": "", "media": [PICTURE], "metadata": None}
    assert (await refusal(ann.edit(post, media=[]))).field == "text"
    assert (await refusal(ann.edit(post, text="x" * 281))).field == "text"


async def test_an_edit_that_changes_nothing_is_none(api):
    ann = await api.person("ann")
    post = await ann.post("same")

    assert await ann.edit(post, "editedAt", text="same") == {"editedAt": None}
    assert (await api.service.events(kinds=["POST_EDITED"]))[0] == []


async def test_who_may_edit(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("mine")
    reply, repost = await ann.reply(post, "too"), await ann.repost(post)
    replier = await api.scoped(ann, "REPLY")

    assert (await refusal(bob.edit(post, text="x"))).code == "FORBIDDEN"
    assert (await refusal(ann.edit(repost, text="x"))).code == "BAD_USER_INPUT"
    assert "POST" in (await refusal(replier.edit(post, text="x"))).message
    assert await replier.edit(reply, "text", text="fine") == {"text": "fine"}
    await ann.protect()
    assert (await refusal(bob.edit(post, text="x"))).code == "NOT_FOUND"
    await api.service.suspend(ann)
    edited = await api.service.edit(post, "text author { handle }", text="mended")
    assert edited == {"text": "mended", "author": {"handle": "ann"}}
    await api.service.delete(post)
    assert (await refusal(api.service.edit(post, text="x"))).code == "NOT_FOUND"


async def test_the_window_binds_only_users_tokens(start_api):
    api, strict = await start_api(), await start_api(edit_window_seconds=0)
    ann = await api.person("ann")
    [old], new = await api.add_old_posts(ann, age=timedelta(minutes=61)), await ann.post("new")

    assert "3600 seconds" in (await refusal(ann.edit(old, text="x"))).message
    assert (await refusal(strict.client(ann.token).edit(new, text="x"))).code == "FORBIDDEN"
    assert await strict.acting_as("ann").edit(old, "text", text="y") == {"text": "y"}
    assert await strict.service.edit(old, "text", text="z") == {"text": "z"}


async def test_a_kept_mention_means_whom_it_meant(api):
    ann, cy = await api.people("ann", "cy")
    post = await ann.post("@cy @later")
    await api.rename(cy, "cyrus")
    thief, _, di = await api.people("thief", "later", "di")
    await api.rename(thief, "cy")

    edited = await ann.edit(post, "entities { user { id } }", text="@cy @later @di")

    assert [each["user"] for each in edited["entities"]] == [{"id": cy.id}, None, {"id": di.id}]
