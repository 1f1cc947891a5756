"""A Q table is graded as it was meant, or refused with the cause."""

import itertools
from collections import defaultdict, namedtuple
from enum import Enum, IntEnum

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError, Layout
from holecard.exact.score import score_verdict
from holecard.readers.reader import read_strategy

PARTS = "total", "upcard", "soft"
BELOW_17 = -0.07585
STATES = [
    (total, upcard, soft)
    for total, upcard, soft in itertools.product(range(4, 22), range(1, 11), (0, 1))
    if total >= 12 or not soft
]
Q = {state: [0.0, 1.0] if state[0] < 17 else [1.0, 0.0] for state in STATES}
Named, Other = Enum("Named", "HIT STICK"), Enum("Other", {"PASS": 0, "TAKE": 1})
State = namedtuple("State", "usable_ace dealer player")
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
    "default pairs": (defaultdict(lambda: 2.0, {(s, int(s in STANDS)): 1.0 for s in Q}), 0),
}
RIGHT |= {
    "other order": (rekeyed(lambda total, up, soft: (total, soft, up)), 0),
    "upcard first": (zeros(rekeyed(lambda total, up, soft: (up, total, soft))), 0),
    "hard flag": (rekeyed(lambda total, up, soft: (total, up, not soft)), 0),
    "two parts": (zeros(rekeyed(lambda total, up, soft: (total, up))), 0),
    "text keys": (zeros(rekeyed(lambda *state: str(state))), 0),
    "totals from 0": (rekeyed(lambda total, up, soft: (total - 4, up, soft)), 0),
    "totals less 1": (array(rekeyed(lambda total, up, soft: (total - 1, up, soft))), 0),
    "upcards from 0": (array(rekeyed(lambda t, up, soft: (t, up - 1, soft))), 0),
    "ace as 11": (ACE_11, 0),
    "ace as 11, array": (array(ACE_11, (32, 12, 2)), 0),
    "from 12": (FROM_12, 0),
    "from 12, defaultdict": (zeros(FROM_12), 0),
    "from 12, array": (array(FROM_12), 0),
    "from 12, policy array": (array(FROM_12).argmax(axis=-1), 0),
    "actions from 11": ({state: int(state[0] < 17) for state in Q if state[0] > 10}, 0),
    "actions from 5": ({state: int(state[0] < 17) for state in Q if state[0] > 4}, 0),
    "textbook array": (array(Q)[12:22, 1:], 0),
    "numbered enum": (by_name(Swapped.STAND, Swapped.HIT), 0),
    "named tuples": (rekeyed(lambda total, up, soft: State(soft, up, total)), 0),
    "only where to hit": (zeros({s: [0, 1] for s in np.ndindex(17, 11, 2)}), 100),
}
WRONG = {
    "both aces": (Q | ACE_11, r"does not have, such as \(\d+, 11"),
    "no soft hands": ({state: Q[state] for state in Q if not state[2]}, "soft hands"),
    "no aces": ({state: Q[state] for state in Q if state[1] > 1}, "dealer's A"),
    "one key": ({(20, 10, 0): [1, 0]}, "lacks the states"),
    "unknown actions": (by_name("left", "right"), "--actions left=stand,right=hit"),
    "a policy with 0 as hit": ({s: int(s[0] >= 17) for s in Q}, "first: --actions hit,stand"),
    "a further part": ({(*s, n): Q[s] for s in Q for n in (-1, 0, 1)}, "total,upcard,soft,other"),
    "NaN": (Q | {(16, 10, 0): [np.nan, 0]}, r"NaN or infinity for \(16, 10, 0\)"),
    "random default": (defaultdict(np.random.default_rng(0).random, STANDS), "random"),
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


@pytest.fixture(scope="module")
def exact():
    """The exact Q table of `Blackjack-v1` as an array, and its EV."""
    env = gym.make("Blackjack-v1")
    q = array({state: [row[0], row[1]] for state, row in holecard.values(env).q.items()})
    return q, holecard.score(q, env).ev


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (lambda q: q[..., ::-1], "--actions hit,stand"),
        (lambda q: q[12:22, 1:], "--first-total 12 --first-upcard 1"),
        (lambda q: np.roll(q[12:22, 1:], -1, axis=1), "--ace 11 --first-total 12 --first-upcard 2"),
        (lambda q: q[12:22, 1:].swapaxes(0, 1), "--state upcard,total,soft"),
        (lambda q: q[:, :, ::-1, ::-1], "--state total,upcard,hard --actions hit,stand"),
        (lambda q: q[12:22, 1:].swapaxes(2, 3), "--first-total 12"),
        (lambda q: q.transpose(2, 0, 1, 3), "--state soft,total,upcard"),
        (lambda q: q.transpose(3, 0, 1, 2), "--state total,upcard,soft"),
        (lambda q: q[4:22, 1:].tolist(), "--first-total 4"),
        (lambda q: q[1:22, 1:], "--first-total 1"),
        (lambda q: q[12:22, 1:].argmax(axis=-1).transpose(2, 1, 0), "--state soft,upcard,total"),
    ],
)
def test_the_layout_of_a_trained_array_is_inferred(exact, change, flags):
    q, ev = exact
    score = holecard.score(change(q), "gymnasium")
    assert score.ev == ev and flags in score.layout.flags


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        (lambda q: q.reshape(-1, 2), {"state": "total,upcard,soft"}),
        (
            lambda q: q.reshape(-1, 2),
            {"state": lambda at: dict(zip(PARTS, np.unravel_index(at, (32, 11, 2)), strict=True))},
        ),
        (lambda q: np.stack([q, q, 0 * q]), {"state": "other,total,upcard,soft"}),
        (lambda q: q[12:22, 1:, ::-1], {"state": "total,upcard,hard"}),
        (lambda q: np.moveaxis(q, 3, 1), {"state": "total,action,upcard,soft"}),
        (lambda q: 1 - q.argmax(axis=-1)[12:22, 1:], {"actions": "hit,stand"}),
        (lambda q: {(*s, n): q[s] for s in STATES for n in (-1, 0)}, {"state": [*PARTS, "other"]}),
        (lambda q: {s: "KM"[q[s].argmax()] for s in STATES}, {"actions": "K=stand,M=hit"}),
        (lambda q: {s: [*q[s], 9] for s in STATES}, {"actions": "stand,hit,other"}),
        (
            lambda q: {frozenset([s]): q[s] for s in STATES},
            {"state": lambda key: dict(zip(PARTS, *key, strict=True))},
        ),
    ],
)
def test_any_other_layout_can_be_declared(exact, change, fields):
    q, ev = exact
    assert holecard.score(change(q), "gymnasium", layout=Layout(**fields)).ev == ev


@pytest.mark.parametrize("seed", range(5))
def test_noisy_values_still_show_where_the_ace_is(exact, seed):
    noisy = exact[0][12:22, 1:] + np.random.default_rng(seed).normal(0, 0.1, (10, 10, 2, 2))
    ace_first, ace_last = (holecard.score(q, "gymnasium") for q in (noisy, np.roll(noisy, -1, 1)))
    assert ace_first.ev == ace_last.ev and (ace_first.layout.ace, ace_last.layout.ace) == (1, 11)


def test_a_trained_policy_with_the_ace_last_is_read_so_or_refused(exact):
    outcomes = set()
    for seed in range(8):
        noisy = exact[0][12:22, 1:] + np.random.default_rng(seed).normal(0, 0.08, (10, 10, 2, 2))
        policy = noisy.argmax(axis=-1)
        assert read_strategy(policy).layout.ace == 1
        try:
            outcomes.add(read_strategy(np.roll(policy, -1, 1)).layout.ace)
        except InputError as error:
            assert "--first-upcard 2" in str(error)
            outcomes.add("refused")
    assert outcomes == {11, "refused"}


@pytest.mark.parametrize("seed", [7, 147, 227, 265, *range(6)])
def test_a_weak_table_in_the_usual_layout_is_never_turned(seed):
    q = np.random.default_rng(seed).normal(0, 0.2, (32, 11, 2, 2))
    q[:17, ..., 1] += 0.3
    q[17:, ..., 0] += 0.3
    for table in (q, q[12:22, 1:], q.argmax(axis=-1), {state: q[state] for state in STATES}):
        policy = read_strategy(table).policy
        for state in FROM_12:
            assert policy.answer(state, np.ones(2)).probabilities.argmax() == q[state].argmax()


def test_a_declared_layout_overrides_the_inference(exact):
    flipped = exact[0][..., ::-1]
    assert holecard.score(flipped, "gymnasium", layout=Layout(actions="stand,hit")).regret > 0.4


def test_values_of_the_wrong_sign_are_not_taken_for_another_order(exact):
    with pytest.raises(InputError, match="another order of the actions"):
        holecard.score(-exact[0], "gymnasium")


def test_a_flag_that_only_the_values_show_to_be_inverted_is_refused(exact):
    with pytest.raises(InputError, match="first: --state total,upcard,hard"):
        holecard.score(exact[0][12:22, 1:, ::-1], "gymnasium")


def test_the_unit_scales_the_values(exact):
    errors = [
        holecard.score(unit * exact[0], "gymnasium", layout=Layout(unit=unit)).value_error
        for unit in (1, 10)
    ]
    assert errors[1] == pytest.approx(errors[0]) and errors[0] < 0.05


def test_a_table_without_a_flag_is_told_from_state_values(exact):
    hard = exact[0][:, :, 0]
    expected = holecard.score(lambda seen: hard[seen[:2]], "gymnasium").ev
    by_pair = {((t, up), a): hard[t, up, a] for t, up, _ in STATES for a in (0, 1)}
    for table in (hard, by_pair, hard.argmax(axis=-1)):
        assert holecard.score(table, "gymnasium").ev == expected
    with pytest.raises(InputError, match="one value for each state"):
        holecard.score(exact[0].max(axis=-1), "gymnasium")


@pytest.mark.parametrize("order", ["SHDP", "HSDP", "HSPD"])
def test_four_numbered_actions_are_told_by_their_values(order):
    rules, q = holecard.Rules(surrender="none"), {}
    env = gym.make("holecard/Blackjack-v0", rules=rules)
    for (total, soft, up, split, *legal), row in holecard.values(env).q.items():
        if not split:
            q[total, up, soft, legal[2], legal[4]] = {
                "SHDRP"[a]: row[a] for a in np.flatnonzero(legal)
            }
    numbered = {state: [row.get(letter, 0) for letter in order] for state, row in q.items()}
    score = holecard.score(numbered, rules)
    assert score.ev == holecard.score(q, rules).ev and score.regret < 0.001
    assert score.layout.state == (*PARTS, "may_double", "pair")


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
    assert f"{score.missing_states:,} of its states missing" in score_verdict(score).text
    if name == "Blackjack-v1":
        assert score.missing_states == sum(table[s][0] == table[s][1] for s in STATES)
        assert score.ev == holecard.score(lambda state: table[state].argmax(), env).ev
    if rounds == 2000:
        assert holecard.score(dict(table), env).ev == score.ev
