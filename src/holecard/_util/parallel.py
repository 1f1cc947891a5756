"""Running jobs on threads.

Callers give each job its own seed and add up the results in order, so the number of threads
cannot change a result.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[int, int], None]  # Called with (done, total).


def no_progress(done: int, total: int) -> None:
    """The default `Progress` callback, which shows nothing."""


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunk_sizes(total: int, size: int) -> Iterator[int]:
    """Split `total` into chunks of at most `size`, and yield the size of each."""
    return (min(size, total - start) for start in range(0, total, size))


def map_in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Result]:
    """Yield `work(job)` for each job, in order, computed on `workers` threads.

    Only a few jobs are queued at a time, so memory stays flat and Ctrl-C takes effect quickly.
    """
    workers = workers or cores()
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
