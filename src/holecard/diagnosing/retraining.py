"""Simulating a user's tabular learner, to measure the regret that a change of setting would save.

Replaying the recorded experience would not do, because a change to the learner also changes what it
tries. So the copy plays for itself, by the `UpdateRule` that was read from the user's training. It
plays the user's game with an infinite deck and no splits, which is a small Markov decision process.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.diagnosing.update_rule import UpdateRule
from holecard.exact.transitions import transitions_of
from holecard.game.actions import ACTIONS, HIT
from holecard.game.rng import GENERATOR, random_uniform, seed_counters
from holecard.game.rules import Rules

MOST_ROUNDS = 4_000_000  # A longer training is simulated as if it were this long.
_ALL_ROUNDS = 2_000_000  # Shared among the runs of one learner.
_FEWEST_RUNS, _MOST_RUNS = 4, 32
_LONGEST_ROUND = 21  # In steps.
_MOST_VISITS = 200_000  # Beyond which a step size by visits no longer falls.


class _Game(NamedTuple):
    """A game as a Markov decision process, in arrays. State -1, the last, is the end of a round.

    Attributes:
        start: The probability of each state after the deal.
        legal: [state, action]: whether the action is legal.
        probability: [state, action, outcome], padded with zeros.
        next_state: [state, action, outcome].
        reward: [state, action, outcome], in bets.
    """

    start: Array
    legal: Array
    probability: Array
    next_state: Array
    reward: Array

    def best_policy(self, discount: float = 1) -> Array:
        """Return the action in each state that maximises the discounted return."""
        values = np.zeros(len(self.legal))
        for _ in range(_LONGEST_ROUND):
            q = (self.probability * (self.reward + discount * values[self.next_state])).sum(axis=-1)
            q[~self.legal] = -np.inf
            values = q.max(axis=1)
        policy: Array = q.argmax(axis=1)
        return policy

    def value(self, policy: Array) -> float:
        """Return the exact value of a round that is played by `policy[state]`, an action."""
        chosen, values = (np.arange(len(policy)), policy), np.zeros(len(policy))
        probability, next_state = self.probability[chosen], self.next_state[chosen]
        reward = (probability * self.reward[chosen]).sum(axis=-1)
        for _ in range(_LONGEST_ROUND):
            values = reward + (probability * values[next_state]).sum(axis=-1)
        return float(self.start @ values)


@lru_cache(maxsize=4)
def _game_of(rules: Rules) -> tuple[_Game, float]:
    """Return `rules` as an MDP with an infinite deck and no splits, and its optimal value."""
    no_splits = {"max_hands": 1, "resplit_aces": False, "hit_split_aces": False}
    start, table = transitions_of(rules.replace(decks="inf", **no_splits))
    number = {state: at for at, state in enumerate([*table, None])}
    widest = max(len(outcomes) for actions in table.values() for outcomes in actions.values())
    cells = np.zeros((3, len(number), len(ACTIONS), widest))
    for state, actions in table.items():
        for action, outcomes in actions.items():
            for at, (probability, following, reward, _) in enumerate(outcomes):
                cells[:, number[state], action, at] = probability, number[following], reward
    legal = cells[0].any(axis=-1)
    legal[-1, 0] = True
    dealt = np.array([start.get(state, 0) if state else 0 for state in number])
    game = _Game(dealt, legal, cells[0], cells[1].astype(int), cells[2])
    return game, game.value(game.best_policy())


@kernel
def _choose(generator: Record, values: Array, legal: Array, epsilon: float) -> tuple[int, float]:
    """Choose an ε-greedy action among the `legal` ones. Return it and the best of `values`."""
    explores = random_uniform(generator) < epsilon
    chosen, best, seen = 0, -np.inf, 0
    for action in range(len(values)):
        if legal[action]:
            seen += 1
            if random_uniform(generator) * seen < 1 if explores else values[action] > best:
                chosen = action
            best = max(best, values[action])
    return chosen, best


@called_kernel
def _train(
    game: _Game,
    dealt: Array,
    q: Array,
    visits: Array,
    steps: Array,
    phases: Array,
    target: tuple[float, float, float, float, float],
    generators: Array,
    path: Array,
) -> None:
    """Train a Q table by forward-view TD(λ), which covers Q-learning, SARSA and Monte Carlo.

    Args:
        game: The game.
        dealt: First states, repeated in proportion to their probabilities.
        q: The table, indexed [state, action].
        visits: The number of updates of each entry.
        steps: A factor of the step size, by the number of the entry's earlier updates.
        phases: Rows of: rounds, another factor of the step size, and ε at first and later actions.
        target: The discount, λ, 1 if on-policy, the weight of the value after a round's end, and
            the value of an entry that is never updated.
        generators: One random number generator.
        path: Room for a round's steps, as rows of state, action and the state's best value.
    """
    generator = generators[0]
    discount, trace, on_policy, past_end, initial = target
    for phase in range(len(phases)):
        for _ in range(int(phases[phase, 0])):
            state, length, reward = dealt[int(random_uniform(generator) * len(dealt))], 0, 0.0
            action, best = 0, 0.0
            while state != len(q) - 1:
                epsilon = phases[phase, 3 if length else 2]
                action, best = _choose(generator, q[state], game.legal[state], epsilon)
                path[length, 0], path[length, 1], path[length, 2] = state, action, best
                length += 1
                outcome, point = 0, random_uniform(generator) * (1 - 1e-9)
                while point >= game.probability[state, action, outcome]:
                    point -= game.probability[state, action, outcome]
                    outcome += 1
                reward = game.reward[state, action, outcome]
                state = game.next_state[state, action, outcome]

            # As in Gymnasium, a stand returns the same observation again, and a bust a new one.
            goal = reward + past_end * (initial if action == HIT else best)
            for at in range(length - 1, -1, -1):
                state, action, best = int(path[at, 0]), int(path[at, 1]), path[at, 2]
                value, seen = q[state, action], min(visits[state, action], len(steps) - 1)
                q[state, action] += phases[phase, 1] * steps[seen] * (goal - value)
                visits[state, action] += 1
                follows = on_policy > 0 or value == best
                goal = discount * (value + trace * (goal - value) if follows else best)


def retrained_regrets(rule: UpdateRule, rules: Rules, runs: int, longer: float = 1) -> Array:
    """Train new Q tables by an update rule, and return the exact regret of each, in bets.

    Args:
        rule: The learner. A discount that could not be read is taken as 1.
        rules: The game, which is played with an infinite deck and no splits.
        runs: The number of tables, each with its own seed.
        longer: A factor by which every stretch of the training is lengthened.
    """
    game, optimal = _game_of(rules)
    dealt = np.arange(len(game.start)).repeat((game.start * 50_000).round().astype(int))
    phases, steps = np.array(rule.phases, float), np.ones(1)
    phases[:, 0] *= longer * min(MOST_ROUNDS / rule.rounds, 1)
    if rule.schedule != "rounds":
        phases[:, 1], nth = 1, np.arange(1, _MOST_VISITS)
        steps = 1 / nth if rule.schedule == "1/n" else np.interp(nth, *rule.by_visits)
    discount = 1.0 if rule.discount is None else rule.discount
    target = discount, rule.trace, float(bool(rule.on_policy)), rule.past_end, rule.initial
    regrets = []
    for run in range(runs):
        q, visits = np.full(game.legal.shape, rule.initial), np.zeros(game.legal.shape, int)
        generators, path = seed_counters(run).view(GENERATOR), np.zeros((_LONGEST_ROUND + 1, 3))
        _train(game, dealt, q, visits, steps, phases, target, generators, path)
        regrets.append(optimal - game.value(np.where(game.legal, q, -np.inf).argmax(axis=1)))
    return np.array(regrets)


def discount_regret(discount: float, rules: Rules) -> float:
    """Return the regret, in bets, that a discount causes however long a learner trains.

    The game is that of `rules`, with an infinite deck and no splits.
    """
    game, optimal = _game_of(rules)
    return optimal - game.value(game.best_policy(discount))


def runs_for(rounds: int) -> int:
    """Return how many times a training of `rounds` can be simulated in a fraction of a second."""
    return int(np.clip(_ALL_ROUNDS // rounds, _FEWEST_RUNS, _MOST_RUNS))
