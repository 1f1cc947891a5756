"""Running a user's code without its output, prompts, pauses or endless loops.

This protects against accidents, and is no sandbox.
"""

import builtins
import ctypes
import logging
import random
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from holecard._util.modules import describe_error, is_installed

Result = TypeVar("Result")

PATIENCE_SECONDS = 5.0  # How long one call of the user's code may take.
_TICK_SECONDS = 0.1
_STOP_ATTEMPTS = 50  # A bare `except:` can swallow the exception that stops a loop.


class Stuck(BaseException):
    """Raised when a call of the user's code does not return. The message says where it was."""


class AskedForInput(BaseException):
    """Raised when the user's code calls `input()`. Its `except Exception` does not catch this."""


# Every way in which a supervised call of the user's code can fail.
FAILURES = Exception, SystemExit, Stuck, AskedForInput


def describe_exception(error: BaseException) -> str:
    """Describe an environment's exception in one line, with the place where it was raised.

    The place is in the user's own code if the traceback passes through that. Otherwise it is the
    innermost line of a library, such as the installed base class of the environment.
    """
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or not all(is_installed(frame.filename) for frame in frames):
        return describe_error(error)
    last = frames[-1]
    if Path(last.filename).parent == Path(__file__).parent:  # The checker's own call failed.
        return describe_error(error)
    return f"{describe_error(error)} ({last.filename}, line {last.lineno}, in {last.name})"


class _MutedStream:
    """A stand-in for stdout or stderr that drops the output of the thread that created it."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._muted = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._muted else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def quiet(*owners: object) -> Iterator[None]:
    """Within the block, the calling thread prints nothing, never sleeps, and fails on `input()`.

    Args:
        *owners: Objects whose own modules may have run `from time import sleep`.
    """
    thread, sleep, ask = threading.get_ident(), time.sleep, builtins.input

    def no_sleep(seconds: float) -> None:
        if threading.get_ident() != thread:
            sleep(seconds)

    def no_input(prompt: object = "") -> str:
        if threading.get_ident() == thread:
            raise AskedForInput(prompt)
        return ask(prompt)

    modules = [time, *(sys.modules.get(type(owner).__module__) for owner in owners)]
    changes: list[tuple[Any, str, Any]] = [
        (sys, "stdout", _MutedStream(sys.stdout)),
        (sys, "stderr", _MutedStream(sys.stderr)),
        (builtins, "input", no_input),
        *((one, "sleep", no_sleep) for one in modules if getattr(one, "sleep", None) is sleep),
    ]
    with ExitStack() as undo:
        for holder, name, replacement in changes:
            undo.callback(setattr, holder, name, getattr(holder, name))
            setattr(holder, name, replacement)
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of `random` and NumPy within the block, and then restore them."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        yield


def supervised(
    work: Callable[[], Result],
    heartbeat: Callable[[], object] = lambda: None,
    patience: float = 1.0,
    owners: tuple[object, ...] = (),
) -> Result:
    """Run `work` without its output on another thread, and stop it if it makes no progress.

    Args:
        work: The code to run. Its result is returned, and its exception is raised again here.
        heartbeat: Called ten times a second. It returns something that changes as the work goes on.
        patience: How long the heartbeat may stay the same, as a multiple of `PATIENCE_SECONDS`.
        owners: Objects whose own modules may have run `from time import sleep`.

    Raises:
        Stuck: The heartbeat stayed the same for too long.
    """
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            with quiet(*owners):
                results.append(work())
        except BaseException as error:
            errors.append(error)

    worker = threading.Thread(target=run, daemon=True)
    with warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        undo.callback(_stop, worker)
        worker.start()
        _wait(worker, heartbeat, patience * PATIENCE_SECONDS)
    if errors:
        raise errors[0]
    return results[0]


def _wait(worker: threading.Thread, heartbeat: Callable[[], object], seconds: float) -> None:
    """Wait for a thread to end, or raise `Stuck` once `heartbeat()` is unchanged for `seconds`."""
    last, idle = None, 0.0
    while True:
        worker.join(_TICK_SECONDS)
        if not worker.is_alive():
            return
        beat = heartbeat()
        idle = idle + _TICK_SECONDS if beat == last else 0.0
        last = beat
        if idle > seconds and (frame := sys._current_frames().get(worker.ident or 0)):
            stack = traceback.extract_stack(frame)
            # Compiling a function or importing a library may rightly take longer.
            if any("numba" in one.filename or "importlib" in one.filename for one in stack):
                idle = 0.0 if is_installed(stack[-1].filename) else idle
            if idle:
                theirs = [one for one in stack if not is_installed(one.filename)] or stack
                raise Stuck(f"line {theirs[-1].lineno}, in {theirs[-1].name}")


def _stop(worker: threading.Thread) -> None:
    """Make a running thread raise `Stuck`. A thread that is blocked outside Python is left."""
    for _ in range(_STOP_ATTEMPTS):
        if not worker.is_alive():
            return
        ident, error = ctypes.c_ulong(worker.ident or 0), ctypes.py_object(Stuck)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, error)
        worker.join(_TICK_SECONDS / 5)
