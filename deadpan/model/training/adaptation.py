"""Adapting a bundle to a few hundred or thousand labels, with a small ridge regression.

It moves only the linear term's weights and the network's last layer, going by each comment's
strongest passage. Every row is held out once, by thread, to compare and to calibrate.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from deadpan.features.arrays import Booleans, Floats
from deadpan.features.parts import Parts
from deadpan.model.bundle import Bundle
from deadpan.model.evaluation.figures import Curve, resamples, score_levels
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.training.corpus import GRADE_TARGETS
from deadpan.model.utterance import UNSURE, Example, Utterance

FOLDS = 5
_NGRAM_PENALTY, _LAYER_PENALTY, _SLOPE_PENALTY = 0.3, 3.0, 1.0
_RESAMPLES = 1000
_FEWEST_LOW_SCORES = 50
_USUAL_PROBABILITY = 1.0, -3.2
_ANCHORS_COUNT_AS = 100
"""The unlabelled rows together hold the fit to the old scores as firmly as so many labels would."""


class Adapted(NamedTuple):
    bundle: Bundle
    auc_before: float
    auc_after: float
    gain_error: float
    """The standard error of the difference between those two."""


@dataclass(frozen=True)
class Adaptation:
    start: Bundle
    scorer_of: Callable[[Bundle], Scorer]
    graded: Sequence[Example]
    """Chosen by anything but their truth: at random, or for their scores."""
    marked: Sequence[Example]
    """Sarcastic, and chosen for it. They teach, and count in no figure."""
    unlabelled: Sequence[Example]
    """Drawn at random."""

    def run(self) -> Adapted:
        folds = np.array(
            [zlib.crc32((e.thread or e.id or "").encode()) % FOLDS for e in self._rows]
        )
        count = len(self.graded)
        before, after = self._odds[:count], np.empty(count)
        for fold in np.unique(folds[:count]):
            held_out = np.flatnonzero(folds[:count] == fold)
            scorer = self.scorer_of(self._fit(folds != fold))
            after[held_out] = self._log_odds(scorer, [self.graded[n] for n in held_out.tolist()])

        sure = np.array([example.grade != UNSURE for example in self.graded])
        labels = np.array([example.label for example in self.graded])[sure]
        before, after = before[sure], after[sure]
        levels, ones = (score_levels(before), score_levels(after)), np.ones(len(labels))

        def aucs(counts: Floats) -> list[float]:
            return [Curve.of(labels, own, counts).auc for own in levels]

        gains = [new - old for old, new in map(aucs, resamples(labels, ones, _RESAMPLES))]
        bundle = self._calibrated(self._fit(folds >= 0), labels, before, after)
        old, new = aucs(ones)
        return Adapted(bundle, old, new, float(np.std(gains)))

    @cached_property
    def _rows(self) -> list[Example]:
        return [*self.graded, *self.marked, *self.unlabelled]

    @cached_property
    def _scorer(self) -> Scorer:
        return self.scorer_of(self.start)

    @cached_property
    def _odds(self) -> Floats:
        self._scorer.remember_readings()
        return self._log_odds(self._scorer, self._rows)

    @cached_property
    def _features(self) -> tuple[Floats, sparse.csr_array]:
        return self._scorer.linear_features([example.utterance for example in self._rows])

    def _log_odds(self, scorer: Scorer, examples: Sequence[Example]) -> Floats:
        """Without authors, whose records would give away the labels of these very rows."""
        said = [e.utterance for e in examples]
        rows = [Utterance(u.cleaned, subreddit=u.subreddit, parent=u.parent) for u in said]
        return np.asarray(logit(score_after(scorer, [], rows).scores.clip(1e-9, 1 - 1e-9)))

    def _fit(self, used: Booleans) -> Bundle:
        graded, marked = len(self.graded), len(self.marked)
        kinds = np.repeat([0, 1, 2], [graded, marked, len(self.unlabelled)])
        targets = np.ones(len(kinds))
        targets[:graded] = [GRADE_TARGETS[example.grade or 0] for example in self.graded]
        own = used & (kinds == 0)
        slope, offset = _fit_line(self._odds[own], targets[own], self._earlier_probability)
        logits = slope * self._odds + offset
        targets[kinds == 2] = expit(logits[kinds == 2])
        # The unlabelled rows also stand against the marked ones, so they count as much as those.
        anchor_weight = min(1, (_ANCHORS_COUNT_AS + marked) / max(1, len(self.unlabelled)))
        weights = np.where(kinds == 2, anchor_weight, 1.0) * used

        layer, ngrams = self._features
        usual = kinds == 2 if self.unlabelled else kinds >= 0
        centred = layer - layer[usual].mean(axis=0)
        spread = max(1e-6, float(np.linalg.norm(centred) / np.sqrt(len(layer))))
        columns = np.column_stack([kinds == 0, kinds > 0, self._odds, centred / spread])
        penalties = [0, 0, _SLOPE_PENALTY, *[_LAYER_PENALTY] * layer.shape[1]]
        penalties += [_NGRAM_PENALTY] * ngrams.shape[1]
        features = sparse.hstack([columns, ngrams]).tocsr()
        found, present = np.zeros(len(penalties)), np.unique(features.indices)
        found[present] = _ridge(
            features[:, present], logits, targets, weights, np.array(penalties)[present]
        )

        changes = found[3:] / max(0.3, slope + found[2])  # On the scale of the scores.
        of_layer, of_ngrams = changes[: layer.shape[1]] / spread, changes[layer.shape[1] :]
        shift = float((layer[usual] @ of_layer + ngrams[usual] @ of_ngrams).mean())
        return self._with_changes(of_layer, of_ngrams, shift)

    def _with_changes(self, of_layer: Floats, of_ngrams: Floats, shift: float) -> Bundle:
        """Add these to a passage's log-odds, less `shift`, so that the usual score stays."""
        manifest, arrays = self.start.manifest, dict(self.start.parts.arrays)
        calibration = manifest.calibration
        share = manifest.recipe.reading.ngram_share if len(of_ngrams) else 0
        for name, change, weight in (
            ("text.weight", of_layer, 1 - share),
            ("ngrams.weights", of_ngrams, share),
        ):
            if weight:
                old = arrays[f"network.{name}"]
                arrays[f"network.{name}"] = (old + change / weight / calibration.weights[0]).astype(
                    old.dtype
                )
        # In the passage's own bias, since its logit also decides how passages are joined.
        bias = arrays["network.text.bias"] - shift / (1 - share) / calibration.weights[0]
        arrays["network.text.bias"] = bias.astype(np.float16)
        return Bundle(manifest, Parts(arrays, self.start.parts.values))

    def _calibrated(
        self, bundle: Bundle, labels: Booleans, before: Floats, after: Floats
    ) -> Bundle:
        """Labels on flags alone say nothing of other comments, so the probability then stays."""
        calibration = bundle.manifest.calibration
        line = _fit_line(after, labels.astype(float), self._earlier_probability)
        covers_low_scores = (before < logit(calibration.threshold) - 1).sum() >= _FEWEST_LOW_SCORES
        probability = line if covers_low_scores else calibration.probability

        # The lowest threshold at which the flags' mean probability is the wanted precision.
        wanted, ranked = bundle.manifest.recipe.grades.precision, np.sort(after)[::-1]
        chances = expit(line[0] * ranked + line[1])
        precise = (chances.cumsum() >= wanted * np.arange(1, len(ranked) + 1)) & (
            chances >= wanted / 2
        )
        # If there is none, it flags as many of these rows as the old threshold did.
        flags = int(precise.sum() or (expit(before) >= calibration.threshold).sum())
        threshold = round(float(expit(ranked[flags - 1])), 4) if flags else calibration.threshold
        calibration = msgspec.structs.replace(
            calibration, probability=probability, threshold=threshold
        )
        return replace(
            bundle, manifest=msgspec.structs.replace(bundle.manifest, calibration=calibration)
        )

    @property
    def _earlier_probability(self) -> tuple[float, float]:
        return self.start.manifest.calibration.probability or _USUAL_PROBABILITY


def _fit_line(odds: Floats, targets: Floats, earlier: tuple[float, float]) -> tuple[float, float]:
    """Platt scaling, with the slope pulled toward the earlier one."""
    features = np.column_stack([odds, np.ones(len(odds))])
    start, penalties = features @ earlier, np.array([_SLOPE_PENALTY, 0.01])
    slope, offset = earlier + _ridge(features, start, targets, np.ones(len(odds)), penalties)
    return float(slope), float(offset)


def _ridge(
    features: Floats | sparse.csr_array,
    logits: Floats,
    targets: Floats,
    weights: Floats,
    penalties: Floats,
) -> Floats:
    """The penalised logistic regression of `targets`, as an addition to `logits`."""

    def loss_and_gradient(found: Floats) -> tuple[float, Floats]:
        moved = logits + features @ found
        loss = weights @ (np.logaddexp(0, moved) - targets * moved) + penalties @ found**2 / 2
        return float(loss), (weights * (expit(moved) - targets)) @ features + penalties * found

    start = np.zeros(len(penalties))
    return np.asarray(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-6).x)
