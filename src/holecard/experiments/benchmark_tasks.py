"""The tasks. One that has been published never changes: a different task is a new version."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.experiments.measures import REGRET, SCORE, Measure
from holecard.game.rules import Rules
from holecard.learners.registry import LEARNERS
from holecard.learners.states import Observed


class Task(NamedTuple):
    name: str
    about: str
    games: tuple[Rules, ...]  # A new learner plays each, and a seed's figure is their mean.
    observe: Observed
    rounds: int  # In each game.
    seeds: int  # The standard result has the seeds from 0 up to this.
    counting: dict[str, Any] | None = None  # The options of a counter.

    @property
    def measure(self) -> Measure:
        return SCORE if self.counting else REGRET

    @property
    def widest(self) -> Rules:
        """The game that allows the worst figure."""
        return max(self.games, key=self.measure.limits)

    def describe(self) -> dict[str, Any]:
        return self._asdict() | {"games": [rules.as_json() for rules in self.games]}


# Every rule is spelled out, so that no default or preset can move a task.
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


def _family(name: str) -> str:
    return re.sub(r"-?v\d+$", "", name)


def _named(given: str) -> list[str]:
    """A name may go without its version for as long as it has only one."""
    name = given.lower().replace("_", "-")
    versions = [known for known in TASKS if _family(known) == _family(name)]
    if name == "all":
        return list(TASKS)
    if name in TASKS:
        return [name]
    if len(versions) == 1 and name == _family(name):
        return versions
    if versions:
        raise InputError(
            f"This holecard has no task {short_repr(given)}. Use {' or '.join(versions)}, or install "
            "a holecard that has that version."
        )
    if name.partition(":")[0] in LEARNERS or ".py" in name:
        raise InputError(
            f"{short_repr(given)} is a learner, not a task. Name learners before --tasks."
        )
    raise InputError(f"There is no task {short_repr(given)}. Use {', '.join(TASKS)} or all.")


def read_tasks(names: str | Sequence[str]) -> list[Task]:
    """Each once, in the benchmark's own order."""
    text = names if isinstance(names, str) else " ".join(names)
    wanted = {name for word in text.replace(",", " ").split() for name in _named(word)}
    if not wanted:
        raise InputError(f"No task is named. Use {', '.join(TASKS)} or all.")
    return [task for task in TASKS.values() if task.name in wanted]
