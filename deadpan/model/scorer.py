"""A bundle, ready to score."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats
from deadpan.features.text.identity import names_a_group
from deadpan.features.text.language import load_identifier
from deadpan.features.text.passages import Passage
from deadpan.features.text.tokens import token_codes
from deadpan.features.threads import thread_pool
from deadpan.features.users.documents import Kind
from deadpan.model.bundle import Bundle, load_bundle, load_screen
from deadpan.model.context import Context, build_context
from deadpan.model.devices import choose_device, supports_int8
from deadpan.model.documents import Documents, MemoryDocuments
from deadpan.model.embedder import load_embedders
from deadpan.model.network import Classifier
from deadpan.model.reading import Readings, read_by_passage, read_passages
from deadpan.model.utterance import Utterance

log = logging.getLogger(__name__)
Precision = Literal["auto", "float32", "half", "int8"]


@dataclass(frozen=True)
class Scores:
    scores: Floats
    terms: Floats
    """`[comments, signals]`: what each signal added to the log-odds."""
    context: Context
    probabilities: Floats
    """NaN where the bundle has no calibration at the natural rate."""
    strongest: Mapping[int, Passage] = field(default_factory=dict)
    """By row, the passage that the scorer's `first_reader` found the most sarcastic."""


class Scorer:
    """With `screened`, the bundle reads only the comments that pass its screen's cutoff."""

    def __init__(
        self,
        bundle: Bundle,
        device: torch.device | None = None,
        *,
        reduced: bool = False,
        screened: bool = False,
        base_model: str | None = None,
        int8: bool = False,
    ) -> None:
        recipe = bundle.manifest.recipe
        self.bundle = bundle
        self.device = device or torch.device("cpu")
        self.id = bundle.id
        self.threshold = bundle.manifest.calibration.threshold
        self._reduced = reduced
        self._remake = partial(
            Scorer,
            bundle,
            device,
            reduced=reduced,
            screened=screened,
            base_model=base_model,
            int8=int8,
        )
        self._network = Classifier.from_parts(
            bundle.parts.child("network"), recipe.content, base_model, recipe.reading
        ).to(self.device)
        self._network.for_scoring(reduced=reduced, int8=int8)
        self._network.context.cpu()  # Three dot products aren't worth sending the vectors over.
        self.slow = self._network.content.slow
        self.reads_parent = self._network.content.reads_parent
        self._readings: dict[tuple[str, str | None], tuple[float, Passage]] | None = None
        self._screen: Scorer | None = None
        if screened:
            self._use_screen()
        weighed = {*self._network.weighed_vectors, *self.first_reader._network.weighed_vectors}
        self.embedders = load_embedders(bundle.parts.child("context"), recipe.documents, weighed)
        """Only those whose vectors can change a score, since inferring one is slow."""

    @property
    def reach(self) -> dict[Kind, int]:
        return {kind: embedder.window.reach for kind, embedder in self.embedders.items()}

    def infer_all_vectors(self) -> None:
        """From now on infer those too that the bundle gives no weight. No score changes."""
        documents = self.bundle.manifest.recipe.documents
        self.embedders = load_embedders(self.bundle.parts.child("context"), documents)

    def __reduce__(self) -> tuple[Callable[[], "Scorer"], tuple[()]]:
        """Compiled tables and packed weights can't be pickled, so a copy builds them again."""
        return self._remake, ()

    def _use_screen(self) -> None:
        cheap, screen = load_screen(self.bundle), self.bundle.manifest.screen
        assert screen
        if not cheap:
            log.warning(
                "%s is no longer shipped, so %s runs unscreened, which is slower. To screen it "
                "again, fine-tune today's accurate.",
                screen.bundle_id,
                self.id,
            )
            return
        self._screen, self._cutoff = Scorer(cheap, self.device), screen.cutoff
        self.id, self.threshold = f"{self.id}+{screen.name}", screen.threshold

    @property
    def first_reader(self) -> "Scorer":
        """The scorer that reads every comment: this one, or its screen."""
        return self._screen or self

    def score(
        self, batch: Sequence[Utterance], documents: Documents, only: Booleans | None = None
    ) -> Scores:
        """Score in order, each comment with those before it as context. Changes nothing.

        Rows outside `only` still give context, but their own scores mean nothing.
        """
        only = np.ones(len(batch), bool) if only is None else only
        # Text and context need nothing of each other, so one is read while the other is fetched.
        reading = thread_pool("text").submit(self.first_reader._read, list(compress(batch, only)))
        try:
            context = build_context(batch, documents, self.embedders)
        finally:  # After an outage too, or a retry would share the tokenizer with this reading.
            logits, strongest = reading.result()
        scores = self.first_reader._join(batch, context, only, logits)
        if self._screen:
            passed = only & (scores.scores >= self._cutoff)
            readings = self._read(list(compress(batch, passed))).logits
            ours = self._join(batch, scores.context, passed, readings)
            scores.scores[passed], scores.terms[passed] = ours.scores[passed], ours.terms[passed]
            scores.probabilities[passed] = ours.probabilities[passed]
        rows = np.flatnonzero(only).tolist()
        return replace(scores, strongest=dict(zip(rows, strongest, strict=True)))

    def score_and_remember(
        self, batch: Sequence[Utterance], documents: MemoryDocuments, only: Booleans | None = None
    ) -> Scores:
        scores = self.score(batch, documents, only)
        documents.add(batch)
        documents.keep(scores.context.snapshots)
        return scores

    def _join(
        self, batch: Sequence[Utterance], context: Context, only: Booleans, readings: Floats
    ) -> Scores:
        """Join the context with the text logits of the rows in `only`."""
        terms = np.column_stack([np.zeros(len(batch)), self._context_terms(context)])
        terms[only, 0] = readings
        if not np.isfinite(terms).all():
            raise UserError(
                f"{self.id} gave a score that is not a number, so the batch was left untouched: "
                "try --device cpu and DEADPAN_PRECISION=float32, or train the bundle again."
            )
        calibration = self.bundle.manifest.calibration
        for row in np.flatnonzero(only & (terms.sum(axis=1) > 0)).tolist():
            if names_a_group(batch[row].cleaned.text):
                terms[row] *= calibration.group_damping
        odds = terms.sum(axis=1)
        probabilities = np.full(len(batch), np.nan)
        if calibration.probability:
            slope, offset = calibration.probability
            probabilities = _sigmoid(slope * odds + offset)
        return Scores(_sigmoid(odds), terms, context, probabilities)

    def read_passages(self, texts: Sequence[str], parents: Sequence[str | None]) -> Floats:
        """The log-odds, with no context, of one or more cleaned texts that each fit a passage."""
        counts = np.ones(len(texts), int)
        logits = read_passages(self._network, texts, parents, counts, reduced=self._reduced)
        return self._calibrated(logits)

    def strongest_passage(self, utterance: Utterance) -> Passage:
        return self._read([utterance]).strongest[0]

    def linear_features(self, batch: Sequence[Utterance]) -> tuple[Floats, Any]:
        """For each strongest passage: the last layer's inputs, and a sparse row of its n-grams."""
        from scipy.sparse import csr_array

        network = self._network
        texts = network.spelt([passage.text for passage in self._read(batch).strongest])
        encoded = network.encode_spelt(texts, [utterance.parent for utterance in batch])
        with torch.inference_mode():
            parts = [network.content(encoded[n : n + 32]) for n in range(0, len(encoded), 32)]
        layer = torch.cat(parts).float().cpu().numpy()
        if not network.ngrams:
            return layer, csr_array((len(batch), 0))
        rows, columns, values = network.ngrams.features(token_codes(texts))
        return layer, csr_array((values, (rows, columns)), (len(batch), len(network.ngrams.keys)))

    def remember_readings(self) -> None:
        """From now on read each text once, for scoring the same rows after several histories."""
        self._readings = self._readings or {}

    def _read(self, batch: Sequence[Utterance]) -> Readings:
        if (known := self._readings) is None:
            logits, strongest = read_by_passage(self._network, batch, reduced=self._reduced)
            return Readings(self._calibrated(logits), strongest)
        keys = [(utterance.cleaned.masked, utterance.parent) for utterance in batch]
        unread = {key: u for key, u in zip(keys, batch, strict=True) if key not in known}
        fresh = read_by_passage(self._network, list(unread.values()), reduced=self._reduced)
        for key, logit, passage in zip(unread, fresh.logits.tolist(), fresh.strongest, strict=True):
            known[key] = logit, passage
        logits = np.array([known[key][0] for key in keys])
        return Readings(self._calibrated(logits), [known[key][1] for key in keys])

    def _calibrated(self, logits: Floats) -> Floats:
        calibration = self.bundle.manifest.calibration
        return logits * calibration.weights[0] + calibration.bias

    @torch.inference_mode()
    def _context_terms(self, context: Context) -> Floats:
        columns = context.user, context.subreddit, context.record
        logits = self._network.context_logits(*map(torch.from_numpy, columns))
        return np.asarray(logits.numpy() * self.bundle.manifest.calibration.weights[1:])


def _sigmoid(odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def open_scorer(
    model: str | Path,
    device: str = "auto",
    *,
    precision: Precision = "auto",
    screened: bool = False,
    base_model: str | None = None,
) -> Scorer:
    """Load a bundle, by its name or folder, onto a device."""
    if precision not in get_args(Precision):
        known = ", ".join(get_args(Precision))
        raise UserError(f"There is no precision {precision!r}: give one of {known}.")
    bundle, chosen = load_bundle(model), choose_device(str(device))
    if precision == "auto" and bundle.manifest.recipe.reading.int8 and supports_int8(chosen):
        precision = "int8"
    if precision == "auto":
        precision = "half" if chosen.type == "cuda" else "float32"
    if precision == "int8" and not supports_int8(chosen):
        raise UserError("int8 is for an x86 CPU: use --device cpu there, or another precision.")
    identifier = load_identifier()
    # Building a network draws random weights, which must not move the caller's generator.
    with torch.random.fork_rng(devices=[]):
        scorer = Scorer(
            bundle,
            chosen,
            reduced=precision == "half",
            int8=precision == "int8",
            screened=screened,
            base_model=base_model,
        )
    identifier.result()  # Or the first flag would wait for it, and a forked child for ever.
    return scorer
