import asyncio
import secrets

import aiohttp

from fanline.base.ids import global_post_id
from fanline.usecases.sessions import create_session
from tests.support.deployment import together, until
from tests.support.gateway import Gateway
from tests.support.listener import Listener
from tests.support.people import Person, nodes
from tests.support.processes import run_fanline, serve, worker

SEARCH = 'query { searchPosts(query: "黒猫") { edges { node { text } } } }'


async def test_the_command_leaves_a_running_system_right(make_world, opensearch_url, tmp_path):
    prefix = f"imports-{secrets.token_hex(4)}"
    world = await make_world(
        celebrity_threshold=2, opensearch_url=opensearch_url, search_index_prefix=prefix
    )
    me, star = await world.accounts("me star")
    token = (await create_session(world.services, me)).token
    (tmp_path / "follows.txt").write_text("me star\nfan star\n")
    (tmp_path / "posts.csv").write_bytes("star,昔の黒猫,2019-05-01T00:00:00Z\n".encode("cp932"))

    async def command(*arguments):
        result = await asyncio.to_thread(run_fanline, world.settings, *arguments)
        return result.returncode, result.stdout + result.stderr

    api, jobs = serve(world.settings), worker(world.settings)
    try:
        await together(api.start, jobs.start)
        async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
            reader = Person(Gateway([api], session), token)
            listener = Listener(reader.api, reader)
            listening = tasks.create_task(listener.keep_listening())
            await until(lambda: listener.events["CaughtUp"], "the stream")

            assert (await command("import", "follows", tmp_path / "follows.txt"))[0] == 0
            assert await reader.home() == []
            status, output = await command("import", "posts", tmp_path / "posts.csv")
            assert (status, "--encoding" in output, "Traceback" in output) == (1, True, False)
            status, output = await command(
                "import", "posts", tmp_path / "posts.csv", "--encoding", "shift_jis"
            )
            assert (status, "1 posts added" in output) == (0, True)

            page = await reader.page()
            assert nodes(page, "text") == ["昔の黒猫"]
            counts = await reader.get('{ user(handle: "star") { followerCount postCount } }')
            assert counts == {"followerCount": 2, "postCount": 1}
            await until(lambda: world.sql("SELECT 1 FROM users WHERE delivery = 'pull'"), "a star")
            expected = {*nodes(page), global_post_id(await world.post(star))}
            await until(lambda: listener.held == expected, "the stream to hold both posts")
            listening.cancel()

            async def found():
                return nodes(await reader.get(SEARCH), "text")

            assert await until(found, "the index") == ["昔の黒猫"]
    finally:
        await together(api.kill, jobs.kill)
        await world.services.search.request("DELETE", f"/{prefix}*", patient=True)
