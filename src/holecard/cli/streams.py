"""Standard output and error, which may be closed or know few characters."""

import codecs
import os
import sys
import unicodedata
from typing import IO

_PLAIN = {"−": "-", "–": "-", "×": "x", "±": "+/-", "…": "...", "·": ".", "≥": ">=", "≤": "<="}


def discard(stream: IO[str]) -> None:
    """Send what is still to come nowhere, so that writing it cannot fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain(message: str) -> None:
    try:
        print("".join(c if c.isprintable() else " " for c in message), file=sys.stderr)
    except OSError:
        discard(sys.stderr)


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        return name.split()[-1].lower()
    return _PLAIN.get(character) or character.encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


def spell_out_missing_characters() -> None:
    """Windows writes pipes and files in cp1252, which has no minus sign."""
    codecs.register_error("spell-out", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="spell-out")  # type: ignore[union-attr]
