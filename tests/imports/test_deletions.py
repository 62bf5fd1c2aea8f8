import pytest

from fanline.tools.imports import likes, post_plan
from fanline.tools.imports.accounts import DELETED
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import upsert_user
from fanline.usecases.post_deletion import delete_post

FILES = {
    "users": "handle,id\nZelda,ext-zelda\nbo,2\n",
    "follows": "zelda bo\nbo ZELDA\nbo cy\n",
    "posts": "id,author,text,created_at\n1,bo,hi,2021-01-01\n,zelda,regret,2021-01-02\n",
    "likes": "zelda 1\nbo 1\n",
}


@pytest.mark.parametrize("twist", [None, "renamed first", "taken since"])
async def test_old_files_do_not_bring_back_a_deleted_account(world, load, ids, contents, twist):
    for kind, file in FILES.items():
        await load(kind, file)
    [zelda] = await ids("zelda")
    if twist == "renamed first":
        await upsert_user(world.services, "ext-zelda", "princess", {})
    await delete_account(world.services, zelda)
    await world.drain()
    for table in ("users", "posts", "former_names", "imported_posts"):
        rows = repr(await world.sql(f"SELECT * FROM {table}")).lower()
        assert not any(word in rows for word in ("zelda", "princess", "regret"))
    if twist == "taken since":
        await world.account("zelda")
    before = await contents()
    for kind, file in FILES.items():
        assert (await load(kind, file)).counts[DELETED]
    assert (await load("users", "handle,id\nnew_name,ext-zelda\nbo,2\n")).counts[DELETED] == 1
    assert await contents() == before


async def test_a_deleted_handle_can_be_given_to_someone_else(world, load):
    await delete_account(world.services, await world.account("ada"))
    assert (await load("users", "handle,id\nada,9\n", reuse_names=True)).counts["accounts added"]
    assert (await load("users", "handle,id,name\nada,9,Ada\n")).counts["accounts updated"]
    assert (await load("posts", "hello,2021-01-01\n", owner="ada")).counts["posts added"]
    assert (await load("follows", "bo ada\n", reuse_names=True)).counts["follows added"]


@pytest.mark.parametrize(
    ("old_id", "kind", "file"),
    [
        ("1", "posts", "id,author,text,date,repost_of\n3,cy,,2021-02-01,1\n"),
        ("1", "posts", "id,author,text,date,reply_to\n3,cy,yes,2021-02-01,1\n"),
        ("2", "posts", "id,author,text,date,reply_to\n2,bo,two,2021-01-02,1\n"),
        ("1", "likes", "cy 1\n"),
    ],
)
async def test_a_post_deleted_during_an_import_leaves_no_count_too_high(
    world, load, monkeypatch, old_id, kind, file
):
    await load("posts", "id,author,text,date\n1,ada,one,2021-01-01\n2,bo,two,2021-01-02\n")
    [(doomed,)] = await world.sql("SELECT post_id FROM imported_posts WHERE old_id = :n", n=old_id)
    owner = post_plan if kind == "posts" else likes.LikesImporter
    plan = owner.plan

    async def plan_then_delete(*arguments):
        changes = await plan(*arguments)
        await delete_post(world.services, None, doomed)
        await world.drain()
        return changes

    monkeypatch.setattr(owner, "plan", plan_then_delete)
    await load(kind, file)
    await world.drain()
    assert not await world.sql("""
        SELECT handle FROM users WHERE post_count <> (
            SELECT count(*) FROM posts WHERE author_id = users.id AND repost_of_id IS NULL)
    """)
    for table in ("likes", "reposts", "reaction_counts", "posts WHERE repost_of_id IS NOT NULL"):
        assert not await world.sql(f"SELECT * FROM {table}")
    assert await world.sql("SELECT id FROM post_index ORDER BY id") == await world.sql(
        "SELECT id FROM posts ORDER BY id"
    )
    assert not await world.sql(
        "SELECT 1 FROM replies WHERE post_id = :id AND author_id IS NOT NULL", id=doomed
    )
