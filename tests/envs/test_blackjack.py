import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import blackjack as original
from gymnasium.utils.env_checker import check_env, data_equivalence

import holecard
from holecard import InputError, Rules

IDS = ["holecard/Blackjack-v0", "holecard/Classic-v0", "holecard/Counting-v0"]


def rollout(env, steps=200):
    rng, seen = np.random.default_rng(0), []
    for _ in range(steps):
        seen.append(env.step(int(rng.integers(env.action_space.n))))
        if env.render_mode:
            env.render()
        if seen[-1][2]:
            seen.append(env.reset())
    return seen


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in IDS),
        (IDS[0], {"observe": "composition"}),
        (IDS[2], {"observe": "shoe"}),
    ],
)
def test_gymnasiums_checker_passes(name, options):
    env = gym.make(name, **options).unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)
    env.reset(seed=0)
    assert all(step[0] in env.observation_space for step in rollout(env, 3000))


@pytest.mark.parametrize("name", IDS)
def test_copies_carry_on_alike_and_rendering_draws_no_cards(name):
    env, drawn = gym.make(name), gym.make(name, render_mode="rgb_array")
    for each in (env, drawn):
        each.reset(seed=3)
        rollout(each, 25)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), drawn
    expected = rollout(env, 40)
    assert all(data_equivalence(rollout(twin, 40), expected, exact=True) for twin in twins)


@pytest.mark.parametrize("name", IDS)
def test_stepping_outside_an_episode_and_bad_actions(name):
    env = gym.make(name)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    for action in (-1, 99, 1.0, "hit", None, np.array([0, 1])):
        with pytest.raises(InputError, match="not an action"):
            env.step(action)
    while not env.step(0)[2]:
        pass
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(0)


def test_a_split_round_step_by_step():
    env = gym.make(IDS[0], render_mode="ansi")
    observation, info = env.reset(options={"cards": [8, 9, 8, 10, 3, 10, 10]})
    assert observation.tolist() == [16, 0, 9, 0, 1, 1, 1, 1, 1]
    assert info["action_mask"].dtype == np.int8
    assert "9 ?" in env.render()
    observation, *_, info = env.step(4)
    assert (observation.tolist(), info["hand"]) == ([11, 0, 9, 1, 1, 1, 1, 0, 0], 0)
    assert env.step(2)[4]["hand"] == 1
    _, reward, over, _, info = env.step(0)
    assert (reward, over, info["hand_rewards"]) == (1, True, [2, -1])
    assert (info["dealer"], info["hands"]) == ([9, 10], [[8, 3, 10], [8, 10]])
    assert "9 10" in env.render()


def test_a_natural_is_called_blackjack_but_21_after_a_split_is_not():
    env = gym.make(IDS[0], render_mode="ansi")
    env.reset(options={"cards": "A,A,K,K"})
    env.step(0)
    assert "Dealer (blackjack)" in env.render() and "You (blackjack)" in env.render()
    env.reset(options={"cards": "A,9,A,9,K,K"})
    env.step(4)
    assert env.render().count("You (soft 21) +1") == 2


def test_an_illegal_action_is_a_flagged_hit_or_raises():
    lenient, strict = gym.make(IDS[0]), gym.make(IDS[0], strict=True)
    for env in (lenient, strict):
        env.reset(options={"cards": "10,6,2,10,5"})
    observation, *_, info = lenient.step(4)
    assert (observation[0], info["illegal"]) == (17, True)
    with pytest.raises(InputError, match="split is not legal"):
        strict.step(4)
    assert strict.step(1)[4]["illegal"] is False


def test_the_shoe_lasts_until_the_cut_card():
    env, seen = gym.make(IDS[0], rules=Rules(decks=1, penetration=0.8)), []
    env.reset(seed=1)
    while len(seen) < 42:
        info = env.step(0)[4]
        seen += info["dealer"] + info["hands"][0]
        env.reset()
    assert (np.bincount(seen, minlength=11) <= [0, *[4] * 9, 16]).all()


def test_starting_from_a_chosen_hand_has_the_solvers_value():
    env, rewards = gym.make(IDS[0], rules=Rules(decks=1)), []
    env.reset(seed=0)
    for _ in range(6000):
        observation, _ = env.reset(options={"hand": "10,5,4", "upcard": "A"})
        assert observation.tolist() == [19, 0, 1, 0, 1, 1, 0, 0, 0]
        rewards.append(env.step(0)[1])
    exact = holecard.advise("10,5,4", "A", Rules(decks=1)).values["stand"]
    assert abs(np.mean(rewards) - exact) < 3.5 * np.std(rewards) / 6000**0.5


def test_unused_stacked_cards_do_not_reach_the_next_round():
    env = gym.make(IDS[0])
    env.reset(seed=0, options={"cards": [10, 10, 10, 10, *[1] * 20]})
    env.step(0)
    assert env.reset()[0][:3].tolist() != [12, 1, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"cards": [0]},
        {"cards": [11]},
        {"cards": [5] * 25},
        {"cards": 5},
        {"hand": [10]},
        {"hand": "K,K,K"},
        {"hand": [1] * 30},
        {"card": [5]},
        "cards",
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        gym.make(IDS[0]).reset(options=options)


@pytest.mark.parametrize("natural", [False, True])
@pytest.mark.parametrize("sab", [False, True])
def test_classic_matches_blackjack_v1_on_the_same_cards(monkeypatch, natural, sab):
    ours, theirs = (gym.make(name, natural=natural, sab=sab) for name in (IDS[1], "Blackjack-v1"))
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    rng, pile = np.random.default_rng(0), []
    monkeypatch.setattr(original, "draw_card", lambda _: pile.pop(0))
    for _ in range(2000):
        cards = rng.choice([1, 1, 1, *range(2, 11), 10, 10, 10], 45).tolist()
        pile[:] = [cards[1], cards[3], cards[0], cards[2], *cards[4:]]  # It deals the dealer first.
        assert ours.reset(options={"cards": cards}) == theirs.reset()
        over = False
        while not over:
            action = rng.random() < 0.4
            step = ours.step(action)
            assert step == theirs.step(action)
            over = step[2]
        assert (ours.unwrapped.player, ours.unwrapped.dealer) == (
            theirs.unwrapped.player,
            theirs.unwrapped.dealer,
        )
    assert gym.make(IDS[1]).unwrapped.sab == gym.make("Blackjack-v1").unwrapped.sab


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda env: env])
def test_results_that_are_kept_never_change_or_share_memory(duplicate):
    env, kept = gym.make("holecard/Blackjack-v0"), []
    env.reset(seed=0)
    for step, action in enumerate(np.random.default_rng(0).integers(5, size=300)):
        if step == 100:
            env = duplicate(env)
        observation, _, over, _, info = env.step(action)
        kept += [(value, copy.deepcopy(value)) for value in (observation, *info.values())]
        if over:
            observation, info = env.reset()
            kept += [(array, array.copy()) for array in (observation, info["action_mask"])]
    for value, as_returned in kept:
        if isinstance(value, np.ndarray):
            assert np.array_equal(value, as_returned)
            value[:] = -1
        else:
            assert value == as_returned
            if isinstance(value, list):
                value.clear()
