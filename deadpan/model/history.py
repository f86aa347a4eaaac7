"""What a comment's author, community and parent have said, by the words alone.

Each comment gets a probability for each output from the linear term, which sees no context.
Documents add those up. So a person's past is never made of scores that their past has raised.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deadpan.features.arrays import Floats, sigmoid
from deadpan.features.text.ngrams import NgramModel
from deadpan.features.users.documents import PROBABILITY_STEPS, TextProbabilities
from deadpan.model.bundle import Bundle, TextCalibration
from deadpan.model.context import Context
from deadpan.model.inference import linear_logits
from deadpan.model.recipe import ReadingSettings
from deadpan.model.utterance import Utterance

AUTHOR, SUBREDDIT, CONVERSATION = slice(0, 2), slice(2, 4), slice(4, 8)
"""The columns of `TextOnlyModel.features`."""
FEATURES = 8
# Each mean starts as if it held this many comments of the usual probability.
_AUTHOR_PRIOR, _SUBREDDIT_PRIOR, _PARENT_PRIOR = 3.0, 30.0, 0.5
_MOST_SUBREDDIT_SHIFT = 0.7  # No real community strays further, but a balanced data set does.
_CHARACTERS_READ = 600


@dataclass(frozen=True)
class TextOnlyModel:
    """Reads a text whole with the linear term, which is quick enough for every comment."""

    ngrams: NgramModel
    reading: ReadingSettings
    calibrations: Sequence[TextCalibration]

    def logits(self, texts: Sequence[str]) -> Floats:
        return linear_logits(self.ngrams, [text[:_CHARACTERS_READ] for text in texts], self.reading)

    def with_text_probabilities(self, batch: Sequence[Utterance]) -> list[Utterance]:
        """The same utterances, with their text-only probabilities and their parents'."""
        if not batch:
            return []
        texts = list({text for said in batch for text in (said.cleaned.text, said.parent or "")})
        slopes, offsets = np.transpose([(c.slope, c.offset) for c in self.calibrations])
        steps = PROBABILITY_STEPS * sigmoid(slopes * self.logits(texts) + offsets)
        found = map(TextProbabilities._make, steps.round().astype(int).tolist())
        of_text = dict(zip(texts, found, strict=True))
        return [
            replace(
                said,
                text_probabilities=of_text[said.cleaned.text],
                parent_probabilities=of_text[said.parent] if said.parent else None,
            )
            for said in batch
        ]

    def features(self, batch: Sequence[Utterance], context: Context) -> Floats:
        """`[comments, FEATURES]`. What is unknown is zero.

        The first six say how far the author, the subreddit and the parent stand from the usual, in
        sarcasm and in hostility. The last two say whether the comment answers another comment, and
        whether two people are trading replies.
        """
        known = (said.parent_probabilities for said in batch)
        parents = np.reshape([(1, *steps) if steps else (0, 0, 0) for steps in known], (-1, 3))
        subreddit = self._shift(context.subreddit_sums, _SUBREDDIT_PRIOR)
        return np.column_stack(
            [
                self._shift(context.author_sums, _AUTHOR_PRIOR),
                subreddit.clip(-_MOST_SUBREDDIT_SHIFT, _MOST_SUBREDDIT_SHIFT),
                self._shift(parents, _PARENT_PRIOR),
                [0 if said.is_reply is None else said.is_reply - 0.5 for said in batch],
                [said.trades_replies for said in batch],
            ]
        )

    def _shift(self, sums: Floats, prior: float) -> Floats:
        """The log of each mean over the usual one. A row of `sums` is a count, then two sums."""
        usual = [PROBABILITY_STEPS * calibration.mean for calibration in self.calibrations]
        return np.asarray(np.log((sums[:, 1:] / usual + prior) / (sums[:, :1] + prior)))


def load_text_only_model(bundle: Bundle) -> TextOnlyModel | None:
    """None for a bundle that makes no use of history."""
    manifest = bundle.manifest
    if not manifest.text_probability:
        return None
    ngrams = NgramModel(bundle.state.child("network.ngrams"))
    return TextOnlyModel(ngrams, manifest.recipe.reading, manifest.text_probability)
