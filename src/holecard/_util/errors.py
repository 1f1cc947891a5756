"""What holecard raises for input that it cannot use, and for Ctrl-C."""

import reprlib
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class Interrupted(KeyboardInterrupt):
    """A stop, carrying as `run` what was done by then, and the `folder` it was saved in, if any."""

    def __init__(self, run: Any, folder: Path | None = None) -> None:
        super().__init__()
        self.run, self.folder = run, folder


class Unsaved(InputError):
    """The folder could not be written. The `run` is not lost, and was saved in `folder`, if any."""

    def __init__(self, message: str, run: Any = None, folder: Path | None = None) -> None:
        super().__init__(message)
        self.run, self.folder = run, folder


def brief(value: object) -> str:
    """A user's value, quoted and cut to fit a message."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = 60
    return short.repr(value)


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f"{feature} needs the '{extra}' extra. "
        f'In the holecard folder, run: pip install ".[{extra}]"'
    )
