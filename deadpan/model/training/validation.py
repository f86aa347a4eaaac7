"""What the held-out rows decide: a classifier's calibration, and whether tuning helped."""

import logging
from dataclasses import dataclass

import msgspec
import numpy as np
import torch

from deadpan.features.arrays import Booleans, Floats
from deadpan.features.identity import names_a_group
from deadpan.features.parts import Parts
from deadpan.model.bundle import Bundle, Manifest
from deadpan.model.devices import trains_reduced
from deadpan.model.network import Classifier
from deadpan.model.progress import in_batches
from deadpan.model.reading import read_comments
from deadpan.model.recipe import Recipe
from deadpan.model.training.context_stages import TrainedContext
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages, fingerprint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    parts: Parts
    validation_scores: Floats


@dataclass(frozen=True)
class Validation:
    corpus: Corpus
    context: TrainedContext
    stages: Stages
    device: torch.device
    base_model: str | None
    int8: bool

    def calibrate(
        self, recipe: Recipe, network: Parts, inputs: str, start: Bundle | None
    ) -> Trained:
        """`inputs` is the fingerprint of `network`, and `start` the bundle it was tuned from."""
        from deadpan.model.training.calibration import calibrate

        rows = self._rows(recipe, network, inputs)
        earlier = start.manifest.calibration if start else None
        calibration, scores = calibrate(*rows, recipe.false_positive_rate, earlier)
        parts = Parts.nest(network=network, context=self.context.parts)
        return Trained(Manifest(recipe=recipe, calibration=calibration), parts, scores)

    def _unchanged(self, start: Bundle, recipe: Recipe) -> Trained:
        """The starting bundle under the new name, with only its threshold set again."""
        from deadpan.model.training.calibration import with_threshold

        taken = ("name", "seed", "false_positive_rate", "screen", "screen_pass_rate")
        own = msgspec.structs.replace(
            start.manifest.recipe, **{n: getattr(recipe, n) for n in taken}
        )
        inputs = fingerprint((self.context.fingerprint, start.id))
        rows = self._rows(own, start.parts.child("network"), inputs)
        calibration, scores = with_threshold(
            start.manifest.calibration, *rows, own.false_positive_rate
        )
        return Trained(Manifest(recipe=own, calibration=calibration), start.parts, scores)

    def better_of(self, tuned: Trained, start: Bundle) -> Trained:
        """The tuned model, unless the one that it started from has the higher AUC."""
        from sklearn.metrics import roc_auc_score

        unchanged = self._unchanged(start, tuned.manifest.recipe)
        labels = self.corpus.labels[self.corpus.validation]
        new, old = (roc_auc_score(labels, t.validation_scores) for t in (tuned, unchanged))
        if new >= old:
            return tuned
        log.warning(
            "Fine-tuning lowered the AUC on held-out rows from %.3f to %.3f, so the bundle keeps "
            "the starting model, with a new threshold.",
            old,
            new,
        )
        return unchanged

    def _rows(
        self, recipe: Recipe, network: Parts, inputs: str
    ) -> tuple[Floats, Booleans, Booleans]:
        """Their logits, their labels, and whether each names a group."""
        logits = self.stages.run(
            "validation", (inputs, recipe.reading), lambda: self._logits(network, recipe)
        ).arrays["logits"]
        texts = (self.corpus.stream[row].cleaned.text for row in self.corpus.validation)
        naming = np.array([recipe.fitting.swap_identity_terms and names_a_group(t) for t in texts])
        return logits, self.corpus.labels[self.corpus.validation], naming

    @torch.inference_mode()
    def _logits(self, parts: Parts, recipe: Recipe) -> Parts:
        """`[rows, signals]` logits, from the weights as rounded for the bundle."""
        network = Classifier.from_parts(parts, recipe.content, self.base_model, recipe.reading)
        rows = self.corpus.validation
        columns = self.context.user, self.context.subreddit, self.context.record
        terms = network.context_logits(*(torch.tensor(c[rows]).float() for c in columns))
        reduced = not self.int8 and trains_reduced(recipe.fitting.precision, self.device)
        network.to(self.device).for_scoring(reduced=reduced, int8=self.int8)
        text = [
            read_comments(network, batch, reduced=reduced)
            for batch in in_batches([self.corpus.stream[row] for row in rows], "Validation")
        ]
        return Parts({"logits": np.column_stack([np.concatenate(text), terms.numpy()])})
