"""The benchmark's tasks, and the results of the built-in learners on them.

A task that has been published never changes: a different task gets a new version.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import model_validator

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.experiments.metrics import Metric, Standing, metric_of
from holecard.game.rules import Rules
from holecard.learners.registry import TRACKS
from holecard.learners.states import Observed
from holecard.report.blocks import Table
from holecard.storage.manifest import Stored

BASELINES = Path(__file__).with_name("built_in")  # It holds a JSON file of records for each task.


class Task(NamedTuple):
    """One fixed learning problem of the benchmark: its rules, observation and length of training.

    Attributes:
        name: Its name, with a version.
        about: A short description.
        games: One or more sets of rules. A new learner is trained on each, and a seed's result is
            the mean over them.
        observe: What the learner is shown: "total", "composition", "count" or "shoe".
        rounds: The number of training rounds in each game.
        seeds: The standard number of seeds. They count up from 0.
        counting: On a card-counting task, options such as the largest bet and the test's length.
    """

    name: str
    about: str
    games: tuple[Rules, ...]
    observe: Observed
    rounds: int
    seeds: int
    counting: dict[str, Any] | None = None

    @property
    def metric(self) -> Metric:
        """The measure by which this task ranks learners: regret, or SCORE with card counting."""
        return metric_of(self.games, self.counting)

    @property
    def budget(self) -> str:
        """The task's training rounds as text: `200,000`, or `6 × 100,000` if it has six games."""
        return f"{len(self.games)} × " * (len(self.games) > 1) + f"{self.rounds:,}"

    def describe(self) -> dict[str, Any]:
        """Return the task as JSON data."""
        return self._asdict() | {"games": [rules.as_json() for rules in self.games]}


# Every rule is spelled out, so that a change to a default or a preset cannot change a task.
_CASINO = Rules(
    decks=6,
    deck=(4, 4, 4, 4, 4, 4, 4, 4, 4, 16),
    penetration=0.75,
    dealer_stands_on=17,
    hit_soft_17=False,
    dealer_22_pushes=False,
    peek=True,
    double_on="any",
    double_after_split=True,
    double_after_hit=False,
    double_rescue=False,
    max_hands=4,
    resplit_aces=False,
    hit_split_aces=False,
    surrender="late",
    natural="casino",
    blackjack_pays=1.5,
    stand_on_21="always",
    charlie=0,
    player_21_wins=False,
    bonuses="none",
)
_CLASSIC = _CASINO.replace(
    decks="inf",
    peek=False,
    double_on="none",
    max_hands=1,
    surrender="none",
    natural="sab",
    stand_on_21="never",
)
_ONE_DECK = _CASINO.replace(decks=1, hit_soft_17=True, surrender="none")
_SPANISH = _CASINO.replace(
    deck=(4, 4, 4, 4, 4, 4, 4, 4, 4, 12),
    double_after_hit=True,
    double_rescue=True,
    resplit_aces=True,
    hit_split_aces=True,
    player_21_wins=True,
    bonuses="spanish",
)
_ODD = (
    _CASINO.replace(deck=(4, 4, 4, 4, 4, 4, 4, 4, 4, 0), hit_soft_17=True),
    _CASINO.replace(
        decks=4,
        deck=(2, 2, 2, 2, 2, 4, 4, 4, 4, 30),
        peek=False,
        blackjack_pays=1,
        dealer_22_pushes=True,
    ),
    _CASINO.replace(decks=2, deck=(6, 10, 10, 8, 6, 4, 2, 2, 2, 2), dealer_stands_on=16, charlie=5),
    _CASINO.replace(
        decks=8, deck=(2, 2, 2, 2, 2, 2, 20, 4, 4, 8), dealer_stands_on=15, surrender="early"
    ),
    _CASINO.replace(
        decks="inf",
        deck=(2, 2, 2, 4, 4, 8, 8, 8, 8, 6),
        dealer_stands_on=19,
        blackjack_pays=1.2,
        double_after_split=False,
    ),
    _CASINO.replace(
        decks=3,
        deck=(14, 2, 2, 2, 10, 10, 2, 2, 2, 6),
        dealer_stands_on=18,
        resplit_aces=True,
        hit_split_aces=True,
        player_21_wins=True,
    ),
)
_BETS = {"spread": 12, "test_rounds": 20_000_000}
_HI_LO = {"system": "-1,1,1,1,1,1,0,0,0,-1", "rounding": "floor", "deck_estimate": "exact"}

_TASKS = (
    Task("classic-v1", "Sutton and Barto's game: hit or stand", (_CLASSIC,), "total", 200_000, 10),
    Task("casino-v1", "Six decks: double, split, surrender", (_CASINO,), "total", 200_000, 10),
    Task("one-deck-v1", "One deck, by the cards held", (_ONE_DECK,), "composition", 200_000, 10),
    Task("spanish-v1", "Spanish 21", (_SPANISH,), "total", 200_000, 10),
    Task("odd-v1", "Six games with odd decks and rules", _ODD, "total", 100_000, 10),
    Task("count-v1", "Counting from Hi-Lo", (_CASINO,), "count", 10_000_000, 5, _HI_LO | _BETS),
    Task("shoe-v1", "Counting from the cards left", (_CASINO,), "shoe", 20_000_000, 5, _BETS),
)
TASKS = {task.name: task for task in _TASKS}

# The regrets, in bets, by which results are divided before they are pooled over tasks. Each is that
# of the best model-free learner in holecard 0.2.0. Like the tasks, they never change.
REFERENCE_REGRETS = {
    "classic-v1": 0.00137,
    "casino-v1": 0.00908,
    "one-deck-v1": 0.0253,
    "spanish-v1": 0.00746,
    "odd-v1": 0.00851,
}

Columns: TypeAlias = Sequence[tuple[Task, list[Standing]]]  # Tasks, with their ranked learners.


def read_tasks(names: str | Sequence[str]) -> list[Task]:
    """Return the benchmark tasks that a user names, in the benchmark's own order.

    Args:
        names: A list of names, or one string with commas or spaces between them. "all" means every
            task, and the version may be left out, as in "classic" for "classic-v1".
    """
    text = names if isinstance(names, str) else " ".join(names)
    wanted = set()
    for word in text.replace(",", " ").split() or [""]:
        given = word.lower().replace("_", "-")
        named = {name for name in TASKS if given in ("all", name, name.rpartition("-v")[0])}
        if not named:
            raise InputError(
                f"There is no task {short_repr(word)}. Use {', '.join(TASKS)} or all, or install "
                "a holecard that has it. Name learners before --tasks."
            )
        wanted |= named
    return [task for task in TASKS.values() if task.name in wanted]


def tasks_table() -> Table:
    """Return a table that describes each benchmark task, for `holecard benchmark --list`."""
    rows = [
        [task.name, task.about, task.observe, task.metric.name, task.budget, str(task.seeds)]
        for task in TASKS.values()
    ]
    return Table(["Task", "Game", "Observes", "Metric", "Rounds", "Seeds"], rows, 4)


class Record(Stored):
    """One learner's learning curves on one benchmark task, with a curve for each seed.

    Attributes:
        track: "model-free", or "knows-rules" if the learner is told how hands add up and are paid.
        rounds: The rounds played at each checkpoint.
        by_seed: [seed][checkpoint]: regret in bets, or SCORE.
        made_by: The versions and hashes of the code that made the runs.
    """

    track: str
    rounds: list[int]
    by_seed: list[list[float]]
    made_by: dict[str, Any]

    @model_validator(mode="after")
    def _check_shape(self) -> "Record":
        if {len(curve) for curve in self.by_seed} != {len(self.rounds)}:
            raise ValueError("a seed lacks some of its checkpoints")
        return self

    @property
    def finals(self) -> Array:
        """Each seed's result at the end of training: regret, or SCORE for a card counter.

        SCORE is a million times the square of the win rate over its standard deviation.
        """
        return np.array(self.by_seed)[:, -1]


Records: TypeAlias = dict[str, Record]  # By learner.


def baselines(task: str, seeds: int | None = None) -> Records:
    """Return the built-in learners' learning curves on a benchmark task, by the learner's name.

    The curves ship with the package. The result is empty if it has none for this task.

    Args:
        task: The task's full name, such as "classic-v1".
        seeds: The most seeds to keep for each learner. None keeps all.
    """
    path = BASELINES / f"{task}.json"
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {
        algo: Record(**fields | {"by_seed": fields["by_seed"][:seeds]})
        for algo, fields in stored.items()
    }


def standings_of(task: Task, ours: Records, built_in: Records) -> list[Standing]:
    """Rank the user's learners and the built-in ones together on one benchmark task.

    Learners are grouped by track ("model-free", then "knows-rules"), best first within each. To be
    fair, only the seeds that all of them have are used.

    Args:
        task: The task.
        ours: The learning curves of the learners that the user ran, by name.
        built_in: The curves that ship with the package, by name. `ours` overrides the same name.
    """
    records, metric, standings = built_in | ours, task.metric, []
    seeds = min((len(record.by_seed) for record in records.values()), default=0)
    for algo, record in records.items():
        final, by_seed = metric.interquartile_mean(record.finals[:seeds]), record.by_seed[:seeds]
        standings.append(
            Standing(algo, record.track, record.rounds, by_seed, final, built_in=algo not in ours)
        )
    return sorted(standings, key=lambda s: ([*TRACKS].index(s.track), metric.sign * s.final.value))
