"""The built-in learners: that each one learns, and single updates worked by hand."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.game.actions import HIT, STAND
from holecard.learners import tabular
from holecard.learners.loop import TrainingLoop
from holecard.learners.neural_sarsa import backpropagate, forward_pass, new_network
from holecard.learners.policy_gradient import reinforce, uniform_policy_table
from holecard.learners.registry import LEARNERS, learner_class
from tests.helpers import unusual_rules

# Rounds, and the most regret in points that is allowed after them.
BOUNDS = {
    "model": ("1M", 0.0029),
    "q-learning": ("10M", 0.15),
    "double-q": ("3M", 0.5),
    "sarsa": ("3M", 0.5),
    "expected-sarsa": ("3M", 0.5),
    "monte-carlo": ("3M", 0.7),
    "policy-gradient": ("3M", 2),
    "neural-sarsa": ("1M", 1),
    "dqn": ("1M", 1),
    "ppo": ("1M", 1),
    "gp-q": ("50k", 0.9),
}


def trained(algo, rounds, rules=None, observe="total", seed=0, **settings):
    """Train without the learning curve, whose exact scores are most of the cost of a short run."""
    loop = TrainingLoop(learner_class(algo), settings, rules or Rules(), observe, rounds, seed)
    loop.play(rounds)
    return loop


def score_of(loop, rules=None):
    return holecard.score(loop.strategy(loop.values()), rules or loop.rules)


@pytest.mark.parametrize("algo", LEARNERS)
def test_each_learner_learns(algo):
    rounds, bound = BOUNDS[algo]
    run = holecard.train(algo=algo, rounds=rounds)
    assert 0 < 100 * run.regret < bound
    assert run.curve[0].regret > 10 * run.curve[-1].regret
    assert run.regret == holecard.score(run.strategy).regret == run.curve[-1].regret
    assert sum(stretch.rounds for stretch in run.history) == run.rounds
    assert run.strategy.deterministic == (algo != "policy-gradient")


@pytest.mark.parametrize("algo", LEARNERS)
def test_a_seed_decides_the_run(algo):
    first, again, other = (trained(algo, 3000, seed=seed).values() for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_number_of_workers_does_not_change_a_counter(monkeypatch):
    """Training uses one thread, and the workers share out the test of a learned counter."""
    pools = []

    class CountingPool(ThreadPoolExecutor):
        def __init__(self, workers):
            super().__init__(workers)
            self.workers, self.jobs = workers, 0
            pools.append(self)

        def submit(self, *job):
            self.jobs += 1
            return super().submit(*job)

    monkeypatch.setattr("holecard._util.parallel.ThreadPoolExecutor", CountingPool)
    results = []
    for workers in (1, 3):
        pools.clear()
        run = holecard.train(
            {"decks": 1}, rounds=20_000, observe="count", test_rounds="1.6M", workers=workers
        )
        assert any(pool.workers == workers and pool.jobs >= 3 for pool in pools)
        results.append((run.win_rate, run.win_rate_se, run.flat_ev))
    assert results[0] == results[1]


def test_the_tutorials_settings_fail_here_too():
    loop = trained("q-learning", 10**6, step_size=0.1, discount=0.9, exploration=0.1)
    assert 0.05 < score_of(loop).regret < 0.13


def test_a_run_can_be_played_under_other_rules():
    run = holecard.train(rounds="1M")
    for rules in (
        Rules(surrender="none"),
        Rules(double_on="10-11", max_hands=1),
        Rules(hit_split_aces=True),
    ):
        assert holecard.score(run, rules).regret < 0.002


@pytest.mark.parametrize(
    ("method", "value"),
    [
        (tabular.Q_LEARNING, 0.2),
        (tabular.SARSA, -0.4),
        (tabular.EXPECTED_SARSA, 0.17),
        (tabular.DOUBLE_Q, -0.9),
        (tabular.MONTE_CARLO, -1),
    ],
)
def test_next_state_values_worked_by_hand(method, value):
    table = np.zeros(1, tabular.ENTRY)
    table["q"], table["best"], table["legal"] = [0.2, -0.4, 0, 0, 0], STAND, 0b11
    table["epsilon"], table["double_q"] = 0.1, [[0, 0.1, 9, 9, 9], [0.4, -0.9, 0, 0, 0]]
    assert tabular.state_value(method, table[0], HIT, 0, -1.0) == pytest.approx(value)


def test_a_policy_gradient_step_worked_by_hand():
    table = uniform_policy_table(np.array([[True, True, False, False, False]]))
    reinforce(table[0], HIT, 1.0, np.log(3))
    assert table["policy"][0] == pytest.approx([0.25, 0.75, 0, 0, 0])


def test_backpropagation_follows_the_gradient():
    rng, features = np.random.default_rng(0), np.array([1, 3], np.uint32)
    network = new_network(4, 6, 2, rng)
    network.outer[:] = rng.normal(size=(2, 6))

    def loss():
        hidden = np.maximum(network.inner[features].sum(axis=0), 0)
        return (network.outer[1] @ hidden - 0.7) ** 2 / 2

    expected = []
    for weights in (network.inner, network.outer):
        slope = np.zeros(weights.shape)
        for index in np.ndindex(weights.shape):
            before, weights[index] = loss(), weights[index] + 1e-7
            slope[index], weights[index] = (loss() - before) / 1e-7, weights[index] - 1e-7
        expected.append(weights - 0.1 * slope)
    forward_pass(network, features)
    backpropagate(network, features, 1, 0.7, 0.1)
    assert np.allclose(network.inner, expected[0], atol=1e-6)
    assert np.allclose(network.outer, expected[1], atol=1e-6)


def test_without_the_extra_the_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "holecard.learners.dqn", raising=False)
    with pytest.raises(InputError, match=r'pip install "\.\[neural\]"'):
        holecard.train(algo="dqn")


@pytest.mark.parametrize("algo", LEARNERS)
def test_odd_budgets(algo):
    budgets = np.exp(np.random.default_rng(list(algo.encode())).uniform(0, 11, 3)).astype(int)
    first, *others = budgets.tolist()
    run = holecard.train(algo=algo, rounds=first)
    assert run.rounds == sum(stretch.rounds for stretch in run.history) == first
    for rounds in others:
        loop = trained(algo, rounds)
        assert loop.played == loop.learner.played == rounds and score_of(loop).regret > 0


@pytest.mark.parametrize(("seed", "algo"), [*enumerate(LEARNERS)])
def test_every_learner_takes_unusual_rules(seed, algo):
    rules = unusual_rules(seed, charlie=5, double_on="any", double_rescue=True)
    loop = trained(algo, 200_000, rules)
    assert score_of(loop).regret < holecard.score("random", rules).regret / 3
    assert "cards" in loop.states.columns


def test_rewards_scatter_around_the_exact_value_of_the_behaviour_policy():
    run = holecard.train(algo="sarsa", rounds="2M")
    errors = [
        (won.mean - exact) / won.se
        for won, exact in zip(run.history, run.without_luck, strict=True)
    ]
    assert abs(np.mean(errors)) < 0.5 and 0.7 < np.std(errors) < 1.3
    assert np.std(run.without_luck[25:]) < np.std([won.mean for won in run.history[25:]]) / 2
    assert holecard.load(holecard.save(run, "run")).without_luck == run.without_luck
