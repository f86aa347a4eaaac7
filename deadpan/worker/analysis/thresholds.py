"""A threshold for each subreddit, from the share of its comments that moderators want flagged."""

import json
import logging
import math
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from deadpan.errors import UserError
from deadpan.messages.names import shown_name
from deadpan.model.threshold import threshold_for
from deadpan.worker.analysis.advice import InForce
from deadpan.worker.analysis.answers import FEWEST_ANSWERS
from deadpan.worker.analysis.quality import Quality, stored_quality
from deadpan.worker.config.detector import load_detector, load_scorer
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import last_model, stored_scores

log = logging.getLogger(__name__)
_FEWEST_FLAGS = 5


class Suggestion(msgspec.Struct):
    subreddit: str
    model: str
    threshold: float
    comments: int
    flag_rate: float


def scores_by_subreddit(
    database: Database, filters: Filters, rescore_with: Settings | None
) -> tuple[str, Mapping[str, Sequence[float]]]:
    """The scores of one model: that of the settings if given, else the last one used."""
    scores: dict[str, array[float]] = defaultdict(lambda: array("d"))
    if rescore_with:
        from deadpan.worker.analysis.rescore import rescore_stored

        detector = load_detector(rescore_with, Policies(threshold=1))
        for changes in rescore_stored(database, detector, filters):
            for change in changes:
                scores[change.after.subreddit_key or ""].append(change.after.score)
        return detector.scorer.id, scores

    model = last_model(database, filters) or ""
    for subreddit_key, score in stored_scores(database, filters, model):
        scores[subreddit_key or ""].append(score)
    return model, scores


def suggest(model: str, scores: Mapping[str, Sequence[float]], rate: float) -> list[Suggestion]:
    """Subreddits with too few comments to tell are left out."""
    enough = math.ceil(_FEWEST_FLAGS / rate)
    suggestions = []
    for name in sorted(name for name in scores if name and len(scores[name]) >= enough):
        stored = np.array(scores[name])
        threshold = threshold_for(stored, rate)
        flagged = round(float(np.mean(stored >= threshold)), 5)
        suggestions.append(Suggestion(shown_name(name), model, threshold, len(stored), flagged))
    if not suggestions:
        raise UserError(
            f"That rate needs {enough:,} stored comments from a subreddit, and none that matches "
            "has them: replay or watch more, or ask for a higher --rate."
        )
    if few := sum(1 for name in scores if name) - len(suggestions):
        log.info("Left out %d subreddits with fewer than %d stored comments.", few, enough)
    return suggestions


def from_answers(
    database: Database, filters: Filters, precision: float, policies: Policies, settings: Settings
) -> list[Quality]:
    """For each subreddit that has answers, under the model of the settings if that has some."""
    scorer = load_scorer(settings)
    default = InForce(scorer.id, scorer.threshold)
    latest: dict[str | None, Quality] = {}
    for quality in stored_quality(database, filters, precision, policies, default):
        if quality.answers or quality.undecided:
            latest.setdefault(quality.subreddit, quality)
    if not latest:
        raise UserError(
            f"No flag that matches has been reviewed: answer {FEWEST_ANSWERS} or more of a "
            "subreddit's in deadpan serve, or use --rate."
        )
    return list(latest.values())


def advice_as_toml(results: Sequence[Quality]) -> str:
    """Ready to paste into deadpan.toml. A subreddit with no threshold gets only a comment."""
    return "\n\n".join(
        f"# {json.dumps(r.subreddit)}: {r.advice.sentence}\n{r.advice.toml}".strip()
        for r in results
    )


def as_toml(suggestions: Sequence[Suggestion]) -> str:
    """Ready to paste into deadpan.toml."""
    return "\n\n".join(
        f"[subreddits.{json.dumps(s.subreddit)}]\n"
        f"threshold = {s.threshold}  # flags {s.flag_rate:.2%} of {s.comments:,} comments\n"
        f"model = {json.dumps(s.model)}"
        for s in suggestions
    )
