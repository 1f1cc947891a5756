"""Sutton and Barto, Reinforcement Learning: An Introduction (2018), figures 5.1 to 5.3."""

from functools import partial

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import mean_interval, shortfall_interval
from holecard._util.parallel import Progress
from holecard.exact.export import values_of
from holecard.exact.solution import solution_of
from holecard.exact.transitions import transitions_of
from holecard.game.hands import SOFT, TOTAL
from holecard.game.situations import HAND
from holecard.published.results import Reproduction, exact, measured, over_seeds
from holecard.published.sutton_barto_methods import (
    RULES,
    STANDS_FROM,
    STATES,
    exploring_starts,
    importance_sampling,
    prediction,
)
from holecard.strategy.strategy import Strategy

SEEDS = 100
PREDICTION_ROUNDS, CONTROL_ROUNDS, OFF_POLICY_ROUNDS = (10_000, 500_000), 10_000_000, 10_000
SHOWN = np.s_[12:, 1:]  # The book's 200 states.


def exact_prediction() -> Array:
    """What prediction tends to. Its soft 21 is a natural or not, as often as each is met."""
    start, table = transitions_of(RULES)
    number = {state: index for index, state in enumerate(table)}
    moves, rewards = np.eye(len(table)), np.zeros(len(table))
    for state, index in number.items():
        for chance, following, reward, _ in table[state][int(state.total < STANDS_FROM)]:
            rewards[index] += chance * reward
            if following:
                moves[index, number[following]] -= chance
    values = np.linalg.solve(moves, rewards)
    met = np.linalg.solve(moves.T, [start.get(state, 0.0) for state in table])
    weighted, weights = np.zeros((2, *STATES))
    for state, index in number.items():
        cell = state.total, state.upcard, int(state.soft)
        weighted[cell] += met[index] * values[index]
        weights[cell] += met[index]
    return weighted / np.maximum(weights, 1e-300)


def exact_action_values() -> Array:
    q = np.zeros((*STATES, 2))
    for state, values in values_of(solution_of(RULES)).q.items():
        if not state.natural:
            q[state.total, state.upcard, int(state.soft)] = list(values.values())
    return q


def greedy_ev(q: Array) -> float:
    values = q[TOTAL[HAND], 1:, SOFT[HAND].astype(int)]
    strategy = Strategy.greedy(np.pad(values, ((0, 0), (0, 0), (0, 3)), constant_values=-np.inf))
    return solution_of(RULES).ev(strategy)


def reproduce(seeds: int, workers: int | None, progress: Progress) -> Reproduction:
    runs = {str(rounds): (partial(prediction, rounds), seeds) for rounds in PREDICTION_ROUNDS}
    runs["control"] = partial(exploring_starts, CONTROL_ROUNDS), max(seeds // 10, 2)
    runs["sampling"] = partial(importance_sampling, OFF_POLICY_ROUNDS), seeds
    results = over_seeds(runs, workers, progress)
    v, q = exact_prediction(), exact_action_values()
    estimates = np.array(results["sampling"])
    errors = (estimates - v[13, 2, 1]) ** 2
    best = q[SHOWN].argmax(axis=-1)
    optimal = solution_of(RULES).optimal_ev
    ordinary = solution_of(RULES.replace(natural="ordinary")).optimal_ev
    rows = [
        *(
            measured(
                f"prediction-{rounds}",
                f"Figure 5.1: root mean square error after {rounds:,} rounds",
                None,
                (np.sqrt(((run - v)[SHOWN] ** 2).mean()) for run in results[str(rounds)]),
                (0, 2),
            )
            for rounds in PREDICTION_ROUNDS
        ),
        exact("optimal", "EV of best play", None, optimal),
        exact("optimal-no-sab", "… if a natural is an ordinary 21", None, ordinary),
        measured(
            "exploring-starts",
            "Figure 5.2: EV of the learned policy, interquartile mean",
            None,
            map(greedy_ev, results["control"]),
            (optimal, -1),
            partial(mean_interval, trim=0.25),  # Its few seeds can miss the rare poor run.
        ),
        measured(
            "exploring-starts-errors",
            "Figure 5.2: states of 200 played wrongly",
            None,
            ((run[SHOWN].argmax(axis=-1) != best).sum() for run in results["control"]),
            (0, best.size),
            shortfall_interval,
        ),
        exact("off-policy-state", "Figure 5.3: value of A,2 against a 2", -0.27726, v[13, 2, 1]),
    ]
    for index, kind in enumerate(("ordinary", "weighted")):
        what = f"Figure 5.3: {kind} importance sampling"
        estimate, error = estimates[:, index, -1], errors[:, index, -1]
        rows += [
            measured(kind, f"{what}, estimate", None, estimate, (-1, 1)),
            measured(
                f"{kind}-error", f"{what}, squared error", None, error, (0, 4), shortfall_interval
            ),
        ]
    pictures = {
        "prediction": [*(results[str(rounds)][0][SHOWN] for rounds in PREDICTION_ROUNDS), v[SHOWN]],
        "control": [results["control"][0], q],
        "errors": errors,
    }
    return Reproduction("sutton-barto", rows, pictures)
