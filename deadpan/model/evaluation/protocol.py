"""Evaluating a bundle on a labelled file, through the code that `score` runs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats
from deadpan.model.evaluation.figures import bootstrap, headline_figures
from deadpan.model.evaluation.hostility import HostilityRows
from deadpan.model.progress import in_batches
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import UNSURE, Example, Utterance

THINNED_TO = 0.02


@dataclass(frozen=True)
class Run:
    """One pass over the test rows, after one history."""

    scores: Floats
    user_vectors: Floats
    probabilities: Floats
    hostilities: Floats

    def of(self, rows: Booleans) -> "Run":
        return Run(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Evaluation:
    labels: Booleans
    weights: Floats
    run: Run
    threshold: float
    figures: dict[str, Any]
    """All that `evaluate --json` prints, but the protocol."""
    hostility: HostilityRows | None = None

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights))

    @property
    def sarcastic_share(self) -> float:
        return float(np.average(self.labels, weights=self.weights))


def evaluate_bundle(
    scorer: Scorer, examples: Sequence[Example], history: Sequence[Utterance] | None
) -> Evaluation:
    """No test label is read until every row has been scored. Unsure rows are only context."""
    rows = [example.utterance for example in examples]
    scorer.cache_logits()
    scorer.infer_all_vectors()  # The report plots users' vectors, even if they have no weight.
    run = score_after(scorer, history or [], rows)
    labels, weights, sure = truths(examples)

    def with_intervals(chosen: Booleans, scores: Floats) -> dict[str, Any]:
        if not chosen.any():
            return {"rows": 0}
        given = labels[chosen], scores[chosen], scorer.threshold, weights[chosen]
        flagged = chosen & (scores >= scorer.threshold)
        counted = {"sarcastic": chosen & labels, "flags": flagged, "right_flags": flagged & labels}
        counts = {name: int(rows.sum()) for name, rows in ({"rows": chosen} | counted).items()}
        return {**counts, **headline_figures(*given), "intervals": bootstrap(*given)}

    figures = with_intervals(sure, run.scores)
    if history is not None:
        known = {utterance.author for utterance in history if utterance.author}
        seen = np.array([row.author in known for row in rows])
        figures["seen_authors"] = with_intervals(sure & seen, run.scores)
        figures["unseen_authors"] = with_intervals(sure & ~seen, run.scores)
        for name, other in (("no_history", []), ("thinned_history", thin(history))):
            figures[name] = with_intervals(sure, score_after(scorer, other, rows).scores)
    hostility = HostilityRows.of(examples, run.hostilities)
    figures["hostility"] = hostility and _hostility_figures(hostility)
    counted = labels[sure], weights[sure], run.of(sure)
    return Evaluation(*counted, scorer.threshold, figures, hostility)


def _hostility_figures(rows: HostilityRows) -> dict[str, Any]:
    intervals = bootstrap(rows.labels, rows.probabilities, 0.5, rows.weights)
    return {
        "rows": len(rows.labels),
        "hostile": int(rows.labels.sum()),
        **rows.figures(),
        "intervals": {name: intervals[name] for name in ("average_precision", "auc")},
    }


def truths(examples: Sequence[Example]) -> tuple[Booleans, Floats, Booleans]:
    """Return each example's label, its weight, and whether it is sure enough to be counted."""
    sure = np.array([e.grade != UNSURE and e.weight > 0 for e in examples], bool)
    if not sure.any():
        raise UserError(
            f"Every row has the grade {UNSURE} or no weight, and counts in no figure: give others."
        )
    labels = np.array([example.label for example in examples])
    return labels, np.array([example.weight for example in examples]), sure


def score_after(scorer: Scorer, history: Sequence[Utterance], rows: Sequence[Utterance]) -> Run:
    documents, batches = scorer.remember(history), []
    for batch in in_batches(rows, "Scoring"):
        scored = scorer.score_and_remember(batch, documents)
        vectors = scored.context.user.astype(np.float16)
        batches.append((scored.scores, vectors, scored.probabilities, scored.hostilities))
    return Run(*map(np.concatenate, zip(*batches, strict=True)))


def thin(history: Sequence[Utterance], rate: float = THINNED_TO) -> list[Utterance]:
    """Drop sarcastic rows at random until they are `rate` of all, as in a live stream."""
    sarcastic = [row for row, utterance in enumerate(history) if utterance.marked]
    keep = min(len(sarcastic), round((len(history) - len(sarcastic)) * rate / (1 - rate)))
    kept = set(random.Random(0).sample(sarcastic, keep))
    return [said for row, said in enumerate(history) if not said.marked or row in kept]
