"""Measure how much a `holecard.Watch` slows a plain Python training loop.

    python benchmarks/watch.py [ROUNDS]

Each figure is the least CPU time of five trainings, in turns with and without the Watch. The time
to make the Watch, which includes checking a home-made environment, is left out.
"""

import random
import sys
import time
from collections import defaultdict

import gymnasium as gym

import holecard


def draw():
    return min(random.randint(1, 13), 10)


def value(hand):
    soft = 1 in hand and sum(hand) <= 11
    return sum(hand) + 10 * soft, soft


class Quick:
    """A home-made environment with nothing to slow it."""

    def reset(self):
        self.player, self.dealer = [draw(), draw()], [draw(), draw()]
        return self.observe(), {}

    def observe(self):
        total, soft = value(self.player)
        return total, self.dealer[0], soft

    def step(self, action):
        if action == 1:
            self.player.append(draw())
            state = self.observe()
            return state, -(state[0] > 21), state[0] > 21, False, {}
        while (theirs := value(self.dealer)[0]) < 17:
            self.dealer.append(draw())
        state = self.observe()
        reward = 1 if theirs > 21 or state[0] > theirs else -(state[0] < theirs)
        return state, reward, True, False, {}


def seconds(env, rounds, watched):
    """Time Q-learning on a table of lists, which is the quickest form."""
    q = defaultdict(lambda: [0.0, 0.0])
    env = holecard.Watch(env, q) if watched else env
    start = time.process_time()
    for _ in range(rounds):
        (state, _), over = env.reset(), False
        while not over:
            row = q[state]
            action = random.randrange(2) if random.random() < 0.1 else int(row[1] > row[0])
            state, reward, over, _, _ = env.step(action)
            row[action] += 0.1 * (reward + (0 if over else max(q[state])) - row[action])
    return time.process_time() - start


def main():
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    print("| environment | µs a round | with a Watch | slower by |\n|---|--:|--:|--:|")
    envs = {name: gym.make(name) for name in ("Blackjack-v1", "holecard/Classic-v0")}
    for name, env in (envs | {"home-made": Quick()}).items():
        times = [[seconds(env, rounds, watched) for watched in (False, True)] for _ in range(5)]
        plain, watched = (1e6 * min(column) / rounds for column in zip(*times, strict=True))
        print(f"| {name} | {plain:.1f} | {watched:.1f} | {watched / plain - 1:.0%} |", flush=True)


if __name__ == "__main__":
    main()
