"""Prometheus on loopback, with our alert rules, scraping each second."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import urlopen

from deploy.local.debian import unpacked
from deploy.local.server import Server

RULES = Path(__file__).parents[1] / "prometheus" / "alerts.yml"


class Prometheus(Server):
    def __init__(self, ports_by_job: Mapping[str, int]) -> None:
        super().__init__()
        self._ports = ports_by_job

    def prepare(self) -> None:
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
                for job, port in self._ports.items()
            ],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def command(self) -> Sequence[str | Path]:
        return [
            unpacked("prometheus", "prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]

    def answers(self) -> bool:
        try:
            self.ask("query", query="1")
        except OSError:
            return False
        return True

    def ask(self, path: str, **parameters: object) -> Any:
        url = f"http://127.0.0.1:{self.port}/api/v1/{path}?{urlencode(parameters)}"
        with urlopen(url, timeout=10) as response:
            return json.load(response)["data"]
