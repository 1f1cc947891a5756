"""An agent is graded in its own game."""

import math
import random
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import blackjack as toy_text

import holecard
from holecard import InputError, Rules

OURS = "holecard/Blackjack-v0"


def mimic(observation):
    return int(observation[0] < 17)


def agrees(played, ev):
    return abs(played.ev - ev) < 3.5 * played.se


class Masked(gym.Wrapper):
    def __init__(self, env, mask):
        super().__init__(env)
        self.action_masks = lambda: mask(env.unwrapped)


class Boldest:
    def predict(self, observation, action_masks):
        return np.flatnonzero(action_masks)[-1], None


def test_the_gymnasium_rules_come_with_its_observation():
    def best(observation):
        total, upcard, soft = observation
        if soft:
            return int(total < (19 if upcard in (9, 10, 1) else 18))
        return int(total < {2: 13, 3: 13, 4: 12, 5: 12, 6: 12}.get(upcard, 17))

    assert holecard.score(best, "gymnasium").ev == pytest.approx(-0.043113, abs=5e-7)
    assert agrees(holecard.simulate(best, {"preset": "gymnasium"}, 3000), -0.043113)


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("Blackjack-v1", lambda env: [True, toy_text.sum_hand(env.player) < 17]),
        ("holecard/Classic-v0", lambda env: [True, toy_text.sum_hand(env.player) < 17]),
        (OURS, lambda env: env.action_masks() * [1, 1, 0, 0, 0]),
    ],
)
def test_a_wrappers_mask_is_heeded(name, mask):
    env = Masked(gym.make(name), mask)
    same = (lambda _: 1) if name == OURS else mimic
    assert holecard.score(Boldest(), env).ev == holecard.score(same, gym.make(name)).ev
    played, plain = holecard.simulate(Boldest(), env, 300), holecard.simulate(same, env, 300)
    assert played.ev == plain.ev


def test_a_zipped_table_behind_a_mask_must_be_unpacked():
    np.save("q.npy", np.indices((32, 11, 2))[0] < 17)
    with zipfile.ZipFile("work.zip", "w") as archive:
        archive.write("q.npy")
    with pytest.raises(InputError, match=r"Unpack work\.zip.*q\.npy"):
        holecard.score("work.zip", Masked(gym.make("Blackjack-v1"), lambda _: [True, True]))


def test_masks_that_cannot_be_heeded():
    peeking = Masked(gym.make("Blackjack-v1"), lambda env: [True, sum(env.dealer) > 16])
    with pytest.raises(InputError, match=r"mask depends.*simulate"):
        holecard.score(Boldest(), peeking)
    for grade in (holecard.score, holecard.simulate):
        with pytest.raises(InputError, match="would hit where"):
            grade("basic", Masked(gym.make("Blackjack-v1"), lambda _: [True, False]))
        with pytest.raises(InputError, match="needs 2 flags"):
            grade(Boldest(), Masked(gym.make("Blackjack-v1"), lambda _: [True]))


@pytest.mark.parametrize("deck", [[*range(1, 11)], [2, 3, 5, 7, 10, 10, 10]])
def test_a_patched_deck_is_the_one_scored(monkeypatch, deck):
    monkeypatch.setattr(toy_text, "deck", deck)
    env = gym.make("Blackjack-v1")
    for player in (mimic, "optimal"):
        score = holecard.score(player, env)
        assert score.optimal_ev == pytest.approx(
            holecard.solve("gymnasium", np.bincount(deck)[1:].tolist()).optimal_ev
        )
        assert agrees(holecard.simulate(player, env, 4000), score.ev)
    assert score.regret == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [("deck", [2, 10, 11]), ("draw_card", lambda rng: 5), ("cmp", lambda a, b: 1.0)],
)
@pytest.mark.filterwarnings("ignore:.*observation space")
def test_other_patches_are_refused_and_simulated(monkeypatch, name, value):
    monkeypatch.setattr(toy_text, name, value)
    env = gym.make("Blackjack-v1")
    for player in (mimic, "basic"):
        with pytest.raises(InputError, match=f"{name}.*simulate"):
            holecard.score(player, env)
    assert holecard.simulate(mimic, env, 20).rounds == 20


class Monitor(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + 3 * rest[0], *rest


@pytest.mark.parametrize("name", ["Blackjack-v1", OURS])
def test_a_strategy_is_paid_through_the_wrappers(name):
    ev = holecard.score("basic", gym.make(name)).ev
    env = Monitor(gym.make(name))
    with pytest.raises(InputError, match=r"wrapper Monitor.*simulate"):
        holecard.score("basic", env)
    assert agrees(holecard.simulate("basic", env, 4000), ev + 3)
    with pytest.raises(InputError, match="what the actions mean"):
        holecard.simulate("basic", gym.wrappers.TransformAction(env, lambda a: 1 - a, None))


def test_a_model_that_explores_is_refused():
    class Explorer:
        rng = random.Random(0)

        def predict(self, observation, deterministic=False):
            return mimic(observation) ^ (self.rng.random() < 0.002), None

    with pytest.raises(InputError, match="varies"):
        holecard.score(Explorer(), "gymnasium")


def test_a_model_with_memory_is_given_it():
    class HitsOnce:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            assert episode_start == (state is None)
            return int(state is None), "has hit"

    env = gym.make("Blackjack-v1")
    with pytest.raises(InputError, match=r"recurrent.*simulate"):
        holecard.score(HitsOnce(), env)
    by_cards = holecard.simulate(lambda _: len(env.unwrapped.player) == 2, env, 300)
    assert holecard.simulate(HitsOnce(), env, 300).ev == by_cards.ev


def test_a_model_sees_what_its_normaliser_shows():
    class Normaliser:
        observation_space = None

        def normalize_obs(self, observation):
            return np.subtract(observation, 17)

    class Model:
        def get_env(self):
            return None

        def get_vec_normalize_env(self):
            return Normaliser()

        def predict(self, observation):
            return observation[0] < 0

    assert holecard.score(Model(), "gymnasium").ev == holecard.score(mimic, "gymnasium").ev


def test_an_answer_that_numpy_cannot_read():
    class Tensor:
        def __array__(self, *args, **options):
            raise RuntimeError("It has gradients.")

        def tolist(self):
            return [1.0, 0.0]

    assert holecard.score(lambda _: Tensor(), "gymnasium").ev == pytest.approx(-0.18292, abs=5e-6)


@pytest.mark.parametrize("action", [1, 3])
def test_the_interval_of_an_agent_played_out(action):
    env = gym.make(OURS, rules=Rules(penetration=0))
    truth = holecard.score(lambda _: action, env).ev
    runs = [holecard.simulate(lambda _: action, env, 10, seed) for seed in range(150)]
    assert np.mean([run.low <= truth <= run.high for run in runs]) > 0.95
    assert math.isnan(holecard.simulate(lambda _: action, env, 2).se)


def test_ctrl_c_keeps_an_agents_rounds():
    def stop(done, total):
        if done == 50:
            raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.simulate(mimic, progress=stop)
    assert stopped.value.run.rounds == 50
