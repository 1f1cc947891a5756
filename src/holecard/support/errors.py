"""What holecard raises for input that it cannot use."""

import reprlib


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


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
