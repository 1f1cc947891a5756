"""`tutorial_agent.q_learning` compiled, with switches for changing one thing at a time.

From the same seed it learns the same table, to the last bit.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, allocating_kernel, kernel
from holecard.envs.handle import table_seed
from holecard.game.actions import HIT
from holecard.game.hands import SOFT, TOTAL
from holecard.game.rules import read_rules
from holecard.game.table import act, begin, deal, new_tables
from holecard.published.tutorial_agent import ACTIONS, BET, PENALTY, STATES

RULES = read_rules("tutorial")
ONE_OVER_N = 0.0


class Variant(NamedTuple):
    rounds: int = 50_000
    epsilon: float = 0.1
    alpha: float = 0.1
    gamma: float = 0.9
    masked: bool = False


@kernel
def _state(table: Record, has_hit: bool) -> int:
    hand = table.spots[0].hand
    dealer = TOTAL[table.dealer.hand] if table.over else table.upcard
    return int(((TOTAL[hand] * STATES[1] + dealer) * 2 + SOFT[hand]) * 2 + has_hit)


@kernel
def _best(values: Array, offered: int) -> int:
    best = 0
    for action in range(1, offered):
        if values[action] > values[best]:
            best = action
    return best


@allocating_kernel
def _learn(tables: Array, rng: np.random.Generator, variant: Variant, q: Array) -> None:
    table, updates = tables[0], np.zeros(q.shape)
    for _ in range(variant.rounds):
        deal(table)
        begin(table)
        has_hit, offered = False, ACTIONS
        state = _state(table, has_hit)
        while not table.over:
            unseen = q[state, 0] + q[state, 1] + q[state, 2] + q[state, 3] == 0
            if rng.random() < variant.epsilon or unseen:
                action = int(rng.random() * offered)
            else:
                action = _best(q[state], offered)
            reward = PENALTY
            if table.legal >> action & 1:
                act(table, action)
                reward = BET * table.reward if table.over else 0.0
                has_hit |= action == HIT
            following = _state(table, has_hit)
            offered = 2 if variant.masked and has_hit else ACTIONS
            target = reward + variant.gamma * q[following, _best(q[following], offered)]
            updates[state, action] += 1
            alpha = 1 / updates[state, action] if variant.alpha == ONE_OVER_N else variant.alpha
            q[state, action] += alpha * (target - q[state, action])
            state = following


def learn(variant: Variant, seed: int) -> Array:
    tables = new_tables(RULES, table_seed(np.random.default_rng(seed)))
    q = np.zeros((*STATES, ACTIONS))
    _learn(tables, np.random.default_rng([seed, 1]), variant, q.reshape(-1, ACTIONS))
    return q
