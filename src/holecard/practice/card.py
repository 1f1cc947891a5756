"""The strategy card that a person's practice session is graded against.

Like the printed card that a player memorises, it says what to bet and how to play at each count. A
card counter's card is built by `holecard.count`, so the counting and betting options mean the same
in the commands `play` and `count`.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from holecard._util.errors import InputError
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import check
from holecard.counting.betting import Betting, changed_betting, usual_pace
from holecard.counting.count import count
from holecard.counting.loading import SavedCard, open_counter
from holecard.counting.player import PERFECT
from holecard.counting.run import CountRun, setup_facts
from holecard.game.actions import ACTIONS
from holecard.game.count import System, bin_of
from holecard.game.hands import card_name
from holecard.game.rules import OtherPlayers, Rules, read_rules, table_terms
from holecard.storage.sources import Source, own_rules, strategy_under
from holecard.strategy.index_plays import (
    AT_RANDOM,
    NO_INDICES,
    CountingPolicy,
    Indices,
    counting_policy,
)
from holecard.strategy.strategy import Strategy

# Rounds that `count` simulates. Its figures are not used, so a given ramp needs very few.
_ROUNDS_TO_FIND_A_RAMP, _FEW_ROUNDS = 10_000_000, 1000
_OPTIONS_WITHOUT_A_COUNT = {"others", "rounds_per_hour"}
_INDICES_LISTED = 24


@dataclass(frozen=True)
class PracticeRamp:
    """The bet ramp that a practising player should follow: how much to bet at each count.

    Attributes:
        steps: The bet from each count upwards. A bet of 0 sits the round out.
        limits: The table's minimum and maximum, if bets are money.
        side_count: Whether bets follow the count adjusted for aces.
        rounded: Whether fractional bets were rounded to whole units.
    """

    steps: dict[int, float]
    limits: tuple[float, float] | None = None
    side_count: bool = False
    rounded: bool = False

    def bet(self, count: int) -> float:
        """Return the right bet at a count."""
        return self.steps[max(step for step in self.steps if step <= count)]

    def accepts(self, bet: float, count: int) -> bool:
        """Return whether the player's `bet` counts as right at the given count.

        If the ramp's bets were rounded to whole units, any bet within half a unit is accepted.
        """
        return abs(bet - self.bet(count)) <= (0.5 if self.rounded else 0.005)


@dataclass(frozen=True)
class PracticeCard:
    """The strategy card that a practice session is graded against: the right bets and plays.

    Attributes:
        rules: The game.
        rounds_per_hour: The pace of the game, which converts the cost of errors to a cost per hour.
        others: The number of other players.
        description: The whole card, in sentences.
        strategy: The right action for each hand. If None, the solver's best action is right.
        system: The counting system. Without one, nothing is counted and no bet is asked for.
        indices: The index plays: departures from `strategy` at some counts, and when to insure.
        ramp: The right bet at each count, if there is a system.
    """

    rules: Rules
    rounds_per_hour: float
    others: int
    description: tuple[str, ...]
    strategy: Strategy | None = None
    system: System | None = None
    indices: Indices = NO_INDICES
    ramp: PracticeRamp | None = None

    @cached_property
    def _policy(self) -> CountingPolicy:
        assert self.strategy
        return counting_policy(self.strategy.extended_to(self.rules), self.indices, self.rules)

    def plays(self, situation: int, upcard: int, count: int) -> list[str]:
        """Return the names of the actions that this strategy card accepts as right for a hand.

        That is one action, unless the strategy plays the hand at random. Then it is every action
        that the strategy may take, likeliest first.

        Args:
            situation: The player's hand and its legal actions, as a row number of a strategy's
                table.
            upcard: The dealer's visible card, from 1 (an ace) to 10.
            count: The whole true count, or the running count in an unbalanced system.
        """
        row = self._policy.indexed[situation, upcard - 1]
        if row != AT_RANDOM:
            return [ACTIONS[self._policy.plays[row, bin_of(count)]]]
        probabilities = self._policy.policy[situation, upcard - 1]
        return [ACTIONS[action] for action in np.argsort(-probabilities) if probabilities[action]]

    def insures(self, count: int) -> bool:
        """Return whether this strategy card says to take insurance at the given count."""
        return self.indices.insurance is not None and count >= self.indices.insurance

    def strategy_at(self, count: int) -> Strategy:
        """Return the strategy that this card prescribes at a count, with index plays applied."""
        if not self.indices.plays:
            return Strategy(self._policy.policy)
        return Strategy.from_actions(self._policy.plays[self._policy.indexed, bin_of(count)])

    @property
    def unit(self) -> str:
        """The unit in which the session's winnings and costs are shown.

        It is "bets" if the player always bets 1, "money" if the table has a minimum bet in money,
        and otherwise "units", the betting units of the bet ramp.
        """
        if not self.ramp:
            return "bets"
        return "money" if self.ramp.limits else "units"


def practice_card(
    name: str | None,
    rule_options: dict[str, Any],
    options: dict[str, Any],
    progress: Progress = no_progress,
) -> PracticeCard:
    """Build the strategy card, the right bets and plays, that a practice session is graded against.

    Args:
        name: A strategy's name, a chart, or a folder saved by `count`, `indices` or `train`. With
            None and no counting options, the right action is the one with the highest exact EV.
        rule_options: Rules to change, by name, from those saved with the strategy or the defaults.
            The key `rules` names a preset or a file to start from instead.
        options: Keywords of `holecard.count`. Any but `others` and `rounds_per_hour` turns counting
            on.
        progress: Called with the rounds done and their total, while a simulation finds the bet for
            each count.
    """
    source, changes = None if name is None else _open(name), dict(rule_options)
    named_rules = changes.pop("rules", None)
    rules = read_rules(named_rules or own_rules(source or "basic")).replace(**changes)
    counts = isinstance(source, CountRun | SavedCard) or options.keys() - _OPTIONS_WITHOUT_A_COUNT
    options = table_terms(named_rules) | options
    if counts:
        run = _count_run(source or "basic", rules if rule_options else None, options, progress)
        return _counting_card(run)
    others = check("others", options.get("others", 0), OtherPlayers)
    pace = Betting(rounds_per_hour=options.get("rounds_per_hour")).rounds_per_hour
    game = f"Rules: {rules}." + f" Other players: {others}." * bool(others)
    judge, strategy = "Advice is exact for your cards and a full shoe.", None
    if source is not None:
        judge = f"Play: {name}, with no count. Insurance: never."
        strategy = strategy_under(source, rules)
    return PracticeCard(rules, pace or usual_pace(others), others, (game, judge), strategy)


def _open(name: str) -> Source:
    source = open_counter(name)
    if isinstance(source, str) and source == PERFECT:
        raise InputError("Nobody can play perfectly by heart. Give --system and --indices best.")
    if isinstance(source, CountRun) and (source.of_agent or source.player.tracks_cards):
        raise InputError(
            "This player keeps no count that a person could keep. "
            "Give a run with a system, or --system and --indices."
        )
    return source


def _count_run(
    source: Source, rules: Rules | None, options: dict[str, Any], progress: Progress
) -> CountRun:
    """Return the `holecard.count` result that supplies a practice session's right bets and plays.

    Finding the bet for each count takes a long simulation. So a saved counting run keeps its bets,
    unless the rules, the counting system or the betting options change.

    Args:
        source: The strategy to start from: a name, a chart, or a loaded run.
        rules: The rules to play under, or None for those saved with `source`.
        options: Keywords of `holecard.count`. The betting options are removed from this dict.
        progress: Called with the rounds simulated so far, and their total.
    """
    bets = {name: options.pop(name) for name in Betting.model_fields if name in options}
    if not isinstance(source, CountRun) or rules or options.keys() & {"system", "initial_count"}:
        saved = source.betting if isinstance(source, CountRun | SavedCard) else Betting()
        rounds = _FEW_ROUNDS if changed_betting(saved, bets).ramp else _ROUNDS_TO_FIND_A_RAMP
        return count(source, rules, rounds=rounds, progress=progress, **options, **bets)
    run = source.reprice(**bets)
    if not options:
        return run
    ramp = run.price.ramp
    return count(run, ramp=ramp, risk="none", rounds=_FEW_ROUNDS, progress=progress, **options)


def _counting_card(run: CountRun) -> PracticeCard:
    player, betting, steps, notes = run.player, run.betting, run.price.ramp, []
    rounded = not betting.min_bet and any(bet != round(bet, 2) for bet in steps.values())
    if rounded:  # The ramp was found by optimisation, and nobody bets 3.4721 units.
        run = run.reprice(ramp={step: round(bet) for step, bet in steps.items()}, risk="none")
        notes.append("That is the ramp that was found, in whole units.")
    if player.indices.plays:
        notes.append(_describe_indices(player.indices))
    if left_out := player.habits.model_dump(exclude_defaults=True, exclude={"side_count"}):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in left_out)
        notes.append(
            f"Not practised: this run's {flags}. You play one spot through every shoe, "
            "and the cost is for that."
        )
    facts = setup_facts(run).items()
    limits = (betting.min_bet, betting.max_bet or math.inf) if betting.min_bet else None
    return PracticeCard(
        rules=run.rules,
        rounds_per_hour=run.price.rounds_per_hour,
        others=run.others,
        description=(*(f"{label}: {text}" for label, text in facts if label != "Pace"), *notes),
        strategy=player.strategy,
        system=player.system,
        indices=player.indices,
        ramp=PracticeRamp(run.price.ramp, limits, bool(player.habits.side_count), rounded),
    )


def _describe_indices(indices: Indices) -> str:
    plays = [
        f"{row} v {card_name(upcard)} {ACTIONS[above]} from {count:+d}, else {ACTIONS[below]}"
        for row, upcard, count, above, below in indices.plays[:_INDICES_LISTED]
    ]
    if rest := len(indices.plays) - len(plays):
        plays.append(f"and {rest} more, which `holecard indices` prints")
    return f"Indices: {'; '.join(plays)}."
