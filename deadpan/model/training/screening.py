"""Calibrating a slow bundle together with the quick one that chooses what it reads."""

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Floats
from deadpan.model.bundle import Bundle, Screen
from deadpan.model.context import Context, build_context
from deadpan.model.memory import MemoryDocuments
from deadpan.model.scorer import Scorer
from deadpan.model.threshold import threshold_for
from deadpan.model.training.context_stages import TrainedContext
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stream import Stream


def pair_with_screen(
    cheap: Bundle,
    slow: Scorer,
    corpus: Corpus,
    context: TrainedContext,
    stream: Stream | None = None,
) -> tuple[Screen, Floats]:
    """The screen, and the pair's scores on the validation rows: the stream's, if there is one."""
    recipe = slow.bundle.manifest.recipe
    theirs, ours = cheap.parts.child("context").arrays, context.parts.arrays
    # The pair builds context once, so both must embed documents in the same way.
    if theirs.keys() != ours.keys() or not all(np.array_equal(theirs[k], ours[k]) for k in ours):
        raise UserError(
            f"{cheap.id} was trained on other rows or with other document settings, so it can't "
            "screen for this bundle: remove screen from the recipe."
        )
    scorer = Scorer(cheap)
    if stream:
        batch, sincere = stream.validation, ~stream.labels
        known = build_context(batch, MemoryDocuments(scorer.embedders), scorer.embedders)
    else:
        rows = corpus.validation
        batch, sincere = [corpus.stream[row] for row in rows], ~corpus.labels[rows]
        user, subreddit, record = (
            column[rows].astype(np.float32)
            for column in (context.user, context.subreddit, context.record)
        )
        known = Context(user, subreddit, record, [], [], {})
    paired = scorer.judge(batch, known, np.ones(len(batch), bool), scorer.read(batch))
    cutoff = threshold_for(paired.scores[sincere], recipe.screen_pass_rate)
    slow.overrule(scorer, batch, paired, paired.scores >= cutoff)
    threshold = threshold_for(paired.scores[sincere], recipe.false_positive_rate)
    return Screen(cheap.manifest.recipe.name, cheap.id, cutoff, threshold), paired.scores
