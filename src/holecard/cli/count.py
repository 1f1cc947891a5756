"""The `holecard count` command, which measures a card counter's results or ranks several."""

import shlex
from pathlib import Path

from holecard.cli.options import (
    RULES_HELP,
    Force,
    Json,
    Options,
    Out,
    Workers,
    flags_of,
    with_flags,
)
from holecard.cli.output import run_with_progress, show
from holecard.counting.betting import Betting
from holecard.counting.count import CountOptions
from holecard.counting.count import count as count_one
from holecard.counting.loading import saved_kind
from holecard.counting.rank import rank
from holecard.game.count import SYSTEMS
from holecard.game.rules import PRESETS, Rules
from holecard.report.terminal import print_text
from holecard.simulation.habits import Habits
from holecard.storage.folder import new_path
from holecard.storage.sources import known_name


@with_flags(
    counting=flags_of(CountOptions, "Counting", repeatable=["system"]),
    betting=flags_of(Betting, "Bets and money"),
    habits=flags_of(Habits, "At the table"),
    rules=flags_of(Rules, "Rules", repeatable=["rules"], rules=RULES_HELP),
)
def count(
    *strategy: str,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: Options,
    betting: Options,
    habits: Options,
    rules: Options,
) -> int:
    """Simulate a card counter, and report its best bets, its win rate and its risk of ruin.

    It also reports SCORE, the usual measure of a counter's winnings for the risk taken. Given
    several strategies, sets of rules or counting systems, it measures each and ranks them.

    Args:
        strategy: How hands are played: a chart file, a saved run's folder or a name. Default:
            basic. The name perfect plays and bets by the exact EV of the cards left. If you give a
            saved counting run and change only bets or money, its rounds are reused and none is
            played.
    """
    options = counting | betting | habits | rules
    games, systems = options.pop("rules", []), options.pop("system", [])
    strategies = []
    for word in strategy:  # In `--system hi-lo ko`, the parser leaves ko among the arguments.
        is_name = not Path(word).exists()
        if word.lower().endswith(".toml") or (is_name and known_name(word, tuple(PRESETS))):
            games.append(word)
        elif is_name and known_name(word, tuple(SYSTEMS)):
            systems.append(word)
        else:
            strategies.append(word)
    choices = strategies or ["basic"], games or [None], systems or [None]
    (first, *_), (game, *_), (system, *_) = choices
    is_ranking = max(map(len, choices)) > 1 or saved_kind(first) == "rank"

    options |= {"workers": workers, "out": out or new_path("count"), "force": force}
    if is_ranking:
        outcome = run_with_progress("Counting", rank, *choices, **options)
    else:
        outcome = run_with_progress("Counting", count_one, first, game, system=system, **options)
    show(outcome.result, json, out=outcome.folder)
    if is_ranking and outcome.folder and not json:
        print_text(f"The first one's card: holecard indices {shlex.quote(str(outcome.folder))}")
    return outcome.status
