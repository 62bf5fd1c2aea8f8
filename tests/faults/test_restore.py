"""The backup and the restore of docs/operations.md, with a cache that remembers what came after."""

import asyncio
import subprocess

from sqlalchemy import text

from fanline.settings import Settings
from fanline.stores.postgres.revisions import migrate
from fanline.stores.postgres.sequences import skip_lost_ids
from fanline.stores.services import open_database
from tests.support.crowd import crowd_of
from tests.support.deployment import stores, together
from tests.support.people import refusal

NEXT_ACCOUNT_IDS = text("SELECT nextval('users_id_seq') FROM generate_series(1, 100)")


async def new_list(person):
    return (await person.get('mutation { createList(name: "Friends") { list { id } } }'))["list"][
        "id"
    ]


async def test_a_restored_backup_is_served_as_it_was():
    async with stores() as deployment:
        postgres, dump = deployment.postgres, deployment.folder / "fanline.dump"

        async def run(program, *arguments):
            await asyncio.to_thread(
                subprocess.run, [postgres.bin / program, *arguments], check=True
            )

        await deployment.start_parts()
        async with crowd_of(deployment, listeners=0) as crowd:
            async with crowd.busy():
                await crowd.progress(20)
            await run("pg_dump", "--format=custom", f"--file={dump}", postgres.url)

            ann, star = crowd.people[0], crowd.people[-1]
            await star.post("After the backup")
            await ann.mute(star)
            latecomer = await crowd.newcomer()
            lost_ids = [latecomer.id, await new_list(latecomer)]
            await deployment.drained()
            for person in (*crowd.people, latecomer):
                await person.home()

            await together(*(part.stop for part in deployment.parts))
            assert [part.exit_status for part in deployment.parts] == [0, 0]
            await deployment.sql("CREATE DATABASE restored")
            url = postgres.url_of("restored")
            await run("pg_restore", "--no-owner", "--exit-on-error", f"--dbname={url}", dump)
            await run("vacuumdb", "--analyze", "--quiet", url)
            deployment.use_database(url)
            assert (await deployment.command("restored")).returncode == 0
            await together(*(part.start for part in deployment.parts))

            assert (await refusal(latecomer.page())).code == "UNAUTHENTICATED"
            successor = await crowd.newcomer()
            await new_list(successor)
            for lost_id in lost_ids:
                assert (
                    await successor.get("query ($id: ID!) { node(id: $id) { id } }", id=lost_id)
                    is None
                )
            await successor.follow(star)
            await ann.follow(successor)
            post = await successor.post("My id is long")
            await deployment.drained()
            assert (await ann.home())[0] == post
            await ann.unfollow(successor)
            await successor.unfollow(star)
            async with crowd.busy():
                await crowd.progress()
            await crowd.check()
            assert (await deployment.command("verify")).returncode == 0


async def test_restoring_one_backup_twice_gives_no_id_twice(create_database):
    ids = []
    for _ in range(2):
        async with open_database(Settings(database_url=create_database())) as database:
            await migrate(database)
            async with database.write() as connection:
                await skip_lost_ids(connection)
                ids += await connection.values(NEXT_ACCOUNT_IDS)
    assert ids == sorted(set(ids))
    assert len(ids) == 200
    assert ids[-1] < 2**53
