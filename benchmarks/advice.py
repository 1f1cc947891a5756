"""Verify `holecard.diagnose`: does following its first finding lower a learner's regret?

    python benchmarks/advice.py [--seeds 5] [--first-seed 0]

Q-learning, SARSA and Monte Carlo are each trained with one planted fault and diagnosed. The change
that the first finding's message names is made, and the learner is trained again on new cards. The
tests import the learner and `follow` from here.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np

import holecard


@dataclass(frozen=True)
class Learner:
    """A student's tabular learner. The defaults are sound, and a `step` of None is 1/n."""

    method: str = "q-learning"
    step: float | None = None
    discount: float = 1.0
    epsilon: float = 0.2
    past_end: bool = False
    rounds: int = 50_000

    def train(self, env, q, seed):
        """Train the table `q` in the plain Gymnasium loop."""
        rng, visits = random.Random(seed), Counter()

        def choose(state):
            explores = rng.random() < self.epsilon
            return rng.randrange(2) if explores else int(q[state][1] > q[state][0])

        def learn(state, action, target):
            visits[state, action] += 1
            step = self.step or 1 / visits[state, action]
            q[state][action] += step * (target - q[state][action])

        for number in range(self.rounds):
            (state, _), over, path = env.reset(seed=None if number else seed), False, []
            action = choose(state)
            while not over:
                after, reward, over, _, _ = env.step(action)
                following = choose(after)
                if self.method == "monte-carlo":
                    path.append((state, action))
                else:
                    value = q[after][following] if self.method == "sarsa" else max(q[after])
                    weight = self.discount * (self.past_end or not over)
                    learn(state, action, reward + weight * value)
                state, action = after, following
            for back, (state, action) in enumerate(reversed(path)):
                learn(state, action, reward * self.discount**back)
        return q


def new_table():
    return defaultdict(lambda: [0.0, 0.0])


def diagnosed(learner, seed):
    """Train a learner under a Watch, and return its diagnosis."""
    env = holecard.Watch(gym.make("holecard/Classic-v0").unwrapped, new_table())
    learner.train(env, env.agent, seed)
    return holecard.diagnose(env)


def regret_of(learner, seed):
    """Train a learner, and return its exact regret."""
    env = gym.make("holecard/Classic-v0").unwrapped
    table = learner.train(env, new_table(), seed)
    return holecard.score(lambda state: table[state][1] > table[state][0], env).regret


def follow(learner, finding):
    """Return the learner with the change that a finding's message names."""

    def named(pattern):
        return re.search(pattern + r"(1/n|[\d.]*\d)", finding.message)[1]

    match finding.kind:
        case "step-size":
            step = named("Use a step size of ")
            return replace(learner, step=None if step == "1/n" else float(step))
        case "discount":
            return replace(learner, discount=float(named("Use a discount of ")))
        case "exploration":
            return replace(learner, epsilon=float(named("probability ε = ")))
        case "budget":
            return replace(learner, rounds=learner.rounds * int(named("Train it ")))
    return replace(learner, past_end=False)


FAULTS = {  # Each planted fault's settings, and the kind of finding that names it.
    "step 0.5": ({"step": 0.5}, "step-size"),
    "step 0.1, discount 0.9": ({"step": 0.1, "discount": 0.9, "epsilon": 0.1}, "step-size"),
    "step 0.0005": ({"step": 0.0005}, "step-size"),
    "discount 0.2": ({"discount": 0.2, "rounds": 200_000}, "discount"),
    "bootstraps": ({"step": 0.02, "discount": 0.9, "past_end": True}, "terminal-bootstrap"),
    "epsilon 0": ({"epsilon": 0}, "exploration"),
    "epsilon 1": ({"epsilon": 1}, "exploration"),
    "sound": ({}, "budget"),
}
METHODS = "q-learning", "sarsa", "monte-carlo"
NOT_FAULTS = {("monte-carlo", "bootstraps"), ("q-learning", "epsilon 1")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--seeds", 5), ("--first-seed", 0)):
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    print("| method | planted | named first | regret fell | before | after | predicted saving |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for method in METHODS:
        for name, (settings, kind) in FAULTS.items():
            if (method, name) in NOT_FAULTS:
                continue
            learner, rows = Learner(method, **settings), []
            for seed in range(options.first_seed, options.first_seed + options.seeds):
                why = diagnosed(learner, seed)
                first = why.findings[0]
                after = regret_of(follow(learner, first), seed + 1_000_000)
                rows.append([first.kind == kind, after < why.regret, why.regret, after, first.cost])
            named, fell, *sums = np.sum(rows, axis=0)
            means = " | ".join(f"{100 * total / len(rows):.2f}" for total in sums)
            print(f"| {method} | {name} | {named:.0f} | {fell:.0f} | {means} |", flush=True)


if __name__ == "__main__":
    main()
