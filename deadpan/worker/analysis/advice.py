"""The threshold that reviewers' answers support, or else what reviewers should do next."""

import json
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from deadpan.worker.analysis.answers import FEWEST_ANSWERS, AnsweredFlags, Point
from deadpan.worker.analysis.precision import Estimate

_HOW = "newest first, with no filter"


class InForce(NamedTuple):
    """How the settings say that a subreddit's next comment will be scored."""

    model: str
    threshold: float


class Advice(msgspec.Struct):
    wanted: float
    point: Point | None
    """The lowest threshold that the answers show to give the wanted share of right flags."""
    answers_needed: int
    """How many more it would take to tell. 0 if there is a point, or if none reaches the share."""
    sentence: str
    toml: str
    """Lines for deadpan.toml, or empty if there is nothing to change."""


def advise(
    subreddit: str | None,
    in_force: InForce,
    points: Sequence[tuple[Point, Estimate | None]],
    flags: AnsweredFlags,
    wanted: float,
) -> Advice:
    """The first of `points` is at the threshold in force."""

    def ask_for(more: int, threshold: float) -> Advice:
        more = more if more <= FEWEST_ANSWERS else 10 * math.ceil(more / 10)
        which, left = f"flags that score {threshold} or over", flags.unanswered_from(threshold)
        sentence = f"To tell, answer about {more} more of the {which}: {_HOW}."
        if left < more:
            sentence = (
                f"It takes about {more} more answers on {which}, and {left or 'none'} "
                f"{'are' if left > 1 else 'is'} left to review. Come back when more are flagged."
            )
        return Advice(wanted, None, more, sentence, "")

    known = [(point, estimate) for point, estimate in points if estimate]
    answers = points[0][0].right.answers
    for point, estimate in known:
        if point.right.answers >= FEWEST_ANSWERS and estimate.shows(wanted):
            advice = _suggest(subreddit, in_force, point, wanted)
            if answers < FEWEST_ANSWERS:
                advice.sentence += f" A lower one may do too: to tell, answer flags {_HOW}."
            return advice
    if answers < FEWEST_ANSWERS:
        return ask_for(FEWEST_ANSWERS - answers, in_force.threshold)

    lacking = [(e.answers_lacking(wanted, FEWEST_ANSWERS), point.threshold) for point, e in known]
    if hopeful := [(more, threshold) for more, threshold in lacking if more]:
        at_hand = [(more, at) for more, at in hopeful if more <= flags.unanswered_from(at)]
        return ask_for(*min(at_hand or hopeful))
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
    return Advice(wanted, point, 0, sentence, as_toml(subreddit, point.threshold, in_force.model))


def as_toml(subreddit: str | None, threshold: float, model: str, remark: str = "") -> str:
    """Write the lines of deadpan.toml that set this threshold."""
    table = f"subreddits.{_quoted(subreddit)}" if subreddit else "policy"
    return f"[{table}]\nthreshold = {threshold}{remark}\nmodel = {_quoted(model)}"


def _quoted(text: str) -> str:
    """Quote in ASCII, which no terminal obeys. JSON's own escape for an emoji is invalid TOML."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", quoted)
