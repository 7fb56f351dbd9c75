"""Run independent jobs on all cores, with results that do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_thread = threading.local()


def parallel_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Apply `function` to each job, in order, on ``NUMBA_NUM_THREADS`` threads. Nested calls run serially."""
    jobs = list(jobs)
    n_threads = min(len(jobs), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if n_threads <= 1 or hasattr(_thread, "is_worker"):
        return [function(job) for job in jobs]
    # A pool per call: one that outlived it would be dead in a forked child.
    with ThreadPoolExecutor(n_threads, initializer=setattr, initargs=(_thread, "is_worker", True)) as pool:
        return list(pool.map(function, jobs))


@contextmanager
def serially() -> Iterator[None]:
    """Start no threads within, as suits a thread of someone else's pool, which already keeps the cores busy."""
    before = vars(_thread).copy()
    _thread.is_worker = True
    try:
        yield
    finally:
        if not before:
            del _thread.is_worker


class _SerialBlas:
    """Most BLAS have one thread count per process, so the first caller in sets it and the last restores it.

    Only the thread that set it may restore it, so a keeper thread does both.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.callers = threading.Lock(), 0
        self.held = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.callers:
                keeper = self.held.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(lambda: _limit().__enter__()).result()
                self.held.callback(lambda: keeper.submit(limit.__exit__, None, None, None).result())
            self.callers += 1
        try:
            with _limit():  # the others have a count per thread
                yield
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self.held.close()


_controller = cache(ThreadpoolController)


def _limit() -> Any:
    return _controller().limit(limits=1, user_api="blas")


serial_blas = _SerialBlas()
"""Hold BLAS to one thread: its sums change with the count, and its idle threads slow ours."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)
