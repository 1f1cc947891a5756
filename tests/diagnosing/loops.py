"""Training loops as students write them, for the tests of `holecard.diagnose`."""

import random
from collections import Counter, defaultdict

import numpy as np


class Table:
    """A Q table in one of the usual forms. `q` is what a student would give to a Watch."""

    def __init__(self, form="lists", start=0.0, actions=(0, 1)):
        self.form, self.start, self.actions = form, start, actions
        self.q = {
            "lists": lambda: defaultdict(lambda: [start] * len(actions)),
            "arrays": lambda: defaultdict(lambda: np.full(len(actions), start, np.float32)),
            "nested": lambda: defaultdict(lambda: defaultdict(lambda: start)),
            "pairs": dict,
            "flat": lambda: defaultdict(lambda: start),
            "reordered": lambda: defaultdict(lambda: [start] * len(actions)),
            "array": lambda: np.full((32, 11, 2, 2), start),
            "from 4": lambda: np.full((18, 10, 2, 2), start),
        }[form]()

    def _place(self, state, action):
        match self.form:
            case "pairs":
                return self.q, (state, action)
            case "flat" | "array":
                return self.q, (*state, action)
            case "from 4":
                return self.q, (state[0] - 4, state[1] - 1, state[2], action)
            case "reordered":
                return self.q[state[1], state[0], state[2]], action
        return self.q[state], action

    def get(self, state, action):
        holder, key = self._place(state, action)
        return holder.get(key, self.start) if self.form == "pairs" else holder[key]

    def add(self, state, action, change):
        holder, key = self._place(state, action)
        holder[key] = self.get(state, action) + change

    def row(self, state):
        return [self.get(state, action) for action in self.actions]

    def best(self, state):
        return max(self.actions, key=lambda action: self.get(state, action))


def train(env, table, rounds, method="q", step=0.1, discount=1.0, epsilon=0.2, **habits):
    """Train on an environment with Gymnasium's API.

    `step` is a number, or a function of the entry's visits and the round. `epsilon` is a number, or
    a function of the share of rounds played.
    """
    past_end, trace, paid = habits.get("past_end"), habits.get("trace"), habits.get("paid")
    seed, second = habits.get("seed", 0), habits.get("second")
    rng, visits = random.Random(seed), Counter()

    def choose(state):
        return rng.choice(table.actions) if rng.random() < chance else table.best(state)

    def size(state, action):
        return step(visits[state, action], number) if callable(step) else step

    def learn(state, action, target, into=table):
        visits[state, action] += 1
        into.add(state, action, size(state, action) * (target - into.get(state, action)))

    for number in range(rounds):
        chance = epsilon(number / rounds) if callable(epsilon) else epsilon
        state, over, path = tuple(env.reset(seed=None if number else seed)[0]), False, []
        action = choose(state)
        while not over:
            after, reward, over, _, _ = env.step(action)
            after, reward, goes_on = (
                tuple(after),
                paid(reward) if paid else reward,
                past_end or not over,
            )
            following = choose(after) if goes_on else None
            path.append((state, action, reward, after, over))
            row = table.row(after) if goes_on else [0, 0]
            if method == "q":
                learn(state, action, reward + discount * max(row))
            elif method == "sarsa":
                learn(state, action, reward + discount * row[table.actions.index(following or 0)])
            elif method == "expected":
                value = (1 - chance) * max(row) + chance * sum(row) / len(row)
                learn(state, action, reward + discount * value)
            elif method == "double":
                one, other = rng.sample([table, second], 2)
                value = 0 if over else other.get(after, one.best(after))
                learn(state, action, reward + discount * value, one)
            elif method == "traces":
                visits[state, action] += 1
                error = reward + discount * row[following or 0] - table.get(state, action)
                for back, (earlier, taken, *_) in enumerate(reversed(path)):
                    weight = (discount * trace) ** back
                    table.add(earlier, taken, size(earlier, taken) * weight * error)
            state, action = after, following
        for back, (state, action, won, after, over) in enumerate(reversed(path)):
            if method == "mc":
                learn(state, action, reward * discount**back)
            elif method == "backward":
                learn(state, action, won + (0 if over else discount * max(table.row(after))))
    return table
