"""What edits and long threads cost, through the pipeline and SQLite, in one process."""

import os
import time
from itertools import count

from deadpan.model.bundle import load_bundle
from deadpan.model.scorer import Scorer
from deadpan.worker.store.schema import throwaway_store
from experiments.tables import print_table
from tests.benchmarks.workload import multiplied, real_comments
from tests.harness.feeding import Feeder

SCALE = float(os.environ.get("SCALE", 1))
_origins = count()


def edits(data, folder):
    size, now = int(10_000 * SCALE), int(time.time())
    comments = [c | {"created_utc": now} for c in multiplied(real_comments(data), 2 * size)]
    earlier, later = comments[:size], comments[size:]
    edited = [c | {"body": f"{c['body']} Edit: typo.", "edited": now + 1} for c in later]
    flood = [{"id": f"t1_{later[0]['id']}", "body": f"Take {n}. /s"} for n in range(2000)]
    rows = []
    for batch in (10, 1000):
        with throwaway_store() as database:
            feeder = Feeder(database, Scorer(load_bundle("cascade")))
            _seconds(feeder, earlier, 1000)
            comment, edit = (
                _seconds(feeder, messages, batch) / size for messages in (later, edited)
            )
            delay = _seconds(feeder, flood, max(batch, 32))  # The pipeline's smallest batch.
        rows.append([batch, f"{1e6 * comment:,.0f}", f"{1e6 * edit:,.0f}", f"{delay:.2f}"])
    heads = ["Batch", "A comment, µs", "An edit, µs", "2,000 edits of one comment, s"]
    print_table("Edits", heads, rows)


def threads(data, folder):
    """The same texts as one branch, and as branches of five."""
    size, now, rows = int(50_000 * SCALE), int(time.time()), []
    comments = [c | {"created_utc": now} for c in multiplied(real_comments(data), size)]
    for length in (5, size):
        chained = [
            c
            | {
                "link_id": "t3_p",
                "parent_id": f"t1_{comments[n - 1]['id']}" if n % length else "t3_p",
            }
            for n, c in enumerate(comments)
        ]
        with throwaway_store() as database:
            feeder = Feeder(database, Scorer(load_bundle("cascade")))
            feeder.pipeline.detector.warm_up()
            rows.append([f"{length:,}", f"{1e6 * _seconds(feeder, chained, 1000) / size:,.0f}"])
    print_table("Threads", ["Comments in a branch", "A comment, µs"], rows)


def _seconds(feeder, messages, batch):
    """Of the processor's time, so that other work on the machine counts for little."""
    began = time.process_time()
    for start in range(0, len(messages), batch):
        feeder.commit(messages[start : start + batch], f"batch{next(_origins)}", "live")
    return time.process_time() - began
