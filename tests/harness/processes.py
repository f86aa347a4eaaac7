"""deadpan's commands as real processes."""

import json
import subprocess
import sys
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from deploy.local.server import free_port
from tests.harness.waiting import wait_until


class Process:
    def __init__(self, folder, command, environment=None, **options):
        self.port = free_port()
        self._out, self._err = folder / f"{self.port}.out", folder / f"{self.port}.err"
        settings = {"DEADPAN_METRICS_PORT": str(self.port), **(environment or {})}
        command = ["env", *(f"{k}={v}" for k, v in settings.items()), *map(str, command)]
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.popen = subprocess.Popen(command, stdout=out, stderr=err, **options)

    @property
    def out(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    def get(self, path):
        """The status and body; no status while nothing listens."""
        try:
            with urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except (URLError, ConnectionError):
            return None, ""

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def wait_ready(self, ready=True):
        def reached():
            assert self.popen.poll() is None, self.log
            return self.get("/readyz")[0] == (200 if ready else 503)

        wait_until(reached, f"/readyz says {ready}")
        return self

    def wait(self):
        return self.popen.wait(120)

    def stop(self):
        """SIGTERM must drain, and exit with 0."""
        self.popen.terminate()
        assert self.wait() == 0, self.log

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Services:
    """Starts processes, and makes sure that none outlives the test."""

    def __init__(self, folder):
        self._folder = folder
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.started:
            process.kill()
            print(f"--- {process.popen.args[-3:]}\n{process.log[-3000:]}")

    def start(self, *arguments, program=("-m", "deadpan"), environment=None, **options):
        command = [sys.executable, *program, *arguments]
        self.started.append(Process(self._folder, command, environment, **options))
        return self.started[-1]

    def serve(self, *options):
        """Returns the process, once it is ready, and its address."""
        port = free_port()
        return self.start(
            "serve", "--port", port, *options
        ).wait_ready(), f"http://127.0.0.1:{port}"
