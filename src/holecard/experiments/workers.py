"""Where many runs are made: on this machine, or on a Dask cluster."""

import logging
import pickle
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, TypeAlias

import cloudpickle

from holecard._util.errors import InputError, missing_extra, short_repr
from holecard._util.modules import failure
from holecard._util.version import source_digest
from holecard.experiments.attempt import Key, Outcome, attempt
from holecard.experiments.processes import Processes, gains_by_a_process
from holecard.experiments.request import Training

Jobs: TypeAlias = Iterator[tuple[Key, Training]]
Outcomes: TypeAlias = Generator[tuple[Key, Outcome], None, None]

GLANCE = 0.05  # Seconds between looks. On Windows, Ctrl-C cannot break a wait with no limit.
SCHEDULER_SECONDS = 8  # How long a scheduler may take to answer.
SILENT_SECONDS = 2  # How long we wait for workers before saying so.


def on_this_machine(jobs: Jobs, workers: int) -> Outcomes:
    """Outcomes as they finish. Kernels release the GIL, so only plain Python needs processes."""
    stopping, processes = threading.Event(), Processes()
    running: dict[Future[Outcome], Key] = {}

    def unless_stopping(done: int, total: int) -> None:
        if stopping.is_set():
            raise RuntimeError("stopped")

    def run(training: Training) -> Outcome:
        apart = workers > 1 and gains_by_a_process(training)
        return (apart and processes.attempt(training)) or attempt(training, unless_stopping)

    with closing(processes), ThreadPoolExecutor(workers) as pool:
        try:
            while True:
                for key, training in islice(jobs, workers - len(running)):
                    running[pool.submit(run, training)] = key
                if not running:
                    return
                for future in wait(running, GLANCE, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stopping.set()
            processes.kill()


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("A scheduler", "cluster") from error
    try:
        client = Client(scheduler, timeout=SCHEDULER_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError, AssertionError):
        raise InputError(
            f"No Dask scheduler answers at {short_repr(scheduler)}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    log = logging.getLogger("distributed.client")  # It logs a lost scheduler with a traceback.
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with client:
            yield client
    finally:
        log.setLevel(level)


def _attempt_on_worker(job: bytes, source: str | None) -> Outcome:
    if source and source != source_digest():
        return "The worker runs another holecard. Install the same one there, and restart it."
    return attempt(pickle.loads(job))


def _submit(client: Any, training: Training, source: str | None) -> Any:
    """Left to Dask, a class from a user's file would go by a name that no worker can import."""
    try:
        job = cloudpickle.dumps(training)
    except Exception as error:  # Pickling runs the objects' own code, which can raise anything.
        raise InputError(
            f"{training.algo} cannot be sent to a worker: {failure(error)}. Make that in start()."
        ) from None
    return client.submit(_attempt_on_worker, job, source, pure=False)


def _threads_of(client: Any) -> int:
    try:
        if client.status == "running":
            return sum(client.nthreads().values())
    except (OSError, RuntimeError, AttributeError, CancelledError):
        pass  # Which of them Dask raises depends on how far it has got with closing.
    raise InputError(
        "The Dask scheduler is gone. The runs that had ended are kept: start it, and run the "
        "same command again."
    )


def on_cluster(jobs: Jobs, client: Any) -> Outcomes:
    """Dask gives a dead worker's runs to another. Only a few wait at a time, so memory is flat."""
    source = source_digest()
    running: dict[Any, Key] = {}
    speak_at = time.monotonic() + SILENT_SECONDS
    while True:
        if threads := _threads_of(client):
            speak_at = time.monotonic() + SILENT_SECONDS
        elif time.monotonic() > speak_at:
            speak_at = time.monotonic() + 60
            logging.getLogger("holecard").warning(
                "Waiting: the scheduler has no workers. Start one with `dask worker %s`.",
                client.scheduler.address,
            )
        room = 2 * max(threads, 2) - len(running)
        for key, training in islice(jobs, max(room, 0)):
            running[_submit(client, training, source)] = key
        if not running:
            return
        time.sleep(GLANCE)
        for future in [future for future in running if future.done()]:
            try:
                outcome = future.result()
            except Exception as error:
                _threads_of(client)  # If the scheduler is gone, it is not the run that failed.
                outcome = failure(error)
            yield running.pop(future), outcome
