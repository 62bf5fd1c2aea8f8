"""Makes the files in release1/ by running that release. They change only if this story does.

    git worktree add ../release1 a7c0ef3 && ../release1/scripts/install
    python -m tests.upgrade.make_fixture ../release1

- database.sql: PostgreSQL, as the release left it with its worker stopped.
- opensearch.jsonl: the writes that its search index had received by then.
- story.json: the settings, and the ids, tokens and cursors that its clients held.
- answers.jsonl: what it answered then ("stopped"), and where that changed once its worker had
  caught up ("worked") and once the parked entries had been replayed ("replayed").
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import aiohttp
from aiohttp import web

from fanline.tools.local.opensearch import OpenSearchServer
from fanline.tools.local.ports import HOST, free_port
from tests.support.deployment import POSTGRES_CONFIG, Deployment, redis_command, together, until
from tests.support.gateway import Gateway
from tests.support.people import Client, Person
from tests.support.servers import temporary_folder
from tests.upgrade.release import Release

FOLDER = Path(__file__).parent / "release1"
SETTINGS = {
    "celebrity_threshold": 4,
    "password_cost": "test",
    "service_key": "release-1-service-key",
}
PASSWORD = "a long walk by the river"

_PAGE = "pageInfo { hasNextPage endCursor }"
_PEOPLE = "{ edges { node { handle } } }"
QUERIES = {
    "home": f"""query ($first: Int, $after: String, $last: Int, $before: String) {{
      homeTimeline(first: $first, after: $after, last: $last, before: $before) {{
        {_PAGE} edges {{ node {{ id }} }} }} }}""",
    "viewer": f"""{{ viewer {{ user {{ id }} followRequestCount followRequests {_PEOPLE}
      mutedUsers {_PEOPLE} blockedUsers {_PEOPLE} }} }}""",
    "user": f"""query ($id: ID!) {{ node(id: $id) {{ ... on User {{
      handle displayName bio avatarUrl metadata isProtected createdAt followerCount followingCount
      postCount viewerFollowState viewerShowsReposts followsViewer viewerHasMuted viewerHasBlocked
      followers {_PEOPLE} following {_PEOPLE} }} }} }}""",
    "post": """query ($id: ID!) { node(id: $id) { ... on Post {
      author { id } text createdAt media { url altText width height } metadata idempotencyKey
      replyToId quoteOfId repostOf { id } likeCount replyCount repostCount viewerHasLiked
      viewerHasReposted ancestors { id } replies { edges { node { id } } } } } }""",
    "posts": f"""query ($id: ID!, $after: String) {{ node(id: $id) {{ ... on User {{
      posts(first: 3, after: $after) {{ {_PAGE} edges {{ node {{ id }} }} }} }} }} }}""",
    "followers": f"""query ($id: ID!, $after: String) {{ node(id: $id) {{ ... on User {{
      followers(first: 2, after: $after) {{ {_PAGE} edges {{ node {{ id }} }} }} }} }} }}""",
    "handle": "query ($handle: String!) { user(handle: $handle) { id } }",
    "external": "query ($id: String!) { userByExternalId(externalId: $id) { id } }",
    "names": "query ($query: String!) { searchUsers(query: $query) { edges { node { id } } } }",
    "search": f"""query ($query: String!, $first: Int, $after: String) {{
      searchPosts(query: $query, first: $first, after: $after) {{
        {_PAGE} edges {{ node {{ id }} }} }} }}""",
}
_SESSION = "token user { id }"
_IMPORTED = """id,author,text,created_at,reply_to,repost_of
1,bob,An old map of the #river,2019-03-04T05:06:07Z,,
2,ann,Where did you find that map?,2019-03-04T06:00:00Z,1,
3,bob,In the attic,2019-03-05T07:00:00Z,2,
4,gus,,2019-03-06T08:00:00Z,,1
"""
_IMPORTED_LATE = """id,author,text,created_at,reply_to
5,dai,A lantern on the #River,2020-08-15T12:00:00Z,
6,dai,The attic has a lantern too,2020-08-16T12:00:00Z,3
"""


class Story:
    def __init__(self, deployment, release, gateway):
        self.deployment, self.release, self.gateway = deployment, release, gateway
        self.worker = release.worker()
        self.service = Client(gateway, SETTINGS["service_key"])
        self.people, self.posts = SimpleNamespace(), SimpleNamespace()
        self.tokens = {"visitor": None, "service": self.service.token}

    async def join(self, handle, **profile):
        upsert = "mutation ($input: UpsertUserInput!) { upsertUser(input: $input) { user { id } } }"
        profile |= {"externalId": f"app-{handle}", "handle": handle}
        user = (await self.service.get(upsert, input=profile))["user"]
        self.meet(handle, await self.service.on_user("createSession", user["id"], _SESSION))

    def meet(self, name, session):
        self.tokens[name] = session["token"]
        setattr(self.people, name, Person(self.gateway, session["token"], session["user"]["id"]))

    async def import_posts(self, rows, **names):
        file, id_map = self.deployment.folder / "posts.csv", self.deployment.folder / "ids.csv"
        file.write_text(rows)
        self.release.run("import", "posts", file, "--id-map", id_map)
        new_ids = dict(line.split(",") for line in id_map.read_text().split())
        vars(self.posts).update({name: new_ids[str(old)] for name, old in names.items()})

    async def work(self):
        async def is_done():
            waiting = "SELECT FROM outbox WHERE finished_at IS NULL AND parked_at IS NULL"
            return not await self.deployment.sql(waiting)

        self.worker.start()
        await until(is_done, "the outbox to drain", 180)
        await asyncio.sleep(3)  # OpenSearch refreshes each second.
        await together(self.worker.stop)

    async def finished_part(self):
        sign_up = f"mutation ($input: SignUpInput!) {{ signUp(input: $input) {{ {_SESSION} }} }}"
        ann = {"handle": "ann", "password": PASSWORD, "displayName": "Ann Rivers"}
        self.meet("ann", await Client(self.gateway).get(sign_up, input=ann))
        await self.join("bob", bio="Maps", avatarUrl="https://example.com/b.png", metadata={"a": 1})
        await self.join("dai", displayName="山田大")
        for handle in ("cho", "eve", "fay", "gus", "hal", "ida", "jin"):
            await self.join(handle)
        ann, bob, dai, cho, eve, fay, gus, hal, ida, jin = vars(self.people).values()
        posts = self.posts

        await cho.protect()
        await ann.follow(bob, cho, eve, fay, gus, hal, ida)
        await ann.follow(dai, show_reposts=False)
        await cho.approve(ann)
        await bob.follow(ann, cho, gus)
        await dai.follow(ann, bob, gus)
        await hal.follow(gus, ida)
        await ida.follow(ann, bob, gus)
        await ann.mute(hal)
        await bob.block(jin)

        picture = {"url": "https://example.com/r.jpg", "altText": "Water", "width": 4, "height": 3}
        posts.first = await ann.post("A walk by the #river", media=[picture], metadata={"km": 5})
        posts.reply = await bob.reply(posts.first, "Which #river, @ann?")
        posts.gone_reply = await dai.reply(posts.reply, "I wonder too")
        posts.deep_reply = await ann.reply(posts.gone_reply, "The one with herons")
        posts.gone_first = await bob.post("A question soon withdrawn")
        posts.orphan = await gus.reply(posts.gone_first, "An answer that stays")
        posts.japanese = await dai.post("夕方の東京を歩いた ＃散歩")
        posts.korean = await gus.post("서울에서 강을 따라 걸었다 #산책 #RIVER")
        posts.protected = await cho.post("A private #river")
        posts.suspended = await eve.post("A noisy #river")
        posts.muted = await hal.post("A dull #river")
        posts.blocked = await jin.post("A rude #river")
        posts.erased = await fay.post("A dry #river")
        posts.quote = await gus.quote(posts.first, "Herons, they say")
        posts.keyed = await ann.post("Sent once", idempotencyKey="once")
        posts.repost = await bob.repost(posts.japanese)
        posts.unwanted_repost = await dai.repost(posts.korean)
        posts.regretted = await bob.post("A regretted otter")
        posts.retracted = await gus.post("A retracted beaver")
        posts.leaving = await ida.post("Farewell to the #river")
        posts.leaving_reply = await ida.reply(posts.first, "Farewell, herons")
        posts.leaving_repost = await ida.repost(posts.first)
        posts.regretted_repost = await gus.repost(posts.regretted)
        posts.retracted_repost = await ann.repost(posts.retracted)
        for person in (ann, dai, fay, ida):
            for post in (posts.first, posts.regretted, posts.retracted):
                await person.like(post)
        await dai.delete(posts.gone_reply)
        await bob.delete(posts.gone_first)
        await self.service.suspend(eve)
        await fay.delete_account()
        await self.import_posts(
            _IMPORTED, imported=1, imported_reply=2, imported_deep_reply=3, imported_repost=4
        )
        await self.work()

    async def parked_part(self):
        self.posts.parked = await self.people.bob.post("A kingfisher on the #river")
        await self.people.bob.delete(self.posts.regretted)
        # As if each had been tried eight times. The indexer parks only what fails once more.
        sql = self.deployment.sql
        await sql("UPDATE outbox SET attempts = 8 WHERE finished_at IS NULL")
        await sql("ALTER TABLE recent_hashtags ADD CONSTRAINT fault CHECK (false) NOT VALID")
        await self.work()
        await sql("ALTER TABLE recent_hashtags DROP CONSTRAINT fault")

    async def unfinished_part(self):
        people, posts = self.people, self.posts
        posts.unfinished = await people.bob.post("A cormorant on the #river")
        posts.unfinished_reply = await people.bob.reply(posts.deep_reply, "And a cormorant")
        posts.unfinished_repost = await people.gus.repost(posts.unfinished)
        await people.gus.delete(posts.retracted)
        await people.ida.delete_account()
        for person in (people.cho, people.gus, people.hal):
            await person.follow(people.bob)
        await people.jin.protect()
        await self.join("kim")
        await people.kim.get("mutation { signOut { revokedCount } }")
        await self.import_posts(_IMPORTED_LATE, imported_late=5, imported_late_reply=6)

    async def questions(self):
        """Who asks, which query and its variables. Cursors are those that the release gives."""
        asked = [(name, query, {}) for name in self.tokens for query in ("home", "viewer")]
        asked += [("ann", "user", {"id": each.id}) for each in vars(self.people).values()]
        asked += [("ann", "post", {"id": each}) for each in vars(self.posts).values()]
        asked += [("visitor", "post", {"id": self.posts.protected})]
        asked += [("bob", "post", {"id": self.posts.blocked})]
        asked += [("visitor", "handle", {"handle": each}) for each in ("ANN", "fay", "ida")]
        asked += [("service", "external", {"id": each}) for each in ("app-bob", "app-ida")]
        asked += [("ann", "names", {"query": each}) for each in ("riv", "山田")]
        words = "#river 東京 서울 from:bob kingfisher cormorant lantern otter beaver farewell"
        asked += [("ann", "search", {"query": each}) for each in words.split()]
        for query, variables in [
            ("home", {"first": 4}),
            ("posts", {"id": self.people.bob.id}),
            ("followers", {"id": self.people.gus.id}),
            ("search", {"query": "#river", "first": 2}),
        ]:
            page = json.dumps(await self.people.ann.run(QUERIES[query], **variables))
            cursor = re.search('"endCursor": "(.*?)"', page)[1]
            asked += [("ann", query, variables), ("ann", query, variables | {"after": cursor})]
            if query == "home":
                asked += [("ann", query, {"last": 2, "before": cursor})]
        return asked

    async def answer(self, asker, query, variables):
        return gist(await self.gateway.send(QUERIES[query], variables, self.tokens[asker]))


def gist(body):
    """An answer without what may differ: its errors' wording, and the cursors that it hands out."""
    data = re.sub('"endCursor": ".*?"', '"endCursor": ""', json.dumps(body.get("data")))
    codes = [error["extensions"]["code"] for error in body.get("errors", [])]
    return {"data": json.loads(data), "errors": codes}


async def start_recorder(session, target, writes):
    """A proxy in front of OpenSearch, whose indices keep no copy of their documents."""

    async def forward(request):
        body, headers = await request.text(), {"content-type": request.content_type}
        url = target + request.path_qs
        async with session.request(request.method, url, data=body or None, headers=headers) as got:
            if got.ok and (request.method == "PUT" or re.search("_bulk|_aliases", request.path)):
                writes.append([request.method, request.path_qs, request.content_type, body])
            answer = await got.read()
        return web.Response(status=got.status, body=answer, content_type="application/json")

    runner, port = web.ServerRunner(web.Server(forward)), free_port()
    await runner.setup()
    await web.TCPSite(runner, HOST, port).start()
    return f"http://{HOST}:{port}"


def dump(postgres):
    command = [postgres.bin / "pg_dump", "--no-owner", "--no-privileges", postgres.url]
    script = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # Without the lines that only some versions of PostgreSQL understand.
    script = re.sub(r"(?m)^(--.*|SET (?!client_enc).*|\\(un)?restrict .*)?\n", "", script)
    (FOLDER / "database.sql").write_text(script)


def write_lines(name, values):
    lines = (json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in values)
    (FOLDER / name).write_text("".join(f"{line}\n" for line in lines))


async def record(story, writes, prefix):
    await story.finished_part()
    await story.parked_part()
    live_cursor = (await story.people.ann.page())["liveCursor"]
    await story.unfinished_part()
    dump(story.deployment.postgres)
    write_lines("opensearch.jsonl", json.loads(json.dumps(writes).replace(prefix, "PREFIX")))
    held = {
        "stopped_at": datetime.now(UTC).isoformat(),
        "settings": SETTINGS,
        "password": PASSWORD,
        "live_cursor": live_cursor,
        "tokens": story.tokens,
        "users": {name: person.id for name, person in vars(story.people).items()},
        "posts": vars(story.posts),
        "queries": {name: " ".join(query.split()) for name, query in QUERIES.items()},
    }
    (FOLDER / "story.json").write_text(json.dumps(held, indent=2) + "\n")

    rows = [{"question": question} for question in await story.questions()]
    for stage in ("stopped", "worked", "replayed"):
        if stage == "replayed":
            story.release.run("replay", "--parked")
        if stage != "stopped":
            await story.work()
        redis_command(story.deployment.cache, "FLUSHALL")
        for row in rows:
            if (answer := await story.answer(*row["question"])) != list(row.values())[-1]:
                row[stage] = answer
    write_lines("answers.jsonl", rows)


async def main(checkout):
    prefix, writes = f"test-{uuid4().hex}", []
    with temporary_folder() as folder, ExitStack() as cleanup:
        deployment = Deployment(folder, cleanup, POSTGRES_CONFIG)
        await together(deployment.postgres.start, deployment.cache.start, deployment.queue.start)
        opensearch_url = os.environ.get("FANLINE_TEST_OPENSEARCH_URL")
        opensearch_url = (
            opensearch_url or deployment.own(OpenSearchServer(folder / "os")).start().url
        )
        async with aiohttp.ClientSession() as session:
            deployment.settings |= SETTINGS | {
                "opensearch_url": await start_recorder(session, opensearch_url, writes),
                "opensearch_timeout_seconds": 30,
                "search_index_prefix": prefix,
            }
            release = Release(checkout, deployment)
            release.run("migrate")
            (api,) = await together(release.serve().start)
            try:
                await record(Story(deployment, release, Gateway([api], session)), writes, prefix)
            finally:
                await session.delete(f"{opensearch_url}/{prefix}-*")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
