"""What moderators' answers say of one model's flags in one subreddit, and of its threshold."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import msgspec
import numpy as np

from deadpan.messages.names import shown_name
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import SCORE_STEPS
from deadpan.model.utterance import UNSURE
from deadpan.worker.analysis.precision import Estimate
from deadpan.worker.analysis.totals import wilson
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.statistics import answered_verdicts, flags_by_score

FEWEST_ANSWERS = 20
_MOST_POINTS = 50
_Group = tuple[str | None, str]


class Answered(NamedTuple):
    score: float
    threshold: float
    flagged: bool
    sarcastic: bool
    grade: int | None = None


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
    """Lines for deadpan.toml, or empty."""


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


def stored_quality(database: Database, filters: Filters, wanted: float) -> list[Quality]:
    """For each subreddit and model that has an answer: by name, and the latest model first."""
    answers: dict[_Group, list[Answered]] = defaultdict(list)
    latest: dict[_Group, int] = {}
    for place, row in enumerate(answered_verdicts(database)):
        if filters.admits(row.subreddit_key, row.created_utc):
            group = row.subreddit_key, row.model
            answers[group].append(
                Answered(row.score, row.threshold, row.flagged, row.feedback, row.grade)
            )
            latest[group] = place
    if not answers:
        return []

    named = {subreddit or "" for subreddit, _ in answers}
    narrowed = filters if "" in named else replace(filters, subreddits=tuple(named))
    flags: dict[_Group, Counter[int]] = defaultdict(Counter)
    times: dict[_Group, list[int]] = defaultdict(list)
    for subreddit, model, step, count, first, last in flags_by_score(database, narrowed):
        flags[subreddit, model][int(step)] += count
        times[subreddit, model] += first, last
    spans = {group: max(own) - min(own) for group, own in times.items()}
    return [
        assess_quality(*group, answers[group], flags[group], spans.get(group, 0), wanted)
        for group in sorted(answers, key=lambda group: (group[0] or "", -latest[group]))
    ]


def assess_quality(
    subreddit: str | None,
    model: str,
    answers: Sequence[Answered],
    flags_by_step: Mapping[int, int],
    seconds: float,
    wanted: float,
) -> Quality:
    """`flags_by_step` counts all flags by score that came within `seconds`, by step."""
    subreddit = subreddit and shown_name(subreddit)
    by_score = [a for a in answers if a.flagged and a.score >= a.threshold]
    estimates = _points(by_score, flags_by_step, max(1.0, seconds / SECONDS_A_DAY))
    points = [point for point, _ in estimates]
    return Quality(
        subreddit,
        model,
        by_score=Share.of(by_score),
        by_marker_only=Share.of([a for a in answers if a.flagged and a.score < a.threshold]),
        unflagged=Share.of([a for a in answers if not a.flagged]),
        curve=points[:: math.ceil(len(points) / _MOST_POINTS) or 1],
        advice=_advise(subreddit, model, estimates, wanted),
        agreement=Agreement.of(answers),
    )


def _points(
    by_score: Sequence[Answered], flags_by_step: Mapping[int, int], days: float
) -> list[tuple[Point, Estimate | None]]:
    """One for the threshold in force, and one for each higher step that an answer's score is in."""
    if not by_score:
        return []
    scores = np.array([answer.score for answer in by_score])
    right = np.array([answer.sarcastic for answer in by_score])
    steps = np.array(sorted(flags_by_step), int)
    flags = np.array([flags_by_step[step] for step in steps.tolist()], int)
    answered = np.floor(scores * SCORE_STEPS + 1e-6).astype(int)
    lowest = min(answer.threshold for answer in by_score)
    points = []
    for threshold in [lowest, *(np.unique(answered)[1:] / SCORE_STEPS).tolist()]:
        kept, left = scores >= threshold, steps >= math.floor(threshold * SCORE_STEPS + 1e-6)
        share = Share.counted(int(right[kept].sum()), int(kept.sum()))
        point = Point(threshold, share, round(float(flags[left].sum()) / days, 2))
        points.append((point, Estimate.of(answered[kept], right[kept], steps[left], flags[left])))
    return points


def _advise(
    subreddit: str | None,
    model: str,
    points: Sequence[tuple[Point, Estimate | None]],
    wanted: float,
) -> Advice:
    answers = points[0][0].right.answers if points else 0
    if answers < FEWEST_ANSWERS:
        more = FEWEST_ANSWERS - answers
        return Advice(wanted, None, more, f"Answer {more} more of the flags by score.", "")
    known = [(point, estimate) for point, estimate in points if estimate]
    for point, estimate in known:
        if point.right.answers >= FEWEST_ANSWERS and estimate.shows(wanted):
            return _suggest(subreddit, model, point, wanted)

    lacking = [(e.answers_lacking(wanted, FEWEST_ANSWERS), point.threshold) for point, e in known]
    if hopeful := [(more, threshold) for more, threshold in lacking if more]:
        more, threshold = min(hopeful)
        sentence = f"To tell, answer about {more} more of the flags that score {threshold} or over."
        return Advice(wanted, None, more, sentence, "")
    if not points[0][1]:
        sentence = "Flags of some scores have no answers. Answer more, in order of time."
        return Advice(wanted, None, FEWEST_ANSWERS, sentence, "")
    sentence = f"At no threshold were clearly {wanted:.0%} of the flags right. Ask for less."
    return Advice(wanted, None, 0, sentence, "")


def _suggest(subreddit: str | None, model: str, point: Point, wanted: float) -> Advice:
    right = point.right
    sentence = (
        f"At a threshold of {point.threshold}, {right.share:.0%} of {right.answers} answered flags "
        f"were right ({right.low:.0%} to {right.high:.0%}). "
        f"That is {point.flags_a_day:g} flags a day."
    )
    table = f"[subreddits.{json.dumps(subreddit)}]" if subreddit else "[policy]"
    toml = f"{table}\nthreshold = {point.threshold}\nmodel = {json.dumps(model)}"
    return Advice(wanted, point, 0, sentence, toml)
