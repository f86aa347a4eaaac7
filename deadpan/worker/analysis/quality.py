"""What moderators' answers say of one model's flags in one subreddit, and of its threshold."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

import msgspec

from deadpan.messages.names import shown_name
from deadpan.model.evaluation.intervals import wilson
from deadpan.model.utterance import UNSURE
from deadpan.scoring.policy import PolicySource
from deadpan.worker.analysis.advice import Advice, InForce, advise
from deadpan.worker.analysis.answers import Answered, AnsweredFlags, FlagCount, Point, Share
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.statistics import answered_verdicts, count_undecided, flags_by_score

_MOST_POINTS = 50
_Group = tuple[str | None, str]


class Agreement(msgspec.Struct):
    """How often a language model's grade agreed with the answer. Grade 2 is left out."""

    agreed: int
    answers: int
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, answers: Sequence[Answered]) -> Self:
        agrees = [
            answer.sarcastic == (answer.grade > UNSURE)
            for answer in answers
            if answer.grade is not None and answer.grade != UNSURE
            if answer.representative is not False
        ]
        return cls(
            sum(agrees), len(agrees), *(wilson(sum(agrees), len(agrees))[1:] if agrees else ())
        )


class Quality(msgspec.Struct):
    subreddit: str | None
    model: str
    by_score: Share
    """Flags whose score reaches the threshold in force."""
    by_marker_only: Share
    """Flags whose score was under the threshold."""
    unflagged: Share
    """From spot checks: the share of unflagged comments that were sarcastic."""
    curve: list[Point]
    advice: Advice
    agreement: Agreement
    """On flags."""
    spot_check_agreement: Agreement
    threshold: float | None
    """The one in force. Null if the settings name another model."""
    answers: int
    """How many comments have an answer, whether or not it counts in a share."""
    at_other_thresholds: int
    """How many answered flags `by_score` leaves out, because another threshold raised them."""
    undecided: int = 0
    """How many more have only "can't tell", a tie, or answers from before an edit."""


def stored_quality(
    database: Database, filters: Filters, wanted: float, policies: PolicySource, default: InForce
) -> list[Quality]:
    """Assess each subreddit with a flag or an answer. The model in use comes before others.

    `default` holds the model that the settings name, and that model's threshold.
    """
    answers: dict[_Group, list[Answered]] = defaultdict(list)
    for row in answered_verdicts(database):
        if filters.admits(row.subreddit_key, row.created_utc):
            said = row.feedback, row.grade, row.representative
            answered = Answered(row.score, row.threshold, row.flagged, *said)
            answers[row.subreddit_key, row.model].append(answered)
    flags: dict[_Group, list[FlagCount]] = defaultdict(list)
    for subreddit, model, step, *counts in flags_by_score(database, filters):
        flags[subreddit, model] += [] if step is None else [FlagCount(int(step), *counts)]
    undecided = count_undecided(database, filters)

    groups = {*answers, *undecided}
    groups |= {(subreddit, default.model) for subreddit, _ in (*groups, *flags)}
    policies.reload()
    qualities = []
    for group in sorted(groups, key=lambda g: (g[0] or "", g[1] != default.model, g[1])):
        threshold = policies.of(group[0]).threshold
        in_force = default if threshold is None else InForce(default.model, threshold)
        quality = assess_quality(*group, answers[group], flags[group], in_force, wanted)
        qualities.append(msgspec.structs.replace(quality, undecided=undecided.get(group, 0)))
    return qualities


def assess_quality(
    subreddit: str | None,
    model: str,
    answers: Sequence[Answered],
    counts: Sequence[FlagCount],
    in_force: InForce,
    wanted: float,
) -> Quality:
    """`answers` is oldest first. A model not in use is measured at its last threshold."""
    subreddit, is_in_use = subreddit and shown_name(subreddit), model == in_force.model
    by_score = [a for a in answers if a.flagged and a.score >= a.threshold]
    floor = in_force.threshold if is_in_use or not by_score else by_score[-1].threshold
    flags = AnsweredFlags(by_score, counts)
    points = [flags.measure(threshold) for threshold in flags.thresholds_from(floor)]
    if is_in_use:
        advice = advise(subreddit, in_force, points, flags, wanted)
    else:
        sentence = (
            f"The settings name {in_force.model}, which needs answers on its own flags. If your "
            f"workers use {model}, give the same --model here."
        )
        advice = Advice(wanted, None, 0, sentence, "")
    curve = [point for point, _ in points if point.right.share is not None]
    spot_checks = [answer for answer in answers if not answer.flagged]
    return Quality(
        subreddit,
        model,
        by_score=points[0][0].right,
        by_marker_only=Share.of([a for a in answers if a.flagged and a.score < a.threshold]),
        unflagged=Share.of(spot_checks),
        curve=curve[:: math.ceil(len(curve) / _MOST_POINTS) or 1],
        advice=advice,
        agreement=Agreement.of([answer for answer in answers if answer.flagged]),
        spot_check_agreement=Agreement.of(spot_checks),
        threshold=in_force.threshold if is_in_use else None,
        answers=len(answers),
        at_other_thresholds=sum(not a.threshold <= floor <= a.score for a in by_score),
    )
