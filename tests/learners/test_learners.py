import sys

import numpy as np
import pytest
from holecard.learners.network import descend, forward

import holecard
from holecard import InputError, Rules
from holecard.game.actions import HIT, STAND
from holecard.learners import tabular
from holecard.learners.neural_sarsa import new_network
from holecard.learners.policy_gradient import reinforce, uniform_policy_table
from holecard.learners.registry import LEARNERS
from tests.helpers import unusual_rules

# Rounds, and the most regret in points that is allowed after them.
BOUNDS = {
    "model": ("1M", 0.02),
    "q-learning": ("10M", 0.15),
    "double-q": ("3M", 0.5),
    "sarsa": ("3M", 0.5),
    "expected-sarsa": ("3M", 0.5),
    "monte-carlo": ("3M", 0.7),
    "policy-gradient": ("3M", 2),
    "neural-sarsa": ("1M", 1),
    "dqn": ("1M", 1),
    "ppo": ("1M", 1),
}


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
    first, again, other = (
        holecard.train(algo=algo, rounds=3000, seed=seed).values for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_number_of_workers_changes_nothing():
    assert np.array_equal(
        *(holecard.train(rounds="8M", workers=workers).values for workers in (1, 3))
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_default_learner_on_any_rules(seed):
    run = holecard.train(
        unusual_rules(seed), rounds="1M", observe=("total", "composition")[seed % 4 == 0]
    )
    assert run.ev > run.exact.basic_ev - 0.0006


def test_its_own_counts_outgrow_the_pooled_model():
    """On one deck the cards matter, and pooling cannot see that."""
    run = holecard.train(Rules(decks=1, penetration=0), rounds="60M", observe="composition")
    assert run.ev > run.exact.basic_ev + 0.0002


def test_the_tutorials_settings_fail_here_too():
    run = holecard.train(
        algo="q-learning", rounds="1M", step_size=0.1, discount=0.9, exploration=0.1
    )
    assert 0.05 < run.regret < 0.13


def test_a_run_can_be_played_under_other_rules():
    run = holecard.train(rounds="1M")
    for rules in (
        Rules(surrender="none"),
        Rules(double_on="10-11", max_hands=1),
        Rules(hit_split_aces=True),
    ):
        assert holecard.score(run, rules).regret < 0.002


@pytest.mark.parametrize(
    ("method", "worth"),
    [
        (tabular.Q_LEARNING, 0.2),
        (tabular.SARSA, -0.4),
        (tabular.EXPECTED_SARSA, 0.17),
        (tabular.DOUBLE_Q, -0.9),
        (tabular.MONTE_CARLO, -1),
    ],
)
def test_targets_worked_by_hand(method, worth):
    states = np.zeros(1, tabular.STATE)
    states[0] = (
        [0.2, -0.4, 0, 0, 0],
        STAND,
        0b11,
        0.1,
        0,
        [[0, 0.1, 9, 9, 9], [0.4, -0.9, 0, 0, 0]],
    )
    assert tabular.bootstrap(method, states[0], HIT, 0, -1.0) == pytest.approx(worth)


def test_a_policy_gradient_step_worked_by_hand():
    states = uniform_policy_table(np.array([[True, True, False, False, False]]))
    reinforce(states[0], HIT, 1.0, np.log(3))
    assert states["policy"][0] == pytest.approx([0.25, 0.75, 0, 0, 0])


def test_back_propagation_follows_the_gradient():
    rng, features = np.random.default_rng(0), np.array([1, 3])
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
    forward(network, features)
    descend(network, features, 1, 0.7, 0.1)
    assert np.allclose(network.inner, expected[0], atol=1e-6) and np.allclose(
        network.outer, expected[1], atol=1e-6
    )


def test_without_the_extra_the_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "holecard.learners.dqn", raising=False)
    with pytest.raises(InputError, match=r'pip install "\.\[neural\]"'):
        holecard.train(algo="dqn")


@pytest.mark.parametrize("algo", LEARNERS)
def test_odd_budgets(algo):
    for rounds in np.exp(np.random.default_rng(list(algo.encode())).uniform(0, 11, 3)).astype(int):
        run = holecard.train(algo=algo, rounds=rounds)
        assert run.rounds == sum(stretch.rounds for stretch in run.history) == rounds


def test_the_default_learner_on_spanish_21():
    assert holecard.train("spanish-21", rounds="10M").regret < 0.0005


@pytest.mark.parametrize(("seed", "algo"), [*enumerate(LEARNERS)])
def test_every_learner_takes_unusual_rules(seed, algo):
    rules = unusual_rules(seed, charlie=5, double_on="any", double_rescue=True)
    run = holecard.train(rules, algo, rounds="200k")
    assert run.regret < holecard.score("random", rules).regret / 3
    assert "cards" in run.states[0]


def test_the_line_without_luck_is_what_the_rewards_scatter_around():
    run = holecard.train(algo="sarsa", rounds="2M")
    errors = [
        (won.mean - fair) / won.se for won, fair in zip(run.history, run.without_luck, strict=True)
    ]
    assert abs(np.mean(errors)) < 0.5 and 0.7 < np.std(errors) < 1.3
    assert np.std(run.without_luck[25:]) < np.std([won.mean for won in run.history[25:]]) / 2
    assert holecard.load(holecard.save(run, "run")).without_luck == run.without_luck
