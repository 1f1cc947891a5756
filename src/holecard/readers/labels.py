"""Parsers for the text of one cell: an upcard, a hand, an action, a number or a legend.

Each parser returns None for text that it does not recognise, so that readers can use the parsers to
tell what a row or a column holds.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from holecard.game.hands import ACE, SIZE
from holecard.strategy.cells import ROWS, Row

ANY_SIZE = range(2, int(SIZE.max()) + 1)  # The numbers of cards that a hand can have.

_NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CARDS = {
    **{str(card): card for card in range(1, 11)},
    **{word: card for card, word in enumerate(_NUMBER_WORDS, 2)},
    **dict.fromkeys(("a", "ace", "11"), ACE),
    **dict.fromkeys(("t", "j", "q", "k", "jack", "queen", "king", "face"), 10),
}
_CARD = "|".join(sorted(_CARDS, key=len, reverse=True))
_KINDS = {  # The headings that announce each kind of hand.
    "hard": r"hard|(?:.* )?(?:no|non|not|without|un) ?(?:an? )?(?:use?able ?)?ace",
    "soft": r"soft|(?:.* )?use?able ?ace|with (?:an )?ace",
    "pair": r"pairs?(?: ?splitting| ?splits?)?|split(?:s|ting)?(?: ?pairs)?",
    "surrender": r"(?:late |early )?surrenders?",
    "doubled": (
        r"doubled|(?:double (?:down )?)?(?:rescues?|forfeits?)"  # Double down rescue
        r"|double (?:down )?surrender"
        r"|(?:(?:surrender|rescue|forfeit) )?after (?:a )?doubl(?:e|ing)(?: down)?"
    ),
}
_KINDS_BY_FLAG = {"hard": ("soft", "hard"), "soft": ("hard", "soft"), "pair": ("", "pair")}
_ACTION_WORDS = {
    "H": "h hit draw twist",
    "S": "s st stand stay stick hold",
    "D": "d db dd dbl double doubledown",
    "P": "p sp spl split y yes",
    "R": "r u su sr sur surr surrender",
    "N": "n no",
}
_LETTERS = {word: letter for letter, words in _ACTION_WORDS.items() for word in words.split()}
_OPEN_RANGES = (  # A pattern, the step from its total to the first total meant, and the last total.
    (r"(.+?) ?(?:\+|(?:or|and|&) (?:more|up|above|over|higher))|(?:>=|≥) ?(.+)", 0, 21),
    (r"(.+?) ?(?:-|(?:or|and|&) (?:less|under|below|lower|fewer))|(?:<=|≤|up to) ?(.+)", 0, 0),
    (r"(?:>|over|above|more than) ?(.+)", 1, 21),
    (r"(?:<|under|below|less than) ?(.+)", -1, 0),
)
_FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), 1),
    **dict.fromkeys(("0", "false", "f", "no", "n"), 0),
}

_SIZES = (  # A number of cards within a label, as in `14 (4+ cards)`.
    r"(?i)[ ,;:(]*\b(?:with )?"
    r"(1?\d)(?: ?(?:-|to) ?(1?\d))?"  # The fewest cards, and perhaps the most.
    r"( ?\+| or more)?[ -]?cards?\b( or more)?\)?"
)
_SHORT_SIZES = r"(?<=\d) ?\(([3-9])()(\+)()\)$"  # 14 (4+), as holecard shows it.
_KIND_PREFIX = (  # Soft 18, S18, Pair of 8s
    r"^(hard|soft|pair|split|[hsp](?=[ _]?[\dat]))s?(?: totals?| hands?|[ _]of)?[ _:-]*"
)
_KIND_SUFFIX = r"[ _]\(?(hard|soft|pair)\)?$"  # 18 soft
_NUMBERED_CODE = r"(?i)(s|d[hs]?) ?([3-9])"

SURRENDER_LABEL = r"(?i)^surr(ender)?(\b|(?=\d))[ :_-]*|[ (]+surrender\)?$"
_NOISE = re.compile(  # What programs print around the parts of a key.
    r"""
      \b(?:np|numpy)\. | \b\w+(?=\() | dtype=[\w.]+      # np.int64(12), array([12], dtype=int8)
    | \b[a-z_]+[ ]?= | ->                                # total=12
    | (?:(?<=[\dat])|(?<=true|alse))-(?=[\datfhs])       # 12-5-false, but not a minus sign
    | (?<![a-z])(?:player|dealer|upcard|total|versus|against|vs?)(?![a-z])\.?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PIECE = re.compile(r"""'[^']+'|"[^"]+"|[^\s,;:|_()\[\]{}'"]+""")  # Quoted, or without separators.

# The forms of a legend.
_VERB = r"(?:don'?t split|do not split|no split|hit|draw|stand|stay|stick|double|split|surrender)"
_CODE = (
    r"(?<![^\s,;(|])"
    r"([sd][3-9][^\w\s=:]{0,2}|p\$"  # Spanish 21's S4, S4* and P$.
    r"|[a-z]{1,3}(?:/[a-z]{1,2})?|-?\d)"  # Dh, D/S or a number.
)
_MEANS = r"(?: ?(?:[=:]|->) ?| - | means (?:to )?| is | for |\t)"
_DEFINITION = rf"{_CODE}{_MEANS}(?={_VERB})"  # S = stand
_CODE_AFTER_VERB = rf"\b({_VERB}) ?(?:[(=]|:(?= ?\d)) ?([a-z]{{1,3}}|\d)\b\)?"  # Stand (S)
_ACTIONS_IN_ORDER = (  # actions: hit, stand
    rf"(?:action|order|column|value)\D*?\b({_VERB}(?:[\s,;'\"]+{_VERB})+)\W*$"
)
_AFTER_SPLIT = r"doubl\w+(?: down)? after (?:a )?split\w*|\bdas\b"


def _plain(text: str) -> str:
    return text.lower().strip(" *:.†") if len(text) < 100 else "?"


def _words(text: str) -> str:
    """Return the text in lower case, with spaces between the words of snake_case and CamelCase."""
    return _plain(re.sub(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text))


def flag_in(text: str) -> int | None:
    """Parse true or false, yes or no, or 1 or 0."""
    return _FLAGS.get(text.lower())


def kind_by_flag(name: str | None, text: str) -> str | None:
    """Parse a flag called hard, soft or pair as a kind of hand. No pair is the empty string."""
    flag = flag_in(text)
    return None if flag is None or name not in _KINDS_BY_FLAG else _KINDS_BY_FLAG[name][flag]


def number_in(text: str) -> float | None:
    """Parse a number as programs and spreadsheets write it: `-0.25`, `-0,25`, `(0.25)`, `25%`."""
    try:
        return float(text)
    except ValueError:
        found = re.fullmatch(r"(\()?([-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?) ?(%)?(?(1)\))", text)
    if not found:
        return None
    return float(found[2].replace(",", ".")) * (-1 if found[1] else 1) / (100 if found[3] else 1)


@lru_cache(maxsize=4096)
def upcard_in(text: str) -> int | None:
    """Parse the dealer's card, such as `7`, `Ace`, `vs 10` or `10/J/Q/K`. The ace is 1."""
    text = re.sub(r"^((dealer('?s)?|upcard|up|vs?\.?|d(?=_?[\da]))[ _]*)+", "", _plain(text))
    if text in _CARDS:
        return _CARDS[text]
    if re.search(r"^\W|[^\w)]$", text):  # A signed number is a count.
        return None
    cards = {_CARDS.get(part) for part in re.findall(r"(?!or\b)\b\w+", text)}
    return cards.pop() if cards in ({10}, {ACE}) else None


@lru_cache(maxsize=4096)
def kind_in(title: str) -> str | None:
    """Return the kind of hand that a heading announces: hard, soft, pair, surrender or doubled.

    A remark such as `Dealer hits soft 17` announces none.
    """
    filler = (
        r"\((?![^()]*able ace)[^()]*\)|\W"
        r"|\b(player'?s?|your|is|has|totals?|hands?|strategy|policy|table|chart)\b"
    )
    words = " ".join(re.sub(filler, " ", _words(title)).split())
    return next((kind for kind, name in _KINDS.items() if re.fullmatch(name, words)), None)


def kind_in_name(name: str) -> str | None:
    """Return the kind of hand in the name of a file or a sheet, if it names exactly one."""
    kinds = {kind_in(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return kind_in(name) or (kinds.pop() if len(kinds) == 1 else None)


def _one_hand(text: str, kind: str) -> Row | None:
    """Parse `16`, `18s` (soft), `eights`, or two cards such as `A,7` and `8-8`."""
    if text in ("bj", "blackjack"):
        return Row("soft", 21)
    if suffixed := re.fullmatch(r"(1[2-9]|2[01])s", text):
        return Row("soft", int(suffixed[1]))
    plural = "'?e?s" if kind != "pair" else "(?:'?e?s)?"
    if paired := re.fullmatch(f"({_CARD}){plural}", text):
        return Row("pair", _CARDS[paired[1]])
    if re.fullmatch(r"[0-2]?\d|3[01]", text) and text != "22":  # 22 is a pair of twos.
        return Row(kind, int(text))
    if two := re.fullmatch(rf"[(\[']*({_CARD})'? ?(?:[^\w\s]|_|x|and)? ?'?({_CARD})[)\]']*", text):
        low, high = sorted(_CARDS[card] for card in two.groups())
        if low == high:
            return Row("pair", low)
        if low == ACE and ("a" in text or kind == "soft"):
            return Row("soft", 11 + high)
    return None


def _span(first: Row, last: Row) -> tuple[Row, ...] | None:
    """Return the rows from one hand to another of the same kind, in either direction."""
    if first.kind != last.kind or (first.kind == "pair" and not {first, last} <= {*ROWS}):
        return None
    if first.kind == "pair":  # Aces come last, so pairs are not ordered by value.
        start, stop = sorted(map(ROWS.index, (first, last)))
        return ROWS[start : stop + 1]
    low, high = sorted((first.value, last.value))
    return tuple(row for row in ROWS if row.kind == first.kind and low <= row.value <= high)


def _open_range(text: str, kind: str) -> tuple[Row, ...] | None:
    for pattern, step, end in _OPEN_RANGES:
        match = re.fullmatch(pattern, text)
        edge = match and _one_hand(match[match.lastindex or 1], kind)
        if edge and edge.kind != "pair":
            return _span(Row(edge.kind, edge.value + step), Row(edge.kind, end))
    return None


def _range_or_list(text: str, kind: str) -> tuple[Row, ...] | None:
    for dash in re.finditer(r" ?(?:-|to|thru|through) ?", text):
        start, end = text[: dash.start()], text[dash.end() :]
        first, last = _one_hand(start, kind), _one_hand(end, kind)
        if first and first.kind == "soft" and start.startswith("a"):  # A,2-5
            last = _one_hand(f"a,{end}", kind) or last
        if first and last:
            return _span(first, last)
    for gap in re.finditer(r" ?[/;&,] ?|,? (?:and |or )?", text):  # 2,2 / 3,3
        first, last = _one_hand(text[: gap.start()], kind), _one_hand(text[gap.end() :], kind)
        if first in ROWS and last in ROWS and first.kind == last.kind:
            could_be_cards = first.kind == "hard" and min(first.value, last.value) < 12
            return None if could_be_cards else (first, last)
    return None


@lru_cache(maxsize=4096)
def rows_in(label: str, kind: str | None = None) -> tuple[Row, ...] | None:
    """Parse a row label such as `16`, `13-16`, `17+`, `A,7`, `Soft 18` or `8-8`.

    Args:
        label: The label, without any number of cards: `sizes_in` removes that.
        kind: What a bare number means, if a heading has said. The default is a hard total.

    Returns:
        The rows that the label covers. There are none for a total that no hand has, such as hard 3.
    """
    text, kind = _plain(label), kind or "hard"
    if re.search(r"\d.*\bcards?\b|\d ?\([3-9]\+\)", text):
        return None
    if doubled := re.match(r"(doubled|rescue)[ _:-]+", text):
        return rows_in(text[doubled.end() :], "doubled")
    if kind == "doubled":
        text = text.removeprefix("hard ")
    if own := re.search(_KIND_PREFIX, text) or re.search(_KIND_SUFFIX, text):
        kind = {"h": "hard", "s": "soft", "p": "pair"}[own[1].replace("split", "p")[0]]
        text = text.replace(own[0], "", 1)
    if both := re.fullmatch(r"(.+?) ?\((.+)\)", text):  # A,7 (18) or 18 (A,7)
        readings = {rows for part in both.groups() if (rows := rows_in(part, kind))}
        specific = {rows for rows in readings if rows[0].kind != "hard"} or readings
        return specific.pop() if len(specific) == 1 else None
    if single := _one_hand(text, kind):
        return _span(single, single)
    return _open_range(text, kind) or _range_or_list(text, kind) or None


def sizes_in(label: str) -> tuple[str, range]:
    """Split a label such as `14 (4+ cards)` into the hand and the numbers of cards it is for."""
    found = re.search(_SIZES, label) or re.search(_SHORT_SIZES, label)
    if not found:
        return label, ANY_SIZE
    fewest, most, plus, or_more = found.groups()
    sizes = range(int(fewest), ANY_SIZE.stop if plus or or_more else int(most or fewest) + 1)
    if not sizes or sizes.start not in ANY_SIZE:
        return label, ANY_SIZE
    return label.replace(found[0], " ", 1).strip(" ,;:"), sizes


@lru_cache(maxsize=4096)
def hand_in(label: str, kind: str | None = "any") -> tuple[Row, ...] | None:
    """Parse a label as `rows_in` does, after removing a number of cards or the word surrender.

    With the kind "any", the label may also be a bare card such as A, as in a block of pairs.
    """
    hand = sizes_in(re.sub(SURRENDER_LABEL, "", label))[0]
    if hand == "22" and kind in ("hard", "soft"):  # A heading says that it is no pair of twos.
        return ()
    if kind == "any":
        return rows_in(hand, "pair") or rows_in(hand, "soft") or rows_in(hand)
    return rows_in(hand, kind)


def pieces(cell: str) -> list[str]:
    """Split a cell such as `(np.int64(12), 5, False)`, `[0.1 0.2]` or `soft 18 vs 5`."""
    return [piece.strip("'\"") for piece in _PIECE.findall(_NOISE.sub(" ", cell))]


def observation_key(parts: Iterable[object]) -> tuple[float | str, ...]:
    """Return an environment's observation, or a table's key for it, in one comparable form."""
    texts = [{"True": "1", "False": "0"}.get(t, t) for part in parts for t in pieces(str(part))]
    return tuple(text if (n := number_in(text)) is None else round(n, 6) for text in texts)


def as_sizes(cell: str) -> str:
    """Write a cell of a `cards` column as a label would. Spreadsheets may have dropped its plus."""
    return re.sub(r"^(1?\d) ?(?:\+|or more)?$", r"\1+ cards", cell)


@lru_cache(maxsize=4096)
def letters_in(cell: str) -> str | None:
    """Parse a cell's actions in order of preference: `Double, otherwise stand` is `DS`."""
    text = re.sub(r"(don'?t|do not|no) split", "n", _words(cell))
    text = re.sub(r"split if das.*?(?=hit|stand|double|$)", "p ", re.sub("if das$", "n", text))
    filler = r"down|if (not )?(allowed|possible|permitted)|if not|otherwise|else|then|or"
    words = re.findall(r"[^\s/,;()-]+", re.sub(rf"\b({filler})\b|^\w*actions?\.", " ", text))
    if len(words) == 1 and words[0] not in _LETTERS:
        compact = re.fullmatch(r"([ru]?)(d?)(r?)(sp|p?)([hsd]?)", words[0])
        words = [part for part in compact.groups() if part] if compact else words
    letters = "".join(_LETTERS.get(word, "?") for word in words)
    return letters if re.fullmatch(r"(R?D?|DR)[HSP]?|R?P[HSDN]?|N", letters) and letters else None


@lru_cache(maxsize=4096)
def code_in(cell: str) -> str | None:
    """Parse a chart's cell: `letters_in`, or `S4` for "stand, but hit with 4 or more cards"."""
    numbered = re.fullmatch(_NUMBERED_CODE, cell)
    return "".join(numbered.groups()).upper() if numbered else letters_in(cell)


@lru_cache(maxsize=4096)
def count_data(cell: str) -> int:
    """Return how many numbers, cards, flags or actions a cell holds, or 0 if it holds words."""
    parts = [cell] if number_in(cell) is not None and "," not in cell else pieces(cell)
    if len(parts) > 1 and sum(map(count_data, parts)) > len(parts) / 2:
        return len(parts)
    parsers = number_in, flag_in, code_in, kind_in, upcard_in, hand_in
    return any(parse(cell) is not None for parse in parsers)


def has_bonus_mark(cell: str) -> bool:
    """Whether a Spanish 21 cell, such as `S4*` or `P$`, has an exception for suits or 6-7-8."""
    return bool(re.fullmatch(rf"{_NUMBERED_CODE} ?[^\w\s]+|p ?\$", cell))


def _defined_letters(code: str, words: str) -> str | None:
    """Parse what a legend says of a code, such as `double if allowed, otherwise hit`."""
    words, conditions = re.subn(_AFTER_SPLIT, " ", words.split(". ")[0])
    verbs = list(dict.fromkeys(re.findall(rf"\b{_VERB}\b", words)))
    if conditions and verbs == ["split"]:
        return "PN"
    hit_from = re.search(r"\bhit\b\D*([3-9])(?: ?\+| or more| cards or more)", words)
    if hit_from and verbs in (["stand", "hit"], ["double", "hit"]):
        return f"{letters_in(verbs[0])}{hit_from[1]}"
    return None if re.match(r"[sd]\d", code) else letters_in(" ".join(verbs))


def definitions(cells: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Parse a line of a legend, such as `D = double, otherwise hit` or `actions: hit, stand`.

    Yields:
        Each code in lower case, with its letters. They are None if its meaning is not understood.
    """
    line = "\t".join(filter(None, cells)).lower()[:2000].replace("_", " ")
    spaced = line.replace("\t", " ")  # Spaces may have been taken for separators.
    for text in (line, spaced, re.sub(_CODE_AFTER_VERB, r"\2 = \1", spaced)):
        _, *parts = re.split(_DEFINITION, text)
        found = [pair for pair in zip(parts[::2], parts[1::2], strict=True) if pair[0] != "hit"]
        if found:
            yield from ((code, _defined_letters(code, words)) for code, words in found)
            return
    if listed := re.search(_ACTIONS_IN_ORDER, spaced):
        for number, verb in enumerate(re.findall(_VERB, listed[1])):
            yield str(number), letters_in(verb)
