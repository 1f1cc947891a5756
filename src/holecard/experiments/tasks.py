"""The benchmark's tasks, and the results of the built-in learners on them.

A task that has been published never changes: a different task gets a new version.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import model_validator

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard._util.intervals import Interval
from holecard._util.validation import check
from holecard.experiments.metrics import Metric
from holecard.game.rules import Rules
from holecard.learners.registry import LEARNERS, TRACKS
from holecard.learners.states import Observed
from holecard.report.blocks import Table
from holecard.storage.manifest import Stored

BASELINES = Path(__file__).with_name("built_in")  # It holds a JSON file of records for each task.


class Task(NamedTuple):
    """A task of the benchmark.

    Attributes:
        name: Its name, with a version.
        about: A short description.
        games: A new learner plays each game, and a seed's figure is the mean over the games.
        observe: What the learner is shown.
        rounds: The budget in each game.
        seeds: The standard number of seeds. They count up from 0.
        counting: The counter's options, if the task has counting.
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
        """What learners are ranked by."""
        return Metric.of_games(self.games, bool(self.counting))

    @property
    def budget(self) -> str:
        """The rounds as text, such as `6 × 100,000`."""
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


def _unversioned(name: str) -> str:
    return re.sub(r"-?v\d+$", "", name)


def _tasks_named(given: str) -> list[str]:
    """Return the full names that a word stands for. A sole version may be left out."""
    name = given.lower().replace("_", "-")
    versions = [known for known in TASKS if _unversioned(known) == _unversioned(name)]
    if name == "all":
        return list(TASKS)
    if name in TASKS:
        return [name]
    if len(versions) == 1 and name == _unversioned(name):
        return versions
    if versions:
        raise InputError(
            f"This holecard has no task {short_repr(given)}. Use {' or '.join(versions)}, "
            "or install a holecard that has that version."
        )
    if name.partition(":")[0] in LEARNERS or ".py" in name:
        raise InputError(
            f"{short_repr(given)} is a learner, not a task. Name learners before --tasks."
        )
    raise InputError(f"There is no task {short_repr(given)}. Use {', '.join(TASKS)} or all.")


def read_tasks(names: str | Sequence[str]) -> list[Task]:
    """Return the tasks that a user names, each once and in the benchmark's own order."""
    text = names if isinstance(names, str) else " ".join(names)
    wanted = {name for word in text.replace(",", " ").split() for name in _tasks_named(word)}
    if not wanted:
        raise InputError(f"No task is named. Use {', '.join(TASKS)} or all.")
    return [task for task in TASKS.values() if task.name in wanted]


def tasks_table() -> Table:
    """Return the table that `holecard benchmark --list` prints."""
    rows = [
        [task.name, task.about, task.observe, task.metric.name, task.budget, str(task.seeds)]
        for task in TASKS.values()
    ]
    return Table(["Task", "Game", "Observes", "Figure", "Rounds", "Seeds"], rows, 4)


class Record(Stored):
    """One learner's curves on one task.

    Attributes:
        track: The learner's track.
        rounds: The rounds played at each checkpoint.
        by_seed: [seed][checkpoint]: regret in bets, or SCORE.
        made_by: The code that made it.
    """

    track: str
    rounds: list[int]
    by_seed: list[list[float]]
    made_by: dict[str, Any]

    @model_validator(mode="after")
    def _check_shape(self) -> "Record":
        if {len(curve) for curve in self.by_seed} != {len(self.rounds)}:
            raise ValueError("a seed lacks some of its figures")
        return self

    @property
    def finals(self) -> Array:
        """The last figure of each seed."""
        return np.array(self.by_seed)[:, -1]

    def first(self, seeds: int) -> "Record":
        """Return the record with no more than this many seeds."""
        return self.model_copy(update={"by_seed": self.by_seed[:seeds]})


Records: TypeAlias = dict[str, Record]  # By learner.


def baselines(task: str) -> Records:
    """Return the built-in learners' records on a task, which ship with the package."""
    path = BASELINES / f"{task}.json"
    return check("records", json.loads(path.read_bytes()), Records) if path.exists() else {}


class Standing(NamedTuple):
    """A learner's place on a task. `built_in` says that its record came with the package."""

    algo: str
    built_in: bool
    record: Record
    figure: Interval


def standings_of(task: Task, ours: Records, built_in: Records) -> list[Standing]:
    """Rank learners within each track, on the seeds that all of them have."""
    records, metric = built_in | ours, task.metric
    seeds = min((len(record.by_seed) for record in records.values()), default=0)
    records = {algo: record.first(seeds) for algo, record in records.items()}
    standings = [
        Standing(algo, algo not in ours, record, metric.interquartile_mean(record.finals))
        for algo, record in records.items()
    ]
    order = list(TRACKS)
    return sorted(
        standings, key=lambda s: (order.index(s.record.track), metric.sign * s.figure.value)
    )
