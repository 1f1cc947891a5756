"""Making many runs: on this machine's threads and processes, or on a Dask cluster.

Built-in learners run on threads, because their kernels release the GIL. A user's learner runs in
worker processes, unless it cannot be sent to one or its runs are over too soon to repay starting
one. Then it runs in this process, one run at a time. Each run starts from a `Snapshot`, so where
it runs does not change its result.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from multiprocessing.util import Finalize
from typing import Any, NamedTuple, TypeAlias

from threadpoolctl import threadpool_limits

from holecard._util.errors import InputError, missing_extra, short_repr
from holecard._util.modules import describe_error
from holecard._util.parallel import Progress, cores, no_progress
from holecard._util.version import source_digest
from holecard.experiments.run import LearningCurve, learning_curve
from holecard.experiments.snapshot import Snapshot

Outcome: TypeAlias = LearningCurve | str  # A run's learning curve, or why it failed.

MIN_PROCESS_ROUNDS = 50_000  # A run this long goes to a worker process at once.
SERIAL_SECONDS = 3  # Shorter runs stay in this process for about as long as starting one takes.
POLL_SECONDS = 0.01  # Waits are polled, because on Windows Ctrl-C cannot break an endless one.
CONNECT_SECONDS = 8  # How long a Dask scheduler may take to answer.
NO_WORKERS_SECONDS = 2  # How long to wait for Dask workers before saying so.

OTHER_CODE = (
    "The worker runs another holecard, or this one was changed in memory. "
    "Install the same one there, and restart both."
)


class Job(NamedTuple):
    """One training run, as it is handed to a thread, a process or a Dask worker.

    `name` says which learner and game the run belongs to. `snapshot` is a frozen copy of the run's
    specification and of the learner's code.
    """

    name: str
    seed: int
    snapshot: Snapshot


def run_job(job: Job, progress: Progress = no_progress) -> Outcome:
    """Train one learner with one seed in this process, and return its learning curve.

    If the learner raises an exception, return a line of text that describes it instead.
    """
    try:
        with job.snapshot.restored(job.seed) as training:
            if not training.function:
                return learning_curve(training, progress)
            from holecard.experiments.functions import function_curve  # It is slow to import.

            return function_curve(training, progress)
    except (Exception, SystemExit) as error:
        return describe_error(error)


def _run_job_on_worker(job: Job, source: str | None) -> Outcome:
    """Do a training run that another process sent, provided that both have the same holecard code.

    Return the run's learning curve, or text that says why it failed. The run is refused, with the
    message `OTHER_CODE`, if this process's holecard differs from the sender's, either in its source
    files or in a constant that the user has changed in memory.

    Args:
        job: The run to do.
        source: The hash of the sender's holecard source files, or None to skip comparing files.
    """
    same = source in (None, source_digest()) and job.snapshot.constants_hold()
    return run_job(job) if same else OTHER_CODE


class WorkerProcesses:
    """Child processes for training runs, one for each thread that calls `run`.

    Threads do not share a process, so a learner that crashes takes no other run with it.
    """

    def __init__(self) -> None:
        self.executors: dict[int, Any] = {}  # A loky executor with one process, by thread.
        self.lock, self.closed = threading.Lock(), False
        self.lifeline = multiprocessing.Pipe(duplex=False)

    def run(self, job: Job, source: str | None) -> Outcome:
        """Do a training run in the calling thread's child process, which is started on first use.

        Wait for the run, and return its learning curve or the reason why it failed.

        Args:
            job: The run to do.
            source: The hash of holecard's source files, which the child checks against its own.
        """
        from loky import BrokenProcessPool, ProcessPoolExecutor

        thread = threading.get_ident()
        with self.lock:
            self.raise_if_closed()
            if thread not in self.executors:
                self.executors[thread] = ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=self.lifeline[:1]
                )
            future = self.executors[thread].submit(_run_job_on_worker, job, source)
        try:
            return future.result()
        except BrokenProcessPool:
            with self.lock:
                del self.executors[thread]
            return "Its process crashed or was killed, perhaps for lack of memory."

    def raise_if_closed(self, *_: int) -> None:
        """Raise RuntimeError if `close` has been called.

        Training runs on threads get this method as their progress callback, which is how they are
        stopped. Its arguments, the rounds done and their total, are ignored.
        """
        if self.closed:
            raise RuntimeError("stopped")

    def close(self) -> None:
        """Kill the child processes, and refuse any further runs."""
        with self.lock:
            self.closed = True
            for executor in self.executors.values():
                executor.shutdown(kill_workers=True)
        for end in self.lifeline:
            end.close()


def _start_worker(lifeline: Any) -> None:
    """Prepare a new worker process for training runs, so that it will not outlive its parent.

    `lifeline` is a pipe whose other end the parent holds. The worker exits when that end closes.
    """

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    os.dup2(2, 1)  # What a learner prints must not end up in the command's JSON.
    threading.Thread(target=exit_with_parent, daemon=True).start()


class LocalPool:
    """Does training runs in parallel on this machine, up to `workers` at a time.

    Built-in learners run on threads, and a user's learner usually runs in child processes.
    """

    def __init__(self, workers: int) -> None:
        self.workers, self.source = workers, source_digest()
        self.threads, self.processes = ThreadPoolExecutor(workers), WorkerProcesses()
        self.serial_turn, self.serial_until = threading.Lock(), time.monotonic() + SERIAL_SECONDS
        # The runs fill the cores. The limit is process-wide, so no one thread can safely set it.
        self.blas_limit = threadpool_limits(1 if workers > 1 else None, "blas")

    def capacity(self) -> int:
        """Return how many runs can be under way at once."""
        return self.workers

    def submit(self, job: Job) -> Future[Outcome]:
        """Queue a training run. The future's result is its learning curve, or why it failed."""
        return self.threads.submit(self._run, job)

    def close(self) -> None:
        """Stop the training runs that are under way, and cancel those that are queued."""
        self.processes.close()
        self.threads.shutdown(cancel_futures=True)
        self.blas_limit.restore_original_limits()

    def _run(self, job: Job) -> Outcome:
        snapshot = job.snapshot
        if self.workers > 1 and self.source and not (snapshot.built_in or snapshot.shared):
            with self.serial_turn:  # Decide only once the run before it here has ended.
                if snapshot.rounds < MIN_PROCESS_ROUNDS and time.monotonic() < self.serial_until:
                    return run_job(job, self.processes.raise_if_closed)
            if (outcome := self.processes.run(job, self.source)) != OTHER_CODE:
                return outcome
        return run_job(job, self.processes.raise_if_closed)


def _run_job_on_dask(job: Job, source: str | None) -> Outcome:
    """Do a training run on a Dask worker, and return its learning curve or why it failed.

    A user's learner runs in a child process. It may use the global `random` generator, and Dask's
    own threads draw from that too, which would make the run irreproducible.

    Args:
        job: The run to do.
        source: The hash of the sender's holecard source files, which the worker's must match.
    """
    if job.snapshot.built_in:
        return _run_job_on_worker(job, source)
    return _processes_of_dask_worker().run(job, source)


@cache
def _processes_of_dask_worker() -> WorkerProcesses:
    # Python forbids a daemon to start processes, which could be orphaned. These exit with it.
    multiprocessing.current_process().daemon = False
    processes = WorkerProcesses()
    Finalize(None, processes.close, exitpriority=100)  # Or else exiting would wait for them.
    return processes


class DaskPool:
    """Does training runs on the Dask cluster whose scheduler is at the address `scheduler`.

    If a worker dies, Dask gives its runs to another.
    """

    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise missing_extra("A scheduler", "cluster") from error
        try:
            self.client: Any = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, RuntimeError, AssertionError):
            raise InputError(
                f"No Dask scheduler answers at {short_repr(scheduler)}. Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None
        self.source, self.warn_at = source_digest(), time.monotonic() + NO_WORKERS_SECONDS
        # Dask would log a lost scheduler with a traceback.
        self.log = logging.getLogger("distributed.client")
        self.log_level = self.log.level
        self.log.setLevel(logging.CRITICAL)

    def capacity(self) -> int:
        """Return how many runs can be under way at once, and warn if there are no workers."""
        threads, now = self._thread_count(), time.monotonic()
        if threads:
            self.warn_at = now + NO_WORKERS_SECONDS
        elif now > self.warn_at:
            self.warn_at = now + 60
            logging.getLogger("holecard").warning(
                "Waiting: the scheduler has no workers. Start one with `dask worker %s`.",
                self.client.scheduler.address,
            )
        return max(threads, 2)

    def submit(self, job: Job) -> Any:
        """Send a training run to the cluster. The future gives its curve, or why it failed."""
        if job.snapshot.shared:
            raise InputError(
                f"{job.name} cannot be sent to a worker, because it uses "
                f"{short_repr(job.snapshot.shared[0])}. Make that object in start()."
            )
        return self.client.submit(_run_job_on_dask, job, self.source, pure=False)

    def close(self) -> None:
        """Disconnect from the Dask cluster, abandoning the training runs that are under way."""
        self.client.close()
        self.log.setLevel(self.log_level)

    def _thread_count(self) -> int:
        # Which exception Dask raises depends on how far it has got with closing.
        with suppress(OSError, RuntimeError, AttributeError, CancelledError):
            if self.client.status == "running":
                return sum(self.client.nthreads().values())
        raise InputError(
            "The Dask scheduler is gone. The runs that had ended are kept: start it, and run the "
            "same command again."
        )


Pool: TypeAlias = LocalPool | DaskPool


def open_pool(workers: int | None, scheduler: str | None) -> closing[Pool]:
    """Return a pool of workers for training runs, as a context manager that closes it.

    Args:
        workers: How many of this machine's cores to use. None means all.
        scheduler: The address of a Dask scheduler to use in place of this machine, or None.
    """
    return closing(DaskPool(scheduler) if scheduler else LocalPool(workers or cores()))


def run_jobs_in(pool: Pool, jobs: Iterable[Job]) -> Generator[tuple[Job, Outcome], None, None]:
    """Do training runs on a pool of workers, and yield each job with its outcome as it ends.

    The outcome is the run's learning curve, or text that says why it failed. Only a few jobs are
    submitted ahead of the workers, so memory does not grow with the number of jobs.
    """
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    while True:
        for job in islice(waiting, max(2 * pool.capacity() - len(running), 0)):
            running[pool.submit(job)] = job
        if not running:
            return
        time.sleep(POLL_SECONDS)
        for future in [future for future in running if future.done()]:
            try:
                outcome = future.result()
            except Exception as error:
                pool.capacity()  # This raises if the cause is a lost scheduler.
                outcome = describe_error(error)
            yield running.pop(future), outcome
