"""Files that could be imported with exit status 0 and the wrong data."""

import json

import pytest

from fanline.base.errors import CommandFailed
from fanline.tools.imports.options import AccountKey, Relationship
from fanline.tools.imports.run import WITHHELD
from fanline.usecases.erasure import delete_account
from tests.imports.test_posts import roots_and_tagged, timeline, tweets


async def texts(world):
    return [text for (text,) in await world.sql("SELECT text FROM posts ORDER BY id")]


async def relationships(world):
    tables = ("follows", "mutes", "blocks")
    return [len(await world.sql(f"SELECT 1 FROM {table}")) for table in tables]


async def test_mutes_and_blocks_do_not_become_follows(world, load, tmp_path):
    await world.accounts("me bo cy di")
    await load("follows", "Account address,Hide notifications\nbo@a.example,false\n", owner="me")
    (blocked := tmp_path / "blocked_accounts.csv").write_text("cy@a.example\n")
    with pytest.raises(CommandFailed, match="--kind block"):
        await load("follows", blocked, owner="me")
    await load("follows", blocked, owner="me", kind=Relationship.BLOCK)
    assert await relationships(world) == [0, 1, 1]
    report = await load("follows", "di@a.example\n", owner="me")
    assert "taken to be follows: see --kind" in report.summary()


async def test_words_for_nothing(world, load):
    rows = "1,ada,NA,2021-01-01,NA,NA\n2,ada,two,2021-01-02,1,None\n"
    report = await load("posts", "id,author,text,date,reply_to,repost_of\n" + rows)
    assert await texts(world) == ["NA", "two"]
    assert "1 cells kept as text that may mean empty: see --null" in report.summary()
    await load("users", "handle\tname\tbio\tdate\nbo\tNULL\tNA\tNaT\n", null=["NULL"])
    assert await world.sql("SELECT display_name, bio FROM users WHERE handle = 'bo'") == [
        (None, "NA")
    ]


@pytest.mark.parametrize(
    ("kind", "file", "cause"),
    [
        ("follows", "follower_id,followee_id\n1,2\n", "no account has that external id"),
        ("follows", "ada ada\n", "self-follows"),
        ("likes", "ada 1\n", "no such post"),
        ("users", "handle\nno spaces!\n", "1 bad rows"),
        ("posts", "author,text,date,visibility\nada,hi,2021-01-01,0\n", "visibility=0"),
    ],
)
async def test_a_file_with_no_usable_row_fails(world, load, kind, file, cause):
    with pytest.raises(CommandFailed, match=f"(?s)none of the file's rows.*{cause}"):
        await load(kind, file, skip_bad_rows=True)
    assert not await world.sql("SELECT 1 FROM users")


async def test_a_skipped_row_makes_no_account(world, load):
    await load("posts", "id,author,text,date,repost_of\n17,ada,hi,2021-01-01,\n,cy,,2021-01-02,9")
    report = await load("likes", "user,post\nbo,１７\nTotal,17000\n")
    assert (report.counts["likes added"], report.counts["accounts created"]) == (1, 1)
    assert await world.sql("SELECT handle FROM users ORDER BY 1") == [("ada",), ("bo",)]


async def test_an_empty_file_fails_outside_an_export(load, tmp_path):
    (tmp_path / "likes.jsonl").touch()
    with pytest.raises(CommandFailed, match="empty"):
        await load("likes", tmp_path / "likes.jsonl")


async def test_mongoexport(world, load):
    def row(number, date, **more):
        fields = {"_id": {"$oid": f"{number:024x}"}, "author": "ada", "createdAt": {"$date": date}}
        return json.dumps(fields | {"text": str(number)} | more) + "\n"

    first = row(1, "2022-05-06T07:08:09.000Z", metadata={"$oid": "kept"})
    second = row(2, {"$numberLong": "1651820890000"}, parentId={"$oid": f"{1:024x}"})
    await load("posts", first + second)
    reply, post = await timeline(world, (await world.sql("SELECT id FROM users"))[0].id)
    assert (post.created_at[:19], post.metadata_json) == ("2022-05-06T07:08:09", '{"$oid":"kept"}')
    assert (reply.created_at[:19], reply.reply_to_id) == ("2022-05-06T07:08:10", post.id)


@pytest.mark.parametrize(
    ("column", "shown", "withheld"),
    [
        ("visibility", "Public", "direct"),
        ("visibility", "", "unlisted"),
        ("deletedAt", "NULL", "2021-03-01 10:00"),
        ("deleted_at", "0000-00-00 00:00:00", "1614592800"),
        ("is_private", "f", "t"),
        ("published", "true", "false"),
        ("published", "true", ""),
        ("status", "publish", "Draft"),
        ("status", "", "followers_only"),
    ],
)
async def test_a_private_or_deleted_row_is_never_published(world, load, column, shown, withheld):
    report = await load(
        "posts",
        f"id,author,text,date,reply_to,{column}\n1,ada,secret,2021-01-01,,{withheld}\n"
        f"2,bo,answer,2021-01-02,1,{shown}\n3,bo,open,2021-01-03,,{shown}\n",
    )
    assert report.counts[WITHHELD] == 1
    rows = await world.sql("SELECT text, reply_to_id IS NOT NULL FROM posts ORDER BY id")
    assert rows == [("answer", True), ("open", False)]


async def test_a_date_of_approval_or_publication_that_is_empty_withholds_its_row(world, load):
    file = "follower,followee,accepted_at\nbo,ada,2020-01-01\ncy,ada,\ndi,ada,NULL\ned,ada\n"
    assert (await load("follows", file)).counts[WITHHELD] == 3
    row = {"follower": "flo", "followee": "ada", "approvedAt": None}
    rows = (row, row | {"follower": "gus", "approvedAt": "2020-01-01"})
    await load("follows", "\n".join(map(json.dumps, rows)))
    await load("follows", "follower,followee,status\nhal,ada,Active\nivy,ada,awaiting\n")
    followers = "SELECT handle FROM follows JOIN users ON id = follower_id ORDER BY 1"
    assert await world.sql(followers) == [("bo",), ("gus",), ("hal",)]

    rows = "ada,out,2021-01-01,2021-01-02\nada,draft,2021-01-03,\n"
    report = await load("posts", "author,text,created_at,published_at\n" + rows)
    assert "published_at=" in report.summary()
    await load("posts", "author,text,published_at\nada,dated,2021-01-04\n")
    file = "author,text,date,state,status\nada,unmarked,2021-01-05,Ohio,happy\n"
    await load("posts", file, columns="-=state,-=status")
    assert await texts(world) == ["out", "dated", "unmarked"]


async def test_marks_in_other_files_and_overruled(world, load):
    await load("users", '{"handle": "ada", "deleted": false}\n{"handle": "bo", "deleted": true}\n')
    await load("follows", "follower,followee,accepted\nada,cy,t\nada,di,f\n")
    assert await world.sql("SELECT handle FROM users ORDER BY 1") == [("ada",), ("cy",)]
    file = "author,text,date,visibility,gone\nada,a,2021-01-01,0,\nada,b,2021-01-02,2,\n"
    await load("posts", file + "ada,c,2021-01-03,0,y\n", public=["0"], columns="deleted=gone")
    assert await texts(world) == ["a"]


@pytest.fixture
def archive(tmp_path_factory):
    def archive(*entries, **others):
        folder = tmp_path_factory.mktemp("archive")
        (folder / "tweets.js").write_text(tweets(*entries))
        for name, items in others.items():
            content = f"window.YTD.{name}.part0 = {json.dumps(items)}"
            (folder / f"{name.replace('_', '-')}.js").write_text(content)
        return folder

    return archive


async def test_only_the_last_version_of_an_edited_tweet(world, load, archive):
    ada = await world.account("ada")
    later = {"edit": {"editControlInitial": {"editTweetIds": ["9", "10", "11"]}}}
    folder = archive(
        {"id_str": "9", "full_text": "teh", "edit_info": {"initial": {"editTweetIds": ["9"]}}},
        {"id_str": "10", "full_text": "hte", "edit_info": later},
        {"id_str": "11", "full_text": "the", "edit_info": later},
        {"id_str": "12", "full_text": "at last", "in_reply_to_status_id_str": "9"},
    )
    await load("posts", folder, owner="ada")
    reply, post = await timeline(world, ada)
    assert (post.text, reply.reply_to_id) == ("the", post.id)


async def test_a_long_tweet_is_whole(world, load, archive):
    await world.account("ada")
    whole = "長い話 & " * 80 + "https://t.co/end"
    link = {"shortUrl": "https://t.co/end", "expandedUrl": "https://example.com/end"}
    notes = [
        {"createdAt": "2018-10-10T20:19:23.000Z", "core": {"text": text, "urls": [link]}}
        for text in ("another " * 50, whole)
    ]
    folder = archive(
        {"id_str": "1", "full_text": "in the same second"},
        {"id_str": "2", "full_text": "@bo " + "長い話 &amp; " * 20 + "… https://t.co/more"},
        note_tweet=[{"noteTweet": note} for note in notes],
    )
    report = await load("posts", folder, owner="ada")
    expected = "@bo " + "長い話 & " * 80 + "https://example.com/end"
    assert await texts(world) == ["in the same second", expected]
    assert "1 long texts in note-tweet.js were left out" in report.summary()


async def test_a_reply_to_a_stranger_stays_off_home_until_the_parent_comes(world, load, archive):
    await load("follows", "me ada\nme bo\n")
    [(me,)] = await world.sql("SELECT id FROM users WHERE handle = 'me'")
    own = archive(
        {"id_str": "2", "full_text": "@bo yes #cat", "in_reply_to_status_id_str": "1"},
        {"id_str": "3", "full_text": "and so", "in_reply_to_status_id_str": "2"},
    )
    await load("posts", own, owner="ada")
    assert [post.text for post in await timeline(world, me)] == ["and so"]
    assert not await world.sql("SELECT 1 FROM post_tags")
    await load("posts", archive({"id_str": "1", "full_text": "well?"}), owner="bo")
    await load("posts", own, owner="ada")
    assert len(await timeline(world, me)) == 3
    assert await roots_and_tagged(world) == ({"2": "1", "3": "1"}, set())
    assert await world.sql("SELECT replies FROM reaction_counts") == [(1,), (1,)]


async def test_kept_replies_never_close_a_circle(world, load):
    header = "id,author,text,date,reply_to,is_reply\n"
    for row in ("a,ada,a,2021-01-01,b,t", "b,ada,b,2021-01-01,a,t", "a,ada,a,2021-01-01,b,t"):
        await load("posts", header + row)
    query = "SELECT 1 FROM replies a JOIN replies b ON a.parent_id = b.post_id"
    assert len(await world.sql(query)) == 1


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        (None, {"old_ada": "ada"}),
        (AccountKey.EXTERNAL_ID, {"old_ada": "ada", "robert": "bo"}),
        (AccountKey.HANDLE, {"cy": "cy"}),
    ],
)
async def test_an_archive_mentions_only_the_same_people(world, load, archive, by, expected):
    await load("users", "handle,id\nada,\nbo,22\ncy,\n")
    named = [{"screen_name": "Robert", "id_str": "22"}, {"screen_name": "cy", "id_str": "33"}]
    folder = archive(
        {"id_str": "1", "full_text": "@Old_Ada @robert @cy", "entities": {"user_mentions": named}},
        account=[{"account": {"username": "old_ADA"}}],
    )
    await load("posts", folder, owner="ada", by=by)
    assert await mentioned(world) == expected


async def mentioned(world):
    return dict(
        await world.sql("""SELECT key, handle FROM posts, jsonb_each(mentions)
                           JOIN users ON users.id = CAST(value AS bigint)""")
    )


async def test_a_file_mentions_those_who_have_the_handles_but_no_successor(world, load):
    await delete_account(world.services, await world.account("cy"))
    await world.account("cy")
    await load("posts", "ada,@BO @cy @nobody,2021-01-01\nbo,hi,2021-01-02\n")
    assert await mentioned(world) == {"bo": "bo"}


async def test_an_archive_of_monthly_files(world, load, tmp_path):
    await world.account("ada")
    (folder := tmp_path / "old/data/js/tweets").mkdir(parents=True)
    for month in ("01", "02"):
        tweet = {"id_str": month, "text": "a &amp; b", "created_at": f"2014-{month}-03 04:05 +0000"}
        content = f"Grailbird.data.tweets_2014_{month} =\n{json.dumps([tweet])}"
        (folder / f"2014_{month}.js").write_text(content)
    await load("posts", tmp_path, owner="ada")
    assert await texts(world) == ["a & b"] * 2


async def test_a_mastodon_archive_is_refused_by_name(world, load, tmp_path):
    await world.account("ada")
    (tmp_path / "outbox.json").write_text("{}")
    with pytest.raises(CommandFailed, match="Mastodon archive"):
        await load("posts", tmp_path, owner="ada")
