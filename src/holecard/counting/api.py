"""What a counter wins."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from holecard.counting.ramp import Betting
from holecard.counting.read_indices import WELL_KNOWN, read_indices
from holecard.counting.run import (
    FEWEST_ROUNDS,
    TEST_ROUNDS,
    CountingPlayer,
    CountRun,
    changed_betting,
    measure,
)
from holecard.counting.saved import count_request, load_count, write_count
from holecard.game.count import System, check_countable, read_system
from holecard.game.rules import Others, read_rules
from holecard.runs.folder import Folder
from holecard.runs.keeping import kept
from holecard.runs.sources import Stored, open_source, own_rules, strategy_under
from holecard.support.checks import Rounds, Seed, Workers, checked, given
from holecard.support.errors import InputError, Interrupted
from holecard.support.threads import Progress, quietly

CountRounds = Annotated[Rounds, Field(ge=FEWEST_ROUNDS)]


def changed_system(own: System, system: Any, rounding: Any, deck_estimate: Any) -> System:
    fields = dict(own if system is None else read_system(system))
    changed = System(**fields | given({"rounding": rounding, "deck_estimate": deck_estimate}))
    if system is not None and not any(changed.tags):
        raise InputError("Tags that are all 0 count nothing. Give a system such as hi-lo.")
    return changed


@checked
def count(
    strategy: Any = "basic",
    rules: Any = None,
    *,
    system: Any = None,
    indices: str | Path | None = None,
    rounding: Any = None,
    deck_estimate: Any = None,
    others: Others | None = None,
    rounds: CountRounds | None = None,
    seed: Seed | None = None,
    spread: Any = None,
    ramp: Any = None,
    sit_out_below: Any = None,
    bankroll: Any = None,
    workers: Workers | None = None,
    out: Path | None = None,
    force: bool = False,
    progress: Progress = quietly,
) -> CountRun:
    """Play a counting system and price it: `win_rate`, `score`, `n0`, `risk_of_ruin`, `table`.

    A counting run, or its folder, brings its rules, system, indices and bets. If nothing but the
    betting is changed it is repriced without playing. docs/counting.md explains the options.
    """
    source = open_source(strategy)
    if isinstance(source, Stored) and source.kind == "count":
        source = load_count(source.folder)
    saved = source if isinstance(source, CountRun) else None
    changes = {"spread": spread, "ramp": ramp, "sit_out_below": sit_out_below, "bankroll": bankroll}
    betting = changed_betting(saved.betting if saved else Betting(), changes)
    counted = system, indices, rounding, deck_estimate
    if saved and all(option is None for option in (*counted, rules, others, rounds, seed)):
        folder = Folder(out, "count", count_request(saved.request, betting), force) if out else None
        return kept(lambda: replace(saved, betting=betting), write_count, folder)

    rules = own_rules(source) if rules is None else read_rules(rules)
    check_countable(rules)
    player = saved.player if saved else CountingPlayer(strategy_under(source, rules), System())
    if player.linear and any(option is not None for option in counted):
        raise InputError("A player learned from the shoe has no system or indices to change.")
    player = player._replace(system=changed_system(player.system, system, rounding, deck_estimate))
    if indices is not None:
        path = WELL_KNOWN if indices == "well-known" else Path(indices)
        player = player._replace(indices=read_indices(path))
    if others is None:
        others = saved.request.get("others", 0) if saved else 0
    tables = b"".join(map(bytes, (player.strategy.probabilities, *(player.linear or ()))))
    rounds, seed = rounds or TEST_ROUNDS, seed or 0
    request = {
        "rules": rules.model_dump(mode="json"),
        "strategy": hashlib.sha256(tables).hexdigest(),
        "system": player.system.model_dump(mode="json"),
        "indices": player.indices.rows(),
    } | {"others": others, "rounds": rounds, "seed": seed}
    folder = Folder(out, "count", count_request(request, betting), force) if out else None

    def work() -> CountRun:
        results = measure(player, rules, others, rounds, seed, workers, progress)
        run = CountRun(request, rules, player, betting, *results)
        if run.interrupted:
            raise Interrupted(run)
        return run

    return kept(work, write_count, folder)
