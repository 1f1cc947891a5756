"""Progress under a notebook's cell. It is plain HTML, so it needs no widgets."""

import functools
import sys
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

REDRAW = 0.25  # Seconds between two drawings of the bar.
BRIEF = 1.0  # Work that took fewer seconds leaves no line behind.


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Bar:
    def __init__(self, label: str) -> None:
        self.label = label
        self.began = self.drawn = time.monotonic()
        starting = self._line("starting. The first time, compiling takes up to 30 s.", "")
        display = sys.modules["IPython"].display.display
        self.output = display(starting, raw=True, display_id=True)

    def _line(self, state: str, filled: str | None = None) -> dict[str, str]:
        text = f"{self.label}: {state}"
        bar = "" if filled is None else f"<progress {filled}></progress> "
        return {"text/plain": text, "text/html": f"<div>{bar}{text}</div>"}

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self.drawn + REDRAW:
            self.drawn = time.monotonic()
            share = done / total
            self.output.update(self._line(f"{share:.0%}", f'value="{share:.3f}"'), raw=True)

    def close(self, outcome: str) -> None:
        seconds = time.monotonic() - self.began
        nothing = {"text/plain": "", "text/html": ""}
        last = self._line(f"{outcome} after {seconds:,.0f} s.") if seconds >= BRIEF else nothing
        self.output.update(last, raw=True)


def with_bar(label: str) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """In a notebook, a call that is given no `progress` gets a bar."""

    def decorate(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(work)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            if "progress" in kwargs or not _in_notebook():
                return work(*args, **kwargs)
            bar = kwargs["progress"] = _Bar(label)
            try:
                result = work(*args, **kwargs)
            except BaseException:
                bar.close("stopped")
                raise
            bar.close("done")
            return result

        return call

    return decorate
