"""`make bench`: every figure in docs/performance.md. Run it on a quiet machine.

`python -m tests.benchmarks DATA [PART…]` runs only the parts named: speed, delay, scale, tables,
examples or page.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from deploy.local.kafka import Kafka
from deploy.local.postgres import Postgres
from experiments.tables import print_table
from tests.benchmarks import rivals, runs
from tests.benchmarks.delay import RATE, delays
from tests.benchmarks.files import examples, tables
from tests.benchmarks.page import page
from tests.benchmarks.workload import multiplied, real_comments, write

ROUNDS = 3
COMMENTS = 100_000
LOOP = "The straightforward loop"


def spread(values, form=",.0f"):
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def speed(real, folder):
    """Each round runs everything once, so that a drift in the machine touches all alike."""
    comments = list(multiplied(real, COMMENTS))
    dump = write(folder / "dump", comments)
    # For the slow model: a run of whole threads from each dump.
    short = write(
        folder / "short", (c for n, c in enumerate(comments[: len(real)]) if n % 1000 < 300)
    )
    bodies = [comment["body"] for comment in real[::12]]
    others = {
        LOOP: rivals.straightforward_loop(comments, real),
        "MiniLM-L6 on torch": rivals.minilm_on_torch(bodies),
        "MiniLM-L6 on ONNX Runtime, int8": rivals.minilm_on_onnx(bodies),
    }
    rates, ours = defaultdict(list), defaultdict(list)
    with Kafka() as kafka, Postgres() as postgres:
        commands = {
            "`replay`": lambda: runs.replay(dump),
            "`replay`, constant score": lambda: runs.replay(dump, floor=True),
            "`work`": lambda: runs.work(kafka, postgres, dump),
            "`work`, constant score": lambda: runs.work(kafka, postgres, dump, floor=True),
            "`replay`, `accurate` screened": lambda: runs.replay(
                short, model="accurate", screen=True
            ),
        }
        for _ in range(ROUNDS):
            for name, rival in others.items():
                rates[name].append(rival())
            for name, command in commands.items():
                ours[name].append(command())
                rates[name].append(ours[name][-1].rate())
            print({name: round(own[-1], 1) for name, own in rates.items()}, file=sys.stderr)

    print_table(
        f"Comments a second: median of {ROUNDS} rounds (lowest to highest)",
        ["", "Comments a second", "Times the loop"],
        (
            [
                name,
                spread(own, ",.1f" if name == LOOP else ",.0f"),
                f"{median(own) / median(rates[LOOP]):.0f}",
            ]
            for name, own in rates.items()
        ),
    )
    print_table(
        "Microseconds a comment by stage, and other costs: medians",
        [
            "",
            "read",
            *runs.STAGES,
            "Peak memory, MB",
            "Bytes stored a comment",
            "Start and stop, s",
        ],
        (
            [name, *(f"{median(x):,.0f}" for x in zip(*map(_costs, own), strict=True))]
            for name, own in ours.items()
        ),
    )


def _costs(run):
    return [
        *run.microseconds_by_stage().values(),
        run.peak_bytes / 1e6,
        run.stored_bytes / run.comments,
        run.whole_seconds - run.comments / run.rate(),
    ]


def delay(real, folder):
    backfill = write(folder / "backfill", multiplied(real, COMMENTS))
    with Kafka() as kafka, Postgres() as postgres:

        def row(name, dump):
            rounds = [1000 * delays(kafka, postgres, real, dump) for _ in range(ROUNDS)]
            return [name, *(spread([np.percentile(r, rank) for r in rounds]) for rank in (50, 99))]

        print_table(
            f"Milliseconds from comments topic to flags topic, at {RATE} a second",
            ["", "Median", "99th percentile"],
            (row(*case) for case in (("Alone", None), ("Beside a backfill", backfill))),
        )


def scale(real, folder):
    long = write(folder / "long", multiplied(real, 10 * COMMENTS))
    replayed = runs.replay(long)
    with Kafka() as kafka, Postgres() as postgres:
        worked = runs.work(kafka, postgres, long)
    spans = {"First 100,000": (0, COMMENTS), "Last 100,000": (9 * COMMENTS,), "All": ()}

    def row(name, run):
        rates = (f"{run.rate(*span):,.0f}" for span in spans.values())
        return [name, *rates, f"{run.peak_bytes / 1e6:,.0f}"]

    print_table(
        f"One run of {replayed.comments:,} comments, in comments a second",
        ["", *spans, "Peak memory, MB"],
        [row("`replay`", replayed), row("`work`", worked)],
    )

    def rate_with(each):
        comments = multiplied(real, 30_000)
        rows = (c | {"author": f"author{n % (30_000 // each)}"} for n, c in enumerate(comments))
        dump = write(folder / "authors", rows)
        return spread([runs.replay(dump).rate() for _ in range(ROUNDS)])

    print_table(
        "Replays of 30,000 comments",
        ["Comments by each author", "A second"],
        ([f"{each:,}", rate_with(each)] for each in (100, 10_000)),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, delay, scale, tables, examples, page)}
    real = real_comments(Path(sys.argv[1]))
    for name in sys.argv[2:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](real, Path(scratch))
