"""Upgrades as docs/operations.md says, from release 1's real processes, while people write.

    python -m tests.upgrade.rehearse ../release1     # see make_fixture for the checkout

Prints what each release answered at each step, and fails if anything acknowledged is lost.
"""

import asyncio
import random
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import aiohttp

from benchmarks.upgrade import fill
from tests.support.crowd import crowd_of
from tests.support.deployment import POSTGRES_CONFIG, Deployment, together
from tests.support.gateway import NO_CONNECTION
from tests.support.ledger import Findings
from tests.support.processes import serve, worker
from tests.support.servers import temporary_folder
from tests.upgrade.release import Release

OLD_POSTS = 100_000
_PATIENCE_SECONDS = 300


class Answers:
    """Stands in for a gateway's `send`: it notes every answer, and tries again after any fault."""

    def __init__(self, gateway, old_api):
        self.step = "1. before"
        self.counts = Counter()
        self._gateway, self._old_api = gateway, old_api

    async def send(self, query, variables, token):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            api, step = random.choice(self._gateway.apis), self.step
            try:
                body = await self._gateway.send_once(api, query, variables, token)
                code = body["errors"][0]["extensions"]["code"] if "errors" in body else "ok"
            except aiohttp.ClientError:
                code = NO_CONNECTION
            kind = "write" if query.lstrip().startswith("mutation") else "read"
            self.counts[step, "old" if api is self._old_api else "new", kind, code] += 1
            if code not in (NO_CONNECTION, "SERVICE_UNAVAILABLE", "RESULT_UNAVAILABLE", "INTERNAL"):
                return body
            self._gateway.errors[code] += 1
            assert time.monotonic() < deadline, f"Still {code}"
            await asyncio.sleep(0.2)


async def upgrade(deployment, crowd, answers, old_api, old_worker):
    await crowd.progress(100)
    answers.step = "2. during migrate"
    migrated = await deployment.command("migrate")
    assert migrated.returncode == 0, migrated.stderr
    answers.step = "3. migrated"
    async with crowd.gateway.session.get(f"{old_api.url}/readyz") as readiness:
        print(f"{migrated.stderr}The old /readyz answers {readiness.status}.")
    print("The old worker", "runs." if old_worker.is_running else "has ended.")

    deployment.workers.append(deployment.own(worker(deployment.settings)))
    await together(deployment.workers[0].start, old_worker.stop)
    (new_api,) = await together(deployment.own(serve(deployment.settings)).start)
    answers.step = "4. both APIs up"
    deployment.apis.append(new_api)
    await crowd.progress(100)
    deployment.apis.remove(old_api)
    await together(old_api.stop)
    answers.step = "5. replaced"
    await crowd.progress(100)


async def main(checkout):
    with temporary_folder() as folder, ExitStack() as cleanup:
        deployment = Deployment(folder, cleanup, POSTGRES_CONFIG)
        await together(deployment.postgres.start, deployment.cache.start, deployment.queue.start)
        release = Release(checkout, deployment)
        release.run("migrate")
        await fill(deployment.postgres.url, OLD_POSTS)
        old_api, old_worker = await together(release.serve().start, release.worker().start)
        deployment.apis.append(old_api)
        async with crowd_of(deployment) as crowd:
            answers = Answers(crowd.gateway, old_api)
            crowd.gateway.send = answers.send
            async with crowd.busy():
                await upgrade(deployment, crowd, answers, old_api, old_worker)
            await deployment.drained()
            for key, count in sorted(answers.counts.items()):
                print(*key, count, sep="\t")
            print(f"{crowd.done['writes']} writes acknowledged, {crowd.resets} streams reset")
            late = [key for key in answers.counts if key[0] >= "3" and key[1] == "old"]
            assert "ok" not in {code for *_, code in late}
            assert await crowd.ledger.audit(crowd.people) == Findings()
            assert crowd.own_posts_missed == []
            assert await crowd.streams_behind() == []
            assert await deployment.unverified() == []
            assert deployment.crashes() == []
    print("Nothing was lost.")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
