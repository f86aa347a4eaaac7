"""`python -m tests.benchmarks.timed REPORT COMMAND…` runs deadpan, and notes when batches ended.

With FLOOR set, a constant score takes the model's place.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

from deadpan.worker.commands.cli import main, share_cores


def constant(scorer, batch, documents, only, most_overdue):
    import numpy as np

    from deadpan.model.context import Context
    from deadpan.model.head import TERMS
    from deadpan.model.scorer import Scores

    zeros, counts = np.zeros(len(batch)), [0] * len(batch)
    context = Context(zeros, zeros, zeros, counts, counts, zeros, zeros, {})
    return Scores(zeros, np.zeros((len(batch), len(TERMS))), zeros, zeros, context, batch, {})


def run(report, arguments):
    share_cores()
    from deadpan.model.scorer import Scorer
    from deadpan.worker.service import metrics
    from deadpan.worker.stream.pipeline import Pipeline

    commit, batches = Pipeline.commit, []

    def timed_commit(pipeline, *rest):
        commit(pipeline, *rest)
        [family] = metrics.STAGE_SECONDS.collect()
        stages = {s.labels["stage"]: s.value for s in family.samples if s.name.endswith("_sum")}
        batches.append({"done": pipeline.outcomes.total(), "at": time.perf_counter(), **stages})

    Pipeline.commit = timed_commit
    if os.environ.get("FLOOR"):
        Scorer.score = constant
    status = main(arguments)
    # Not getrusage, whose peak starts at that of the process that started this one.
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    Path(report).write_text(json.dumps({"batches": batches, "peak_bytes": peak}))
    return status


if __name__ == "__main__":
    sys.exit(run(sys.argv[1], sys.argv[2:]))
