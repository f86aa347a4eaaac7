"""Training, stage by stage."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch

from deadpan.errors import UserError
from deadpan.features.identity import names_a_group, swap_identity_terms
from deadpan.features.parts import Parts
from deadpan.features.plain_text import plain_text
from deadpan.model.bundle import Bundle, Manifest, load_bundle
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.network import Classifier
from deadpan.model.recipe import ReadingSettings, Recipe
from deadpan.model.scorer import Scorer
from deadpan.model.threshold import rows_needed, threshold_for
from deadpan.model.training.content_stages import file_stamp, start_content, with_word_width
from deadpan.model.training.context_stages import TrainedContext, replay_context, train_context
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.essays import Essay, train_personality
from deadpan.model.training.fitting import Fitting
from deadpan.model.training.screening import pair_with_screen
from deadpan.model.training.stages import Stages, fingerprint
from deadpan.model.training.stream import Lessons, Stream, teach
from deadpan.model.training.validation import Trained as Trained
from deadpan.model.training.validation import Validation

log = logging.getLogger(__name__)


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
    stream: Stream | None = None
    """A raw dump, for a teacher to score and for setting the threshold."""
    int8: bool = False
    """Whether networks that only score, as a teacher does, multiply in 8 bits."""

    def train(self, recipe: Recipe, teacher: Recipe | None = None) -> Trained:
        from deadpan.model.evaluation.figures import headline_figures

        self._check_size(recipe.false_positive_rate)
        if self.word_vectors:
            recipe = with_word_width(recipe, self.corpus, self.stages, self.word_vectors)
        context = self.context(recipe)
        lessons = self._lessons(recipe)
        inputs, fitted = self._fit(recipe, context, teacher, lessons)
        network = fitted.child("network")
        network.arrays |= Parts.nest(ngrams=self._ngrams(recipe, lessons)).arrays
        validation = Validation(
            self.corpus, context, self.stages, self.device, self.base_model, self.int8
        )
        trained = validation.calibrate(recipe, network, inputs, self.start_from)
        if self.start_from and recipe.fitting.epochs:
            trained = validation.better_of(trained, self.start_from)
        manifest, parts, scores = trained.manifest, trained.parts, trained.validation_scores
        recipe, calibration = manifest.recipe, manifest.calibration

        labels = self.corpus.labels[self.corpus.validation]
        figures, screen = {}, None
        if self.stream:
            natural = score_after(self._scorer(manifest, parts), [], self.stream.validation).scores
            threshold = threshold_for(natural[~self.stream.labels], recipe.false_positive_rate)
            calibration = msgspec.structs.replace(calibration, threshold=threshold)
            figures["stream"] = headline_figures(self.stream.labels, natural, threshold)
        figures["validation"] = headline_figures(labels, scores, calibration.threshold)
        if recipe.screen:
            cheap, slow = load_bundle(recipe.screen), self._scorer(manifest, parts)
            screen, paired = pair_with_screen(cheap, slow, self.corpus, context, self.stream)
            name, truth = ("stream", self.stream.labels) if self.stream else ("validation", labels)
            figures[f"{name}_screened"] = headline_figures(truth, paired, screen.threshold)
        manifest = Manifest(recipe=recipe, calibration=calibration, screen=screen, figures=figures)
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

    def _check_size(self, false_positive_rate: float) -> None:
        sincere = int(np.sum(~self.corpus.labels[self.corpus.validation]))
        if self.stream:
            self.stream.check_size(false_positive_rate)
        elif sincere < rows_needed(false_positive_rate):
            log.warning(
                "The threshold will be rough: it is set on %d sincere rows, and one for %.2g%% "
                "false positives needs %d. Give more rows, or check it with deadpan calibrate.",
                sincere,
                100 * false_positive_rate,
                rows_needed(false_positive_rate),
            )

    def _scorer(self, manifest: Manifest, parts: Parts) -> Scorer:
        bundle = Bundle(manifest, parts)
        return Scorer(bundle, self.device, base_model=self.base_model, int8=self.int8)

    def _network(self, bundle: Bundle, reading: ReadingSettings) -> Classifier:
        """A finished bundle's classifier, ready to score."""
        parts, content = bundle.parts.child("network"), bundle.manifest.recipe.content
        network = Classifier.from_parts(parts, content, self.base_model, reading).to(self.device)
        network.for_scoring(reduced=False, int8=self.int8)
        return network

    def _lessons(self, recipe: Recipe) -> Lessons | None:
        if not recipe.stream.teacher:
            return None
        if not self.stream:
            raise UserError("The recipe has a teacher under [stream]: give a dump with --stream.")
        teacher, ranker = (
            load_bundle(recipe.stream.teacher),
            self.start_from or load_bundle("cascade"),
        )
        ranking = self._network(ranker, ranker.manifest.recipe.reading)
        texts = self.stream.choose_passages(ranking, recipe.stream, recipe.seed)
        return teach(teacher, lambda: self._network(teacher, recipe.reading), texts, self.stages)

    def _ngrams(self, recipe: Recipe, lessons: Lessons | None) -> Parts | None:
        """The linear term. Fine-tuning starts from the one that it is given."""
        from deadpan.model.training.ngram_fitting import fit_ngrams

        if not recipe.reading.ngram_share:
            return None
        given = self.start_from.parts.child("network.ngrams") if self.start_from else Parts()
        if given.arrays and not recipe.fitting.epochs:
            return given
        rows, texts = self.corpus.training, self.corpus.training_texts()
        targets, importance = self.corpus.labels[rows], self.corpus.balancing_weights[rows]
        if lessons:
            texts += lessons.texts
            targets = np.append(targets, 1 / (1 + np.exp(-lessons.logits)))
            importance = np.append(importance, np.full(len(lessons.texts), recipe.stream.weight))
        if recipe.fitting.swap_identity_terms:
            chance = random.Random(recipe.seed)
            texts = [swap_identity_terms(t, chance) if names_a_group(t) else t for t in texts]
        if recipe.reading.plain_text:
            texts = list(map(plain_text, texts))
        return fit_ngrams(texts, targets.astype(float), importance, given if given.arrays else None)

    def _fit(
        self,
        recipe: Recipe,
        context: TrainedContext,
        teacher: Recipe | None = None,
        lessons: Lessons | None = None,
    ) -> tuple[str, Parts]:
        """The fitted classifier, and the fingerprint of all that went into it."""
        if not recipe.fitting.epochs:
            if not self.start_from:
                raise UserError("With epochs = 0 there is no network: give one with --from.")
            inputs = fingerprint((context.fingerprint, self.start_from.id))
            kept = self.start_from.parts.child("network")
            kept.values |= self._start(recipe, context).content.values()
            return inputs, Parts.nest(network=kept)
        taught_by, teacher_logits = None, None
        if teacher:
            teacher = msgspec.structs.replace(teacher, seed=recipe.seed)
            taught_by, taught = self._fit(teacher, self.context(teacher))
            teacher_logits = taught.arrays["run.first_sight"]
        start = self.start_from and self.start_from.id
        settings = (recipe.seed, recipe.content, recipe.context, recipe.fitting, recipe.reading)
        learnt = lessons and (recipe.stream, lessons.logits.tobytes())
        inputs = fingerprint(
            (context.fingerprint, settings, start, taught_by, learnt, file_stamp(self.word_vectors))
        )
        checkpoint = self.stages.path("classifier", inputs).with_suffix(".checkpoint")

        def fit() -> Parts:
            network = self._start(recipe, context).to(self.device)
            return Fitting(network, self.corpus, context, recipe, teacher_logits, lessons).run(
                checkpoint
            )

        fitted = self.stages.run("classifier", inputs, fit)
        checkpoint.unlink(missing_ok=True)
        return inputs, fitted

    def _start(self, recipe: Recipe, context: TrainedContext) -> Classifier:
        torch.manual_seed(recipe.seed)
        if self.start_from:
            parts = self.start_from.parts.child("network")
            return Classifier.from_parts(parts, recipe.content, self.base_model, recipe.reading)
        content = start_content(
            self.corpus, recipe, self.stages, self.word_vectors, self.base_model
        )
        return Classifier(
            content, context.user.shape[1], context.subreddit.shape[1], recipe.reading
        )
