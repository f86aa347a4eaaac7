"""From a flag to a report for the moderators. Nothing here can remove a comment."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import msgspec

from deadpan.errors import UserError
from deadpan.messages.names import LEMMY, UNKNOWN, network_of
from deadpan.messages.verdict import Verdict
from deadpan.scoring.verdicts import MAX_REASON
from deadpan.worker.platforms.platform import Refused, Reporter, Unanswered
from deadpan.worker.service.lifecycle import Lifecycle, Stopped
from deadpan.worker.store.ledger import DAY, Ledger


class ReportOutcome(StrEnum):
    REPORTED = "reported"
    WOULD_REPORT = "would_report"
    UNANSWERED = "unanswered"
    REFUSED = "refused"
    BACKFILL = "backfill"
    SHADOW = "shadow"
    TOO_OLD = "too_old"
    REPORTED_BEFORE = "reported_before"
    DAILY_CAP = "daily_cap"
    OTHER_THREAD = "other_thread"
    CHANGED = "changed"
    UNCONFIRMED = "unconfirmed"
    NOT_HOSTILE = "not_hostile"
    UNGRADED = "ungraded"
    NO_ACCOUNT = "no_account"
    UNREADABLE = "unreadable"


PHRASES = {
    ReportOutcome.REPORTED: "reported",
    ReportOutcome.WOULD_REPORT: "would be reported",
    ReportOutcome.UNANSWERED: "sent once, with no answer",
    ReportOutcome.REFUSED: "refused by the platform",
    ReportOutcome.BACKFILL: "skipped as backfill",
    ReportOutcome.SHADOW: "skipped as in shadow mode",
    ReportOutcome.TOO_OLD: "skipped as over a day old",
    ReportOutcome.REPORTED_BEFORE: "skipped as reported before",
    ReportOutcome.DAILY_CAP: "skipped as past the daily cap",
    ReportOutcome.OTHER_THREAD: "skipped as in another kind of thread",
    ReportOutcome.CHANGED: "skipped as not the text that was scored",
    ReportOutcome.UNCONFIRMED: "skipped as not confirmed",
    ReportOutcome.NOT_HOSTILE: "skipped as not hostile",
    ReportOutcome.UNGRADED: "skipped as no grade could be had",
    ReportOutcome.NO_ACCOUNT: "skipped as we have no account on its platform",
    ReportOutcome.UNREADABLE: "skipped as not a verdict",
}


class ReportResult(msgspec.Struct):
    comment_id: str | None
    permalink: str | None
    outcome: ReportOutcome
    detail: str
    """The report's reason, or else the platform's words."""


@dataclass(frozen=True)
class FlagReporter:
    """A dry run takes each flag as if it had just been written, live, in a subreddit that is on."""

    reporters: Mapping[str, Reporter]
    ledger: Ledger
    lifecycle: Lifecycle
    sending: bool = False
    threads: str | None = None
    daily_cap: int = 50
    clock: Callable[[], float] = time.time
    objection: Callable[[Verdict], ReportOutcome | None] = lambda flag: None
    """A second opinion, which is asked only about a flag that would otherwise be reported."""
    notify: Callable[[str, str], None] | None = None
    """Sends a notice of these words and this link. It goes out beside any report."""

    def handle(self, flag: Verdict) -> ReportResult:
        """Waits out outages."""
        try:
            outcome, detail = self._handle(flag)
        except Refused as error:
            outcome, detail = ReportOutcome.REFUSED, str(error)
        except Unanswered as error:
            outcome, detail = ReportOutcome.UNANSWERED, str(error)
        return ReportResult(flag.comment_id, flag.permalink, outcome, detail)

    def _handle(self, flag: Verdict) -> tuple[ReportOutcome, str]:
        comment_id, written = flag.comment_id or f"line {flag.line}", flag.created_utc or 0
        now = self.clock() if self.sending else written or self.clock()
        network = UNKNOWN if flag.platform == UNKNOWN else network_of(flag.platform)
        reporter = self.reporters.get(network)
        if self.sending and not flag.actionable:
            return ReportOutcome.SHADOW if flag.source == "live" else ReportOutcome.BACKFILL, ""
        if self.sending and now - written > DAY:
            return ReportOutcome.TOO_OLD, ""
        could_be_reported = not self.sending and network in ("", LEMMY, UNKNOWN)
        if not reporter and (self.threads or not (self.notify or could_be_reported)):
            return ReportOutcome.NO_ACCOUNT, ""
        if self.ledger.holds(comment_id):
            return ReportOutcome.REPORTED_BEFORE, ""
        if self.ledger.count_day_to(now) >= self.daily_cap:
            return ReportOutcome.DAILY_CAP, ""
        if objection := self.objection(flag):
            return objection, ""

        reason, target = flag.reason, None
        if reporter and (self.sending or self.threads):
            find = partial(reporter.find, flag, with_thread=bool(self.threads))
            target = self.lifecycle.retry(reporter.server, find)
            if self.threads and self.threads.lower() not in target.thread.lower():
                return ReportOutcome.OTHER_THREAD, ""
            if not _was_scored(flag, target.body):
                return ReportOutcome.CHANGED, ""
            reason = with_words(flag, target.body)
        # Noted first: a crash may cost one report, and can never double one.
        if not self.ledger.note(comment_id, max(now, written)):
            return ReportOutcome.REPORTED_BEFORE, ""
        if not self.sending:
            return ReportOutcome.WOULD_REPORT, reason + _unless_actionable(flag)
        chance = "" if flag.probability is None else f", {flag.probability:.0%} likely by its words"
        with self._striking_if_unsent(comment_id):
            self._send_notice(f"{flag.reason}{chance}.", flag.permalink or comment_id)
            if reporter and target:
                self.lifecycle.retry(reporter.server, partial(reporter.report, target, reason))
        return ReportOutcome.REPORTED, reason

    def _send_notice(self, words: str, link: str) -> None:
        if self.notify:
            self.lifecycle.retry("notices", partial(self.notify, words, link))

    @contextmanager
    def _striking_if_unsent(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Stopped, UserError):
            self.ledger.strike(name)
            raise


def _was_scored(flag: Verdict, body: str) -> bool:
    """False if the comment has been edited, or if the flag's id belongs to another comment here."""
    digest = hashlib.sha256(body.encode(errors="replace")).hexdigest()
    return flag.evidence is not None and flag.evidence.body_sha256 == digest


def with_words(flag: Verdict, body: str) -> str:
    """The reason, with the phrase that raised the score. A flag holds only where that phrase is."""
    evidence = flag.evidence
    if not (evidence and evidence.spans) or flag.cause != "score" or flag.marker:
        return flag.reason
    words = " ".join(body[evidence.spans[0].start : evidence.spans[0].end].split())
    whole = f'{flag.reason}: "{words}"'
    brief = f'{flag.reason.partition(":")[0]}: "{words}"'
    return whole if len(whole) <= MAX_REASON else brief[:MAX_REASON]


def _unless_actionable(flag: Verdict) -> str:
    if flag.actionable:
        return ""
    return " (but for shadow mode)" if flag.source == "live" else " (had it been live)"
