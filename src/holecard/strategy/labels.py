"""What people write for an upcard, a hand and an action. Anything else reads as None."""

import re
from functools import lru_cache

from holecard.game.cards import ACE
from holecard.strategy.rows import ROWS, Row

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
}
_ACTIONS = {
    "H": "h hit draw",
    "S": "s st stand stay stick",
    "D": "d db dd dbl double",
    "P": "p sp spl split y yes",
    "R": "r u su sr sur surr surrender",
    "N": "n no",
}
_LETTERS = {word: letter for letter, words in _ACTIONS.items() for word in words.split()}


def _plain(text: str) -> str:
    return re.sub("[–—]", "-", text.lower()).strip(" *:.") if len(text) < 100 else "?"


@lru_cache(maxsize=4096)
def upcard_in(text: str) -> int | None:
    text = re.sub(r"^(dealer|upcard|up|vs?\.?)[ _]*", "", _plain(text))
    if text in _CARDS:
        return _CARDS[text]
    cards = {_CARDS.get(part) for part in re.split(r"[/,-]| or ", text)}  # 10/J/Q/K
    return cards.pop() if cards in ({10}, {ACE}) else None


@lru_cache(maxsize=4096)
def kind_in(title: str) -> str | None:
    """The kind that a heading announces. `Dealer hits soft 17` announces none."""
    filler = r"\(.*\)|\b(player'?s?|your|totals?|hands?|strategy|table|chart)\b|[\W_]"
    words = " ".join(re.sub(filler, " ", _plain(title).replace("_", " ")).split())
    return next((kind for kind, name in _KINDS.items() if re.fullmatch(name, words)), None)


def kind_in_name(name: str) -> str | None:
    """The one kind among the words of a file's or a sheet's name."""
    kinds = {kind_in(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return kinds.pop() if len(kinds) == 1 else None


def _hand(text: str, kind: str) -> Row | None:
    if text in ("bj", "blackjack"):
        return Row("soft", 21)
    if (one := re.fullmatch(rf"({_CARD})'?e?s", text)) or (
        kind == "pair" and (one := re.fullmatch(f"({_CARD})", text))
    ):
        return Row("pair", _CARDS[one[1]])
    if text.isdecimal() and int(text) <= 21:
        return Row(kind, int(text))
    if two := re.fullmatch(rf"({_CARD}) ?[,./+&-]? ?({_CARD})", text):
        low, high = sorted(_CARDS[card] for card in two.groups())
        if low == high:
            return Row("pair", low)
        if low == ACE and "a" in text:
            return Row("soft", 11 + high)
    return None


@lru_cache(maxsize=4096)
def rows_in(label: str, kind: str | None = None) -> tuple[Row, ...] | None:
    """The rows that a label covers. `kind` is what a bare number is, if a heading has said."""
    text, kind = _plain(label), kind or "hard"
    if own := re.match(
        r"(hard|soft|pair|split|[hsp](?= ?[\dat]))s?(?: totals?| hands?| of)?[ _]*", text
    ):
        kind = {"h": "hard", "s": "soft", "p": "pair"}[own[1].replace("split", "p")[0]]
        text = text[own.end() :]
    if both := re.fullmatch(r"(.+?) ?\((.+)\)", text):  # A,7 (18) or 18 (A,7)
        readings = {rows_in(part, kind) for part in both.groups()} - {None}
        specific = {rows for rows in readings if rows and rows[0].kind != "hard"} or readings
        return specific.pop() if len(specific) == 1 else None

    def span(first: Row | None, last: Row | None) -> tuple[Row, ...] | None:
        if first not in ROWS or last not in ROWS or first.kind != last.kind:
            return None
        start, stop = sorted(map(ROWS.index, (first, last)))
        return ROWS[start : stop + 1]

    if single := _hand(text, kind):
        return span(single, single)
    for pattern, upwards, step in (
        (r"(.+?) ?(?:\+|(?:or|and|&) (?:more|up|above|over|higher))|(?:>=|≥) ?(.+)", True, 0),
        (r"(.+?) ?(?:-|(?:or|and|&) (?:less|under|below|lower|fewer))|(?:<=|≤) ?(.+)", False, 0),
        (r"(?:>|over|above) ?(.+)", True, 1),
        (r"(?:<|under|below) ?(.+)", False, -1),
    ):
        match = re.fullmatch(pattern, text)
        if match and (edge := _hand(match[match.lastindex or 1], kind)) and edge.kind != "pair":
            end = 21 if upwards else 4 if edge.kind == "hard" else 13
            return span(Row(edge.kind, edge.value + step), Row(edge.kind, end))
    for dash in re.finditer(r" ?(?:-|to) ?", text):
        first, last = _hand(text[: dash.start()], kind), _hand(text[dash.end() :], kind)
        if first and last:
            if first.kind == "hard":  # People write 2-8 or 3-8 for "8 or less".
                first = Row("hard", max(first.value, 4))
            return span(first, last)
    for gap in re.finditer(r" ?[/;&] ?|,? (?:and |or )?", text):  # 2,2 / 3,3
        first, last = _hand(text[: gap.start()], kind), _hand(text[gap.end() :], kind)
        if first in ROWS and last in ROWS and first.kind == last.kind != "hard":
            return first, last
    return None


@lru_cache(maxsize=4096)
def letters_in(cell: str) -> str | None:
    """A cell's actions in order, such as `DS` for `Double if allowed, otherwise stand`."""
    text = re.sub(r"(don'?t|do not|no) split", "n", _plain(cell))
    text = re.sub(r"\b(down|if (allowed|possible)|if not|otherwise|else|or)\b", " ", text)
    words = re.findall(r"[^\s/,;()-]+", text)
    if len(words) == 1 and words[0] not in _LETTERS:
        compact = re.fullmatch(r"([ru]?)(d?)(sp|p?)([hsd]?)", words[0])
        words = [part for part in compact.groups() if part] if compact else words
    letters = "".join(_LETTERS.get(word, "?") for word in words)
    return letters if re.fullmatch(r"(R?D?|DR)[HS]?|R?P[HSDN]?|N", letters) and letters else None
