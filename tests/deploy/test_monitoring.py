import json
import re
import subprocess
import time
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
import yaml

from deploy.local.debian import unpacked
from deploy.local.prometheus import RULES, Prometheus
from tests.harness import invented
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
ALERTS = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]


def test_the_configuration_is_valid_and_each_alert_fires_when_it_should():
    promtool = unpacked("promtool", "prometheus", "promtool")
    for command in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts.test.yml"]):
        subprocess.run([promtool, *command], cwd=RULES.parent, check=True)
    cases, runbook = (RULES.parent / "alerts.test.yml").read_text(), ROOT / "docs/runbook.md"
    for alert in ALERTS:
        assert alert["alert"] in cases and f"## {alert['alert']}\n" in runbook.read_text()
        assert alert["annotations"]["runbook"] == f"docs/runbook.md#{alert['alert'].lower()}"


def test_every_query_names_our_metrics_and_every_panel_has_data(
    reddit, lemmy, discourse, topics, postgres, services
):
    board = json.loads((ROOT / "deploy/grafana/dashboards/deadpan.json").read_text())
    queries = [
        target["expr"].replace("$__rate_interval", "1m")
        for panel in board["panels"]
        for target in panel.get("targets", [])
    ]
    sources = "all,games@lemmy.example,discourse:forum.example"
    ingest, work = services.start("ingest", "-r", sources), services.start("work")
    serve, url = services.serve("--no-token")
    report = services.start("report", "--send")
    ports = {"ingest": ingest.port, "work": work.wait_ready().port, "serve": serve.port}
    ports["report"] = report.port

    def keep_posting():
        seed = len(reddit.comments)
        reddit.post(invented.stream(5, seed, marked=0.3, start=int(time.time())))

    with Prometheus(ports) as prometheus:

        def has_data(query):
            keep_posting()
            series = prometheus.ask("query", query=query)["result"]
            return any(one["value"][1] != "NaN" for one in series)

        keep_posting()
        [flag, *_] = wait_until(topics.read_flags, "there is a flag")
        feedback = json.dumps({"comment_id": flag["comment_id"], "right": True}).encode()
        urlopen(
            Request(f"{url}/api/feedback", feedback, {"Content-Type": "application/json"})
        ).close()
        assert len(queries) > 15
        for query in queries:
            wait_until(lambda query=query: has_data(query), f"there is data for {query}")

        exported = set(prometheus.ask("label/__name__/values"))
        for query in (*queries, *(alert["expr"] for alert in ALERTS)):
            named = set(re.findall(r"\b(?:deadpan|process)_\w+", query))
            assert named and named <= exported, query
        rules = prometheus.ask("rules")["groups"][0]["rules"]
        assert [rule["health"] for rule in rules] == ["ok"] * len(ALERTS)
        assert not [rule["name"] for rule in rules if rule["state"] == "firing"]
