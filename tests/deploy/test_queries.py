"""The dashboard and the alerts, on a real Prometheus that scrapes a real service."""

import json
import math
import re
import time
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from tests.broker import free_port
from tests.http import support as api
from tests.monitoring.running import EVENTS, Served, get, process, prometheus_tool, until

DEPLOY = Path(__file__).parents[2] / "deploy"


def dashboard_queries():
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    return [q.replace("$job", "streamnb").replace("$__rate_interval", "1m") for q in queries]


def alert_queries():
    """With their thresholds opened wide, so that a wrong name or label shows as no data."""
    groups = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    queries = [rule["expr"] for group in groups for rule in group["rules"]]
    queries = [query.replace(" offset 1d", "") for query in queries]
    return [re.sub(r"(==|>=?) [\d.]+", "> -Inf", q.removeprefix("absent")) for q in queries]


def prometheus(folder, port, targets):
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    for job, target in zip(config["scrape_configs"], targets, strict=True):
        job["static_configs"] = [{"targets": [f"127.0.0.1:{target}"]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    command = [
        prometheus_tool("prometheus"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'series'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    return process(command, folder / "prometheus.log")


@pytest.mark.kafka
def test_every_query_has_data_and_every_rule_loads(tmp_path, kafka):
    port, api_port = free_port(), free_port()
    sections = {
        "labels": {"window": "1h"},
        "output": {"target_precision": 0.5},
        "api": {"listen": f"127.0.0.1:{api_port}"},
    }
    service = Served(tmp_path, kafka, sections)

    def ask(path, **parameters):
        code, text = get(port, f"/api/v1/{path}?{urlencode(parameters)}")
        assert code == 200, (parameters, text)
        return json.loads(text)["data"]

    def has_data(query):
        values = [float(series["value"][1]) for series in ask("query", query=query)["result"]]
        return values and all(map(math.isfinite, values))

    scraping = prometheus(tmp_path, port, [service.port, api_port])
    with scraping, service.running(), service.running("api"):
        service.await_ready()
        until(lambda: get(api_port, "/readyz")[0] == 200)
        until(lambda: get(port, "/-/ready")[0] == 200)
        empty, deadline = dashboard_queries() + alert_queries(), time.monotonic() + 45
        while empty and time.monotonic() < deadline:
            service.send(EVENTS)
            api.ask(api_port, {"body": "refund"})
            time.sleep(0.5)
            empty = [query for query in empty if not has_data(query)]
        assert empty == []
        assert ask("label/job/values", **{"match[]": "streamnb_info"}) == ["streamnb"]
        rules = [rule for group in ask("rules")["groups"] for rule in group["rules"]]
        assert [rule["health"] for rule in rules] == ["ok"] * len(alert_queries())
