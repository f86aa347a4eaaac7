"""The model card's figures: `python -m experiments.shipped DATA [BUNDLE]`.

The scorer follows the settings, so DEADPAN_SCREEN and DEADPAN_PRECISION apply.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from deadpan.features.identity import names_a_group
from deadpan.model.evaluation.figures import headline_figures
from deadpan.model.evaluation.protocol import evaluate_bundle, score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Example, Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import read_examples, read_history
from deadpan.worker.loading import load_scorer
from deadpan.worker.settings import load_settings
from experiments.identity import print_identity_tables
from experiments.tables import print_table

HISTORIES = {"main-test": "train", "pol-test": "pol-train", "context-test": "train"}
DUMPS = ("RC_2006-01.bz2", "RC_2006-02.bz2", "five-subreddits.json.gz")
COLUMNS = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "auc": "AUC",
    "recall_at_1pct_fpr": "Recall at 1% false positives",
    "flag_recall": "Flags: recall",
    "flag_false_positive_rate": "Flags: false positives",
    "flag_precision_at_2pct": "Right, if 2% are sarcastic",
    "flag_precision_at_25pct": "Right, if 25% are",
}


def main(data: Path, model: str = "cascade") -> None:
    settings = load_settings(model=model)
    scorer = load_scorer(settings)
    scorer.remember_readings()
    tests = {name: read_examples(data / f"sarc/{name}.csv.gz") for name in HISTORIES}
    print_table(
        f"{scorer.id}, threshold {scorer.threshold}",
        ["File", "Rows", *COLUMNS.values()],
        (
            [name, f"{figures['rows']:,}", *(figures[column] for column in COLUMNS)]
            for name, figures in test_figures(scorer, data, tests)
        ),
    )
    print_table(
        "Share flagged by score, by the comment's length in words",
        ["Dump", "Comments", "All", "Under 20", "20 to 60", "Over 60"],
        flag_rates(scorer, data, sampled=scorer.slow and not settings.screen),
    )
    sincere = [example.utterance for example in tests["main-test"] if not example.label]
    print_identity_tables(scorer, [row for row in sincere if names_a_group(row.cleaned.text)])


def test_figures(
    scorer: Scorer, data: Path, tests: dict[str, list[Example]]
) -> Iterator[tuple[str, dict]]:
    for name, examples in tests.items():
        history = list(read_history(data / f"sarc/{HISTORIES[name]}.csv.gz", Threads()))
        evaluation = evaluate_bundle(scorer, examples, history)
        yield name, evaluation.figures
        for variant in ("no_history", "thinned_history", "seen_authors", "unseen_authors"):
            yield f"{name}, {variant.replace('_', ' ')}", evaluation.figures[variant]

        labels, scores = evaluation.labels, evaluation.run.scores
        if name == "main-test":
            kept = ~labels
            sarcastic = np.random.default_rng(0).permutation(np.flatnonzero(labels))
            kept[sarcastic[: kept.sum() // 3]] = True
            yield f"{name}, cut to 25:75", _figures(scorer, labels[kept], scores[kept])
        if name == "context-test":
            orphans = [replace(example.utterance, parent=None) for example in examples]
            scores = score_after(scorer, history, orphans).scores
            yield f"{name}, no parent", _figures(scorer, labels, scores)


def _figures(scorer: Scorer, labels: np.ndarray, scores: np.ndarray) -> dict:
    return {"rows": len(labels), **headline_figures(labels, scores, scorer.threshold)}


def flag_rates(scorer: Scorer, data: Path, *, sampled: bool) -> Iterator[list[str]]:
    """With `sampled`, only a third of each dump is read, in runs of 300 comments."""
    everything = []
    for name in DUMPS:
        rows = [row for row in read_history(data / "dumps" / name, Threads()) if row.joins]
        if sampled:
            rows = [row for number, row in enumerate(rows) if number % 900 < 300]
        everything.append((rows, score_after(scorer, [], rows).scores >= scorer.threshold))
        yield [name, *_rates(*everything[-1])]
    rows = [row for own, _ in everything for row in own]
    yield ["All three", *_rates(rows, np.concatenate([flagged for _, flagged in everything]))]


def _rates(rows: Sequence[Utterance], flagged: np.ndarray) -> list[str]:
    words = np.array([len(row.cleaned.text.split()) for row in rows])
    groups = words >= 0, words < 20, (words >= 20) & (words <= 60), words > 60
    return [f"{len(rows):,}", *(f"{flagged[group].mean():.2%}" for group in groups)]


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
