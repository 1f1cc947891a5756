"""A card from the options of `play`. A counter's is read by `count`, so it means the same."""

import math
from pathlib import Path
from typing import Any

from holecard._util.errors import InputError
from holecard._util.parallel import Progress
from holecard._util.validation import check
from holecard.cli.options import RuleFlags
from holecard.counting.api import count
from holecard.counting.bets.betting import Betting, changed_betting
from holecard.counting.bets.money import usual_pace
from holecard.counting.card.saved import SavedCard
from holecard.counting.job import counter_in
from holecard.counting.measure import PERFECT
from holecard.counting.ranking.ranking import load_ranking
from holecard.counting.run import CountRun
from holecard.counting.setup import setup_lines
from holecard.game.actions import ACTIONS
from holecard.game.hands import card_name
from holecard.game.rules import OtherPlayers, Rules, table_terms
from holecard.practice.card import OwnCard, Ramp
from holecard.storage.manifest import kind_of
from holecard.storage.sources import Source, known_name, own_rules, strategy_under
from holecard.strategy.index_plays import Indices

_TO_FIND_A_RAMP, _FEW = 10_000_000, 1000  # Rounds. Only the card is wanted of them.
_OF_THE_TABLE = {"others", "rounds_per_hour"}

_LISTED = 24  # Indices shown before the first round.


def _seating(rules: Rules, others: int) -> str:
    return f"Rules: {rules}." + f" Other players: {others}." * bool(others)


def _flat_card(source: Source | None, name: str, rules: Rules, options: dict[str, Any]) -> OwnCard:
    others = check("others", options.get("others", 0), OtherPlayers)
    asked = Betting(rounds_per_hour=options.get("rounds_per_hour"))
    pace = asked.rounds_per_hour or usual_pace(others)
    if source is None:
        lines = [_seating(rules, others), "Advice is exact for your cards and a full shoe."]
        return OwnCard(rules, pace, others, lines=lines)
    lines = [_seating(rules, others), f"Play: {name}, with no count. Insurance: never."]
    return OwnCard(rules, pace, others, strategy_under(source, rules), lines=lines)


def _indices_line(indices: Indices) -> str:
    plays = [
        f"{row} v {card_name(upcard)} {ACTIONS[above]} from {count:+d}, else {ACTIONS[below]}"
        for row, upcard, count, above, below in indices.plays[:_LISTED]
    ]
    if rest := len(indices.plays) - len(plays):
        plays.append(f"and {rest} more, which `holecard indices` prints")
    return f"Indices: {'; '.join(plays)}."


def _counters_card(run: CountRun) -> OwnCard:
    player, betting, notes = run.player, run.betting, []
    steps = run.price.ramp
    rounded = not betting.min_bet and any(bet != round(bet, 2) for bet in steps.values())
    if rounded:  # It was found, and nobody bets 3.4721 units.
        run = run.reprice(ramp={step: round(bet) for step, bet in steps.items()}, risk="none")
        notes.append("That is the ramp that was found, in whole units.")
    if player.indices.plays:
        notes.append(_indices_line(player.indices))
    if left_out := player.habits.model_dump(exclude_defaults=True, exclude={"side_count"}):
        options = ", ".join(f"--{name.replace('_', '-')}" for name in left_out)
        notes.append(
            f"Not practised: this run's {options}. You play one spot through every shoe, "
            "and the cost is for that."
        )
    limits = (betting.min_bet, betting.max_bet or math.inf) if betting.min_bet else None
    return OwnCard(
        rules=run.rules,
        rounds_per_hour=run.price.rounds_per_hour,
        others=run.others,
        strategy=player.strategy,
        system=player.system,
        indices=player.indices,
        ramp=Ramp(run.price.ramp, limits, bool(player.habits.side_count), rounded),
        lines=[*setup_lines(run), *notes],
    )


def _check_human(run: CountRun) -> None:
    if run.of_agent or run.player.tracks_cards:
        raise InputError(
            "This player keeps no count and card that a person could. "
            "Give a run with a system, or --system and --indices."
        )


def _counted(
    source: Source, rules: Rules | None, options: dict[str, Any], progress: Progress
) -> CountRun:
    """A saved run keeps its ramp, unless the game, the system or the bets are changed."""
    bets = {name: options.pop(name) for name in Betting.model_fields if name in options}
    if not isinstance(source, CountRun) or rules or "system" in options:
        own = source.betting if isinstance(source, CountRun | SavedCard) else Betting()
        rounds = _FEW if changed_betting(own, bets).ramp else _TO_FIND_A_RAMP
        return count(source, rules, rounds=rounds, progress=progress, **options, **bets)
    run = source.reprice(**bets)
    if not options:
        return run
    return count(run, ramp=run.price.ramp, risk="none", rounds=_FEW, progress=progress, **options)


def _opened(name: str) -> Source:
    if known_name(name, (PERFECT,)):
        raise InputError("Nobody can play perfectly by heart. Give --system and --indices best.")
    is_ranking = not known_name(name) and kind_of(Path(name)) == "rank"
    source = load_ranking(Path(name)).best if is_ranking else counter_in(name)
    if isinstance(source, CountRun):
        _check_human(source)
    return source


def card_of(
    name: str | None, flags: RuleFlags, options: dict[str, Any], progress: Progress
) -> OwnCard:
    """`options` are those of `count` that were given. They override the table's in the rules."""
    source = None if name is None else _opened(name)
    own = own_rules(source or "basic")
    rules, terms = flags.over(own), table_terms(flags.rules)
    if isinstance(source, CountRun | SavedCard) or options.keys() - _OF_THE_TABLE:
        changed = rules if flags.given() else None
        return _counters_card(_counted(source or "basic", changed, terms | options, progress))
    return _flat_card(source, name or "", rules, terms | options)
