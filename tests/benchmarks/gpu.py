"""`python -m tests.benchmarks.gpu [DUMP]`: scoring alone, on a GPU. It needs no server or gensim.

Without a dump it reads invented comments, which are shorter than real ones.
"""

import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch

from deadpan.messages.parsing import parse_comment
from deadpan.model.bundle import load_bundle
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import read_history
from experiments.tables import print_table
from tests.harness import invented


def measure(scorer, rows):
    """The scores, and comments a second: whole, and for the text network alone."""

    def rate(work):
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - began)
        return f"{len(rows) / median(seconds):,.0f}"

    scores = score_after(scorer, [], rows).scores
    return scores, rate(lambda: score_after(scorer, [], rows)), rate(lambda: scorer._read(rows))


def compare(rows, device):
    for name in ("cascade", "accurate"):
        bundle = load_bundle(name)
        exact = score_after(Scorer(bundle), [], rows[:200]).scores
        for precision, reduced in (("eager float32", False), ("half", True)):
            scores, *rates = measure(Scorer(bundle, device, reduced=reduced), rows)
            yield [name, precision, *rates, f"{np.abs(scores[:200] - exact).max():.4f}"]


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA GPU, so there is nothing to measure.")
    if sys.argv[1:]:
        comments = list(read_history(Path(sys.argv[1]), Threads()))
    else:
        comments = Threads().follow(
            [parse_comment(c) for c in invented.stream(20_000, authors=8000)]
        )
    print_table(
        f"{len(comments):,} comments on {torch.cuda.get_device_name()}",
        ["Bundle", "Precision", "A second", "Text network alone", "Furthest from the CPU's score"],
        compare(comments, torch.device("cuda")),
    )
