"""Training, stage by stage."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from deadpan.errors import UserError
from deadpan.features.arrays import Floats
from deadpan.features.state_dict import StateDict
from deadpan.features.text.ngrams import NgramModel
from deadpan.model.bundle import Bundle, load_bundle
from deadpan.model.devices import supports_int8
from deadpan.model.inference import infer_comments, infer_texts, linear_logits
from deadpan.model.network import Classifier, build_content
from deadpan.model.progress import in_batches
from deadpan.model.recipe import Recipe, shape
from deadpan.model.training.batches import Batches
from deadpan.model.training.content_stages import file_stamp, start_content, with_word_width
from deadpan.model.training.context_stages import TrainedContext, replay_context, train_context
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.essays import Essay, train_personality
from deadpan.model.training.fitting import Fitting, training_reading
from deadpan.model.training.ngram_fitting import fit_ngrams
from deadpan.model.training.stages import Stages, fingerprint
from deadpan.model.training.teacher import TeacherLabels, choose_passages, label_passages
from deadpan.model.training.validation import Validation
from deadpan.model.utterance import Example, Utterance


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
    dump: Sequence[Example] = ()
    """Comments in order of time: for a teacher to score, and as the graded rows' context."""

    def train(self, recipe: Recipe) -> Bundle:
        start = self.start_from and self.start_from.manifest.recipe
        if start and not recipe.fitting.new_network and shape(recipe) != shape(start):
            raise UserError(
                f"The recipe's [content] is not that of {start.name}: copy it from that bundle's "
                "manifest.json, or set new_network under [fitting]."
            )
        if self.word_vectors:
            recipe = with_word_width(recipe, self.corpus, self.stages, self.word_vectors)
        context = self.context(recipe)
        teacher = self._teacher_labels(recipe)
        ngrams = self._ngrams(recipe, teacher)
        network = self._fit(recipe, context, teacher, ngrams)
        network.arrays |= StateDict.nest(ngrams=ngrams).arrays

        validation = Validation(self.corpus, context, self.dump, self._read)
        earlier = self.start_from.manifest.calibration if self.start_from else None
        state = StateDict.nest(network=network, context=context.state)
        bundle = validation.calibrate(recipe, state, earlier)
        return (
            validation.with_screen(bundle, load_bundle(recipe.screen)) if recipe.screen else bundle
        )

    def context(self, recipe: Recipe) -> TrainedContext:
        if self.start_from:
            state = self.start_from.state.child("context")
            # Grades weigh the vectors after the fit, so the fit needn't wait for them.
            embedders = StateDict() if self.corpus.graded.any() else state
            context = replay_context(self.corpus.stream, recipe, self.stages, embedders)
            context = dataclasses.replace(context, state=state)
        else:
            context = train_context(
                self.corpus, recipe, self.stages, lambda: self.personality(recipe)
            )
        if not recipe.context.authors_of_dated_rows:
            context.user[self.corpus.dated] = 0
            context.record[self.corpus.dated] = 0
        return context

    def personality(self, recipe: Recipe) -> StateDict:
        if not self.essays:
            return load_bundle("cascade").state.child("context.user.personality")
        inputs = (self.essays, recipe.seed)
        return self.stages.run("personality", inputs, lambda: train_personality(*inputs))

    def _teacher_labels(self, recipe: Recipe) -> TeacherLabels | None:
        if not recipe.stream.teacher:
            return None
        if not self.dump:
            raise UserError("The recipe has a teacher under [stream]: give a dump with --stream.")
        teacher = load_bundle(recipe.stream.teacher)
        weights, outputs = teacher.state.child("network"), self.corpus.outputs
        if "ngrams.keys" not in weights.arrays or len(weights.arrays["text.bias"]) < outputs:
            raise UserError(
                f"{teacher.id} lacks a linear term or an output for hostility: use another teacher."
            )
        ranker = NgramModel(weights.child("ngrams"))
        network = cache(lambda: self._scoring_network(teacher.manifest.recipe, weights))

        def rank(texts: Sequence[str]) -> Floats:
            return np.asarray(linear_logits(ranker, texts, teacher.manifest.recipe.reading).max(1))

        def read(texts: Sequence[str]) -> Floats:
            encoded = network().encode_all(texts, [None] * len(texts))
            return infer_texts(network(), encoded, reduced=self._on_gpu)

        if not (texts := choose_passages(self.dump, self.corpus, recipe, rank)):
            raise UserError("The dump has no comment for the teacher to score: give a larger one.")
        labels = label_passages(_weights_id(weights.child("content")), read, texts, self.stages)
        return labels._replace(logits=labels.logits[:, :outputs])

    def _ngrams(self, recipe: Recipe, teacher: TeacherLabels | None) -> StateDict | None:
        if not recipe.reading.ngram_share:
            return None
        inputs = self._inputs(recipe, teacher)
        return self.stages.run("ngrams", inputs, lambda: fit_ngrams(self.corpus, recipe, teacher))

    def _fit(
        self,
        recipe: Recipe,
        context: TrainedContext,
        teacher: TeacherLabels | None,
        ngrams: StateDict | None,
    ) -> StateDict:
        vectors = (context.user.size or context.subreddit.size) and context.fingerprint
        inputs = (vectors, self._inputs(recipe, teacher), file_stamp(self.word_vectors))
        checkpoint = self.stages.path("classifier", inputs).with_suffix(".checkpoint")

        def fit() -> StateDict:
            network = self._start(recipe, context).to(self.device)
            network.ngrams = NgramModel(ngrams) if ngrams else None  # It picks the passages.
            batches = Batches(network, self.corpus, recipe, teacher)
            return Fitting(network, batches, context, recipe).run(checkpoint)

        fitted = self.stages.run("classifier", inputs, fit)
        checkpoint.unlink(missing_ok=True)
        return fitted

    def _inputs(self, recipe: Recipe, teacher: TeacherLabels | None) -> str:
        """The fingerprint of what a fit learns from, and how."""
        # No fit reads these three settings. They get fixed values here, so that changing one of
        # them in a recipe doesn't repeat the fit.
        reading = replace(training_reading(recipe), ngram_share=0.5, int8=False)
        grades = replace(recipe.grades, precision=0.5)
        tables = recipe.content, recipe.context, recipe.fitting, reading, grades
        taught = teacher and (recipe.stream, teacher.logits.tobytes())
        start = self.start_from and self.start_from.id
        return fingerprint((self.corpus.fingerprint, recipe.seed, tables, taught, start))

    def _start(self, recipe: Recipe, context: TrainedContext) -> Classifier:
        torch.manual_seed(recipe.seed)
        kept = None if recipe.fitting.new_network else self.start_from
        given = kept.state.child("network") if kept else StateDict()
        if kept:
            content = build_content(recipe.content, given.values, self.base_model)
        else:
            content = start_content(
                self.corpus, recipe, self.stages, self.word_vectors, self.base_model
            )
        widths = context.user.shape[1], context.subreddit.shape[1]
        network = Classifier(content, *widths, recipe.reading, self.corpus.outputs)
        if kept:
            for name, weights in network.named_parameters():
                if name.startswith(("text.", "context.")):  # A new output starts at zero.
                    old = given.arrays[name]
                    zeros = np.zeros((len(weights), *old.shape[1:]))
                    given.arrays[name] = np.concatenate([old, zeros])[: len(weights)]
            given.load_into(network)
        return network

    def _read(self, recipe: Recipe, weights: StateDict, rows: Sequence[Utterance]) -> Floats:
        """Each row's text logits. It is a stage, so no network reads the same rows twice."""

        def read() -> StateDict:
            network = self._scoring_network(recipe, weights)
            batches = in_batches(rows, "Validation")
            logits = [infer_comments(network, b, reduced=self._on_gpu).logits for b in batches]
            return StateDict({"logits": np.concatenate(logits)})

        texts = [(row.cleaned.masked, row.parent) for row in rows]
        ids = [_weights_id(weights.child(name)) for name in ("content", "text", "ngrams")]
        inputs = ids, recipe.content, recipe.reading, texts
        return self.stages.run("validation", inputs, read).arrays["logits"]

    def _scoring_network(self, recipe: Recipe, weights: StateDict) -> Classifier:
        network = Classifier.from_state(weights, recipe, self.base_model)
        int8 = recipe.reading.int8 and supports_int8(self.device)
        network.to(self.device).for_scoring(reduced=self._on_gpu, int8=int8)
        return network

    @property
    def _on_gpu(self) -> bool:
        return self.device.type == "cuda"


def _weights_id(state: StateDict) -> str:
    return fingerprint({name: array.tobytes() for name, array in state.arrays.items()})
