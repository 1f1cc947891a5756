"""Running the tests on recorded play in order, so that a cause is reported and not its effects.

Impossible events come first, because they need no assumptions. The odds of the cards are tested
only if the totals add up, and the dealer only if the cards are understood.
"""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from holecard._util.errors import InputError
from holecard._util.modules import describe_error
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
from holecard.checking.play import ENDED, Trace
from holecard.checking.result import Check
from holecard.checking.rules import differences, disagreements, rules_of
from holecard.checking.settlement import Settlement, fit_settlement
from holecard.checking.splits import fit_splits
from holecard.checking.steps import Finding, Kind, Steps, describe_round
from holecard.game.rules import DECKS, Rules
from holecard.readers.layout import Layout

# The gain in log-likelihood that is needed to leave the simplest rules, and to contradict given
# ones. A false alternative reaches the second with a probability of at most exp(-9).
_MARGIN, _GIVEN_MARGIN = 5.0, 9.0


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
        if self.cards:
            fit_splits(steps, split, *self.model, self.options)

    def _rules(self, table: Table, game: Game) -> Rules | None:
        """Return the nearest rules to a fitted game, or None if there are no such rules."""
        assert self.cards and self.settlement
        found: dict[str, Any] = {"bonuses": "spanish" if self.settlement.bonuses else "none"}
        if "split" not in self.options.names.values():
            found["max_hands"] = 1
        if not self.expected or self.expected.decks != table.decks:
            found["penetration"] = (
                self.cards.penetration if table.decks < 99 else Rules().penetration
            )
        try:
            return rules_of(table, game, found | self.options.rules, self.expected)
        except InputError:  # Such as a deck that is too small.
            return None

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
            first_total=(self.cards and self.cards.table.first_total) or declared.first_total,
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
        reading = self.steps.reading
        layout, misnamed = self._layout(declared, all_actions)
        findings = [*self.findings, *misnamed]
        notes = [
            f"Action {own!r} was not recognised, and is not part of the rules."
            for own, meaning in layout.action_names.items()
            if meaning == "other"
        ]
        if not reading.shows_soft:
            notes.append(
                "The observation has no soft flag, so an agent cannot play soft hands well."
            )
        observations = reading.describe(self.steps.trace.example)
        result = Check(name, tuple(findings), None, layout, 0, (), {}, tuple(notes), observations)
        if not (self.cards and self.settlement):
            return result
        table, game = self.cards.table, self.settlement.game
        if not (rules := self._rules(table, game)):
            return result
        unexpressed = [*differences(table, game, rules), *self.options.differences]
        if self.settlement.bonuses and rules.bonuses == "none":
            unexpressed.append("A winning hand of five or more cards is paid a bonus.")
        if (
            self.given
            and not findings
            and (apart := disagreements(rules, self.given) + unexpressed)
        ):
            message = "The game is sound, but it is not the one that was given: "
            message += "; ".join(one[0].lower() + one[1:].rstrip(".") for one in apart) + "."
            findings.append(Finding("rules", message, f"The game that was played: {rules}."))
        if table.first_total:
            notes.append(f"Totals below {table.first_total} are hit before the player is asked.")
        if rules.cut and not self.expected:
            notes.append(
                "The shoe lasts for several rounds. The share that is dealt is an estimate."
            )
        rivals = {
            "an infinite deck" if decks > 99 else f"{decks} deck{'s' * (decks > 1)}": self._rules(
                replace(table, decks=decks), game
            )
            for decks in self.cards.rivals
        }
        for rival in self.settlement.rivals:
            rivals[f"a dealer who {'hits' if rival.dealer[1] else 'stands on'} soft 17"] = (
                self._rules(table, rival)
            )
        return replace(
            result,
            findings=tuple(findings),
            rules=rules,
            differences=tuple(unexpressed),
            rivals={phrase: rival for phrase, rival in rivals.items() if rival},
            notes=tuple(notes),
            first_total=table.first_total,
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
        stated: The rules that the environment itself states, if any. They are tested like any other.
        pilot: Rounds in which every action was random, if there are any.
    """
    found = Analysis(steps, given, given or stated)
    if broken := call_faults(steps):
        found.faults = broken
        return found
    margin = _GIVEN_MARGIN if found.expected else _MARGIN
    totals, upcards, rewards = total_faults(steps), upcard_faults(steps), reward_faults(steps)
    flags = [] if totals else soft_faults(steps)
    found.faults = [*totals, *flags, *upcards, *rewards]
    if carried := carry_over_faults(steps):
        found.faults = carried
        return found
    if not upcards:
        found.faults += leak_faults(steps)
    if not totals and not steps.reading.shows_dealer_total:
        fitted = _without_soft_flag(steps) if flags and not steps.reading.lists_cards else steps
        found.cards = cards = fit_cards(fitted, found.expected, margin)
        if cards.explained and not rewards and not upcards:
            found.settlement = fit_settlement(fitted, cards.table, found.expected, margin)
        is_spanish_21 = found.settlement and found.settlement.game.on_21 == "wins"
        if not (is_spanish_21 and cards.table.deck == DECKS["spanish"]):
            # A wrong soft flag may come from wrong totals, which would upset these tests too.
            found.faults += [] if flags and not cards.explained else cards.findings
        if found.settlement and (found.settlement.explained or not flags):
            found.faults += found.settlement.findings
    found.options = (
        fit_options(steps, *found.model, others)
        if not flags
        else fit_options(steps, found.model[0], None, others)
    )
    position = {name: one for one, name in found.options.names.items()}
    if pilot and "double" in position:
        after_double(pilot, position["double"], position.get("surrender"), found.options)
    if rewards:
        found.options.findings = [one for one in found.options.findings if one.kind != "payoff"]
    return found


def unreadable_finding(missing: str, trace: Trace, actions: tuple[Any, ...]) -> Finding:
    """Explain why a layout could not be inferred from the random play in `trace`.

    `missing` is the part that was not found, and `actions` are those that were tried.
    """
    example = describe_round(trace, actions, len(trace.starts) - 1)
    counts = trace.counts(actions)
    ended = trace.log[4::5].count(ENDED)
    if len(counts.starts) <= 2 < len(trace.starts) // 10:
        message = (
            "Every round starts with the same observation. Either reset seeds the generator "
            "again each time, or it does not deal new cards."
        )
        return Finding("reset", message, example)
    if missing == "new upcard":
        message = (
            "The dealer's upcard is the same in every round. reset must deal the dealer a new hand."
        )
        return Finding("reset", message, example)
    if trace.errors and (ended < len(trace.starts) / 2 or missing == "stand"):
        action, error = next(iter(trace.errors.items()))
        return Finding(
            "api",
            f"step({actions[action]!r}) raised an exception: {describe_error(error)}.",
            example,
        )
    if ended < len(trace.starts) / 2 or missing == "stand":
        message = (
            f"None of the actions {list(actions)} ends a round by standing. An episode must be one "
            "round, at whose end step returns done. If the actions are others, declare them, as in "
            "Layout(actions={'H': 'hit', 'S': 'stand'}) or --actions H=hit,S=stand."
        )
        return Finding("api", message, example)
    part = {
        "total": "changes as a player's total does on a hit",
        "upcard": "looks like the dealer's upcard",
    }
    message = (
        f"The layout could not be inferred: no part of the observation {part[missing]}. If it has "
        "such a part, declare it, as in Layout(state=('upcard', 'total', 'soft')) or --state "
        "upcard,total,soft. In Python, state may be a function from an observation to a dict of "
        "those parts."
    )
    return Finding("api", message, example)
