"""Evaluating a bundle on a labelled file, through the code that `score` runs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deadpan.features.arrays import Booleans, Floats
from deadpan.model.evaluation.figures import Figures, bootstrap, headline_figures
from deadpan.model.memory import MemoryDocuments
from deadpan.model.progress import in_batches
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Example, Utterance

THINNED_TO = 0.02


@dataclass(frozen=True)
class Run:
    """One pass over the test rows, after one history."""

    scores: Floats
    user_vectors: Floats


@dataclass(frozen=True)
class Evaluation:
    labels: Booleans
    run: Run
    threshold: float
    figures: dict[str, Any]
    """All that `evaluate --json` prints, but the protocol."""


def evaluate_bundle(
    scorer: Scorer, examples: Sequence[Example], history: Sequence[Utterance] | None
) -> Evaluation:
    """No test label is read until every row has been scored."""
    rows = [example.utterance for example in examples]
    scorer.remember_readings()
    run = score_after(scorer, history or [], rows)
    labels = np.array([example.label for example in examples])

    def measure(labels: Booleans, scores: Floats) -> Figures:
        return headline_figures(labels, scores, scorer.threshold)

    def with_intervals(chosen: Booleans, scores: Floats) -> dict[str, Any]:
        if not chosen.any():
            return {"rows": 0}
        pair = labels[chosen], scores[chosen]
        return {"rows": int(chosen.sum()), **measure(*pair), "intervals": bootstrap(*pair, measure)}

    everyone = np.ones(len(rows), bool)
    figures = with_intervals(everyone, run.scores)
    if history is not None:
        known = {utterance.author for utterance in history if utterance.author}
        seen = np.array([row.author in known for row in rows])
        figures["seen_authors"] = with_intervals(seen, run.scores)
        figures["unseen_authors"] = with_intervals(~seen, run.scores)
        for name, other in (("no_history", []), ("thinned_history", thin(history))):
            figures[name] = with_intervals(everyone, score_after(scorer, other, rows).scores)
    return Evaluation(labels, run, scorer.threshold, figures)


def score_after(scorer: Scorer, history: Sequence[Utterance], rows: Sequence[Utterance]) -> Run:
    documents = MemoryDocuments(scorer.embedders)
    documents.add(history)
    scores, vectors = [], []
    for batch in in_batches(rows, "Scoring"):
        scored = scorer.score_and_remember(batch, documents)
        scores.append(scored.scores)
        vectors.append(scored.context.user.astype(np.float16))
    return Run(np.concatenate(scores), np.concatenate(vectors))


def thin(history: Sequence[Utterance], rate: float = THINNED_TO) -> list[Utterance]:
    """Drop sarcastic rows at random until they are `rate` of all, as in a live stream."""
    sarcastic = [row for row, utterance in enumerate(history) if utterance.marked]
    keep = min(len(sarcastic), round((len(history) - len(sarcastic)) * rate / (1 - rate)))
    kept = set(random.Random(0).sample(sarcastic, keep))
    return [said for row, said in enumerate(history) if not said.marked or row in kept]
