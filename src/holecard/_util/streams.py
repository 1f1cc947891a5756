"""Writing to standard output and error, which may be closed or have a limited character set."""

import codecs
import os
import sys
import unicodedata
from typing import IO

_ASCII = {"−": "-", "–": "-", "×": "x", "±": "+/-", "…": "...", "·": ".", "≥": ">=", "≤": "<="}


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
    """Spell out characters that the output cannot encode, such as a minus sign on Windows."""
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
