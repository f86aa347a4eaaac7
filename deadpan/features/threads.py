"""The threads that scoring shares. A forked child has none of them, and so makes its own."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")


@cache
def thread_pool(name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix=name)


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """For short steps this is quicker than sharing each between cores, which wait on each other."""
    cores = torch.get_num_threads()
    if len(items) < cores:
        return list(map(work, items))
    return list(_one_core_threads(cores).map(work, items))


@cache
def _one_core_threads(cores: int) -> ThreadPoolExecutor:
    all_started = threading.Barrier(cores)

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first call of torch would undo the next line.
        torch.set_num_threads(1)
        all_started.wait()

    threads = ThreadPoolExecutor(cores, thread_name_prefix="network")
    list(threads.map(keep_to_one_core, range(cores)))
    torch.set_num_threads(cores)  # The last count set is also the one that new threads start with.
    return threads


def _after_fork() -> None:
    thread_pool.cache_clear()
    _one_core_threads.cache_clear()
    torch.set_num_threads(1)  # OpenMP would wait for ever for the threads that the parent had.


os.register_at_fork(after_in_child=_after_fork)
