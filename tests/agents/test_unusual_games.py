"""Agents on environments under every rule."""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import holecard
from tests.helpers import hit_or_stand_rules, unusual_rules


def env_of(seed):
    """Shuffled every round, so that playing has the exact score as its mean."""
    if seed % 2:
        return gym.make("holecard/Classic-v0", rules=hit_or_stand_rules(seed, penetration=0))
    return gym.make("holecard/Blackjack-v0", rules=unusual_rules(seed, penetration=0))


def trained(env, episodes):
    """As Gymnasium's tutorial has it: no masks, and a look at the round's last observation."""
    q, rng = defaultdict(lambda: np.zeros(env.action_space.n)), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(episodes):
        state, over = tuple(env.reset()[0]), False
        while not over:
            action = rng.integers(env.action_space.n) if rng.random() < 0.5 else q[state].argmax()
            observation, reward, over, *_ = env.step(action)
            next_value = q[tuple(observation)].max() * (not over)
            q[state][action] += 0.1 * (reward + next_value - q[state][action])
            state = tuple(observation)
    return q


@pytest.mark.parametrize("seed", range(4))
def test_what_training_leaves_is_scored_as_it_plays(seed):
    env = env_of(seed)
    for episodes in (30, 4000):
        q = trained(env, episodes)
        score = holecard.score(q, env)
    played = holecard.simulate(q, env, 6000)
    assert score.rules == env.unwrapped.rules
    assert abs(played.ev - score.ev) < 3.5 * played.se


def test_a_function_that_goes_by_the_number_of_cards():
    rules = {"preset": "gymnasium", "charlie": 4, "dealer_stands_on": 16}
    values = holecard.values(rules).q.items()
    best = {(s.total, s.upcard, s.soft, s.size): max(q, key=q.get) for s, q in values}
    score = holecard.score(best.get, gym.make("holecard/Classic-v0", rules=rules))
    assert score.regret == pytest.approx(0, abs=1e-12)


def test_a_function_that_doubles_late_and_rescues():
    def bold(observation):
        total, *_, may_hit, may_double, _, _, cards = observation
        if not may_hit:
            return 3 if total < 17 else 0
        return 2 if may_double and cards > 2 else int(total < 15)

    env = gym.make("holecard/Blackjack-v0", rules={"preset": "spanish-21", "penetration": 0})
    played = holecard.simulate(bold, env, 8000)
    assert abs(played.ev - holecard.score(bold, env).ev) < 3.5 * played.se


def test_a_table_that_ignores_the_number_of_cards_plays_alike_with_any_number():
    env = gym.make("holecard/Classic-v0", rules={"preset": "gymnasium", "charlie": 5})
    policy = holecard.values(gym.make("Blackjack-v1")).greedy
    score = holecard.score(policy, env)
    assert score.ev == pytest.approx(holecard.score(lambda seen: policy[seen[:3]], env).ev)
    assert score.layout.state == ("total", "upcard", "soft")


def test_a_short_run_allows_for_a_bonus_that_it_did_not_meet():
    spanish = {"preset": "spanish-21"}
    for player in ("never-bust", lambda _: 0):
        rich, plain = (
            holecard.simulate(player, spanish | {"bonuses": bonuses}, 10)
            for bonuses in ("spanish", "none")
        )
        assert rich.sd == plain.sd and rich.se > plain.se
