"""Off-policy evaluation: estimate strategies' values from rounds that another strategy played.

Run it as `python off_policy.py [ROUNDS]`. It needs the extra `offline`.
"""

import sys
import tempfile

import numpy as np

import holecard

Z95 = 1.96


def weight(target, episode):
    """The importance-sampling ratio of an episode, for a deterministic target policy."""
    if [*map(target, episode.observations[:-1])] != episode.actions.tolist():
        return 0.0
    probabilities = episode.infos["action_probabilities"]
    return 1 / probabilities[np.arange(len(episode)), episode.actions].prod()


def ordinary(weights, returns):
    """Ordinary importance sampling, which is unbiased: the estimate and its 95% margin."""
    terms = weights * returns
    return terms.mean(), Z95 * terms.std(ddof=1) / np.sqrt(len(terms))


def weighted(weights, returns):
    """Weighted importance sampling, which is slightly biased. The margin is by the delta method."""
    estimate = np.average(returns, weights=weights)
    return estimate, Z95 * np.linalg.norm(weights * (returns - estimate)) / weights.sum()


rounds = sys.argv[1] if len(sys.argv) > 1 else 20_000
with tempfile.TemporaryDirectory() as folder:
    log = holecard.log("mimic-the-dealer", rounds=rounds, epsilon=0.6, out=folder)
    episodes = list(log.dataset())
returns = np.array([episode.rewards.sum() for episode in episodes])
print(f"{log.rounds:,} rounds of a behaviour policy whose exact value is {log.ev:+.1%}")

results = []
for name in ("basic", "never-bust", "mimic-the-dealer"):
    exact = holecard.score(name, log.rules)
    weights = np.array([weight(exact.strategy, episode) for episode in episodes])
    print(f"{name}: exactly {exact.ev:+.1%}")
    for estimator in (ordinary, weighted):
        estimate, margin = estimator(weights, returns)
        results.append((exact.ev, estimate, margin))
        print(f"  {estimator.__name__:8} {estimate:+.1%} ± {margin:.1%}")
