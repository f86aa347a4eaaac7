"""What held-out rows decide: a classifier's calibration, its threshold, and its screen's cutoff."""

import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.features.parts import Parts
from deadpan.features.text.identity import names_a_group
from deadpan.model.bundle import Bundle, Calibration, Manifest, Screen
from deadpan.model.evaluation.figures import Figures, headline_figures
from deadpan.model.recipe import Recipe
from deadpan.model.threshold import rows_needed, threshold_for, threshold_for_precision
from deadpan.model.training.calibration import (
    fit_damping,
    fit_probability,
    fit_scores,
    fit_vector_weights,
)
from deadpan.model.training.context_stages import TrainedContext
from deadpan.model.utterance import Example, Utterance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """Rows that no fit has seen, with the context of each."""

    examples: Sequence[Example]
    user: Floats
    subreddit: Floats
    record: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], context: TrainedContext, rows: Integers) -> Self:
        """`rows` says where each example lies in `context`. One at -1 has no context."""
        known = rows >= 0
        user, subreddit = (
            np.where(known[:, None], vectors[rows], 0).astype(float)
            for vectors in (context.user, context.subreddit)
        )
        return cls(examples, user, subreddit, np.where(known, context.record[rows], 0.0))

    @cached_property
    def labels(self) -> Booleans:
        return np.array([example.label for example in self.examples])

    @cached_property
    def weights(self) -> Floats:
        return np.array([example.weight for example in self.examples])

    @cached_property
    def naming(self) -> Booleans:
        """Whether each names a group of people."""
        return np.array([names_a_group(e.utterance.cleaned.text) for e in self.examples])

    @cached_property
    def threads(self) -> Integers:
        """A number for each row's thread. A row with none is a thread by itself."""
        names = (e.thread or e.utterance.cleaned.text for e in self.examples)
        return np.array([zlib.crc32(name.encode()) for name in names])


@dataclass(frozen=True)
class Validation:
    """There are `labelled` rows or `graded` ones, or both."""

    read: Callable[[Recipe, Parts, Sequence[Utterance]], Floats]
    """Gives a network's text logit for each utterance."""
    labelled: HeldOut | None
    graded: HeldOut | None
    stream: HeldOut | None
    """Comments of a raw dump, labelled by their markers."""

    @property
    def natural(self) -> HeldOut:
        """The rows that are most like live comments, on which thresholds are set."""
        rows = self.graded or self.stream or self.labelled
        assert rows
        return rows

    def calibrate(self, recipe: Recipe, parts: Parts, earlier: Calibration | None) -> Bundle:
        """`earlier` belongs to the bundle that these parts were fine-tuned from."""
        rows = self.labelled or self.natural
        logits = self._logits(recipe, parts, rows)
        if self.graded:  # Then the vectors are weighed below, at the natural rate.
            logits[:, 1:3] = 0
        calibration = fit_scores(logits, rows.labels, rows.weights, earlier)
        bundle = Bundle(Manifest(recipe=recipe, calibration=calibration), parts)
        if self.graded:
            bundle = self._with_vector_weights(bundle, self.graded)
        if recipe.fitting.swap_identity_terms:
            bundle = _recalibrated(bundle, group_damping=self._damping(bundle, earlier))
        if self.graded:
            odds = self.log_odds(bundle, self.graded)
            probability = fit_probability(odds, self.graded.labels, self.graded.weights)
            bundle = _recalibrated(bundle, probability=probability)
        threshold = self._threshold(bundle, expit(self.log_odds(bundle, self.natural)))
        return _recalibrated(bundle, threshold=threshold)

    def figures(self, bundle: Bundle) -> dict[str, Figures]:
        """For the manifest."""
        named = {"validation": self.labelled, "graded": self.graded, "stream": self.stream}
        threshold = bundle.manifest.calibration.threshold
        return {
            name: headline_figures(r.labels, expit(self.log_odds(bundle, r)), threshold, r.weights)
            for name, r in named.items()
            if r
        }

    def pair(self, bundle: Bundle, cheap: Bundle) -> tuple[Screen, Figures]:
        """Set the cutoff from which `bundle` overrules `cheap`, and measure the two together."""
        recipe, rows = bundle.manifest.recipe, self.natural
        if cheap.embedders_id != bundle.embedders_id:  # The pair builds context only once.
            raise UserError(
                f"{cheap.id} was trained on other rows or with other document settings, so it "
                "can't screen for this bundle: remove screen from the recipe."
            )
        theirs, ours = (expit(self.log_odds(one, rows)) for one in (cheap, bundle))
        sincere = ~rows.labels
        cutoff = threshold_for(theirs[sincere], recipe.screen_pass_rate, rows.weights[sincere])
        scores = np.where(theirs >= cutoff, ours, theirs)
        threshold = self._threshold(bundle, scores)
        screen = Screen(cheap.manifest.recipe.name, cheap.id, cutoff, threshold)
        return screen, headline_figures(rows.labels, scores, threshold, rows.weights)

    def log_odds(self, bundle: Bundle, rows: HeldOut) -> Floats:
        """Those of the scores that a `Scorer` would give."""
        calibration = bundle.manifest.calibration
        logits = self._logits(bundle.manifest.recipe, bundle.parts, rows)
        odds: Floats = logits @ np.array(calibration.weights) + calibration.bias
        return np.where(rows.naming & (odds > 0), odds * calibration.group_damping, odds)

    def _logits(self, recipe: Recipe, parts: Parts, rows: HeldOut) -> Floats:
        """`[rows, signals]`, from the weights as rounded for the bundle."""
        network = parts.child("network")
        weights = network.child("context").arrays
        text = self.read(recipe, network, [example.utterance for example in rows.examples])
        user, subreddit = rows.user @ weights["user"], rows.subreddit @ weights["subreddit"]
        return np.column_stack([text, user, subreddit, rows.record * weights["record"]])

    def _with_vector_weights(self, bundle: Bundle, rows: HeldOut) -> Bundle:
        text, _, _, record = bundle.manifest.calibration.weights
        odds = self.log_odds(_recalibrated(bundle, weights=(text, 0, 0, record)), rows)
        arrays = dict(bundle.parts.arrays)
        for name, vectors in (("subreddit", rows.subreddit), ("user", rows.user)):
            found = fit_vector_weights(odds, vectors, rows.labels, rows.weights, rows.threads)
            arrays[f"network.context.{name}"] = found.astype(np.float16)
            odds = odds + vectors @ found
        fitted = Bundle(bundle.manifest, Parts(arrays, bundle.parts.values))
        return _recalibrated(fitted, weights=(text, 1.0, 1.0, record))

    def _damping(self, bundle: Bundle, earlier: Calibration | None) -> float:
        """The strongest that any kind of row calls for. It is never weaker than the earlier one."""
        rate = bundle.manifest.recipe.false_positive_rate
        found = [earlier.group_damping if earlier else 1.0]
        for rows in filter(None, (self.labelled, self.graded)):
            sincere = ~rows.labels
            odds = self.log_odds(bundle, rows)[sincere]
            found.append(fit_damping(odds, rows.naming[sincere], rows.weights[sincere], rate))
        return min(found)

    def _threshold(self, bundle: Bundle, scores: Floats) -> float:
        recipe, probability = bundle.manifest.recipe, bundle.manifest.calibration.probability
        rows, rate = self.natural, recipe.false_positive_rate
        if probability:
            wanted = recipe.grades.precision
            # Or many sure flags would make room for some that are nearly sure to be wrong.
            likely = expit(probability[0] * logit(scores) + probability[1]) >= wanted / 2
            given = scores[likely], rows.labels[likely], rows.weights[likely]
            if found := threshold_for_precision(*given, wanted):
                return found
            log.warning(
                "At no threshold are %.0f%% of the held-out flags right, so it is set for %.2g%% "
                "false positives instead. More grades would help.",
                100 * wanted,
                100 * rate,
            )
        sincere = ~rows.labels
        if sincere.sum() < rows_needed(rate):
            log.warning(
                "The threshold will be rough: it is set on %d sincere rows, and one for %.2g%% "
                "false positives needs %d. Give more rows, or check it with deadpan calibrate.",
                sincere.sum(),
                100 * rate,
                rows_needed(rate),
            )
        return threshold_for(scores[sincere], rate, rows.weights[sincere])


def _recalibrated(bundle: Bundle, **changes: object) -> Bundle:
    calibration = replace(bundle.manifest.calibration, **changes)
    return Bundle(replace(bundle.manifest, calibration=calibration), bundle.parts)
