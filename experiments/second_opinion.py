"""`python -m experiments.second_opinion DATA BUNDLE`: what `grade` and `train` can add to BUNDLE.

A stand-in answers from the graded files. It agrees with the test by construction, so each figure
is a ceiling for a real language model.
"""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas

from deadpan.messages.grade import Question
from deadpan.messages.parsing import parse_comment
from deadpan.worker.analysis.periods import Period
from deadpan.worker.analysis.rates import Sums
from deadpan.worker.analysis.totals import Counted, Summary, Totals
from deadpan.worker.commands.cli import main
from experiments.tables import print_table
from tests.harness.loopback_llm import LoopbackLlm

STORED, SAMPLED, TRIALS = 30_000, 1000, 1000


def scored_test(data, folder):
    main(["score", f"{data}/graded/test.csv.gz", "--out", f"{folder}/scored.csv"])
    table = pandas.read_csv(f"{folder}/scored.csv").query("marked == 0")
    return table[table.sarcasm_score.notna()]


def reach(data, folder):
    table = scored_test(data, folder).sort_values("sarcasm_score", ascending=False)
    found = (table.grade > 2).cumsum() / (table.grade > 2).sum()
    shares = [f"{found.iloc[int(share * len(table))]:.0%}" for share in (0.01, 0.05, 0.2)]
    print_table("The sarcasm that --top reaches, with cascade", ["1%", "5%", "20%"], [shares])


def coverage(data, folder):
    table = scored_test(data, folder).query("grade != 2")
    truths, chance, rows = (table.grade > 2).to_numpy(), np.random.default_rng(0), []
    for factor in (0.5, 1.5):
        chances, held, widths = (factor * table.sarcasm_probability.to_numpy()).clip(max=1), 0, []
        for _ in range(TRIALS):
            drawn = chance.choice(len(truths), SAMPLED, replace=False)
            errors = truths[drawn] - chances[drawn]
            sums = Sums(len(truths), chances.sum(), 0, SAMPLED, errors.sum(), errors @ errors)
            totals = Totals(len(truths), sarcasm=sums)
            [group] = Summary([Counted(None, None, "", totals)], Period.SUBREDDIT).groups()
            held += group.sarcasm_rate_low <= truths.mean() <= group.sarcasm_rate_high
            widths.append(group.sarcasm_rate_high - group.sarcasm_rate_low)
        rows.append([str(factor), f"{held / TRIALS:.1%}", f"{np.mean(widths) / 2:.1%}"])
    print_table(
        "Corrected intervals", ["Probabilities times", "Hold the truth", "Half width"], rows
    )


def curve(data, folder, start):
    """The store holds rows of `graded/train`, of which a random sample is graded."""
    table = pandas.read_csv(f"{data}/graded/train.csv.gz", keep_default_na=False)
    table = table.sample(STORED, random_state=0)
    asked = (Question.about(parse_comment({"body": text}), None).comment for text in table.comment)
    known = dict(zip(asked, table.grade.tolist(), strict=True))
    table.drop(columns="grade").to_csv(f"{folder}/comments.csv", index=False)
    rows = []
    with LoopbackLlm(lambda q: {"grade": known[q["comment"]], "hostile": False}) as server:
        settings = server.settings | {"database_url": f"sqlite:///{folder}/store"}
        os.environ.update({f"DEADPAN_{name.upper()}": value for name, value in settings.items()})
        _printed(folder, "replay", f"{folder}/comments.csv", "--model", start)
        for count in (300, 1000, 3000):
            main(["grade", "--sample", str(count)])
            if main(["train", "--from", start, "--out", f"{folder}/{count}"]):
                rows.append([f"{count:,}", "", "", "no bundle"])
                continue
            models = "--model", start, "--model", f"{folder}/{count}"
            found = json.loads(_printed(folder, "compare", f"{data}/graded/test.csv.gz", *models))
            old, new = (model["figures"] for model in found["models"])
            shown = (f"{old[n]:.3f} to {new[n]:.3f}" for n in ("auc", "average_precision"))
            rows.append([f"{count:,}", *shown, found["conclusion"]])
    print_table("Learning from the store", ["Grades", "AUC", "Average precision", "compare"], rows)


def _printed(folder, *arguments):
    with Path(folder, "printed").open("w") as file, redirect_stdout(file):
        main(list(arguments))
    return Path(folder, "printed").read_text()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        reach(sys.argv[1], scratch)
        coverage(sys.argv[1], scratch)
        curve(sys.argv[1], scratch, sys.argv[2])
