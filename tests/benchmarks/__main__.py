"""`make bench`: every figure in docs/performance.md. Run it on a quiet machine.

`python -m tests.benchmarks DATA [PART…]` runs only the parts named: speed, start, accurate,
delay, expiry, edits, threads, filtered, api, scale, tables or page.
"""

import sys
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from deploy.local.kafka import Kafka
from deploy.local.postgres import Postgres
from experiments.tables import print_table
from tests.benchmarks import rivals, runs
from tests.benchmarks.api import api
from tests.benchmarks.changes import edits, threads
from tests.benchmarks.delay import RATE, delays, delays_beside_expiry, store_without_vectors
from tests.benchmarks.files import tables
from tests.benchmarks.filtered import filtered
from tests.benchmarks.page import page
from tests.benchmarks.rounds import interleaved, print_rounds
from tests.benchmarks.workload import multiplied, real_comments, recent_comments, write

COMMENTS = 30_000
EXPIRED = 400_000
MILLION = 1_000_000


def speed(data, folder):
    real = real_comments(data)
    comments = list(multiplied(real, COMMENTS))
    dump = write(folder / "dump", comments)
    bodies = [comment["body"] for comment in real[::24]]
    others = {
        "The straightforward loop": rivals.straightforward_loop(comments, real),
        "MiniLM-L6 on torch": rivals.minilm_on_torch(bodies),
        "MiniLM-L6 on ONNX Runtime, int8": rivals.minilm_on_onnx(bodies),
    }
    with Kafka() as kafka, Postgres() as postgres:
        work = partial(runs.work, kafka, postgres, dump)
        commands = {
            "`replay`": partial(runs.replay, dump),
            "`work`": work,
            "`work`, constant score": partial(work, floor=True),
        }
        results = interleaved(others | commands)
    ours = {name: results.pop(name) for name in commands}
    _, work, floor = commands
    _print_runs(ours, [(work, floor)], results)


def accurate(data, folder):
    """On runs of neighbouring comments, so that replies find their parents."""
    recent = recent_comments(data)
    spaced = [c for number, c in enumerate(recent) if number % (len(recent) // 12) < 20]
    short, longer = write(folder / "short", spaced), write(folder / "longer", recent[::50])
    commands = {
        "`accurate`": partial(runs.replay, short, model="accurate"),
        "`accurate`, screened": partial(runs.replay, longer, model="accurate", screen=True),
    }
    _print_runs(interleaved(commands), [], {})


def _print_runs(ours, pairs, other_rates):
    rates = {name: [run.rate() for run in group] for name, group in ours.items()}
    print_rounds("Comments a second", other_rates | rates, pairs, ",.1f")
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
            [name, *(f"{median(x):,.0f}" for x in zip(*map(_costs, group), strict=True))]
            for name, group in ours.items()
        ),
    )


def _costs(run):
    return [
        *run.microseconds_by_stage().values(),
        run.peak_bytes / 1e6,
        run.stored_bytes / run.comments,
        run.whole_seconds - run.comments / run.rate(),
    ]


def delay(data, folder):
    real = real_comments(data)
    backfill = write(folder / "backfill", multiplied(real, COMMENTS // 2))
    with Kafka() as kafka, Postgres() as postgres:
        measure = partial(delays, kafka, postgres, real)
        full = store_without_vectors(postgres, write(folder / "full", multiplied(real, COMMENTS)))
        cases = {
            "Alone": measure,
            "Beside a backfill": partial(measure, backfill),
            "On a full store with no vectors": lambda: measure(database_url=full()),
        }
        results = interleaved(cases)
    alone, beside, _ = cases
    for rank in (50, 99):
        figures = {
            n: [1000 * np.percentile(r, rank) for r in group] for n, group in results.items()
        }
        unit = f"Milliseconds at {RATE} a second, {rank}th percentile"
        print_rounds(unit, figures, [(beside, alone)])


def expiry(data, folder):
    real = real_comments(data)
    with Kafka() as kafka, Postgres() as postgres:
        expired = write(folder / "expired", multiplied(real, EXPIRED))
        seconds, erased_a_second = delays_beside_expiry(kafka, postgres, real, expired)
    figures = [f"{1000 * np.percentile(seconds, rank):,.0f}" for rank in (50, 99)]
    heads = ["Median delay, ms", "99th percentile", "Erased a second"]
    print_table(
        f"Beside {EXPIRED:,} expired comments", heads, [[*figures, f"{erased_a_second:,.0f}"]]
    )


def scale(data, folder):
    """Side by side, since the machine's speed drifts in the time that a million take."""
    comments, full = multiplied(real_comments(data), MILLION), folder / "store"
    sizes = {"first": MILLION // 10, "between": 8 * MILLION // 10, "last": MILLION // 10}
    first, between, last = (write(folder / name, islice(comments, n)) for name, n in sizes.items())
    with runs.deadpan("replay", first, between, database_url=f"sqlite:///{full}"):
        pass
    commands = {
        "The last 100,000 of a million": partial(runs.replay, last, after=full),
        "The first 100,000": partial(runs.replay, first),
    }
    _print_runs(interleaved(commands), [tuple(commands)], {})


def start(data, folder):
    commands = {
        "`import torch`": ["-c", "import torch"],
        "`score --text`": ["-m", "deadpan", "score", "--text", "Oh sure, that will help."],
        "`--help`": ["-m", "deadpan", "--help"],
    }
    measures = {name: partial(runs.seconds_to_run, *group) for name, group in commands.items()}
    for measure in measures.values():
        measure()  # This fills the caches.
    torch, *ours = commands
    print_rounds("Seconds", interleaved(measures), [(name, torch) for name in ours], ".2f")


if __name__ == "__main__":
    everything = speed, start, accurate, delay, expiry, filtered, api, scale, tables, page
    parts = {part.__name__: part for part in (*everything, edits, threads)}
    for name in sys.argv[2:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(sys.argv[1]), Path(scratch))
