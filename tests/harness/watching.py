"""Feeds through the pipeline, in this process, a few steps at a time."""

from deadpan import Detector
from deadpan.worker.config.loading import load_settings
from deadpan.worker.config.policies import Policies
from deadpan.worker.platforms.registry import open_feeds, subreddit_keys
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.stream.live_source import LiveSource
from deadpan.worker.stream.pipeline import Pipeline
from tests.harness.waiting import wait_until


class Hurried(Lifecycle):
    """Notes each wait, and cuts it short."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, seconds, held_by=None):
        self.waits.append(seconds)
        super().wait(min(seconds, 0.05))


class Watching:
    """What `watch` does. It is also the sink."""

    def __init__(self, database, scorer, *names, policies=None):
        settings, self.lifecycle, self.verdicts = load_settings(), Hurried(), []
        feeds = open_feeds(
            subreddit_keys(names, instances=True), settings, self.lifecycle, database
        )
        self._source = LiveSource(feeds, database, self.lifecycle)
        detector = Detector(scorer, policies or Policies())
        self.pipeline = Pipeline(database, detector, settings, self.lifecycle)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.lifecycle.stopping.set()

    def until(self, condition, what):
        def step():
            if batch := self._source.poll(100):
                self.pipeline.commit(batch, self._source, self)
            return condition()

        wait_until(step, what)

    def until_scored(self, count):
        self.until(lambda: len(self.verdicts) >= count, f"{count} comments are scored")
        return self.verdicts

    def send(self, verdicts, rejections):
        self.verdicts += [verdict for verdict, _ in verdicts]
