import csv
import json
import zipfile

import pytest

from fanline.base.errors import CommandFailed
from fanline.base.ids import parse_post_id
from fanline.base.text.tags import tag_id
from fanline.model.details import load_details
from fanline.model.post_rules import Media
from fanline.tools.imports import post_writing
from fanline.usecases.post_deletion import delete_post

HEADER = "id,author,text,created_at,reply_to,quote_of,repost_of\n"
THREAD = [
    "9,ada,first,2021-01-31 23:59:59+00,,,\n",
    "10,bo,answer,2021-01-31 23:59:59+00,9,,\n",
    "11,cy,RT first,2021-02-02 00:00:00+00,,,9\n",
    "12,bo,look,2021-02-03 00:00:00+00,,11,\n",
    "13,cy,,2021-02-04 00:00:00+00,,,9\n",
]


async def timeline(world, viewer_id):
    return (await world.page(viewer_id, 100)).posts


@pytest.mark.parametrize("rows", [THREAD, THREAD[::-1]])
async def test_links_dates_and_counts_in_any_row_order(world, load, ids, tmp_path, rows):
    await load("follows", "me ada\nme bo\nme cy\n")
    report = await load("posts", HEADER + "".join(rows), id_map=tmp_path / "map.csv")
    await load("likes", "me 9\nbo 11\n")
    me, ada, bo = await ids("me ada bo")
    look, repost, answer, first = await timeline(world, me)
    assert first.created_at.startswith("2021-01-31T23:59:59")
    assert (answer.reply_to_id, answer.reply_to_author_id) == (first.id, ada)
    assert (repost.repost_of_id, repost.text, look.quote_of_id) == (first.id, "", first.id)
    assert report.counts["reposts skipped: already reposted"] == 1
    details = await load_details(world.services, me, [first.id], [bo])
    assert details.post(first.id) == (2, 1, 1, True, False)
    assert details.account(bo).posts == 2
    id_map = csv.DictReader((tmp_path / "map.csv").read_text().splitlines())
    assert {row["old_id"]: parse_post_id(row["new_id"]) for row in id_map} == {
        "9": first.id,
        "10": answer.id,
        "11": repost.id,
        "12": look.id,
    }


@pytest.mark.parametrize(
    "file", [HEADER + THREAD[0] + THREAD[1], "ada,first,2021-01-31\nada,second,2021-01-31\n"]
)
async def test_a_second_run_neither_doubles_nor_brings_back(world, load, ids, contents, file):
    await load("posts", file)
    [ada] = await ids("ada")
    await delete_post(world.services, ada, (await timeline(world, ada))[0].id)
    before = await contents()
    assert (await load("posts", file)).counts["already there"] == 2
    assert await contents() == before


async def test_later_files_share_a_millisecond_and_complete_links(world, load, ids):
    report = await load("posts", HEADER + THREAD[1] + THREAD[2])
    assert "no such parent\n              line 2: '9'" in report.summary()
    assert report.counts["reposts skipped: no such original"] == 1
    await load("posts", HEADER + THREAD[0])
    await load("posts", HEADER + THREAD[1] + THREAD[2])
    [first], [answer], [repost] = [await timeline(world, one) for one in await ids("ada bo cy")]
    assert answer.reply_to_id == repost.repost_of_id == first.id != answer.id
    details = await load_details(world.services, None, [first.id], [])
    assert details.post(first.id)[:3] == (0, 1, 1)


def replies(pairs):
    """From `b>a c>b a`: posts named by their ids, each with a tag."""
    posts = (pair.partition(">") for pair in pairs.split())
    return HEADER + "".join(f"{name},ada,{name} #Cat,2021-01-01,{to},,\n" for name, _, to in posts)


async def roots_and_tagged(world):
    names = dict(await world.sql("SELECT post_id, old_id FROM imported_posts"))
    roots = await world.sql("SELECT post_id, root_id FROM replies")
    tagged = await world.sql("SELECT post_id FROM post_tags WHERE tag_id = :id", id=tag_id("cat"))
    return {names[post]: names[root] for post, root in roots}, {names[post] for (post,) in tagged}


async def test_a_late_parent_takes_over_the_whole_conversation(world, load, ids):
    await load("posts", replies("e>d d>c c>b f>e"))
    assert await roots_and_tagged(world) == (dict.fromkeys("def", "c"), {"c"})
    [(d,)] = await world.sql("SELECT post_id FROM imported_posts WHERE old_id = 'd'")
    await delete_post(world.services, *await ids("ada"), d)
    await load("posts", replies("a b>a"))
    await load("posts", replies("c>b g>f"))
    assert await roots_and_tagged(world) == (dict.fromkeys("bcdefg", "a"), {"a"})


async def test_a_circle_of_replies_is_never_stored(world, load, contents):
    await load("posts", replies("x>z y>x"))
    file = replies("a>b b>a c d>c x>z z>y")
    assert "4 replies kept as plain posts: their parents" in (await load("posts", file)).summary()
    assert await roots_and_tagged(world) == ({"d": "c", "y": "x"}, set("abcxz"))
    assert await world.sql("SELECT sum(replies) FROM reaction_counts") == [(2,)]
    before = await contents()
    await load("posts", file)
    assert await contents() == before


async def test_a_long_chain_is_threaded_in_linear_work(world, load, monkeypatch):
    rows_read, write = [], post_writing.write

    async def count_and_write(work, source):
        query = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_all_tables
                   WHERE relname = 'new_replies'"""
        rows_read.extend(await work.first(query))
        await write(work, source)

    monkeypatch.setattr(post_writing, "write", count_and_write)
    await load("posts", replies("0 " + " ".join(f"{n + 1}>{n}" for n in range(2000))))
    assert set((await roots_and_tagged(world))[0].values()) == {"0"}
    assert 2000 < rows_read[0] < 20 * 2000


async def test_one_id_cannot_mean_two_posts(load):
    other = "9,bo,other,2022-01-01,,,\n"
    with pytest.raises(CommandFailed, match="line 3: '9' is the id of another post"):
        await load("posts", HEADER + THREAD[0] + other)
    await load("posts", HEADER + THREAD[0])
    with pytest.raises(CommandFailed, match="--source"):
        await load("posts", HEADER + other)
    assert (await load("posts", HEADER + other, source="forum")).counts["posts added"] == 1


async def test_a_protected_post_is_not_reposted(load):
    await load("users", "handle,protected\nada,true\n")
    report = await load("posts", HEADER + THREAD[0] + THREAD[2])
    assert report.counts["reposts skipped: the original is protected"] == 1


async def test_a_dry_run_reports_the_same_and_changes_nothing(load, contents, tmp_path):
    file, before = HEADER + "".join(THREAD), await contents()
    dry = await load("posts", file, dry_run=True, id_map=tmp_path / "map.csv")
    assert await contents() == before
    assert not (tmp_path / "map.csv").exists()
    assert dry.counts == (await load("posts", file)).counts


def tweets(*entries):
    date = {"created_at": "Wed Oct 10 20:19:24 +0000 2018"}
    return "window.YTD.tweets.part0 = " + json.dumps([{"tweet": date | e} for e in entries])


ARCHIVE = {
    "data/tweets.js": tweets(
        {"id_str": "3", "full_text": "RT @bo: hello"},
        {"id_str": "2", "full_text": "and more", "in_reply_to_status_id_str": "1"},
    ),
    "data/tweets-part1.js": tweets(
        {
            "id_str": "1",
            "full_text": "猫 &amp; &lt;b&gt; https://t.co/a https://t.co/ab",
            "entities": {
                "urls": [{"url": "https://t.co/a", "expanded_url": "https://example.com/?a&copy=1"}]
            },
            "extended_entities": {
                "media": [
                    {"url": "https://t.co/ab", "media_url_https": "https://example.com/1.jpg"}
                ]
            },
        }
    ),
    "data/deleted-tweets.js": tweets({"id_str": "4", "full_text": "regret"}),
}


@pytest.mark.parametrize("name", ["archive.zip", "archive"])
async def test_a_twitter_archive(world, load, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in ARCHIVE.items():
            archive.writestr(path, content)
        archive.extractall(tmp_path / "archive" / "twitter-2018")
    ada = await world.account("ada")
    report = await load("posts", tmp_path / name, owner="ada")
    reply, first = await timeline(world, ada)
    assert first.text == "猫 & <b> https://example.com/?a&copy=1"
    assert list(first.media) == [Media("https://example.com/1.jpg")]
    assert first.created_at.startswith("2018-10-10T20:19:24")
    assert reply.reply_to_id == first.id
    assert "1 retweets skipped" in report.summary()


async def test_a_cut_off_archive_imports_nothing(world, load, tmp_path):
    await world.account("ada")
    (tmp_path / "tweets.js").write_text(ARCHIVE["data/tweets.js"])
    (tmp_path / "tweets-part1.js").write_text(ARCHIVE["data/tweets-part1.js"][:-9])
    with pytest.raises(CommandFailed, match=r"tweets-part1\.js is damaged"):
        await load("posts", tmp_path, owner="ada")
    assert not await world.sql("SELECT id FROM posts")


@pytest.mark.parametrize("delimiter", ["\t", ","])
async def test_postgresqls_text_export_arrives_as_typed(world, load, tmp_path, delimiter):
    texts = ["a\nb\tc\r\b\f\v", "C:\\new\\", "\\N", '"Hi"', '"Hi", she said', "  猫 ", "#tag"]
    query = """
        SELECT text, 'ada' AS author, now() AS created_at, id, NULL AS reply_to,
               jsonb_build_array(text) AS metadata
        FROM unnest(CAST($1 AS text[])) WITH ORDINALITY AS old (text, id)
    """
    async with world.services.database.read() as connection:
        driver = connection.driver
        await driver.copy_from_query(
            query, texts, output=tmp_path / "copy", header=True, delimiter=delimiter
        )
    await load("posts", tmp_path / "copy", escapes=True)
    rows = await world.sql("SELECT text, metadata_json FROM posts ORDER BY id")
    assert [(text, json.loads(metadata)) for text, metadata in rows] == [(t, [t]) for t in texts]
