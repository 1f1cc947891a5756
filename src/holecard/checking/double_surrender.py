"""Recognising the actions that double and surrender, and finding their rules and faults."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.cards import tolerance_of
from holecard.checking.play import MASKED, RAISED
from holecard.checking.probabilities import CardModel, GameVariant
from holecard.checking.settlement import describe_result, result_tally
from holecard.checking.steps import Finding, Steps, mode, share
from holecard.game.hands import ACE, TEN

_ENOUGH = 8  # Tries of an action, to say what it does.
# Shares of an action's steps that must be exceeded to say what it does.
_MOST = 0.5
_DOUBLE_STAKES, _DOUBLE_WINS = 0.25, 0.02  # A double wins or loses two bets, and wins at times.
_HIT_GOES_ON = 0.1
_FIXED_REWARD = 0.93  # With one and the same result, the action is penalised and does not stand.
# For each rule, whether it allows a double on: hard 8 or less, 9, 10 or 11, 12 or more, soft hands.
_DOUBLING = {"any": [1, 1, 1, 1, 1], "9-11": [0, 1, 1, 0, 0], "10-11": [0, 0, 1, 0, 0]}
_HAND_GROUPS = "hard 8 or less", "hard 9", "hard 10 and 11", "hard 12 or more", "soft hands"


@dataclass
class ExtraActions:
    """What a check has found out about the actions that double, surrender and split.

    Attributes:
        names: The name of each action that was recognised, by its position.
        rules: Values for the fields of `Rules`.
        illegal: What each named action does where it is not allowed.
        differences: Sound features that `Rules` cannot express.
        untested: The rules that the rounds played were too few to show.
        findings: The faults.
    """

    names: dict[int, str] = field(default_factory=dict)
    rules: dict[str, Any] = field(default_factory=dict)
    illegal: dict[str, str] = field(default_factory=dict)
    differences: list[str] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def effect_of(steps: Steps, rows: Array) -> str:
    """Classify what the environment did with the action in the steps of the non-empty mask `rows`.

    The answer is `masked`, `raises`, `ignored`, `penalised`, `surrender`, `double`, `hit` or
    `stand`. The last also covers any other action that ends the round for one bet.
    """
    rows = np.flatnonzero(rows)
    status, result, goes_on = steps.status[rows], steps.result[rows], steps.goes_on[rows]
    for name, code in (("masked", MASKED), ("raises", RAISED)):
        if share(status == code) > _MOST:
            return name
    if share(result == -0.5) > _MOST and share(goes_on) < _MOST:
        return "surrender"
    if (
        share(np.abs(result) == 2) > _DOUBLE_STAKES
        and share(result > 0) > _DOUBLE_WINS
        and share(steps.reward[rows][goes_on] != 0) < _MOST
    ):
        return "double"
    if share(goes_on & steps.unchanged[rows]) > _MOST:
        return "penalised" if mode(steps.reward[rows]) else "ignored"
    if share(goes_on) > _HIT_GOES_ON:
        return "hit"
    return "penalised" if share(result == mode(result)) > _FIXED_REWARD else "stand"


def _always_may_double(steps: Steps) -> Array:
    """Mark the steps on hard 10 or 11, which any doubling rule allows, or else those below 17."""
    best = ~steps.soft & np.isin(steps.total, (10, 11))
    return best if best.any() else steps.total < 17


def fit_double_and_surrender(
    steps: Steps, model: CardModel, game: GameVariant | None, others: list[int]
) -> ExtraActions:
    """Name the actions besides hit and stand, and find the rules and the faults of each.

    Args:
        steps: The recorded play.
        model: The odds of the cards.
        game: How rounds are settled, or None if that is not known.
        others: The positions of the actions to examine.
    """
    found, skipped = ExtraActions(), False
    penalised: dict[int, Array] = {}
    for action in others:
        tried = steps.single & (steps.action == action) & (steps.total < 21)
        first = tried & steps.first
        best = first & _always_may_double(steps)
        stiff = first & ~steps.soft & np.isin(steps.total, (15, 16)) & (steps.upcard != ACE)
        if min(best.sum(), stiff.sum()) < _ENOUGH:
            skipped = True
            continue
        effect, taken = effect_of(steps, best), found.names.values()
        if effect_of(steps, stiff) == "surrender" and "surrender" not in taken:
            found.names[action] = "surrender"
            _fit_surrender(steps, tried, found)
        elif effect == "double" and "double" not in taken:
            found.names[action] = "double"
            _fit_double(steps, tried, model, game, found)
        elif effect == "stand" and game and _takes_one_card(steps, best, model, game):
            found.names[action] = "double"
            message = (
                "A double takes its card, but wins or loses one bet. Multiply the reward by 2."
            )
            found.findings.append(steps.finding("payoff", best & (steps.result != 0), message))
        elif effect == "penalised":
            penalised[action] = tried
    # Several actions with a fixed reward are all unknown to the environment.
    for action, tried in penalised.items() if len(penalised) == 1 else ():
        if _is_bad_surrender(steps, tried):
            first = tried & steps.first
            found.names[action] = "surrender"
            message = (
                f"Action {steps.actions[action]!r} always ends the round with a reward of "
                f"{mode(steps.result[first]):g} bets. A surrender must lose half the bet."
            )
            found.findings.append(steps.finding("payoff", first & steps.ended, message))
    for name, rule in (("double", "double_on"), ("surrender", "surrender")) if skipped else ():
        if name not in found.names.values():
            found.untested.append(rule)
    return found


def _is_bad_surrender(steps: Steps, tried: Array) -> bool:
    """Return whether an action with a fixed reward is a surrender that pays the wrong amount.

    `tried` is a mask of the steps that played the action. It may instead be switched off, or be
    insurance, and be penalised as illegal. A penalty costs at least a bet, and is the same after a
    hit.
    """
    first, later = tried & steps.first, tried & ~steps.first
    if min(share(steps.ended[first]), share(steps.ended[first & (steps.upcard == ACE)])) < 0.9:
        return False
    reward = mode(steps.result[first])
    is_named = "surr" in str(steps.actions[steps.action[first][0]]).lower()
    return reward > -1 or is_named or share(steps.result[later] == reward) < 0.9


def _takes_one_card(steps: Steps, rows: Array, model: CardModel, game: GameVariant) -> bool:
    """Return whether the rewards in the mask `rows` fit drawing one card better than standing."""
    tally = result_tally(steps, rows, model, steps.result, steps.refused)
    drawn, stood = (tally.log_likelihood(model.results(game, one)) for one in ("one card", "stand"))
    return drawn > stood + _ENOUGH


def _fit_surrender(steps: Steps, tried: Array, found: ExtraActions) -> None:
    """Add the rules of surrender to `found`, from the steps in the mask `tried`."""
    first, later = tried & steps.first, tried & ~steps.first
    against_ace, against_ten = (first & (steps.upcard == card) for card in (ACE, TEN))
    if against_ace.sum() < 4 * _ENOUGH:  # Too few to be sure of meeting a dealer's natural.
        found.untested.append("surrender")
        return
    on_ace = share(steps.result[against_ace] == -0.5) > 0.2
    # A late surrender loses the whole bet to a dealer's natural.
    late = (steps.result[against_ace if on_ace else against_ten] == -1).any()
    found.rules["surrender"] = "late" if late else "early" if on_ace else "early-ten"
    if late and not on_ace:
        found.differences.append("Surrender is not allowed against an ace.")
    elif share(steps.result[first & (steps.upcard != ACE)] == -0.5) < 0.85:
        found.differences.append("Surrender is allowed on only some hands.")
    if later.any() and (effect := effect_of(steps, later)) == "surrender":
        found.differences.append("The player may surrender after a hit.")
    elif later.any():
        found.illegal["surrender"] = effect


def _fit_double(
    steps: Steps, tried: Array, model: CardModel, game: GameVariant | None, found: ExtraActions
) -> None:
    """Add the rules and the faults of doubling to `found`, from the steps in the mask `tried`."""
    group = np.where(steps.soft, 4, np.searchsorted([9, 10, 12], steps.total, side="right"))
    groups = [tried & steps.first & (group == one) for one in range(len(_HAND_GROUPS))]
    effects = {
        one: effect_of(steps, rows) for one, rows in enumerate(groups) if rows.sum() >= _ENOUGH
    }
    doubles = [one for one in effects if effects[one] == "double"]

    def mismatches(rule: str) -> int:
        return sum(_DOUBLING[rule][one] != (one in doubles) for one in effects)

    found.rules["double_on"] = rule = min(_DOUBLING, key=mismatches)
    if sum(mismatches(one) == mismatches(rule) for one in _DOUBLING) > 1:
        found.untested.append("double_on")
    elif mismatches(rule):
        hands = ", ".join(_HAND_GROUPS[one] for one in doubles)
        found.differences.append(f"A double is allowed on {hands}.")
    allowed = tried & np.isin(group, doubles)
    later = allowed & ~steps.first
    if later.sum() >= _ENOUGH:
        found.rules["double_after_hit"] = effect_of(steps, later) == "double"
    if not found.rules.get("double_after_hit"):
        allowed &= steps.first
    if (forbidden := tried & ~allowed).any():
        found.illegal["double"] = effect_of(steps, forbidden)
    if model.first_total and share(np.abs(steps.result[allowed]) == 1) > 0.1:
        found.differences.append("A hand that was hit automatically may not be doubled.")
    elif game:
        found.findings += _double_faults(steps, allowed, model, game, found)


def _double_faults(
    steps: Steps, rows: Array, model: CardModel, game: GameVariant, found: ExtraActions
) -> list[Finding]:
    """Return a finding if the rewards of the doubles in the mask `rows` do not fit the game.

    A sound but unusual treatment of the dealer's natural is added to `found.differences` instead.
    """
    tally = result_tally(steps, rows, model, steps.result, np.zeros_like(rows))
    tolerance = 2 * tolerance_of(model)
    if not (discrepancy := tally.discrepancy(model.results(game, "double"), tolerance)):
        return []
    spared = model.results(game._replace(natural_takes_one_bet=True), "double")
    if not tally.discrepancy(spared, tolerance):
        found.differences.append("A dealer's natural takes only the first bet of a doubled hand.")
        return []
    evidence, example = (
        f"A double {describe_result(model, discrepancy)}.",
        tally.example(discrepancy),
    )
    if not tally.discrepancy(model.results(game, "no card"), tolerance):
        message = "A double raises the bet, but deals no card. It must deal exactly one."
        return [Finding("actions", f"{message} The evidence: {evidence}", example)]
    stake = [*np.abs(model.rewards), 1, 1][discrepancy.outcome]
    seldom_one_bet = share(np.abs(steps.result[rows]) == 1) < 0.1
    if stake in (0, 2) and seldom_one_bet:  # The bet is doubled, so the cards are at fault.
        cause = "It must deal exactly one card, lose if that busts, and else let the dealer play."
        return [Finding("actions", f"{evidence} {cause}", example)]
    cause = "Every result of a double, a bust included, must be for twice the bet."
    return [Finding("payoff", f"{evidence} {cause}", example)]


def fit_after_double(pilot: Steps, double: int, surrender: int | None, found: ExtraActions) -> None:
    """Find whether the player may hit or surrender after a double, and add that to `found`.

    Args:
        pilot: Rounds in which every action was random.
        double: The index of the action that doubles.
        surrender: The index of the action that surrenders, if there is one.
        found: What is known about the actions besides hit and stand.
    """
    tried = pilot.first & (pilot.action == double) & _always_may_double(pilot)
    doubled = tried & pilot.goes_on & ~pilot.unchanged
    if share(doubled[tried]) < 0.4:  # A few may be illegal, after automatic hits, and be hits.
        doubled &= False
    following = np.append(False, doubled[:-1])
    drew = following & pilot.hits & pilot.goes_on & ~pilot.unchanged
    rescued = following & (pilot.action == surrender) & pilot.ended
    if drew.any():
        message = "The player may hit after a double. A double must take one card and end the turn."
        found.findings.append(pilot.finding("actions", drew, message))
    elif rescued.any():
        found.rules["double_rescue"] = bool((pilot.reward[rescued] == -1).all())
    elif not following.any() and len(pilot.starts) >= 100 * _ENOUGH:
        found.rules["double_rescue"] = False
