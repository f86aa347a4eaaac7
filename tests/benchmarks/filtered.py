"""A replay of one subreddit out of a dump, beside `zstd -dc | grep`. It needs both programs."""

import json
import subprocess
import time
from functools import partial

import numpy as np

from tests.benchmarks import runs
from tests.benchmarks.rounds import interleaved, print_rounds
from tests.benchmarks.workload import multiplied, recent_comments

LINES = 4_000_000  # In a shorter dump, lines read ahead before the clock starts would matter.
WANTED, SHARE = "boardgames", 0.01


def filtered(data, folder):
    """Today's comments, each with all the fields of the fullest real row that we have."""
    with (data / "dumps/eras-2005-2024.ndjson").open() as eras:
        fields = max(map(json.loads, eras), key=len)
    chosen = np.random.default_rng(0).random(LINES) < SHARE
    dump = folder / "dump.zst"
    with subprocess.Popen(["zstd", "-q", "--long=27", "-o", dump], stdin=subprocess.PIPE) as zstd:
        for number, comment in enumerate(multiplied(recent_comments(data), LINES)):
            row = fields | comment | ({"subreddit": WANTED} if chosen[number] else {})
            zstd.stdin.write(f"{json.dumps(row)}\n".encode())

    def grep():
        began = time.perf_counter()
        command = f'zstd -dc "$0" | grep -F {WANTED} | wc -l'
        assert int(subprocess.check_output(["sh", "-c", command, dump])) >= chosen.sum()
        return LINES / (time.perf_counter() - began)

    replay = partial(runs.replay, dump, "-r", WANTED)
    measures = {"`replay -r`": replay, "`zstd -dc \\| grep`": grep}
    ours, bare = measures
    results = interleaved(measures)

    whole = f"{ours}, with start-up"
    rates = {ours: [run.rate() / chosen.mean() for run in results[ours]]}
    rates[whole] = [LINES / run.whole_seconds for run in results[ours]]
    rates[bare] = results[bare]
    print_rounds("Lines a second", rates, [(ours, bare), (whole, bare)])
