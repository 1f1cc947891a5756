"""Measure `holecard.check`: its false alarms, the bugs that it finds, and its time.

Run it from the repository's root:

    python -m benchmarks.checks alarms --checks 400
    python -m benchmarks.checks bugs
    python -m benchmarks.checks time
"""

import argparse
import random
import time
from collections import Counter
from functools import partial

import gymnasium as gym

import holecard
from holecard.checking.adapter import Adapter
from tests.checking.environments import (
    BUGS,
    OBSERVATIONS,
    Casino,
    Shown,
    random_rules,
    true_rules,
)


def alarms(checks, rounds, first_seed):
    """Check random sound games, every other one against its true rules, and count the findings."""
    failures, wrong = 0, Counter()
    for seed in range(first_seed, first_seed + checks):
        options = random_rules(random.Random(seed))
        rules = true_rules(**options)
        given = rules if seed % 2 else None
        report = holecard.check(partial(Casino, **options), rules=given, rounds=rounds, seed=seed)
        failures += not report.ok
        if not report.ok:
            print(seed, options, report.findings, flush=True)
        elif not given:
            names = [name for name, value in rules if getattr(report.rules, name) != value]
            wrong.update(["games", *(name for name in names if name != "penetration")])
    print(f"False alarms: {failures} in {checks} checks of {rounds:,} rounds.")
    print(f"Rules that were inferred wrongly, in {wrong.pop('games', 0)} games: {dict(wrong)}")


def bugs(checks, rounds, first_seed):
    """Plant each bug in turn, and count the checks whose first finding has its kind."""
    for bug, (kind, options) in BUGS.items():
        make = partial(Casino, bug=bug, **options)
        seeds = range(first_seed, first_seed + checks)
        reports = [holecard.check(make, rounds=rounds, seed=seed) for seed in seeds]
        right = sum([one.kind for one in report.findings[:1]] == [kind] for report in reports)
        print(f"{bug:16} {kind:8} {right} of {checks}", flush=True)


def own_seconds(make, report):
    """Return the CPU time of a bare loop that makes as many calls as the check did."""
    env, actions = make(), report.calls.actions
    steps = [row for row, count in report.counts.steps.items() for _ in range(count)]
    choices = [row[1] for row in steps if report.layout.action_names[row[1]] in ("hit", "stand")]
    choices = random.choices(choices or actions, k=len(steps))
    Adapter(env, report.calls).start(0)
    reset, step, start = env.reset, env.step, time.process_time()
    for action in choices:
        if step(action)[2]:
            reset()
    return time.process_time() - start


def timing(checks, rounds, first_seed):
    """Compare a check's CPU time, after start-up, with that of the environment's own steps."""
    environments = {
        "plain Python": Casino,
        "every action": partial(Casino, n_actions=5, decks=6, dealt=0.75),
        "with a count": partial(Casino, decks=2, dealt=0.75, extra="count"),
        "lists of cards": partial(Shown, OBSERVATIONS["cards"]),
        "Blackjack-v1": partial(gym.make, "Blackjack-v1"),
        "Blackjack-v0": partial(gym.make, "holecard/Blackjack-v0"),
    }
    for name, make in environments.items():
        holecard.check(make, rounds=1000)
        start = time.process_time()
        report = holecard.check(make, rounds=rounds, seed=first_seed)
        seconds = time.process_time() - start
        own = own_seconds(make, report)
        print(f"{name:15} check {seconds:5.2f} s, own steps {own:5.2f} s: {seconds / own:.2f}")


if __name__ == "__main__":
    measures = {"alarms": alarms, "bugs": bugs, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--checks", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    measures[given.measure](given.checks, given.rounds, given.seed)
