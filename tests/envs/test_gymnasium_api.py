import copy
import warnings

import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from holecard import Rules
from holecard.game.count import System

OURS = "holecard/Blackjack-v0"


@pytest.mark.parametrize(
    ("make", "name", "options"),
    [
        (gym.make, OURS, {"rules": Rules(decks="inf", blackjack_pays="6:5")}),
        (gym.make, OURS, {"rules": {"decks": np.int64(2)}}),
        (gym.make, "holecard/Counting-v0", {"rules": Rules(decks=2), "system": System(tags="ko")}),
        (gym.make_vec, OURS, {"rules": Rules(decks=2), "autoreset_mode": AutoresetMode.SAME_STEP}),
    ],
)
def test_a_spec_survives_json(make, name, options):
    env = make(name, **options)
    again = make(EnvSpec.from_json(env.spec.to_json()))
    for option in options:
        assert getattr(again.unwrapped, option) == getattr(env.unwrapped, option)


def some_play(env, action):
    seen = [env.reset()[0]]
    for _ in range(30):
        observation, _, over, *_ = env.step(action)
        seen += [observation, env.reset()[0]] if np.all(over) else [observation]
    return np.array(seen).tolist()


@pytest.mark.parametrize(
    ("make", "action"),
    [
        (lambda: gym.make("holecard/Classic-v0"), 1),
        (lambda: gym.make(OURS), 1),
        (lambda: gym.make("holecard/Counting-v0"), 1),
        (lambda: gym.make_vec(OURS, 3), np.ones(3, int)),
    ],
)
def test_setting_np_random_reseeds(make, action):
    used, new = make(), make()
    used.reset(seed=9)
    plays = []
    for env, seed in ((used, 1), (new, 1), (used, 1), (used, 2)):
        env.np_random = np.random.default_rng(seed)
        plays.append(some_play(env, action))
    assert plays[0] == plays[1] == plays[2] != plays[3]
    assert used.np_random_seed == -1


def test_a_copy_with_its_own_np_random_draws_other_cards_in_mid_round():
    env, totals = gym.make("holecard/Classic-v0"), set()
    env.reset(seed=0)
    for seed in range(20):
        twin = copy.deepcopy(env)
        twin.np_random = np.random.default_rng(seed)
        totals.add(twin.step(1)[0][0])
    assert len(totals) > 4


def test_a_vector_reports_the_seed_that_repeats_it():
    env, twin = gym.make_vec(OURS, 20), gym.make_vec(OURS, 20)
    first, _ = env.reset()
    assert (twin.reset(seed=env.np_random_seed)[0] == first).all()
    env.reset(seed=5)
    assert env.np_random_seed == 5
    env.reset(seed=list(range(20)))
    assert env.np_random_seed == -1


@pytest.mark.parametrize("name", [OURS, "holecard/Counting-v0", "holecard/Classic-v0"])
def test_minari_records_the_infos(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, episodes = minari.DataCollector(gym.make(name), record_infos=True), []
    for options in (None, {"minari_autoseed": False}, {"cards": [8, 9, 8, 10, 3, 10, 10]}):
        infos, over = [env.reset(options=options)[1]], False
        while not over:
            *_, over, _, info = env.step(min(4, env.action_space.n - 1))
            infos.append(info)
        episodes.append(infos)
    with warnings.catch_warnings(action="ignore"):  # Minari asks for an author and a description.
        dataset = env.create_dataset("rounds-v0")
    for episode, infos in zip(dataset, episodes, strict=True):
        for key in infos[0]:
            assert np.array_equal(episode.infos[key], [info[key] for info in infos])
