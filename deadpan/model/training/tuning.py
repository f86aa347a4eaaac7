"""Tuning one output of a bundle on a few hundred or thousand answers and grades.

It is an L2-regularised logistic regression that moves only the linear term's weights and the
network's last layer, going by each comment's strongest passage. Every row is held out once, to
compare and to calibrate: by thread or, where threads are few, by text.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from scipy.special import logit

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, Integers, sigmoid
from deadpan.features.state_dict import StateDict
from deadpan.model.bundle import Bundle, Calibration
from deadpan.model.evaluation.figures import Curve, resamples, score_levels
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.network import SARCASM
from deadpan.model.scorer import Scorer
from deadpan.model.threshold import threshold_for, threshold_for_precision
from deadpan.model.training.corpus import GRADE_TARGETS
from deadpan.model.training.logistic import PlattScaling, fit_logistic, fit_platt
from deadpan.model.utterance import UNSURE, Example, Utterance

FOLDS = 5
_NGRAM_PENALTY, _LAYER_PENALTY, _SLOPE_PENALTY = 0.3, 3.0, 1.0
_RESAMPLES = 1000
_FEWEST_LOW_SCORES = 50
_USUAL_PROBABILITY = 1.0, -3.2
_ANCHORS_COUNT_AS = 100
"""The unlabelled rows together hold the fit to the old scores as firmly as so many labels would."""
_KNOWN, _MARKED, _UNLABELLED = range(3)


class Tuned(NamedTuple):
    bundle: Bundle
    auc_before: float
    auc_after: float
    gain_error: float
    """The standard error of the difference between those two."""


@dataclass(frozen=True)
class Tuning:
    start: Bundle
    scorer_of: Callable[[Bundle], Scorer]
    output: int
    known: Sequence[Example]
    """One with a grade and a weight was chosen at random or for its score, and so calibrates."""
    marked: Sequence[Example]
    """Sarcastic, and chosen for it. They teach, and count in no figure."""
    unlabelled: Sequence[Example]
    """Drawn at random."""

    def run(self) -> Tuned:
        by_thread = len({example.thread for example in self.known}) >= 2 * FOLDS
        names = ((by_thread and e.thread) or e.utterance.cleaned.text for e in self._rows)
        folds = np.array([zlib.crc32(name.encode()) % FOLDS for name in names])
        after = np.empty(len(folds))
        for fold in np.unique(folds):
            held_out = np.flatnonzero(folds == fold)
            scorer = self.scorer_of(self._fit(folds != fold))
            after[held_out] = self._log_odds(scorer, [self._rows[n] for n in held_out.tolist()])

        labels = self._targets[self._sure] > 0.5
        levels = score_levels(self._odds[self._sure]), score_levels(after[self._sure])
        ones = np.ones(len(labels))

        def aucs(counts: Floats) -> list[float]:
            return [Curve.of(labels, ranks, counts).auc for ranks in levels]

        gains = [new - old for old, new in map(aucs, resamples(labels, ones, _RESAMPLES))]
        calibrations = self.start.manifest.calibrations
        calibrations[self.output] = self._calibrated(after)
        manifest = self.start.manifest.with_calibrations(calibrations)
        old, new = aucs(ones)
        return Tuned(Bundle(manifest, self._fit(folds >= 0).state), old, new, float(np.std(gains)))

    @cached_property
    def _rows(self) -> list[Example]:
        return [*self.known, *self.marked, *self.unlabelled]

    @cached_property
    def _kinds(self) -> Integers:
        sizes = list(map(len, (self.known, self.marked, self.unlabelled)))
        return np.repeat([_KNOWN, _MARKED, _UNLABELLED], sizes)

    @cached_property
    def _targets(self) -> Floats:
        """Those of the unlabelled rows mean nothing."""
        if self.output != SARCASM:
            return np.array([bool(example.hostile) for example in self._rows], float)
        return np.array(
            [e.label if e.grade is None else GRADE_TARGETS[e.grade] for e in self._rows]
        )

    @cached_property
    def _sure(self) -> Booleans:
        """The rows that count in a figure."""
        unsure = np.array([e.grade == UNSURE and self.output == SARCASM for e in self._rows])
        return np.asarray((self._kinds == _KNOWN) & ~unsure)

    @cached_property
    def _calibration(self) -> Calibration:
        return self.start.manifest.calibrations[self.output]

    @cached_property
    def _scorer(self) -> Scorer:
        return self.scorer_of(self.start)

    @cached_property
    def _odds(self) -> Floats:
        return self._log_odds(self._scorer, self._rows)

    @cached_property
    def _features(self) -> tuple[Floats, sparse.csr_array]:
        return self._scorer.linear_features([e.utterance for e in self._rows], self.output)

    def _log_odds(self, scorer: Scorer, examples: Sequence[Example]) -> Floats:
        """Without authors or subreddits, whose past among these chosen rows would be false."""
        said = [example.utterance for example in examples]
        rows = [Utterance(u.cleaned, parent=u.parent, is_reply=u.is_reply) for u in said]
        run = score_after(scorer, [], rows)
        if self.output == SARCASM:
            return np.asarray(logit(run.scores.clip(1e-9, 1 - 1e-9)))
        slope, offset = self._calibration.probability or _USUAL_PROBABILITY
        return np.asarray((logit(run.hostilities.clip(1e-9, 1 - 1e-9)) - offset) / slope)

    def _line(self, odds: Floats, targets: Floats, rows: Booleans) -> PlattScaling:
        prior = self._calibration.probability or _USUAL_PROBABILITY
        return fit_platt(odds[rows], targets[rows], np.ones(rows.sum()), prior)

    def _fit(self, used: Booleans) -> Bundle:
        kinds, unlabelled = self._kinds, self._kinds == _UNLABELLED
        slope, offset = self._line(self._odds, self._targets, used & (kinds == _KNOWN))
        logits = slope * self._odds + offset
        targets = np.where(unlabelled, sigmoid(logits), self._targets)
        # The unlabelled rows also stand against the marked ones, so they count as much as those.
        anchor_weight = min(1, (_ANCHORS_COUNT_AS + len(self.marked)) / max(1, unlabelled.sum()))
        weights = np.where(unlabelled, anchor_weight, 1.0) * used

        layer, ngrams = self._features
        usual = unlabelled if self.unlabelled else kinds >= 0
        centred = layer - layer[usual].mean(axis=0)
        spread = max(1e-6, float(np.linalg.norm(centred) / np.sqrt(len(layer))))
        columns = np.column_stack([kinds == _KNOWN, kinds != _KNOWN, self._odds, centred / spread])
        penalties = [0, 0, _SLOPE_PENALTY, *[_LAYER_PENALTY] * layer.shape[1]]
        penalties += [_NGRAM_PENALTY] * ngrams.shape[1]
        features = sparse.hstack([columns, ngrams]).tocsr()
        found, present = np.zeros(len(penalties)), np.unique(features.indices)
        found[present] = fit_logistic(
            features[:, present], targets, weights, np.array(penalties)[present], logits
        )

        changes = found[3:] / max(0.3, slope + found[2])  # On the scale of the scores.
        of_layer, of_ngrams = changes[: layer.shape[1]] / spread, changes[layer.shape[1] :]
        shift = float((layer[usual] @ of_layer + ngrams[usual] @ of_ngrams).mean())
        return self._with_changes(of_layer, of_ngrams, shift)

    def _with_changes(self, of_layer: Floats, of_ngrams: Floats, shift: float) -> Bundle:
        """Add these to a passage's log-odds, less `shift`, so that the usual score stays."""
        manifest, arrays = self.start.manifest, dict(self.start.state.arrays)
        share = manifest.recipe.reading.ngram_share if len(of_ngrams) else 0
        # The shift goes in the passage's bias, since its logit decides how passages are joined.
        changes: dict[str, Floats | float] = {
            "text.weight": of_layer / (1 - share),
            "text.bias": -shift / (1 - share),
        }
        if share:
            changes["ngrams.weights"] = of_ngrams / share
        for name, change in changes.items():
            changed = arrays[f"network.{name}"] = arrays[f"network.{name}"].copy()
            by_output = changed.reshape(len(changed), -1).T if "ngrams" in name else changed
            by_output[self.output] += change / self._calibration.weights[0]
        return Bundle(manifest, StateDict(arrays, self.start.state.values))

    def _calibrated(self, after: Floats) -> Calibration:
        """`after` is each row's log-odds from a fit that left it out."""
        labels, before = (self._targets > 0.5).astype(float), self._odds
        has_grade = np.array([e.grade is not None and e.weight > 0 for e in self._rows])
        graded, real = self._sure & has_grade, self._kinds != _MARKED
        low = before < logit(self._calibration.threshold) - 1
        if self._calibration.probability and low[real].mean() < 0.1:
            raise UserError(
                "Nearly all these comments scored high, so tuning on them alone would raise every "
                "probability: give other comments of yours with --stream. They need no grade."
            )

        # Answers on flags alone say nothing of other comments, and labels nothing of their rate.
        believed = self._calibration.probability
        if (graded & low).sum() >= _FEWEST_LOW_SCORES:
            believed = self._line(before, labels, graded)
        line = self._line(after, labels, graded if graded.any() else self._sure)
        probability = None
        if believed:  # The offset keeps the mean probability where the old scores put it.
            rate = sigmoid(believed[0] * before[real] + believed[1])
            ones, start = np.ones(real.sum()), line[0] * after[real]
            [offset] = fit_logistic(ones[:, None], rate, ones, np.zeros(1), start).tolist()
            probability = line[0], offset

        slope, offset = line if graded.any() else probability or line
        chances, scores = sigmoid(slope * after[real] + offset), sigmoid(after[real])
        wanted = self.start.manifest.recipe.grades.precision
        threshold = threshold_for_precision(scores, chances, chances, np.ones(len(scores)), wanted)
        # If there is none, it flags as many of these rows as the old threshold did.
        flagged = float((sigmoid(before[real]) >= self._calibration.threshold).mean())
        threshold = threshold or threshold_for(scores, flagged)
        return replace(self._calibration, probability=probability, threshold=threshold)
