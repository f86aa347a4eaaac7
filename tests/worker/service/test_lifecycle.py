from concurrent.futures import ThreadPoolExecutor

from deadpan.worker.service.lifecycle import STUCK_AFTER, Lifecycle


def test_a_feeds_thread_does_not_hide_a_main_loop_that_hangs():
    now = 0
    lifecycle = Lifecycle(["reddit"], clock=lambda: now)
    now = STUCK_AFTER + 1
    with ThreadPoolExecutor(1) as feed:
        feed.submit(lifecycle.retry, "reddit", lambda: lifecycle.wait(0)).result()
    assert lifecycle.stuck() and lifecycle.problem() is None
    lifecycle.moved()
    assert not lifecycle.stuck()


def test_a_stalled_consumer_is_not_blamed_on_the_database():
    now = [0]
    lifecycle = Lifecycle(["database"], lambda: now[0])
    lifecycle.answered("database")

    def stall():
        now[0] += 60
        return lifecycle.problem()

    assert lifecycle.retry("standard output", stall) == "waiting for standard output"
