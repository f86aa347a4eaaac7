"""Turning flags, alerts and the day's digest into deliveries, and running their senders."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import msgspec

from deadpan.errors import UserError
from deadpan.messages.names import name_key
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import Verdict
from deadpan.worker.delivery.destinations import ChatDestination, Destination
from deadpan.worker.delivery.rules import Result, Rules, Skip
from deadpan.worker.delivery.sender import Sender
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.store import alerts, deliveries, notice_facts
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import Delivery, State, delivery_digest

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_TIDYING = 3600
_ALERTS_WORTH_TELLING = 3 * SECONDS_A_DAY  # Under the seven days that a delivery is remembered.
_UNSENT = (State.WAITING, State.UNGRADED, State.REFUSED, State.UNANSWERED, State.DAILY_CAP)


@dataclass
class Dispatcher:
    """Each destination has a sender in a thread of its own, so a dead one delays no other."""

    destinations: Sequence[Destination]
    database: Database
    rules: Rules
    lifecycle: Lifecycle
    show: Callable[[Result], None]
    clock: Callable[[], float] = time.time
    senders: list[Sender] = field(init=False)

    def __post_init__(self) -> None:
        shared = self.database, self.rules, self.lifecycle, self.show, self.clock
        self.senders = [Sender(destination, *shared) for destination in self.destinations]
        self._chats = [d.name for d in self.destinations if isinstance(d, ChatDestination)]
        self._tidying = Interval(_SECONDS_BETWEEN_TIDYING)
        for destination in self.destinations:
            metrics.OUTAGES.labels(destination.name)

    def accept(self, flags: Sequence[Verdict]) -> None:
        """Once this returns, the flags are safe in the database. It waits for no destination."""
        if not flags:
            return
        routed, skipped = [], []
        find_erased = partial(notice_facts.erased_flags, self.database, flags)
        erased = self.lifecycle.retry("deliveries", find_erased)
        for flag in flags:
            try:
                routed += [(flag, destination) for destination in self._route(flag, erased)]
            except Skip as skip:
                skipped.append(Result(flag.comment_id, flag.permalink, skip.state))
        were_new = self.lifecycle.retry("deliveries", partial(self._add_flags, routed))
        for sender in self.senders if routed else ():
            sender.woken.set()
        for (flag, name), was_new in zip(routed, were_new, strict=True):
            if not was_new:
                result = Result(flag.comment_id, flag.permalink, State.REPORTED_BEFORE, "", name)
                skipped.append(result)
        for result in skipped:
            self.show(result)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Sends while the block runs. When it ends, what can be sent soon still is."""
        input_ended, finished = threading.Event(), threading.Event()
        self.lifecycle.depend_on("deliveries")
        with (
            self.lifecycle.beside([partial(self._keep_looking, finished)], finished),
            self.lifecycle.beside([partial(s.run, input_ended) for s in self.senders], input_ended),
        ):
            yield
            if not self.lifecycle.stopping.is_set():
                self.lifecycle.retry("deliveries", self.look)
        self._tell_of_waiting()

    def look(self) -> None:
        """Add the deliveries that new alerts and the next digest need, and count what waits."""
        now = self.clock()
        for chat in self._chats:
            self._add_alerts(chat, now)
            self._add_next_digest(chat, now)
        if self._tidying.due() and (lost := deliveries.delete_old_deliveries(self.database, now)):
            log.error("Gave up on %d deliveries that had waited for seven days.", lost)
        counts = Counter[tuple[str, str]]()
        for destination, state, _, size in deliveries.backlog(self.database, now):
            counts[destination, State.WAITING if state == State.SENDING else state] += size
        for name in (destination.name for destination in self.destinations):
            for state in _UNSENT:
                metrics.UNSENT.labels(name, state).set(counts[name, state])

    def _keep_looking(self, finished: threading.Event) -> None:
        def look_and_renew() -> None:
            for delivery in filter(None, [sender.in_hand for sender in self.senders]):
                deliveries.renew_claim(self.database, delivery, self.clock())
            self.look()

        self.lifecycle.retry("deliveries", look_and_renew)
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            self.lifecycle.retry("deliveries", look_and_renew)

    def _route(self, flag: Verdict, erased: set[str]) -> list[str]:
        if flag.comment_id in erased:
            raise Skip(State.WITHDRAWN)
        self.rules.check_live(flag, self.clock())
        self.rules.check_hostility(flag)
        if not (names := [d.name for d in self.destinations if d.takes(flag)]):
            raise Skip(State.NO_ACCOUNT)
        return names

    def _add_flags(self, routed: Sequence[tuple[Verdict, str]]) -> list[bool]:
        wanted = [
            Delivery(
                "flag",
                delivery_digest(self.database, "flag", flag.comment_id or f"line {flag.line}"),
                destination,
                msgspec.json.encode(flag).decode(),
                flag.subreddit_key,
                flag.comment_id,
                flag.author and name_key(flag.platform, flag.author),
            )
            for flag, destination in routed
        ]
        return deliveries.add_deliveries(self.database, wanted, self.clock())

    def _add_alerts(self, chat: str, now: float) -> None:
        ids = notice_facts.open_alert_ids(self.database, now - _ALERTS_WORTH_TELLING)
        by_digest = {delivery_digest(self.database, "alert", name): name for name in ids}
        known, wanted = deliveries.known_digests(self.database, chat, by_digest), []
        for digest, name in by_digest.items():
            rows = () if digest in known else alerts.conversation(self.database, name)
            # It uses up the share of whoever wrote most of its hostile comments.
            authors = Counter((r.subreddit_key, r.author_key) for r in rows if r.is_hostile)
            for (community, author), _ in authors.most_common(1):
                wanted.append(Delivery("alert", digest, chat, name, community, None, author))
        deliveries.add_deliveries(self.database, wanted, now)

    def _add_next_digest(self, chat: str, now: float) -> None:
        """It is stored ahead of its time, so one that falls due while we are down is sent late."""
        if not (time_of_day := self.rules.settings.digest_time):
            return
        today = datetime.fromtimestamp(now).date()  # noqa: DTZ006 (It is the machine's time.)
        days = (datetime.combine(today + timedelta(days), time_of_day) for days in range(3))
        due = next(day for day in days if day.timestamp() > now)
        digest = delivery_digest(self.database, "digest", str(due.date()))
        if not deliveries.known_digests(self.database, chat, [digest]):
            wanted = Delivery("digest", digest, chat, due_at=due.timestamp())
            deliveries.add_deliveries(self.database, [wanted], now)

    def _tell_of_waiting(self) -> None:
        ours = {destination.name for destination in self.destinations}
        waiting = sum(
            group.size
            for group in deliveries.backlog(self.database, self.clock())
            if group.destination in ours and group.state in deliveries.PENDING
        )
        said = f"Deliveries still waiting: {waiting:,}. The next run sends them."
        if waiting and not self.lifecycle.stopping.is_set():
            raise UserError(f"{said} deadpan status says why they wait.")
        if waiting:
            log.warning("%s", said)
