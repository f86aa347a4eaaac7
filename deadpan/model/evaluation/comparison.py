"""Two models on the same rows, and whether the second is better than the first."""

import math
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
from deadpan.model.evaluation.figures import Curve, effective_count, resamples, score_levels
from deadpan.model.evaluation.hostility import HostilityRows
from deadpan.model.evaluation.intervals import Z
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


class ModelFigures(msgspec.Struct):
    """One model's figures. The figures on flags are at that model's threshold."""

    id: str
    threshold: float
    figures: dict[str, float]
    flag_precision: float | None
    flag_recall: float
    flag_false_positive_rate: float
    flagged_naming_a_group: float | None
    """The share that it flags of the sincere rows that name a group."""
    flagged_invented_about_groups: float
    comments_a_second: int
    flags: int
    right_flags: int
    hostility: dict[str, float] | None
    """None if it has no hostility, or the file has no `hostile`."""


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
    models: tuple[ModelFigures, ModelFigures]
    differences: dict[str, Difference]
    disagreements: list[Disagreement]
    conclusion: Conclusion
    weighted: bool
    hostility_differences: dict[str, Difference]
    """Empty unless both models have figures for hostility. They don't decide the conclusion."""
    fair: bool = True
    """False if a model was trained on these rows, so that nothing can be concluded."""
    notes: list[str] = []


def compare_models(
    first: Scorer, second: Scorer, examples: Sequence[Example], history: Sequence[Utterance] = ()
) -> tuple[Comparison, list[Curve]]:
    """Return the comparison and each model's curve. No label is read while scoring."""
    labels, weights, sure = truths(examples)
    labels, weights = labels[sure], weights[sure]
    if min(labels.sum(), (~labels).sum()) < FEWEST_OF_EACH:
        raise UserError(
            f"There are {labels.sum()} sarcastic rows and {(~labels).sum()} others, and a "
            f"comparison needs {FEWEST_OF_EACH} of each: give a larger file."
        )
    rows, counted = [example.utterance for example in examples], list(compress(examples, sure))
    naming = ~labels & np.array([names_a_group(e.utterance.cleaned.text) for e in counted])

    def run(scorer: Scorer) -> tuple[ModelFigures, Floats, HostilityRows | None]:
        # The invented sentences go first, so that compiling and warming up aren't timed.
        invented = score_after(scorer, [], [Utterance(clean(text)) for text in sentences_about()])
        began = time.perf_counter()
        scored = score_after(scorer, history, rows)
        seconds = time.perf_counter() - began
        scores, hostility = scored.scores[sure], HostilityRows.of(examples, scored.hostilities)
        flagged = scores >= scorer.threshold
        figures = ranking_figures(Curve.of(labels, score_levels(scores), weights))
        naming_flagged = _share(flagged[naming], weights[naming]) if naming.any() else None
        model = ModelFigures(
            id=scorer.id,
            threshold=scorer.threshold,
            figures={name: round(figure, 4) for name, figure in figures.items()},
            flag_precision=_share(labels[flagged], weights[flagged]) if flagged.any() else None,
            flag_recall=_share(flagged[labels], weights[labels]),
            flag_false_positive_rate=_share(flagged[~labels], weights[~labels]),
            flagged_naming_a_group=naming_flagged,
            flagged_invented_about_groups=_share(invented.scores >= scorer.threshold),
            comments_a_second=round(len(rows) / seconds),
            flags=int(flagged.sum()),
            right_flags=int(labels[flagged].sum()),
            hostility=hostility.figures() if hostility else None,
        )
        return model, scores, hostility

    (one, ones, first_hostility), (other, others, second_hostility) = run(first), run(second)
    scores = np.array([ones, others])
    levels = [score_levels(row) for row in scores]
    differences, beats_chance = compare_rankings(labels, levels, weights)
    comparison = Comparison(
        rows=len(counted),
        sarcastic=int(labels.sum()),
        naming_a_group=int(naming.sum()),
        models=(one, other),
        differences=differences,
        disagreements=_disagreements(counted, scores, (one.threshold, other.threshold)),
        conclusion=_conclude(differences, beats_chance),
        weighted=bool(np.ptp(weights)),
        hostility_differences=_compare_hostility(first_hostility, second_hostility),
    )
    return comparison, [Curve.of(labels, level, weights) for level in levels]


def compare_rankings(
    labels: Booleans, levels: Sequence[Integers], weights: Floats
) -> tuple[dict[str, Difference], bool]:
    """Return each figure's difference, by a paired bootstrap, and if the second beats chance."""

    def both(counts: Floats) -> list[dict[str, float]]:
        return [ranking_figures(Curve.of(labels, level, counts)) for level in levels]

    first, second = both(weights)
    resampled = [both(counts) for counts in resamples(labels, weights, RESAMPLES)]
    # As if each model had found one more row that the other missed. A few rows may have none such.
    unseen = Z * math.sqrt(2) / effective_count(weights[labels])
    differences = {}
    for name in first:
        value, least = second[name] - first[name], 0 if name == "auc" else unseen
        low, high = np.percentile([new[name] - old[name] for old, new in resampled], [2.5, 97.5])
        ends = value - math.hypot(value - low, least), value + math.hypot(high - value, least)
        differences[name] = Difference(*(round(number, 4) for number in (value, *ends)))
    return differences, bool(np.percentile([new["auc"] for _, new in resampled], 2.5) > 0.5)


def _compare_hostility(
    first: HostilityRows | None, second: HostilityRows | None
) -> dict[str, Difference]:
    if not (first and second) or min(first.labels.sum(), (~first.labels).sum()) < FEWEST_OF_EACH:
        return {}
    levels = [score_levels(rows.probabilities) for rows in (first, second)]
    differences, _ = compare_rankings(first.labels, levels, first.weights)
    return {name: differences[name] for name in ("average_precision", "auc")}


def ranking_figures(curve: Curve) -> dict[str, float]:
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
    """Among the rows that only one model flags, pick the distinct texts with the widest gap."""
    flagged = scores >= np.array(thresholds)[:, None]
    found = []
    for one, other in ((1, 0), (0, 1)):
        alone = np.flatnonzero(flagged[one] & ~flagged[other])
        rows: dict[str, int] = {}
        for row in alone[np.argsort((scores[other] - scores[one])[alone])].tolist():
            if len(rows) == _DISAGREEMENTS_EACH_WAY:
                break
            rows.setdefault(examples[row].utterance.cleaned.text, row)
        for text, row in rows.items():
            first, second = scores[:, row].round(4).tolist()
            found.append(Disagreement(text, examples[row].label, (first, second), one))
    return found


def _share(hits: Booleans, weights: Floats | None = None) -> float:
    return round(float(np.average(hits, weights=weights)), 4)


def sentences_about(terms: Iterable[str] = NAMED) -> list[str]:
    texts = [template.format(term) for term in terms for template in TEMPLATES]
    return [text[0].upper() + text[1:] for text in texts]
