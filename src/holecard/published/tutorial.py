"""'Try to make a blackjack strategy by reinforcement learning', part 3. Figures are in dollars."""

from functools import partial

import numpy as np

from holecard._util.compiled import Array
from holecard._util.files import as_csv
from holecard._util.parallel import Progress
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, HIT
from holecard.game.hands import SIZE, SOFT, TOTAL
from holecard.game.situations import HAND, MASK
from holecard.learners.loop import TrainingLoop
from holecard.learners.model import Model
from holecard.published.results import Finding, Reproduction, exact, measured, over_seeds
from holecard.published.tutorial_agent import BET, q_learning
from holecard.published.tutorial_variants import ONE_OVER_N, RULES, Variant, learn
from holecard.simulation.simulator import session_winnings, simulate_strategy
from holecard.strategy.cells import ROWS
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

SEEDS = 100
PUBLISHED = {"basic": -3.2, "q-learning": -8.2}
LONG = 5_000_000
VARIANTS = {
    "q-learning": ("The tutorial's Q-learner", Variant()),
    "gamma-1": ("… with γ = 1", Variant(gamma=1.0)),
    "masked": ("… with illegal actions masked", Variant(masked=True)),
    "5m-rounds": ("… with 5 million rounds", Variant(rounds=LONG)),
    "alpha-1/n": ("… with α = 1/n", Variant(alpha=ONE_OVER_N)),
    "alpha-1/n-500k": ("… with α = 1/n and 500,000 rounds", Variant(500_000, alpha=ONE_OVER_N)),
    "alpha-1/n-explore-5m": (
        "… with α = 1/n, ε = 1 and 5 million rounds",
        Variant(LONG, epsilon=1.0, alpha=ONE_OVER_N),
    ),
}

# The author's basic strategy, as (code, kind, totals, upcards). Later lines win; the rest is hit.
_ANY = range(1, 11)
_AUTHORS = (
    ("S", "hard", [12], [4, 5, 6]),
    ("S", "hard", range(13, 17), range(2, 7)),
    ("S", "hard", range(17, 22), _ANY),
    ("S", "soft", [18], [2, 7, 8]),
    ("S", "soft", range(19, 22), _ANY),
    ("Dh", "hard", [9], range(3, 7)),
    ("Dh", "hard", [10], range(2, 7)),
    ("Dh", "hard", [11], range(1, 10)),
    ("Dh", "soft", range(12, 15), [5, 6]),
    ("Dh", "soft", [15, 16], [4, 5, 6]),
    ("Dh", "soft", [17, 18], range(3, 7)),
    ("Rh", "hard", [15], [10]),
    ("Rh", "hard", [16], [9, 10, 1]),
)


def authors_chart() -> Chart:
    codes = {(k, t, up): code for code, k, totals, ups in _AUTHORS for t in totals for up in ups}
    rows = (row for row in ROWS if row.kind != "pair")
    return Chart(
        {row: tuple(codes.get((row.kind, row.value, up), "H") for up in _ANY) for row in rows}
    )


def greedy_strategy(q: Array, masked: bool = False) -> Strategy:
    """As the tutorial plays its table: an illegal choice becomes a hit."""
    hand = HAND[:, None]
    values = q[TOTAL[hand], np.arange(1, 11), SOFT[hand].astype(int), (SIZE[hand] > 2).astype(int)]
    if masked:
        return Strategy.greedy(np.pad(values, ((0, 0), (0, 0), (0, 1)), constant_values=-np.inf))
    choice = values.argmax(axis=-1)
    legal = np.take_along_axis(MASK, choice, axis=1)
    return Strategy.from_actions(np.where(legal, choice, HIT * MASK[:, HIT, None]))


def dollars(variant: Variant, seed: int) -> float:
    return BET * solution_of(RULES).ev(greedy_strategy(learn(variant, seed), variant.masked))


def _default_learner(seed: int) -> float:
    loop = TrainingLoop(Model, {}, RULES, "total", 10**7, seed)
    loop.play(loop.budget)
    return BET * solution_of(RULES).ev(loop.strategy(loop.values()))


def _to_the_cut_card(strategy: Strategy, seed: int) -> float:
    return BET * simulate_strategy(strategy, RULES, 2 * 10**6, seed, 1).ev


def reproduce(seeds: int, workers: int | None, progress: Progress) -> Reproduction:
    solution, chart = solution_of(RULES), authors_chart()
    fewer = max(seeds // 10, 2)
    basic = chart.strategy(RULES)
    runs = {
        id: (partial(dollars, variant), fewer if variant.rounds == LONG else seeds)
        for id, (_, variant) in VARIANTS.items()
    }
    runs["default-learner"] = partial(_default_learner), fewer
    runs["basic"] = partial(_to_the_cut_card, basic), fewer
    results = over_seeds(runs, workers, progress)
    optimal = BET * solution.optimal_ev

    def in_dollars(id: str, what: str) -> Finding:
        return measured(id, what, PUBLISHED.get(id), results[id], (optimal, -2 * BET))

    rows = [
        in_dollars("basic", "The author's basic strategy, dealt to the cut card"),
        exact("basic-exact", "… from a full shoe", None, BET * solution.ev(basic)),
        exact("optimal", "Best possible play", None, optimal),
        *(in_dollars(id, what) for id, (what, _) in VARIANTS.items()),
        in_dollars("default-learner", "holecard's default learner, 10 million rounds"),
    ]

    q, rewards = q_learning()
    learned = greedy_strategy(q)
    pictures = {
        "rewards": rewards,
        "runs": results,
        "learned": learned,
        "chart": chart,
        "sittings": [
            BET / 100 * session_winnings(play, RULES, 0, 1000, 100) for play in (learned, basic)
        ],
    }
    table = [[*state, *q[*state].tolist()] for state in np.argwhere(q.any(axis=-1)).tolist()]
    files = {
        "q.csv": as_csv(["total", "upcard", "soft", "has_hit", *ACTIONS[:4]], table),
        "chart.csv": chart_of(learned, RULES).to_csv(),
        "basic_chart.csv": chart.to_csv(),
    }
    return Reproduction("tutorial", rows, pictures, files)
