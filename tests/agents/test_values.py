"""Exact values in an environment's own terms."""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import holecard


def sticks_on_20(observation):
    return int(observation[0] < 20)


def test_sutton_and_bartos_state():
    for env in (gym.make("Blackjack-v1"), gym.make("holecard/Classic-v0")):
        v, q = holecard.values(env, sticks_on_20)
        assert v[13, 2, 1] == q[13, 2, 1][1] == pytest.approx(-0.277204, abs=1e-6)
        assert len(v) == 280


@pytest.mark.parametrize("natural", [False, True])
def test_monte_carlo_finds_an_agents_values(natural):
    env, rng = gym.make("Blackjack-v1", natural=natural, sab=False), np.random.default_rng(0)
    q = holecard.values(env, "random").q
    returns = defaultdict(list)
    env.reset(seed=0)
    for _ in range(8000):
        (observation, _), over, visited = env.reset(), False, []
        while not over:
            action = int(rng.integers(2))
            visited.append((observation, action))
            observation, reward, over, *_ = env.step(action)
        for state, action in visited:
            returns[state[0], state[2], action].append(reward - q[state][action])
    common = [np.array(errors) for errors in returns.values() if len(errors) > 100]
    assert len(common) > 25
    for errors in common:
        assert abs(errors.mean()) <= 4 * errors.std() / len(errors) ** 0.5 + 1e-9


def test_hands_that_share_an_observation_count_as_often_as_they_come_up():
    env = gym.make("Blackjack-v1", natural=True, sab=False)
    standing = holecard.values(env, lambda observation: 0).v[21, 6, 1]
    hitting = holecard.values(env, lambda observation: int(observation[0] < 21)).v[21, 6, 1]
    by_natural = {
        state.natural: value
        for state, value in holecard.values(holecard.solve(env).rules).v.items()
        if state[:3] == (21, True, 6)
    }
    assert standing == pytest.approx(by_natural[True], abs=1e-8)  # It holds no other soft 21.
    assert by_natural[False] + 0.1 < hitting < by_natural[True] - 0.01


def test_best_values_go_through_wrappers_and_play_optimally():
    plain = gym.make("Blackjack-v1")
    space = gym.spaces.Discrete(10_000)
    env = gym.wrappers.TransformObservation(plain, lambda o: 100 * o[0] + 2 * o[1] + o[2], space)
    values = holecard.values(env)
    assert values.q[1620] == holecard.values(plain).q[16, 10, 0]
    assert holecard.score(values.greedy, env).regret == pytest.approx(0, abs=1e-12)
    assert holecard.solve(env) is holecard.solve("gymnasium")
    assert values.to_csv().startswith("observation_0,v,q_stand")


def test_the_full_game_is_keyed_by_its_observations():
    env = gym.make("holecard/Blackjack-v0")
    v, q = holecard.values(env)
    eights = 16, 0, 6, 0, 1, 1, 1, 1, 1
    advice = holecard.advise("8,8", 6)
    assert sorted(q[eights].values()) == pytest.approx(sorted(advice.values.values()), abs=1e-5)
    assert all(v[key] == pytest.approx(max(q[key].values())) for key in v)


def test_rules_keep_their_states_for_an_agent():
    best, own = holecard.values("gymnasium").v, holecard.values("gymnasium", "optimal").v
    assert own == pytest.approx(best)


@pytest.mark.parametrize("function", [holecard.solve, holecard.values])
def test_another_game_is_refused(function):
    doubled = gym.wrappers.TransformReward(gym.make("Blackjack-v1"), lambda reward: 2 * reward)
    for env in (doubled, gym.make("holecard/Counting-v0"), gym.make_vec("Blackjack-v1", 2)):
        with pytest.raises(holecard.InputError, match=r"wrapper|whole shoe|single"):
            function(env)


def test_the_order_of_score_gets_its_remedy():
    with pytest.raises(holecard.InputError, match=r"values\(env, agent\)"):
        holecard.values(sticks_on_20, gym.make("Blackjack-v1"))


def test_numpy_reads_a_row_of_values_as_an_array():
    env = gym.make("Blackjack-v1")
    v, q = holecard.values(env)
    assert (np.argmax(q[12, 10, 0]), np.max(q[12, 10, 0])) == (1, v[12, 10, 0])
    assert holecard.score(lambda state: np.argmax(q[state]), env).regret < 1e-12
    v, q = holecard.values(gym.make("holecard/Blackjack-v0"))
    assert all(q[state][np.argmax(q[state])] == v[state] for state in v)
