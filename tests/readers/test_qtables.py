"""A Q table is graded as it was meant, or refused with the cause."""

import itertools
from collections import defaultdict
from enum import Enum, IntEnum

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.report.words import standing

BELOW_17 = -0.07585
STATES = [
    (total, upcard, soft)
    for total, upcard, soft in itertools.product(range(4, 22), range(1, 11), (0, 1))
    if total >= 12 or not soft
]
Q = {state: [0.0, 1.0] if state[0] < 17 else [1.0, 0.0] for state in STATES}
Named, Other = Enum("Named", "HIT STICK"), Enum("Other", {"PASS": 0, "TAKE": 1})
Swapped = IntEnum("Swapped", {"HIT": 0, "STAND": 1})


def zeros(table=()):
    return defaultdict(lambda: np.zeros(2), table)


def by_name(*names):
    return {state: dict(zip(names, values, strict=True)) for state, values in Q.items()}


def rekeyed(change):
    return {change(*state): values for state, values in Q.items()}


def array(table, shape=(32, 11, 2)):
    values = np.zeros((*shape, 2))
    for state in table:
        values[state] = table[state]
    return values


def unlistable():
    return gym.wrappers.TransformReward(gym.make("Blackjack-v1"), float)


STANDS = {state: values for state, values in Q.items() if state[0] >= 17}
FROM_12 = {state: values for state, values in Q.items() if state[0] >= 12}
ACE_11 = rekeyed(lambda total, up, soft: (total, 11 if up == 1 else up, soft))
RIGHT = {
    "words": (by_name("stand", "Hit"), 0),
    "digits": (by_name("0", "1"), 0),
    "enum by name": (by_name(Named.STICK, Named.HIT), 0),
    "enum by value": (by_name(Other.PASS, Other.TAKE), 0),
    "named pairs": (
        {(s, a): v for s, q in by_name("stay", "hit").items() for a, v in q.items()},
        0,
    ),
    "named actions": ({state: "hit" if state[0] < 17 else "stand" for state in Q}, 0),
    "true and false": (rekeyed(lambda total, up, soft: (total, up, bool(soft))), 0),
    "roomy array": (array(Q, (33, 12, 2)), 0),
    "tight array": (array(Q, (22, 11, 2)), 0),
    "default values": (defaultdict(lambda: [0, 1], STANDS), 180),
    "default action": (defaultdict(lambda: 1, dict.fromkeys(STANDS, 0)), 180),
    "default pairs": (defaultdict(lambda: 2.0, {(s, int(s in STANDS)): 1.0 for s in Q}), 280),
}
WRONG = {
    "other order": (rekeyed(lambda total, up, soft: (total, soft, up)), "does not have"),
    "upcard first": (zeros(rekeyed(lambda total, up, soft: (up, total, soft))), "does not have"),
    "two parts": (zeros(rekeyed(lambda total, up, soft: (total, up))), "does not have"),
    "text keys": (zeros(rekeyed(lambda *state: str(state))), "does not have"),
    "totals from 0": (rekeyed(lambda total, up, soft: (total - 4, up, soft)), "does not have"),
    "upcards from 0": (array(rekeyed(lambda t, up, soft: (t, up - 1, soft))), "does not have"),
    "ace as 11": (ACE_11, r"does not have, such as \(\d+, 11"),
    "ace as 11, array": (array(ACE_11, (32, 12, 2)), r"does not have, such as \(\d+, 11"),
    "from 12": (FROM_12, "totals below 12"),
    "from 12, defaultdict": (zeros(FROM_12), "totals below 12"),
    "from 12, array": (array(FROM_12), "totals below 12"),
    "no soft hands": ({state: Q[state] for state in Q if not state[2]}, "soft hands"),
    "no aces": ({state: Q[state] for state in Q if state[1] > 1}, "dealer's A"),
    "one key": ({(20, 10, 0): [1, 0]}, "lacks the states"),
    "small array": (np.ones((10, 10, 2, 2)), "has no entry"),
    "unknown actions": (by_name("left", "right"), "has the actions"),
    "swapped actions": (by_name(Swapped.STAND, Swapped.HIT), "Renumber"),
    "random default": (defaultdict(lambda rng=np.random.default_rng(0): rng.random(2)), "random"),  # noqa: B008
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_layout_that_can_be_read(name):
    table, missing = RIGHT[name]
    size = len(table)
    score = holecard.score(table, gym.make("Blackjack-v1"))
    assert (score.ev, score.missing_states) == (pytest.approx(BELOW_17, abs=5e-6), missing)
    ours, same = (holecard.simulate(agent, unlistable(), 200) for agent in (table, Q))
    assert ours.ev == same.ev and len(table) == size


@pytest.mark.parametrize("name", WRONG)
def test_a_layout_that_cannot(name):
    table, cause = WRONG[name]
    with pytest.raises(InputError, match=cause):
        holecard.score(table, gym.make("Blackjack-v1"))
    with pytest.raises(InputError, match=cause):
        holecard.simulate(table, "gymnasium", rounds=1)
    with pytest.raises(InputError, match=cause):
        holecard.simulate(table, unlistable(), rounds=3000)


def trained(env, rounds, seed):
    rng, actions = np.random.default_rng(seed), env.action_space.n
    table = defaultdict(lambda: np.zeros(actions))
    observation, _ = env.reset(seed=seed)
    while rounds:
        values, action = table[tuple(observation)], rng.integers(actions)
        observation, reward, over, *_ = env.step(action)
        future = table[tuple(observation)].max()  # Adds a last observation, as the tutorial does.
        values[action] += 0.1 * (reward + (not over) * future - values[action])
        if over:
            rounds, (observation, _) = rounds - 1, env.reset()
    return table


@pytest.mark.parametrize("name", ["Blackjack-v1", "holecard/Blackjack-v0"])
@pytest.mark.parametrize("rounds", [0, 1, 30, 300, 2000])
def test_a_short_run_is_scored_and_its_gaps_are_counted(name, rounds):
    env = gym.make(name)
    table = trained(env, rounds, seed=rounds)
    score = holecard.score(table, env)
    assert score.missing_states == holecard.simulate(table, env, 1).missing_states > 0
    assert f"{score.missing_states:,} of its states missing" in standing(score)
    if name == "Blackjack-v1":
        assert score.missing_states == sum(table[s][0] == table[s][1] for s in STATES)
        assert score.ev == holecard.score(lambda state: table[state].argmax(), env).ev
    if rounds == 2000:
        assert holecard.score(dict(table), env).ev == score.ev
