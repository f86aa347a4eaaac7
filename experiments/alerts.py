"""The alerts on `threads/test-stretches`: `python -m experiments.alerts DATA [BUNDLE]`.

All of `threads/test` goes through `replay` and `alerts`. A fight is a branch with three or more
hostile comments, and an alert is right if its branch has two or more. Grades are model-labelled.
A comment with no grade counts as not hostile, so a second row leaves out branches that have one.
"""

import json
import lzma
import os
import subprocess
import sys
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory

import pandas

from experiments.tables import print_table


def branches(dump: Path) -> dict[str, str]:
    """Each comment's furthest ancestor in the dump, by their ids without `t1_`."""
    with lzma.open(dump) as file:
        parents = {row["id"]: row.get("parent_id") or "" for row in map(json.loads, file)}

    def top(name: str) -> str:
        while (parent := parents[name].removeprefix("t1_")) in parents:
            name = parent
        return name

    return {name: top(name) for name in parents}


def stored_alerts(dump: Path, model: str) -> list[dict]:
    with TemporaryDirectory() as folder:
        settings = os.environ | {"DEADPAN_DATABASE_URL": f"sqlite:///{folder}/store.db"}
        for arguments in (["replay", str(dump), "--model", model], ["alerts"]):
            command = [sys.executable, "-m", "deadpan", *arguments]
            printed = subprocess.check_output(command, env=settings)
    return list(map(json.loads, printed.splitlines()))


def print_alerts(data: Path, alerts: list[dict]) -> None:
    branch_of = branches(data / "threads/test.ndjson.xz")
    graded = pandas.read_csv(data / "threads/test-stretches.csv.gz")
    counts = graded.groupby(graded.id.map(branch_of)).hostile.agg(hostile="sum", comments="size")
    alerted = [mode(branch_of[name[3:]] for name in alert["comment_ids"]) for alert in alerts]
    graded_ids = set(graded.id)
    partly_graded = {top for name, top in branch_of.items() if name not in graded_ids}
    whole = counts[~counts.index.isin(partly_graded)]
    heads = ["Branches", "Comments", "Alerts", "Right", "Fights", "Found", "For 1,000 comments"]
    rows = [["All", *figures(counts, alerted)], ["Graded whole", *figures(whole, alerted)]]
    print_table("threads/test-stretches", heads, rows)


def figures(counts: pandas.DataFrame, alerted: list[str]) -> list[object]:
    """`counts` has a row for each branch. `alerted` names the branch of each alert."""
    alerted = [branch for branch in alerted if branch in counts.index]
    fights, comments = counts.index[counts.hostile >= 3], int(counts.comments.sum())
    right, found = (counts.hostile[alerted] >= 2).mean(), fights.isin(alerted).mean()
    rate = 1000 * len(alerted) / comments
    return [comments, len(alerted), f"{right:.0%}", len(fights), f"{found:.0%}", f"{rate:.1f}"]


def main(data: Path, model: str = "cascade") -> None:
    print_alerts(data, stored_alerts(data / "threads/test.ndjson.xz", model))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
