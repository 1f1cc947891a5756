"""Parsers for the text of one cell: an upcard, a hand, an action, a number or a legend.

Each parser returns None for text that it does not recognise, so that readers can use the parsers to
tell what a row or a column holds.

Actions are returned as letters: H hit, S stand, D double, P split, R surrender and N do not split.
Several letters are in order of preference, so DS is "double if allowed, otherwise stand".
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
    """Return the kind of hand that a true/false cell means in a column called hard, soft or pair.

    For example, the `text` "false" under the `name` "soft" gives "hard". False under "pair" gives
    "", since it leaves the kind open. Another name, or text that is no boolean, gives None.
    """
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
    """Return the kind of hand that a chart's section heading names: "soft" for `Soft totals`.

    The kinds are hard, soft, pair, surrender and doubled (a hand that has already doubled down).
    Any other text gives None, even a remark such as `Dealer hits soft 17`.
    """
    filler = (
        r"\((?![^()]*able ace)[^()]*\)|\W"
        r"|\b(player'?s?|your|is|has|totals?|hands?|strategy|policy|table|chart)\b"
    )
    words = " ".join(re.sub(filler, " ", _words(title)).split())
    return next((kind for kind, name in _KINDS.items() if re.fullmatch(name, words)), None)


def kind_in_name(name: str) -> str | None:
    """Return the kind of hand that a file or a sheet is named for: "soft" for `soft_totals`.

    Return None unless the name mentions exactly one kind.
    """
    kinds = {kind_in(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return kind_in(name) or (kinds.pop() if len(kinds) == 1 else None)


def _one_hand(text: str, kind: str) -> Row | None:
    """Parse a label for one hand, such as `16`, `18s` (soft), `eights` or `a,7`, as a chart row.

    `text` is in lower case. `kind`, such as "hard" or "pair", says what a bare number means. Return
    None if the label is not understood.
    """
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
    """Return the chart rows from `first` to `last` inclusive, for a range such as `13-16`.

    The ends may come in either order. Return None if they are different kinds of hand, such as a
    hard total and a pair.
    """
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
    """Split a label such as `14 (4+ cards)` into the hand, `14`, and a range of numbers of cards.

    A label that gives no number of cards is returned whole, with the range of all hand sizes.
    """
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
    """Return the chart rows that a label such as `13-16` or `A,7` covers, or None if it is no hand.

    Unlike `rows_in`, this accepts and ignores a number of cards or the word surrender, as in
    `14 (4+ cards)` and `Surrender 16`.

    Args:
        label: The label.
        kind: What a bare number means, such as "soft". None means a hard total. With "any", the
            label is tried as a pair, a soft hand and a hard hand, so that a bare A is accepted too.
    """
    hand = sizes_in(re.sub(SURRENDER_LABEL, "", label))[0]
    if hand == "22" and kind in ("hard", "soft"):  # A heading says that it is no pair of twos.
        return ()
    if kind == "any":
        return rows_in(hand, "pair") or rows_in(hand, "soft") or rows_in(hand)
    return rows_in(hand, kind)


def pieces(cell: str) -> list[str]:
    """Split a cell that holds several items into their texts, without brackets or filler words.

    For example, `(np.int64(12), 5, False)` gives 12, 5 and False, and `soft 18 vs 5` gives soft, 18
    and 5.
    """
    return [piece.strip("'\"") for piece in _PIECE.findall(_NOISE.sub(" ", cell))]


def observation_key(parts: Iterable[object]) -> tuple[float | str, ...]:
    """Normalise the items of an observation or of a table's key, so that the two can be matched.

    Numbers and booleans, even as text, become floats rounded to six places. Other items stay text.
    So `(12, True)` from an environment equals `("12", "1")` from a CSV file.
    """
    texts = [{"True": "1", "False": "0"}.get(t, t) for part in parts for t in pieces(str(part))]
    return tuple(text if (n := number_in(text)) is None else round(n, 6) for text in texts)


def as_sizes(cell: str) -> str:
    """Rewrite a chart cell that gives a hand's number of cards: `4` or `4+` becomes `4+ cards`.

    The result can be joined to the total to make a label, such as `14 4+ cards`. A bare number
    means "or more", because a spreadsheet may have dropped the plus sign. Other text is returned
    unchanged.
    """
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
    """Parse a chart's cell as action letters in order of preference, or return None.

    `Dh` gives DH: double if allowed, otherwise hit. Unlike `letters_in`, this also accepts codes
    with a number of cards, such as `S4` for "stand, but hit with 4 or more cards".
    """
    numbered = re.fullmatch(_NUMBERED_CODE, cell)
    return "".join(numbered.groups()).upper() if numbered else letters_in(cell)


@lru_cache(maxsize=4096)
def count_data(cell: str) -> int:
    """Return how many items of table data a cell holds: 3 for `(12, 5, False)`, 0 for a remark.

    An item is a number, a boolean, a card, a hand or an action. The count helps to tell rows of
    data from headers and notes.
    """
    parts = [cell] if number_in(cell) is not None and "," not in cell else pieces(cell)
    if len(parts) > 1 and sum(map(count_data, parts)) > len(parts) / 2:
        return len(parts)
    parsers = number_in, flag_in, code_in, kind_in, upcard_in, hand_in
    return any(parse(cell) is not None for parse in parsers)


def has_bonus_mark(cell: str) -> bool:
    """Return whether a cell of a Spanish 21 chart has a footnote mark, as `S4*` and `P$` do.

    Published charts use such marks for exceptions that chase a bonus, such as for 6-7-8 or suited
    sevens.
    """
    return bool(re.fullmatch(rf"{_NUMBERED_CODE} ?[^\w\s]+|p ?\$", cell))


def _defined_letters(code: str, words: str) -> str | None:
    """Convert a legend's definition to action letters: `double if allowed, otherwise hit` is DH.

    Args:
        code: The code being defined, in lower case. One with a number, such as `s4`, must be
            defined by the number of cards from which to hit.
        words: The definition, in lower case.

    Returns:
        The letters in order of preference, or None if the definition is not understood.
    """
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
        Each code that the line's cells define, in lower case, with the letters of its actions, as
        in `("d", "DH")` or `("0", "H")`. The letters are None if the meaning is not understood.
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
