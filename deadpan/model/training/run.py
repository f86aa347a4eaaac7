"""Training, stage by stage."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from deadpan.errors import UserError
from deadpan.features.arrays import Floats, Integers
from deadpan.features.networks.pretrained import PretrainedSettings
from deadpan.features.parts import Parts
from deadpan.features.text.cleaning import plain_text
from deadpan.features.text.ngrams import NgramModel
from deadpan.features.text.tokens import token_codes
from deadpan.model.bundle import Bundle, load_bundle
from deadpan.model.devices import supports_int8
from deadpan.model.network import Classifier
from deadpan.model.progress import in_batches
from deadpan.model.reading import read_by_passage, read_texts
from deadpan.model.recipe import Recipe
from deadpan.model.training.batches import Batches
from deadpan.model.training.content_stages import file_stamp, start_content, with_word_width
from deadpan.model.training.context_stages import TrainedContext, replay_context, train_context
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.essays import Essay, train_personality
from deadpan.model.training.fitting import Fitting
from deadpan.model.training.ngram_fitting import fit_ngrams
from deadpan.model.training.stages import Stages, fingerprint
from deadpan.model.training.stream import Stream, TeacherLabels, label_passages
from deadpan.model.training.validation import HeldOut, Validation
from deadpan.model.utterance import Utterance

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
    """A bundle to fine-tune. Its document models stay. So does its vocabulary, by default."""
    stream: Stream | None = None
    """A raw dump, for a teacher to score and for the context of graded rows that it holds."""

    def train(self, recipe: Recipe) -> Bundle:
        """Raises `UserError` if fine-tuning gives a model worse than the one it started from."""
        if self.stream and not self.corpus.graded.any():
            self.stream.check_size(recipe.false_positive_rate)
        if self.word_vectors:
            recipe = with_word_width(recipe, self.corpus, self.stages, self.word_vectors)
        context = self.context(recipe)
        teacher = self._teacher_labels(recipe)
        network = self._fit(recipe, context, teacher)
        network.arrays |= Parts.nest(ngrams=self._ngrams(recipe, teacher)).arrays

        validation = self._validation(recipe, context)
        earlier = self.start_from.manifest.calibration if self.start_from else None
        parts = Parts.nest(network=network, context=context.parts)
        bundle = validation.calibrate(recipe, parts, earlier)
        if self.start_from and recipe.fitting.epochs and not recipe.fitting.new_network:
            _check_gain(validation, self.start_from, bundle)
        figures, screen = validation.figures(bundle), None
        if recipe.screen:
            screen, figures["screened"] = validation.pair(bundle, load_bundle(recipe.screen))
        return Bundle(replace(bundle.manifest, screen=screen, figures=figures), bundle.parts)

    def context(self, recipe: Recipe) -> TrainedContext:
        if self.start_from:
            parts = self.start_from.parts.child("context")
            context = replay_context(self.corpus.stream, recipe, self.stages, parts)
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

    def _teacher_labels(self, recipe: Recipe) -> TeacherLabels | None:
        if not recipe.stream.teacher:
            return None
        if not self.stream:
            raise UserError("The recipe has a teacher under [stream]: give a dump with --stream.")
        teacher = load_bundle(recipe.stream.teacher)
        weights = teacher.parts.child("network")
        if "ngrams.keys" not in weights.arrays:
            raise UserError(
                f"{teacher.id} has no linear term to choose passages with: use another."
            )
        ranker = NgramModel(weights.child("ngrams"))
        network = cache(lambda: self._scoring_network(teacher.manifest.recipe, weights))

        def rank(texts: Sequence[str]) -> Floats:
            return ranker.logits(token_codes(list(map(plain_text, texts))))

        def read(texts: Sequence[str], parents: Sequence[str | None]) -> Floats:
            return read_texts(network(), network().encode_all(texts, parents), reduced=self._on_gpu)

        rows = self.corpus.training[~self.corpus.graded[self.corpus.training]]
        drawn = np.random.default_rng(recipe.seed).permutation(rows)[: recipe.stream.labelled_rows]
        labelled = [self.corpus.stream[row] for row in drawn]
        passages = self.stream.choose_passages(rank, recipe)
        passages |= {utterance.cleaned.text: utterance.parent for utterance in labelled}
        if not isinstance(recipe.content, PretrainedSettings):  # Only that network reads parents.
            passages = dict.fromkeys(passages)
        return label_passages(_weights_id(weights.child("content")), read, passages, self.stages)

    def _ngrams(self, recipe: Recipe, teacher: TeacherLabels | None) -> Parts | None:
        """The linear term. Fine-tuning starts from the given one, unless a teacher replaces it."""
        if not recipe.reading.ngram_share:
            return None
        given = self.start_from.parts.child("network.ngrams") if self.start_from else Parts()
        if given.arrays and not recipe.fitting.epochs:
            return given
        earlier = given if given.arrays and not teacher else None
        inputs = self._inputs(recipe, teacher)
        return self.stages.run(
            "ngrams", inputs, lambda: fit_ngrams(self.corpus, recipe, teacher, earlier)
        )

    def _fit(self, recipe: Recipe, context: TrainedContext, teacher: TeacherLabels | None) -> Parts:
        if not recipe.fitting.epochs:
            if not self.start_from or recipe.fitting.new_network:
                raise UserError(
                    "With epochs = 0 there is no network: give one with --from, and leave "
                    "new_network out of the recipe."
                )
            kept = self.start_from.parts.child("network")
            kept.values |= self._start(recipe, context).content.values()
            return kept
        inputs = (context.fingerprint, self._inputs(recipe, teacher), file_stamp(self.word_vectors))
        checkpoint = self.stages.path("classifier", inputs).with_suffix(".checkpoint")

        def fit() -> Parts:
            network = self._start(recipe, context).to(self.device)
            batches = Batches(network, self.corpus, recipe, teacher)
            return Fitting(network, batches, context, recipe).run(checkpoint)

        fitted = self.stages.run("classifier", inputs, fit)
        checkpoint.unlink(missing_ok=True)
        return fitted

    def _inputs(self, recipe: Recipe, teacher: TeacherLabels | None) -> str:
        """The fingerprint of what a fit learns from, and how."""
        tables = recipe.content, recipe.context, recipe.fitting, recipe.reading, recipe.grades
        taught = teacher and (recipe.stream, teacher.logits.tobytes())
        start = self.start_from and self.start_from.id
        return fingerprint((self.corpus.fingerprint, recipe.seed, tables, taught, start))

    def _start(self, recipe: Recipe, context: TrainedContext) -> Classifier:
        torch.manual_seed(recipe.seed)
        given = self.start_from.parts.child("network") if self.start_from else Parts()
        if given.arrays and not recipe.fitting.new_network:
            return Classifier.from_parts(given, recipe.content, self.base_model, recipe.reading)
        content = start_content(
            self.corpus, recipe, self.stages, self.word_vectors, self.base_model
        )
        widths = context.user.shape[1], context.subreddit.shape[1]
        network = Classifier(content, *widths, recipe.reading)
        if "ngrams.keys" in given.arrays:  # It chooses the passages that the fit reads.
            network.ngrams = NgramModel(given.child("ngrams"))
        return network

    def _validation(self, recipe: Recipe, context: TrainedContext) -> Validation:
        corpus, stream = self.corpus, self.stream

        def held_out(rows: Integers) -> HeldOut | None:
            if len(set(corpus.labels[rows])) < 2:
                return None
            return HeldOut.of([corpus.examples[row] for row in rows], context, rows)

        rows = corpus.validation
        labelled, graded = held_out(rows[~corpus.graded[rows]]), held_out(rows[corpus.graded[rows]])
        if not (labelled or graded):
            raise UserError("The held-out rows don't include both labels: give more rows.")
        markers = None
        if stream:
            markers = HeldOut.of(stream.validation, context, np.full(len(stream.validation), -1))
        if stream and graded:
            # Graded rows are a sample, and often no random one. The dump has their true past.
            places = {comment.id: row for row, comment in enumerate(stream.comments) if comment.id}
            rows = np.array([places.get(example.id or "", -1) for example in graded.examples])
            if (rows >= 0).any():
                utterances = [comment.utterance for comment in stream.comments]
                in_order = replay_context(utterances, recipe, self.stages, context.parts)
                graded = HeldOut.of(graded.examples, in_order, rows)
        return Validation(self._read, labelled, graded, markers)

    def _read(self, recipe: Recipe, weights: Parts, rows: Sequence[Utterance]) -> Floats:
        """Each row's text logit. It is a stage, so no network reads the same rows twice."""

        def read() -> Parts:
            network = self._scoring_network(recipe, weights)
            batches = in_batches(rows, "Validation")
            logits = [read_by_passage(network, b, reduced=self._on_gpu).logits for b in batches]
            return Parts({"logits": np.concatenate(logits)})

        texts = [(row.cleaned.masked, row.parent) for row in rows]
        own = [_weights_id(weights.child(name)) for name in ("content", "text", "ngrams")]
        inputs = own, recipe.content, recipe.reading, texts
        return self.stages.run("validation", inputs, read).arrays["logits"]

    def _scoring_network(self, recipe: Recipe, weights: Parts) -> Classifier:
        network = Classifier.from_parts(weights, recipe.content, self.base_model, recipe.reading)
        int8 = recipe.reading.int8 and supports_int8(self.device)
        network.to(self.device).for_scoring(reduced=self._on_gpu, int8=int8)
        return network

    @property
    def _on_gpu(self) -> bool:
        return self.device.type == "cuda"


def _weights_id(parts: Parts) -> str:
    return fingerprint({name: array.tobytes() for name, array in parts.arrays.items()})


def _check_gain(validation: Validation, start: Bundle, tuned: Bundle) -> None:
    rows = validation.graded or validation.labelled
    assert rows
    before, after = (
        roc_auc_score(rows.labels, validation.log_odds(bundle, rows), sample_weight=rows.weights)
        for bundle in (start, tuned)
    )
    if after < before:
        raise UserError(
            f"Fine-tuning lowered the AUC on held-out rows from {before:.3f} to {after:.3f}, so no "
            f"bundle was written: go on using {start.id}, or give more rows."
        )
    log.info("Fine-tuning took the AUC on held-out rows from %.3f to %.3f.", before, after)
