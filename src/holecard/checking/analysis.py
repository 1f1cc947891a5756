"""Running the tests on recorded rounds in order, and turning the fitted game into `Rules`.

The order is such that a cause is reported, and not its effects. Impossible events come first,
because they need no assumptions. The odds of the cards are tested only if the totals add up, and
the dealer only if the cards are understood.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from holecard._util.errors import InputError
from holecard.checking.cards import CardsFit, fit_cards, natural_pays
from holecard.checking.double_surrender import (
    ExtraActions,
    fit_after_double,
    fit_double_and_surrender,
)
from holecard.checking.independence import carry_over_faults, leak_faults
from holecard.checking.invariants import (
    call_faults,
    reward_faults,
    soft_flag_faults,
    total_faults,
    upcard_faults,
)
from holecard.checking.probabilities import CardModel, GameVariant
from holecard.checking.result import Check
from holecard.checking.settlement import SettlementFit, fit_settlement, game_of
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
_NATURAL_OPTIONS = "natural_beats_21", "natural_beats_natural", "dealer_natural_beats_21", "peek"
# The rules that mean nothing without splits or without doubling, and their defaults.
_SPLIT_RULES = {"double_after_split": True, "resplit_aces": False, "hit_split_aces": False}
_DOUBLE_RULES = {"double_after_hit": False, "double_rescue": False}


@dataclass
class Analysis:
    """The faults that the checker's tests found in recorded rounds, and the game fitted to them.

    Attributes:
        steps: The recorded rounds.
        given: The rules that the user gave, if any.
        expected: The given rules, or else the rules that the environment itself states.
        faults: The faults that were found, apart from those in `extras`.
        cards: The fitted deck and shoe, or None if a fault prevented the fit.
        settlement: The fitted dealer's rule and payoffs, or None likewise.
        extras: What the actions besides hit and stand do.
    """

    steps: Steps
    given: Rules | None
    expected: Rules | None
    faults: list[Finding] = field(default_factory=list)
    cards: CardsFit | None = None
    settlement: SettlementFit | None = None
    extras: ExtraActions = field(default_factory=ExtraActions)

    @property
    def findings(self) -> list[Finding]:
        """Every fault, with the likeliest root causes first."""
        order = get_args(Kind)
        return sorted([*self.faults, *self.extras.findings], key=lambda one: order.index(one.kind))

    @property
    def fitted(self) -> tuple[CardModel, GameVariant | None]:
        """The fitted card model, and the fitted game, or None if no game fits the rewards."""
        model = self.cards.model if self.cards else CardModel(DECKS["standard"], float("inf"))
        if self.settlement and self.settlement.explained:
            return model, self.settlement.game
        return model, None

    def add_splits(self, steps: Steps, split: int) -> None:
        """Add the rules and the faults of splitting to the analysis.

        Args:
            steps: Rounds that followed `split_scripts`.
            split: The index of the action that splits.
        """
        self.extras.names[split] = "split"
        if self.cards and not any(fault.kind == "hand" for fault in self.faults):
            fit_splits(steps, split, *self.fitted, self.extras)

    def _rules(self, model: CardModel, game: GameVariant) -> Rules | None:
        """Return the `Rules` nearest to the fitted cards, game and actions, or None if invalid."""
        assert self.cards and self.settlement
        named, untested = self.extras.names.values(), self.extras.untested
        found = dict(self.extras.rules)
        for action, (rule, off) in _WITHOUT.items():
            if self.expected and rule in untested and getattr(self.expected, rule) != off:
                found.pop(rule, None)
            elif action not in named:
                found[rule] = off
            elif self.expected and getattr(self.expected, rule) == off:
                found.setdefault(rule, getattr(Rules(), rule))
        if self.settlement.bonuses is not None:
            found["bonuses"] = "spanish" if self.settlement.bonuses else "none"
        if not math.isinf(model.decks) and not (
            self.expected and self.expected.decks == model.decks
        ):
            found["penetration"] = self.cards.penetration
        try:
            return _nearest_rules(model, game, found, self.expected)
        except InputError:  # Such as a deck that is too small.
            return None

    def _rivals(self, model: CardModel, game: GameVariant, rules: Rules) -> dict[str, Rules]:
        """Return other `Rules` that fit nearly as well as `rules`, keyed by how they differ."""
        assert self.cards and self.settlement
        others = [self._rules(replace(model, decks=decks), game) for decks in self.cards.rivals]
        others += [self._rules(model, rival) for rival in self.settlement.rivals]
        own, rivals = rules.describe(cut_card=False).split(", "), {}
        for rival in filter(None, others):
            phrases = rival.describe(cut_card=False).split(", ")
            if phrase := " and ".join(one for one in phrases if one not in own):
                rivals[phrase] = rival
        return rivals

    def _notes(self, layout: Layout, rules: Rules | None) -> Iterator[str]:
        """Yield the report's remarks that are not faults, such as an unrecognised action."""
        for own, name in layout.action_names.items():
            if name == "other":
                yield f"Action {own!r} does not double, surrender or split, and was left out."
        if not self.steps.decoder.shows_soft:
            yield "No soft flag was found in the observation. An agent needs one to play optimally."
        if layout.first_total:
            yield f"Totals below {layout.first_total} are hit before the player is asked."
        if not rules:
            return
        if untested := ", ".join(self.extras.untested):
            yield f"The rounds were too few to show these rules, which are assumed: {untested}."
        if rules.dealer_stands_on != 17 and not self.expected:
            yield (
                f"The dealer stands on {rules.dealer_stands_on}, which is unusual. If 17 was "
                "meant, the dealer must draw while the total is < 17."
            )
        if rules.stand_on_21 == "never" and self.fitted[0].natural_stands:
            yield "A natural is settled whatever the action."
        if rules.cut and not self.expected:
            yield "The shoe lasts for several rounds. The share that is dealt is an estimate."

    def _layout(self, declared: Layout, all_actions: bool) -> tuple[Layout, list[Finding]]:
        """Return the inferred `Layout`, and a finding if `declared` misnames an action.

        Unless `all_actions` is true, the actions were guesses, and only the useful ones are listed.
        """
        steps, decoder = self.steps, self.steps.decoder
        names = {steps.actions[one]: name for one, name in self.extras.names.items()}
        names |= {decoder.hit: "hit", decoder.stand: "stand"}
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
            state=declared.state or decoder.state(steps.trace.example),
            actions=tuple(listed.values()) if numbered else listed,
            ace=decoder.ace or declared.ace,
            first_total=self.fitted[0].first_total or declared.first_total,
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
        if findings and findings[0].kind == "hand" and not self.steps.decoder.hand.literal:
            doubt = " If the observation was decoded wrongly, declare its layout."
            findings = findings[0]._replace(message=findings[0].message + doubt), *findings[1:]
        observations = self.steps.decoder.describe(self.steps.trace.example, layout.state)
        result = Check(name, findings, layout=layout, observations=observations)
        if not (self.cards and self.settlement):
            return replace(result, notes=tuple(self._notes(layout, None)))
        model, game = self.cards.model, self.settlement.game
        rules = self._rules(model, game)
        result = replace(result, rules=rules, notes=tuple(self._notes(layout, rules)))
        if not rules:
            return result
        unexpressed = [*_differences(model, game, rules), *self.extras.differences]
        if self.settlement.bonuses and rules.bonuses == "none":
            unexpressed.append("A winning hand of five or more cards is paid a bonus.")
        if self.steps.must_hit_low:
            unexpressed.append("The player may not stand on a total below 12.")
        if self.steps.bets_vary:
            unexpressed.append("The bet varies, and figures are per bet.")
        if self.given and not findings and (apart := _disagreements(rules, self.given)):
            message = f"The game is sound, but is not the one that was given: {'; '.join(apart)}."
            findings = (Finding("rules", message, f"The game that was played: {rules}."),)
        return replace(
            result,
            findings=findings,
            differences=tuple(unexpressed),
            rivals=self._rivals(model, game, rules),
            first_total=model.first_total,
            natural_stands=model.natural_stands,
            illegal=self.extras.illegal,
        )


def _without_soft_flag(steps: Steps) -> Steps:
    """Return a copy of the recorded steps in which the observations' soft flag is ignored."""
    blind = copy.copy(steps)
    blind.decoder = replace(steps.decoder, soft=None)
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
    flags = [] if totals else soft_flag_faults(steps)
    found.faults = [*totals, *flags, *(upcards or leak_faults(steps)), *rewards]
    if not totals and not steps.decoder.shows_dealer_total:
        _fit_game(found, bool(flags), can_settle=not rewards and not upcards)
    model, game = found.fitted
    found.extras = fit_double_and_surrender(steps, model, None if flags else game, others)
    position = {name: one for one, name in found.extras.names.items()}
    if pilot and "double" in position:
        fit_after_double(pilot, position["double"], position.get("surrender"), found.extras)
    if rewards:  # The same wrong rewards would be reported for a double.
        found.extras.findings = [one for one in found.extras.findings if one.kind != "payoff"]
    return found


def _fit_game(found: Analysis, has_wrong_flag: bool, can_settle: bool) -> None:
    """Fit the deck, then the dealer's rule and the payoffs, and store the results in `found`.

    Args:
        found: The analysis so far.
        has_wrong_flag: Whether the soft flag is faulty. It is then ignored. Its cause may upset the
            totals too, so only the faults that the fit can name are reported.
        can_settle: Whether the rewards and the upcards are sound enough to fit the settlement.
    """
    steps, margin = found.steps, _GIVEN_MARGIN if found.expected else _MARGIN
    if has_wrong_flag and steps.decoder.soft:
        steps = _without_soft_flag(steps)
    found.cards = cards = fit_cards(steps, found.expected, margin)
    if cards.explained and can_settle:
        found.settlement = fit_settlement(steps, cards.model, found.expected, margin)
    wins_on_21 = found.settlement and found.settlement.game.on_21 == "wins"
    is_spanish_21 = wins_on_21 and cards.model.deck == DECKS["spanish"]
    for fit in (None if is_spanish_21 else cards, found.settlement):
        if fit and (fit.explained or not has_wrong_flag):
            found.faults += fit.findings


def _natural_rules(game: GameVariant, pays: float) -> dict[str, Any]:
    """Return the `Rules` fields `natural` and `blackjack_pays` nearest to a fitted game's.

    `pays` is what a winning natural was paid, in bets.
    """
    if not game.natural_beats_21:
        natural = "ordinary" if pays == 1 else "bonus"
    else:
        natural = "casino" if pays != 1 or game.dealer_natural_beats_21 or game.peek else "sab"
    paid = natural in ("casino", "bonus")
    return {"natural": natural, "blackjack_pays": min(max(pays, 1), 10) if paid else 1.5}


def _nearest_rules(
    model: CardModel, game: GameVariant, found: dict[str, Any], expected: Rules | None
) -> Rules:
    """Return the `Rules` that are nearest to a fitted game.

    Args:
        model: The odds of the cards.
        game: How rounds are settled.
        found: Values for further fields of `Rules`, such as `double_on`.
        expected: Rules whose values are kept where play has shown nothing against them.
    """
    fields = dict(expected or Rules()) | found
    fields |= {"decks": model.decks, "deck": model.deck, "peek": bool(game.peek)}
    fields |= {"dealer_stands_on": game.dealer[0], "hit_soft_17": game.dealer[1]}
    fields |= {"dealer_22_pushes": game.push_22, "charlie": game.charlie}
    fields["player_21_wins"] = game.on_21 == "wins"
    if game.on_21 != "wins":
        stands = "always" if model.natural_stands else "after-hit"
        fields |= {"stand_on_21": "never" if game.on_21 == "asked" else stands, "bonuses": "none"}
    if (
        not expected
        or abs(natural_pays(expected) - model.natural_pays) > 1e-3
        or any(getattr(game, name) != getattr(game_of(expected), name) for name in _NATURAL_OPTIONS)
    ):
        fields |= _natural_rules(game, model.natural_pays)
    if fields["max_hands"] == 1 and not (expected and expected.max_hands == 1):
        fields |= _SPLIT_RULES
    if fields["double_on"] == "none":
        fields |= _DOUBLE_RULES
    return Rules(**fields)


def _differences(model: CardModel, game: GameVariant, rules: Rules) -> list[str]:
    """Describe each feature of a fitted game that its nearest `Rules` cannot express."""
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
    if game.on_21 == "wins" and not model.natural_stands:
        said.append("A natural may be hit, though a hit to 21 wins at once.")
    if game.charlie_waits:
        said.append(f"A hand of {game.charlie} cards must still stand in order to win.")
    return said


def _disagreements(found: Rules, given: Rules) -> list[str]:
    """List the fields in which two sets of rules differ, such as `decks is 1, not 6`.

    The penetration and whether a 21 may be hit are left out, since neither changes an exact EV.
    """
    ours, theirs = found.as_json(), given.as_json()
    names = [name for name in ours if name not in ("penetration", "stand_on_21")]
    return [f"{n} is {ours[n]}, not {theirs[n]}" for n in names if ours[n] != theirs[n]]
