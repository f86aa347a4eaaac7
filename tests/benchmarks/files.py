"""Scoring a table, as a process of its own."""

import json
import time

import pandas

from experiments.tables import print_table
from tests.benchmarks import runs
from tests.benchmarks.workload import multiplied, real_comments

COLUMNS = ["id", "author", "subreddit", "created_utc", "link_id", "parent_id", "body"]
ROWS = 1_000_000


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
