"""The alerts on `threads/test-stretches`: `python -m experiments.alerts DATA [BUNDLE]`.

All of `threads/test` goes through `replay` and `alerts`. A fight is a branch with three or more
hostile comments, and an alert is right if its branch has two or more. Grades are model-labelled.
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
    hostile = graded.groupby(graded.id.map(branch_of)).hostile.sum()
    alerted = [mode(branch_of[name[3:]] for name in alert["comment_ids"]) for alert in alerts]
    alerted = [branch for branch in alerted if branch in hostile.index]
    fights = hostile.index[hostile >= 3]
    figures = {
        "Alerts": len(alerted),
        "Right": f"{(hostile[alerted] >= 2).mean():.0%}",
        f"Found, of {len(fights)} fights": f"{fights.isin(alerted).mean():.0%}",
        "For 1,000 comments": f"{1000 * len(alerted) / len(graded):.1f}",
    }
    print_table(f"{len(graded):,} comments in {len(hostile):,} branches", ["", ""], figures.items())


def main(data: Path, model: str = "cascade") -> None:
    print_alerts(data, stored_alerts(data / "threads/test.ndjson.xz", model))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
