"""The loop that sends what is due to one destination.

A refusal is final. An outage backs off. A request that got no answer is tried once more.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import msgspec

from deadpan.errors import Outage, UserError
from deadpan.messages.verdict import Verdict
from deadpan.worker.delivery.destinations import ChatDestination, Destination
from deadpan.worker.delivery.rules import Result, Rules, Skip
from deadpan.worker.grading.grader import NoGrade
from deadpan.worker.platforms.platform import Refused, Unanswered
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import FIRST_WAIT, LONGEST_WAIT, Lifecycle, Stopped
from deadpan.worker.store import deliveries, notice_facts
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import Delivery, State

log = logging.getLogger(__name__)
T = TypeVar("T")
_IDLE_SECONDS = 0.5
_LONGEST_DELAY = 60
_FAILURES_BEFORE_LEAVING = 6
_SECONDS_WORTH_STAYING = 35  # Enough for a platform's rate limit, or a killed sender's claim.


@dataclass
class Sender:
    destination: Destination
    database: Database
    rules: Rules
    lifecycle: Lifecycle
    show: Callable[[Result], None]
    clock: Callable[[], float] = time.time
    in_hand: Delivery | None = None
    """The dispatcher renews its claim."""
    woken: threading.Event = field(default_factory=threading.Event)
    _failures: int = 0
    _resting_until: float = 0

    def run(self, input_ended: threading.Event) -> None:
        """Send until told to stop. Once the input has ended, stay only while that does good."""
        while not self.lifecycle.stopping.is_set():
            self.woken.clear()
            is_last_round = input_ended.is_set()
            if self.send_next():
                continue
            if is_last_round and not self._worth_staying():
                return
            self.woken.wait(_IDLE_SECONDS)

    def send_next(self) -> bool:
        """Makes one attempt. Returns False if nothing is due, or the destination is resting."""
        if self.lifecycle.clock() < self._resting_until:
            return False
        delivery = self.in_hand = self._stored(
            lambda: deliveries.claim_next(self.database, self.destination.name, self.clock())
        )
        if delivery:
            self._attempt(delivery)
        self.in_hand = None
        return bool(delivery)

    def _attempt(self, delivery: Delivery) -> None:
        result = Result(None, None, State.REPORTED, "", delivery.destination, delivery.kind)
        try:
            self._send(delivery, result)
        except Skip as skip:
            result.outcome, result.detail = skip.state, str(skip)
        except Refused as error:  # A platform refuses a second report of one comment.
            result.outcome = State.UNANSWERED if delivery.timeouts else State.REFUSED
            result.detail = str(error)
        except Unanswered as error:
            if not delivery.timeouts:
                return self._back_off(delivery._replace(timeouts=1), error)
            result.outcome, result.detail = State.UNANSWERED, str(error)
        except NoGrade as error:
            return self._postpone(delivery, State.UNGRADED, error)
        except (Outage, UserError) as error:
            return self._back_off(delivery, error)
        except Stopped:
            return deliveries.postpone(self.database, delivery, State.WAITING, None, self.clock())
        was_sent = result.outcome == State.REPORTED
        self._failures = 0 if was_sent else self._failures
        problem = None if was_sent else result.detail
        self._stored(partial(deliveries.finish, self.database, delivery, result.outcome, problem))
        return self.show(result)

    def _send(self, delivery: Delivery, result: Result) -> None:
        """Fills `result` in with what is being sent."""
        destination = self.destination
        if delivery.kind == "flag":
            flag = msgspec.json.decode(delivery.content, type=Verdict)
            result.comment_id, result.permalink = flag.comment_id, flag.permalink
            flag = self._as_it_is_now(flag)
            self._check_caps(delivery)
            self._check_with_grader(flag)
            result.detail = destination.send_flag(flag)
        elif isinstance(destination, ChatDestination) and delivery.kind == "alert":
            self._check_caps(delivery)
            result.permalink = destination.send_alert(delivery)
        elif isinstance(destination, ChatDestination):
            destination.send_digest(self.clock())

    def _as_it_is_now(self, flag: Verdict) -> Verdict:
        """While it waited, its comment may have been edited, or approved by a moderator."""
        if not (stored := notice_facts.find_live_comment(self.database, flag.comment_id)):
            return flag
        if not stored.verdict.actionable:
            raise Skip(State.WITHDRAWN)
        if flag.evidence == stored.verdict.evidence:
            return flag
        self.rules.check_hostility(stored.verdict)
        return stored.verdict

    def _check_caps(self, delivery: Delivery) -> None:
        self.rules.check_caps(*deliveries.counts_for_caps(self.database, delivery, self.clock()))

    def _check_with_grader(self, flag: Verdict) -> None:
        """The language model's trouble is not the destination's, which still gets its alerts."""
        try:
            self.rules.check_with_grader(flag)
        except (Outage, UserError) as error:
            raise NoGrade(str(error)) from error

    def _back_off(self, delivery: Delivery, error: Exception) -> None:
        metrics.OUTAGES.labels(delivery.destination).inc()
        asked = error.retry_after if isinstance(error, Outage) else 0
        rest = max(asked, _doubled(self._failures, LONGEST_WAIT))
        # A wrong password is not tried often, or the account might be locked.
        rest = _LONGEST_DELAY if isinstance(error, UserError) else rest
        self._failures += 1
        self._resting_until = self.lifecycle.clock() + rest
        self._postpone(delivery, State.WAITING, error)

    def _postpone(self, delivery: Delivery, state: State, error: Exception) -> None:
        """It waits longer than its destination rests, so one bad notice holds up no others."""
        due_at = self.clock() + _doubled(delivery.attempts, _LONGEST_DELAY)
        self._stored(
            partial(deliveries.postpone, self.database, delivery, state, str(error), due_at)
        )
        if state == State.WAITING or delivery.attempts == 1:
            log.warning("A delivery to %s is waiting. %s", delivery.destination, error)

    def _worth_staying(self) -> bool:
        if self._failures >= _FAILURES_BEFORE_LEAVING:
            return False
        due_at = self._stored(partial(deliveries.next_due, self.database, self.destination.name))
        rest = self._resting_until - self.lifecycle.clock()
        return due_at is not None and max(due_at - self.clock(), rest) < _SECONDS_WORTH_STAYING

    def _stored(self, work: Callable[[], T]) -> T:
        return self.lifecycle.retry("deliveries", work)


def _doubled(times: int, longest: float) -> float:
    return float(min(longest, FIRST_WAIT * 2 ** min(times, 10)))
