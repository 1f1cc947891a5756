"""Ctrl-C, SIGTERM and SIGHUP all ask the work to stop, and none can break into its saving."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]
PATIENCE = 60  # Seconds that work gets to wind up, before a further signal breaks into it.


class Listener:
    """A signal handler that raises KeyboardInterrupt, but only once."""

    def __init__(self) -> None:
        self.deaf_until = -math.inf
        self.heard = False

    def __call__(self, *_: object) -> None:
        self.heard = True
        if time.monotonic() > self.deaf_until:
            self.deaf_until = time.monotonic() + PATIENCE
            raise KeyboardInterrupt

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Meanwhile a signal is only noted, as `heard`."""
        self.deaf_until, self.heard = math.inf, False
        try:
            yield
        finally:
            self.deaf_until = time.monotonic() + 1  # Time to print what was saved.


@contextmanager
def stoppable() -> Iterator[Listener]:
    """A signal that the program handles itself, or ignores as under nohup, is left alone."""
    listener = Listener()
    on_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in SIGNALS if on_main_thread else ():
            before = signal.getsignal(number)
            if isinstance(before, Listener):
                listener = before
            elif before in (signal.SIG_DFL, signal.default_int_handler):
                stack.callback(signal.signal, number, before)
                signal.signal(number, listener)
        yield listener
