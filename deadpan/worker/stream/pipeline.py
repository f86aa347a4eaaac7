"""The one pipeline. Sources and sinks plug into it."""

import gc
import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from deadpan.messages.comment import full_id, spellings
from deadpan.messages.names import network_of
from deadpan.model.utterance import tally
from deadpan.scoring.detector import Detector
from deadpan.scoring.pile_ons import PROBABLY
from deadpan.scoring.utterances import Threads
from deadpan.worker.batch import Arrival, Batch, BatchAbandoned, CommentSource, Outcome, Sink
from deadpan.worker.config.settings import Settings
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.batches import Entry, Result, Scored, save
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import StoredDocuments
from deadpan.worker.store.edits import find_edits
from deadpan.worker.store.pile_ons import look_for_pile_on
from deadpan.worker.store.queries import look_up
from deadpan.worker.store.retention import Expiry
from deadpan.worker.store.tombstones import undo_deletions

log = logging.getLogger(__name__)

_FIRST_BATCH = 32


@dataclass
class Pipeline:
    database: Database
    detector: Detector
    settings: Settings
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    batch_seconds: float = 0.3
    """Batches are sized to take this long. A source may end one sooner."""
    outbox: Collection[str] = ()
    """For a sink with no transactions: the sources' names, under which flags wait for delivery."""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    flags: int = 0
    other_texts: int = 0
    """How many of the duplicates had another text than the stored one."""

    def run(self, source: CommentSource, sink: Sink) -> None:
        """Reads, scores and commits batches until the source ends."""
        expiry = Expiry(
            self.database, self.settings, self.detector.scorer.reach, self.detector.clock
        )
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

    def commit(self, batch: Batch, source: CommentSource, sink: Sink) -> None:
        """The commit order. A crash between any two steps loses nothing and doubles nothing."""
        parts = _split_at_changes(batch.arrivals)

        def score_and_store() -> list[Result]:
            results = []
            for part in parts:
                if restored := [a.id for a in part if a.comment.type == "restoration"]:
                    undo_deletions(self.database, restored)
                # 1. Read context and score, holding no lock.
                with metrics.STAGE_SECONDS.labels("score").time():
                    scored = self._score(part)
                # 2. Insert comments and verdicts, and update documents, in one transaction.
                with metrics.STAGE_SECONDS.labels("store").time():
                    steps = batch.steps if part is parts[-1] else ()
                    results += save(self.database, scored._replace(steps=steps, outbox=self.outbox))
            self._look_for_pile_ons(batch.arrivals, results)
            return results

        # After an outage, score again as well: a failover may have lost rows that scores relied on.
        results = self.lifecycle.retry("database", score_and_store)
        # 3. Send the stored verdicts and the dead letters, and confirm every send.
        with metrics.STAGE_SECONDS.labels("send").time():
            sink.send([result.judged for result in results if result.judged], batch.rejections)
        # 4. Move the source's position.
        with metrics.STAGE_SECONDS.labels("advance").time():
            source.advance()

        self._count(batch, results)

    def _aged(self, arrival: Arrival) -> Arrival:
        """A comment is backfill, whoever sent it, unless it says that it was written about now."""
        if arrival.source == "backfill":
            return arrival
        age = self.detector.clock() - (
            arrival.comment.edited_utc or arrival.comment.created_utc or 0
        )
        fresh = abs(age) <= self.settings.max_live_age.total_seconds()
        return arrival if fresh else arrival._replace(source="backfill")

    def _mode(self, arrival: Arrival) -> str:
        comment = arrival.comment
        return self.detector.policies.of(comment.subreddit_key).in_thread(comment.link_title).mode

    def _skip(self, arrival: Arrival) -> Outcome | None:
        if arrival.comment.textless:
            return Outcome.DELETED
        if self._mode(arrival) == "off":
            return Outcome.SWITCHED_OFF
        return None

    def _score(self, arrivals: Sequence[Arrival]) -> Scored:
        with self.database.reading() as connection:
            documents = StoredDocuments(connection, self.detector.scorer.bundle.embedders_id)
            known = look_up(self.database, connection, [arrival.comment for arrival in arrivals])
            changed = [
                arrival
                for arrival in arrivals
                if arrival.id in known.bodies and not self._skip(arrival)
                if known.bodies[arrival.id] != arrival.comment.body
            ]
            edits = find_edits(self.database, connection, changed)
            old = [edit.stored for edit in edits.values()]
            documents.left_out = tally(
                (row.author_key, row.subreddit_key, row.marked, network_of(row.platform))
                for row in old
            )
            for name in (spelling for row in old for spelling in spellings(row.id)):
                del known.bodies[name]

            wanted, deleted = [], set()
            new: dict[str, Arrival] = {}
            for arrival in arrivals:
                name = full_id(arrival.id)
                arrival = self._aged(edits[name].whole if name in edits else arrival)
                seen = name in new or arrival.id in known.bodies
                if not self._skip(arrival):
                    wanted.append(arrival)
                    if not seen and arrival.id not in known.tombstoned:
                        new[name] = arrival
                elif arrival.comment.type == "deletion" or (seen and arrival.comment.deleted):
                    deleted.add(name)
            scored = self.detector.score_with_context(
                [arrival.comment for arrival in new.values()],
                documents,
                Threads(known.bodies),
                sources=[arrival.source for arrival in new.values()],
            )
        marks = (utterance.marked for utterance in scored.utterances)
        entries = list(map(Entry, new.values(), marks, scored.verdicts))
        shadowed = {a.id for a in wanted if a.source == "live" and self._mode(a) != "on"}
        vectors = documents.stamp(scored.snapshots)
        return Scored(
            wanted,
            entries,
            vectors,
            shadowed,
            (),
            deleted,
            [edit.arrival for edit in edits.values()],
        )

    def _look_for_pile_ons(self, arrivals: Sequence[Arrival], results: Sequence[Result]) -> None:
        """After the commit, so that the later of two workers sees the other's comments."""
        verdicts = (result.judged.verdict for result in results if result.judged)
        likely = {
            v.comment_id
            for v in verdicts
            if v.source == "live" and (v.marker or (v.probability or 0) >= PROBABLY)
        }
        latest = {a.comment.link_id: a for a in arrivals if a.id in likely and a.comment.link_id}
        for arrival in latest.values():
            now, actionable = int(self.detector.clock()), self._mode(arrival) == "on"
            if look_for_pile_on(self.database, arrival.comment, now, actionable=actionable):
                metrics.PILE_ONS.inc()
                log.info("There is a pile-on in the thread %s.", arrival.comment.link_id)

    def _next_limit(self, limit: int, size: int, seconds: float) -> int:
        if size < limit and seconds < self.batch_seconds:
            return limit
        fitting = int(size * self.batch_seconds / max(seconds, 1e-3))
        # The floor keeps a slow server's fixed cost for each batch from shrinking them to one.
        return min(self.settings.batch_size, 4 * limit, max(_FIRST_BATCH // 2, fitting))

    def _count(self, batch: Batch, results: Sequence[Result]) -> None:
        counts = Counter((rejection.source, Outcome.REJECTED) for rejection in batch.rejections)
        for arrival in batch.arrivals:
            if skipped := self._skip(arrival):
                counts[self._aged(arrival).source, skipped] += 1
        counts.update((result.source, result.outcome) for result in results)
        for (source, outcome), count in counts.items():
            metrics.COMMENTS.labels(source, outcome).inc(count)
            self.outcomes[outcome] += count
        now = self.detector.clock()
        for result in results:
            self.other_texts += result.other_text
            if result.judged:
                self.flags += result.judged.verdict.flagged
                metrics.count_verdict(result.judged.verdict, result.outcome, now)


def _split_at_changes(arrivals: Sequence[Arrival]) -> list[list[Arrival]]:
    """Start a new part wherever a comment comes again with other text, so that order decides."""
    parts: list[list[Arrival]] = [[]]
    bodies: dict[str, str] = {}
    for arrival in arrivals:
        name, body = full_id(arrival.id), arrival.comment.body
        if bodies.get(name, body) != body and not arrival.comment.textless:
            parts.append([])
            bodies.clear()
        bodies[name] = body
        parts[-1].append(arrival)
    return parts
