"""`python -m tests.benchmarks.footprint DATA [COMMENTS]`: what a small machine must hold.

It gives the peak memory of `watch --send` and of `report -`, and how soon light commands start.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.tables import print_table
from tests.benchmarks.workload import multiplied, real_comments, write
from tests.harness.loopback_chat import LoopbackChat

# Not getrusage, whose peak starts at that of the process that started this one.
_MEASURED = """\
import re, sys
from deadpan.worker.commands.cli import main
status = main(sys.argv[2:])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
open(sys.argv[1], "w").write(peak)
sys.exit(status)
"""


def peak_megabytes(folder, command, source, out):
    with source.open() as stdin, out.open("w") as stdout:
        program = [sys.executable, "-c", _MEASURED, folder / "peak", *command.split()]
        subprocess.run(program, stdin=stdin, stdout=stdout, check=True)
    return int((folder / "peak").read_text()) * 1024 // 10**6


def seconds_to_run(arguments):
    def once():
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], input=b"", capture_output=True, check=True)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(3))


def main(data, count):
    with TemporaryDirectory() as name, LoopbackChat() as chat:
        folder = Path(name)
        os.environ.update(
            XDG_DATA_HOME=name,
            DEADPAN_NOTIFY_URL=chat.url,
            DEADPAN_METRICS_PORT="0",
            DEADPAN_PAGE_PORT="0",
            DEADPAN_SERVE_TOKEN="an-invented-token",
            DEADPAN_DATABASE_URL=f"sqlite:///{folder}/watch.db",
        )
        now = {"created_utc": int(time.time())}
        comments = write(
            folder / "comments", (c | now for c in multiplied(real_comments(data), count))
        )
        watch = peak_megabytes(folder, "watch - --send", comments, folder / "flags")
        os.environ.update(DEADPAN_SEND_EVERY_FLAG="true")
        report = peak_megabytes(folder, "report - --send", folder / "flags", folder / "results")
        rows = [["`watch --send`", watch], ["`report - --send`", report]]
        print_table(f"Through {count:,} comments", ["", "Peak memory, MB"], rows)

        starts = {"`import torch`": ["-c", "import torch"]}
        starts |= {f"`{c}`": ["-m", "deadpan", *c.split()] for c in ("report -", "flags --limit 1")}
        rows = ([title, seconds_to_run(arguments)] for title, arguments in starts.items())
        print_table("Starting", ["", "Seconds"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100_000)
