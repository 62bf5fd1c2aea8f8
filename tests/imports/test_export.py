import pytest

from fanline.base.errors import CommandFailed
from fanline.model.details import load_details
from fanline.model.post_rules import Media
from fanline.tools.export import export
from fanline.usecases.accounts import update_profile
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended, upsert_user
from fanline.usecases.follows import follow
from fanline.usecases.likes import like
from fanline.usecases.mutes_and_blocks import block, mute
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.reposts import repost


async def build_a_community(world, load):
    services = world.services
    people = ada, bo, cy, di, ed, flo, gone = await world.accounts("ada bo cy di ed flo gone")
    await upsert_user(
        services, "7", "ada", {"display_name": "에이다", "metadata": {"b": 1, "a": 2}}
    )
    await load("posts", f"bo,{'long ' * 99},2020-01-01\nbo,same day,2020-01-01", long_posts=True)
    for follower in (ada, di):
        for followee in (bo, cy, flo):
            await follow(services, follower, followee, show_reposts=follower == ada)
    await follow(services, di, ed)
    for author in people:
        post = await world.post(author, f"by {author}\n", metadata="text, as JSON")
        await like(services, ada, post)
        await repost(services, cy, post)
        await world.post(bo, "a reply", reply_to_id=post)
        await world.post(bo, "", quote_of_id=post, media=[Media("https://example.com/a", "猫", 3)])
        if author in (di, cy):
            await delete_post(services, author, post)
    await update_profile(services, ed, {"is_protected": True})
    await follow(services, ada, ed)
    await update_profile(services, di, {"is_protected": True, "display_name": " Di\u3000"})
    await follow(services, cy, di)
    await update_profile(services, di, {"is_protected": False})
    for external_id in ("NULL", " 8", "9.0", "1e+5"):
        await upsert_user(services, external_id, f"odd{ord(external_id[0])}", {"bio": "NA"})
    await mute(services, di, cy)
    await block(services, bo, ed)
    await set_suspended(services, flo, True)
    await delete_account(services, gone)
    await world.drain()


async def as_people_see_it(world):
    handles = dict(await world.sql("SELECT id, handle FROM users WHERE handle IS NOT NULL"))
    seen = {}
    for viewer, handle in handles.items():
        posts = (await world.page(viewer, 100)).posts
        details = await load_details(world.services, viewer, [post.id for post in posts], handles)
        seen[handle] = (
            {name: details.account(other) for other, name in handles.items()},
            [(handles[post.author_id], post.text, post.created_at, post.media) for post in posts],
            [
                (post.metadata_json, bool(post.reply_to_id), bool(post.quote_of_id))
                for post in posts
            ],
            [details.post(post.id) for post in posts],
        )
    return seen


async def test_an_export_reads_back_to_the_same_timelines(world, load, contents, tmp_path):
    await build_a_community(world, load)
    expected, rows = await as_people_see_it(world), await contents()
    assert len(expected["ada"][1]) > 10
    files = await export(world.services, tmp_path / "export")

    for path in files:
        await load(path.stem, path)
    assert await contents() == rows

    await world.empty()
    for path in files:
        await load(path.stem, path)
    assert await as_people_see_it(world) == expected
    again = await export(world.services, tmp_path / "again")
    assert [path.read_text() for path in again][:2] == [path.read_text() for path in files][:2]


async def test_an_export_overwrites_nothing(world, tmp_path):
    (tmp_path / "posts.jsonl").write_text("mine")
    with pytest.raises(CommandFailed, match=r"posts\.jsonl exists"):
        await export(world.services, tmp_path)
    assert (tmp_path / "posts.jsonl").read_text() == "mine"
