"""Load saved card counters from disk, to show their results or to simulate them again.

The folders come from `count` (one simulated counter), `rank` (a comparison of several) and
`indices` (a counter's reference card).

Each folder's JSON manifest is read through a schema, which also accepts what older releases wrote.
"""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from holecard._util.compiled import Array
from holecard.counting.betting import (
    Betting,
    Count,
    Pace,
)
from holecard.counting.indices import saved_indices
from holecard.counting.linear import WEIGHTS, LinearPlayer
from holecard.counting.perfect import BatchSums
from holecard.counting.player import PERFECT, CountingPlayer
from holecard.counting.pricing import (
    AgentBets,
)
from holecard.counting.ranking import Ranking, subfolder_names
from holecard.counting.run import CountRun
from holecard.game.actions import ACTIONS, SURRENDER
from holecard.game.count import COUNTS, LOWEST, System
from holecard.game.house import house_of
from holecard.game.rules import OtherPlayers, Rules
from holecard.game.situations import BASE_SITUATIONS, HAND, MASK, SITUATION_COUNTS
from holecard.readers.ramps import Bet
from holecard.readers.reader import read_chart
from holecard.simulation.accumulators import RunningSums, new_accumulator, upgrade_accumulator
from holecard.simulation.habits import NO_HABITS, Habits
from holecard.storage.manifest import (
    ARRAYS,
    Header,
    Stored,
    checked_array,
    damaged,
    kind_of,
    load_stored,
    read_arrays,
    reporting_damage,
)
from holecard.storage.sources import NAMES, Source, known_name, open_source, strategy_under
from holecard.strategy.cells import TOTAL_ROW, Row
from holecard.strategy.chart import Chart
from holecard.strategy.index_plays import INDEX_COLUMNS
from holecard.strategy.strategy import Strategy


def saved_kind(given: object) -> str | None:
    """Return the command, such as "count" or "rank", that saved the folder at the path `given`.

    The result is None if `given` is anything but the path of a saved folder. A built-in strategy's
    name, such as "basic", is never taken for a path.
    """
    is_path = isinstance(given, str | Path) and not known_name(given, (*NAMES, PERFECT))
    return kind_of(Path(str(given))) if is_path else None


def open_counter(given: Any) -> Source:
    """Turn the `strategy` argument of `count` into an object, loading its file or folder if any.

    Args:
        given: A name, a path, or an object such as a chart, a run or a ranking.

    Returns:
        A `CountRun` for a counting run, or for a ranking, which stands for its best run. A
        `SavedCard` for a folder that `indices` wrote. Otherwise a strategy that has no counting
        system: a name such as "basic" or "perfect", a chart, or what was read from a file.
    """
    match saved_kind(given):
        case "count":
            return load_count(Path(given))
        case "rank":
            return load_ranking(Path(given)).best
        case "indices":
            return load_card(Path(given))
    return given.best if isinstance(given, Ranking) else open_source(given, also=(PERFECT,))


# A run, as `count.write_count` saves it.


class _StoredRequest(Stored):
    """The schema of the settings in a saved counting run's JSON, such as the rules and the table.

    Only the settings that are needed to load the run are declared.
    """

    rules: Rules
    others: OtherPlayers = 0
    habits: Habits = NO_HABITS
    strategy: str | None = None  # A digest, or "perfect".
    agent: str | None = None


class _StoredRow(Stored):
    true_count: Count
    bet: Bet


_ChartCodes = Annotated[
    tuple[Annotated[str, Field(pattern="(?i)^[SHDRPN]*$")], ...],
    Field(min_length=10, max_length=10),
]


class _StoredCount(Header):
    """The schema of the JSON manifest in a counting run's folder: its settings and its results.

    Fields have defaults where an older release, such as 0.1.0, did not write them.
    """

    request: dict[str, Any]
    system: System | None
    betting: Betting
    indices: list[list[Any]]
    table: Annotated[list[_StoredRow], Field(min_length=1)]
    seconds: float
    interrupted: bool
    index_origin: dict[str, Any] | None = None
    strategy: str | None = None
    chart: list[tuple[str, int, int, _ChartCodes]] | None = None
    ramp: dict[Count, Bet] | None = None
    rounds_per_hour: Pace | None = None
    notes: tuple[str, ...] = ()
    without_luck: bool = False  # Whether an agent's results have variance reduction.
    missing_states: int = 0

    @property
    def origin(self) -> str | Chart | None:
        if self.chart:
            return Chart({Row(kind, total, cards): row for kind, total, cards, row in self.chart})
        return self.strategy if self.strategy in NAMES else None

    def as_saved(self, others: int) -> dict[str, Any]:
        """Return the bet ramp and the rounds an hour with which the saved results were computed.

        They override the betting options of the loaded run, so that it shows the same numbers even
        if the defaults or the ramp search have changed since.

        Args:
            others: The number of other players. It is used to estimate the rounds an hour for an
                old run that did not record them.
        """
        in_table = {LOWEST: self.table[0].bet} | {row.true_count: row.bet for row in self.table}
        first_pace = 420 / (others + 2)  # What 0.2.0 assumed for a folder of 0.1.0.
        return {
            "ramp": self.betting.ramp or self.ramp or in_table,
            "rounds_per_hour": self.rounds_per_hour or first_pace,
        }


def load_count(folder: Path) -> CountRun:
    """Open a counting run's folder, with the results that it had when it was saved."""
    stored = load_stored(folder, _StoredCount)
    with reporting_damage(folder):
        request, arrays = _StoredRequest.model_validate(stored.request), read_arrays(folder)
        perfect = request.strategy == PERFECT

        def sums(name: str) -> RunningSums:
            return _load_sums(arrays, name, BatchSums if perfect else RunningSums)

        player = CountingPlayer(
            Strategy(arrays["probabilities"]),
            stored.system or System(),
            saved_indices(stored.indices, stored.index_origin),
            _load_linear(arrays, request.rules) if "weights" in arrays else None,
            stored.origin,
            perfect,
            request.habits,
            stored.notes,
        )
        agent_bets = None
        if request.agent:
            staked = (
                sums("staked"),
                sums("staked_pilot"),
                checked_array(arrays, "bets", COUNTS.shape),
            )
            agent_bets = AgentBets(*staked, stored.without_luck, stored.missing_states)
        return CountRun(
            request=stored.request,
            rules=request.rules,
            player=player,
            betting=stored.betting,
            # "books" is the stored name of the whole accumulator. Release 0.1.0 saved only "sums".
            sample=sums("books" if "books" in arrays else "sums"),
            pilot=sums("pilot") if "pilot" in arrays else None,
            seconds=stored.seconds,
            interrupted=stored.interrupted,
            effects=checked_array(arrays, "effects", (2, 10)) if "effects" in arrays else None,
            agent_bets=agent_bets,
            made_by=stored.made_by,
            as_saved=stored.as_saved(request.others),
        )


def _load_sums(arrays: dict[str, Array], name: str, kind: type[RunningSums]) -> RunningSums:
    if name == "sums":  # Release 0.1.0 saved no control variates.
        loaded = RunningSums.from_reward_sums(checked_array(arrays, name, (len(COUNTS), 3)))
    else:
        upgraded = {name: upgrade_accumulator(arrays[name])}
        loaded = kind(checked_array(upgraded, name, new_accumulator().shape))
    rounds, _, squares = loaded.sums.T
    if min(rounds.min(), squares.min()) < 0 or not loaded.rounds:
        raise ValueError("it holds no rounds")
    return loaded


def _load_linear(arrays: dict[str, Array], rules: Rules) -> LinearPlayer:
    states, state_of = len(arrays["weights"]), arrays.get("state_of")
    if state_of is None:  # In 0.1.0 a state was a total, an upcard and whether a peek was due.
        before_peek = MASK[:BASE_SITUATIONS, SURRENDER, None] & house_of(rules).peek_waits
        state_of = (TOTAL_ROW[HAND[:BASE_SITUATIONS], None] + 28 * before_peek) * 10 + np.arange(10)
    shapes = [(count, 10) for count in SITUATION_COUNTS]  # It may have learned in another game.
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


# A ranking, as `ranking.write_ranking` saves it.


class _StoredRanked(Stored):
    name: str


class _StoredRanking(Stored):
    request: dict[str, Any]
    results: list[_StoredRanked]
    interrupted: bool


def load_ranking(folder: Path) -> Ranking:
    """Load a saved comparison of card counters, with those of its runs that were finished."""
    stored = load_stored(folder, _StoredRanking)
    done = {row.name for row in stored.results}
    subfolders = subfolder_names(stored.request).items()
    runs = {name: load_count(folder / subfolder) for name, subfolder in subfolders if name in done}
    if not runs:
        raise damaged(folder, "it holds no runs")
    return Ranking(stored.request, runs, stored.interrupted)


# A counter's card, as `card.write_card` saves it.


class SavedCard(NamedTuple):
    """A counter loaded from a folder that `indices` wrote, which `count` can then simulate.

    "Card" means the counter's card: the sheet of counting system and index plays to memorise.

    Attributes:
        rules: The game that the card was made for.
        player: The strategy, the counting system and the index plays.
        betting: The betting options.
        others: The number of other players at the table.
    """

    rules: Rules
    player: CountingPlayer
    betting: Betting
    others: int

    @property
    def strategy(self) -> Strategy:
        """The counter's base strategy: how it plays a hand when no index play overrides it."""
        return self.player.strategy


class _StoredCardRequest(_StoredRequest):
    system: System
    betting: Betting
    run: _StoredRequest | None


class _StoredCard(Stored):
    request: _StoredCardRequest
    basic: bool
    indices: list[dict[str, Any]]
    index_origin: dict[str, Any]


def load_card(folder: Path) -> SavedCard:
    """Load a counter's rules, strategy, system, index plays and bets from a saved reference card.

    `folder` is one that `holecard.indices` wrote.
    """
    stored = load_stored(folder, _StoredCard)
    request = stored.request
    with reporting_damage(folder):
        origin = "basic" if stored.basic else read_chart(folder / "chart.csv")
        rows = [[row[column] for column in INDEX_COLUMNS] for row in stored.indices]
        indices = saved_indices(rows, stored.index_origin)
    strategy = strategy_under(origin, request.rules)
    player = CountingPlayer(strategy, request.system, indices, origin=origin, habits=request.habits)
    return SavedCard(request.rules, player, request.betting, (request.run or request).others)
