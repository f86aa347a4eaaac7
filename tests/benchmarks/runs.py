"""One measured run of `replay` or of `work`, each as a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from tests.harness.topics import Topics

STAGES = ("score", "store", "send", "advance")


@dataclass
class Run:
    batches: list
    peak_bytes: int
    stored_bytes: int
    whole_seconds: float

    @property
    def comments(self):
        return self.batches[-1]["done"]

    def rate(self):
        """Comments a second. It leaves out start-up and the first batch."""
        first, *_, last = self.batches
        return (last["done"] - first["done"]) / (last["at"] - first["at"])

    def microseconds_by_stage(self):
        first, *_, last = self.batches
        spent = {name: last[name] - first[name] for name in ("at", *STAGES)}
        stages = {"read": spent.pop("at") - sum(spent.values()), **spent}
        return {name: 1e6 * s / (last["done"] - first["done"]) for name, s in stages.items()}


@contextmanager
def deadpan(*arguments, report=os.devnull, floor=False, **settings):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("DEADPAN_")}
    settings = {"device": "cpu", "metrics_port": 0, **settings}
    environment |= {f"DEADPAN_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", "tests.benchmarks.timed", report, *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    environment |= {"FLOOR": "1" * floor}
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            yield process
        except BaseException:
            process.kill()
            raise
        log = process.communicate()[1]
    assert process.returncode == 0, log


def replay(dump, *arguments, after=None, **options):
    """On an empty store, or on a copy of the file `after`."""
    with TemporaryDirectory() as folder:
        report, store = Path(folder, "report"), Path(folder, "db")
        if after:
            shutil.copy(after, store)
            os.sync()
        began = time.perf_counter()
        options |= {"report": report, "database_url": f"sqlite:///{store}"}
        with deadpan("replay", dump, *arguments, **options):
            pass
        before = after.stat().st_size if after else 0
        return _run(report, store.stat().st_size - before, began)


@contextmanager
def stack(kafka, postgres, backfill=None):
    """New topics, with a dump waiting in one if given, and the settings for them."""
    topics = Topics(kafka, f"bench{uuid.uuid4().hex[:8]}")
    settings = topics.settings | {"database_url": postgres.new_database()}
    del settings["kafka_session_timeout"], settings["kafka_partitions"]
    topics.create(partitions=6)
    if backfill:
        with deadpan("replay", "--publish", backfill, max_backfill_lag=10**9, **settings):
            pass
    yield topics, settings
    topics.close()


def work(kafka, postgres, dump, **options):
    with stack(kafka, postgres, dump) as (topics, settings), TemporaryDirectory() as folder:
        report, began = Path(folder, "report"), time.perf_counter()
        with deadpan("work", report=report, **settings, **options) as process:
            topics.wait_drained(seconds=3600, pause=2)  # Asking more often would slow the worker.
            process.terminate()
        with psycopg.connect(settings["database_url"]) as connection:
            tables = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
            return _run(report, connection.execute(tables).fetchone()[0], began)


def seconds_to_run(*arguments):
    """Python with these arguments, from its start to its exit."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def _run(report, stored_bytes, began):
    seconds = time.perf_counter() - began
    return Run(**json.loads(report.read_text()), stored_bytes=stored_bytes, whole_seconds=seconds)
