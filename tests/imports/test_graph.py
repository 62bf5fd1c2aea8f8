import asyncio
import csv

import pytest

from fanline.base.errors import CommandFailed, ServiceUnavailable
from fanline.tools.imports import accounts, follow_merging
from fanline.tools.imports.options import AccountKey
from fanline.usecases.credentials import sign_up
from fanline.usecases.erasure import delete_account
from fanline.usecases.follows import follow
from fanline.usecases.mutes_and_blocks import block
from tests.support.deployment import until


async def edges(world, table="follows"):
    rows = await world.sql(f"""
        SELECT a.handle || '>' || b.handle FROM {table}
        JOIN users a ON a.id = follower_id JOIN users b ON b.id = followee_id ORDER BY seq
    """)
    assert not await world.sql("""
        SELECT handle FROM users
        WHERE follower_count <> (SELECT count(*) FROM follows WHERE followee_id = users.id)
                - (SELECT coalesce(sum(step), 0) FROM follower_changes WHERE user_id = users.id)
           OR following_count <> (SELECT count(*) FROM follows WHERE follower_id = id)
    """)
    return " ".join(edge for (edge,) in rows)


def outcomes(report):
    return {outcome.split(":")[0]: count for outcome, count in report.counts.items() if count}


async def test_follows_make_accounts_and_a_second_run_changes_nothing(world, load, contents):
    file = "Ada bo\n@ADA Bo\nbo bo\nbo cy\n"
    assert outcomes(await load("follows", file)) == {
        "accounts created": 3,
        "follows added": 2,
        "duplicates skipped": 1,
        "self-follows skipped": 1,
    }
    assert await edges(world) == "Ada>bo bo>cy"
    assert await world.sql("SELECT DISTINCT password_hash FROM users") == [(None,)]
    before = await contents()
    assert (await load("follows", file)).counts["already there"] == 2
    assert await contents() == before


async def test_a_bad_row_stops_everything_unless_skipped(world, load, contents, tmp_path):
    file, before = "ada bo\n" * 3000 + "ada b!\n", await contents()
    with pytest.raises(CommandFailed, match="line 3001: followee 'b!'"):
        await load("follows", file)
    assert await contents() == before
    await load("follows", file, skip_bad_rows=True, report=tmp_path / "report.csv")
    assert await edges(world) == "ada>bo"
    rows = list(csv.reader((tmp_path / "report.csv").read_text().splitlines()))
    assert (len(rows), rows[1][:2]) == (3001, ["3001", "bad row"])


async def test_blocks_and_the_cap_hold(world, make_world, load):
    ada, bo, cy = await world.accounts("ada bo cy")
    await block(world.services, bo, ada)
    await follow(world.services, cy, ada)
    file = "follower,followee,kind\nada,bo\nada,cy,block\nada,di\nada,ed\nada,flo\n"
    report = await load("follows", file, into=await make_world(follow_cap=2))
    assert await edges(world) == "ada>di ada>ed"
    assert "line 2: 'ada bo'" in report.summary()
    assert "cap of 2\n              line 6: 'ada flo'" in report.summary()


async def test_mutes_and_blocks_raise_the_filter_version(world, load):
    await load("follows", "follower,followee,kind\na,b,mute\nc,d,block\ne,f,follow\n")
    query = "SELECT relationship_version, filter_version FROM users ORDER BY handle"
    assert await world.sql(query) == [(1, 1), (0, 0), (1, 1), (1, 1), (1, 0), (0, 0)]


async def test_a_block_or_a_deletion_during_the_import_wins(world, load, monkeypatch):
    ada, bo, cy = await world.accounts("ada bo cy")
    meanwhile = [block(world.services, bo, ada), delete_account(world.services, cy)]

    async def lock_after_a_live_write(work, ids):
        await meanwhile.pop(0)
        await accounts.lock_accounts(work, ids)

    monkeypatch.setattr(follow_merging, "lock_accounts", lock_after_a_live_write)
    await load("follows", "ada bo\nbo cy\n")
    assert await edges(world) == "bo>cy"
    with pytest.raises(CommandFailed, match="deleted meanwhile"):
        await load("follows", "ada cy\n")
    await world.drain()
    assert await edges(world) == ""


async def test_follows_by_external_id(world, load):
    await load("users", "id,username\n1,ada\n2,bo\n")
    report = await load("follows", "follower_id,followee_id\n1,2\n9,8\n")
    assert outcomes(report) == {"follows added": 1, "rows skipped": 1}
    with pytest.raises(CommandFailed, match="--by external-id"):
        await load("follows", "2 1\n")
    await load("follows", "2 1\n", by=AccountKey.EXTERNAL_ID)
    assert await edges(world) == "ada>bo bo>ada"


@pytest.mark.parametrize("header", ["Account address,Show boosts,Notify on new posts\n", ""])
async def test_a_list_from_mastodon(world, load, header):
    await load("users", "handle,id,protected\nme\nada\nbo,robert@b.example\ncy,,true\ndi\n")
    addresses = "Ada@a.example robert@b.example cy@a.example di@a.example di@b.example x@a.example"
    file = header + "".join(f"{address},false,false\n" for address in addresses.split())
    report = await load("follows", file, owner="@Me")
    assert outcomes(report) == {"follows added": 2, "requests added": 1, "rows skipped": 3}
    assert await edges(world) == "me>ada me>bo"
    assert await edges(world, "follow_requests") == "me>cy"
    assert await world.sql("SELECT DISTINCT show_reposts FROM follows") == [(False,)]
    await load("follows", file, owner="me", domain="b.example")
    assert await edges(world) == "me>ada me>bo me>di"
    with pytest.raises(CommandFailed, match="no account 'mee'"):
        await load("follows", file, owner="mee")


async def test_users_fill_in_rename_and_never_lose_protection(world, load, ids, tmp_path):
    await load("follows", "ada bo\n")
    await load("users", 'id,handle,name,protected,metadata\n7,ada,Ada L,t,"{""b"":1,""a"":2}"\n')
    report = await load("users", "id,handle,protected\n7,countess,f\n", id_map=tmp_path / "map")
    assert outcomes(report) == {"accounts updated": 1}
    assert await edges(world) == "countess>bo"
    assert await world.sql(
        "SELECT display_name, is_protected, metadata_json FROM users WHERE external_id = '7'"
    ) == [("Ada L", True, '{"b":1,"a":2}')]
    [countess] = await ids("countess")
    assert (tmp_path / "map").read_text().split() == ["old_id,new_id", f"7,u{countess}"]


async def test_users_take_over_nobody(world, load):
    await sign_up(world.services, "ada", "a good password", None)
    await load("users", "id,handle\n1,bo\n2,cy\n")
    file = "id,handle\n3,ada\n4,BO\n1,cy\n5,di\n6,di\n5,ed\n"
    report = await load("users", file, skip_bad_rows=True)
    assert (report.bad_row_count, outcomes(report)) == (5, {"accounts added": 1})
    assert await world.sql("SELECT handle, external_id FROM users ORDER BY 1") == [
        ("ada", None),
        ("bo", "1"),
        ("cy", "2"),
        ("di", "5"),
    ]


async def test_a_write_that_deadlocks_with_an_import_is_told_to_try_again(world, load, monkeypatch):
    ada, bo = await world.accounts("ada bo")
    live = []

    async def lock_after_a_live_follow(work, ids):
        live.append(asyncio.create_task(follow(world.services, ada, bo)))
        waiting = """SELECT 1 FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event = 'transactionid'"""
        await until(lambda: world.sql(waiting), "the follow to wait for the import's row")
        await work.run("SET LOCAL deadlock_timeout = '1min'")  # So that the follow is the loser.
        await accounts.lock_accounts(work, ids)

    monkeypatch.setattr(follow_merging, "lock_accounts", lock_after_a_live_follow)
    await load("follows", "ada bo\n")

    with pytest.raises(ServiceUnavailable):
        await live[0]
    await follow(world.services, ada, bo)
    assert await world.sql("SELECT follower_count FROM users WHERE id = :id", id=bo) == [(1,)]
