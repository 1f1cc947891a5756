"""The exceptions that holecard raises, and helpers for their messages."""

import reprlib
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """An argument or a file cannot be used. The message names the cause and the remedy.

    Example:
        >>> import holecard
        >>> try:
        ...     holecard.Rules(max_hands=9)
        ... except holecard.InputError as error:
        ...     print(error)
        max_hands cannot be 9: it should be less than or equal to 4.
    """


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or another signal stopped the work. The partial result is not lost.

    Attributes:
        run: The result of the work that was done before the stop.
        folder: Where that result was saved, or None.

    Example:
        >>> import holecard
        >>> try:
        ...     run = holecard.train("gymnasium", algo="q-learning", rounds=1000)
        ... except holecard.Interrupted as stop:
        ...     run = stop.run
    """

    def __init__(self, run: Any, folder: Path | None = None) -> None:
        super().__init__()
        self.run, self.folder = run, folder


class Unsaved(InputError):
    """Raised when work finished, but could not be saved in the folder that was asked for.

    The exception carries the result, so that it is not lost.

    Attributes:
        run: The result.
        folder: The other folder that it was saved in, or None if no place could be written.

    Example:
        >>> import holecard
        >>> try:
        ...     run = holecard.train("gymnasium", algo="q-learning", rounds=1000, out="run")
        ... except holecard.Unsaved as error:
        ...     run = error.run
    """

    def __init__(self, message: str, run: Any = None, folder: Path | None = None) -> None:
        super().__init__(message)
        self.run, self.folder = run, folder


def short_repr(value: object) -> str:
    """Quote a user's value, shortened to fit in a message."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = 60
    return short.repr(value)


def missing_extra(feature: str, extra: str) -> InputError:
    """Return the error for a feature whose optional dependencies are not installed.

    Args:
        feature: The subject of the message, such as "Logging a dataset".
        extra: The name of the pip extra that installs them, such as "offline".
    """
    return InputError(
        f"{feature} needs the '{extra}' extra. "
        f'In the holecard folder, run: pip install ".[{extra}]"'
    )
