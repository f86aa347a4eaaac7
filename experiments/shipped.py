"""The model card's figures: `python -m experiments.shipped DATA [BUNDLE]`.

The scorer follows the settings, so DEADPAN_SCREEN and DEADPAN_PRECISION apply. A slow model with no
screen reads every third row of `main-test`.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from deadpan.features.text.cleaning import clean
from deadpan.features.text.identity import names_a_group
from deadpan.model.evaluation.figures import bootstrap, headline_figures
from deadpan.model.evaluation.protocol import score_after, thin
from deadpan.model.scorer import Scorer
from deadpan.model.training.corpus import by_time
from deadpan.model.utterance import Example, Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.config.detector import load_scorer
from deadpan.worker.config.loading import load_settings
from deadpan.worker.files.comments import read_examples, read_history
from experiments.abuse import print_abuse_table
from experiments.graded import GradedTest
from experiments.identity import print_identity_tables
from experiments.tables import print_table

HISTORIES = {"main-test": "train", "pol-test": "pol-train", "context-test": "train"}
STREAM_FIGURES = ("auc", "recall_at_1pct_fpr", "flag_recall", "flag_false_positive_rate")
PARENTS = ("They tipped the waiter one cent.", "They gave their whole fortune to the hospital.")


def main(data: Path, model: str = "cascade") -> None:
    settings = load_settings(model=model)
    scorer = load_scorer(settings)
    scorer.cache_logits()
    step = 3 if scorer.slow and not settings.screen else 1
    GradedTest(scorer, data).print_tables()
    print_table(
        f"Markers, at the threshold {scorer.threshold}", ["", ""], stream_rows(scorer, data)
    )

    tests = {name: read_examples(data / f"sarc/{name}.csv.gz") for name in HISTORIES}
    sincere = [example.utterance for example in tests["main-test"] if not example.label]
    tests["main-test"] = tests["main-test"][::step]
    print_table(
        "SARC",
        ["File", "Rows", "Accuracy", "AUC", "Sincere rows flagged"],
        sarc_rows(scorer, data, tests),
    )
    print_identity_tables(scorer, [row for row in sincere if names_a_group(row.cleaned.text)])
    print_abuse_table(scorer)

    replies = [Utterance(clean("Wow, how generous of them."), parent=text) for text in PARENTS]
    scores = score_after(scorer, [], replies).scores.tolist()
    print_table(replies[0].cleaned.text, ["Parent", "Score"], zip(PARENTS, scores, strict=True))
    print_table("Dated training rows", ["After one that is", "Sarcastic"], next_labels(data))


def stream_rows(scorer: Scorer, data: Path) -> Iterator[list[str]]:
    examples = read_examples(data / "stream/test.csv.gz")
    labels = np.array([example.label for example in examples])
    given = labels, _without_history(scorer, examples), scorer.threshold, np.ones(len(labels))
    figures, intervals = headline_figures(*given), bootstrap(*given)
    for name in STREAM_FIGURES:
        yield [name, "{} ({} to {})".format(figures[name], *intervals[name])]
    warm = [
        replace(row, marked=None) for row in read_history(data / "stream/warm.csv.gz", Threads())
    ]
    flagged = score_after(scorer, [], warm).scores >= scorer.threshold
    yield [f"Flagged, of {len(warm)} warm", f"{flagged.mean():.2%}"]


def sarc_rows(scorer: Scorer, data: Path, tests: dict[str, list[Example]]) -> Iterator[list]:
    histories = {
        name: list(read_history(data / f"sarc/{name}.csv.gz", Threads()))
        for name in set(HISTORIES.values())
    }
    for name, examples in tests.items():
        history, rows = histories[HISTORIES[name]], [example.utterance for example in examples]
        runs = {"": (history, rows), ", no history": ([], rows), ", thinned": (thin(history), rows)}
        if name == "context-test" and scorer.reads_parent:
            runs[", no parent"] = history, [replace(row, parent=None) for row in rows]
        labels = np.array([example.label for example in examples])
        for variant, run in runs.items():
            figures = headline_figures(labels, score_after(scorer, *run).scores, scorer.threshold)
            flagged = f"{figures['flag_false_positive_rate']:.1%}"
            yield [name + variant, len(labels), figures["accuracy"], figures["auc"], flagged]


def next_labels(data: Path) -> Iterator[list[str]]:
    """How an author's one earlier row predicts their next, which only sampling can explain."""
    labels = defaultdict(list)
    for example in by_time(read_examples(data / "sarc/train.csv.gz")):
        if example.created_utc and example.utterance.author:
            labels[example.utterance.author].append(example.label)
    pairs = Counter((found[0], found[1]) for found in labels.values() if len(found) > 1)
    for first, name in ((True, "sarcastic"), (False, "sincere")):
        yield [name, f"{pairs[first, True] / (pairs[first, True] + pairs[first, False]):.0%}"]


def _without_history(scorer: Scorer, examples: Sequence[Example]) -> np.ndarray:
    rows = [Utterance(e.utterance.cleaned, parent=e.utterance.parent) for e in examples]
    return score_after(scorer, [], rows).scores


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
