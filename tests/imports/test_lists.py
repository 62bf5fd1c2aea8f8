"""Lists, followed tags and read markers."""

import asyncio

import pytest

from fanline.base.errors import CommandFailed
from fanline.tools.export import export
from fanline.tools.imports.lists import ListsImporter
from tests.support.processes import run_fanline

LISTS = """
    SELECT name, version, ARRAY(SELECT handle FROM list_members JOIN users ON users.id = user_id
                                WHERE list_id = lists.id ORDER BY seq)
    FROM lists ORDER BY id
"""


async def test_lists_keep_to_their_caps_and_raise_their_version(world, make_world, load, contents):
    small = await make_world(list_cap=2, list_member_cap=2)
    file = "owner,name,member\nada,猫,bo\nada,empty,\nada,猫,BO\nada,third,bo\n"
    report = await load("lists", file, into=small)
    assert report.counts["lists skipped: past the cap of 2"] == 1
    assert await world.sql(LISTS) == [("猫", 1, ["bo"]), ("empty", 0, [])]
    before = await contents()
    await load("lists", file, into=small)
    assert await contents() == before
    report = await load("lists", "ada,猫,di\nada,猫,cy\n", into=small)
    assert report.counts["members skipped: past the cap of 2"] == 1
    assert await world.sql(LISTS) == [("猫", 2, ["bo", "di"]), ("empty", 0, [])]


async def test_lists_from_mastodon(world, load):
    await world.accounts("me bo")
    await load("lists", "Old friends,bo@a.example\nOld friends,x@a.example\n", owner="me")
    assert await world.sql(LISTS) == [("Old friends", 1, ["bo"])]


async def test_a_deleted_list_stays_deleted(world, load, monkeypatch):
    await load("lists", "ada,cats,bo\n")
    apply = ListsImporter.apply

    async def delete_then_apply(importer, work):
        await world.sql("WITH members AS (DELETE FROM list_members) DELETE FROM lists")
        await apply(importer, work)

    monkeypatch.setattr(ListsImporter, "apply", delete_then_apply)
    await load("lists", "ada,cats,cy\n")
    assert "deleted since" in (await load("lists", "ada,cats,bo\n")).summary()
    assert not await world.sql("SELECT id FROM lists UNION SELECT list_id FROM list_members")


async def test_tags_are_folded_capped_and_raise_the_version(world, make_world, load):
    small = await make_world(followed_tag_cap=2)
    await load("tags", "tag,user\n#Cats,ada\n#ＣＡＴＳ,ada\n", into=small)
    await load("tags", "user,tag\nada,cats\nada,猫\nada,dogs\n", into=small)
    assert await world.sql("SELECT tag FROM followed_tags ORDER BY seq") == [("cats",), ("猫",)]
    assert await world.sql("SELECT relationship_version FROM users") == [(2,)]


async def test_a_marker_only_moves_forward(world, load):
    await load("posts", "id,author,text,date\n1,bo,a,2021-01-01\n2,bo,b,2021-01-02\n")
    await load("markers", "ada,home,1\nada,home,2\nada,public,1\nada,list:7,1\nada,public,9\n")
    await load("markers", "ada,home,1\nada,public,2\n")
    assert await world.sql("""
        SELECT feed, old_id FROM read_markers JOIN imported_posts USING (post_id) ORDER BY 1
    """) == [("home", "2"), ("public", "2")]


@pytest.mark.parametrize(
    ("kind", "file", "message"),
    [
        ("lists", f"ada,{'a' * 101},bo\n", "line 1: name may have 100"),
        ("lists", "id,owner,name\n1,ada,a\n1,ada,b\n", "line 3: 'b' is the name of a list whose"),
        ("tags", "ada,two words\n", "line 1: tag 'two words' is not a hashtag"),
        ("markers", "ada,away,1\n", "line 1: feed must be home, public"),
    ],
)
async def test_a_bad_row_is_named(load, kind, file, message):
    with pytest.raises(CommandFailed, match=message):
        await load(kind, file)


async def test_one_command_imports_a_folder(world, load, tmp_path):
    await load("tags", "ada,cats\n")
    await export(world.services, tmp_path / "export")
    (tmp_path / "export/lists.jsonl").unlink()  # Release 1 wrote none.
    await world.empty()
    result = await asyncio.to_thread(
        run_fanline, world.settings, "import", "export", tmp_path / "export"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert await world.sql("SELECT tag FROM followed_tags") == [("cats",)]
