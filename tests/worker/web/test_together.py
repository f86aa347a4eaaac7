import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from deadpan.worker.web import together
from deadpan.worker.web.together import Together
from tests.harness.waiting import wait_until


def test_only_a_pass_after_a_shared_one_waits_for_company(monkeypatch):
    pauses, passes, may_end = [], [], threading.Event()
    monkeypatch.setattr(together, "time", SimpleNamespace(sleep=pauses.append))

    def double(items):
        passes.append(sorted(items))
        may_end.wait()
        return [2 * item for item in items]

    doubling = Together(double, pause=7)
    with ThreadPoolExecutor(3) as threads:
        first = threads.submit(doubling.run, [1])
        wait_until(lambda: passes, "the first pass has begun")
        others = threads.map(doubling.run, [[2], [3, 4]])
        wait_until(lambda: len(doubling._waiting) == 2, "two more are waiting")
        may_end.set()
        assert [first.result(), *others] == [[2], [4], [6, 8]]
    assert (passes, pauses) == ([[1], [2, 3, 4]], [])

    assert [doubling.run([5]), doubling.run([6])] == [[10], [12]]
    assert pauses == [7]
