"""Calibrating a slow bundle together with the quick one that chooses what it reads."""

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Floats
from deadpan.model.bundle import Bundle, Screen
from deadpan.model.context import Context
from deadpan.model.scorer import Scorer
from deadpan.model.threshold import threshold_for
from deadpan.model.training.context_stages import TrainedContext
from deadpan.model.training.corpus import Corpus


def pair_with_screen(
    cheap: Bundle, slow: Scorer, corpus: Corpus, context: TrainedContext
) -> tuple[Screen, Floats]:
    """The screen, and the pair's scores on the validation rows."""
    recipe = slow.bundle.manifest.recipe
    theirs, ours = cheap.parts.child("context").arrays, context.parts.arrays
    # The pair builds context once, so both must embed documents in the same way.
    if theirs.keys() != ours.keys() or not all(np.array_equal(theirs[k], ours[k]) for k in ours):
        raise UserError(
            f"{cheap.id} was trained on other rows or with other document settings, so it can't "
            "screen for this bundle: remove screen from the recipe."
        )
    rows = corpus.validation
    user, subreddit, record = (
        column[rows].astype(np.float32)
        for column in (context.user, context.subreddit, context.record)
    )
    scorer, batch = Scorer(cheap), [corpus.stream[row] for row in rows]
    known = Context(user, subreddit, record, [], [], {})
    paired = scorer.judge(batch, known, np.ones(len(rows), bool), scorer.read(batch))
    sincere = ~corpus.labels[rows]
    cutoff = threshold_for(paired.scores[sincere], recipe.screen_pass_rate)
    slow.overrule(scorer, batch, paired, paired.scores >= cutoff)
    threshold = threshold_for(paired.scores[sincere], recipe.false_positive_rate)
    return Screen(cheap.manifest.recipe.name, cheap.id, cutoff, threshold), paired.scores
