import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError, Strategy
from holecard.agents.state_space import StateSpace


def assert_plays_as_itself(strategy, env, most=300):
    asked = StateSpace(env)
    decisions = np.argwhere(asked.state_of >= 0)
    _, first = np.unique(asked.state_of[asked.state_of >= 0], return_index=True)
    for situation, up in np.random.default_rng(0).permutation(decisions[first])[:most]:
        assert (
            strategy(asked.observations[asked.state_of[situation, up]])
            == strategy.actions[situation, up]
        )


@pytest.mark.parametrize(
    ("name", "options", "which"),
    [
        ("Blackjack-v1", {}, "basic"),
        ("Blackjack-v1", {}, "optimal"),
        ("holecard/Blackjack-v0", {}, "basic"),
        ("holecard/Blackjack-v0", {"observe": "composition"}, "optimal"),
    ],
)
def test_a_solved_strategy_answers_observations(name, options, which):
    env = gym.make(name, **options)
    assert_plays_as_itself(getattr(holecard.solve(StateSpace(env).rules), which), env)


@pytest.mark.parametrize("observation", [(12, 11, 0), (5, 2, 1), (12.5, 2, 0), "16", [1] * 7, None])
def test_what_is_no_observation_is_refused(observation):
    with pytest.raises(InputError, match="not an observation"):
        holecard.solve("gymnasium").basic(observation)


def test_a_strategy_says_why_it_has_no_one_action():
    with pytest.raises(InputError, match="according to the cards"):
        holecard.solve().optimal((16, 10, False))
    with pytest.raises(InputError, match="at random"):
        Strategy.weighted(np.ones(5))((16, 10, False))
