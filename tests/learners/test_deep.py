import numpy as np

import holecard
from holecard.experiments.request import training_for
from holecard.learners.deep import forward


def counter(algo, rounds):
    return training_for(holecard.Rules(), algo, "count", rounds, 0, {}).loop()


def test_ppo_learns_to_beat_the_house():
    run = holecard.train(
        {"decks": 1}, "ppo", "600k", observe="count", test_rounds="200k", out="run"
    )
    assert run.win_rate > 5 * run.win_rate_se and run.player.indices.rows()
    assert holecard.load("run").price == run.price


def test_the_table_of_counts_keeps_up_with_the_network():
    loop = counter("dqn", 2000)
    loop.play(loop.budget)
    learner, met = loop.learner, np.flatnonzero(loop.visits.any(axis=1))
    assert np.array_equal(np.flatnonzero(learner.listed), met)
    seen = learner.seen_in(met)
    assert np.allclose(learner.values(seen), forward(learner.weights, seen.features), atol=1e-5)


def test_merged_choices_weigh_as_much_as_they_did_apart():
    rng = np.random.default_rng(0)
    state, action, outcome = rng.integers(50, size=900), rng.integers(2, size=900), rng.random(900)
    rows = counter("ppo", 2000).learner.rows_of(state, None, action, outcome)
    assert len(rows.weight) == 128 and np.isclose(rows.weight.mean(), 1)
    apart = np.bincount(2 * state + action, outcome) / 900
    merged = np.bincount(2 * rows.seen.state + rows.action, rows.weight * rows.outcome) / 128
    assert np.allclose(merged, apart)
