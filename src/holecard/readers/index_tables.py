"""Reading index plays from a file: a table, a chart with counts in its cells, or sentences.

Whatever the layout, each play is first put into one sentence, such as `16 vs 10; stand; >= 0;
otherwise hit`. One small grammar parses that into a hand, upcards, a condition on the count and up
to two actions. An action that is not named is filled in as published lists mean it, and a sentence
that could mean two things is refused.
"""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.game.count import HIGHEST, LOWEST, SYSTEMS, System
from holecard.game.hands import ACE, card_name
from holecard.game.rules import Rules
from holecard.readers.count_tables import (
    COUNT_GRAMMAR,
    COUNT_HEADING,
    NUMBER,
    UNUSED_HEADING,
    Cell,
    Faults,
    Record,
    TableFormat,
    count_condition,
    parse_counts,
    rewrite,
    role_of,
    side_in,
    text_of,
)
from holecard.readers.grid import Grid, quoted, read_grids
from holecard.readers.labels import (
    ANY_SIZE,
    kind_in,
    kind_in_name,
    letters_in,
    rows_in,
    sizes_in,
    upcard_in,
)
from holecard.strategy.cells import LETTERS, Row, total_of
from holecard.strategy.index_plays import INDEX_COLUMNS, Index, Indices

_log = logging.getLogger(__name__)

# ---- Recognising tables ----

_VERSUS = r"(?:(?<![a-z])|(?<=\b[at])|(?<=tt|aa|\ds))(?:versus|against|vs?\.?)(?![b-su-z])"
_CARD = r"ace|ten|face|two|three|four|five|six|seven|eight|nine|1[01]|[1-9atjqk]"
_UPCARDS = (
    rf" ?{_VERSUS} ?(?:(?:the |a )?dealer\S* |up ?card |showing |of |vs?\.? )*"
    rf"((?:{_CARD})(?:(?:(?:, ?(?:{_CARD}))*,? (?:or|and|&) | ?/ ?)(?:{_CARD}))*)"
    r"(?:s|[- ]value(?: card)?| up ?card| showing)?(?![a-z\d]|[-/.]\d)"
)
_INSURANCE = r"\bins(?:ur\w*)?\b(?: ?(?:or|and|/) ?even money)?|even money"
_HEADERLESS = (  # A hand and an upcard at the start of a line, as in 16,10,0,stand.
    r"^((?:hard |soft )?(?:a,\w+(?=,\w+,)|(\w+),\2(?=,\w+,[-+\d])|[\dat]{1,4}))[,; ]+([\dat]{1,2})[,; ]+"
)

_GAME = (
    r"\b(?:[hs]17|(?:(?:\d-)?\d|single|double|multi)[- ]?(?:d|decks?)|"
    + "|".join(name.replace("-", "[- ]?") for name in SYSTEMS)
    + r")\b"
)
_NUMBERS_IN_HEADINGS = (
    rf"{_GAME}|\([^|]*\)|(?:illustrious|i|fab) ?(?:18|4)|(?:index|column|unnamed:) ?\d|\d{{3}}"
)
_HEADINGS = {
    "unused": UNUSED_HEADING,
    "": r"type|kind|categ|group|note|comment|remark|reason|why|descr|expla|name|label",
    "usual": r"^(?!.*deviat).*(basic|usual|normal|default|standard|book \w|^book$|\bbs\b|^base"
    r"|otherwise|else|instead of|without|original|^from$)",
    "index": rf"index(?! play)|indices|{COUNT_HEADING}|above|below|[<>≤≥]| (at|if|when)$",
    "upcard": r"^(?!.*(hand|player).*\b(vs?|versus)\b).*(dealer|up ?card|^up$|^vs?$|against|versus)",
    "action": r"action|\bplays?\b|decision|deviat|move|switch|change|depart|\bdo\b|strategy|^op"
    r"|direction|compar|condition|sign",
    "hand": r"hand|player|total|^you|cards|situation|scenario|match ?up|holding|hard|soft|pair",
}


def _header_roles(headings: list[str]) -> list[str]:
    """A chart's header is a run of upcards in order, and a list's has headings for two roles."""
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


_FORMAT = TableFormat(
    _header_roles,
    data=rf"(?:[\d)]s?|\b[at]{{1,2}}|aces|tens|hard|soft) ?{_VERSUS}"
    rf" ?(?:an? |the )?(?:dealer\S* )?(?:\d|[at]\b|ace|ten)"
    rf"|^\W*(?:\d+\W+)?(?:(?:always|only|take|buy) )*ins(?:ur\w*)?\b(?:.*\d|:| at | if | when )|\d.*(?:take|buy) ins"
    rf"|\d\W*: ?insur|^\W*(?:take|buy)\b.*\d|^(?:[-*•] (?:take )?|take )insur\w*(?: vs?\.? \w+)?\W*$"
    rf"|{_HEADERLESS}(?:[-+<>≥≤\d]|(?:stand|hit|double|split|surrender)\W)",
)

# ---- From a row of cells to sentences ----

_VERB = r"stand|stay|hit|double|split|surrender"
_PLAY = f"(?i:{_UPCARDS}|{_INSURANCE})"
_COUNT = r"(?i)\d|never|always|negative|positive"
_GAME_ONLY = rf"(?:if |in |for )?(?:{_GAME}[, /]*)+(?:games? ?)?(?:only)?"
_INDEX_FOR_GAME = rf"(?i)/? ?[<>≤≥=]* ?{NUMBER}[-+]? \({_GAME_ONLY}\)"  # As in +1 (S17), -1 (H17).
_CONTENTS = {  # The role of a cell whose heading does not tell it.
    "hand": _PLAY,
    "game": f"^{_GAME_ONLY}$",
    "action": rf"^(?:{_VERB})\b",
}


def _kind_in_title(title: str) -> str:
    """`Soft doubles` names a kind. A list of rules, as in `6 decks, late surrender`, does not."""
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
    """Whether every rule or system that a text names is this game's."""
    named = {re.sub("[- ]|ecks?", "", word) for word in re.findall(_GAME, text.lower())}
    return game is None or named <= game


def _by_contents(cell: Cell) -> Cell:
    """Correct or supply a cell's role from what it holds, and word it as part of a sentence."""
    text, role, heading = cell
    flag = re.fullmatch(
        r"(?:is )?(hard|soft|pair)\?? (?:(1|true|y|yes)|0|false|n|no)", f"{heading} {text.lower()}"
    )
    side = side_in(heading)
    if flag:
        return Cell(flag[1] if flag[2] else "soft" * (flag[1] == "hard"), "kind")
    if role in ("hand", "") and (kind_in(text) or re.match(r"(?i)fab ?(4|four)", text)):
        return Cell(text, "kind")
    if role == "line" or (role == "action" and re.search(_FORMAT.data, text.lower())):
        return Cell(text, "hand")
    if role == "index" and text and not re.search(_COUNT, text):  # Under `Below`, it is an action.
        other_side = {"<": ">=", "<=": ">", ">": ">" if ">" in heading else ">="}.get(side, side)
        return Cell(f"{'otherwise ' * ('<' in side)}{text}; {other_side}", "action")
    if not role and (condition := count_condition(text)):
        return cell._replace(role="index?" if re.search(_COUNT, condition) else "side")
    return cell._replace(role=role or f"{role_of(text, _CONTENTS)}?")


def _sentences(record: Record, game: set[str] | None) -> Iterator[tuple[str, str]]:
    """Yield a sentence for each play in a row, and the side of its index that the heading gives.

    A role with a question mark was inferred from contents, and yields to one from a heading.
    """

    def cells(role: str) -> list[Cell]:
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
        indices = [cell for cell in indices if cell.text] or [Cell("")]
    rest = words("action"), words("side"), words("usual", "otherwise {}"), words("game", "({})")
    for index in indices:
        upcard, heading = (index.heading, "") if chart else (words("upcard"), index.heading)
        line = hand if re.search(_PLAY, hand) or not upcard else f"{hand} vs {upcard}"
        verb = re.match(f"(?:{_VERB})?", heading)[0]
        for play in _plays_listed(line):
            sentence = " ; ".join(filter(None, [play, verb, index.text, *rest]))
            if len(options := re.findall(_INDEX_FOR_GAME, sentence)) > 1:
                for option in (option for option in options if not _suits(option, game)):
                    sentence = sentence.replace(option, "")
            yield sentence, side_in(heading)


def _plays_listed(line: str) -> list[str]:
    """Split a line that lists several plays. A count before a colon applies to them all."""
    if not re.search(_PLAY, line):
        return [re.sub(f"(?i){_HEADERLESS}", r"\1 vs \3: ", line)]
    lead, _, plays = line.partition(":")
    if not count_condition(re.sub(_BULLET, "", lead)):
        lead, plays = "", line
    pieces = re.finditer(rf"(.*?{_PLAY}.*?)(?:(?:[;,]|<br ?/?>| and )(?=.*{_PLAY})|$)", plays)
    return [f"{piece[1].strip()} ; {re.sub(_BULLET, '', lead)}".strip(" ;") for piece in pieces]


# ---- The grammar of a sentence ----

_BULLET = r"^(?:[-*•] |#?\d+[.);] )+"
_NOT = r"(?:don'?t|do not|no|not)"
# A remark in brackets is dropped, unless it is part of the hand or may change the play.
_SIGNIFICANT = (
    rf"(?:{_VERB}|otherwise|else|hard|soft|pair|(?:at )?or |below|above)|\W*(?:tc)?[\W\d]*\)"
    rf"|[a-z]{{1,2}}\)|[^()]*(?:(?:\d\+?|two|three|four|more|multi)[- ]?cards?\b|unless|{_GAME})"
)
_GRAMMAR = {  # It leaves the action, and the other one after the word `otherwise`.
    rf"{_BULLET}|[\"†‡!]|\({_GAME_ONLY}\)": " ",
    r"\[(.*?)\]": r"(\1)",
    r" (?:-|#|//) ([a-z][a-z ,.']*)(?= ;|$)": r" (\1)",
    r"\b(stand|hit|split|surrender)t?(?:ing|s)\b": r"\1",
    r"\bdoubl(?:e|es|ing)(?: down)?\b": "double",
    r"\b(?:late |early )surrender": "surrender",
    rf"\((?!{_SIGNIFICANT}|a,?\d+\))[^()]*\)": " ",
    rf"\(({_VERB})\)( *{_VERSUS} ?\w+)": r"\2 \1",
    r"; \((\d+)\)": r"; (\1)?",  # Accountants write a negative number so.
    r"\b(?:s|stand)/(?:h|hit)\b|\b(?:h|hit)/(?:s|stand)\b": "stand; >=; otherwise hit;",
    rf"\b({_VERB}) ?(?:->|→|=>)": r"otherwise \1,",
    rf"\b(?:instead of|rather than|else|normally|usually|if not)[,:]? (?=(?:{_VERB})\b)": "otherwise ",
    rf"\b({_VERB}) (?:otherwise|normally|if not)(?![, ]*[a-z])": r"otherwise \1",
    # The second half of "stand at 0 or more, hit below that" only repeats the first.
    rf"((?:{_VERB}).*?([-+]?\d+)\D*[,;(] ?)({_VERB})(?: if| when| at)?(?: tc)? ?"
    r"(?:below|under|lower|less|<) ?(?:that|it|\2)?(?=[.) ]*$)": r"\1otherwise \3",
    rf"\b{_NOT} (?:split|double|take|buy|(?=surrender|ins))|\b(?:decline|refuse)\b": "no ",
    r"otherwise (?:never|none)": "otherwise no",
    r"\b(?:take|buy)\b(?: it)?": "insurance yes",
    r"\b(?:if allowed|if possible|deviate|you|should|then|play|instead|them)\b|->|→": " ",
    r"(?<![\d.])\+?0-(?![-+\d])": "<0",  # Printed charts mean any negative count by it.
    r"(?<!or )\bpositive\b(?! \d)": ">=0",  # And any positive one by 0+.
}


class _ParsedPlay(NamedTuple):
    """What a sentence says. An action is a chart's letter, N for no, or empty if it is unnamed."""

    hand: str  # Empty for insurance.
    upcards: str
    kind: str
    action: str  # Where the condition holds.
    otherwise: str
    count: str
    side: str


def _take_matchup(text: str) -> tuple[str, str, str]:
    """Return the hand and the upcards of a sentence such as `stand on 16 vs 10`, and its rest."""
    if not (found := re.search(_UPCARDS, text)):
        return "", "", text
    before, after = text[: found.start()], text[found.end() :]
    if re.match(r" - \d", after):
        raise InputError(f"the dash in {short_repr(text)} may be a minus. Use a colon.")
    # The hand is the longest run of words before `vs` that is one.
    words = re.finditer(rf"(?:(?<![^ :;])|(?<=[a-z+],))(?=\w)(?!.*(?:{_VERB}|:))", before)
    hand = next(filter(rows_in, (before[word.start() :] for word in words)), before)
    return hand, found[1], f"{before.removesuffix(hand)} ; {after}"


def _only(name: str, values: set[str]) -> str:
    if len(values) > 1:
        raise InputError(f"the {name} is given as both {' and '.join(sorted(values))}. Keep one.")
    return "".join(values)


def _parse(sentence: str, kind: str) -> _ParsedPlay:
    """Parse a sentence, of which every word must be understood."""
    text = re.sub(rf"({_VERSUS}) an? (?=[\dAa]|ten)", r"\1 ", sentence)  # Not the ace of `vs A 4`.
    text, insurance = re.subn(_INSURANCE, " ", rewrite(text.lower(), _GRAMMAR))
    hand, upcards, text = _take_matchup(text)
    text, declined = re.subn("no surrender", "no", text)
    actions: tuple[set[str], set[str]] = set(), set()

    def take_action(word: re.Match[str]) -> str:
        if letters := letters_in(word[2]):
            actions[bool(word[1])].add(letters[0])
        return " " if letters else word[0]

    text = re.sub(r"(otherwise,? )?([a-z]+(?:/[a-z]+)?)", take_action, text)
    words = rewrite(re.sub(r"(?:^| )[-+](?: (?!\d)|$)", " ", text), COUNT_GRAMMAR)
    unknown = re.sub(rf"{NUMBER}|[<>]=?", " ", words).split()
    if bool(rows_in(hand, "hard")) == bool(insurance) and not sizes_in(hand)[1] != ANY_SIZE:
        unknown = [hand, *unknown] if hand else unknown or [sentence]
    if unknown:
        raise InputError(
            f"{quoted(' '.join(unknown))} is not understood in {short_repr(sentence)}. A play is a hand "
            "against an upcard, an action and a count, like 16 vs 10: stand at 0 or more."
        )
    counts = {f"{float(number):g}" for number in re.findall(NUMBER, words)}
    return _ParsedPlay(
        "" if insurance else hand,
        upcards,
        "surrender" if declined else kind,
        _only("action", actions[0]),
        _only("other action", actions[1] - actions[0]),
        _only("index", counts),
        _only("side", {*re.findall("[<>]=?", words)}),
    )


# ---- From a parsed sentence to index plays ----

# A note that says when a play for low counts is made, such as "hit at or below the index".
_LEGEND = (
    r"(?m)^(?=(?:\w+\W+){5})[^\d\n]*?((?:at or |equal to or )?(?:below|under|or lower|or less))\b"
)
_BOLDNESS = "HSDPR"  # As the count rises, plays move this way.
_STRONG_UPCARDS = (8, 9, 10, ACE)
# By hard total, the lowest plausible index to stand against 10 or ace. Those to surrender are lower.
_LOWEST_STAND = {14: 6, 15: 3, 16: -1, 17: HIGHEST}


def _hit_or_stand(hand: Row, upcard: int) -> str:
    """What every chart does with a hand that it does not double, split or surrender."""
    kind, total, _ = total_of(hand) if hand.kind == "pair" else hand
    if kind == "soft":
        return "S" if total > 18 or (total == 18 and 2 <= upcard <= 8) else "H"
    weak_upcard = (4 if total == 12 else 2) <= upcard <= 6
    return "S" if total >= 17 or (total >= 12 and weak_upcard) else "H"


def _usual_action(hand: Row, upcard: int) -> str:
    """The action that a published index for this hand is about, if it names none."""
    if hand.kind == "pair":
        return "D" if hand.value == 5 else "P"
    if hand.kind == "soft":
        return "S" if hand.value == 18 and upcard in _STRONG_UPCARDS else "D"
    return "D" if hand.value <= 11 else "S"


def _is_implausible(play: _ParsedPlay, hand: Row, upcard: int, threshold: int) -> bool:
    """Whether the usual action makes no sense at this index, for a play that names none."""
    if play.kind == "surrender":
        return hand.kind == "soft" or 2 <= upcard <= 6
    if hand.kind == "hard" and hand.value in _LOWEST_STAND and upcard in _STRONG_UPCARDS:
        weaker = 0 if upcard == ACE else 10 - upcard
        return threshold < _LOWEST_STAND[hand.value] + 3 * weaker
    return hand.kind == "hard" and hand.value > 17


def _both_actions(play: _ParsedPlay, hand: Row, upcard: int) -> tuple[str, str]:
    """Return the action where the condition holds, and the one where it does not."""
    plain, usual = _hit_or_stand(hand, upcard), _usual_action(hand, upcard)
    if play.kind == "surrender" and (play.action != "S" or plain == "S"):
        usual = "R"

    def opposite(action: str) -> str:
        if action == "R" and hand == Row("pair", 8):
            return "P"
        if action in "DPR":
            return plain
        return "H" if action == usual else usual

    action, other = (each.replace("N", plain) for each in (play.action, play.otherwise))
    action = action or (opposite(other) if other else usual)
    return action, other or opposite(action)


def _threshold(play: _ParsedPlay, usual_side: str) -> tuple[int, bool]:
    """Return the lowest count of the upper side, and whether the condition means the lower one."""
    if not play.count:
        raise InputError("this play has no index. Add it, or put # before a note.")
    low, high = parse_counts(play.side + play.count, usual_side)
    if low > HIGHEST:  # Never: the opposite holds from the lowest count up.
        return LOWEST, True
    return (low, False) if high == HIGHEST else (max(high + 1, LOWEST), True)


def _index(play: _ParsedPlay, hand: Row, upcard: int, legend: str) -> Index:
    """`legend` is the side that the file's notes give to a play for low counts, if they do."""
    action, other = _both_actions(play, hand, upcard)
    name, count = f"{hand} against {card_name(upcard)}", play.count
    is_cautious = _BOLDNESS.index(action) < _BOLDNESS.index(other)
    threshold, downwards = _threshold(play, legend * is_cautious)
    if is_cautious and not (play.side or legend):
        raise InputError(
            f"which side of {count} is meant for {name}? "
            f"Write the index as <= {count}, < {count} or >= {count}."
        )
    # With no action named, `-1-` means that the usual action stops there.
    turned = downwards and bool(play.action or play.otherwise or threshold == LOWEST)
    above, below = (other, action) if turned else (action, other)
    if "P" in (above, below) and hand.kind != "pair":
        raise InputError(f"{hand} cannot be split. Write a pair like 8,8 or TT.")
    if threshold > LOWEST and not (play.action and play.otherwise):
        if play.action + play.otherwise in "H" and _is_implausible(play, hand, upcard, threshold):
            raise InputError(f"is the index of {name} to stand or to surrender? Name the action.")
        if is_cautious != turned and below != "R":
            raise InputError(f"the play for {name} runs against the count. Name both its actions.")
    return Index(hand, upcard, threshold, LETTERS.index(above), LETTERS.index(below))


def _indices(play: _ParsedPlay, legend: str) -> list[Index]:
    hands = rows_in(play.hand, play.kind.replace("surrender", "") or None)
    if (play.kind == "pair" or play.action == "P") and re.fullmatch("1[2468]|20", play.hand):
        hands = (Row("pair", int(play.hand) // 2),)  # 16 among the splits is 8,8.
    if not hands or hands[0].kind == "doubled":
        raise InputError(
            f"{short_repr(play.hand)} is no {play.kind or 'hard'} hand. An index is for a total or a "
            "pair, and not for a number of cards or a doubled hand. Put that play in the chart."
        )
    upcards = filter(None, map(upcard_in, re.findall(rf"\b(?:{_CARD})\b", play.upcards)))
    return [_index(play, hand, upcard, legend) for upcard in upcards for hand in hands]


def _insurance_index(play: _ParsedPlay) -> int | None:
    """Return the count from which to insure, or None for never."""
    threshold, downwards = _threshold(play, "")
    takes_upper_side = (play.action == "N") == downwards
    if play.action in "PN" and (takes_upper_side or threshold == LOWEST):  # P is yes.
        return threshold if takes_upper_side else None
    raise InputError("insurance is taken at or above its index: write insure.")


def _parsed_plays(
    grid: Grid, sheet_title: str, game: set[str] | None, faults: Faults
) -> Iterator[tuple[str, _ParsedPlay]]:
    """Yield each play in a grid, and where it is."""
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
            if not _suits(" ".join(re.findall(rf"\({_GAME_ONLY}\)", sentence.lower())), game):
                _log.warning(
                    "%s: %r is for another game, and was left out.", record.where, sentence
                )
                continue
            with faults.at(record.where):
                play = _parse(sentence, kind)
                title = "".join(record.titles[-1:]).strip("# ")
                if not play.count and count_condition(title):  # Plays may be listed by their count.
                    play = _parse(f"{sentence} ; {title}", kind)
                yield record.where, play._replace(side=play.side or side)


def indices_in(grids: list[Grid], game: set[str] | None = None) -> Indices:
    """Return the index plays in these grids, in their order. See `read_indices`."""
    found: dict[object, Index | int | None] = {}
    legends = {*map(side_in, re.findall(_LEGEND, text_of(grids)))}
    faults, legend = Faults(), "".join(legends) * (len(legends) == 1)
    for grid in grids:
        sheet_title = (kind_in_name(grid.name) or grid.name) if len(grids) > 1 else ""
        for where, play in _parsed_plays(grid, sheet_title, game, faults):
            with faults.at(where):
                new: dict[object, Index | int | None] = (
                    {
                        (each.row, each.upcard, each.question): each
                        for each in _indices(play, legend)
                    }
                    if play.hand
                    else {"insurance": _insurance_index(play)}
                )
                if any(found.setdefault(key, index) != index for key, index in new.items()):
                    raise InputError(
                        f"{play.hand or 'insurance'} already has another index for that play, and "
                        "nothing says which to use. Keep one row or one column of indices, or "
                        "name the action of each."
                    )
    faults.raise_any()
    position = [*found].index("insurance") if found.get("insurance") is not None else 0
    insurance = found.pop("insurance", None)
    return Indices(tuple(found.values()), insurance, position)


def _game_words(rules: Rules, system: System) -> set[str]:
    """The ways in which a table may name this game, without spaces or dashes, as in `6d`."""
    size = {1: "single", 2: "double"}.get(rules.packs, "multi")
    ranges = (f"{low}{high}" for low in range(1, rules.packs + 1) for high in range(rules.packs, 9))
    decks = (f"{name}d" for name in (rules.packs, size, *ranges))
    return {"h17" if rules.hit_soft_17 else "s17", system.name.replace("-", ""), *decks}


def read_indices(path: Path, rules: Rules | None = None, system: System | None = None) -> Indices:
    """Read the index plays in a file, or in a folder of files.

    Args:
        path: The file.
        rules: With `system`, chooses among columns or rows marked for games, such as S17 and H17.
        system: The counting system. The default is Hi-Lo.

    Raises:
        InputError: Listing every cell that cannot be read.
    """
    grids = read_grids(path)
    indices = indices_in(grids, rules and _game_words(rules, system or System()))
    if not indices.rows() and [grid.rows for grid in grids] != [[[*INDEX_COLUMNS]]]:
        raise InputError(
            f"{path} needs rows under a header with the columns hand, upcard, index, action."
        )
    return indices
