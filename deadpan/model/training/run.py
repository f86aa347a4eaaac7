"""Training, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch

from deadpan.features.arrays import Floats
from deadpan.features.identity import names_a_group
from deadpan.features.parts import Parts
from deadpan.model.bundle import Bundle, Manifest, load_bundle
from deadpan.model.devices import trains_reduced
from deadpan.model.network import Classifier
from deadpan.model.progress import in_batches
from deadpan.model.reading import read_comments
from deadpan.model.recipe import Recipe
from deadpan.model.scorer import Scorer
from deadpan.model.training.content_stages import file_stamp, start_content, with_word_width
from deadpan.model.training.context_stages import TrainedContext, replay_context, train_context
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.essays import Essay, train_personality
from deadpan.model.training.fitting import Fitting
from deadpan.model.training.screening import pair_with_screen
from deadpan.model.training.stages import Stages, fingerprint


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    parts: Parts
    validation_scores: Floats


@dataclass(frozen=True)
class Training:
    """A corpus and what goes with it. Any number of recipes can be trained on one."""

    corpus: Corpus
    stages: Stages
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    essays: Sequence[Essay] = ()
    """Without them, the shipped personality network is reused."""
    word_vectors: Path | None = None
    base_model: str | None = None
    start_from: Bundle | None = None
    """A bundle to fine-tune. Its vocabulary and its document models stay as they are."""

    def train(self, recipe: Recipe, teacher: Recipe | None = None) -> Trained:
        from deadpan.model.evaluation.figures import headline_figures
        from deadpan.model.training.calibration import calibrate

        if self.word_vectors:
            recipe = with_word_width(recipe, self.corpus, self.stages, self.word_vectors)
        context = self.context(recipe)
        inputs, fitted = self._fit(recipe, context, teacher)
        network = fitted.child("network")
        logits = self.stages.run(
            "validation", inputs, lambda: self._validate(network, recipe, context)
        ).arrays["logits"]
        labels = self.corpus.labels[self.corpus.validation]
        texts = (self.corpus.stream[row].cleaned.text for row in self.corpus.validation)
        naming = np.array([recipe.fitting.swap_identity_terms and names_a_group(t) for t in texts])
        calibration, scores = calibrate(logits, labels, naming, recipe.false_positive_rate)
        figures = {"validation": headline_figures(labels, scores, calibration.threshold)}
        manifest = Manifest(recipe=recipe, calibration=calibration, figures=figures)
        parts = Parts.nest(network=network, context=context.parts)
        if recipe.screen:
            slow = Scorer(Bundle(manifest, parts), self.device, base_model=self.base_model)
            screen, paired = pair_with_screen(
                load_bundle(recipe.screen), slow, self.corpus, context
            )
            figures["validation_screened"] = headline_figures(labels, paired, screen.threshold)
            manifest = msgspec.structs.replace(manifest, screen=screen, figures=figures)
        return Trained(manifest, parts, scores)

    def context(self, recipe: Recipe) -> TrainedContext:
        if self.start_from:
            parts = self.start_from.parts.child("context")
            context = replay_context(self.corpus, recipe, self.stages, parts)
        else:
            context = train_context(
                self.corpus, recipe, self.stages, lambda: self.personality(recipe)
            )
        if not recipe.context.authors_of_dated_rows:
            context.user[self.corpus.dated] = 0
            context.record[self.corpus.dated] = 0
        return context

    def personality(self, recipe: Recipe) -> Parts:
        if not self.essays:
            return load_bundle("cascade").parts.child("context.user.personality")
        inputs = (self.essays, recipe.seed)
        return self.stages.run("personality", inputs, lambda: train_personality(*inputs))

    def _fit(
        self, recipe: Recipe, context: TrainedContext, teacher: Recipe | None = None
    ) -> tuple[str, Parts]:
        """The fitted classifier, and the fingerprint of all that went into it."""
        taught_by, teacher_logits = None, None
        if teacher:
            teacher = msgspec.structs.replace(teacher, seed=recipe.seed)
            taught_by, taught = self._fit(teacher, self.context(teacher))
            teacher_logits = taught.arrays["run.first_sight"]
        start = self.start_from and self.start_from.id
        settings = (recipe.seed, recipe.content, recipe.context, recipe.fitting)
        inputs = fingerprint(
            (context.fingerprint, settings, start, taught_by, file_stamp(self.word_vectors))
        )
        checkpoint = self.stages.path("classifier", inputs).with_suffix(".checkpoint")

        def fit() -> Parts:
            network = self._start(recipe, context).to(self.device)
            return Fitting(network, self.corpus, context, recipe, teacher_logits).run(checkpoint)

        fitted = self.stages.run("classifier", inputs, fit)
        checkpoint.unlink(missing_ok=True)
        return inputs, fitted

    def _start(self, recipe: Recipe, context: TrainedContext) -> Classifier:
        torch.manual_seed(recipe.seed)
        if self.start_from:
            parts = self.start_from.parts.child("network")
            return Classifier.from_parts(parts, recipe.content, self.base_model)
        content = start_content(
            self.corpus, recipe, self.stages, self.word_vectors, self.base_model
        )
        return Classifier(content, context.user.shape[1], context.subreddit.shape[1])

    @torch.inference_mode()
    def _validate(self, parts: Parts, recipe: Recipe, context: TrainedContext) -> Parts:
        """`[rows, signals]` logits, from the weights as rounded for the bundle."""
        network = Classifier.from_parts(parts, recipe.content, self.base_model)
        rows = self.corpus.validation
        columns = context.user, context.subreddit, context.record
        terms = network.context_logits(*(torch.tensor(c[rows]).float() for c in columns))
        reduced = trains_reduced(recipe.fitting.precision, self.device)
        network.to(self.device).for_scoring(reduced=reduced)
        text = [
            read_comments(network, batch, reduced=reduced)
            for batch in in_batches([self.corpus.stream[row] for row in rows], "Validation")
        ]
        return Parts({"logits": np.column_stack([np.concatenate(text), terms.numpy()])})
