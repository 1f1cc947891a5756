"""What is particular to DQN and PPO."""

import numpy as np

import holecard
from holecard.game.count import System
from holecard.learners.deep import perceptron
from holecard.learners.loop import TrainingLoop
from holecard.learners.registry import learner_class


def counter(algo, rounds):
    kind = learner_class(algo, "count")
    return TrainingLoop(kind, {}, holecard.Rules(), "count", rounds, 0, System())


def test_ppo_learns_to_beat_the_house():
    run = holecard.train(
        {"decks": 1}, "ppo", "600k", observe="count", test_rounds="200k", out="run"
    )
    assert run.win_rate > 5 * run.win_rate_se and run.player.indices.rows()
    assert holecard.load("run").price == run.price


def test_the_cache_of_outputs_keeps_up_with_the_network():
    loop = counter("dqn", 2000)
    loop.play(loop.budget)
    learner, met = loop.learner, np.flatnonzero(loop.visits.any(axis=1))
    assert np.array_equal(np.flatnonzero(learner.is_cached), met)
    seen = learner.observations_of(met)
    assert np.allclose(learner.values(seen), perceptron(learner.weights, seen.features), atol=1e-5)


def test_merged_steps_weigh_as_much_as_they_did_apart():
    rng = np.random.default_rng(0)
    state, action, outcome = rng.integers(50, size=900), rng.integers(2, size=900), rng.random(900)
    rows = counter("ppo", 2000).learner.examples(state, None, action, outcome)
    assert len(rows.weight) == 128 and np.isclose(rows.weight.mean(), 1)
    apart = np.bincount(2 * state + action, outcome) / 900
    merged = np.bincount(2 * rows.seen.state + rows.action, rows.weight * rows.returns) / 128
    assert np.allclose(merged, apart)
