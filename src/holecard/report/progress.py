"""Progress bars for the terminal and for notebooks."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from numba.core import event

from holecard._util.parallel import Progress
from holecard._util.process import print_error

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LOG_INTERVAL = 2  # Seconds between progress lines when standard error is not a terminal.


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Show a progress bar titled `label`, and yield the callback `(done, total)` that advances it.

    Outside a notebook, if standard error is not a terminal, a line is written every few seconds in
    place of the bar.
    """
    from tqdm import tqdm

    in_notebook = _in_notebook()
    bar = tqdm(
        desc=label,
        total=1,
        bar_format="{desc}: {percentage:3.0f}% |{bar:30}| {elapsed} so far, {remaining} left",
        file=sys.stdout if in_notebook else sys.stderr,  # Notebooks show standard error in red.
        disable=not (in_notebook or sys.stderr.isatty()),
        delay=0.5,
        miniters=0,
        leave=in_notebook,
    )
    last_line = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last_line
        bar.update(done / total - bar.n)
        if bar.disable and time.monotonic() > last_line + LOG_INTERVAL:
            last_line = time.monotonic()
            print_error(f"{label}: {done / total:.0%}")

    notice = _CompileNotice(print_error if bar.disable else lambda text: bar.write(text, bar.fp))
    with event.install_listener("numba:compile", notice), bar:
        yield show


def with_progress_bar(
    label: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Decorate a function so that, in a notebook, its `progress` argument defaults to a bar."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            if "progress" in kwargs or not _in_notebook():
                return function(*args, **kwargs)
            with progress_bar(label) as kwargs["progress"]:
                return function(*args, **kwargs)

        return call

    return decorate


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """A Numba event listener that tells the user, once, that a pause is due to compiling."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self.write, self.written = write, False

    def on_start(self, _: Any) -> None:
        if not self.written:
            self.written = True
            self.write("Compiling for this machine. This takes a few seconds, the first time only.")

    def on_end(self, _: Any) -> None:
        """Do nothing when compiling ends. Numba's listener interface requires this method."""
