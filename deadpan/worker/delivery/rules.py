"""Which flags are sent, how many, and what we say became of each."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import msgspec

from deadpan.errors import DeadpanError
from deadpan.messages.grade import Question
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import Verdict
from deadpan.model.utterance import UNSURE
from deadpan.worker.config.settings import Settings
from deadpan.worker.grading.grader import Grader, NoGrade
from deadpan.worker.service import metrics
from deadpan.worker.store.deliveries import Kind, State
from deadpan.worker.store.grades import save_grade
from deadpan.worker.store.queries import find_comment
from deadpan.worker.store.rows import to_comment

log = logging.getLogger(__name__)
HOSTILE = 0.5
"""A flag counts as hostile from this `hostility` up."""
_AUTHORS_TO_FILL_A_CAP = 10


class Result(msgspec.Struct):
    """A line of `report`'s output."""

    comment_id: str | None
    permalink: str | None
    outcome: State
    detail: str = ""
    """The report's reason, or why there was none."""
    destination: str | None = None
    kind: Kind = "flag"

    def in_words(self) -> str:
        subject = self.permalink or self.comment_id
        about = subject if self.kind == "flag" else f"{self.kind} {subject or ''}".strip()
        outcome = self.outcome.phrase + (f" ({self.destination})" if self.destination else "")
        return ": ".join(filter(None, [about, outcome, self.detail]))


class Tally:
    """Counts and shows each result. Threads may share it."""

    def __init__(self, show: Callable[[Result], None]) -> None:
        self._show, self._counts, self._lock = show, Counter[State](), threading.Lock()
        for state in set(State) - {State.WAITING, State.SENDING}:
            metrics.REPORTS.labels("flag", state)

    def __call__(self, result: Result) -> None:
        metrics.REPORTS.labels(result.kind, result.outcome).inc()
        with self._lock:
            self._counts[result.outcome] += 1
            self._show(result)

    def __str__(self) -> str:
        counts = (f"{n:,} {state.phrase}" for state in State if (n := self._counts[state]))
        return ", ".join(counts) or "none"


class Skip(DeadpanError):
    """This is not to be sent, for the reason that `state` gives."""

    def __init__(self, state: State, detail: str = "") -> None:
        super().__init__(detail)
        self.state = state


@dataclass(frozen=True)
class Rules:
    """Each check raises `Skip` for a flag that is not to be sent."""

    settings: Settings
    threads: str | None = None
    confirm: bool = False
    hostile: bool = False
    grader: Grader | None = None
    """`confirm` needs one. `hostile` asks it about flags from a bundle that gives no hostility."""

    def check_live(self, flag: Verdict, now: float) -> None:
        if not flag.actionable:
            raise Skip(State.SHADOW if flag.source == "live" else State.BACKFILL)
        if now - (flag.created_utc or 0) > SECONDS_A_DAY:
            raise Skip(State.TOO_OLD)

    def check_hostility(self, flag: Verdict) -> None:
        if self._needs_hostile_grade(flag) or (self.settings.send_every_flag and not self.hostile):
            return
        if flag.hostility is None:
            _warn_of_bundle(flag.model)
        if (flag.hostility or 0) < HOSTILE:
            raise Skip(State.NOT_HOSTILE)

    def check_with_grader(self, flag: Verdict) -> None:
        """This may also raise `NoGrade` or `Outage`. Reviewers' answers beat the language model."""
        grader, ask_hostile = self.grader, self._needs_hostile_grade(flag)
        if not (grader and (self.confirm or ask_hostile)):
            return
        if not (row := find_comment(grader.database, flag.comment_id)):
            raise NoGrade("The comment is not in our database: check DEADPAN_DATABASE_URL.")
        if row.feedback is False:
            raise Skip(State.UNCONFIRMED)
        if row.feedback and not ask_hostile:
            return
        grade = grader.grade_now(Question.about(to_comment(row), row.parent_body))
        save_grade(grader.database, to_comment(row), grader.model, grade)
        if self.confirm and not row.feedback and grade.grade <= UNSURE:
            raise Skip(State.UNCONFIRMED)
        if ask_hostile and not grade.hostile:
            raise Skip(State.NOT_HOSTILE)

    def _needs_hostile_grade(self, flag: Verdict) -> bool:
        return self.hostile and flag.hostility is None and bool(self.grader)

    def check_thread(self, title_and_flair: str | None) -> None:
        if self.threads and self.threads.lower() not in (title_and_flair or "").lower():
            raise Skip(State.OTHER_THREAD)

    def check_caps(self, in_community: int, by_author: int) -> None:
        """The counts are those of the last 24 hours, at one destination."""
        cap = self.settings.daily_cap
        if in_community >= cap:
            raise Skip(State.DAILY_CAP, "its community has had its cap")
        if by_author >= max(1, cap // _AUTHORS_TO_FILL_A_CAP):
            raise Skip(State.DAILY_CAP, "its author has had their share")


@cache
def _warn_of_bundle(model: str) -> None:
    log.warning(
        "%s gives no hostility, so none of its flags is sent. Use a newer bundle, or set "
        "DEADPAN_SEND_EVERY_FLAG=true.",
        model,
    )
