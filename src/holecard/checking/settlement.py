"""How an environment settles its rounds: the dealer's rule, the peek, naturals and 21s.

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
from holecard.checking.misfit import Misfit, Tally
from holecard.checking.model import Game, Table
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
_FIXED = " A dealer follows a fixed rule: draw while below 17."
# Each fault's field and value in a `Game`, with its kind and its message.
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


class Settlement(NamedTuple):
    """What the results of standing and hitting show.

    Attributes:
        game: The game that fits best.
        bonuses: Whether long hands are paid as in Spanish 21, or None if no such hand won.
        rivals: Games with one other rule that fit nearly as well.
        findings: The faults of the dealer and of the payoffs.
        explained: Whether `game` gives the results that were seen, even if it has faults.
    """

    game: Game
    bonuses: bool | None
    rivals: list[Game]
    findings: list[Finding]
    explained: bool


def game_of(rules: Rules) -> Game:
    """Return the hypothesis about settling rounds that corresponds to `rules`."""
    stands = "asked" if rules.stand_on_21 == "never" else "stands"
    return Game(
        dealer=(rules.dealer_stands_on, rules.hit_soft_17),
        push_22=rules.dealer_22_pushes,
        peek=(ACE, TEN) if rules.peek else (),
        natural_beats_21=rules.natural in ("casino", "sab") or rules.player_21_wins,
        natural_beats_natural=rules.player_21_wins,
        dealer_natural_beats_21=rules.natural == "casino" and not rules.peek,
        on_21="wins" if rules.player_21_wins else stands,
        charlie=rules.charlie,
    )


def result_tally(steps: Steps, rows: Array, table: Table, results: Array, goes_on: Array) -> Tally:
    """Count the `results` of the steps in the mask `rows`. Those in `goes_on` have none yet."""
    rewards = table.rewards
    index = np.searchsorted(rewards, results).clip(max=len(rewards) - 1)
    index = np.where(np.abs(rewards[index] - results) < 1e-9, index, len(rewards))
    return Tally(steps, rows, np.where(goes_on, len(rewards) + 1, index), len(rewards) + 2)


def describe_result(table: Table, misfit: Misfit) -> str:
    """Say in words what a misfit in a tally of results counted, and how often."""
    outcomes = [
        f"{'wins' if reward > 0 else 'loses'} {abs(reward):g} bet{'s' * (abs(reward) != 1)}"
        if reward
        else "ends in a tie"
        for reward in table.rewards.tolist()
    ]
    outcomes += ["gets a reward that no payoff gives", "lets the round go on"]
    return f"on {misfit.hands} {outcomes[misfit.outcome]} {misfit.figures}"


def _search(
    firsts: Sequence[Game],
    start: Game,
    options: Mapping[str, Sequence[Any]],
    fit: Callable[[Game], float],
    margin: float,
) -> Game:
    """Climb to the game that fits best, by changing one field at a time.

    Args:
        firsts: Games, from the best of which the climb begins.
        start: The expected game.
        options: The values to try for each field.
        fit: Returns a game's log-likelihood.
        margin: What a game's fit is lowered by for each field that differs from `start`.
    """

    def score(one: Game) -> float:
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
    """Return whether a win on the fifth card pays 3:2 and one on the fourth does not, if known."""
    won = steps.single & steps.hits & steps.ended & (steps.reward > 0)
    fourth, fifth = (steps.reward[won & (steps.position == hits)] for hits in (1, 2))
    return bool((fifth == 1.5).all() and (fourth == 1).all()) if len(fifth) else None


def fit_settlement(steps: Steps, table: Table, rules: Rules | None, margin: float) -> Settlement:
    """Find the game that explains the results of standing and of hitting.

    Args:
        steps: The recorded play.
        table: The odds of the cards.
        rules: The rules that are expected, if any.
        margin: The gain in log-likelihood that is needed to depart from what is expected.
    """
    bonuses, results = _has_bonuses(steps), steps.result
    if bonuses or (
        rules and rules.bonuses == "spanish" and bonuses is None
    ):  # Count such a win as any other.
        results = np.where(
            steps.hits & steps.ended & (steps.total < 21), results.clip(max=1), results
        )
    goes_on = steps.hits & steps.goes_on
    tallies = {
        effect: result_tally(steps, steps.single & rows, table, results, goes_on)
        for effect, rows in (("stand", steps.stands), ("hit", steps.hits))
    }

    @cache
    def fit(game: Game) -> float:
        return sum(tallies[one].log_likelihood(table.results(game, one)) for one in tallies)

    @cache
    def misfit(game: Game) -> tuple[str, Misfit] | None:
        for effect, tally in tallies.items():
            if found := tally.misfit(table.results(game, effect), tolerance_of(table)):
                return effect, found
        return None

    start = game_of(rules) if rules else Game()
    game = usual = _search([start], start, _USUAL, fit, margin)
    if misfit(usual):
        waiting = [usual._replace(charlie=cards, charlie_waits=True) for cards in (5, 6, 7)]
        unusual = [usual._replace(dealer=dealer) for dealer in _OTHER_DEALERS]
        game = _search([usual, *waiting, *unusual], start, _USUAL, fit, margin)
    if not (worst := misfit(game)):
        h17 = game._replace(dealer=(17, True))
        if not rules and fit(h17) > fit(game) + margin / 2:  # H17 is nearly as common as S17.
            game = h17
        others = (game._replace(**{name: value}) for name in _RIVALS for value in _USUAL[name])
        rivals = [one for one in others if one != game and fit(one) > fit(game) - margin]
        return Settlement(game, bonuses, rivals, [], explained=True)

    plain = usual._replace(dealer=start.dealer, push_22=start.push_22, charlie=start.charlie)
    suspects = [one._replace(**{name: value}) for name, value in _FAULTS for one in (plain, start)]
    faults = {name: [getattr(start, name)] for name, _ in _FAULTS}
    for name, value in _FAULTS:
        faults[name].append(value)
    faulty = _search(suspects, start, _USUAL | faults, fit, margin)
    effect, found = misfit(plain) or worst
    evidence = f"{'Standing' if effect == 'stand' else 'A hit'} {describe_result(table, found)}."
    example = tallies[effect].example(found)
    named = [told for (name, value), told in _FAULTS.items() if getattr(faulty, name) == value]
    if named and not misfit(faulty):
        findings = [Finding(kind, f"{message} {evidence}", example) for kind, message in named]
        return Settlement(faulty, bonuses, [], findings, explained=True)
    kind, cause = _likely_cause(table, effect, found)
    return Settlement(plain, bonuses, [], [Finding(kind, f"{evidence} {cause}", example)], False)


def _likely_cause(table: Table, effect: str, misfit: Misfit) -> tuple[Kind, str]:
    """Return the kind and the likely cause of a misfit that no known fault explains.

    `effect` is `stand` or `hit`, the action whose results do not fit.
    """
    goes_on = misfit.outcome > len(table.rewards)
    reward = [*table.rewards, np.nan, 0][misfit.outcome]
    if reward not in (-1, 0, 1) or misfit.pool.get("total") == 21:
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
