"""The deployment at a glance, judged by the thresholds of the alert rules."""

from collections import Counter
from dataclasses import dataclass

from fanline.edge.metrics.reports import Series, read_reports
from fanline.edge.metrics.stores import check_stores, read_backlogs
from fanline.stores.batches import Backlog, read_parked
from fanline.stores.services import Services

MAX_FANOUT_SECONDS = 30
MAX_BACKLOG = 100_000
MIN_HIT_RATE = 0.8
MAX_FETCH_SECONDS = 0.1
MAX_INDEX_LAG_SECONDS = 300
MAX_WEBHOOK_LAG_SECONDS = 300
# With fewer, one cold reader would decide the hit rate and the percentile.
MIN_PAGES = 300
_PARKED_LISTED = 20


@dataclass
class Status:
    """Percentiles are the bounds of their buckets. None means that nothing was measured."""

    stores: dict[str, bool]
    processes: dict[str, int]
    open_sockets: int
    outbox: dict[str, Backlog]
    requests: int
    errors: dict[str, int]
    pages: int
    cache_hit_rate: float | None
    timeline_p99_seconds: float | None
    fanout_p99_seconds: float | None
    parked: list[dict[str, object]]

    def problems(self) -> list[str]:
        timeline, search = self.outbox["timeline"], self.outbox["search"]
        is_busy = self.pages >= MIN_PAGES
        conditions = {
            **{f"The {name} is not answering.": not is_up for name, is_up in self.stores.items()},
            "No worker is running.": self.stores["queue"] and not self.processes["worker"],
            f"Fan-out takes over {MAX_FANOUT_SECONDS} s.": (
                max(self.fanout_p99_seconds or 0, timeline.oldest_seconds) > MAX_FANOUT_SECONDS
            ),
            f"The backlog is over {MAX_BACKLOG:,}.": timeline.waiting > MAX_BACKLOG,
            f"The cache hit rate is under {MIN_HIT_RATE:.0%}.": (
                is_busy and (self.cache_hit_rate or 0) < MIN_HIT_RATE
            ),
            f"Timeline p99 is over {MAX_FETCH_SECONDS * 1000:g} ms.": (
                is_busy and (self.timeline_p99_seconds or 0) > MAX_FETCH_SECONDS
            ),
            f"The search index is over {MAX_INDEX_LAG_SECONDS} s behind.": (
                search.oldest_seconds > MAX_INDEX_LAG_SECONDS
            ),
            f"Webhooks are over {MAX_WEBHOOK_LAG_SECONDS} s behind.": (
                self.outbox.get("webhooks", Backlog(0, 0, 0)).oldest_seconds
                > MAX_WEBHOOK_LAG_SECONDS
            ),
            "Entries are parked. Mend the cause, then run `fanline replay --parked`.": bool(
                self.parked
            ),
        }
        return [message for message, holds in conditions.items() if holds]


async def read_status(services: Services) -> Status:
    stores = await check_stores(services)
    reports = await read_reports(services) if stores["queue"] else []
    recent: Counter[Series] = Counter()
    for report in reports:
        recent.update(report.recent)
    hits = recent["timeline_cache_hit_total", ()]
    pages = hits + recent["timeline_cache_miss_total", ()]
    return Status(
        stores=stores,
        processes={role: sum(each.role == role for each in reports) for role in ("api", "worker")},
        open_sockets=int(sum(report.total("open_sockets") for report in reports)),
        outbox=await read_backlogs(services),
        requests=int(recent["graphql_requests_total", ()]),
        errors={code: int(n) for code, n in _by_label(recent, "graphql_errors_total").items() if n},
        pages=int(pages),
        cache_hit_rate=hits / pages if pages else None,
        timeline_p99_seconds=_p99(recent, "timeline_fetch_latency_seconds"),
        fanout_p99_seconds=_p99(recent, "fanout_latency_seconds"),
        parked=await read_parked(services.database, _PARKED_LISTED),
    )


def _by_label(recent: Counter[Series], name: str) -> dict[str, int]:
    """For a metric that has one label."""
    return {labels[0][1]: value for (found, labels), value in recent.items() if found == name}


def _p99(recent: Counter[Series], histogram: str) -> float | None:
    buckets = _by_label(recent, f"{histogram}_bucket")
    if not (total := buckets.get("+Inf")):
        return None
    return min(float(bound) for bound, count in buckets.items() if count >= 0.99 * total)
