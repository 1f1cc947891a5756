"""Pérez-Uribe and Sanchez (1998). Figures are percent of games won while learning."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import proportion_interval
from holecard._util.parallel import Progress
from holecard.exact.dealer import dealer_outcomes
from holecard.exact.solution import solution_of
from holecard.game.actions import ONLY_STAND
from holecard.game.hands import BUST, DECK, NEXT, SIZE
from holecard.game.house import house_of
from holecard.published.perez_uribe_games import (
    FIXED,
    POLICY_GRADIENT,
    Q_LEARNING,
    RULES,
    STATE,
    STATES,
    Setup,
    Trials,
    play,
)
from holecard.published.results import (
    Finding,
    Reproduction,
    exact,
    measured,
    over_seeds,
)

SEEDS = 100
_STATE = np.arange(STATES)
_SOFT = _STATE > 21
STRATEGIES = {  # The chance of hitting in each state.
    "dealer": ("Hit below 17", 1.0 * (_STATE - 10 * _SOFT < 17)),
    "hold": ("Always stand", np.zeros(STATES)),
    "random": ("Hit or stand on a coin", np.full(STATES, 0.5)),
}
SUMMARY = 1.0 * ((_STATE < 11) | _SOFT)  # The paper's account of what it learned.
PUBLISHED = {  # Mean, best trial, worst trial.
    "dealer": (40.7, 57, 25),
    "hold": (38.3, 51, 24),
    "random": (31.5, 46, 18),
    "sarsa-0.01": (41.9, 56, 26),
    "sarsa-0.1": (39.9, 54, 26),
    "sarsa-decay": (40.9, 53, 26),
}
LEARNERS = {
    "sarsa-0.01": ("SARSA, ε 0.01", Setup()),
    "sarsa-0.1": ("SARSA, ε 0.1", Setup(epsilon=0.1)),
    "sarsa-decay": ("SARSA, ε 0.1 × 0.99 a trial", Setup(epsilon=0.1, decay=0.99)),
    "sarsa-0.1-other": (
        "SARSA, ε 0.1, exploring takes the other action",
        Setup(epsilon=0.1, other_action=True),
    ),
    "q-learning-0.01": ("Q-learning, ε 0.01", Setup(Q_LEARNING)),
    "q-learning-0.1": ("Q-learning, ε 0.1", Setup(Q_LEARNING, 0.1)),
    "q-learning-decay": ("Q-learning, ε 0.1 × 0.99 a trial", Setup(Q_LEARNING, 0.1, 0.99)),
    "sarsa-hidden": ("SARSA, ε 0.01, 16 hidden units", Setup(hidden=16)),
    "q-learning-hidden": ("Q-learning, ε 0.01, 16 hidden units", Setup(Q_LEARNING, hidden=16)),
}
PROBABILISTIC = {
    "not-lost": ("SARSA, ε 0.1", Setup(epsilon=0.1, ties_lose=False)),
    "policy-gradient-not-lost": (
        "Softmax policy gradient",
        Setup(POLICY_GRADIENT, ties_lose=False),
    ),
}
TABLES = {
    f"{game}-{sight}": Setup(seats=2, watching=sight == "watching", contest=game == "contest")
    for game in ("table", "contest")
    for sight in ("blind", "watching")
}


def wins(hits: Array | None = None, sees_upcard: bool = False) -> tuple[float, Array]:
    """The exact percent of games won by `hits[state]` or, without it, the most that can be won.

    Also the chance of hitting, by state. The solver maximises money, in which a tie is no loss.
    """
    house, card = house_of(RULES), DECK / 52
    value = (house.paid() > 0) @ dealer_outcomes(DECK[None], False, house)[0].T
    value, chosen = value if sees_upcard else value.sum(axis=1, keepdims=True), np.zeros(STATES)
    for size in range(20, 1, -1):
        hands = np.flatnonzero(
            (size == SIZE[:BUST]) & (house.offered()[:BUST] != ONLY_STAND).any(axis=1)
        )
        gain = np.einsum("hcu,c->hu", value[NEXT[hands, 1:]], card) - value[hands]
        chance = gain > 0 if hits is None else hits[STATE[hands], None]
        value[hands] += chance * gain
        chosen[STATE[hands]] = chance.mean(axis=1)
    return float(100 * card @ value[NEXT[1:11, 1:]].sum(axis=-1) @ card), chosen


def _extremes(id: str, what: str, runs: list[Trials]) -> Iterator[Finding]:
    if id in PUBLISHED:
        _, best, worst = PUBLISHED[id]
        yield measured(f"{id}-max", f"{what}: best trial", best, (r.won[0].max() for r in runs))
        yield measured(f"{id}-min", f"{what}: worst trial", worst, (r.won[0].min() for r in runs))


def _rows(results: dict[str, list[Trials]]) -> Iterator[Finding]:
    def won(id: str, seat: int = 0) -> Iterator[float]:
        return (run.won[seat].mean() for run in results[id])

    for id, (what, hits) in STRATEGIES.items():
        yield exact(id, what, PUBLISHED[id][0], wins(hits)[0])
        yield from _extremes(id, what, results[id])
    for id, (what, _) in LEARNERS.items():
        yield measured(id, what, PUBLISHED.get(id, [None])[0], won(id))
        yield from _extremes(id, what, results[id])
    yield exact("summary", "Hit only below 11 or with an ace", None, wins(SUMMARY)[0])
    yield exact("ceiling", "Most wins possible without the upcard", None, wins()[0])
    yield exact("ceiling-upcard", "Most wins possible with it", None, wins(sees_upcard=True)[0])
    for id, (what, _) in PROBABILISTIC.items():
        not_lost = (run.not_lost[0].mean() for run in results[id])
        published = 49.14 if id == "not-lost" else None
        yield measured(id, f"{what}, only a loss punished: games not lost", published, not_lost)
        yield measured(f"{id}-wins", f"{what}, only a loss punished: games won", None, won(id))
    paid = solution_of(RULES.replace(natural="casino")).optimal_ev
    yield exact("thorp", "(1 + EV) / 2 of best play if a natural paid 3:2", 49, 50 * (1 + paid))
    for id, setup in TABLES.items():
        game = "Only the best hand wins" if setup.contest else "Each against the dealer"
        for seat, place in enumerate(("first", "second")):
            what = f"{game}, {id.split('-')[1]}: {place} player"
            yield measured(f"{id}-{seat + 1}", what, None, won(id, seat))


def reproduce(seeds: int, workers: int | None, progress: Progress) -> Reproduction:
    setups = {id: setup for id, (_, setup) in (LEARNERS | PROBABILISTIC).items()} | TABLES
    runs = {id: partial(play, setup) for id, setup in setups.items()}
    runs |= {id: partial(play, Setup(FIXED), hits=hits) for id, (_, hits) in STRATEGIES.items()}
    results = over_seeds({id: (run, seeds) for id, run in runs.items()}, workers, progress)
    shown = "sarsa-0.01", "q-learning-0.01", "policy-gradient-not-lost"
    hits = {id: np.array([run.hits for run in results[id]]) for id in shown}
    by_seed = {id: [run.won[0].mean() for run in results[id]] for id in PUBLISHED}
    by_seed["not-lost"] = [run.not_lost[0].mean() for run in results["not-lost"]]
    by_seed["sarsa-0.1-other"] = [run.won[0].mean() for run in results["sarsa-0.1-other"]]
    pictures = {
        "runs": by_seed,
        "trials": {
            LEARNERS[id][0]: np.array([r.won[0] for r in results[id]]) for id in list(LEARNERS)[:3]
        },
        "strategy": [
            (
                state,
                SUMMARY[state],
                best,
                *(proportion_interval(hits[id][:, state].mean(), seeds) for id in shown),
            )
            for state, best in enumerate(wins()[1])
            if 4 <= state <= 20 or 22 <= state <= 30
        ],
    }
    return Reproduction("perez-uribe", list(_rows(results)), pictures)
