"""The one pipeline. Sources and sinks plug into it."""

import gc
import logging
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from deadpan.errors import Outage
from deadpan.messages.alert import Alert
from deadpan.model.utterance import tally
from deadpan.scoring.detector import Detector
from deadpan.worker.batch import (
    Arrival,
    Batch,
    BatchAbandoned,
    CommentSource,
    Outcome,
    Sink,
    Stamper,
)
from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.config.values import write_duration
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.store.batches import Conflict, Saved, Scored, save
from deadpan.worker.store.changes import BatchRules
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import StoredDocuments
from deadpan.worker.store.plans import Assessment, make_plan
from deadpan.worker.store.retention import Expiry, apply_retention_setting
from deadpan.worker.store.rows import mark_of
from deadpan.worker.store.schema import ensure_schema
from deadpan.worker.store.states import read_states, read_threads, with_stored_ids

log = logging.getLogger(__name__)

_FIRST_BATCH = 32
_STALE_COMMENTS_IN_A_ROW = 5
_SECONDS_BETWEEN_WARNINGS = 3600


@dataclass
class Pipeline:
    database: Database
    detector: Detector
    settings: Settings
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    batch_seconds: float = 1.0
    """While comments are waiting, batches are sized to take this long. A source may end one sooner.

    It must be well over a batch's fixed cost, or a worker that is behind would only get slower.
    """
    outbox: Collection[str] = ()
    """For a sink with no transactions: the sources' names, under which flags wait for delivery."""
    send_alerts: Callable[[Sequence[Alert]], None] | None = None
    """For a sink that takes alerts too. It is called after `Sink.send`."""
    unattended: bool = False
    """True for a service, which may start while the clock is wrong."""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    flags: int = 0
    alerts: int = 0
    other_texts: int = 0
    """How many of the duplicates had another text than the stored one."""
    _stamper: Stamper = field(default_factory=Stamper)
    _stale_in_a_row: int = 0
    _stale_warning: Interval = field(default_factory=lambda: Interval(_SECONDS_BETWEEN_WARNINGS))

    @classmethod
    def for_service(
        cls, database: Database, settings: Settings, policies: Policies, lifecycle: Lifecycle
    ) -> Self:
        """Load the model, and wait until the database can be used."""
        detector = load_detector(settings, policies)
        detector.warm_up()
        gc.collect(0)  # Otherwise the second batch would wait for all that loading left.
        lifecycle.retry("database", lambda: ensure_schema(database))
        lifecycle.retry("database", lambda: apply_retention_setting(database, settings))
        log.info("Scoring with %s, into %s.", detector.scorer.id, database)
        return cls(database, detector, settings, lifecycle, unattended=True)

    def run(self, source: CommentSource, sink: Sink) -> None:
        """Reads, scores and commits batches until the source ends."""
        expiry = self._expiry()
        limit = min(_FIRST_BATCH, self.settings.batch_size)
        while (batch := source.poll(limit)) is not None:
            self.detector.policies.reload()
            more_is_waiting = len(batch) >= limit
            if batch or batch.steps:
                began = self.lifecycle.clock()
                try:
                    self.commit(batch, source, sink)
                except BatchAbandoned as cause:
                    log.info("%s The batch in hand will be read again.", cause)
                limit = self._next_limit(limit, len(batch), self.lifecycle.clock() - began)
                # Python collects by the number of objects, so a few huge ones could stay for long.
                gc.collect(0)
            if expiry.due(busy=more_is_waiting):
                self.lifecycle.retry("database", expiry.erase_some)
        if self.database.is_sqlite:
            with suppress(Outage):
                expiry.flush()

    def erase_expired(self) -> None:
        """Erase all that has expired now. `run` erases only a slice between batches."""
        expiry = self._expiry()
        while expiry.due() and not self.lifecycle.stopping.is_set():
            self.lifecycle.retry("database", expiry.erase_some)

    def commit(self, batch: Batch, source: CommentSource, sink: Sink) -> None:
        """The commit order. A crash between any two steps loses nothing and doubles nothing."""
        arrivals = list(map(self._timed, batch.arrivals))
        seconds = int(self.settings.deduplication_period.total_seconds())

        def score_and_store() -> tuple[Scored, Saved]:
            while True:
                # 1. Read what is stored, plan each comment's change and score, holding no lock.
                with metrics.STAGE_SECONDS.labels("score").time():
                    scored = self._score(arrivals)
                # 2. Store comments, verdicts, documents and alerts, in one transaction.
                with metrics.STAGE_SECONDS.labels("store").time(), suppress(Conflict):
                    return scored, save(self.database, scored, batch.steps, self.outbox, seconds)

        # After an outage, score again as well: a failover may have lost rows that scores relied on.
        scored, saved = self.lifecycle.retry("database", score_and_store)
        # 3. Send the stored verdicts, the alerts and the dead letters, and confirm every send.
        with metrics.STAGE_SECONDS.labels("send").time():
            sink.send([verdict for _, verdict in saved.verdicts], batch.rejections)
            if self.send_alerts and saved.alerts:
                self.send_alerts(saved.alerts)
        # 4. Move the source's position.
        with metrics.STAGE_SECONDS.labels("advance").time():
            source.advance()

        self._count(batch, scored, saved)
        self._warn_if_stale(scored)

    def _timed(self, arrival: Arrival) -> Arrival:
        """A live message with only an id and a text was edited when it arrived, unless it says."""
        message = self._stamper.stamp(arrival.comment)
        if message.bare and arrival.source == "live" and not message.edited_utc:
            message = replace(message, edited_utc=int(message.observed_at or 0))
        return replace(arrival, comment=message)

    def _score(self, arrivals: Sequence[Arrival]) -> Scored:
        max_live_age = self.settings.max_live_age.total_seconds()
        rules = BatchRules(self.detector.policies, self.detector.clock(), max_live_age)
        with self.database.reading() as connection:
            documents = StoredDocuments(connection, self.detector.scorer.bundle.embedders_id)
            arrivals = with_stored_ids(connection, arrivals)
            stored, rows = read_states(self.database, connection, arrivals)
            plan = make_plan(stored, arrivals, rules)

            changes = [change for change in plan if change.needs_verdict]
            comments = [change.comment for change in changes]
            edited = (rows[change.id] for change in changes if change.filing)
            documents.left_out = tally(mark_of(row._mapping) for row in edited)
            threads = read_threads(connection, comments, {c.id: c.after.comment for c in plan})
            sources = [change.source for change in changes]
            batch = self.detector.score_with_context(comments, documents, threads, sources=sources)
        for change, verdict, said in zip(changes, batch.verdicts, batch.utterances, strict=True):
            change.assessment = Assessment(verdict, said.marked, said.text_probabilities)
        return Scored(arrivals, rules, stored, plan, documents.stamp(batch.snapshots))

    def _expiry(self) -> Expiry:
        reach, clocks = self.detector.scorer.reach, (self.detector.clock, self.lifecycle.clock)
        return Expiry(self.database, self.settings, reach, *clocks, unattended=self.unattended)

    def _next_limit(self, limit: int, size: int, seconds: float) -> int:
        if size < limit and seconds < self.batch_seconds:
            return limit
        fitting = int(size * self.batch_seconds / max(seconds, 1e-3))
        # The floor keeps a slow server's fixed cost for each batch from shrinking them to one.
        return min(self.settings.batch_size, 4 * limit, max(_FIRST_BATCH // 2, fitting))

    def _count(self, batch: Batch, scored: Scored, saved: Saved) -> None:
        counts = Counter((rejection.source, Outcome.REJECTED) for rejection in batch.rejections)
        for change in scored.plan:
            stored = change.after.comment
            for arrival, outcome in change.outcomes:
                counts[scored.rules.source(arrival, stored or arrival.comment), outcome] += 1
                if stored and outcome == Outcome.DUPLICATE:
                    self.other_texts += stored.body != arrival.comment.body
        for (source, outcome), count in counts.items():
            metrics.COMMENTS.labels(source, outcome).inc(count)
            self.outcomes[outcome] += count
        now = self.detector.clock()
        for change, (verdict, _) in saved.verdicts:
            self.flags += verdict.flagged
            metrics.count_verdict(verdict, now, resent=change.resent)
        for source in saved.raised:
            self.alerts += 1
            metrics.ALERTS.labels(source).inc()

    def _warn_if_stale(self, scored: Scored) -> None:
        """A wrong clock, or a feed that writes local times, would silence every live flag."""
        for change in scored.plan:
            if change.cause and change.cause.source == "live" and not change.filing:
                self._stale_in_a_row = 0 if change.source == "live" else self._stale_in_a_row + 1
        if self._stale_in_a_row >= _STALE_COMMENTS_IN_A_ROW and self._stale_warning.due():
            log.warning(
                "The last %d comments from live sources count as backfill, so nothing is "
                "actionable: none has a created_utc within %s of now. Unless we are catching up, "
                "check this machine's clock, and that the source's times are in UTC.",
                self._stale_in_a_row,
                write_duration(self.settings.max_live_age),
            )
