"""Asking about many comments: within the limits, and never twice about the same text."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec

from deadpan.errors import DeadpanError, Outage, UserError
from deadpan.messages.grade import Grade, Question
from deadpan.worker.config.settings import Settings
from deadpan.worker.filters import Filters
from deadpan.worker.grading.client import ChatClient, TimedOut
from deadpan.worker.service.lifecycle import Lifecycle, Stopped
from deadpan.worker.store import grades
from deadpan.worker.store.database import Database
from deadpan.worker.store.tombstones import digest_of

log = logging.getLogger(__name__)
T = TypeVar("T")
_MOST_FAILURES_IN_A_ROW = 20
_MOST_UNANSWERED_IN_A_SAMPLE = 0.05


class NoGrade(DeadpanError):
    """No grade can be had until a limit passes, or a person steps in."""


class Selection(NamedTuple):
    """Which comments to grade."""

    filters: Filters
    top: float | None
    """Only this share of them, with the highest scores."""
    sample: int | None
    """Only so many, drawn at random."""
    most: int


class Grader:
    """A request is noted before it is made. A crash may cost an answer, but never doubles one."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        lifecycle: Lifecycle,
        max_requests: int | None = None,
    ) -> None:
        self._client = ChatClient(settings, lifecycle)
        self.model, self.database, self.lifecycle = self._client.model, database, lifecycle
        self.settings, self._max_requests = settings, max_requests
        self.daily_requests, self._failures_in_a_row = settings.llm_daily_requests, 0
        self.counts: Counter[str] = Counter()
        """Of requests `made`, and of comments that were `graded`, `unanswered` or `not asked`."""

    def announce(self, questions: Iterable[Question]) -> None:
        """Say how many requests `grade` would make, and where to."""
        digests = set(map(self._digest, questions))
        new = len(digests) - grades.count_noted(self.database, digests)
        allowed = min(new, self.requests_left())
        log.info("Making %s requests to %s at %s.", f"{allowed:,}", self.model, self._client.url)
        if allowed < new:
            log.warning(
                "%s more are past --max-requests or DEADPAN_LLM_DAILY_REQUESTS.",
                f"{new - allowed:,}",
            )

    def requests_left(self) -> int:
        today = self._retry(partial(grades.count_day_to, self.database, int(time.time())))
        left = self.daily_requests - today
        return max(
            0, min(left, self._max_requests - self.counts["made"]) if self._max_requests else left
        )

    def grade(self, items: Iterable[tuple[T, Question]]) -> Iterator[tuple[T, Grade | None]]:
        """Yields each item that has been asked about, now or earlier, in any order."""
        running: dict[Future[Grade | None], tuple[str, list[T]]] = {}
        with ThreadPoolExecutor(self.settings.llm_concurrency) as threads:
            try:
                for item, question in items:
                    yield from self._collect(running, self.settings.llm_concurrency - 1)
                    if self.lifecycle.stopping.is_set():
                        raise Stopped
                    digest = self._digest(question)
                    if same := [waiting for asked, waiting in running.values() if asked == digest]:
                        same[0].append(item)
                    elif noted := self._retry(partial(grades.find_request, self.database, digest)):
                        yield from self._counted([item], noted.grade)
                    elif self._note(digest):
                        ask = partial(self._client.ask, question)
                        running[threads.submit(self._ask, digest, ask)] = digest, [item]
                    else:
                        self.counts["not asked"] += 1
                yield from self._collect(running, 0)
            except BaseException:
                self.lifecycle.stopping.set()  # Or the pool would wait out an outage before ending.
                raise

    def grade_now(self, question: Question) -> Grade:
        """Wait for one reply at most. Raises `Outage` if a later try may work, or `NoGrade`."""
        digest = self._digest(question)
        noted = grades.find_request(self.database, digest)
        if noted and not noted.finished:
            if time.time() < noted.asked_at + 2 * self.settings.llm_timeout.total_seconds():
                raise Outage(f"{self.model} has not answered yet.")
            grades.allow_retries(self.database, digest)  # It timed out, or its asker was killed.
            noted = None
        if noted:
            grade = noted.grade
        elif not self.requests_left():
            raise NoGrade("DEADPAN_LLM_DAILY_REQUESTS is used up.")
        elif self._note(digest):
            grade = self._ask(digest, partial(self._client.ask_once, question))
        else:
            raise Outage(f"{self.model} has not answered yet.")
        if not grade:
            raise NoGrade(f"{self.model} gave no grade: review the flag, or run grade --retry.")
        return grade

    def outcome_in_words(self) -> str:
        said = f"Graded {self.counts['graded']:,} comments, with {self.counts['made']:,} requests."
        if unanswered := self.counts["unanswered"]:
            said += f" {unanswered:,} got no answer, and --retry would ask again."
        if left := self.counts["not asked"]:
            said += f" {left:,} were past a limit: run this again later."
        return said

    def _digest(self, question: Question) -> str:
        sent = msgspec.json.encode([self.model, question]).decode()
        return digest_of(self.database, "request", sent)

    def _note(self, digest: str) -> bool:
        """Returns False at a limit, or if another process has only just noted it."""
        note = partial(grades.note_request, self.database, digest, int(time.time()))
        noted = bool(self.requests_left()) and self._retry(note)
        self.counts["made"] += noted
        return noted

    def _ask(self, digest: str, ask: Callable[[], Grade | None]) -> Grade | None:
        try:
            grade = ask()
        except TimedOut:
            raise
        except DeadpanError:  # It was refused, or we stopped during an outage: nothing was paid.
            grades.delete_request(self.database, digest)
            raise
        self._retry(partial(grades.finish_request, self.database, digest, grade))
        return grade

    def _collect(
        self, running: dict[Future[Grade | None], tuple[str, list[T]]], most: int
    ) -> Iterator[tuple[T, Grade | None]]:
        """Wait until at most `most` requests are running."""
        while len(running) > most:
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                grade = done.result()
                yield from self._counted(running.pop(done)[1], grade)
                self._failures_in_a_row = 0 if grade else self._failures_in_a_row + 1
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise UserError(
                    f"The last {self._failures_in_a_row} requests gave no grade. Check that "
                    f"{self.model} can answer in JSON, then run deadpan grade with --retry."
                )

    def _counted(self, items: list[T], grade: Grade | None) -> list[tuple[T, Grade | None]]:
        self.counts["graded" if grade else "unanswered"] += len(items)
        return [(item, grade) for item in items]

    def _retry(self, work: Callable[[], T]) -> T:
        return self.lifecycle.retry("database", work)


def random_sample(order: Sequence[T], answers: Mapping[T, Grade | None]) -> list[T]:
    """Return the graded items from the unbroken start of a random `order`.

    Past a break, the only grades are those of earlier runs, which may have chosen high scores. An
    item that was not asked about is a break. So are more than a few that got no answer.
    """
    size = unanswered = 0
    for place, item in enumerate(order, 1):
        if item not in answers:
            break
        unanswered += answers[item] is None
        if unanswered <= _MOST_UNANSWERED_IN_A_SAMPLE * place:
            size = place
    return [item for item in order[:size] if answers[item]]
