"""The backup and the restore of docs/operations.md, with a cache that remembers what came after."""

import asyncio
import subprocess

from tests.support.crowd import crowd_of
from tests.support.deployment import stores, together
from tests.support.people import refusal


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
            assert (await deployment.command("cache", "reset")).returncode == 0
            await together(*(part.start for part in deployment.parts))

            assert (await refusal(latecomer.page())).code == "UNAUTHENTICATED"
            async with crowd.busy():
                await crowd.progress()
            await crowd.check()
            assert (await deployment.command("verify")).returncode == 0
