"""A bundle, ready to score."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, Integers, sigmoid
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
from deadpan.model.head import TERMS, Signals, load_heads
from deadpan.model.history import load_text_only_model
from deadpan.model.inference import CommentLogits, blend, infer_comments, infer_passages
from deadpan.model.network import HOSTILITY, SARCASM, Classifier, normalised
from deadpan.model.utterance import Utterance

log = logging.getLogger(__name__)
Precision = Literal["auto", "float32", "half", "int8"]
_HISTORY_AT_ONCE = 5000


@dataclass(frozen=True)
class Scores:
    scores: Floats
    terms: Floats
    """`[comments, TERMS]`: what each added to the log-odds of the score."""
    probabilities: Floats
    """NaN where the bundle has no calibration at the natural rate."""
    hostilities: Floats
    """NaN where the bundle has no output for hostility."""
    context: Context
    utterances: Sequence[Utterance]
    """The batch, as it is to join the documents."""
    strongest: Mapping[int, Passage]
    """By row, the passage that the scorer's `first_stage` found the most sarcastic."""


class Scorer:
    """With `screened`, the bundle reads only the comments that pass one of its screen's cutoffs."""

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
        weights = bundle.state.child("network")
        self._network = Classifier.from_state(weights, recipe, base_model).to(self.device)
        self._network.for_scoring(reduced=reduced, int8=int8)
        self.heads = load_heads(bundle)
        self.slow = self._network.content.slow
        self._cached_logits: dict[tuple[str, str | None], tuple[Floats, Passage]] | None = None
        self._screen: Scorer | None = None
        if screened:
            self._use_screen()
        first_bundle = self.first_stage.bundle
        self._text_only = load_text_only_model(bundle) or load_text_only_model(first_bundle)
        self.reads_parent = self._network.content.reads_parent or self._text_only is not None
        heads = [*self.heads, *self.first_stage.heads]
        kinds = [k for k in ("user", "subreddit") if any(getattr(h, k).any() for h in heads)]
        self.embedders = load_embedders(bundle.state.child("context"), recipe.documents, kinds)
        """Only those whose vectors can change a score, since inferring one is slow."""

    @property
    def reach(self) -> dict[Kind, int]:
        return {kind: embedder.window.reach for kind, embedder in self.embedders.items()}

    def infer_all_vectors(self) -> None:
        """From now on infer those too that the bundle gives no weight. No score changes."""
        documents = self.bundle.manifest.recipe.documents
        self.embedders = load_embedders(self.bundle.state.child("context"), documents)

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
        self._screen = Scorer(cheap, self.device)
        self._cutoffs = screen.cutoff, screen.hostility_cutoff or np.inf
        self._shares = np.array(screen.shares[: len(self.heads)])
        self.id, self.threshold = f"{self.id}+{screen.name}", screen.threshold

    @property
    def first_stage(self) -> "Scorer":
        """The scorer that reads every comment: this one, or its screen."""
        return self._screen or self

    def score(
        self,
        batch: Sequence[Utterance],
        documents: Documents,
        only: Booleans | None = None,
        most_overdue: int | None = None,
    ) -> Scores:
        """Score in order, each comment with those before it as context. Changes nothing.

        Rows outside `only` still give context, but their own scores mean nothing. `most_overdue`
        is as for `build_context`.
        """
        rows = np.arange(len(batch)) if only is None else np.flatnonzero(only)
        first = self.first_stage
        # Text and context need nothing of each other, so one is read while the other is fetched.
        inferring = thread_pool("text").submit(first._infer, [batch[row] for row in rows.tolist()])
        try:
            batch = self.with_text_probabilities(batch)
            context = build_context(batch, documents, self.embedders, most_overdue)
        finally:  # After an outage too, or a retry would share the tokenizer with this thread.
            logits, strongest = inferring.result()

        signals = Signals.of(batch, context, self._text_only)
        terms = np.zeros((len(batch), len(TERMS)))
        probabilities = np.full((2, len(batch)), np.nan)

        def apply_heads(scorer: Scorer, rows: Integers, logits: Floats) -> list[Floats]:
            """Fill in these rows, and return their scores for each output."""
            scores, of_rows = [], signals.take(rows)
            for output, head in enumerate(scorer.heads[: len(self.heads)]):
                found = self._finite(head.guarded_terms(logits[:, output], of_rows))
                if output == SARCASM:
                    terms[rows] = found
                probabilities[output, rows] = head.probabilities(found.sum(axis=1))
                scores.append(sigmoid(found.sum(axis=1)))
            return scores

        first_scores = apply_heads(first, rows, logits)
        if self._screen:
            passes = np.any(list(map(np.greater_equal, first_scores, self._cutoffs)), axis=0)
            slow = self._infer([batch[row] for row in rows[passes].tolist()]).logits
            outputs = len(self.heads)
            blended = blend(slow[:, :outputs], logits[passes, :outputs], self._shares)
            apply_heads(self, rows[passes], blended)
        return Scores(
            sigmoid(terms.sum(axis=1)),
            terms,
            probabilities[SARCASM],
            probabilities[HOSTILITY],
            context,
            batch,
            dict(zip(rows.tolist(), strongest, strict=True)),
        )

    def with_text_probabilities(self, batch: Sequence[Utterance]) -> Sequence[Utterance]:
        """The utterances as they are to join the documents. It is far quicker than scoring."""
        return self._text_only.with_text_probabilities(batch) if self._text_only else batch

    def remember(self, history: Iterable[Utterance]) -> MemoryDocuments:
        """New documents that hold `history`."""
        documents, remaining = MemoryDocuments(self.embedders), iter(history)
        while batch := list(islice(remaining, _HISTORY_AT_ONCE)):
            documents.add(self.with_text_probabilities(batch))
        return documents

    def score_and_remember(self, batch: Sequence[Utterance], documents: MemoryDocuments) -> Scores:
        scores = self.score(batch, documents)
        documents.add(scores.utterances)
        documents.keep(scores.context.snapshots)
        return scores

    def _finite(self, terms: Floats) -> Floats:
        if not np.isfinite(terms).all():
            raise UserError(
                f"{self.id} gave a score that is not a number, so the batch was left untouched: "
                "try --device cpu and DEADPAN_PRECISION=float32, or train the bundle again."
            )
        return terms

    def infer_passages(self, texts: Sequence[str], parents: Sequence[str | None]) -> Floats:
        """The log-odds of sarcasm, with no context, of cleaned texts that each fit a passage."""
        counts, calibration = np.ones(len(texts), int), self.bundle.manifest.calibration
        logits = infer_passages(self._network, texts, parents, counts, reduced=self._reduced)
        return logits[:, SARCASM] * calibration.weights[0] + calibration.bias

    def strongest_passage(self, utterance: Utterance) -> Passage:
        return self._infer([utterance]).strongest[0]

    def linear_features(self, batch: Sequence[Utterance], output: int) -> tuple[Floats, Any]:
        """For each strongest passage: the last layer's inputs, and a sparse row of its n-grams."""
        from scipy.sparse import csr_array

        network = self._network
        inferred = infer_comments(network, batch, reduced=self._reduced, output=output)
        texts = [passage.text for passage in inferred.strongest]
        encoded = network.encode_all(texts, [utterance.parent for utterance in batch])
        with torch.inference_mode():
            batches = [network.content(encoded[n : n + 32]) for n in range(0, len(encoded), 32)]
        layer = torch.cat(batches).float().cpu().numpy()
        if not network.ngrams:
            return layer, csr_array((len(batch), 0))
        codes = token_codes(normalised(texts, network.reading))
        rows, columns, values = network.ngrams.features(codes)
        return layer, csr_array((values, (rows, columns)), (len(batch), len(network.ngrams.keys)))

    def cache_logits(self) -> None:
        """From now on read each text once, for scoring the same rows after several histories."""
        self._cached_logits = self._cached_logits or {}

    def _infer(self, batch: Sequence[Utterance]) -> CommentLogits:
        if (known := self._cached_logits) is None or not batch:
            return infer_comments(self._network, batch, reduced=self._reduced)
        keys = [(utterance.cleaned.masked, utterance.parent) for utterance in batch]
        unread = {key: u for key, u in zip(keys, batch, strict=True) if key not in known}
        fresh = infer_comments(self._network, list(unread.values()), reduced=self._reduced)
        known |= zip(unread, zip(fresh.logits, fresh.strongest, strict=True), strict=True)
        return CommentLogits(
            np.array([known[key][0] for key in keys]), [known[key][1] for key in keys]
        )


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
