"""Other processes for learners in plain Python, which on threads would share one core.

`multiprocessing` would run the user's script again, and its workers outlive a killed parent.
These end when their input closes, which the system sees to however the parent ends.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import cloudpickle

from holecard.experiments.attempt import Outcome, attempt
from holecard.experiments.request import Training
from holecard.learners.interface import BatchLearner
from holecard.storage.provenance import is_known, made_by

LEAST_ROUNDS = 50_000  # A shorter run is over before a process has started.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "  # The parent hears it.
    "sys.path[:] = sys.argv[1:]; import holecard.experiments.processes as p; p.serve()"
)


def gains_by_a_process(training: Training) -> bool:
    assert training.kind
    return not issubclass(training.kind, BatchLearner) and training.rounds >= LEAST_ROUNDS


def _code_of(training: Training) -> dict[str, Any]:
    assert training.kind
    return made_by({"": training.kind})


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class Processes:
    """Started as they are needed, one for each thread that is waiting for a run."""

    def __init__(self) -> None:
        self.started: list[subprocess.Popen[bytes]] = []
        self.idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self.lock, self.killed = threading.Lock(), False

    def attempt(self, training: Training) -> Outcome | None:
        """None if another process cannot be given the very code that is in memory here."""
        if not is_known(code := _code_of(training)):
            return None
        try:
            job = cloudpickle.dumps(training), code
            process = self._free()
        except Exception:  # Pickling runs the objects' own code, which can raise anything.
            return None
        assert process.stdin and process.stdout
        try:
            _send(job, process.stdin)
            outcome = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return f"Its process ended with status {process.wait()}."
        self.idle.put(process)
        return outcome

    def _free(self) -> subprocess.Popen[bytes]:
        with suppress(Empty):
            return self.idle.get_nowait()
        with self.lock:
            if self.killed:
                raise RuntimeError("stopped")
            command = [sys.executable, "-c", _START, *sys.path]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.started.append(process)
            return process

    def kill(self) -> None:
        with self.lock:
            self.killed = True
        for process in self.started:
            process.kill()

    def close(self) -> None:
        """Once no thread is waiting for one."""
        for process in self.started:
            with suppress(OSError), process:
                pass


def _if_the_same(job: bytes, code: dict[str, Any]) -> Outcome | None:
    """A module that was edited or patched since the parent imported it is not the same here."""
    try:
        training = pickle.loads(job)
    except (Exception, SystemExit):
        return None
    return attempt(training) if _code_of(training) == code else None


def serve() -> None:
    """The other process. What a learner prints goes to standard error."""
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: SimpleQueue[tuple[bytes, dict[str, Any]]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(questions))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        outcome = _if_the_same(*jobs.get())
        sys.stdout.flush()
        _send(outcome, answers)
