"""Reading a counter's index plays from a table, a chart with counts in its cells, or sentences.

An index play is a deviation from the chart at certain counts. Whatever the file's layout, each is
put into one sentence, such as `16 vs 10 ; 0 ; stand ; otherwise hit`, for `index_grammar.py` to
parse. A cell's part in the sentence follows from its column's heading, or from its contents where
the heading does not tell.
"""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from holecard._util.errors import InputError
from holecard.game.count import System
from holecard.game.hands import ACE
from holecard.game.rules import Rules
from holecard.readers.count_tables import (
    COUNT_HEADING,
    NUMBER,
    UNUSED_HEADING,
    Entry,
    Record,
    TableFormat,
    count_condition,
    rewrite,
    role_of,
    side_in,
    text_of,
)
from holecard.readers.grid import Faults, Grid
from holecard.readers.index_grammar import (
    BULLET,
    GAME,
    GAME_ONLY,
    INSURANCE,
    UPCARDS,
    VERB,
    VERSUS,
    Legend,
    ParsedPlay,
    indices_of_play,
    insurance_index,
    parse_play,
)
from holecard.readers.labels import (
    kind_by_flag,
    kind_in,
    kind_in_name,
    letters_in,
    rows_in,
    upcard_in,
)
from holecard.strategy.index_plays import INDEX_COLUMNS, Index, Indices

_log = logging.getLogger(__name__)

_HEADERLESS = (  # A hand and an upcard at the start of a line, as in 16,10,0,stand.
    r"^\(?((?:hard |soft )?(?:"
    r"a,\w+(?=,\w+,)"  # An unquoted A,7,
    r"|(\w+),\2(?=,\w+,[-+\d])"  # an unquoted 8,8,
    r"|[\dat]{1,4}))"  # or one word.
    r"[,; ]+([\dat]{1,2})(?:[,; ]+|\)?$)"  # The upcard.
)
_DATA = "|".join(  # Lines that hold a play, wherever they stand.
    [
        # 16 vs 10, tens against a dealer's 6
        rf"(?:[\d)]s?|\b[at]{{1,2}}|aces|tens|hard|soft) ?{VERSUS} ?(?:an? |the )?(?:dealer\S* )?"
        r"(?:\d|[at]\b|ace|ten)",
        # 1. Take insurance at +3
        r"^\W*(?:\d+\W+)?(?:(?:always|only|take|buy) )*ins(?:ur\w*)?\b(?:.*\d|:| at | if | when )",
        # At +3: insurance
        r"\d.*(?:take|buy) ins|\d\W*: ?insur|^\W*(?:take|buy)\b.*\d",
        # - Take insurance, with no count
        r"^(?:[-*•] (?:take )?|take )insur\w*(?: vs?\.? \w+)?\W*$",
        # 16,+1 and 16,10,0
        rf"^\d\d?[,;] ?[-+]\d|{_HEADERLESS}(?:[-+<>≥≤\d]|(?:{VERB})\W)",
    ]
)
_NUMBERS_IN_HEADINGS = (  # Any other number shows that a row is data, and no header.
    rf"{GAME}|\([^|]*\)|(?:illustrious|i|fab) ?(?:18|4)|(?:index|column|unnamed:) ?\d|\d{{3}}"
)
_HEADINGS = {  # A column's role, by a pattern in its heading. The first that fits applies.
    "unused": UNUSED_HEADING,
    # The contents of these tell their role.
    "": r"type|kind|categ|group|note|comment|remark|reason|why|descr|expla|name|label",
    # The basic strategy play, but not "deviation from basic".
    "usual": r"^(?!.*deviat).*(basic|usual|normal|default|standard|book \w|^book$|\bbs\b|^base"
    r"|otherwise|else|instead of|without|original|^from$)",
    "index": rf"index(?! play)|indices|{COUNT_HEADING}|above|below|[<>≤≥]| (at|if|when)$",
    # Not "hand vs dealer", which holds both.
    "upcard": r"^(?!.*(hand|player).*\b(vs?|versus)\b).*"
    r"(dealer|up ?card|^up$|^vs?$|against|versus)",
    "action": r"action|\bplays?\b|decision|deviat|move|switch|change|depart|\bdo\b|strategy|^op"
    r"|direction|compar|condition|sign",
    "hand": r"hand|player|total|^you|cards|situation|scenario|match ?up|holding|hard|soft|pair",
}
_PLAY = f"(?i:{UPCARDS}|{INSURANCE})"
_COUNT = r"(?i)\d|never|always|negative|positive"
_INDEX_FOR_GAME = rf"(?i)/? ?[<>≤≥=]* ?{NUMBER}[-+]? \({GAME_ONLY}\)"  # As in +1 (S17), -1 (H17).
_CONTENTS = {  # The role of a cell whose heading does not tell it.
    "hand": _PLAY,
    "game": f"^{GAME_ONLY}$",
    "action": rf"^(?:{VERB})\b",
}
# Notes that say on which side of its index a play is made, such as "hit at or below the index".
_NOTE = r"(?m)^(?=(?:\w+\W+){5})[^\d\n]*?"
_LOW_LEGEND = rf"{_NOTE}((?:at or |equal to or )?(?:below|under|or lower|or less))\b"
_HIGH_LEGEND = rf"{_NOTE}(?<!or )(?:strictly above|(?:greater|higher) than|exceeds) the index"


def _header_roles(headings: list[str]) -> list[str]:
    """Interpret a row as the header of a table of index plays (strategy deviations by count).

    The result says what each column holds, or is [] if the row is not a header. Two forms are
    recognised. One lists the dealer's upcards in order, and those columns are marked `chart`. The
    other names at least two kinds of column, such as `hand` and `index`, of which one must be the
    hand or the action.
    """
    upcards = [upcard_in(heading) for heading in headings]
    numbers = [*dict.fromkeys(card for card in upcards if card and card != ACE)]
    if len(numbers) < 2 or sum(map(bool, upcards)) < 3:
        roles = [role_of(heading, _HEADINGS) for heading in headings]
        has_number = re.search(r"\d", re.sub(_NUMBERS_IN_HEADINGS, "", "|".join(headings)))
        has_roles = {"hand", "action"} & {*roles} and len({*roles} - {""}) > 1
        return roles if has_roles and not has_number else []
    roles = ["chart" if card else "hand" for card in upcards]
    in_order = numbers == [*range(numbers[0], 11)][: len(numbers)]
    labels = [text for text, role in zip(headings, roles, strict=True) if role == "hand"]
    is_data = upcards[0] or any(rows_in(text) or count_condition(text) for text in labels)
    return roles if in_order and not is_data else []


_FORMAT = TableFormat(_header_roles, _DATA, ("hand", "index"))


def _kind_in_title(title: str) -> str:
    """Return the kind of index play that a table's title announces, such as `soft` or `surrender`.

    `Soft doubles` gives `soft`, and `Fab 4` gives `surrender`. The result is empty if the title
    names no kind or several, or looks like a list of rules, as `6 decks, late surrender` does.
    """
    grammar = {r"fab(ulous)? ?(4|four)|\bf4\b": "surrender", r"illustrious ?18|\bi18\b": "hard"}
    title = rewrite(title.lower(), grammar | {r"\([^()]*\)|^\W*\d+[.)] ": " "})
    words = re.findall(r"[a-z]+", title)
    if len(words) > 6 or re.search(r"[\d,&+]|\b(and|no|with|without|after|allowed)\b", title):
        return ""
    kinds = {kind_in(word) or "" for word in words} - {""}
    if not kinds and re.search(r"\b(doubl|stand)", title):
        return "hard"
    return kinds.pop() if len(kinds) == 1 else ""


def _suits(text: str, game: set[str] | None) -> bool:
    """Return whether a heading or a remark such as `H17, 6 decks` applies to the player's game.

    Args:
        text: The text, which applies unless it names a rule or a counting system that the game
            lacks.
        game: The words that describe the game, such as `s17`, `6d` and `hilo`. None accepts any
            text.
    """
    named = {re.sub("[- ]|ecks?", "", word) for word in re.findall(GAME, text.lower())}
    return game is None or named <= game


def _by_contents(cell: Entry) -> Entry:
    """Decide from its text what a cell states, in a table of count-based strategy deviations.

    The cell is returned with that role, such as `hand`, `index` (the threshold count) or `action`.
    A role that is only a guess ends in `?`. The text is needed because a column's heading may be
    missing or misleading. For example, `Below` suggests a count, but `hit` under it is an action.
    That cell is also reworded as `otherwise hit`, which the sentence parser understands.
    """
    text, role, heading = cell
    side = side_in(heading)
    if (kind := kind_by_flag(re.sub(r"^is |\?$", "", heading), text)) is not None:
        return Entry(kind * (kind != "hard"), "kind")  # Hard is the default, and yields to a pair.
    if role in ("hand", "") and (kind_in(text) or re.match(r"(?i)fab ?(4|four)", text)):
        return Entry(text, "kind")
    if role == "line" or (role == "action" and re.search(_DATA, text.lower())):
        return Entry(text, "hand")
    if role == "index" and text and not re.search(_COUNT, text):  # Under `Below`, it is an action.
        other_side = {"<": ">=", "<=": ">", ">": ">" if ">" in heading else ">="}.get(side, side)
        return Entry(f"{'otherwise ' * ('<' in side)}{text}; {other_side}", "action")
    if not role and (condition := count_condition(text)):
        return cell._replace(role="index?" if re.search(_COUNT, condition) else "side")
    return cell._replace(role=role or f"{role_of(text, _CONTENTS)}?")


def _sentences(record: Record, game: set[str] | None) -> Iterator[tuple[str, str]]:
    """Reword a table's row as one sentence for each index play, such as `16 vs 10 ; 0 ; stand`.

    Args:
        record: The row, with each cell's role, such as `hand` or `index`. A role that ends in `?`
            was guessed from the cell's text, and is used only if no other cell has it for certain.
        game: Words such as `s17` and `6d` that describe the player's game, to choose among indices
            for different games. None keeps them all.

    Returns:
        Each sentence, with the comparison that its index's heading states, such as `>=`, or "".
    """

    def cells(role: str) -> list[Entry]:
        return record.with_role(role) or record.with_role(f"{role}?")

    def words(role: str, form: str = "{}") -> str:
        return " ".join(dict.fromkeys(form.format(cell.text) for cell in cells(role) if cell.text))

    hand, indices = words("hand"), cells("index")
    if chart := cells("chart"):
        indices = [cell for cell in chart if cell.text and not letters_in(cell.text)]
    elif suited := [cell for cell in indices if _suits(cell.heading, game)]:
        if len(suited) < len(indices) and not any(cell.text for cell in suited):
            return  # Only other games have this index.
        indices = suited
    if not chart:
        indices = [cell for cell in indices if cell.text] or [Entry("")]
    upcards = words("upcard").replace(",", "/")
    rest = words("action"), words("side"), words("usual", "otherwise {}"), words("game", "({})")
    for index in indices:
        upcard, heading = (index.heading, "") if chart else (upcards, index.heading)
        line = hand if re.search(_PLAY, hand) or not upcard else f"{hand} vs {upcard}"
        verb = re.findall(f"^(?:{VERB})", heading)  # As in `Stand at`.
        for play in _plays_listed(line):
            sentence = " ; ".join(filter(None, [play, *verb, index.text, *rest]))
            if len(options := re.findall(_INDEX_FOR_GAME, sentence)) > 1:
                for option in (option for option in options if not _suits(option, game)):
                    sentence = sentence.replace(option, "")
            yield sentence, side_in(heading)


def _plays_listed(line: str) -> list[str]:
    """Split a line that lists several index plays into one string for each.

    A count before a colon applies to them all: `+2: 12 vs 3, 9 vs 7` gives `12 vs 3 ; +2` and
    `9 vs 7 ; +2`. A line of bare cells, such as `16,10,0`, is reworded as `16 vs 10: 0`.
    """
    if not re.search(_PLAY, line):
        return [re.sub(f"(?i){_HEADERLESS}", r"\1 vs \3: ", line)]
    lead, _, plays = line.partition(":")
    if not count_condition(re.sub(BULLET, "", lead)):
        lead, plays = "", line
    pieces = re.finditer(rf"(.*?{_PLAY}.*?)(?:(?:[;,]|<br ?/?>| and )(?=.*{_PLAY})|$)", plays)
    return [f"{piece[1].strip()} ; {re.sub(BULLET, '', lead)}".strip(" ;") for piece in pieces]


def _parsed_plays(
    grid: Grid, sheet_title: str, game: set[str] | None, faults: Faults
) -> Iterator[tuple[str, ParsedPlay]]:
    """Yield each index play in a grid, parsed, after its place in the file for error messages.

    Args:
        grid: The cells of a file or a worksheet.
        sheet_title: The sheet's name, which may say what kind of hands it lists, such as `soft`.
        game: Words such as `s17` and `6d` that describe the player's game. Plays that are marked
            for another game are left out. None keeps them all.
        faults: Collects the problems of the rows that cannot be read, which are skipped.
    """
    side_labels: dict[tuple[str, ...], list[str]] = {}  # By a chart's titles.
    for record in _FORMAT.records(grid, faults):
        record = record._replace(cells=[*map(_by_contents, record.cells)])
        labels = [cell.text for cell in record.with_role("kind")]
        if record.with_role("chart"):  # A label at the side of a chart holds until the next.
            labels = side_labels[*record.titles] = labels or side_labels.get((*record.titles,), [])
        headings = [cell.heading for cell in record.with_role("hand")]
        kinds = map(_kind_in_title, [*labels, *headings, *reversed(record.titles), sheet_title])
        kind = next(filter(None, kinds), "")
        for sentence, side in _sentences(record, game):
            if not _suits(" ".join(re.findall(rf"\({GAME_ONLY}\)", sentence.lower())), game):
                _log.warning(
                    "%s: %r is for another game, and was left out.", record.where, sentence
                )
                continue
            with faults.at(record.where):
                play = parse_play(sentence, kind)
                yield record.where, play._replace(side=play.side or side)


def indices_in(grids: list[Grid], game: set[str] | None = None) -> Indices:
    """Read the index plays (deviations from the chart by count) in grids of cells, in their order.

    Args:
        grids: The cells of each file or worksheet.
        game: Words such as `s17`, `6d` and `hilo` that describe the player's game. Plays that are
            marked for another game are left out. None keeps them all.

    Raises:
        InputError: Listing every play that cannot be read, or that contradicts another.
    """
    text = text_of(grids)
    low_sides = {*map(side_in, re.findall(_LOW_LEGEND, text))}
    low_side = low_sides.pop() if len(low_sides) == 1 else ""
    legend = Legend(low_side, ">" if re.search(_HIGH_LEGEND, text) else "")
    plays: dict[object, Index] = {}
    insurance: dict[int | None, int] = {}  # Its index, and how many plays come before it.
    faults = Faults()
    for grid in grids:
        sheet_title = (kind_in_name(grid.name) or grid.name) if len(grids) > 1 else ""
        for where, play in _parsed_plays(grid, sheet_title, game, faults):
            with faults.at(where):
                if play.hand:
                    conflict = any(
                        plays.setdefault((index.row, index.upcard, index.question), index) != index
                        for index in indices_of_play(play, legend)
                    )
                else:
                    insurance.setdefault(insurance_index(play, legend), len(plays))
                    conflict = len(insurance) > 1
                if conflict:
                    raise InputError(
                        f"{play.hand or 'insurance'} has two indices for one play that disagree, "
                        "and nothing says which to use. Keep one row or one column of indices, or "
                        "name the action of each."
                    )
    faults.raise_faults()
    threshold, position = next(iter(insurance.items()), (None, 0))
    return Indices(tuple(plays.values()), threshold, 0 if threshold is None else position)


def _game_words(rules: Rules, system: System) -> set[str]:
    """Return the words by which a table of index plays may say that it is for this game.

    They cover the soft 17 rule, the counting system and the number of decks, without spaces or
    dashes: for example `s17`, `hilo`, `6d`, `multid`, and `48d` for 4-8 decks.
    """
    size = {1: "single", 2: "double"}.get(rules.packs, "multi")
    ranges = (f"{low}{high}" for low in range(1, rules.packs + 1) for high in range(rules.packs, 9))
    decks = (f"{name}d" for name in (rules.packs, size, *ranges))
    return {"h17" if rules.hit_soft_17 else "s17", system.name.replace("-", ""), *decks}


def read_indices(path: Path, rules: Rules | None = None, system: System | None = None) -> Indices:
    """Read a counter's index plays (deviations from the chart by count) from a user's file.

    Args:
        path: A text file, a workbook, a folder of those, or a JSON file.
        rules: The player's game. If the file has columns or rows for different games, such as S17
            and H17, only those that match `rules` and `system` are read.
        system: The counting system. The default is Hi-Lo.

    Raises:
        InputError: Listing every cell that cannot be read.
    """
    grids = _FORMAT.read(path)
    indices = indices_in(grids, _game_words(rules, system or System()) if rules else None)
    if not indices.rows() and [grid.rows for grid in grids] != [[[*INDEX_COLUMNS]]]:
        raise InputError(
            f"{path} needs rows under a header with the columns hand, upcard, index, action."
        )
    return indices
