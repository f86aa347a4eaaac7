"""One output's last step: from the text's logit and the context to a score and a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from deadpan.features.arrays import Floats, Integers, sigmoid
from deadpan.features.text.identity import names_a_group
from deadpan.model.bundle import Bundle, Calibration
from deadpan.model.context import Context
from deadpan.model.history import AUTHOR, CONVERSATION, FEATURES, SUBREDDIT, TextOnlyModel
from deadpan.model.utterance import Utterance

TERMS = "text", "author", "subreddit", "record", "conversation"
"""What a score's log-odds are the sum of."""
VECTOR_WEIGHTS = "network.context", "hostility"
"""For each output, where a bundle keeps its weights for the user's and the subreddit's vectors."""


class Signals(NamedTuple):
    """All that a head reads beside the text's logit. Each has a row for each comment."""

    texts: Sequence[str]
    user: Floats
    subreddit: Floats
    record: Floats
    history: Floats

    @classmethod
    def of(
        cls, batch: Sequence[Utterance], context: Context, text_only: TextOnlyModel | None
    ) -> Self:
        texts = [utterance.cleaned.text for utterance in batch]
        history = (
            text_only.features(batch, context) if text_only else np.zeros((len(batch), FEATURES))
        )
        return cls(texts, context.user, context.subreddit, context.record, history)

    def take(self, rows: Integers) -> "Signals":
        texts = [self.texts[row] for row in rows.tolist()]
        return Signals(
            texts, self.user[rows], self.subreddit[rows], self.record[rows], self.history[rows]
        )


@dataclass(frozen=True)
class Head:
    calibration: Calibration
    user: Floats
    """The weights for the user's vector, as `subreddit` is for the subreddit's."""
    subreddit: Floats
    record: float = 0.0

    def terms(self, logits: Floats, signals: Signals) -> Floats:
        """`[comments, TERMS]`, before the guard on words that name a group."""
        calibration = self.calibration
        of_text, of_user, of_subreddit, of_record = calibration.weights
        history = signals.history * (calibration.history or 0)
        user = of_user * _weighed(signals.user, self.user)
        subreddit = of_subreddit * _weighed(signals.subreddit, self.subreddit)
        cap = calibration.author_cap or np.inf
        return np.column_stack(
            [
                of_text * logits + calibration.bias,
                (user + history[:, AUTHOR].sum(axis=1)).clip(-cap, cap),
                subreddit + history[:, SUBREDDIT].sum(axis=1),
                of_record * self.record * signals.record,
                history[:, CONVERSATION].sum(axis=1),
            ]
        )

    def guarded_terms(self, logits: Floats, signals: Signals) -> Floats:
        """`terms`, scaled down where their sum is above zero and the comment names a group."""
        terms = self.terms(logits, signals)
        for row in np.flatnonzero(terms.sum(axis=1) > 0).tolist():
            if names_a_group(signals.texts[row]):
                terms[row] *= self.calibration.group_damping
        return terms

    def log_odds(self, logits: Floats, signals: Signals) -> Floats:
        return np.asarray(self.guarded_terms(logits, signals).sum(axis=1))

    def probabilities(self, log_odds: Floats) -> Floats:
        """NaN if the bundle has no calibration at the natural rate."""
        slope, offset = self.calibration.probability or (np.nan, np.nan)
        return sigmoid(slope * log_odds + offset)


def _weighed(vectors: Floats, weights: Floats) -> Floats:
    """Zero where the vectors weren't inferred, or have no weights."""
    return vectors @ weights if vectors.size and weights.size else np.zeros(len(vectors))


def load_heads(bundle: Bundle) -> list[Head]:
    """The head for sarcasm, then that for hostility if the bundle has one."""
    heads = []
    for calibration, place in zip(bundle.manifest.calibrations, VECTOR_WEIGHTS, strict=False):
        arrays = bundle.state.child(place).arrays
        user, subreddit = (arrays[kind].astype(np.float32) for kind in ("user", "subreddit"))
        heads.append(Head(calibration, user, subreddit, float(arrays.get("record", [0])[0])))
    return heads
