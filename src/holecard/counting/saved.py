"""A counting run to files and back."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from holecard._util.compiled import Array
from holecard._util.files import as_csv
from holecard._util.validation import Real, check, without_none
from holecard.counting.bets.betting import Betting
from holecard.counting.bets.own import OwnBets
from holecard.counting.indices.saved import index_origin, saved_indices
from holecard.counting.learned.linear import WEIGHTS, LinearPlayer
from holecard.counting.measure import PERFECT, CountingPlayer
from holecard.counting.perfect.measure import Batches
from holecard.counting.run import CountRun
from holecard.game.actions import ACTIONS, SURRENDER
from holecard.game.count import COUNTS, System
from holecard.game.house import house_of
from holecard.game.rules import OtherPlayers, Rules
from holecard.game.situations import BASE_SITUATIONS, HAND, MASK, SITUATION_COUNTS
from holecard.simulation.accumulators import RunningSums, new_accumulator, upgrade_accumulator
from holecard.simulation.habits import Habits
from holecard.storage.folder import Folder
from holecard.storage.manifest import (
    ARRAYS,
    Files,
    as_npz,
    checked_array,
    read_arrays,
    read_manifest,
    reporting_damage,
)
from holecard.storage.sources import NAMES
from holecard.strategy.cells import TOTAL_ROW, Row
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

_Codes = Annotated[
    tuple[Annotated[str, Field(pattern="(?i)^[SHDRPN]*$")], ...],
    Field(min_length=10, max_length=10),
]


def count_results(run: CountRun) -> dict[str, Any]:
    """The figures, and everything that they were worked out from."""
    price, player = run.price, run.player
    worse, better = price.interval
    name = "chart" if isinstance(player.origin, Chart) else player.origin
    results = asdict(price) | {
        "table": [row._asdict() for row in price.table],
        "score_interval": [worse.score, better.score],
        "n0_interval": [better.n0, worse.n0],
        "risk_of_ruin_interval": [better.risk_of_ruin, worse.risk_of_ruin],
        "per_hour_interval": [end.win_rate * price.rounds_per_hour for end in (worse, better)],
        "trip_risk_interval": price.trip_risk_interval,
        "seconds": run.seconds,
        "interrupted": run.interrupted,
        "pilot_rounds": run.pilot_rounds,
        "flattered": run.flattered,
        "rules": run.rules.as_json(),
        "others": run.others,
        **player.habits.model_dump(),
        "strategy": PERFECT if player.perfect else name,
        "system": None if player.perfect else player.system.model_dump(),
        "tags": None if player.perfect else player.system.by_card,
        "indices": player.indices.rows(),
        "index_origin": index_origin(player.indices),
        "betting": run.betting.as_json(),
    }
    if own := run.own:
        results["strategy"] = "agent"
        results |= {"without_luck": own.without_luck, "missing_states": own.missing_states}
    return results


def write_count(run: CountRun, folder: Folder) -> None:
    from holecard.counting.page import count_page

    player, table = run.player, run.price.table
    arrays = without_none(
        {
            "sums": run.ledger.sums,
            "books": None if run.ledger.plain else run.ledger.books,
            "pilot": run.pilot and run.pilot.books,
            "effects": run.effects,
        }
    )
    if player.linear:
        arrays |= player.linear._asdict()
    if own := run.own:
        arrays |= {"staked": own.ledger.books, "staked_pilot": own.pilot.books, "bets": own.sums}
    files: Files = {
        ARRAYS: as_npz(player.strategy, **arrays),
        "chart.csv": chart_of(player.strategy, run.rules).to_csv(),
        "table.csv": as_csv(table[0]._fields, table),
        "ramp.csv": as_csv(["true_count", "bet"], run.price.ramp.items()),
        "report.html": count_page(run),
    }
    if run.own:  # An agent follows neither.
        del files["chart.csv"], files["ramp.csv"]
    if player.indices.rows():
        files["indices.csv"] = player.indices.to_csv()
    results = count_results(run)
    if isinstance(player.origin, Chart):
        results["chart"] = [[*row, codes] for row, codes in player.origin.cells.items()]
    if run.learned:  # Its rounds are those of the test, not of the learning.
        results["length"] = run.seconds
    folder.write(results, files)


def _origin(saved: dict[str, Any]) -> str | Chart | None:
    if "chart" in saved:
        rows = check("chart", saved["chart"], list[tuple[str, int, int, _Codes]])
        return Chart({Row(kind, value, cards): codes for kind, value, cards, codes in rows})
    name = saved.get("strategy")
    return name if name in NAMES else None


def _ledger(arrays: dict[str, Array], name: str, perfect: bool) -> RunningSums:
    """Format 1 has only the sums of real winnings."""
    if name == "sums":
        ledger = RunningSums.from_reward_sums(checked_array(arrays, name, (len(COUNTS), 3)))
    else:
        books = checked_array(
            {name: upgrade_accumulator(arrays[name])}, name, new_accumulator().shape
        )
        ledger = (Batches if perfect else RunningSums)(books)
    rounds, _, squares = ledger.sums.T
    if min(rounds.min(), squares.min()) < 0 or not ledger.rounds:
        raise ValueError("it holds no rounds")
    return ledger


def _format_1_states(rules: Rules) -> Array:
    """They were not saved: a state was a total and an upcard, and whether the peek was to come."""
    before_peek = MASK[:BASE_SITUATIONS, SURRENDER, None] & house_of(rules).peek_waits
    return (TOTAL_ROW[HAND[:BASE_SITUATIONS], None] + 28 * before_peek) * 10 + np.arange(10)


def _linear(arrays: dict[str, Array], rules: Rules) -> LinearPlayer:
    states = len(arrays["weights"])
    state_of = arrays["state_of"] if "state_of" in arrays else _format_1_states(rules)
    shapes = [
        (situations, 10) for situations in SITUATION_COUNTS
    ]  # It may have learned in another game.
    if state_of.shape not in shapes or not np.isin(state_of, range(states)).all():
        raise ValueError(f"`state_of` in {ARRAYS} is not valid")
    return LinearPlayer(
        np.ascontiguousarray(state_of, np.int32),
        checked_array(arrays, "weights", (states, len(ACTIONS), WEIGHTS)),
        checked_array(arrays, "mean_square", (states, len(ACTIONS))),
        checked_array(arrays, "insurance", (WEIGHTS,)),
        checked_array(arrays, "edge", (WEIGHTS,)),
        checked_array(arrays, "caution", COUNTS.shape),
    )


def _own_bets(saved: dict[str, Any], arrays: dict[str, Array]) -> OwnBets:
    return OwnBets(
        _ledger(arrays, "staked", perfect=False),
        _ledger(arrays, "staked_pilot", perfect=False),
        checked_array(arrays, "bets", COUNTS.shape),
        bool(saved["without_luck"]),
        int(saved["missing_states"]),
    )


def _unpack_count(saved: dict[str, Any], arrays: dict[str, Array]) -> CountRun:
    request = saved["request"]
    rules = Rules(**request["rules"])
    linear = effects = None
    if "weights" in arrays:
        linear = _linear(arrays, rules)
        effects = checked_array(arrays, "effects", (2, 10)) if "effects" in arrays else None
    indices = saved_indices(saved["indices"], saved.get("index_origin"))
    strategy = Strategy(arrays["probabilities"])
    check("others", request.get("others", 0), OtherPlayers)
    perfect = request.get("strategy") == PERFECT
    system = System() if perfect else System(**saved["system"])
    habits = Habits(**request.get("habits", {}))
    return CountRun(
        request=request,
        rules=rules,
        player=CountingPlayer(strategy, system, indices, linear, _origin(saved), perfect, habits),
        betting=Betting(**saved["betting"]),
        ledger=_ledger(arrays, "books" if "books" in arrays else "sums", perfect),
        pilot=_ledger(arrays, "pilot", perfect) if "pilot" in arrays else None,
        seconds=check("seconds", saved["seconds"], Real),
        interrupted=bool(saved["interrupted"]),
        effects=effects,
        made_by=saved["made_by"],
        own=_own_bets(saved, arrays) if "agent" in request else None,
    )


def count_request(request: dict[str, Any], betting: Betting) -> dict[str, Any]:
    return request | {"betting": betting.as_json()}


def load_count(folder: Path) -> CountRun:
    saved = read_manifest(folder)
    with reporting_damage(folder):
        return _unpack_count(saved, read_arrays(folder))
