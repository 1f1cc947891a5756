"""An agent's simulation has its variance reduced, but only where that is sound."""

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import Rules
from tests.helpers import unusual_rules

OURS = "holecard/Blackjack-v0"


def mimic(observation):
    return int(observation[0] < 17)


class Paid(gym.Wrapper):
    total = 0.0

    def step(self, action):
        step = self.env.step(action)
        self.total += step[1]
        return step


@pytest.mark.parametrize("seed", range(3))
def test_the_variance_is_reduced_through_a_harmless_wrapper(seed):
    rules = unusual_rules(seed).replace(penetration=0)
    played = holecard.simulate(mimic, Paid(gym.make(OURS, rules=rules)), 4000)
    assert abs(played.ev - holecard.score(mimic, gym.make(OURS, rules=rules)).ev) < 3.5 * played.se
    assert played.se < played.sd / np.sqrt(4000) / 2


class Stacks(gym.Wrapper):
    def reset(self, seed=None, options=None):
        return self.env.reset(seed=seed, options={"hand": "10,10"})


class Reseeds(gym.Wrapper):
    def reset(self, seed=None, options=None):
        return self.env.reset(seed=3)


class Redeals(gym.Wrapper):
    def reset(self, seed=None, options=None):
        start = self.env.reset(seed=seed)
        return self.env.reset() if start[0][0] == 16 else start


class ShowsTheHole(gym.ObservationWrapper):
    def observation(self, observation):
        return *observation, self.unwrapped.dealer[1]


@pytest.mark.parametrize(
    "wrap",
    [
        Stacks,
        Reseeds,
        Redeals,
        ShowsTheHole,
        lambda env: gym.wrappers.TransformReward(env, lambda reward: max(reward, 0)),
        lambda env: gym.wrappers.TimeLimit(env, 2),
    ],
)
def test_a_changed_game_is_plainly_averaged(wrap):
    env = Paid(wrap(gym.make("holecard/Classic-v0")))
    assert holecard.simulate(mimic, env, 300).ev == pytest.approx(env.total / 300)


def test_short_runs_of_an_explorer_cover():
    env = gym.make(OURS, rules=Rules(decks=1, penetration=0))

    def explorer(observation):
        return 0.96 * np.eye(5)[mimic(observation)] + 0.008

    truth = holecard.score(explorer, env).ev
    runs = [holecard.simulate(explorer, env, 100, seed) for seed in range(60)]
    assert np.mean([run.low <= truth <= run.high for run in runs]) > 0.9


def test_the_report_says_whether_the_variance_was_reduced():
    for name, reduced in (("Blackjack-v1", False), ("holecard/Classic-v0", True)):
        played = holecard.simulate(mimic, gym.make(name), 50)
        html = played._repr_html_()
        assert reduced or "taken out" not in html
        assert ("plain average" in html) != reduced
        assert played.variance_reduced == reduced
