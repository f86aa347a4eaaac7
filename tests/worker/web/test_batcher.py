import threading
from concurrent.futures import ThreadPoolExecutor

from deadpan.worker.web.batcher import RequestBatcher
from tests.harness.waiting import wait_until


def after_a_pass_for_two(pause):
    """Gives a `RequestBatcher` whose last pass served two threads, and the passes from then on."""
    passes, may_end = [], threading.Event()

    def double(items):
        passes.append(sorted(items))
        may_end.wait()
        return [2 * item for item in items]

    doubling = RequestBatcher(double, pause)
    with ThreadPoolExecutor(3) as threads:
        first = threads.submit(doubling.run, [1])
        wait_until(lambda: passes, "the first pass has begun")
        others = threads.map(doubling.run, [[2], [3, 4]])
        wait_until(lambda: len(doubling._waiting) == 2, "two more are waiting")
        may_end.set()
        assert [first.result(), *others] == [[2], [4], [6, 8]]
    assert passes == [[1], [2, 3, 4]]
    passes.clear()
    return doubling, passes


def test_a_pass_waits_until_as_many_have_asked_again_and_no_longer():
    doubling, passes = after_a_pass_for_two(pause=3600)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(doubling.run, [5])
        wait_until(lambda: doubling._busy, "the first is waiting for company")
        assert [doubling.run([6]), first.result()] == [[12], [10]]
    assert passes == [[5, 6]]


def test_a_thread_whose_company_has_left_is_served_alone():
    doubling, passes = after_a_pass_for_two(pause=0.001)
    assert [doubling.run([5]), doubling.run([6])] == [[10], [12]]
    assert passes == [[5], [6]]
