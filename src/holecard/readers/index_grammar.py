"""The grammar of one index play, such as `16 vs 10: stand at 0 or more, otherwise hit`.

`parse_play` finds the hand, the upcards, the condition on the count and up to two actions. Every
word must be understood. `indices_of_play` then fills in an action that is not named, as published
lists mean it, and refuses a play that could mean two things.
"""

import re
from typing import NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.game.count import HIGHEST, LOWEST, SYSTEMS
from holecard.game.hands import ACE, card_name
from holecard.readers.count_tables import COUNT_GRAMMAR, NUMBER, parse_counts, rewrite
from holecard.readers.grid import quoted
from holecard.readers.labels import letters_in, rows_in, sizes_in, upcard_in
from holecard.strategy.cells import LETTERS, Row, total_of
from holecard.strategy.index_plays import Index

VERB = r"stand|stay|hit|double|split|surrender"
VERSUS = (
    r"(?:(?<![a-z])|(?<=\b[at])|(?<=tt|aa|\ds))"  # After no letter, but those of a hand: TTv5.
    r"(?:versus|against|vs?\.?)(?![b-su-z])"  # Before no letter, but A or T.
)
_CARD = r"ace|ten|face|two|three|four|five|six|seven|eight|nine|1[01]|[1-9atjqk]"
UPCARDS = (  # As in `vs 10`, `against the dealer's ace` or `v 5 or 6`.
    rf" ?{VERSUS} ?(?:(?:the |a )?dealer\S* |up ?card |showing |of |vs?\.? )*"
    rf"((?:{_CARD})(?:(?:(?:, ?(?:{_CARD}))*,? (?:or|and|&) | ?/ ?)(?:{_CARD}))*)"  # 4, 5 or 6
    r"(?:s|[- ]value(?: card)?| up ?card| showing)?"
    r"(?![a-z\d]|[-/.]\d)"  # It is no range, and no date.
)
INSURANCE = r"\bins(?:ur\w*)?\b(?: ?(?:or|and|/) ?even money)?|even money"
BULLET = r"^(?:[-*•] |#?\d+[.);] )+"
# A rule or a system that an index may be marked for, such as H17, `6 decks` or Zen.
GAME = (
    r"\b(?:[hs]17|(?:(?:\d-)?\d|single|double|multi)[- ]?(?:d|decks?)|"
    + "|".join(name.replace("-", "[- ]?") for name in SYSTEMS)
    + r")\b"
)
GAME_ONLY = rf"(?:if |in |for )?(?:{GAME}[, /]*)+(?:games? ?)?(?:only)?"

_NOT = r"(?:don'?t|do not|no|not)"
# A remark in brackets is dropped unless it may change the play, by naming an action, a kind of
# hand, a count, a number of cards, an exception or a game.
_SIGNIFICANT = (
    rf"(?:{VERB}|otherwise|else|hard|soft|pair|(?:at )?or |below|above)"  # By its first word.
    r"|\W*(?:tc)?[\W\d]*\)|[a-z]{1,2}\)"  # It is only a count, or only a code.
    rf"|[^()]*(?:(?:\d\+?|two|three|four|more|multi)[- ]?cards?\b|unless|{GAME})"
)
_GRAMMAR = {  # Patterns and their replacements. The second action ends up after `otherwise`.
    # Marks and remarks.
    rf"{BULLET}|[\"†‡!]|\({GAME_ONLY}\)": " ",
    r"\[(.*?)\]": r"(\1)",
    r" (?:-|#|//) ([a-z][a-z ,.']*)(?= ;|$)": r" (\1)",
    r"\bdoubled(?= \d)": "rescue",  # A kind of hand, and not the action.
    r"\b(stand|hit|split|surrender)t?(?:ing|s)\b": r"\1",
    r"\bdoubl(?:e|es|ing)(?: down)?\b": "double",
    r"\b(?:late |early )surrender": "surrender",
    rf"\((?!{_SIGNIFICANT}|a,?\d+\))[^()]*\)": " ",
    rf"\(({VERB})\)( *{VERSUS} ?\w+)": r"\2 \1",
    r"; \((\d+)\)": r"; (\1)?",  # Accountants write a negative number so.
    # Two actions.
    r"\b(?:s|stand)/(?:h|hit)\b|\b(?:h|hit)/(?:s|stand)\b": "stand; >=; otherwise hit;",
    rf"\b({VERB}) ?(?:->|→|=>)": r"otherwise \1,",
    rf"\b(?:instead of|rather than|else|normally|usually|if not)[,:]? ({VERB})": r"otherwise \1",
    rf"\b({VERB}) (?:otherwise|normally|if not)(?![, ]*[a-z])": r"otherwise \1",
    # The second half of "stand at 0 or more, hit below that" only repeats the first.
    rf"((?:{VERB}).*?([-+]?\d+)\D*[,;(] ?)({VERB})(?: if| when| at)?(?: tc)? ?"
    r"(?:below|under|lower|less|<) ?(?:that|it|\2)?(?=[.) ]*$)": r"\1otherwise \3",
    # Yes and no.
    rf"\b{_NOT} (?:split|double|take|buy|(?=surrender|ins))|\b(?:decline|refuse)\b": "no ",
    r"otherwise (?:never|none)": "otherwise no",
    r"\b(?:take|buy)\b(?: it)?": "insurance yes",
    r"\b(?:if allowed|if possible|deviate|you|should|then|play|instead|them)\b|->|→": " ",
    # Printed charts mean any negative count by 0-, and any positive running count by 0+.
    r"(?<![\d.])\+?0-(?![-+\d])": "<0",
    r"(?:\brc|running count)(?: is)? ?(?:>|above) ?0": ">=0",
    r"(?<!or )\bpositive\b(?! \d)": ">=0",
}


_FORM = "Write a play like 16 vs 10: stand at 0 or more."


class ParsedPlay(NamedTuple):
    """The parts of a sentence that states an index play, such as `16 vs 10: stand at 0 or more`.

    An action is one of a chart's letters (S, H, D, R to surrender, P to split) or N for "no". Any
    part that the sentence does not state is empty.

    Attributes:
        hand: The hand as it is written. It is empty for insurance.
        upcards: The upcard or upcards as they are written, such as `5 or 6`.
        kind: The kind of play, mostly from the table's title: hard, soft, pair or surrender.
        action: The action to take where the condition on the count holds.
        otherwise: The action to take where it does not.
        number: The count in the condition.
        side: The comparison in the condition: `<`, `<=`, `>` or `>=`.
    """

    hand: str
    upcards: str
    kind: str
    action: str
    otherwise: str
    number: str
    side: str


class Legend(NamedTuple):
    """What a file's notes say about whether to deviate from the chart at exactly the listed count.

    An entry such as `12 vs 4: 0` gives a threshold count (an index) but no comparison. A note such
    as "hit at or below the index" supplies one. A field is empty if the notes do not say.

    Attributes:
        low: The comparison for a deviation that is made at low counts: `<=` or `<`.
        high: For a deviation that is made at high counts, `>` if that replaces the usual `>=`.
    """

    low: str
    high: str


def _take_matchup(text: str) -> tuple[str, str, str]:
    """Split a sentence such as `stand on 16 vs 10 at 0` into the hand, the upcards and the rest.

    If the sentence has nothing like `vs 10`, the hand and the upcards are empty strings.
    """
    if not (found := re.search(UPCARDS, text)):
        return "", "", text
    before, after = text[: found.start()], text[found.end() :]
    if re.match(r" - \d", after):
        raise InputError(f"the dash in {short_repr(text)} may be a minus. Use a colon.")
    # The hand is the longest run of words before `vs` that is one.
    words = re.finditer(rf"(?:(?<![^ :;])|(?<=[a-z+],))(?=\w)(?!.*(?:{VERB}|:))", before)
    hand = next(filter(rows_in, (before[word.start() :] for word in words)), before)
    return hand, found[1], f"{before.removesuffix(hand)} ; {after}"


def _only(name: str, values: set[str]) -> str:
    if len(values) > 1:
        raise InputError(
            f"the {name} is given as both {' and '.join(sorted(values))}. Keep one, or give the "
            "table a header such as hand,upcard,index,at_or_above,below."
        )
    return "".join(values)


def parse_play(sentence: str, kind: str) -> ParsedPlay:
    """Parse an index play such as `16 vs 10: stand at 0 or more` into its hand, actions and count.

    Args:
        sentence: The text of one play, or of the rule for insurance.
        kind: What the title of its table says is listed: hard, soft, pair, surrender, or "".

    Raises:
        InputError: If a word is not understood, or the sentence contradicts itself.
    """
    text = re.sub(rf"({VERSUS}) an? (?=[\dAa]|ten)", r"\1 ", sentence)  # Not the ace of `vs A 4`.
    text, insurance = re.subn(INSURANCE, " ", rewrite(text.lower(), _GRAMMAR))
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
    if not (hand or insurance):
        matchup = quoted(sentence.partition(" ; ")[0])
        raise InputError(f"{matchup} is not a hand against an upcard. {_FORM}")
    if bool(rows_in(sizes_in(hand)[0])) == bool(insurance):
        unknown.insert(0, hand)
    if unknown:
        faulty = quoted(" ".join(unknown))
        raise InputError(f"{faulty} is not a hand, an action or a count. {_FORM}")
    counts = {f"{float(number):g}" for number in re.findall(NUMBER, words)}
    return ParsedPlay(
        "" if insurance else hand,
        upcards,
        "surrender" if declined else kind,
        _only("action", actions[0]),
        _only("other action", actions[1] - actions[0]),
        _only("index", counts),
        _only("side", {*re.findall("[<>]=?", words)}),
    )


_BOLDNESS = "HSDPR"  # As the count rises, plays move this way.
_STRONG_UPCARDS = (8, 9, 10, ACE)
# By hard total, the lowest plausible index to stand against 10 or ace. Surrender comes sooner.
_LOWEST_STAND = {14: 6, 15: 3, 16: -1, 17: HIGHEST}


def _hit_or_stand(hand: Row, upcard: int) -> str:
    """Return basic strategy's letter, H or S, for a hand that may only hit or stand.

    It supplies the action that an index play leaves unsaid, such as what to do when not doubling.
    """
    kind, total, _ = total_of(hand) if hand.kind == "pair" else hand
    if kind == "soft":
        return "S" if total > 18 or (total == 18 and 2 <= upcard <= 8) else "H"
    weak_upcard = (4 if total == 12 else 2) <= upcard <= 6
    return "S" if total >= 17 or (total >= 12 and weak_upcard) else "H"


def _usual_action(hand: Row, upcard: int) -> str:
    """Return the action that published lists mean when they give an index with no action.

    For example, `16 vs 10: 0` is about standing, and `10 vs 10: +4` is about doubling. The result
    is a chart's letter: S to stand, D to double or P to split.
    """
    if hand.kind == "pair":
        return "D" if hand.value == 5 else "P"
    if hand.kind == "soft":
        return "S" if hand.value == 18 and upcard in _STRONG_UPCARDS else "D"
    return "D" if hand.value <= 11 else "S"


def _is_implausible(play: ParsedPlay, hand: Row, upcard: int, threshold: int) -> bool:
    """Return whether it is unsafe to guess the action of an entry such as `15 vs 10: 0`.

    Such an entry gives the count at which a card counter changes action, but names no action. For
    hard 12 to 16 it normally means "stand from this count up". But 0 is too low a count to stand on
    15 against 10, so the author probably meant surrender. Likewise, in a table of surrenders, a
    soft hand or an upcard from 2 to 6 is suspect. The caller then asks the user to name the action.

    Args:
        play: The parsed sentence, whose `kind` says whether its table lists surrenders.
        hand: The chart's row for the hand.
        upcard: The dealer's upcard, with 1 for an ace.
        threshold: The count at which the action changes.
    """
    if play.kind == "surrender":
        return hand.kind == "soft" or 2 <= upcard <= 6
    if hand.kind == "hard" and hand.value in _LOWEST_STAND and upcard in _STRONG_UPCARDS:
        weaker = 0 if upcard == ACE else 10 - upcard
        return threshold < _LOWEST_STAND[hand.value] + 3 * weaker
    return hand.kind == "hard" and hand.value > 17


def _both_actions(play: ParsedPlay, hand: Row, upcard: int) -> tuple[str, str]:
    """Return an index play's two actions as chart letters, inferring any that the text leaves out.

    The first is taken where the play's condition on the count holds, and the second where it does
    not. For example, `16 vs 10: 0 or more` gives S (stand) and H (hit).
    """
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


def _threshold(play: ParsedPlay, usual_side: str) -> tuple[int, bool]:
    """Convert an index play's condition on the count to the whole count where the action changes.

    Args:
        play: The parsed sentence, with the condition's comparison and number.
        usual_side: The comparison to assume if the sentence has none. If it is empty, `>=` is used.

    Returns:
        The threshold, and whether the condition holds below it and not from it up. So `>= 3` gives
        (3, False), and `<= -1` gives (0, True).
    """
    if not play.number:
        raise InputError("this play has no index. Add it, or put # before a note.")
    low, high = parse_counts(play.side + play.number, usual_side)
    if low > HIGHEST:  # Never: the opposite holds from the lowest count up.
        return LOWEST, True
    return (low, False) if high == HIGHEST else (max(high + 1, LOWEST), True)


def _index(play: ParsedPlay, hand: Row, upcard: int, legend: Legend) -> Index:
    action, other = _both_actions(play, hand, upcard)
    name, count = f"{hand} against {card_name(upcard)}", play.number
    is_cautious = _BOLDNESS.index(action) < _BOLDNESS.index(other)
    is_named = bool(play.action or play.otherwise)
    for_low_counts = is_cautious if is_named else count.startswith("-")
    threshold, downwards = _threshold(play, legend.low if for_low_counts else legend.high)
    if is_cautious and not (play.side or legend.low):
        raise InputError(
            f"which side of {count} is meant for {name}? "
            f"Write the index as <= {count}, < {count} or >= {count}."
        )
    # With no action named, `-1-` means that the usual action stops there.
    turned = downwards and (is_named or play.side + count == f">{HIGHEST}")
    above, below = (other, action) if turned else (action, other)
    if "P" in (above, below) and hand.kind != "pair":
        raise InputError(f"{hand} cannot be split. Write a pair like 8,8 or TT.")
    if threshold > LOWEST and not (play.action and play.otherwise):
        if play.action + play.otherwise in "H" and _is_implausible(play, hand, upcard, threshold):
            raise InputError(f"is the index of {name} to stand or to surrender? Name the action.")
        if is_cautious != turned and below != "R":
            raise InputError(f"the play for {name} runs against the count. Name both its actions.")
    return Index(hand, upcard, threshold, LETTERS.index(above), LETTERS.index(below))


def indices_of_play(play: ParsedPlay, legend: Legend) -> list[Index]:
    """Convert a parsed sentence into an `Index` for each hand and upcard that it covers.

    For example, `10,10 vs 5 or 6: split at +5` gives two. Actions that are not named are inferred.

    Args:
        play: The parts of the sentence.
        legend: What the file's notes say a count with no comparison sign means.

    Raises:
        InputError: If the hand cannot have an index, or the sentence could mean two things.
    """
    hands = rows_in(play.hand, play.kind.replace("surrender", "") or None)
    if (play.kind == "pair" or play.action == "P") and re.fullmatch("1[2468]|20", play.hand):
        hands = (Row("pair", int(play.hand) // 2),)  # 16 among the splits is 8,8.
    if not hands or hands[0].kind == "doubled":
        raise InputError(
            f"{short_repr(play.hand)} is no {play.kind or 'hard'} hand. An index is for a total or "
            "a pair, and not for a number of cards or a doubled hand. Put that play in the chart."
        )
    upcards = filter(None, map(upcard_in, re.findall(rf"\b(?:{_CARD})\b", play.upcards)))
    return [_index(play, hand, upcard, legend) for upcard in upcards for hand in hands]


def insurance_index(play: ParsedPlay, legend: Legend) -> int | None:
    """Return the count from which a sentence about insurance says to take it, or None for never.

    Args:
        play: The parts of a sentence such as `Insurance: +3`.
        legend: What the file's notes say a count with no comparison sign means.
    """
    threshold, downwards = _threshold(play, legend.high)
    takes_upper_side = (play.action == "N") == downwards
    if play.action in "PN" and (takes_upper_side or threshold == LOWEST):  # P is yes.
        return threshold if takes_upper_side else None
    raise InputError(
        "insurance is taken at or above its index, and this row says otherwise. "
        "Write it like Insurance: +3."
    )
