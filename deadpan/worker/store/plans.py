"""A batch's plan: each comment's messages, folded into the one change that they add up to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deadpan.features.users.documents import TextProbabilities
from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Source, Verdict
from deadpan.worker.batch import Arrival, Outcome
from deadpan.worker.store.changes import BatchRules, CommentState, apply, differs

_NOTHING = CommentState()
_TAKEN = (Outcome.SCORED, Outcome.EDITED)


class Filing(NamedTuple):
    """How a stored comment's verdict went out."""

    origin: str
    topic_id: str | None
    source: Source
    had_flag: bool
    """Whether this text or an earlier one was flagged."""

    def is_from(self, arrival: Arrival) -> bool:
        topic_ids = {self.topic_id, arrival.topic_id} - {None}
        return self.origin == arrival.origin and len(topic_ids) <= 1


class StoredStates(NamedTuple):
    """What the store holds for a batch's comments. An id that it knows nothing of is left out."""

    states: Mapping[str, CommentState]
    filings: Mapping[str, Filing]
    forgotten_authors: Mapping[str, int]


class Assessment(NamedTuple):
    """What scoring gave for one comment."""

    verdict: Verdict
    marked: bool | None
    text_probabilities: TextProbabilities | None


@dataclass(slots=True)
class Transition:
    """What a batch does to one comment."""

    id: str
    before: CommentState
    after: CommentState
    filing: Filing | None
    """None unless the comment was stored before."""
    outcomes: Sequence[tuple[Arrival, Outcome]]
    cause: Arrival | None = None
    """The message that made it new, edited it or made it live."""
    source: Source = "backfill"
    """The source that its verdict has afterwards."""
    promoted: bool = False
    """It was stored as backfill, and has now come live."""
    resent: bool = False
    """The message that its stored verdict went out for has been read again."""
    assessment: Assessment | None = None
    """Step 1 sets this if the comment needs a new verdict."""
    branch: int | None = None
    """Step 2 sets this. A comment that was stored before revision 0013 has none."""

    @property
    def comment(self) -> Comment:
        """The comment as it is stored afterwards. Ask only if there is one."""
        assert self.after.comment
        return self.after.comment

    @property
    def needs_verdict(self) -> bool:
        return bool(self.after.comment) and differs(self.before.comment, self.after.comment)

    @property
    def hostility(self) -> float:
        return (self.assessment.verdict.hostility or 0) if self.assessment else 0

    @property
    def erases(self) -> bool:
        """This may hold for a comment that isn't stored, since a reply may have its text."""
        before, after = self.before, self.after
        if after.comment:
            return False
        is_barred = (after.deleted_at, after.forgotten) != (before.deleted_at, before.forgotten)
        return is_barred or before.comment is not None

    @property
    def repeats_flag(self) -> bool:
        """Whether a flag from this change would be the comment's second."""
        return bool(self.filing and self.filing.had_flag and not self.promoted)

    @property
    def needs_exclusive_lock(self) -> bool:
        """Other writers may run beside one that only inserts whole comments."""
        before, after = self.before, self.after
        if before.comment:
            return self.promoted or after != before
        if after.comment and after.comment.bare:  # Another worker may be refusing its comment.
            return True
        return (after.deleted_at, after.held) != (before.deleted_at, before.held)


def make_plan(
    stored: StoredStates, arrivals: Sequence[Arrival], rules: BatchRules
) -> list[Transition]:
    """One change for each comment, in the order of their first messages."""
    by_comment = defaultdict(list)
    for arrival in arrivals:
        by_comment[arrival.id].append(arrival)
    rules = rules._replace(forgotten_authors=stored.forgotten_authors)
    return [
        _fold(stored.states.get(name, _NOTHING), stored.filings.get(name), messages, rules)
        for name, messages in by_comment.items()
    ]


def _fold(
    before: CommentState, filing: Filing | None, arrivals: Sequence[Arrival], rules: BatchRules
) -> Transition:
    after, outcomes = before, []
    for arrival in arrivals:
        after, outcome = apply(after, arrival, rules)
        outcomes.append((arrival, outcome))
    if not (comment := after.comment):
        # A text that a later message of this batch erases is never scored.
        instead = Outcome.SWITCHED_OFF if after.switched_off else Outcome.FORGOTTEN
        outcomes = [(a, instead if outcome in _TAKEN else outcome) for a, outcome in outcomes]
        return Transition(arrivals[0].id, before, after, filing, outcomes)

    if len(arrivals) == 1 and not filing:  # Nearly all are like this, so it is worth the shortcut.
        source = rules.source(arrival, comment)
        return Transition(arrival.id, before, after, None, outcomes, arrival, source)

    taken = [arrival for arrival, outcome in outcomes if outcome in _TAKEN]
    repeats = [arrival for arrival, outcome in outcomes if outcome == Outcome.DUPLICATE]
    current = taken + [arrival for arrival in repeats if arrival.comment.body == comment.body]
    live = [arrival for arrival in current if rules.source(arrival, comment) == "live"]
    source = "live" if live else "backfill"
    if not filing:
        return Transition(taken[0].id, before, after, filing, outcomes, taken[0], source)

    # An old comment's flag is not made actionable by an edit.
    may_promote = not filing.had_flag or rules.is_recent(comment.created_utc)
    promoted = bool(live) and filing.source == "backfill" and may_promote
    cause = live[0] if promoted else taken[-1] if differs(before.comment, comment) else None
    if not promoted and (filing.had_flag or not cause):
        source = filing.source
    resent = None if promoted else next(filter(filing.is_from, repeats), None)
    if marked := cause if promoted else resent:
        outcome = Outcome.PROMOTED if promoted else Outcome.RESENT
        outcomes = [
            (a, outcome if a is marked and o == Outcome.DUPLICATE else o) for a, o in outcomes
        ]
    return Transition(
        arrivals[0].id, before, after, filing, outcomes, cause, source, promoted, bool(resent)
    )
