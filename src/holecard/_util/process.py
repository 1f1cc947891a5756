"""Helpers for handling stop signals such as Ctrl-C, and for writing safely to stdout and stderr."""

import codecs
import math
import os
import signal
import sys
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]
GRACE_SECONDS = 60  # How long work gets to finish after a signal, before another interrupts it.
_ASCII = {"−": "-", "–": "-", "×": "x", "±": "+/-", "…": "...", "·": ".", "≥": ">=", "≤": "<="}


class StopHandler:
    """A signal handler that raises KeyboardInterrupt once, and then ignores repeats for a while.

    Attributes:
        signalled: Whether a signal has arrived since `deferring` was last entered.
    """

    def __init__(self) -> None:
        self.ignore_until = -math.inf
        self.signalled = False

    def __call__(self, *_: object) -> None:
        self.signalled = True
        if time.monotonic() > self.ignore_until:
            self.ignore_until = time.monotonic() + GRACE_SECONDS
            raise KeyboardInterrupt

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Within the block, a stop signal such as Ctrl-C only sets `signalled`, and raises nothing.

        This keeps a signal from interrupting the saving of results.
        """
        self.ignore_until, self.signalled = math.inf, False
        try:
            yield
        finally:
            self.ignore_until = time.monotonic() + 1  # Time to print what was saved.


@contextmanager
def stoppable() -> Iterator[StopHandler]:
    """Treat SIGTERM and SIGHUP like Ctrl-C while the block runs.

    A signal that the calling program handles itself, or ignores as under nohup, is left alone.
    """
    handler = StopHandler()
    on_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in SIGNALS if on_main_thread else ():
            previous = signal.getsignal(number)
            if isinstance(previous, StopHandler):
                handler = previous
            elif previous in (signal.SIG_DFL, signal.default_int_handler):
                stack.callback(signal.signal, number, previous)
                signal.signal(number, handler)
        yield handler


def discard(stream: IO[str]) -> None:
    """Redirect a broken stream to the null device, so that later writes cannot fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_error(message: str) -> None:
    """Print a message to standard error, without any control characters but line breaks."""
    try:
        print("".join(c if c.isprintable() or c == "\n" else " " for c in message), file=sys.stderr)
    except OSError:
        discard(sys.stderr)


def use_ascii_fallbacks() -> None:
    """Make stdout and stderr print an ASCII substitute for any character that they cannot encode.

    On Windows, for example, a Unicode minus sign may be printed as "-" in place of an error.
    """
    codecs.register_error("spell-out", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="spell-out")  # type: ignore[union-attr]


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_in_ascii, error.object[error.start : error.end])), error.end


def _in_ascii(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        return name.split()[-1].lower()
    return _ASCII.get(character) or character.encode("ascii", "backslashreplace").decode()
