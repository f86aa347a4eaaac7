"""Batches straight into the pipeline, with a clock that the test can move."""

import time

from deadpan import Detector
from deadpan.messages.parsing import parse_for_storage
from deadpan.worker.batch import Arrival, Batch
from deadpan.worker.config.loading import load_settings
from deadpan.worker.config.policies import Policies
from deadpan.worker.store.retention import apply_retention_setting
from deadpan.worker.stream.pipeline import Pipeline


class Feeder:
    """It is the pipeline's source and its sink."""

    def __init__(self, database, scorer, policies=None):
        self.now = time.time()
        detector = Detector(scorer, policies or Policies(), lambda: self.now)
        apply_retention_setting(database, load_settings())
        self.pipeline = Pipeline(database, detector, load_settings())
        self._batches, self._sent = [], []

    def feed(self, comments, origin="test", source="backfill"):
        """Returns the verdicts that went out."""
        self._batches, self._sent = [_batch(comments, origin, source)], []
        self.pipeline.run(self, self)
        return self._sent

    def commit(self, comments, origin, source):
        """One batch, without the expiry that a run begins with."""
        self.pipeline.commit(_batch(comments, origin, source), self, self)

    def poll(self, limit):
        return self._batches.pop() if self._batches else None

    def advance(self):
        pass

    def send(self, verdicts, rejections):
        self._sent += [verdict for verdict, _ in verdicts]


def _batch(comments, origin, source):
    parsed = map(parse_for_storage, comments)
    return Batch([Arrival(comment, f"{origin}:{n}", source) for n, comment in enumerate(parsed)])
