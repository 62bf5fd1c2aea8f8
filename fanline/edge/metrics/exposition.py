"""The text that Prometheus scrapes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fanline.edge.metrics.reports import Report
from fanline.stores.batches import Backlog


@dataclass
class Scrape(Collector):
    reports: Iterable[Report]
    stores: Mapping[str, bool]
    backlogs: Mapping[str, Backlog]
    """Empty while PostgreSQL is away: a missing series is truer than a zero."""

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_processes()
        yield _gauge("store_up", "Whether a store answers.", "store", self.stores)
        if self.backlogs:
            yield from self._of_consumers()

    def _of_processes(self) -> Iterable[Metric]:
        running = Metric("fanline_process", "1 for each running process.", "gauge")
        metrics = {running.name: running}
        for report in self.reports:
            origin = {"role": report.role, "process": report.process}
            running.add_sample(running.name, origin, 1)
            for family in report.families:
                if family.name not in metrics:
                    metrics[family.name] = Metric(family.name, family.description, family.type)
                for (name, labels), value in family.samples.items():
                    metrics[family.name].add_sample(name, dict(labels) | origin, value)
        return metrics.values()

    def _of_consumers(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "fanout_queue_depth",
            "Events that have yet to reach timelines.",
            self.backlogs["timeline"].waiting,
        )
        yield GaugeMetricFamily(
            "search_index_lag_seconds",
            "The age of the oldest event that has yet to reach the search index.",
            self.backlogs["search"].oldest_seconds,
        )
        if webhooks := self.backlogs.get("webhooks"):
            yield GaugeMetricFamily(
                "webhook_lag_seconds",
                "The age of the oldest event that the webhook receiver has yet to accept.",
                webhooks.oldest_seconds,
            )
        for field, name, description in (
            ("waiting", "outbox_waiting_entries", "Entries that are neither finished nor parked."),
            ("parked", "outbox_parked_entries", "Entries that failed too often to be tried again."),
            ("oldest_seconds", "outbox_oldest_seconds", "The age of the oldest waiting entry."),
        ):
            values = {each: getattr(self.backlogs[each], field) for each in self.backlogs}
            yield _gauge(name, description, "consumer", values)


def _gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, description, labels=[label])
    for label_value, value in values.items():
        gauge.add_metric([label_value], value)
    return gauge
