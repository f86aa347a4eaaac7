"""What held-out rows decide: each output's head, the threshold, and a screen's cutoffs."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, sigmoid
from deadpan.features.state_dict import StateDict
from deadpan.features.text.ngrams import NgramModel
from deadpan.model.bundle import Bundle, Calibration, Manifest, Screen, TextCalibration
from deadpan.model.context import build_context
from deadpan.model.documents import MemoryDocuments
from deadpan.model.embedder import load_embedders
from deadpan.model.evaluation.figures import Figures, headline_figures
from deadpan.model.head import VECTOR_WEIGHTS, Head, Signals, load_heads
from deadpan.model.history import FEATURES, TextOnlyModel, load_text_only_model
from deadpan.model.inference import blend
from deadpan.model.network import HOSTILITY, SARCASM
from deadpan.model.progress import in_batches
from deadpan.model.recipe import Recipe
from deadpan.model.threshold import rows_needed, threshold_for, threshold_for_precision
from deadpan.model.training import calibration
from deadpan.model.training.calibration import HeldOut
from deadpan.model.training.context_stages import TrainedContext
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.logistic import fit_platt
from deadpan.model.utterance import Example, Utterance

log = logging.getLogger(__name__)
_UNCALIBRATED = Calibration((1.0, 1.0, 1.0, 1.0), bias=0.0, threshold=1.0)


@dataclass(frozen=True)
class Validation:
    corpus: Corpus
    context: TrainedContext
    dump: Sequence[Example]
    read: Callable[[Recipe, StateDict, Sequence[Utterance]], Floats]
    """Gives a network's `[rows, outputs]` logits."""

    def calibrate(self, recipe: Recipe, state: StateDict, earlier: Calibration | None) -> Bundle:
        """`earlier` belongs to the bundle that these weights were fine-tuned from."""
        of_text = self._text_calibrations(recipe, state)
        manifest = Manifest(recipe=recipe, calibration=_UNCALIBRATED, text_probability=of_text)
        fitted = Bundle(manifest, state)
        labelled, graded = self.labelled(fitted), self.graded(fitted)
        if not (labelled or graded):
            raise UserError("The held-out rows don't include both labels: give more rows.")

        [start] = load_heads(fitted)
        heads = [_fit_head(start, labelled, graded[SARCASM] if graded else None, recipe, earlier)]
        if len(graded) > HOSTILITY:
            start = Head(_UNCALIBRATED, np.zeros(0), np.zeros(0))
            heads.append(_fit_head(start, None, graded[HOSTILITY], recipe, None))

        arrays = dict(state.arrays)
        for head, place in zip(heads, VECTOR_WEIGHTS, strict=False):
            arrays |= {f"{place}.user": head.user, f"{place}.subreddit": head.subreddit}
        figures = {"validation": _figures(heads[SARCASM], labelled)} if labelled else {}
        for name, head, rows in zip(("graded", "hostility"), heads, graded, strict=False):
            figures[name] = _figures(head, rows)
        manifest = replace(
            manifest.with_calibrations([h.calibration for h in heads]), figures=figures
        )
        return Bundle(manifest, StateDict(arrays, state.values))

    def with_screen(self, bundle: Bundle, cheap: Bundle) -> Bundle:
        """Set the cutoffs from which `bundle` overrules `cheap`, and measure the two together."""
        if cheap.embedders_id != bundle.embedders_id:  # The pair builds context only once.
            raise UserError(
                f"{cheap.id} was trained on other rows or with other document settings, so it "
                "can't screen for this bundle: remove screen from the recipe."
            )
        recipe, heads, cheap_heads = bundle.manifest.recipe, load_heads(bundle), load_heads(cheap)
        if len(cheap_heads) < len(heads):
            raise UserError(f"{cheap.id} gives no hostility: name another screen in the recipe.")
        ours, theirs = (
            self.graded(one) or list(filter(None, [self.labelled(one)])) for one in (bundle, cheap)
        )
        cutoffs, passed = [], np.zeros(len(ours[SARCASM].labels), bool)
        for head, rows in zip(cheap_heads[: len(heads)], theirs, strict=False):
            scores, negative = sigmoid(rows.log_odds(head)), ~rows.labels & (rows.weights > 0)
            cutoff = threshold_for(
                scores[negative], recipe.screen_pass_rate, rows.weights[negative]
            )
            cutoffs.append(cutoff)
            passed |= scores >= cutoff

        rows, cheap_rows = ours[SARCASM], theirs[SARCASM]
        logits = blend(rows.logits, cheap_rows.logits, recipe.screen_shares[SARCASM])
        blended = heads[SARCASM].log_odds(logits, rows.signals)
        odds = np.where(passed, blended, cheap_rows.log_odds(cheap_heads[SARCASM]))
        threshold = _threshold(heads[SARCASM], odds, rows, recipe)
        screen = Screen(
            name=cheap.manifest.recipe.name,
            bundle_id=cheap.id,
            cutoff=cutoffs[SARCASM],
            threshold=threshold,
            hostility_cutoff=cutoffs[HOSTILITY] if len(cutoffs) > HOSTILITY else None,
            shares=recipe.screen_shares,
        )
        together = headline_figures(rows.labels, sigmoid(odds), threshold, rows.weights)
        figures = bundle.manifest.figures | {"screened": together}
        return Bundle(replace(bundle.manifest, screen=screen, figures=figures), bundle.state)

    def labelled(self, bundle: Bundle) -> HeldOut | None:
        """The held-out rows that have a label, with the context that the fit gave them."""
        corpus, context = self.corpus, self.context
        rows = corpus.validation[~corpus.graded[corpus.validation]]
        if len(set(corpus.labels[rows])) < 2:
            return None
        utterances = [corpus.stream[row] for row in rows]
        # With grades, the vectors are weighed on those alone, at the natural rate.
        width = 0 if corpus.graded.any() else None
        signals = Signals(
            [utterance.cleaned.text for utterance in utterances],
            context.user[rows, :width].astype(np.float32),
            context.subreddit[rows, :width].astype(np.float32),
            context.record[rows].astype(np.float32),
            np.zeros((len(rows), FEATURES)),
        )
        logits = self.read(bundle.manifest.recipe, bundle.state.child("network"), utterances)
        return HeldOut(logits[:, SARCASM], signals, corpus.labels[rows], np.ones(len(rows)))

    def graded(self, bundle: Bundle) -> list[HeldOut]:
        """The held-out graded rows for each output. One whose truth is unknown weighs nothing."""
        truths = self._truths()
        if not truths:
            return []
        utterances, signals = self._replay(bundle)
        logits = self.read(bundle.manifest.recipe, bundle.state.child("network"), utterances)
        return [
            HeldOut(column, signals, *truth)
            for column, truth in zip(logits.T, truths, strict=False)
        ]

    @property
    def _graded_rows(self) -> list[int]:
        rows = self.corpus.validation
        return list(rows[self.corpus.graded[rows]].tolist())

    def _truths(self) -> list[tuple[Booleans, Floats]]:
        """Each output's labels and weights, or nothing if the graded rows lack a class."""
        corpus, rows = self.corpus, self._graded_rows
        if len(set(corpus.labels[rows])) < 2:
            return []
        weights = np.array([corpus.examples[row].weight for row in rows])
        hostile = corpus.hostile[rows]
        truths = [(corpus.labels[rows], weights), (hostile == 1, weights * ~np.isnan(hostile))]
        return truths[: corpus.outputs]

    def _text_calibrations(self, recipe: Recipe, state: StateDict) -> tuple[TextCalibration, ...]:
        """Platt scaling for the text-only probabilities. They need both outputs."""
        ngrams, truths = state.child("network.ngrams"), self._truths()
        if not ngrams.arrays or len(truths) <= HOSTILITY:
            return ()
        texts = [self.corpus.stream[row].cleaned.text for row in self._graded_rows]
        logits = TextOnlyModel(NgramModel(ngrams), recipe.reading, ()).logits(texts)
        found = []
        for column, (labels, weights) in zip(logits.T, truths, strict=True):
            rate = float(np.average(labels, weights=weights))
            found.append(TextCalibration(*fit_platt(column, labels, weights), rate))
        return tuple(found)

    def _replay(self, bundle: Bundle) -> tuple[list[Utterance], Signals]:
        """The held-out graded rows, with the context that a worker would have given them.

        Graded rows are a sample, and often no random one. The dump has their true past.
        """
        rows = self._graded_rows
        examples = [self.corpus.examples[row] for row in rows]
        stream, places = self.corpus.stream, rows
        in_dump = {comment.id: place for place, comment in enumerate(self.dump) if comment.id}
        if any(example.id in in_dump for example in examples):
            stream, places = [comment.utterance for comment in self.dump], []
            for example in examples:
                places.append(in_dump.get(example.id or "", len(stream)))
                if places[-1] == len(stream):
                    stream.append(
                        Utterance(example.utterance.cleaned, parent=example.utterance.parent)
                    )
        wanted = [stream[place] for place in places]
        # Other people's comments in other communities change nothing, and replaying takes time.
        keys = {key for utterance in wanted for key in utterance.keys[1:]}
        related = {place for place, said in enumerate(stream) if not keys.isdisjoint(said.keys)}
        kept = np.array(sorted(related.union(places)))
        signals = replay_signals([stream[place] for place in kept], bundle)
        return wanted, signals.take(kept.searchsorted(places))


def replay_signals(stream: Sequence[Utterance], bundle: Bundle) -> Signals:
    """Every row's context, built as a worker would build it."""
    embedders = load_embedders(bundle.state.child("context"), bundle.manifest.recipe.documents)
    text_only, documents = load_text_only_model(bundle), MemoryDocuments(embedders)
    columns = defaultdict(list)
    for batch in in_batches(stream, "Context"):
        batch = text_only.with_text_probabilities(batch) if text_only else batch
        context = build_context(batch, documents, embedders)
        documents.add(batch)
        documents.keep(context.snapshots)
        for name, column in Signals.of(batch, context, text_only)._asdict().items():
            columns[name].append(column)
    texts = [text for some in columns.pop("texts") for text in some]
    return Signals(texts, **{name: np.concatenate(some) for name, some in columns.items()})


def _fit_head(
    head: Head,
    labelled: HeldOut | None,
    graded: HeldOut | None,
    recipe: Recipe,
    earlier: Calibration | None,
) -> Head:
    """Labels set the scale of a score, and grades all that depends on the natural rate."""
    kinds = [rows for rows in (labelled, graded) if rows]
    if graded:
        head = Head(head.calibration, np.zeros(0), np.zeros(0), head.record)
    head = calibration.with_scale(head, kinds[0], earlier)
    if graded:
        head = calibration.with_context(head, graded)
    if recipe.fitting.swap_identity_terms:
        weakest = earlier.group_damping if earlier else 1.0
        head = calibration.with_damping(head, kinds, recipe.false_positive_rate, weakest)
    if graded:
        head = calibration.with_probability(head, graded)
    threshold = _threshold(head, kinds[-1].log_odds(head), kinds[-1], recipe)
    return calibration.recalibrated(head, threshold=threshold)


def _threshold(head: Head, odds: Floats, rows: HeldOut, recipe: Recipe) -> float:
    scores, rate = sigmoid(odds), recipe.false_positive_rate
    if head.calibration.probability:
        wanted, chances = recipe.grades.precision, head.probabilities(odds)
        if found := threshold_for_precision(scores, chances, rows.labels, rows.weights, wanted):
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


def _figures(head: Head, rows: HeldOut) -> Figures:
    scores = sigmoid(rows.log_odds(head))
    return headline_figures(rows.labels, scores, head.calibration.threshold, rows.weights)
