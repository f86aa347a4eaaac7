import pytest

from deadpan.worker.kafka.fetcher import (
    BYTES_BESIDE_LIVE,
    MOST_SECONDS,
    QUIET_AFTER_SECONDS,
    SECONDS_WHEN_QUIET,
    BackfillThrottle,
)


class Worker:
    def __init__(self, seconds_a_batch, bytes_a_second):
        self.seconds_a_batch, self.bytes_a_second, self.now = seconds_a_batch, bytes_a_second, 0
        self.pace = BackfillThrottle(lambda: self.now)

    def settle(self, *, live):
        """The size and the seconds of the last of many batches."""
        for _ in range(30):
            size = int(self.pace.backfill_bytes)
            self.pace.begin(size, has_live=live, was_cut=True)
            seconds = self.seconds_a_batch + size / self.bytes_a_second
            self.now += seconds
            self.pace.end()
        return size, seconds


def test_backfill_comes_in_slices_beside_live_comments_and_in_full_once_they_stop():
    worker = Worker(0.03, 1e6)
    assert worker.settle(live=True)[0] == BYTES_BESIDE_LIVE
    worker.now += QUIET_AFTER_SECONDS
    assert worker.settle(live=False)[1] == pytest.approx(SECONDS_WHEN_QUIET, rel=0.05)


def test_a_slow_model_gets_smaller_slices_and_a_slow_server_still_gets_some():
    assert Worker(0.03, 20_000).settle(live=True)[1] == pytest.approx(MOST_SECONDS, rel=0.05)
    assert Worker(2, 1e6).settle(live=True)[0] == 3000


def test_a_slow_server_leaves_a_backfill_most_of_its_speed():
    size, seconds = Worker(0.3, 500_000).settle(live=False)
    assert size / seconds > 300_000
