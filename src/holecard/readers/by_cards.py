"""What people write for a play that depends on the number of cards: `14 (4+ cards)` or `S4`."""

import re
from collections.abc import Mapping

from holecard.game.hands import SIZE
from holecard.readers.labels import letters_in

ANY_SIZE = range(2, int(SIZE.max()) + 1)
_NUMBER = r"(1?\d)"
_SIZES = (
    rf"(?i)[ ,;:(]*\b(?:with )?{_NUMBER}(?: ?(?:-|to) ?{_NUMBER})?"
    r"( ?\+| or more)?[ -]?cards?\b( or more)?\)?"
)
_SHORT_SIZES = r"(?<=\d) ?\(([3-9])()(\+)()\)$"  # 14 (4+), as holecard shows it.
_NUMBERED = r"(?i)(s|d[hs]?) ?([3-9])"


def sizes_in(label: str) -> tuple[str, range]:
    """A label without its number of cards, and the sizes of hand that it is for."""
    found = re.search(_SIZES, label) or re.search(_SHORT_SIZES, label)
    if not found:
        return label, ANY_SIZE
    fewest, most, plus, or_more = found.groups()
    stop = ANY_SIZE.stop if plus or or_more else int(most or fewest) + 1
    sizes = range(int(fewest), stop)
    if not sizes or sizes.start not in ANY_SIZE:
        return label, ANY_SIZE
    return label.replace(found[0], " ", 1).strip(" ,;:"), sizes


def as_sizes(cell: str) -> str:
    """A cell of a column of cards, as a label says it. Spreadsheets may drop the plus."""
    found = re.fullmatch(rf"{_NUMBER} ?(?:\+|or more)?", cell)
    return f"{found[1]}+ cards" if found else cell


def code_in(cell: str) -> str | None:
    """As `letters_in`, and `S4` or `D3`: to do that, but hit with so many cards or more."""
    numbered = re.fullmatch(_NUMBERED, cell)
    return "".join(numbered.groups()).upper() if numbered else letters_in(cell)


def has_bonus_mark(cell: str) -> bool:
    """Spanish 21 charts mark exceptions for a possible 6-7-8 or suited sevens: `S4*`, `P$`."""
    return bool(re.fullmatch(rf"{_NUMBERED} ?[^\w\s]+|p ?\$", cell))


def code_for(codes: Mapping[range, str], cards: int) -> str | None:
    """Of a cell's codes by sizes of hand, the most particular one for so many cards."""
    fitting = [sizes for sizes in codes if cards in sizes]
    if not fitting:
        return None
    code = codes[min(fitting, key=len)]
    if not code[-1].isdecimal():
        return code
    return "H" if cards >= int(code[-1]) else code[:-1]
