"""`report` without `--send`: what would become of each flag. It stores no delivery."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from deadpan.messages.names import UNKNOWN
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import Verdict
from deadpan.worker.delivery.destinations import (
    Destination,
    PlatformDestination,
    network_of_flag,
    with_words,
)
from deadpan.worker.delivery.rules import Result, Rules, Skip
from deadpan.worker.grading.grader import NoGrade
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.platforms.registry import REPORTABLE_NETWORKS
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.deliveries import State


@dataclass
class DryRun:
    """It takes each flag as if it had just been written, live, in a community that is on."""

    destinations: Sequence[Destination]
    rules: Rules
    lifecycle: Lifecycle
    show: Callable[[Result], None]
    _sent: dict[str | None, deque[tuple[float, str | None]]] = field(
        default_factory=lambda: defaultdict(deque)
    )
    """By community, the time and the author of each flag of the last day."""
    _ids: set[str | None] = field(default_factory=set)

    def accept(self, flags: Sequence[Verdict]) -> None:
        for flag in flags:
            try:
                state, detail = State.WOULD_REPORT, self._reason(flag)
            except Skip as skip:
                state, detail = skip.state, str(skip)
            except Refused as error:
                state, detail = State.REFUSED, str(error)
            except NoGrade as error:
                state, detail = State.UNGRADED, str(error)
            self.show(Result(flag.comment_id, flag.permalink, state, detail))

    def _reason(self, flag: Verdict) -> str:
        self.rules.check_hostility(flag)
        takers = [destination for destination in self.destinations if destination.takes(flag)]
        platform = next((d for d in takers if isinstance(d, PlatformDestination)), None)
        could_be_reported = takers or network_of_flag(flag) in {*REPORTABLE_NETWORKS, UNKNOWN}
        if not platform and (self.rules.threads or not could_be_reported):
            raise Skip(State.NO_ACCOUNT)
        if flag.comment_id and flag.comment_id in self._ids:
            raise Skip(State.REPORTED_BEFORE)

        now, sent = flag.created_utc or time.time(), self._sent[flag.subreddit_key]
        while sent and abs(now - sent[0][0]) > SECONDS_A_DAY:
            sent.popleft()
        by_author = sum(author == flag.author for _, author in sent if author)
        self.rules.check_caps(len(sent), by_author)
        self.lifecycle.retry("llm", partial(self.rules.check_with_grader, flag))
        reason = flag.reason
        if platform and self.rules.threads:
            target = self.lifecycle.retry(platform.reporter.server, partial(platform.find, flag))
            reason = with_words(flag, target.body)
        sent.append((now, flag.author))
        self._ids.add(flag.comment_id)
        proviso = "but for shadow mode" if flag.source == "live" else "had it been live"
        return reason if flag.actionable else f"{reason} ({proviso})"
