"""Run independent jobs on all cores, with results that do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_thread = threading.local()


def parallel_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`function` of each job, in order, on ``NUMBA_NUM_THREADS`` threads. Nested calls run serially."""
    jobs = list(jobs)
    n_threads = min(len(jobs), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if n_threads <= 1 or hasattr(_thread, "is_worker"):
        return [function(job) for job in jobs]
    # A pool per call: one that outlived it would be dead in a forked child.
    with ThreadPoolExecutor(n_threads, initializer=setattr, initargs=(_thread, "is_worker", True)) as pool:
        return list(pool.map(function, jobs))


class _SerialBlas:
    """The BLAS thread count is process-wide, so the first caller in sets it and the last out restores it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.callers = threading.Lock(), 0
        self.limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.callers:
                self.limit = _controller().limit(limits=1, user_api="blas")
            self.callers += 1
        try:
            yield
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self.limit.restore_original_limits()


_controller = cache(ThreadpoolController)

serial_blas = _SerialBlas()
"""Hold BLAS to one thread: its sums change with the count, and its idle threads slow ours."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)
