"""Turning the game that was fitted into the nearest `Rules`, and saying where the two differ."""

from typing import Any

from holecard.checking.cards import natural_pays
from holecard.checking.model import Game, Table
from holecard.checking.settlement import game_of
from holecard.game.rules import Rules

_NATURAL_OPTIONS = "natural_beats_21", "natural_beats_natural", "dealer_natural_beats_21", "peek"
# The rules that mean nothing without splits or without doubling, and their defaults.
_SPLIT_RULES = {"double_after_split": True, "resplit_aces": False, "hit_split_aces": False}
_DOUBLE_RULES = {"double_after_hit": False, "double_rescue": False}


def _natural_rules(game: Game, pays: float) -> dict[str, Any]:
    """Return the values of `natural` and `blackjack_pays` that are nearest to a game's."""
    if not game.natural_beats_21:
        natural = "ordinary" if pays == 1 else "bonus"
    else:
        natural = "casino" if pays != 1 or game.dealer_natural_beats_21 or game.peek else "sab"
    paid = natural in ("casino", "bonus")
    return {"natural": natural, "blackjack_pays": min(max(pays, 1), 10) if paid else 1.5}


def rules_of(table: Table, game: Game, found: dict[str, Any], expected: Rules | None) -> Rules:
    """Return the `Rules` that are nearest to a fitted game.

    Args:
        table: The odds of the cards.
        game: How rounds are settled.
        found: Values for further fields of `Rules`, such as `double_on`.
        expected: Rules whose values are kept where play has shown nothing against them.
    """
    fields = dict(expected or Rules()) | found
    fields |= {"decks": table.decks, "deck": table.deck, "peek": bool(game.peek)}
    fields |= {"dealer_stands_on": game.dealer[0], "hit_soft_17": game.dealer[1]}
    fields |= {"dealer_22_pushes": game.push_22, "charlie": game.charlie}
    fields["player_21_wins"] = game.on_21 == "wins"
    if game.on_21 != "wins":
        stands = "always" if table.natural_stands else "after-hit"
        fields |= {"stand_on_21": "never" if game.on_21 == "asked" else stands, "bonuses": "none"}
    if (
        not expected
        or abs(natural_pays(expected) - table.natural_pays) > 1e-3
        or any(getattr(game, name) != getattr(game_of(expected), name) for name in _NATURAL_OPTIONS)
    ):
        fields |= _natural_rules(game, table.natural_pays)
    if fields["max_hands"] == 1 and not (expected and expected.max_hands == 1):
        fields |= _SPLIT_RULES
    if fields["double_on"] == "none":
        fields |= _DOUBLE_RULES
    return Rules(**fields)


def differences(table: Table, game: Game, rules: Rules) -> list[str]:
    """Describe the features of a fitted game that its nearest `rules` do not have."""
    nearest, said = game_of(rules), []
    if game.peek != nearest.peek:
        said.append("The dealer peeks only under an ace.")
    if game.dealer_natural_beats_21 != nearest.dealer_natural_beats_21 and not (
        game.peek or game.on_21 == "wins"
    ):
        verb = "beats" if game.dealer_natural_beats_21 else "only ties with"
        said.append(f"A dealer's natural {verb} a player's 21 of three or more cards.")
    if game.natural_beats_21 != nearest.natural_beats_21:
        said.append("A natural only ties with a dealer's 21, though a hit to 21 wins at once.")
    elif game.natural_beats_natural != nearest.natural_beats_natural:
        verb = "beats" if game.natural_beats_natural else "only ties with"
        said.append(f"The player's natural {verb} the dealer's natural.")
    if game.on_21 == "wins" and not table.natural_stands:
        said.append("A natural may be hit, though a hit to 21 wins at once.")
    if game.charlie_waits:
        said.append(f"A hand of {game.charlie} cards must still stand in order to win.")
    return said


def disagreements(found: Rules, given: Rules) -> list[str]:
    """List the fields in which two sets of rules differ, such as `decks is 1, not 6`.

    The penetration and whether a 21 may be hit are left out, since neither changes an exact EV.
    """
    ours, theirs = found.as_json(), given.as_json()
    names = [name for name in ours if name not in ("penetration", "stand_on_21")]
    return [f"{n} is {ours[n]}, not {theirs[n]}" for n in names if ours[n] != theirs[n]]
