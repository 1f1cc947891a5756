"""The Q-learner of "Try to make a blackjack strategy by reinforcement learning", part 3.

The tutorial trains tabular Q-learning in a home-made environment, finds that it earns less than
basic strategy, and asks why. This module has three parts:

1. `TutorialGame` and `q_learning`: the tutorial's program, in the plain Gymnasium loop. Its
   oddities are kept, because the published result depends on them. Each is marked "As published".
2. `learn_variant`: the same learner compiled, with switches to change one thing at a time.
3. The experiment, which scores each variant exactly over many seeds, and its report.

Results are in dollars per game, for a bet of $100.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array, Record, allocating_kernel, kernel
from holecard._util.files import as_csv
from holecard._util.parallel import Progress
from holecard.envs.handle import table_seed
from holecard.exact.score import chart_against_basic
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, HIT
from holecard.game.hands import SIZE, SOFT, TOTAL, hand_of
from holecard.game.rules import read_rules
from holecard.game.situations import HAND, MASK
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.loop import TrainingLoop
from holecard.learners.model import Model
from holecard.published.findings import Findings, Reproduction, run_seeds
from holecard.report.blocks import Block, Note, Report, Section, Text
from holecard.simulation.plots import reward_history_plot, sd_with_interval, session_histogram_plot
from holecard.simulation.result import Tally
from holecard.simulation.simulator import session_winnings, simulate_strategy
from holecard.strategy.cells import Row
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

RULES = read_rules("tutorial")
BET, PENALTY = 100.0, -1000.0  # In dollars. The penalty is for an illegal action.
ACTION_COUNT = 4  # Stand, hit, double and surrender.
# The player's total, the upcard (or the dealer's final total), a usable ace, and having hit.
STATE_SHAPE = (32, 27, 2, 2)

State = tuple[int, int, int, int]


class TutorialGame(gym.Wrapper[Any, Any, Array, int]):
    """A copy of the environment in the published Q-learning tutorial that this module reproduces.

    An observation is (total, upcard, usable ace, has hit). The actions are stand, hit, double and
    surrender. Rewards are in dollars for a $100 bet, and an illegal action costs $1,000.
    """

    def __init__(self) -> None:
        super().__init__(gym.make("holecard/Blackjack-v0", rules="tutorial"))
        self.action_space = gym.spaces.Discrete(ACTION_COUNT)
        self.observation_space = gym.spaces.Tuple([*map(gym.spaces.Discrete, STATE_SHAPE)])

    def reset(self, **arguments: Any) -> tuple[State, dict[str, Any]]:
        """Deal a round, and return the state (total, upcard, usable ace, has hit) and the info."""
        observation, self.info = self.env.reset(**arguments)
        total, soft, upcard = observation[:3].tolist()
        self.state: State = total, upcard, soft, 0
        return self.state, self.info

    def step(self, action: int) -> tuple[State, float, bool, bool, dict[str, Any]]:
        """Play an action, and return (state, reward in dollars, terminated, truncated, info).

        As in the tutorial, an illegal action costs a penalty and leaves the state unchanged.
        """
        if not self.info["action_mask"][action]:
            return self.state, PENALTY, False, False, self.info  # As published: nothing changes.
        observation, reward, over, _, self.info = self.env.step(action)
        total, soft, dealer = observation[:3].tolist()
        if over:  # As published: the dealer's total takes the upcard's place.
            dealer = int(TOTAL[hand_of(self.info["dealer"])])
        self.state = total, dealer, soft, int(self.state[3] or action == HIT)
        return self.state, BET * float(reward), over, False, self.info


class Variant(NamedTuple):
    """The settings of one Q-learning run. The defaults are those of the published tutorial."""

    rounds: int = 50_000
    epsilon: float = 0.1
    alpha: float = 0.1
    gamma: float = 0.9
    masked: bool = False  # Whether illegal actions are ruled out. Only `learn_variant` can.


def q_learning(settings: Variant, seed: int) -> tuple[Array, Array]:
    """Train tabular Q-learning exactly as the published tutorial does, oddities included.

    Returns:
        The Q table, [total, upcard, usable ace, has hit, action], and each training round's total
        reward in dollars.
    """
    env, rng = TutorialGame(), np.random.default_rng([seed, 1])
    q, rewards = np.zeros((*STATE_SHAPE, ACTION_COUNT)), np.zeros(settings.rounds)

    for episode in range(settings.rounds):
        state, _ = env.reset(seed=None if episode else seed)
        over = False
        while not over:
            # As published: values that add up to zero are taken to mean an unvisited state.
            if rng.random() < settings.epsilon or sum(q[state]) == 0:
                action = int(rng.random() * ACTION_COUNT)
            else:
                action = int(q[state].argmax())

            next_state, reward, over, _, _ = env.step(action)

            # As published: this bootstraps from the terminal observation too. After a surrender
            # that can equal a real state, whose value then leaks into the value of surrendering.
            target = reward + settings.gamma * q[next_state].max()
            q[state][action] += settings.alpha * (target - q[state][action])
            state = next_state
            rewards[episode] += reward
    return q, rewards


ONE_OVER_N = 0.0  # As `alpha`: the nth update of a state and action has a step size of 1/n.


@kernel
def _state_index(table: Record, has_hit: bool) -> int:
    hand = table.spots[0].hand
    dealer = TOTAL[table.dealer.hand] if table.over else table.upcard
    return int(((TOTAL[hand] * STATE_SHAPE[1] + dealer) * 2 + SOFT[hand]) * 2 + has_hit)


@kernel
def _argmax(values: Array, allowed: int) -> int:
    """Return the action of highest value, considering only the actions numbered below `allowed`."""
    best = 0
    for action in range(1, allowed):
        if values[action] > values[best]:
            best = action
    return best


@allocating_kernel
def _learn(tables: Array, rng: np.random.Generator, variant: Variant, q: Array) -> None:
    table, updates = tables[0], np.zeros(q.shape)
    for _ in range(variant.rounds):
        deal(table)
        begin(table)
        has_hit, allowed = False, ACTION_COUNT
        state = _state_index(table, has_hit)
        while not table.over:
            unvisited = q[state, 0] + q[state, 1] + q[state, 2] + q[state, 3] == 0
            if rng.random() < variant.epsilon or unvisited:
                action = int(rng.random() * allowed)
            else:
                action = _argmax(q[state], allowed)
            reward = PENALTY
            if table.legal >> action & 1:
                act(table, action)
                reward = BET * table.reward if table.over else 0.0
                has_hit |= action == HIT
            next_state = _state_index(table, has_hit)
            allowed = 2 if variant.masked and has_hit else ACTION_COUNT
            target = reward + variant.gamma * q[next_state, _argmax(q[next_state], allowed)]
            updates[state, action] += 1
            alpha = 1 / updates[state, action] if variant.alpha == ONE_OVER_N else variant.alpha
            q[state, action] += alpha * (target - q[state, action])
            state = next_state


def learn_variant(variant: Variant, seed: int) -> Array:
    """Train the tutorial's Q-learner in compiled code with these settings, and return its Q table.

    For the same seed the table equals that of the readable `q_learning` bit for bit, but comes much
    faster. Only this version can mask illegal actions or use a step size of 1/n.
    """
    tables = new_tables(RULES, table_seed(np.random.default_rng(seed)))
    q = np.zeros((*STATE_SHAPE, ACTION_COUNT))
    _learn(tables, np.random.default_rng([seed, 1]), variant, q.reshape(-1, ACTION_COUNT))
    return q


def _greedy_strategy(q: Array, masked: bool = False) -> Strategy:
    """Convert the tutorial's Q table to a greedy `Strategy`, which can be evaluated exactly.

    Args:
        q: The action values, [total, upcard, usable ace, has hit, action].
        masked: Whether to choose among the legal actions only. Otherwise, as in the tutorial, the
            best of all the actions is chosen, and replaced with a hit if it is illegal.
    """
    hand = HAND[:, None]
    values = q[TOTAL[hand], np.arange(1, 11), SOFT[hand].astype(int), (SIZE[hand] > 2).astype(int)]
    if masked:
        return Strategy.greedy(np.pad(values, ((0, 0), (0, 0), (0, 1)), constant_values=-np.inf))
    choice = values.argmax(axis=-1)
    legal = np.take_along_axis(MASK, choice, axis=1)
    return Strategy.from_actions(np.where(legal, choice, HIT * MASK[:, HIT, None]))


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

# The author's basic strategy: H hit, S stand, Dh double or else hit, Rh surrender or else hit.
#        A  2  3  4  5  6  7  8  9  10
_AUTHORS_PLAYS = """\
hard  4  H  H  H  H  H  H  H  H  H  H
hard  5  H  H  H  H  H  H  H  H  H  H
hard  6  H  H  H  H  H  H  H  H  H  H
hard  7  H  H  H  H  H  H  H  H  H  H
hard  8  H  H  H  H  H  H  H  H  H  H
hard  9  H  H  Dh Dh Dh Dh H  H  H  H
hard 10  H  Dh Dh Dh Dh Dh H  H  H  H
hard 11  Dh Dh Dh Dh Dh Dh Dh Dh Dh H
hard 12  H  H  H  S  S  S  H  H  H  H
hard 13  H  S  S  S  S  S  H  H  H  H
hard 14  H  S  S  S  S  S  H  H  H  H
hard 15  H  S  S  S  S  S  H  H  H  Rh
hard 16  Rh S  S  S  S  S  H  H  Rh Rh
hard 17  S  S  S  S  S  S  S  S  S  S
hard 18  S  S  S  S  S  S  S  S  S  S
hard 19  S  S  S  S  S  S  S  S  S  S
hard 20  S  S  S  S  S  S  S  S  S  S
hard 21  S  S  S  S  S  S  S  S  S  S
soft 12  H  H  H  H  Dh Dh H  H  H  H
soft 13  H  H  H  H  Dh Dh H  H  H  H
soft 14  H  H  H  H  Dh Dh H  H  H  H
soft 15  H  H  H  Dh Dh Dh H  H  H  H
soft 16  H  H  H  Dh Dh Dh H  H  H  H
soft 17  H  H  Dh Dh Dh Dh H  H  H  H
soft 18  H  S  Dh Dh Dh Dh S  S  H  H
soft 19  S  S  S  S  S  S  S  S  S  S
soft 20  S  S  S  S  S  S  S  S  S  S
soft 21  S  S  S  S  S  S  S  S  S  S
"""
AUTHORS_CHART = Chart(
    {
        Row(kind, int(total)): tuple(codes)
        for kind, total, *codes in map(str.split, _AUTHORS_PLAYS.splitlines())
    }
)


def _exact_dollars(strategy: Strategy) -> float:
    return BET * solution_of(RULES).ev(strategy)


def _run_variant(variant: Variant, seed: int) -> float:
    return _exact_dollars(_greedy_strategy(learn_variant(variant, seed), variant.masked))


def _run_default_learner(seed: int) -> float:
    loop = TrainingLoop(Model, {}, RULES, "total", Model.default_rounds, seed)
    loop.play(loop.budget)
    return _exact_dollars(loop.strategy(loop.values()))


def _simulate_to_the_cut_card(strategy: Strategy, seed: int) -> float:
    return BET * simulate_strategy(strategy, RULES, 2 * 10**6, seed, 1).ev


def run_experiment(seeds: int, workers: int | None, progress: Progress) -> Reproduction:
    """Reproduce the Q-learning tutorial, and test which changes to its settings improve the result.

    Args:
        seeds: The number of runs of each variant. The longest get a tenth as many, and at least 2.
        workers: The number of threads, or None for all cores.
        progress: Called with the number of runs done and the number in all.
    """
    basic, fewer = AUTHORS_CHART.strategy(RULES), max(seeds // 10, 2)
    runs: dict[str, tuple[Callable[[int], float], int]] = {
        id: (partial(_run_variant, variant), fewer if variant.rounds == LONG else seeds)
        for id, (_, variant) in VARIANTS.items()
    }
    runs["default-learner"] = _run_default_learner, fewer
    runs["basic"] = partial(_simulate_to_the_cut_card, basic), fewer
    results = run_seeds(runs, workers, progress)

    found, optimal = Findings(PUBLISHED), BET * solution_of(RULES).optimal_ev

    def add_runs(id: str, what: str) -> None:
        found.add_measured(id, what, results[id], (optimal, -2 * BET))

    add_runs("basic", "The author's basic strategy, dealt to the cut card")
    found.add_exact("basic-exact", "… from a full shoe", _exact_dollars(basic))
    found.add_exact("optimal", "Best possible play", optimal)
    for id, (what, _) in VARIANTS.items():
        add_runs(id, what)
    add_runs("default-learner", "holecard's default learner, 1 million rounds")

    q, rewards = q_learning(Variant(), seed=0)
    learned = _greedy_strategy(q)
    visited = [[*state, *q[*state].tolist()] for state in np.argwhere(q.any(axis=-1)).tolist()]
    files = {
        "q.csv": as_csv(["total", "upcard", "soft", "has_hit", *ACTIONS[:4]], visited),
        "chart.csv": chart_of(learned, RULES).to_csv(),
        "basic_chart.csv": AUTHORS_CHART.to_csv(),
    }
    report = partial(_report, found, learned, basic, rewards)
    return Reproduction("tutorial", [*found.rows.values()], report, files)


def _report(found: Findings, learned: Strategy, basic: Strategy, rewards: Array) -> Report:
    unit = "Dollars per game"
    headline = (
        f"The tutorial's learner earns {found.text('q-learning', unit=' dollars a game')}, against "
        f"{found.text('basic-exact')} for its basic strategy. A step size of 1/n in place of 0.1 "
        f"{found.compare('alpha-1/n', 'q-learning')}, at {found.text('alpha-1/n')}."
    )
    source = Note(
        "Source: “Try to make a blackjack strategy by reinforcement learning”, part 3. Six decks, "
        "a bet of $100, no splits, no peek and no bonus for a natural. Each learned strategy is "
        "scored exactly, from a full shoe. Numbers in brackets are 95% intervals over seeds."
    )
    baselines: list[Block] = [
        found.table(unit, "basic", "optimal", "default"),
        Text("holecard's default learner is given the payoffs, and sees the dealer's cards."),
    ]
    ablations: list[Block] = [
        Text(
            "The author asks why the learner hits soft 19, doubles too little and surrenders too "
            "much. Each row names all that was changed."
        ),
        found.table(unit, *VARIANTS),
        Text(
            f"With γ = 1 the learner {found.compare('gamma-1', 'q-learning')}. "
            f"With illegal actions masked it {found.compare('masked', 'q-learning')}. "
            f"With a hundred times the rounds it {found.compare('5m-rounds', 'q-learning')}. "
            "Compared with the author's basic strategy, the last row "
            f"{found.compare('alpha-1/n-explore-5m', 'basic-exact')}."
        ),
        Text(
            "With α = 0.1, each value is an average of about the last twenty results. So it "
            "fluctuates by some $20, and by twice that for a double, which is more than most gaps "
            "between actions. That is why soft 19 is sometimes hit. An action whose value has "
            "drifted low is then seldom tried, so it stays low. This harms doubling most, and "
            "favours surrender, whose reward has almost no noise."
        ),
        Text(
            "The learner also bootstraps from a round's terminal observation, which holds the "
            "dealer's total in place of the upcard. That is a flaw, but the published result "
            "depends on it, so every variant keeps it."
        ),
    ]
    return Report(
        "Reproduction: the tutorial's Q-learner",
        [
            *found.summary(headline, unit, PUBLISHED),
            source,
            Section("Baselines", baselines, in_terminal=True),
            Section("What holds the learner back", ablations, in_terminal=True),
            Section(
                "The tutorial's plots, from one run", partial(_one_run, learned, basic, rewards)
            ),
        ],
    )


def _one_run(learned: Strategy, basic: Strategy, rewards: Array) -> list[Block]:
    """Redraw the tutorial's plots for one training run, as a section of the report.

    They show the learning curve, the learned chart, and a histogram of winnings over 100 games.

    Args:
        learned: The strategy that Q-learning learned with seed 0.
        basic: The tutorial author's basic strategy, for comparison.
        rewards: The total reward of each training round, in dollars.
    """
    history = [Tally(len(part), part.sum(), (part**2).sum()) for part in rewards.reshape(-1, 500)]
    # At $100 a game, a session of 100 games wins as many bets as its mean game wins dollars.
    sessions = [session_winnings(s, RULES, 0, 1000, 100) for s in (learned, basic)]
    learned_sd, basic_sd = map(sd_with_interval, sessions)
    return [
        Text(
            "This run has seed 0, and a saved folder has its Q table in q.csv. Each point is the "
            "mean reward of 500 rounds, with the penalties of $1,000 for illegal actions."
        ),
        reward_history_plot(history, unit="dollars"),
        Text("The learned chart is beside the author's basic strategy. A point is $1 a game."),
        chart_against_basic(solution_of(RULES), learned, basic=AUTHORS_CHART),
        Text(
            "Over 1,000 sessions of 100 games, the standard deviation of a session's mean is "
            f"{learned_sd} dollars for the learned strategy and {basic_sd} for basic strategy. "
            "The author found the learned strategy's narrower, since it doubles less and "
            "surrenders more."
        ),
        session_histogram_plot(sessions, "dollars", "histogram"),
    ]
