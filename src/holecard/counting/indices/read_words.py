"""What one row of an index table says, in whichever of its cells it says it."""

import re
from dataclasses import dataclass

from holecard._util.errors import InputError, short_repr
from holecard.counting.indices.read_tables import VERSUS
from holecard.counting.read_counts import bound_in, not_a_count
from holecard.readers.labels import kind_from, kind_in, letters_in
from holecard.readers.records import Record

INSURE, DECLINE = "I", "X"  # Beside the letters of a chart.
_INSURANCE = r"\bins(?:ur\w*)?\b(?: ?(?:or|and|/) ?even money)?"
_NOT = r"(?:don'?t|do not|no|never) "
_WORDS = {
    DECLINE: rf"{_NOT}(?:take |buy )?{_INSURANCE}|(?:decline|refuse)(?: insurance)?|{_NOT}take",
    INSURE: rf"(?:(?:take|buy) )?{_INSURANCE}|take|buy",
}
_ACTION = rf"\b(?:{_NOT}split|double(?: down)?|[a-z]+(?:/[a-z]+)?)(?![a-z])"
_UPCARD = r"(?:dealer\S* )?(?:an? (?=\w))?(ace|ten|1[01]|[1-9atjqk])(?![a-z\d]|[-/.]\d)"


@dataclass
class Said:
    """Actions are letters. What the row leaves unsaid is None."""

    where: str
    hand: str | None = None
    upcard: str | None = None
    kind: str | None = None
    count: int | None = None
    side: str | None = None
    action: str | None = None  # On `side` of the count.
    otherwise: str | None = None

    def note(self, **facts: object) -> None:
        for name, fact in facts.items():
            known = getattr(self, name)
            if fact is not None and known not in (None, fact):
                raise InputError(
                    f"{self.where}: the {name} is given as both {short_repr(known)} and {short_repr(fact)}. "
                    "Keep one."
                )
            setattr(self, name, known if fact is None else fact)


def _take_action(text: str) -> tuple[str | None, str]:
    """The first action in a text, and the rest of the text."""
    for letter, words in _WORDS.items():
        if found := re.search(words, text):
            return letter, text.replace(found[0], " ", 1)
    if letters := letters_in(text):
        return letters[0], ""
    for word in re.finditer(_ACTION, text):
        if letters := letters_in(word[0]):
            return letters[0], f"{text[: word.start()]} {text[word.end() :]}"
    return None, text


def _action(text: str, where: str) -> str | None:
    action, rest = _take_action(text.lower())
    if rest.strip(" -.,;()"):
        raise InputError(
            f"{where}: {short_repr(text)} is not stand, hit, double, surrender or split."
        )
    return action


def _hear_hand(said: Said, text: str) -> str:
    """Takes the hand and the upcard from `Stand on 16 vs 10 at 0`, and gives the rest."""
    found = re.fullmatch(rf"(?:[-*•] |#?\d+[.)] )?(.+?) ?(?:{VERSUS}) ?{_UPCARD}(.*)", text)
    if not found:
        return text
    hand, upcard, rest = found.groups()
    verb = re.match(r"(stand|hit|double(?: down)?|split|surrender):? (?:on |with )?", hand)
    said.note(hand=hand[verb.end() :] if verb else hand, upcard=upcard)
    if re.match(r" - \d", rest):
        raise InputError(
            f"{said.where}: the dash in {short_repr(text)} may be a minus. Use a colon."
        )
    return f"{verb[1]} {rest}" if verb else rest


def _hear(said: Said, cell: str) -> None:
    """Any of a hand against an upcard, an action, a count, its side and the other action."""
    text = _hear_hand(said, cell.lower())
    text, *other = re.split(r"\b(?:otherwise|else|instead of|rather than)\b", text, maxsplit=1)
    action, text = _take_action(text)
    if action in (INSURE, DECLINE):
        text = re.sub(rf"^[-*•] |^#?\d+[.)] |{_WORDS[INSURE]}", " ", text)
    bound = bound_in(re.sub(r"(?:^| )-(?: (?!\d)|$)", " ", text))
    if bound is None and action is None and not re.search(r"\d", text):
        _action(cell, said.where)
    if bound is None:
        raise not_a_count(cell, said.where)
    otherwise = _action("".join(other), said.where)
    said.note(action=action, otherwise=otherwise, count=bound.number, side=bound.side)


def _kind_of_title(title: str) -> str | None:
    """`Soft doubles` names a kind. A list of rules, as in `6 decks, late surrender`, does not."""
    title = re.sub(r"fab ?(4|four)|\bf4\b", "surrender", title.lower())
    title = re.sub(r"\([^()]*\)", " ", re.sub(r"illustrious ?18|\bi18\b", "hard", title))
    words = re.findall(r"[a-z]+", title)
    if len(words) > 6 or re.search(r"[\d,&+]|\b(and|no|with|without|after|allowed)\b", title):
        return None
    kinds = {kind_in(word) for word in words} - {None}
    if not kinds and re.search(r"\b(doubl|stand)", title):
        return "hard"
    return kinds.pop() if len(kinds) == 1 else None


def said_in(record: Record) -> Said:
    where, cells = record.where, record.cells
    said = Said(where)
    hand = cells.get("hand", "")
    if re.search(_INSURANCE, " ".join([hand, cells.get("play", "")]).lower()):
        said.hand = "insurance"
    elif re.search(VERSUS, hand.lower()):
        _hear(said, hand)
    else:
        said.note(hand=hand or None, upcard=cells.get("upcard") or None)
    line = cells.get("line", "").lower()
    if line and not re.search(f"{VERSUS}|{_INSURANCE}", line):
        raise InputError(
            f"{where}: {short_repr(cells['line'])} is in no table's columns. A table needs rows under "
            "a header such as hand,upcard,index,action, with one separator. Put # before a note."
        )
    for column in ("line", "play", "decision", "action", "index"):
        _hear(said, cells.get(column, ""))

    for column, fact in (("at_or_above", "action"), ("below", "otherwise")):
        if action := _action(cells.get(column, ""), where):
            said.note(side=">=", **{fact: action})
    if not cells.get("at_or_above") or not cells.get("below"):
        usual = _action(cells.get("otherwise", ""), where)
        if not (usual and usual == said.action and said.side == ">="):
            said.note(otherwise=usual)

    # A kind, a side or an action changes the play, whatever its column is called.
    unnamed = said.action is None
    for cell in record.others:
        first_word = re.split(r"\W", cell)[0]
        if bound := bound_in(cell):
            said.note(side=bound.side if bound.number is None else None)
        elif kind_in(cell) or re.match(r"(?i)fab ?(4|four)", cell):
            said.kind = _kind_of_title(cell)
        elif unnamed and len(first_word) > 2 and letters_in(first_word) not in (None, "P", "N"):
            _hear(said, cell)
    titled = [kind for title in record.titles if (kind := _kind_of_title(title))]
    said.kind = kind_from(record, said.kind or (titled[-1] if titled else None))
    return said
