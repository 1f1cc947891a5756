"""Real Stable-Baselines3 models, against that library's own way of playing them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.blackjack import sum_hand

import holecard
from holecard import InputError

pytestmark = pytest.mark.torch
ROUNDS = 150
SMALL = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


def boxed():
    space = gym.spaces.Box(0, 32, (3,))
    return gym.wrappers.TransformObservation(gym.make("Blackjack-v1"), np.float32, space)


def tables(make=boxed):
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([make])


def evaluated(model, venv, evaluate=None):
    from stable_baselines3.common.evaluation import evaluate_policy

    venv.seed(0)
    return pytest.approx((evaluate or evaluate_policy)(model, venv, ROUNDS, warn=False)[0])


def test_a_mask_and_a_monitor():
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.evaluation import evaluate_policy
    from sb3_contrib.common.wrappers import ActionMasker
    from stable_baselines3.common.monitor import Monitor

    def mask(env):
        hits = sum_hand(env.unwrapped.player) < 17
        return np.array([not hits, hits])

    env = Monitor(ActionMasker(boxed(), mask))
    model = MaskablePPO("MlpPolicy", env, **SMALL)
    assert holecard.score(model, env).ev == pytest.approx(-0.07585, abs=5e-6)
    played = holecard.simulate(model, env, ROUNDS)
    assert played.ev == evaluated(model, tables(lambda: env), evaluate_policy)


ALGORITHMS = [("PPO", SMALL), ("DQN", {"seed": 0, "learning_starts": 8, "buffer_size": 100})]


@pytest.mark.parametrize(("algo", "options"), ALGORITHMS)
def test_normalised_observations(algo, options):
    import stable_baselines3
    from stable_baselines3.common.vec_env import VecNormalize

    algo = getattr(stable_baselines3, algo)
    venv = VecNormalize(tables(), norm_reward=False)
    model = algo("MlpPolicy", venv, **options).learn(64)
    venv.training = False
    assert holecard.simulate(model, boxed(), ROUNDS).ev == evaluated(model, venv)
    ev = holecard.score(model, boxed()).ev

    def by_hand(observation):
        return model.predict(venv.normalize_obs(observation), deterministic=True)[0]

    assert holecard.simulate(by_hand, boxed(), ROUNDS).ev == evaluated(model, venv)
    assert ev != holecard.score(model.policy, boxed()).ev  # The policy gets raw observations.
    model.save("model")
    for env in (None, boxed()):
        with pytest.raises(InputError, match="loaded without it"):
            holecard.score(algo.load("model", env=env), boxed())
    with pytest.raises(InputError, match="loaded without it"):
        holecard.simulate(algo.load("model"), boxed(), 30)
    assert holecard.score(algo.load("model", env=venv), boxed()).ev == ev
    twice = gym.wrappers.TransformObservation(boxed(), lambda seen: venv.normalize_obs(seen), None)
    with pytest.raises(InputError, match="holecard does the normalising"):
        holecard.score(model, twice)


@pytest.mark.parametrize(("algo", "options"), ALGORITHMS)
def test_a_model_that_normalised_only_rewards_needs_no_normaliser(algo, options):
    import stable_baselines3
    from stable_baselines3.common.vec_env import VecNormalize

    algo = getattr(stable_baselines3, algo)
    model = algo("MlpPolicy", VecNormalize(tables(), norm_obs=False), **options).learn(64)
    model.save("model")
    live = holecard.simulate(model, boxed(), 100)
    models = [algo.load("model", env=env) for env in (None, boxed())]
    loaded = [holecard.simulate(one, boxed(), 100) for one in models]
    assert [played.ev for played in loaded] == [live.ev] * 2
    assert [played.notes for played in loaded] == [live.notes] * 2


@pytest.mark.parametrize(("algo", "options"), ALGORITHMS)
def test_a_lost_normaliser_of_one_hot_observations_is_noticed(algo, options):
    import stable_baselines3
    from stable_baselines3.common.vec_env import VecNormalize

    def one_hot():
        return gym.wrappers.FlattenObservation(gym.make("Blackjack-v1"))

    algo = getattr(stable_baselines3, algo)
    for norm_obs in (False, True):
        venv = VecNormalize(tables(one_hot), norm_obs=norm_obs)
        algo("MlpPolicy", venv, **options).learn(64).save(f"model-{norm_obs}")
    assert holecard.simulate(algo.load("model-False", env=one_hot()), one_hot(), 100).rounds == 100
    with pytest.raises(InputError, match="loaded without it"):
        holecard.score(algo.load("model-True", env=one_hot()), one_hot())


def scaled():
    space = gym.spaces.Box(-np.inf, np.inf, (3,))
    scale = np.float32([21, 10, 1])
    return gym.wrappers.TransformObservation(boxed(), lambda seen: seen / scale, space)


def in_a_dict():
    space = gym.spaces.Dict(hand=gym.spaces.Box(0, 32, (1,)), upcard=gym.spaces.Box(0, 32, (1,)))
    return gym.wrappers.TransformObservation(
        boxed(), lambda seen: {"hand": seen[:1], "upcard": seen[1:2]}, space
    )


@pytest.mark.parametrize("make", [scaled, in_a_dict])
@pytest.mark.parametrize(("algo", "options"), [*ALGORITHMS, ("A2C", {"seed": 0})])
def test_the_last_observation_of_training_shows_whether_it_was_normalised(algo, options, make):
    import stable_baselines3
    from stable_baselines3.common.vec_env import VecNormalize

    algo, policy = getattr(stable_baselines3, algo), "MlpPolicy"
    normalised = {}
    if make is in_a_dict:
        policy, normalised = "MultiInputPolicy", {"norm_obs_keys": ["upcard"]}
    for venv in (tables(make), VecNormalize(tables(make), norm_obs=False)):
        algo(policy, venv, **options).learn(20).save("raw")
        assert holecard.simulate(algo.load("raw"), make(), 50).rounds == 50
    algo(policy, VecNormalize(tables(make), **normalised), **options).learn(20).save("normalised")
    for env, cause in ((None, "last observation"), (make(), "load it with no env")):
        with pytest.raises(InputError, match=cause):
            holecard.simulate(algo.load("normalised", env=env), make(), 50)


def test_a_model_whose_record_is_absent_is_refused_and_its_policy_is_not():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", scaled(), **SMALL).learn(20)
    del model._last_obs, model._last_original_obs  # As if a later release had renamed them.
    with pytest.raises(InputError, match=r"give model\.policy"):
        holecard.simulate(model, scaled(), 10)
    assert holecard.simulate(model.policy, scaled(), 10).rounds == 10


def test_a_recurrent_model():
    from sb3_contrib import RecurrentPPO

    model = RecurrentPPO("MlpLstmPolicy", boxed(), **SMALL)
    with pytest.raises(InputError, match=r"recurrent.*simulate"):
        holecard.score(model, boxed())
    assert holecard.simulate(model, boxed(), ROUNDS).ev == evaluated(model, tables())


def test_other_vector_wrappers_are_refused():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecFrameStack

    with pytest.raises(InputError, match="VecFrameStack"):
        holecard.simulate(PPO("MlpPolicy", VecFrameStack(tables(), 2), **SMALL), boxed())


def test_a_tensor_with_gradients():
    import torch

    stands = torch.tensor([1.0, 0.0], requires_grad=True)
    for answer in (stands, [*stands]):
        score = holecard.score(lambda _, answer=answer: answer, "gymnasium")
        assert score.ev == pytest.approx(-0.18292, abs=5e-6)
