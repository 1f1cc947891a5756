import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from holecard import InputError
from holecard.envs.vector import BlackjackVectorEnv
from tests.helpers import unusual_rules

ID = "holecard/Blackjack-v0"


def check_info(info, expected):
    """The masks, and the values that they mark, are those of Gymnasium's `SyncVectorEnv`."""
    nowhere = np.zeros(len(info["hand"]), bool)
    for key in ("action_mask", "hand", "illegal", "hand_rewards", "final_obs", "final_info"):
        mask = info.get(f"_{key}", nowhere)
        assert np.array_equal(mask, expected.get(f"_{key}", nowhere)), key
        if key == "final_info" and mask.any():
            check_info(info[key], expected[key])
            continue
        for table in np.flatnonzero(mask):
            value = expected[key][table]
            if key == "hand_rewards":
                value = [*value, 0, 0, 0][:4]
            assert np.array_equal(info[key][table], value), key


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("seed", range(4))
def test_it_matches_single_environments_step_for_step(mode, seed):
    options = {"rules": unusual_rules(seed), "observe": ("total", "composition")[seed % 2]}
    native = gym.make_vec(ID, 8, autoreset_mode=mode, **options)
    singles = gym.make_vec(ID, 8, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert isinstance(native, BlackjackVectorEnv) and native.metadata["autoreset_mode"] == mode
    assert native.observation_space == singles.observation_space
    assert (native.reset(seed=seed)[0] == singles.reset(seed=seed)[0]).all()
    for actions in np.random.default_rng(seed).integers(5, size=(200, 8)):
        (*ours, info), (*theirs, expected) = native.step(actions), singles.step(actions)
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, other, strict=True)
        check_info(info, expected)
        assert (info["hand_rewards"].sum(axis=1) == ours[1]).all()
        ended = ours[2]
        if mode is AutoresetMode.DISABLED and ended.any():
            assert np.array_equal(
                *(env.reset(options={"reset_mask": ended})[0] for env in (native, singles))
            )


def test_stacked_cards_match_single_environments_in_later_rounds_too():
    envs = gym.make_vec(ID, 3), gym.make_vec(ID, 3, "sync")
    assert np.array_equal(
        *(env.reset(seed=5, options={"cards": [10] * 4 + [1] * 20})[0] for env in envs)
    )
    for _ in range(10):
        assert np.array_equal(*(env.step(np.zeros(3, int))[0] for env in envs))


def test_bad_steps():
    env = gym.make_vec(ID, 2, autoreset_mode="Disabled", strict=True, render_mode="ansi")
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0, 0])
    env.reset(options={"hand": "10,9", "upcard": 5})
    assert all("5 ?" in text for text in env.render())
    for actions in ([0], [0, 5], [-1, 0], [0.0, 1.0], [0, 4], None, [[0], [0, 1]]):
        with pytest.raises(InputError):
            env.step(actions)
    assert env.step([0, 0])[2].all()
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0, 0])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("seed", range(4))
def test_counting_tables_match_single_environments(mode, seed):
    rules = unusual_rules(seed).replace(decks=1, penetration=(0.5, 0.9)[seed // 2])
    options = {"rules": rules, "observe": ("count", "shoe")[seed % 2], "spread": 2, "system": "zen"}
    name = "holecard/Counting-v0"
    native = gym.make_vec(name, 5, autoreset_mode=mode, **options)
    singles = gym.make_vec(name, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert type(native).__name__ == "CountingVectorEnv"
    assert native.observation_space == singles.observation_space
    start = {"seed": seed, "options": {"cards": [10, 10]} if seed == 1 else None}
    assert np.array_equal(native.reset(**start)[0], singles.reset(**start)[0])
    shoes = 0
    for actions in np.random.default_rng(seed).integers(9, size=(200, 5)):
        (*ours, info), (*theirs, expected) = native.step(actions), singles.step(actions)
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, other, strict=True)
        check_info(info, expected)
        assert (native.action_masks() == info["action_mask"]).all()
        ended = ours[2]
        shoes += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            assert np.array_equal(
                *(env.reset(options={"reset_mask": ended})[0] for env in (native, singles))
            )
    assert shoes > 6
