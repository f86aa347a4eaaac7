"""Running files through the pipeline, or into the backfill topic, with progress and a summary."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from deadpan.messages.columns import Columns
from deadpan.messages.times import iso_time
from deadpan.worker.batch import Batch, Outcome, Sink, log_rejections
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.formats import check_start
from deadpan.worker.files.lines import LineFile, file_progress
from deadpan.worker.filters import Filters
from deadpan.worker.service.lifecycle import Lifecycle, Stopped
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import Checkpoint
from deadpan.worker.store.queries import newest_time
from deadpan.worker.store.retention import apply_retention_setting
from deadpan.worker.store.schema import open_store, throwaway_store
from deadpan.worker.stream.file_source import FileSource

log = logging.getLogger(__name__)

_BATCH_SECONDS = 1.5  # Nothing live waits behind a file, and large batches cost less.
_SEEN_BEFORE = "deadpan flags lists what is stored; --fresh does it all again in a throwaway store."
_PHRASES = {
    Outcome.EDITED: "edited",
    Outcome.RESENT: "sent again",
    Outcome.DELETED: "skipped as deleted",
    Outcome.FORGOTTEN: "skipped as forgotten",
    Outcome.SWITCHED_OFF: "skipped as their subreddit is off",
    Outcome.DUPLICATE: "duplicate",
    Outcome.REJECTED: "rejected",
}


@dataclass
class Backfill:
    paths: Sequence[Path]
    database: Database
    settings: Settings
    filters: Filters
    columns: Columns
    throwaway: bool
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    _filtered_out: int = 0

    def score(self, policies: Policies, sink: Sink) -> None:
        from deadpan.worker.config.detector import load_detector
        from deadpan.worker.stream.pipeline import Pipeline

        detector = load_detector(self.settings, policies)
        apply_retention_setting(self.database, self.settings)
        pipeline = Pipeline(self.database, detector, self.settings, self.lifecycle, _BATCH_SECONDS)
        pipeline.erase_expired()
        outcomes = pipeline.outcomes
        with self._summary(outcomes, lambda: _scored(pipeline.flags, pipeline.alerts)):
            for path in self.paths:
                with self._source(path) as source:
                    pipeline.run(source, sink)
        if pipeline.other_texts:
            log.warning(
                "%d of the duplicates have other text than the stored comment, and no later time "
                "of edit. If they are newer, name that time with --column edited_utc=NAME.",
                pipeline.other_texts,
            )
        if pipeline.alerts and not self.throwaway:
            log.info("deadpan alerts lists the conversations that raised an alert.")
        new = sum(outcomes[o] for o in (Outcome.SCORED, Outcome.EDITED, Outcome.RESENT))
        if outcomes[Outcome.DUPLICATE] and not new:
            log.info("Nothing was new to this store. %s", _SEEN_BEFORE)

    def publish(self) -> None:
        from deadpan.worker.kafka.cluster import Cluster
        from deadpan.worker.kafka.publisher import Publisher

        cluster, topic = Cluster(self.settings), self.settings.kafka_backfill_topic
        cluster.ensure_topics(topic)
        outcomes: Counter[Outcome] = Counter()
        with (
            self._summary(outcomes, lambda: f"sent to {topic}"),
            Publisher(cluster, topic, self.lifecycle) as publisher,
        ):
            for path in self.paths:
                with self._source(path, f"{self.settings.kafka_brokers}/{topic}") as source:
                    while not source.finished:
                        batch = source.poll(min(publisher.wait_for_room(), 5000))
                        if batch is None:
                            break
                        log_rejections(batch.rejections)
                        # Deleted ones go too, to erase any copy that the workers have stored.
                        comments = [arrival.comment for arrival in batch.arrivals]
                        refused = publisher.publish(comments, readmit=source.readmits)
                        source.advance()
                        outcomes[Outcome.SCORED] += len(comments) - refused
                        outcomes[Outcome.REJECTED] += len(batch.rejections) + refused

    @contextmanager
    def _source(self, path: Path, published_to: str | None = None) -> Iterator[FileSource]:
        with LineFile(path) as file, file_progress(file) as show_progress:
            checkpoint, readmits = None, False
            if file.fingerprint:
                purpose = f"published:{published_to}" if published_to else "file"
                name = f"{purpose}:{file.fingerprint}:{self.filters}{self.columns}"
                checkpoint = Checkpoint(self.database, name)
                readmits = checkpoint.restart_if_expired(published=bool(published_to))
            newest = None if published_to else newest_time(self.database)

            def on_batch(batch: Batch) -> None:
                nonlocal newest
                show_progress()
                if newest and batch.arrivals and not source.resumed_after:
                    _warn_if_older(file.name, batch, newest)
                    newest = None

            reading = file, self.filters, self.columns
            source = FileSource(*reading, checkpoint, self.lifecycle, on_batch, readmits=readmits)
            if source.finished:
                log.info("%s was already replayed to its end. %s", file.name, _SEEN_BEFORE)
            elif source.resumed_after:
                log.info("Resuming %s after line %d.", file.name, source.resumed_after)
            try:
                yield source
            finally:
                self._filtered_out += source.filtered_out

    @contextmanager
    def _summary(self, outcomes: Counter[Outcome], done: Callable[[], str]) -> Iterator[None]:
        """Says what was done, even when an error ends the run."""
        began = time.monotonic()
        try:
            with suppress(Stopped):
                yield
        finally:
            seconds = time.monotonic() - began
            parts = [f"{outcomes[Outcome.SCORED]:,} {done()}"]
            parts += [f"{outcomes[o]:,} {phrase}" for o, phrase in _PHRASES.items() if outcomes[o]]
            if self._filtered_out:
                parts.append(f"{self._filtered_out:,} left out by the filters")
            if outcomes.total() or self._filtered_out:
                rate = outcomes.total() / seconds
                log.info("%s, in %.1f s (%s a second).", ", ".join(parts), seconds, f"{rate:,.0f}")
        if self.lifecycle.stopping.is_set():
            log.info("Stopped early. The same command goes on from here.")


@contextmanager
def open_backfill(
    paths: Sequence[Path], settings: Settings, filters: Filters, columns: Columns, *, fresh: bool
) -> Iterator[Backfill]:
    for path in paths:  # A mistake in the last file shouldn't wait for the model or the others.
        check_start(path, columns)
    with throwaway_store() if fresh else open_store(settings) as database:
        backfill = Backfill(paths, database, settings, filters, columns, fresh)
        backfill.lifecycle.stop_on_signals()
        yield backfill


def _scored(flags: int, alerts: int) -> str:
    raised = f", {alerts:,} alert{'' if alerts == 1 else 's'}" if alerts else ""
    return f"scored ({flags:,} flagged{raised})"


def _warn_if_older(name: str, batch: Batch, newest: int) -> None:
    first = batch.arrivals[0].comment.created_utc
    if first and first < newest:
        log.warning(
            "%s starts at %s, but the store holds comments up to %s, so later comments will be "
            "part of its context. --fresh avoids that.",
            name,
            iso_time(first),
            iso_time(newest),
        )
