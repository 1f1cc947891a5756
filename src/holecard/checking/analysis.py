"""Running the tests on recorded play in order, so that a cause is reported and not its effects.

Impossible events come first, because they need no assumptions. The odds of the cards are tested
only if the totals add up, and the dealer only if the cards are understood.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import get_args

from holecard._util.errors import InputError
from holecard.checking.cards import Cards, fit_cards
from holecard.checking.dependence import carry_over_faults, leak_faults
from holecard.checking.impossible import (
    call_faults,
    reward_faults,
    soft_faults,
    total_faults,
    upcard_faults,
)
from holecard.checking.model import Game, Table
from holecard.checking.options import Options, after_double, fit_options
from holecard.checking.result import Check
from holecard.checking.rules import differences, disagreements, rules_of
from holecard.checking.settlement import Settlement, fit_settlement
from holecard.checking.splits import fit_splits
from holecard.checking.steps import Finding, Kind, Steps
from holecard.game.rules import DECKS, Rules
from holecard.readers.layout import Layout

# The gain in log-likelihood that is needed to leave the simplest rules, and to contradict given
# ones. A false alternative reaches the second with a probability of at most exp(-9).
_MARGIN, _GIVEN_MARGIN = 5.0, 9.0
# The rule that switches each action off, and its value.
_WITHOUT = {
    "double": ("double_on", "none"),
    "surrender": ("surrender", "none"),
    "split": ("max_hands", 1),
}


@dataclass
class Analysis:
    """What the tests have found in some recorded play.

    Attributes:
        steps: The play.
        given: The rules that the user gave, if any.
        expected: Those, or else the rules that the environment itself states.
        faults: The faults that were found, apart from those in `options`.
        cards: The odds of the cards, if they could be fitted.
        settlement: How rounds are settled, if that could be fitted.
        options: What the actions besides hit and stand do.
    """

    steps: Steps
    given: Rules | None
    expected: Rules | None
    faults: list[Finding] = field(default_factory=list)
    cards: Cards | None = None
    settlement: Settlement | None = None
    options: Options = field(default_factory=Options)

    @property
    def findings(self) -> list[Finding]:
        """Every fault, with the likeliest root causes first."""
        order = get_args(Kind)
        return sorted([*self.faults, *self.options.findings], key=lambda one: order.index(one.kind))

    @property
    def model(self) -> tuple[Table, Game | None]:
        """The odds of the cards, and the game if it explains the results."""
        table = self.cards.table if self.cards else Table(DECKS["standard"], float("inf"))
        return (
            table,
            self.settlement.game if self.settlement and self.settlement.explained else None,
        )

    def add_splits(self, steps: Steps, split: int) -> None:
        """Analyse `steps`, rounds that were scripted to use the action at position `split`."""
        self.options.names[split] = "split"
        if self.cards and not any(fault.kind == "hand" for fault in self.faults):
            fit_splits(steps, split, *self.model, self.options)

    def _rules(self, table: Table, game: Game) -> Rules | None:
        """Return the nearest rules to a fitted game, or None if there are no such rules."""
        assert self.cards and self.settlement
        named, untested = self.options.names.values(), self.options.untested
        found = dict(self.options.rules)
        for action, (rule, off) in _WITHOUT.items():
            if self.expected and rule in untested and getattr(self.expected, rule) != off:
                found.pop(rule, None)
            elif action not in named:
                found[rule] = off
            elif self.expected and getattr(self.expected, rule) == off:
                found.setdefault(rule, getattr(Rules(), rule))
        if self.settlement.bonuses is not None:
            found["bonuses"] = "spanish" if self.settlement.bonuses else "none"
        if not math.isinf(table.decks) and not (
            self.expected and self.expected.decks == table.decks
        ):
            found["penetration"] = self.cards.penetration
        try:
            return rules_of(table, game, found, self.expected)
        except InputError:  # Such as a deck that is too small.
            return None

    def _rivals(self, table: Table, game: Game, rules: Rules) -> dict[str, Rules]:
        """Return the rules that fit nearly as well as `rules`, by a phrase for what differs."""
        assert self.cards and self.settlement
        others = [self._rules(replace(table, decks=decks), game) for decks in self.cards.rivals]
        others += [self._rules(table, rival) for rival in self.settlement.rivals]
        own, rivals = rules.describe(cut_card=False).split(", "), {}
        for rival in filter(None, others):
            phrases = rival.describe(cut_card=False).split(", ")
            if phrase := " and ".join(one for one in phrases if one not in own):
                rivals[phrase] = rival
        return rivals

    def _notes(self, layout: Layout, rules: Rules | None) -> Iterator[str]:
        """Yield the remarks that are not faults."""
        for own, name in layout.action_names.items():
            if name == "other":
                yield f"Action {own!r} is no double, surrender or split, and was left out."
        if not self.steps.reading.shows_soft:
            yield "No soft flag was found in the observation. An agent needs one to play optimally."
        if layout.first_total:
            yield f"Totals below {layout.first_total} are hit before the player is asked."
        if not rules:
            return
        if untested := ", ".join(self.options.untested):
            yield f"The rounds were too few to show these rules, which are assumed: {untested}."
        if rules.dealer_stands_on != 17 and not self.expected:
            yield (
                f"The dealer stands on {rules.dealer_stands_on}, which is unusual. If 17 was "
                "meant, the dealer must draw while the total is < 17."
            )
        if rules.stand_on_21 == "never" and self.model[0].natural_stands:
            yield "A natural is settled whatever the action."
        if rules.cut and not self.expected:
            yield "The shoe lasts for several rounds. The share that is dealt is an estimate."

    def _layout(self, declared: Layout, all_actions: bool) -> tuple[Layout, list[Finding]]:
        """Return the layout that was found, and any action that does not do as `declared` says.

        Unless `all_actions` is true, the actions were guesses, and only the useful ones are listed.
        """
        steps, reading = self.steps, self.steps.reading
        names = {steps.actions[one]: name for one, name in self.options.names.items()}
        names |= {reading.hit: "hit", reading.stand: "stand"}
        findings = []
        for number, said in enumerate(declared.action_names.values() if declared.actions else ()):
            own = steps.actions[number]
            if names.get(own, "other") != said != "other" and (own in names or not self.findings):
                does = f"it is the action to {names[own]}" if own in names else "it never does that"
                message = f"The layout says that action {own!r} is to {said}, but {does}."
                findings.append(Finding("actions", message, steps.example(steps.action == number)))
        listed = {
            own: names.get(own, "other") for own in steps.actions if all_actions or own in names
        }
        numbered = all(type(own) is int for own in listed) and [*listed] == [*range(len(listed))]
        layout = Layout(
            state=declared.state or reading.state(steps.trace.example),
            actions=tuple(listed.values()) if numbered else listed,
            ace=reading.ace or declared.ace,
            first_total=self.model[0].first_total or declared.first_total,
            first_upcard=declared.first_upcard,
            unit=steps.unit,
        )
        return layout, findings[:1]

    def result(self, name: str, declared: Layout, all_actions: bool) -> Check:
        """Put the analysis together as the result of a check.

        Args:
            name: The environment's name.
            declared: What the user declared about the layout.
            all_actions: Whether the actions that were tried are the environment's, and not guesses.
        """
        layout, misnamed = self._layout(declared, all_actions)
        findings = (*self.findings, *misnamed)
        if findings and findings[0].kind == "hand" and not self.steps.reading.hand.literal:
            doubt = " If the observation was decoded wrongly, declare its layout."
            findings = findings[0]._replace(message=findings[0].message + doubt), *findings[1:]
        observations = self.steps.reading.describe(self.steps.trace.example)
        result = Check(name, findings, layout=layout, observations=observations)
        if not (self.cards and self.settlement):
            return replace(result, notes=tuple(self._notes(layout, None)))
        table, game = self.cards.table, self.settlement.game
        rules = self._rules(table, game)
        result = replace(result, rules=rules, notes=tuple(self._notes(layout, rules)))
        if not rules:
            return result
        unexpressed = [*differences(table, game, rules), *self.options.differences]
        if self.settlement.bonuses and rules.bonuses == "none":
            unexpressed.append("A winning hand of five or more cards is paid a bonus.")
        if self.steps.must_hit_low:
            unexpressed.append("The player may not stand on a total below 12.")
        if self.steps.bets_vary:
            unexpressed.append("The bet varies, and figures are per bet.")
        if self.given and not findings and (apart := disagreements(rules, self.given)):
            message = f"The game is sound, but is not the one that was given: {'; '.join(apart)}."
            findings = (Finding("rules", message, f"The game that was played: {rules}."),)
        return replace(
            result,
            findings=findings,
            differences=tuple(unexpressed),
            rivals=self._rivals(table, game, rules),
            first_total=table.first_total,
            natural_stands=table.natural_stands,
            illegal=self.options.illegal,
        )


def _without_soft_flag(steps: Steps) -> Steps:
    """Return the same steps as if the observations had no soft flag."""
    blind = copy.copy(steps)
    blind.reading = replace(steps.reading, soft=None)
    blind.soft = blind.next_soft = steps.soft & False
    return blind


def analyse(
    steps: Steps, others: list[int], given: Rules | None, stated: Rules | None, pilot: Steps | None
) -> Analysis:
    """Test recorded play for faults, and fit a game to it.

    Args:
        steps: Rounds that followed `hit_then_scripts`.
        others: The positions of the actions that were tried besides hit and stand.
        given: The rules that the user gave, if any.
        stated: The rules that the environment itself states, if any. They are tested too.
        pilot: Rounds in which every action was random, if there are any.
    """
    found = Analysis(steps, given, given or stated)
    found.faults = call_faults(steps) or carry_over_faults(steps)
    if found.faults:
        return found
    totals, upcards, rewards = total_faults(steps), upcard_faults(steps), reward_faults(steps)
    flags = [] if totals else soft_faults(steps)
    found.faults = [*totals, *flags, *(upcards or leak_faults(steps)), *rewards]
    if not totals and not steps.reading.shows_dealer_total:
        _fit_game(found, bool(flags), can_settle=not rewards and not upcards)
    table, game = found.model
    found.options = fit_options(steps, table, None if flags else game, others)
    position = {name: one for one, name in found.options.names.items()}
    if pilot and "double" in position:
        after_double(pilot, position["double"], position.get("surrender"), found.options)
    if rewards:  # The same wrong rewards would be reported for a double.
        found.options.findings = [one for one in found.options.findings if one.kind != "payoff"]
    return found


def _fit_game(found: Analysis, has_wrong_flag: bool, can_settle: bool) -> None:
    """Fit the cards and then the settlement of rounds, and add both and their faults to `found`.

    Args:
        found: The analysis so far.
        has_wrong_flag: Whether the soft flag is faulty. It is then ignored. Its cause may upset the
            totals too, so only the faults that the fit can name are reported.
        can_settle: Whether the rewards and the upcards are sound enough to fit the settlement.
    """
    steps, margin = found.steps, _GIVEN_MARGIN if found.expected else _MARGIN
    if has_wrong_flag and steps.reading.soft:
        steps = _without_soft_flag(steps)
    found.cards = cards = fit_cards(steps, found.expected, margin)
    if cards.explained and can_settle:
        found.settlement = fit_settlement(steps, cards.table, found.expected, margin)
    wins_on_21 = found.settlement and found.settlement.game.on_21 == "wins"
    is_spanish_21 = wins_on_21 and cards.table.deck == DECKS["spanish"]
    for fit in (None if is_spanish_21 else cards, found.settlement):
        if fit and (fit.explained or not has_wrong_flag):
            found.faults += fit.findings
