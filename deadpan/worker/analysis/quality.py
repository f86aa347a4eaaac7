"""What moderators' answers say of one model's flags in one subreddit, and of its threshold."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from deadpan.messages.names import shown_name
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import SCORE_STEPS, score_step
from deadpan.model.evaluation.intervals import wilson
from deadpan.model.utterance import UNSURE
from deadpan.scoring.policy import Policy, PolicySource
from deadpan.worker.analysis.precision import Estimate
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.statistics import answered_verdicts, flags_by_score, newest_verdict

FEWEST_ANSWERS = 20
_MOST_POINTS = 50
_Group = tuple[str | None, str]


class Answered(NamedTuple):
    score: float
    threshold: float
    flagged: bool
    sarcastic: bool
    grade: int | None = None


class InForce(NamedTuple):
    """How a subreddit's next comment will be scored."""

    model: str
    threshold: float


@dataclass
class Flags:
    """All of one model's flags by score in one subreddit, counted by their step of score."""

    total: Counter[int] = field(default_factory=Counter)
    unanswered: Counter[int] = field(default_factory=Counter)
    times: list[int] = field(default_factory=list)
    """When some of the flags were written, among them the first and the last."""

    @property
    def days(self) -> float:
        seconds = max(self.times, default=0) - min(self.times, default=0)
        return max(1.0, seconds / SECONDS_A_DAY)

    def unanswered_from(self, threshold: float) -> int:
        return sum(
            count for step, count in self.unanswered.items() if step >= score_step(threshold)
        )


class Share(msgspec.Struct):
    """How many of the answers were "sarcastic", with a 95% interval. Null without answers."""

    sarcastic: int
    answers: int
    share: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, answers: Sequence[Answered]) -> Self:
        return cls.counted(sum(answer.sarcastic for answer in answers), len(answers))

    @classmethod
    def counted(cls, sarcastic: int, answers: int) -> Self:
        return cls(sarcastic, answers, *(wilson(sarcastic, answers) if answers else ()))


class Point(msgspec.Struct):
    """The flags by score that would remain at one threshold."""

    threshold: float
    right: Share
    flags_a_day: float


class Advice(msgspec.Struct):
    wanted: float
    point: Point | None
    """The lowest threshold that the answers show to give the wanted share of right flags."""
    answers_needed: int
    """How many more it would take to tell. 0 if there is a point, or if none reaches the share."""
    sentence: str
    toml: str
    """Lines for deadpan.toml, or empty if there is nothing to change."""


class Agreement(msgspec.Struct):
    """Of the answered comments that a language model graded other than 2, where it agreed."""

    agreed: int
    answers: int

    @classmethod
    def of(cls, answers: Sequence[Answered]) -> Self:
        both = [
            (a.sarcastic, a.grade > UNSURE)
            for a in answers
            if a.grade is not None and a.grade != UNSURE
        ]
        return cls(sum(person == model for person, model in both), len(both))


class Quality(msgspec.Struct):
    subreddit: str | None
    model: str
    by_score: Share
    by_marker_only: Share
    """Flags whose score was under the threshold."""
    unflagged: Share
    """From spot checks: the share of unflagged comments that were sarcastic."""
    curve: list[Point]
    advice: Advice
    agreement: Agreement
    threshold: float | None
    """The one in force. Null if another model scores this subreddit now."""


def stored_quality(
    database: Database, filters: Filters, wanted: float, policies: PolicySource
) -> list[Quality]:
    """For each subreddit and model that has an answer: by name, and the latest model first."""
    answers: dict[_Group, list[Answered]] = defaultdict(list)
    latest: dict[_Group, int] = {}
    newest: dict[str | None, Any] = {}
    for place, row in enumerate(answered_verdicts(database)):
        if filters.admits(row.subreddit_key, row.created_utc):
            group = row.subreddit_key, row.model
            answers[group].append(
                Answered(row.score, row.threshold, row.flagged, row.feedback, row.grade)
            )
            latest[group], newest[row.subreddit_key] = place, row
    if not answers:
        return []

    named = {subreddit or "" for subreddit, _ in answers}
    narrowed = filters if "" in named else replace(filters, subreddits=tuple(named))
    flags: dict[_Group, Flags] = defaultdict(Flags)
    for subreddit, model, step, count, unanswered, *times in flags_by_score(database, narrowed):
        own = flags[subreddit, model]
        own.total[int(step)] += count
        own.unanswered[int(step)] += unanswered
        own.times += times
    policies.reload()
    in_force = {key: _in_force(database, key, policies.of(key), row) for key, row in newest.items()}
    return [
        assess_quality(*group, answers[group], flags[group], in_force[group[0]], wanted)
        for group in sorted(answers, key=lambda group: (group[0] or "", -latest[group]))
    ]


def _in_force(database: Database, key: str | None, policy: Policy, answered: Any) -> InForce:
    """The policy's threshold if it has one. The rest comes from the subreddit's newest verdict.

    If no comment is stored any more, `answered`, the newest that got an answer, stands in for it.
    """
    of_threads = {thread.threshold for thread in policy.threads if thread.threshold is not None}
    newest = newest_verdict(database, key, of_threads) or answered
    return InForce(newest.model, newest.threshold if policy.threshold is None else policy.threshold)


def assess_quality(
    subreddit: str | None,
    model: str,
    answers: Sequence[Answered],
    flags: Flags,
    in_force: InForce,
    wanted: float,
) -> Quality:
    subreddit = subreddit and shown_name(subreddit)
    by_score = [a for a in answers if a.flagged and a.score >= a.threshold]
    if model == in_force.model:
        estimates = _points(by_score, flags, in_force.threshold)
        advice = _advise(subreddit, in_force, estimates, flags, wanted)
    else:
        estimates = _points(by_score, flags, 0)
        sentence = f"{in_force.model} scores here now, and needs answers on its own flags."
        advice = Advice(wanted, None, 0, sentence, "")
    points = [point for point, _ in estimates]
    return Quality(
        subreddit,
        model,
        by_score=Share.of(by_score),
        by_marker_only=Share.of([a for a in answers if a.flagged and a.score < a.threshold]),
        unflagged=Share.of([a for a in answers if not a.flagged]),
        curve=points[:: math.ceil(len(points) / _MOST_POINTS) or 1],
        advice=advice,
        agreement=Agreement.of(answers),
        threshold=in_force.threshold if model == in_force.model else None,
    )


def _points(
    by_score: Sequence[Answered], flags: Flags, floor: float
) -> list[tuple[Point, Estimate | None]]:
    """One for the lowest threshold from `floor` up, and one for each higher step with an answer."""
    by_score = [answer for answer in by_score if answer.score >= floor]
    if not by_score:
        return []
    scores = np.array([answer.score for answer in by_score])
    right = np.array([answer.sarcastic for answer in by_score])
    steps = np.array(sorted(flags.total), int)
    counts = np.array([flags.total[step] for step in steps.tolist()], int)
    answered = np.array([score_step(answer.score) for answer in by_score])
    lowest = max(floor, min(answer.threshold for answer in by_score))
    days, points = flags.days, []
    for threshold in [lowest, *(np.unique(answered)[1:] / SCORE_STEPS).tolist()]:
        kept, left = scores >= threshold, steps >= score_step(threshold)
        share = Share.counted(int(right[kept].sum()), int(kept.sum()))
        point = Point(threshold, share, round(float(counts[left].sum()) / days, 2))
        points.append((point, Estimate.of(answered[kept], right[kept], steps[left], counts[left])))
    return points


def _advise(
    subreddit: str | None,
    in_force: InForce,
    points: Sequence[tuple[Point, Estimate | None]],
    flags: Flags,
    wanted: float,
) -> Advice:
    def ask_for(more: int, threshold: float, how: str = "") -> Advice:
        which, left = f"flags that score {threshold} or over", flags.unanswered_from(threshold)
        sentence = f"To tell, answer about {more} more of the {which}{how}."
        if left < more:
            sentence = (
                f"It takes about {more} more answers on {which}, and {left or 'none'} "
                f"{'are' if left > 1 else 'is'} left to review. Come back when more are flagged."
            )
        return Advice(wanted, None, more, sentence, "")

    answers = points[0][0].right.answers if points else 0
    if answers < FEWEST_ANSWERS:
        return ask_for(FEWEST_ANSWERS - answers, in_force.threshold)
    known = [(point, estimate) for point, estimate in points if estimate]
    for point, estimate in known:
        if point.right.answers >= FEWEST_ANSWERS and estimate.shows(wanted):
            return _suggest(subreddit, in_force, point, wanted)

    lacking = [(e.answers_lacking(wanted, FEWEST_ANSWERS), point.threshold) for point, e in known]
    if hopeful := [(more, threshold) for more, threshold in lacking if more]:
        at_hand = [(more, at) for more, at in hopeful if more <= flags.unanswered_from(at)]
        return ask_for(*min(at_hand or hopeful))
    if not points[0][1]:
        return ask_for(
            FEWEST_ANSWERS, in_force.threshold, ", newest first, as some scores have none"
        )
    sentence = f"At no threshold were clearly {wanted:.0%} of the flags right. Ask for less."
    return Advice(wanted, None, 0, sentence, "")


def _suggest(subreddit: str | None, in_force: InForce, point: Point, wanted: float) -> Advice:
    right = point.right
    sentence = (
        f"At a threshold of {point.threshold}, {right.share:.0%} of {right.answers} answered flags "
        f"were right ({right.low:.0%} to {right.high:.0%}). "
        f"That is {point.flags_a_day:g} flags a day."
    )
    if point.threshold == in_force.threshold:
        return Advice(wanted, point, 0, f"{sentence} It is in force already: keep it.", "")
    table = f"[subreddits.{json.dumps(subreddit)}]" if subreddit else "[policy]"
    toml = f"{table}\nthreshold = {point.threshold}\nmodel = {json.dumps(in_force.model)}"
    return Advice(wanted, point, 0, sentence, toml)
