"""The alert rules, the dashboard and Prometheus's configuration."""

import json
import re
import subprocess
from pathlib import Path

import yaml
from prometheus_client import REGISTRY

from fanline.edge.metrics import status
from fanline.edge.metrics.exposition import Scrape
from fanline.stores.batches import Backlog
from tests.support.tools import program

HERE = Path(__file__).parent
DEPLOY = HERE.parents[1] / "deploy"
(GROUP,) = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
RULES = {rule["alert"]: rule for rule in GROUP["rules"]}
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
GRAPHED = [target["expr"] for panel in PANELS for target in panel["targets"]]


def promtool(*arguments):
    command = [program("promtool", "prometheus"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_alerts_fire_when_they_should_and_not_before():
    promtool("test", "rules", HERE / "alerts.test.yml")


def test_every_alert_is_tested_and_says_what_to_do():
    tested = re.findall(r'alertname="(\w+)"', (HERE / "alerts.test.yml").read_text())
    assert set(tested) == set(RULES)
    assert all(rule["annotations"].keys() == {"summary", "action"} for rule in RULES.values())


def test_status_judges_by_the_thresholds_of_the_alerts():
    for alert, comparison in {
        "FanoutSlow": f"> {status.MAX_FANOUT_SECONDS}",
        "FanoutBacklog": f"> {status.MAX_BACKLOG}",
        "CacheHitRateLow": f"< {status.MIN_HIT_RATE}",
        "TimelineSlow": f"> {status.MAX_FETCH_SECONDS}",
        "SearchIndexBehind": f"> {status.MAX_INDEX_LAG_SECONDS}",
    }.items():
        assert f"{comparison} " in f"{RULES[alert]['expr']} "


def test_the_configuration_and_the_dashboards_queries_are_valid(tmp_path):
    promtool("check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yml")
    rules = [
        {"record": f"query_{number}", "expr": query.replace("$__rate_interval", "5m")}
        for number, query in enumerate(GRAPHED)
    ]
    (tmp_path / "rules.yml").write_text(yaml.dump({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")


def test_alerts_and_graphs_name_only_metrics_that_exist():
    backlogs = dict.fromkeys(["timeline", "search", "webhooks"], Backlog(0, 0, 0))
    scrape = Scrape([], {"database": True}, backlogs)
    families = [*scrape.collect(), *REGISTRY.collect()]
    known = {sample.name for family in families for sample in family.samples}
    known |= {family.name for family in families if family.type == "gauge"}
    queries = " ".join([*GRAPHED, *(rule["expr"] for rule in RULES.values())])
    named = set(re.findall(r"(?<![\w$])[a-z]+_\w+\b(?!\()", queries))
    assert "fanout_queue_depth" in named
    # Those of the process come from /proc, which not every system has.
    assert {name for name in named - known if not name.startswith("process_")} == set()
