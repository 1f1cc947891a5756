"""Figures 5.1 to 5.3 of Sutton and Barto, *Reinforcement Learning: An Introduction* (2018).

The book introduces its Monte Carlo methods on blackjack. They estimate a value by averaging the
returns that followed it, with no bootstrapping and no model:

- Figure 5.1, first-visit prediction (section 5.1), evaluates the policy that stands on 20 and 21.
- Figure 5.2, control with exploring starts (section 5.3), begins each round with a random state
  and action, then plays greedily. Every pair keeps being tried, so no ε is needed.
- Figure 5.3, importance sampling (section 5.5), evaluates the first policy from rounds played at
  random. Each return G is weighted by W, the ratio of its actions' probabilities under the two
  policies. The ordinary estimate is Σ WG / n, and the weighted estimate is Σ WG / Σ W.

The book had only estimates to show. Here each one is set beside the exact answer. Tables are
indexed [total, upcard, usable ace], where a usable ace is one that counts as 11. Values are in
bets.
"""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.intervals import mean_interval, shortfall_interval
from holecard._util.parallel import Progress
from holecard.exact.evaluation import evaluate
from holecard.exact.score import chart_against_basic
from holecard.exact.solution import solution_of
from holecard.exact.values import values_of
from holecard.game.actions import HIT, STAND
from holecard.game.hands import BUST, NATURAL, NEXT, SIZE, SOFT, TOTAL, hand_of
from holecard.game.rng import random_below
from holecard.game.rules import read_rules
from holecard.game.situations import BASE_SITUATIONS, HAND
from holecard.game.table import act, begin, deal, new_tables
from holecard.published.findings import Findings, Reproduction, run_seeds
from holecard.report.blocks import Block, Note, Plot, Report, Section, Text, Verdict
from holecard.strategy.strategy import Strategy, hit_below

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RULES = read_rules("gymnasium")
STATE_SHAPE = (22, 11, 2)
BOOK_STATES = np.s_[12:, 1:]  # The book's 200 states. It always hits a total below 12.
STANDS_FROM = 20  # The policy of figures 5.1 and 5.3.
OFF_POLICY_HAND, OFF_POLICY_UPCARD = hand_of([1, 2]), 2  # The state of figure 5.3.
PREDICTION_ROUNDS, CONTROL_ROUNDS, OFF_POLICY_ROUNDS = (10_000, 500_000), 10_000_000, 10_000
PUBLISHED = {"off-policy-state": -0.27726}
NEAR_OPTIMAL = 0.001  # The regret, in bets, below which control is said to have succeeded.

# The exploring starts: one hand for each total, hard and soft. A natural needs no decision.
_PLAYABLE = np.flatnonzero((SIZE[:BUST] >= 2) & (np.arange(BUST) != NATURAL))
_STARTS = _PLAYABLE[np.unique((2 * TOTAL + SOFT)[_PLAYABLE], return_index=True)[1]]


@kernel
def _start_from(table: Record, hand: int, upcard: int) -> None:
    """Begin a round in which the player holds `hand` and the dealer shows `upcard`.

    `hand` is the number that identifies a set of cards. A normal round is dealt and then
    overwritten, which biases nothing as the deck is infinite.
    """
    deal(table)
    table.spots[0].hand, table.upcard = hand, upcard
    table.dealer.hand = NEXT[upcard, table.dealer.cards[1]]
    begin(table)


@kernel
def _target_policy(table: Record) -> int:
    return STAND if TOTAL[HAND[table.situation]] >= STANDS_FROM else HIT


@kernel
def _average_return(table: Record, q: Array, visits: Array) -> None:
    """Update the Monte Carlo mean return of each state and action in the round just finished.

    `table` is the blackjack table, which holds that round's decisions and reward. No state recurs
    within a round, so this is first-visit Monte Carlo. The means `q` and the counts `visits` are
    indexed [total, upcard, usable ace, action], and are changed in place.
    """
    for index in range(table.moved):
        move = table.moves[index]
        hand = HAND[move.situation]
        pair = TOTAL[hand], table.upcard, np.int64(SOFT[hand]), move.action
        visits[pair] += 1
        q[pair] += (table.reward - q[pair]) / visits[pair]


@kernel
def _predict(tables: Array, rounds: int, q: Array, visits: Array) -> None:
    table = tables[0]
    for _ in range(rounds):
        deal(table)
        begin(table)
        while not table.over:
            act(table, _target_policy(table))
        _average_return(table, q, visits)


def prediction(rounds: int, seed: int) -> Array:
    """Estimate the state values of the policy that stands only on 20 and 21, as in figure 5.1.

    The method is first-visit Monte Carlo prediction. The result is indexed [total, upcard, usable
    ace], and is 0 for a state that was never visited.
    """
    q, visits = np.zeros((2, *STATE_SHAPE, 2))
    _predict(new_tables(RULES, seed), rounds, q, visits)
    return q.sum(axis=-1)  # The policy takes one action in each state.


@kernel
def _control(tables: Array, rounds: int, q: Array, visits: Array) -> None:
    table = tables[0]
    for _ in range(rounds):
        start = _STARTS[random_below(table.player_rng, len(_STARTS))]
        _start_from(table, start, 1 + random_below(table.player_rng, 10))
        act(table, random_below(table.player_rng, 2))
        while not table.over:
            hand = HAND[table.situation]
            values = q[TOTAL[hand], table.upcard, np.int64(SOFT[hand])]
            act(table, int(values[HIT] > values[STAND]))
        _average_return(table, q, visits)


def exploring_starts(rounds: int, seed: int) -> Array:
    """Estimate the optimal action values by Monte Carlo control with exploring starts.

    This is the book's figure 5.2. The result is indexed [total, upcard, usable ace, stand or hit].
    """
    q, visits = np.zeros((2, *STATE_SHAPE, 2))
    _control(new_tables(RULES, seed), rounds, q, visits)
    return q


@kernel
def _play_at_random(tables: Array, ratios: Array, returns: Array) -> None:
    table = tables[0]
    for episode in range(len(ratios)):
        _start_from(table, OFF_POLICY_HAND, OFF_POLICY_UPCARD)
        while not table.over:
            action = random_below(table.player_rng, 2)
            ratios[episode] *= 2 * (action == _target_policy(table))  # 1 or 0, divided by 1/2.
            act(table, action)
        returns[episode] = table.reward


def importance_sampling(rounds: int, seed: int) -> Array:
    """Estimate one state's value off-policy by importance sampling, as in the book's figure 5.3.

    The state is A,2 against a 2. The target policy stands only on 20 and 21, and the behaviour
    policy hits or stands at random.

    Returns:
        An array [2, round]: the ordinary and the weighted estimate after each round.
    """
    ratios, returns = np.ones(rounds), np.zeros(rounds)
    _play_at_random(new_tables(RULES, seed), ratios, returns)
    denominators = np.array([np.arange(1, rounds + 1), np.maximum(np.cumsum(ratios), 1e-300)])
    return np.cumsum(ratios * returns) / denominators


def exact_prediction() -> Array:
    """Return the exact state values of the policy that stands only on 20 and 21.

    They are the truth against which Monte Carlo prediction is measured, and are indexed [total,
    upcard, usable ace]. Soft 21 averages naturals and other hands, by how often each occurs.
    """
    hand = HAND[:BASE_SITUATIONS, None]
    state = np.ravel_multi_index((TOTAL[hand], np.arange(1, 11), SOFT[hand]), STATE_SHAPE)
    exact = evaluate(solution_of(RULES), hit_below(STANDS_FROM, STANDS_FROM))
    return exact.pooled(state, math.prod(STATE_SHAPE)).v.reshape(STATE_SHAPE)


def exact_action_values() -> Array:
    """Return the exact optimal action values, by [total, upcard, usable ace, stand or hit].

    They are the truth against which Monte Carlo control is measured.
    """
    q = np.zeros((*STATE_SHAPE, 2))
    for state, values in values_of(solution_of(RULES)).q.items():
        if not state.natural:
            q[state.total, state.upcard, int(state.soft)] = list(values.values())
    return q


def _greedy_strategy(q: Array) -> Strategy:
    values = q[TOTAL[HAND], 1:, SOFT[HAND].astype(int)]
    return Strategy.greedy(np.pad(values, ((0, 0), (0, 0), (0, 3)), constant_values=-np.inf))


def run_experiment(seeds: int, workers: int | None, progress: Progress) -> Reproduction:
    """Reproduce the book's figures 5.1 to 5.3, and compare each estimate with the exact answer.

    Args:
        seeds: The number of runs of prediction and of importance sampling. Monte Carlo control,
            which is slower, gets a tenth as many, and at least 2.
        workers: The number of threads, or None for all cores.
        progress: Called with the number of runs done and the number in all.
    """
    runs = {f"{rounds:,}": (partial(prediction, rounds), seeds) for rounds in PREDICTION_ROUNDS}
    runs["control"] = partial(exploring_starts, CONTROL_ROUNDS), max(seeds // 10, 2)
    runs["sampling"] = partial(importance_sampling, OFF_POLICY_ROUNDS), seeds
    results = run_seeds(runs, workers, progress)
    found, solution = Findings(PUBLISHED), solution_of(RULES)

    v, predicted = exact_prediction(), {}
    for rounds in PREDICTION_ROUNDS:
        tables = results[f"{rounds:,}"]
        what = f"Figure 5.1: root mean square error after {rounds:,} rounds"
        rms_errors = (np.sqrt(((table - v)[BOOK_STATES] ** 2).mean()) for table in tables)
        found.add_measured(f"prediction-{rounds}", what, rms_errors, (0, 2))
        predicted[f"{rounds:,} rounds"] = tables[0]

    q, learned = exact_action_values(), results["control"]
    found.add_exact("optimal", "EV of best play", solution.optimal_ev)
    without_bonus = solution_of(RULES.replace(natural="ordinary")).optimal_ev
    found.add_exact("optimal-no-sab", "… if a natural is an ordinary 21", without_bonus)
    found.add_measured(
        "exploring-starts",
        "Figure 5.2: EV of the learned policy, interquartile mean",
        (solution.ev(_greedy_strategy(table)) for table in learned),
        (solution.optimal_ev, -1),
        partial(mean_interval, trim=0.25),  # So few seeds could miss a rare poor run.
    )
    found.add_measured(
        "exploring-starts-errors",
        "Figure 5.2: states of 200 played wrongly",
        ((table.argmax(axis=-1) != q.argmax(axis=-1))[BOOK_STATES].sum() for table in learned),
        (0, 200),
        shortfall_interval,
    )

    estimates, exact = np.array(results["sampling"]), v[13, 2, 1]
    errors = (estimates - exact) ** 2  # [seed, ordinary or weighted, round]
    found.add_exact("off-policy-state", "Figure 5.3: value of A,2 against a 2", exact)
    for row, kind in enumerate(("ordinary", "weighted")):
        what = f"Figure 5.3: {kind} importance sampling"
        found.add_measured(kind, f"{what}, estimate", estimates[:, row, -1], (-1, 1))
        found.add_measured(
            f"{kind}-error",
            f"{what}, squared error",
            errors[:, row, -1],
            (0, 4),
            shortfall_interval,
        )

    report = partial(_report, found, predicted | {"exact": v}, learned[0], q, errors.mean(axis=0))
    return Reproduction("sutton-barto", [*found.rows.values()], report)


def _report(
    found: Findings, state_values: dict[str, Array], learned: Array, optimal: Array, errors: Array
) -> Report:
    """Build the report on the reproduction of Sutton and Barto's figures 5.1 to 5.3.

    Args:
        found: The numerical results, with their intervals.
        state_values: The tables of figure 5.1, by title.
        learned: The action values that Monte Carlo control learned with seed 0.
        optimal: The exact action values.
        errors: [ordinary or weighted, round]: the mean squared errors of importance sampling.
    """
    regret = found.rows["optimal"].ours - found.rows["exploring-starts"].ours
    ordinary_error, weighted_error = errors[:, :10].mean(axis=1)
    as_in_book = weighted_error < ordinary_error
    verdict = Verdict(
        f"Monte Carlo control reaches an EV of {found.text('exploring-starts', 5, ' bets a round')}"
        f", against exactly {found.text('optimal', 5)} for best play. Over the first ten rounds, "
        f"weighted importance sampling has {'less' if as_in_book else 'no less'} error than "
        "ordinary importance sampling.",
        "good" if as_in_book and regret < NEAR_OPTIMAL else "warning",
    )
    source = Note(
        "Source: R. Sutton and A. Barto, Reinforcement Learning: An Introduction, second edition, "
        "chapter 5. The game is Gymnasium's Blackjack-v1 with sab=True. Figures 5.1 and 5.2 show "
        "seed 0. Numbers in brackets are 95% intervals over seeds."
    )
    figure_1: list[Block] = [
        Text(
            "These are first-visit Monte Carlo estimates for the policy that stands only on 20 "
            "and 21. Hands with a usable ace are rarer, so their values rest on fewer rounds."
        ),
        Plot("prediction", partial(_plot_values, state_values), "Estimated and exact state values"),
    ]
    best_values = {"learned": learned.max(axis=-1), "exact": optimal.max(axis=-1)}
    figure_2: list[Block] = [
        Text(
            "This is the policy after 10 million rounds, and its values. In this game basic "
            "strategy is the optimal policy. A cell can be wrong because two actions nearly tie, "
            "or because poor early returns still weigh on an average."
        ),
        chart_against_basic(solution_of(RULES), _greedy_strategy(learned)),
        Plot("values", partial(_plot_values, best_values), "Learned and exact optimal values"),
    ]
    figure_3: list[Block] = [
        Text(
            "The value of A,2 against a 2, under the policy of figure 5.1, is estimated from "
            "10,000 rounds played at random. In the book the weighted estimate has far less error "
            "at first. The book's −0.27726 came from a simulation, and "
            f"these errors are measured from the exact {found.text('off-policy-state', 6)}. The "
            "curves are means over seeds. They have no bands, because the early errors come from "
            "rare rounds, which a few seeds can miss altogether."
        ),
        Plot("errors", partial(_plot_errors, errors), "Squared errors of importance sampling"),
    ]
    return Report(
        "Reproduction: Sutton and Barto's blackjack",
        [
            verdict,
            found.table("Values are in bets", ""),
            source,
            Section("Figure 5.1: prediction", figure_1),
            Section("Figure 5.2: control with exploring starts", figure_2),
            Section("Figure 5.3: off-policy estimation", figure_3),
        ],
    )


def _plot_values(tables: dict[str, Array]) -> "Figure":
    """Plot state values as the book does: as surfaces, one with a usable ace and one without.

    `tables` maps the title of each row of plots to its values, [total, upcard, usable ace].
    """
    from holecard.report.plots import COLOURS, NotebookFigure

    figure = NotebookFigure(6.2, 2.5 * len(tables))
    axes = figure.subplots(len(tables), 2, subplot_kw={"projection": "3d"})
    grid = np.meshgrid(range(1, 11), range(12, 22))
    for row, (name, values) in zip(axes, tables.items(), strict=True):
        for panel, soft, hands in zip(row, (1, 0), ("Usable ace", "No usable ace"), strict=True):
            panel.plot_wireframe(*grid, values[*BOOK_STATES, soft], color=COLOURS[0], linewidth=0.7)
            panel.set(zlim=(-1, 1), zticks=[-1, 0, 1], yticks=[12, 21])
            panel.set_xticks([1, 10], ["A", "10"])
            panel.set_xlabel("Upcard", labelpad=-8)
            panel.set_ylabel("Total", labelpad=-8)
            panel.tick_params(pad=-2)
            panel.set_title(f"{hands}, {name}", size=10, pad=0)
    return figure


def _plot_errors(errors: Array) -> "Figure":
    from holecard.report.plots import COLOURS, log_axes, panels

    figure, (panel,) = panels()
    rounds = np.unique(np.geomspace(1, OFF_POLICY_ROUNDS, 200).astype(int))
    for error, name, colour in zip(errors, ("Ordinary", "Weighted"), COLOURS, strict=False):
        panel.plot(rounds, error[rounds - 1], color=colour, label=name)
    log_axes(panel, "Rounds", "Mean squared error, bets²")
    panel.legend(frameon=False, title="Importance sampling")
    return figure
