"""Fitting and testing how an environment settles rounds: dealer's rule, peek, naturals and 21s.

The search starts from the simplest game, or from the expected one. It changes one option at a time
while that raises the likelihood by more than a margin. If the counts still do not fit, it tries
the common faults in the same way, so that a finding can name its cause.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.cards import tolerance_of
from holecard.checking.goodness_of_fit import Discrepancy, Tally
from holecard.checking.probabilities import CardModel, GameVariant
from holecard.checking.steps import Finding, Kind, Steps
from holecard.game.hands import ACE, TEN
from holecard.game.rules import Rules

_FLAG = False, True
_USUAL: dict[str, Sequence[Any]] = {
    "on_21": ("asked", "must stand", "stands", "wins"),
    "natural_beats_21": _FLAG,
    "natural_beats_natural": _FLAG,
    "dealer_natural_beats_21": _FLAG,
    "peek": ((), (ACE, TEN), (ACE,)),
    "dealer": ((17, False), (17, True)),
    "push_22": _FLAG,
    "charlie": (0, *range(4, 10)),
}
_RIVALS = "dealer", "peek", "natural_beats_21", "dealer_natural_beats_21"
_OTHER_DEALERS = [(total, False) for total in (14, 15, 16, 18, 19)]
_REACTS = "The dealer reacts to the player's total, and "
_FIXED = " A dealer must follow a fixed rule: draw while below 17."
# Each fault's field and value in a `GameVariant`, with its kind and its message.
_FAULTS: dict[tuple[str, Any], tuple[Kind, str]] = {
    ("low_ace", True): (
        "hand",
        "A soft hand is settled with its ace as 1, though the observation counts it as 11. Use the "
        "same sum in both places.",
    ),
    ("tie", -1): ("payoff", "The player loses a tie. Equal totals must give a reward of 0."),
    ("tie", 1): ("payoff", "The player wins a tie. Equal totals must give a reward of 0."),
    ("dealer_bust", -1): (
        "payoff",
        "The player loses when the dealer busts. Test for a bust before comparing the totals.",
    ),
    ("dealer_bust", 0): ("payoff", "A dealer's bust pays nothing. It must win one bet."),
    ("dealer_fault", "low ace"): (
        "dealer",
        "The dealer counts every ace as 1. Use the same sum as for the player, and not sum(hand).",
    ),
    ("dealer_fault", "high ace"): (
        "dealer",
        "The dealer counts every ace as 11, and busts with a soft hand. An ace must drop to 1 when "
        "the total passes 21.",
    ),
    ("dealer_fault", "one card"): (
        "dealer",
        "The dealer draws at most one card. The code may have an `if` where it needs a `while`.",
    ),
    ("dealer_fault", "no cards"): ("dealer", f"The dealer never draws.{_FIXED}"),
    ("dealer_fault", "beats"): ("dealer", f"{_REACTS}draws until ahead of it.{_FIXED}"),
    ("dealer_fault", "ties"): ("dealer", f"{_REACTS}draws until level with it.{_FIXED}"),
    ("dealer_fault", "stops ahead"): ("dealer", f"{_REACTS}stops below 17 if ahead.{_FIXED}"),
    ("dealer_fault", "chases"): ("dealer", f"{_REACTS}draws past 17 if behind.{_FIXED}"),
}


class SettlementFit(NamedTuple):
    """The dealer's rule and payoffs that best explain an environment's rewards, and their faults.

    Attributes:
        game: The game that fits best.
        bonuses: Whether long hands are paid as in Spanish 21, or None if no such hand won.
        rivals: Games with one other rule that fit nearly as well.
        findings: The faults of the dealer and of the payoffs.
        explained: Whether `game` gives the results that were seen, even if it has faults.
    """

    game: GameVariant
    bonuses: bool | None
    rivals: list[GameVariant]
    findings: list[Finding]
    explained: bool


def game_of(rules: Rules) -> GameVariant:
    """Return the dealer's rule and the payoffs of `rules`, in the form that the checker fits."""
    stands = "asked" if rules.stand_on_21 == "never" else "stands"
    return GameVariant(
        dealer=(rules.dealer_stands_on, rules.hit_soft_17),
        push_22=rules.dealer_22_pushes,
        peek=(ACE, TEN) if rules.peek else (),
        natural_beats_21=rules.natural in ("casino", "sab") or rules.player_21_wins,
        natural_beats_natural=rules.player_21_wins,
        dealer_natural_beats_21=rules.natural == "casino" and not rules.peek,
        on_21="wins" if rules.player_21_wins else stands,
        charlie=rules.charlie,
    )


def result_tally(
    steps: Steps, rows: Array, model: CardModel, results: Array, goes_on: Array
) -> Tally:
    """Count how often each final reward followed some steps, by hand and upcard.

    Args:
        steps: The recorded rounds.
        rows: A mask of the steps to count.
        model: Lists the possible rewards.
        results: The final reward after each step, in bets.
        goes_on: A mask of the steps to count as "the round goes on" instead.
    """
    rewards = model.rewards
    index = np.searchsorted(rewards, results).clip(max=len(rewards) - 1)
    index = np.where(np.abs(rewards[index] - results) < 1e-9, index, len(rewards))
    return Tally(steps, rows, np.where(goes_on, len(rewards) + 1, index), len(rewards) + 2)


def describe_result(model: CardModel, discrepancy: Discrepancy) -> str:
    """Word a discrepancy in a `result_tally`, as in `on 18 wins 1 bet in 9% of 500 cases...`."""
    outcomes = [
        f"{'wins' if reward > 0 else 'loses'} {abs(reward):g} bet{'s' * (abs(reward) != 1)}"
        if reward
        else "ends in a tie"
        for reward in model.rewards.tolist()
    ]
    outcomes += ["gets a reward that blackjack never pays", "lets the round go on"]
    return f"on {discrepancy.hands} {outcomes[discrepancy.outcome]} {discrepancy.figures}"


def _search(
    firsts: Sequence[GameVariant],
    start: GameVariant,
    options: Mapping[str, Sequence[Any]],
    fit: Callable[[GameVariant], float],
    margin: float,
) -> GameVariant:
    """Find the game with the best penalised likelihood, by hill climbing one field at a time.

    Args:
        firsts: Games, from the best of which the climb begins.
        start: The expected game.
        options: The values to try for each field.
        fit: Returns a game's log-likelihood.
        margin: What a game's fit is lowered by for each field that differs from `start`.
    """

    def score(one: GameVariant) -> float:
        changes = sum(new != old for new, old in zip(one, start, strict=True))
        return fit(one) - margin * changes

    game = max(firsts, key=score)
    while True:
        before = game
        for name, values in options.items():
            game = max([game, *(game._replace(**{name: value}) for value in values)], key=score)
        if game == before:
            return game


def _has_bonuses(steps: Steps) -> bool | None:
    """Return whether a five-card 21 gets Spanish 21's bonus of 3:2, or None if none was seen."""
    won = steps.single & steps.hits & steps.ended & (steps.reward > 0)
    fourth, fifth = (steps.reward[won & (steps.position == hits)] for hits in (1, 2))
    return bool((fifth == 1.5).all() and (fourth == 1).all()) if len(fifth) else None


def fit_settlement(
    steps: Steps, model: CardModel, rules: Rules | None, margin: float
) -> SettlementFit:
    """Fit the dealer's rule and the payoffs to the rewards of standing and of hitting.

    Args:
        steps: The recorded play.
        model: The odds of the cards.
        rules: The rules that are expected, if any.
        margin: The gain in log-likelihood that is needed to depart from what is expected.
    """
    bonuses, results = _has_bonuses(steps), steps.result
    may_have_bonuses = bonuses is None and rules and rules.bonuses == "spanish"
    if bonuses or may_have_bonuses:  # Count a win with a bonus as any other.
        results = np.where(
            steps.hits & steps.ended & (steps.total < 21), results.clip(max=1), results
        )
    goes_on = steps.hits & steps.goes_on
    tallies = {
        effect: result_tally(steps, steps.single & rows, model, results, goes_on)
        for effect, rows in (("stand", steps.stands), ("hit", steps.hits))
    }

    @cache
    def fit(game: GameVariant) -> float:
        return sum(tallies[one].log_likelihood(model.results(game, one)) for one in tallies)

    @cache
    def discrepancy(game: GameVariant) -> tuple[str, Discrepancy] | None:
        for effect, tally in tallies.items():
            if found := tally.discrepancy(model.results(game, effect), tolerance_of(model)):
                return effect, found
        return None

    # Look for a sound game first: among the usual rules, and then among the unusual ones.
    start = game_of(rules) if rules else GameVariant()
    game = usual = _search([start], start, _USUAL, fit, margin)
    if discrepancy(usual):
        waiting = [usual._replace(charlie=cards, charlie_waits=True) for cards in (5, 6, 7)]
        unusual = [usual._replace(dealer=dealer) for dealer in _OTHER_DEALERS]
        game = _search([usual, *waiting, *unusual], start, _USUAL, fit, margin)
    if not (worst := discrepancy(game)):
        h17 = game._replace(dealer=(17, True))
        if not rules and fit(h17) > fit(game) + margin / 2:  # H17 is nearly as common as S17.
            game = h17
        others = (game._replace(**{name: value}) for name in _RIVALS for value in _USUAL[name])
        rivals = [one for one in others if one != game and fit(one) > fit(game) - margin]
        return SettlementFit(game, bonuses, rivals, [], explained=True)

    # No sound game fits, so try each known fault.
    plain = usual._replace(dealer=start.dealer, push_22=start.push_22, charlie=start.charlie)
    suspects = [one._replace(**{name: value}) for name, value in _FAULTS for one in (plain, start)]
    faults = {name: [getattr(start, name)] for name, _ in _FAULTS}
    for name, value in _FAULTS:
        faults[name].append(value)
    faulty = _search(suspects, start, _USUAL | faults, fit, margin)
    effect, found = discrepancy(plain) or worst
    evidence = f"{'Standing' if effect == 'stand' else 'A hit'} {describe_result(model, found)}."
    example = tallies[effect].example(found)
    named = [told for (name, value), told in _FAULTS.items() if getattr(faulty, name) == value]
    if named and not discrepancy(faulty):
        findings = [
            Finding(kind, f"{message} The evidence: {evidence}", example) for kind, message in named
        ]
        return SettlementFit(faulty, bonuses, [], findings, explained=True)
    kind, cause = _likely_cause(model, effect, found)
    return SettlementFit(plain, bonuses, [], [Finding(kind, f"{evidence} {cause}", example)], False)


def _likely_cause(model: CardModel, effect: str, discrepancy: Discrepancy) -> tuple[Kind, str]:
    """Guess a finding's kind and cause, for wrong rewards that none of `_FAULTS` explains.

    `effect` is `stand` or `hit`, the action whose results do not fit.
    """
    goes_on = discrepancy.outcome > len(model.rewards)
    reward = [*model.rewards, np.nan, 0][discrepancy.outcome]
    if reward not in (-1, 0, 1) or discrepancy.pool.get("total") == 21:
        return "payoff", "No rule pays that. Check what a natural, another 21 and a bust are paid."
    if effect == "hit" and goes_on:
        return "hand", "Check how a drawn ace counts, and that only a total above 21 busts."
    if effect == "hit":
        return "payoff", "A bust must lose, even if the dealer would bust too."
    return "dealer", (
        "No dealer's rule gives these results. The dealer must start from the upcard that is "
        "shown, count aces as the player does, and draw while below 17 whatever the player holds. "
        "If that is so, check how the totals are compared."
    )
