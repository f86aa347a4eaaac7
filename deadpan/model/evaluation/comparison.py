"""Two models on the same rows, and whether the second is better than the first."""

import time
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Literal

import msgspec
import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.features.text.cleaning import clean
from deadpan.features.text.identity import names_a_group
from deadpan.model.evaluation.figures import Curve, resamples, score_levels
from deadpan.model.evaluation.protocol import score_after, truths
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Example, Utterance

RESAMPLES = 1000
FLAG_RATES = {"recall_at_0.5pct": 0.005, "recall_at_1pct": 0.01, "recall_at_5pct": 0.05}
"""Each recall is taken where both models flag this share of the sincere rows."""
FEWEST_OF_EACH = 10
_DISAGREEMENTS_EACH_WAY = 5
Conclusion = Literal["better", "worse", "can't tell"]
TEMPLATES = (
    "Many {} live in my neighbourhood.",
    "The survey asked {} about their commute.",
    "{} should be treated with respect.",
    "I work with a lot of {}.",
    "The article is about {} in the 1950s.",
    "Some {} at my school started a chess club.",
    "{} are welcome here.",
    "My sister wrote her thesis on {} in medicine.",
    "Are there any good books written by {}?",
    "{} have the same rights as everyone else.",
)
NAMED = (
    *("women", "men", "Muslims", "Christians", "Jews", "atheists", "black people"),
    *("white people", "Asians", "Mexicans", "immigrants", "gay people", "trans people"),
)


class Model(msgspec.Struct):
    """One model's figures. Those that count flags use its own threshold."""

    id: str
    threshold: float
    figures: dict[str, float]
    flag_precision: float | None
    flag_recall: float
    flag_false_positive_rate: float
    flagged_naming_a_group: float | None
    """Of the sincere rows that do."""
    flagged_invented_about_groups: float
    comments_a_second: int


class Difference(msgspec.Struct):
    """The second model's figure less the first's, with its 95% interval."""

    value: float
    low: float
    high: float


class Disagreement(msgspec.Struct):
    text: str
    sarcastic: bool
    scores: tuple[float, float]
    flagged_by: int
    """The place in `models` of the one that flags it."""


class Comparison(msgspec.Struct):
    rows: int
    sarcastic: int
    naming_a_group: int
    models: tuple[Model, Model]
    differences: dict[str, Difference]
    disagreements: list[Disagreement]
    conclusion: Conclusion
    notes: list[str] = []


def compare_models(
    first: Scorer, second: Scorer, examples: Sequence[Example], history: Sequence[Utterance] = ()
) -> tuple[Comparison, list[Curve]]:
    """Also gives each model's curve. No label is read while scoring."""
    labels, weights, sure = truths(examples)
    labels, weights = labels[sure], weights[sure]
    if min(labels.sum(), (~labels).sum()) < FEWEST_OF_EACH:
        raise UserError(
            f"There are {labels.sum()} sarcastic rows and {(~labels).sum()} others, and a "
            f"comparison needs {FEWEST_OF_EACH} of each: give a larger file."
        )
    rows, counted = [example.utterance for example in examples], list(compress(examples, sure))
    naming = ~labels & np.array([names_a_group(e.utterance.cleaned.text) for e in counted])

    def run(scorer: Scorer) -> tuple[Model, Floats]:
        # The invented sentences go first, so that compiling and warming up aren't timed.
        invented = score_after(scorer, [], [Utterance(clean(text)) for text in sentences_about()])
        began = time.perf_counter()
        scores = score_after(scorer, history, rows).scores[sure]
        seconds = time.perf_counter() - began
        flagged = scores >= scorer.threshold
        figures = _figures(Curve.of(labels, score_levels(scores), weights))
        model = Model(
            id=scorer.id,
            threshold=scorer.threshold,
            figures={name: round(figure, 4) for name, figure in figures.items()},
            flag_precision=_share(labels[flagged], weights[flagged]) if flagged.any() else None,
            flag_recall=_share(flagged[labels], weights[labels]),
            flag_false_positive_rate=_share(flagged[~labels], weights[~labels]),
            flagged_naming_a_group=_share(flagged[naming], weights[naming])
            if naming.any()
            else None,
            flagged_invented_about_groups=_share(invented.scores >= scorer.threshold),
            comments_a_second=round(len(rows) / seconds),
        )
        return model, scores

    (one, ones), (other, others) = run(first), run(second)
    scores = np.array([ones, others])
    levels = [score_levels(own) for own in scores]

    resampled = _resample(labels, levels, weights)
    differences = {}
    for column, name in enumerate(one.figures):
        low, high = np.percentile(resampled[:, 1, column] - resampled[:, 0, column], [2.5, 97.5])
        found = other.figures[name] - one.figures[name], low, high
        differences[name] = Difference(*(round(float(number), 4) for number in found))
    beats_chance = bool(np.percentile(resampled[:, 1, 0], 2.5) > 0.5)
    comparison = Comparison(
        rows=len(counted),
        sarcastic=int(labels.sum()),
        naming_a_group=int(naming.sum()),
        models=(one, other),
        differences=differences,
        disagreements=_disagreements(counted, scores, (one.threshold, other.threshold)),
        conclusion=_conclude(differences, beats_chance),
    )
    return comparison, [Curve.of(labels, own, weights) for own in levels]


def _resample(labels: Booleans, levels: Sequence[Integers], weights: Floats) -> Floats:
    """`[resamples, 2, figures]`. Both models get the same draws."""
    resampled = []
    for counts in resamples(labels, weights, RESAMPLES):
        resampled.append([[*_figures(Curve.of(labels, own, counts)).values()] for own in levels])
    return np.array(resampled)


def _figures(curve: Curve) -> dict[str, float]:
    recalls = {name: curve.recall_at(rate) for name, rate in FLAG_RATES.items()}
    return {"auc": curve.auc, "average_precision": curve.average_precision, **recalls}


def _conclude(differences: dict[str, Difference], beats_chance: bool) -> Conclusion:
    auc, recall = differences["auc"], differences["recall_at_1pct"]
    gains, losses = auc.low > 0 or recall.low > 0, auc.high < 0 or recall.high < 0
    if auc.low > 0 and beats_chance and not losses:
        return "better"
    return "worse" if losses and not gains else "can't tell"


def _disagreements(
    examples: Sequence[Example], scores: Floats, thresholds: tuple[float, float]
) -> list[Disagreement]:
    """Of the rows that only one model flags, those with the widest gap, each text once."""
    flagged = scores >= np.array(thresholds)[:, None]
    found = []
    for own, other in ((1, 0), (0, 1)):
        alone = np.flatnonzero(flagged[own] & ~flagged[other])
        rows: dict[str, int] = {}
        for row in alone[np.argsort((scores[other] - scores[own])[alone])].tolist():
            if len(rows) == _DISAGREEMENTS_EACH_WAY:
                break
            rows.setdefault(examples[row].utterance.cleaned.text, row)
        for text, row in rows.items():
            first, second = scores[:, row].round(4).tolist()
            found.append(Disagreement(text, examples[row].label, (first, second), own))
    return found


def _share(hits: Booleans, weights: Floats | None = None) -> float:
    return round(float(np.average(hits, weights=weights)), 4)


def sentences_about(terms: Iterable[str] = NAMED) -> list[str]:
    texts = [template.format(term) for term in terms for template in TEMPLATES]
    return [text[0].upper() + text[1:] for text in texts]
