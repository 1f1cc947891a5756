"""Measure how often the aggregate's 95% bootstrap intervals hold the true values.

Each simulated benchmark draws five tasks' relative regrets from log-normal distributions, with the
centres and spreads that two built-in learners show. The true values come from a very large sample.
"""

import numpy as np
from scipy.stats import trim_mean

from holecard.experiments.aggregate import pooled_interquartile_mean, probability_of_improvement
from holecard.experiments.tasks import REFERENCE_REGRETS, baselines

EXPERIMENTS, POPULATION = 1000, 400_000
rng = np.random.default_rng(0)


def sampler(algo):
    """Return a function that draws a number of runs like the learner's, as [task, run]."""
    logs = np.log([baselines(task)[algo].finals / unit for task, unit in REFERENCE_REGRETS.items()])
    centre, spread = logs.mean(axis=1, keepdims=True), logs.std(axis=1, ddof=1, keepdims=True)
    return lambda runs: rng.lognormal(centre, spread, (len(logs), runs))


for pair in (("dqn", "ppo"), ("q-learning", "sarsa")):
    ours, theirs = map(sampler, pair)
    truth = (
        trim_mean(ours(POPULATION), 0.25, axis=None),
        np.mean(ours(POPULATION) < theirs(POPULATION)),
    )
    for seeds in (2, 3, 5, 10):
        hits = np.zeros(2)
        for _ in range(EXPERIMENTS):
            a, b = ours(seeds), theirs(seeds)
            intervals = pooled_interquartile_mean(a), probability_of_improvement(a, b)
            hits += [
                one.low <= true <= one.high for one, true in zip(intervals, truth, strict=True)
            ]
        iqm, improvement = hits / EXPERIMENTS
        print(f"{pair}, {seeds} seeds: IQM {iqm:.1%}, probability of improvement {improvement:.1%}")
