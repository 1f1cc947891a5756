"""What people write for a count: `+3`, `≥ 4`, `TC 0 or less`, `2-3`."""

import re
from typing import NamedTuple

from holecard._util.errors import InputError
from holecard.game.count import COUNTS, LOWEST
from holecard.readers.grid import quoted

COUNT_HEADING = r"(hilo|min|from)?((true|running)?count|tc|rc)(range|atorabove|min|from)?|from"

_MORE = "(?:more|higher|greater|above|over|up|better)"
_LESS = "(?:less|lower|fewer|below|under|down|worse)"
_SIDES = {  # Longer phrases first.
    ">=": rf"{_MORE} than or equal to|(?:or|and|&) {_MORE}|at least|\bfrom\b|(?<=\d) ?\+(?! ?\d)",
    "<=": rf"{_LESS} than or equal to|(?:or|and|&) {_LESS}|at most|up to|(?<=\d)-(?! ?[-+\d])",
    ">": rf"\b{_MORE}(?: than)?\b",
    "<": rf"\b{_LESS}(?: than)?\b",
}
_FILLER = r"\b(?:true|running|counts?|index|at|if|when|is|of|a|any|the|only)\b|\b[tr]c(?![a-z])"
_NUMBER = r"[-+]? ?\d{1,3}(?:[.,]0+)?"


class Bound(NamedTuple):
    """A count, the side of it that is meant, or both."""

    number: int | None = None
    side: str | None = None  # >=, >, <= or <

    @property
    def downwards(self) -> bool:
        return self.side in ("<=", "<")

    @property
    def edge(self) -> int:
        """The lowest count of the upper side."""
        assert self.number is not None
        return self.number + (self.side in (">", "<="))


def _plain(text: str) -> str:
    text = re.sub("≥|=>", ">=", re.sub("≤|=<", "<=", text.lower()))
    return text.replace("negative", "<0").replace("zero", "0")


def _without_filler(text: str) -> str:
    return " ".join(re.sub(rf"{_FILLER}|[():@*]|(?<![<>])=", " ", text).split()).strip(" ,;.")


def _whole(number: str) -> int:
    return int(re.sub(r" |[.,]0+", "", number))


def bound_in(text: str) -> Bound | None:
    """None unless every word is understood."""
    text = _plain(text)
    if re.search(r"\d ?[<>]|^\(\d+\)$", text):  # 3> may be either side, and (3) may be negative.
        return None
    for side, words in _SIDES.items():
        text = re.sub(words, f" {side} ", text)
    sides = set(re.findall("[<>]=?", text))
    number = _without_filler(re.sub("[<>]=?", " ", text))
    if len(sides) > 1 or not re.fullmatch(f"({_NUMBER})?", number):
        return None
    bound = Bound(_whole(number) if number else None, max(sides, default=None))
    return bound if bound.number is None or bound.edge in COUNTS else None


def not_a_count(text: str, where: str) -> InputError:
    return InputError(
        f"{where}: the count {quoted(text)} is not a whole number from -64 to 63. "
        "Write it like 3, -1, 4+ or <= 0."
    )


def range_in(text: str, where: str) -> tuple[int, int | None]:
    """The lowest and the highest count meant. A lone count has no highest."""
    plain = _without_filler(_plain(text))
    if ends := re.fullmatch(rf"(?:from )?({_NUMBER}) ?(?:-|to|\.\.) ?({_NUMBER})(?:\.9+)?", plain):
        low, high = sorted(map(_whole, ends.groups()))
    elif ends := re.fullmatch(rf"({_NUMBER}) (?:or|and) ({_NUMBER})", plain):
        low, high = sorted(map(_whole, ends.groups()))
        if high > low + 1:
            raise not_a_count(text, where)
    elif ends := re.fullmatch(rf"({_NUMBER}) ?(?:<=|to) ?< ?({_NUMBER})", plain):
        low, high = _whole(ends[1]), _whole(ends[2]) - 1
    elif re.fullmatch(r"-\d{2,4}", plain):  # Programs write -99 for the lowest count.
        return max(int(plain), LOWEST), None
    elif (bound := bound_in(text)) and bound.number is not None:
        return (LOWEST, bound.edge - 1) if bound.downwards else (bound.edge, None)
    else:
        raise not_a_count(text, where)
    if low not in COUNTS or high not in COUNTS:
        raise not_a_count(text, where)
    return low, high
