"""Where a comparison's runs are made: on local threads, or on a Dask cluster."""

import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from holecard.support.errors import InputError, brief, missing_extra
from holecard.support.threads import Progress, quietly
from holecard.training.run import Point, Training, run_training

Outcome = list[Point] | str  # A run's curve, or why it failed.
Jobs = Iterator[tuple[str, Training]]


def attempt(training: Training, progress: Progress = quietly) -> Outcome:
    try:
        return run_training(training, 1, progress).curve
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def on_threads(jobs: Jobs, workers: int) -> Generator[tuple[str, Outcome], None, None]:
    """Outcomes as they finish. Kernels release the GIL, and threads leave no orphans behind."""
    stopping = threading.Event()
    running: dict[Future[Outcome], str] = {}

    def unless_stopping(done: int, total: int) -> None:
        if stopping.is_set():
            raise RuntimeError("stopped")

    with ThreadPoolExecutor(workers) as pool:
        try:
            while True:
                for key, training in islice(jobs, workers - len(running)):
                    running[pool.submit(attempt, training, unless_stopping)] = key
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stopping.set()


def connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("A scheduler", "cluster") from error
    try:
        return Client(scheduler, timeout=8, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError, AssertionError):
        raise InputError(
            f"No Dask scheduler answers at {brief(scheduler)}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None


def on_cluster(jobs: Jobs, client: Any) -> Generator[tuple[str, Outcome], None, None]:
    """Dask gives a dead worker's runs to another. Only a few wait at a time, so memory is flat."""
    from distributed import as_completed

    keys: dict[str, str] = {}
    finished = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]
    while True:
        if client.status != "running":
            raise InputError("The scheduler is gone. Start it, and run the same command again.")
        room = 2 * max(sum(client.nthreads().values()), 2) - len(keys)
        for key, training in islice(jobs, max(room, 0)):
            future = client.submit(attempt, training, pure=False)
            keys[future.key] = key
            finished.add(future)  # type: ignore[no-untyped-call]
        if not keys:
            return
        future = next(finished)
        try:
            outcome = future.result()
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        yield keys.pop(future.key), outcome
