"""What people write for an upcard, a hand and an action. Anything else reads as None."""

import re
from functools import lru_cache

from holecard._util.errors import InputError, short_repr
from holecard.game.hands import ACE
from holecard.readers.records import Record
from holecard.strategy.cells import ROWS, Row

UPCARD_HEADING = (
    r"dealers?(up|faceup|showing|shows)?(card|hand)?(value|score|total)?|up(card)?|vs?|against"
)
HAND_HEADING = r"(players?|your|my)?(hand|total|sum|score|cards|handtotal|handvalue)|player|you"

_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CARDS = {
    **{str(card): card for card in range(1, 11)},
    **{word: card for card, word in enumerate(_NUMBERS, 2)},
    **dict.fromkeys(("a", "ace", "11"), ACE),
    **dict.fromkeys(("t", "j", "q", "k", "jack", "queen", "king", "face"), 10),
}
_CARD = "|".join(sorted(_CARDS, key=len, reverse=True))
_KINDS = {
    "hard": r"hard",
    "soft": r"soft",
    "pair": r"pairs?(?: ?splitting| ?splits?)?|split(?:s|ting)?(?: ?pairs)?",
    "surrender": r"(?:late |early )?surrenders?",
    "doubled": r"doubled|(?:double (?:down )?)?(?:rescues?|forfeits?)|double (?:down )?surrender"
    r"|(?:(?:surrender|rescue|forfeit) )?after (?:a )?doubl(?:e|ing)(?: down)?",
}
_ACTIONS = {
    "H": "h hit draw",
    "S": "s st stand stay stick",
    "D": "d db dd dbl double",
    "P": "p sp spl split y yes",
    "R": "r u su sr sur surr surrender",
    "N": "n no",
}
_OPEN_RANGES = (  # A pattern, the step from its total to the first one meant, and the last.
    (r"(.+?) ?(?:\+|(?:or|and|&) (?:more|up|above|over|higher))|(?:>=|≥) ?(.+)", 0, 21),
    (r"(.+?) ?(?:-|(?:or|and|&) (?:less|under|below|lower|fewer))|(?:<=|≤|up to) ?(.+)", 0, 0),
    (r"(?:>|over|above|more than) ?(.+)", 1, 21),
    (r"(?:<|under|below|less than) ?(.+)", -1, 0),
)
_FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", ""), False),
}
_LETTERS = {word: letter for letter, words in _ACTIONS.items() for word in words.split()}


def _plain(text: str) -> str:
    return text.lower().strip(" *:.†") if len(text) < 100 else "?"


@lru_cache(maxsize=4096)
def upcard_in(text: str) -> int | None:
    text = re.sub(r"^((dealer('?s)?|upcard|up|vs?\.?)[ _]*)+", "", _plain(text))
    if text in _CARDS:
        return _CARDS[text]
    cards = {_CARDS.get(part) for part in re.findall(r"(?!or\b)\b\w+", text)}  # 10/J/Q/K
    if re.search(r"^\W|[^\w)]$", text):  # A signed number is a count.
        return None
    return cards.pop() if cards in ({10}, {ACE}) else None


@lru_cache(maxsize=4096)
def kind_in(title: str) -> str | None:
    """The kind that a heading announces. `Dealer hits soft 17` announces none."""
    filler = r"\([^()]*\)|\b(player'?s?|your|totals?|hands?|strategy|table|chart)\b|[\W_]"
    words = " ".join(re.sub(filler, " ", _plain(title).replace("_", " ")).split())
    return next((kind for kind, name in _KINDS.items() if re.fullmatch(name, words)), None)


def kind_in_name(name: str) -> str | None:
    """The one kind among the words of a file's or a sheet's name."""
    kinds = {kind_in(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return kinds.pop() if len(kinds) == 1 else None


def kind_from(record: Record, kind: str | None) -> str | None:
    """The kind of hand that a record's true-or-false columns give, or else `kind`."""
    for column in ("hard", "soft", "pair"):
        if (text := record.cells.get(column)) is None:
            continue
        flag = _FLAGS.get(text.lower())
        if flag is None and not kind_in(text):
            raise InputError(
                f"{record.where}: {short_repr(text)} under {column} is not true or false."
            )
        if flag is None:
            kind = kind_in(text)
        elif flag or (column == "hard" and text):
            kind = column if flag else "soft"
    return kind


def _hand(text: str, kind: str) -> Row | None:
    if text in ("bj", "blackjack"):
        return Row("soft", 21)
    if (one := re.fullmatch(rf"({_CARD})'?e?s", text)) or (
        kind == "pair" and (one := re.fullmatch(f"({_CARD})", text))
    ):
        return Row("pair", _CARDS[one[1]])
    if text.isdecimal() and int(text) <= 31 and text != "22":
        return Row(kind, int(text))
    if two := re.fullmatch(rf"[(\[]?({_CARD}) ?(?:[^\w\s]|_|x|and)? ?({_CARD})[)\]]?", text):
        low, high = sorted(_CARDS[card] for card in two.groups())
        if low == high:
            return Row("pair", low)
        if low == ACE and "a" in text:
            return Row("soft", 11 + high)
    return None


def _span(first: Row, last: Row) -> tuple[Row, ...] | None:
    if first.kind != last.kind or (first.kind == "pair" and not {first, last} <= {*ROWS}):
        return None
    if first.kind == "pair":
        start, stop = sorted(map(ROWS.index, (first, last)))
        return ROWS[start : stop + 1]
    low, high = sorted((first.value, last.value))
    return tuple(row for row in ROWS if row.kind == first.kind and low <= row.value <= high)


def _open_range(text: str, kind: str) -> tuple[Row, ...] | None:
    for pattern, step, end in _OPEN_RANGES:
        match = re.fullmatch(pattern, text)
        if match and (edge := _hand(match[match.lastindex or 1], kind)) and edge.kind != "pair":
            return _span(Row(edge.kind, edge.value + step), Row(edge.kind, end))
    return None


def _two_hands(text: str, kind: str) -> tuple[Row, ...] | None:
    for dash in re.finditer(r" ?(?:-|to|thru|through) ?", text):
        start, end = text[: dash.start()], text[dash.end() :]
        first, last = _hand(start, kind), _hand(end, kind)
        if first and first.kind == "soft" and start.startswith("a"):  # A,2-5
            last = _hand(f"a,{end}", kind) or last
        if first and last:
            return _span(first, last)
    for gap in re.finditer(r" ?[/;&,] ?|,? (?:and |or )?", text):  # 2,2 / 3,3
        first, last = _hand(text[: gap.start()], kind), _hand(text[gap.end() :], kind)
        if first in ROWS and last in ROWS and first.kind == last.kind:
            could_be_cards = first.kind == "hard" and min(first.value, last.value) < 12
            return None if could_be_cards else (first, last)
    return None


@lru_cache(maxsize=4096)
def rows_in(label: str, kind: str | None = None) -> tuple[Row, ...] | None:
    """The rows that a label covers: none for a total that no hand has, such as hard 3.

    `kind` is what a bare number is, if a heading has said.
    """
    text, kind = _plain(label), kind or "hard"
    if re.search(r"\d.*\bcards?\b|\d ?\([3-9]\+\)", text):  # That is for `sizes_in` to take off.
        return None
    if doubled := re.match(r"(doubled|rescue)[ _:-]+", text):
        return rows_in(text[doubled.end() :], "doubled")
    if kind == "doubled":
        text = text.removeprefix("hard ")
    before = r"^(hard|soft|pair|split|[hsp](?= ?[\dat]))s?(?: totals?| hands?| of)?[ _:-]*"
    if own := re.search(before, text) or re.search(r" \(?(hard|soft|pair)\)?$", text):
        kind = {"h": "hard", "s": "soft", "p": "pair"}[own[1].replace("split", "p")[0]]
        text = text.replace(own[0], "", 1)
    if both := re.fullmatch(r"(.+?) ?\((.+)\)", text):  # A,7 (18) or 18 (A,7)
        readings = {rows for part in both.groups() if (rows := rows_in(part, kind))}
        specific = {rows for rows in readings if rows[0].kind != "hard"} or readings
        return specific.pop() if len(specific) == 1 else None
    if single := _hand(text, kind):
        return _span(single, single)
    return _open_range(text, kind) or _two_hands(text, kind) or None


@lru_cache(maxsize=4096)
def letters_in(cell: str) -> str | None:
    """A cell's actions in order, such as `DS` for `Double if allowed, otherwise stand`."""
    text = re.sub(r"(don'?t|do not|no) split", "n", _plain(cell))
    filler = r"down|if (not )?(allowed|possible|permitted)|if not|otherwise|else|then|or"
    text = re.sub(rf"\b({filler})\b", " ", text)
    words = re.findall(r"[^\s/,;()-]+", text)
    if len(words) == 1 and words[0] not in _LETTERS:
        compact = re.fullmatch(r"([ru]?)(d?)(r?)(sp|p?)([hsd]?)", words[0])
        words = [part for part in compact.groups() if part] if compact else words
    letters = "".join(_LETTERS.get(word, "?") for word in words)
    return letters if re.fullmatch(r"(R?D?|DR)[HSP]?|R?P[HSDN]?|N", letters) and letters else None
