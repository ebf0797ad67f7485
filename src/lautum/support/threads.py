"""Parallel work whose result does not depend on the number of threads.

Each job is single-threaded, linear algebra included, so no sum is ever split differently and the
cores are never oversubscribed.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from operator import call
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")


def thread_count(n_jobs: int | None) -> int:
    """Return the number of threads for `n_jobs`, from 1 to the number of cores.

    None means every core, or as many as OMP_NUM_THREADS grants (joblib's workers set it).
    """
    cores = int(joblib.cpu_count())
    if n_jobs is None:
        granted = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(cores, int(granted))) if granted.isdigit() else cores
    return max(1, min(cores, n_jobs if n_jobs > 0 else cores + 1 + n_jobs))


def single_threaded_algebra() -> AbstractContextManager[Any]:
    """Return a context in which BLAS uses one thread."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """Return the function's result for each item, in order, using so many threads."""
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def concurrently(
    first: Callable[[], Result], second: Callable[[], Other], threads: int
) -> tuple[Result, Other]:
    """Return both results. With more than one thread, another finds the second meanwhile."""
    with in_background(call, [second], threads) as result_of:
        return first(), result_of(second)


@contextmanager
def in_background(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Callable[[Item], Result]]:
    """Yield the same function, whose results for these items another thread has started on."""
    with ThreadPoolExecutor(1) as pool:
        started = {item: pool.submit(function, item) for item in items if threads > 1}
        yield lambda item: started[item].result() if item in started else function(item)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
