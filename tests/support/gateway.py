"""A load balancer and a patient client in one: any API process, again until one answers."""

import asyncio
import random
import time
from collections import Counter

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

NO_CONNECTION = "NO_CONNECTION"
_RETRY_SECONDS = 0.1
_PATIENCE_SECONDS = 90


class Gateway:
    def __init__(self, apis, session):
        self.apis = apis
        self.session = session
        self.errors = Counter()
        """By code, including those that a retry got past."""
        self.slowest_seconds = 0

    def forget(self):
        self.errors.clear()
        self.slowest_seconds = 0

    async def send(self, query, variables, token):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                body = await self.send_once(random.choice(self.apis), query, variables, token)
            except aiohttp.ClientError:
                code = NO_CONNECTION
            else:
                if "errors" not in body:
                    return body
                code = body["errors"][0]["extensions"]["code"]
            self.errors[code] += 1
            # The crowd's writes are safe to repeat, and it needs their results.
            if code not in (NO_CONNECTION, "SERVICE_UNAVAILABLE", "RESULT_UNAVAILABLE"):
                return body
            assert time.monotonic() < deadline, f"Still {code} after {_PATIENCE_SECONDS} s"
            await asyncio.sleep(_RETRY_SECONDS)

    async def send_once(self, api, query, variables, token):
        started = time.monotonic()
        async with self.session.post(
            api.graphql_url,
            json={"query": query, "variables": variables},
            headers={"authorization": f"Bearer {token}"} if token else {},
        ) as response:
            body = await response.json()
        self.slowest_seconds = max(self.slowest_seconds, time.monotonic() - started)
        return body

    async def readiness(self, api=None):
        async with self.session.get(f"{(api or self.apis[0]).url}/readyz") as response:
            return response.status, await response.json()

    async def stores_are(self, **states):
        """Whether every API process reports these states."""
        reports = [(await self.readiness(api))[1]["stores"] for api in self.apis]
        return all(states.items() <= report.items() for report in reports)

    async def samples(self, api=None, scope="deployment"):
        url = f"{(api or self.apis[0]).url}/metrics?scope={scope}"
        async with self.session.get(url, raise_for_status=True) as response:
            families = text_string_to_metric_families(await response.text())
        return [sample for family in families for sample in family.samples]

    async def metric(self, name, api=None, scope="deployment", **labels):
        """The sum of the series that have these labels."""
        return sum(
            sample.value
            for sample in await self.samples(api, scope)
            if sample.name == name and labels.items() <= sample.labels.items()
        )
