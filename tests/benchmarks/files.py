"""Scoring a table, and choosing examples from a dump, each as a process of its own."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas

from experiments.tables import print_table
from tests.benchmarks import runs
from tests.benchmarks.workload import multiplied, real_comments, write

COLUMNS = ["id", "author", "subreddit", "created_utc", "link_id", "parent_id", "body"]
ROWS = 1_000_000
DUMP_SIZES = 500_000, 5_000_000
MARKED_KEPT = 500


def tables(data, folder):
    """A rate leaves out start-up, which is taken from a run on 100 rows."""
    frame = pandas.DataFrame(
        [c[name] for name in COLUMNS] for c in multiplied(real_comments(data), ROWS)
    )
    frame.columns = COLUMNS
    for rows in (100, ROWS // 5, ROWS):
        frame[:rows].to_csv(folder / f"{rows}.csv", index=False)
        frame[:rows].to_parquet(folder / f"{rows}.parquet")
    del frame

    def run(command, rows, suffix):
        report, began = folder / "report", time.perf_counter()
        options = ["--fresh"] if command == "replay" else ["--out", folder / f"out{suffix}"]
        with runs.deadpan(command, folder / f"{rows}{suffix}", *options, report=report):
            pass
        return time.perf_counter() - began, json.loads(report.read_text())["peak_bytes"]

    def row(command, rows, suffix):
        (start, _), (seconds, peak) = run(command, 100, suffix), run(command, rows, suffix)
        return [
            f"`{command}`, {suffix}",
            f"{rows:,}",
            f"{rows / (seconds - start):,.0f}",
            peak // 10**6,
        ]

    cases = [("replay", ROWS // 5, ".csv"), ("score", ROWS // 5, ".csv")]
    cases += [("score", ROWS, ".csv"), ("score", ROWS, ".parquet")]
    print_table("Tables", ["", "Rows", "A second", "Peak memory, MB"], (row(*c) for c in cases))


def examples(data, folder):
    """One comment in 700 is marked, and as many examples are kept from each dump."""

    def row(size):
        chance = np.random.default_rng(0).random(size)
        comments = (
            c | {"body": c["body"] + " /s" * bool(chance[n] < 1 / 700), "link_id": f"t3_{n // 300}"}
            for n, c in enumerate(multiplied(real_comments(data), size))
        )
        dump = write(folder / "dump", comments)
        (parsing, _), (choosing, peak) = (_measure(job, dump) for job in ("parse", "choose"))
        rates = (f"{size / seconds:,.0f}" for seconds in (parsing, choosing))
        return [f"{size:,}", *rates, parsing / choosing, peak // 10**6]

    heads = ["Comments", "Parsed a second", "Selected from a second", "Ratio", "Peak memory, MB"]
    print_table("Choosing examples", heads, map(row, DUMP_SIZES))


def _measure(job, dump):
    command = [sys.executable, "-m", "tests.benchmarks.files", job, dump]
    return json.loads(subprocess.check_output(command))


if __name__ == "__main__":
    from deadpan.worker.training.dumps import Dumps
    from deadpan.worker.training.selection import SelectionSettings

    from deadpan.messages.parsing import parse_comment
    from deadpan.worker.files.comments import read_parsed

    path, began = Path(sys.argv[2]), time.perf_counter()
    if sys.argv[1] == "parse":
        assert sum(1 for _ in read_parsed(path, parse_comment))
    else:
        assert Dumps([path]).choose(SelectionSettings(marked=MARKED_KEPT)).training
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    print(json.dumps([time.perf_counter() - began, peak]))
