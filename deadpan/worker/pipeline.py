"""The one pipeline. Sources and sinks plug into it."""

import gc
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from deadpan.messages.comment import full_id
from deadpan.scoring.detector import Detector
from deadpan.scoring.utterances import Threads
from deadpan.worker.batch import Arrival, Batch, CommentSource, Outcome, Overtaken, Sink
from deadpan.worker.jobs.retention import Retention
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.settings import Settings
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import StoredDocuments
from deadpan.worker.store.reading import look_up
from deadpan.worker.store.saving import Entry, Result, Scored, save

log = logging.getLogger(__name__)

_FIRST_BATCH = 32


@dataclass
class Pipeline:
    database: Database
    judge: Detector
    settings: Settings
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    batch_seconds: float = 0.3
    """Batches are sized to take this long. A source may end one sooner."""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    flags: int = 0
    other_texts: int = 0
    """How many of the duplicates had another text than the stored one."""

    def run(self, source: CommentSource, sink: Sink) -> None:
        """Until the source ends."""
        retention = Retention(self.database, self.settings, self.judge.clock)
        limit = min(_FIRST_BATCH, self.settings.batch_size)
        while (batch := source.poll(limit)) is not None:
            self.judge.policies.reload()
            if batch or batch.steps:
                began = self.lifecycle.clock()
                try:
                    self.commit(batch, source, sink)
                except Overtaken as cause:
                    log.info("%s The batch in hand will be read again.", cause)
                limit = self._next_limit(limit, len(batch), self.lifecycle.clock() - began)
                # Python collects by the number of objects, so a few huge ones could stay for long.
                gc.collect(0)
            if retention.due():
                self.lifecycle.retry("database", retention.erase_some)

    def commit(self, batch: Batch, source: CommentSource, sink: Sink) -> None:
        """The commit order. A crash between any two steps loses nothing and doubles nothing."""
        arrivals = [self._aged(arrival) for arrival in batch.arrivals]

        def score_and_store() -> list[Result]:
            # 1. Read context and score, holding no lock.
            with metrics.STAGE_SECONDS.labels("score").time():
                scored = self._score(arrivals)._replace(steps=batch.steps)
            # 2. Insert comments and verdicts, and update documents, in one transaction.
            with metrics.STAGE_SECONDS.labels("store").time():
                return save(self.database, scored)

        # Both again after an outage, since the database that comes back may hold less.
        results = self.lifecycle.retry("database", score_and_store)
        # 3. Send the stored verdicts and the dead letters, and confirm every send.
        with metrics.STAGE_SECONDS.labels("send").time():
            sink.send([result.judged for result in results if result.judged], batch.rejections)
        # 4. Move the source's position.
        with metrics.STAGE_SECONDS.labels("advance").time():
            source.advance()

        self._count(batch, arrivals, results)

    def _aged(self, arrival: Arrival) -> Arrival:
        """A comment is backfill, whoever sent it, unless it says that it was written about now."""
        if arrival.source == "backfill":
            return arrival
        age = self.judge.clock() - (arrival.comment.created_utc or 0)
        fresh = abs(age) <= self.settings.max_live_age.total_seconds()
        return arrival if fresh else arrival._replace(source="backfill")

    def _skip(self, arrival: Arrival) -> Outcome | None:
        if arrival.comment.textless:
            return Outcome.DELETED
        if self.judge.policies.of(arrival.comment.subreddit_key).mode == "off":
            return Outcome.SWITCHED_OFF
        return None

    def _score(self, arrivals: Sequence[Arrival]) -> Scored:
        with self.database.reading() as connection:
            documents = StoredDocuments(connection, self.judge.scorer.bundle.embedders_id)
            known = look_up(self.database, connection, [arrival.comment for arrival in arrivals])
            wanted, deleted = [], set()
            new: dict[str, Arrival] = {}
            for arrival in arrivals:
                name = full_id(arrival.id)
                seen = name in new or arrival.id in known.bodies
                if not self._skip(arrival):
                    wanted.append(arrival)
                    if not seen and arrival.id not in known.buried:
                        new[name] = arrival
                elif arrival.comment.type == "deletion" or (seen and arrival.comment.deleted):
                    deleted.add(name)
            assessment = self.judge.assess(
                [arrival.comment for arrival in new.values()],
                documents,
                Threads(known.bodies),
                sources=[arrival.source for arrival in new.values()],
            )
        marks = (utterance.marked for utterance in assessment.utterances)
        entries = list(map(Entry, new.values(), marks, assessment.verdicts))
        shadowed = {
            key
            for key in {arrival.comment.subreddit_key for arrival in arrivals}
            if self.judge.policies.of(key).mode != "on"
        }
        vectors = documents.stamp(assessment.snapshots)
        return Scored(wanted, entries, vectors, shadowed, deleted=deleted)

    def _next_limit(self, limit: int, size: int, seconds: float) -> int:
        if size < limit and seconds < self.batch_seconds:
            return limit
        fitting = int(size * self.batch_seconds / max(seconds, 1e-3))
        # The floor keeps a slow server's fixed cost for each batch from shrinking them to one.
        return min(self.settings.batch_size, 4 * limit, max(_FIRST_BATCH // 2, fitting))

    def _count(self, batch: Batch, arrivals: Sequence[Arrival], results: Sequence[Result]) -> None:
        tally = Counter((rejection.source, Outcome.REJECTED) for rejection in batch.rejections)
        tally.update((a.source, skipped) for a in arrivals if (skipped := self._skip(a)))
        tally.update((result.source, result.outcome) for result in results)
        for (source, outcome), count in tally.items():
            metrics.COMMENTS.labels(source, outcome).inc(count)
            self.outcomes[outcome] += count
        now = self.judge.clock()
        for result in results:
            self.other_texts += result.other_text
            if result.judged:
                self.flags += result.judged.verdict.flagged
                metrics.count_verdict(result.judged.verdict, result.outcome, now)
