"""Every environment under every rule."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import holecard
from holecard import InputError, Rules
from holecard.envs.counting import DECLINE, FIRST_BET
from tests.helpers import hit_or_stand_rules, unusual_rules

BLACKJACK, CLASSIC, COUNTING = (f"holecard/{n}-v0" for n in ("Blackjack", "Classic", "Counting"))
CHARLIE = {"preset": "gymnasium", "charlie": 5}


@pytest.mark.parametrize("seed", range(8))
def test_the_checker_passes_and_observations_keep_their_bounds(seed):
    shoe = unusual_rules(seed, decks=2)
    for env in (
        gym.make(BLACKJACK, rules=unusual_rules(seed), observe=("total", "composition")[seed % 2]),
        gym.make(CLASSIC, rules=hit_or_stand_rules(seed)),
        gym.make(COUNTING, rules=shoe, observe=("count", "shoe")[seed % 2]),
    ):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            check_env(env, skip_render_check=True)
        env.reset(seed=seed)
        for action in np.random.default_rng(seed).integers(env.action_space.n, size=600):
            observation, _, over, *_ = env.step(action)
            assert observation in env.observation_space
            if over:
                env.reset()


@pytest.mark.parametrize("seed", range(12))
def test_a_seat_and_a_counter_see_and_win_what_blackjack_v0_does(seed):
    rules, rng = unusual_rules(seed, decks=8), np.random.default_rng(seed)
    env, counting = gym.make(BLACKJACK, rules=rules), gym.make(COUNTING, rules=rules)
    table = holecard.envs.table_env(1, rules)
    for _ in range(60):
        options = {"cards": rng.permutation(np.repeat(np.arange(1, 11), rules.shoe))[:60]}
        observation, info = env.reset(options=options)
        table.reset(options=options)
        counting.reset(options=options)
        counted, won, *_ = counting.step(FIRST_BET)
        if options["cards"][1] == 1:
            counted, won, *_ = counting.step(DECLINE)
        over = False
        while not over:
            action = rng.choice(np.flatnonzero(info["action_mask"]))
            if info["action_mask"].sum() > 1:
                assert counted[3:-2].tolist() == observation.tolist()
                assert table.last()[0]["observation"][:-10].tolist() == observation.tolist()
                counted, won, *_ = counting.step(action)
            observation, reward, over, _, info = env.step(action)
            table.step(action)
            assert table.observe("player_0") in table.observation_space("player_0")
        assert reward == won == table.rewards["player_0"]


@pytest.mark.parametrize("seed", range(12))
def test_classic_is_blackjack_v0_with_another_observation(seed):
    classic, env = (gym.make(name, rules=hit_or_stand_rules(seed)) for name in (CLASSIC, BLACKJACK))
    classic.reset(seed=seed)
    env.reset(seed=seed)
    for action in np.random.default_rng(seed).random(500) < 0.7:
        seen, *result, _ = classic.step(action)
        (total, soft, upcard, *rest), *expected, _ = env.step(int(action))
        assert (seen, result) == ((total, upcard, soft, *rest[6:]), expected)
        if result[1]:
            classic.reset()
            env.reset()


def test_a_rescue_step_by_step():
    env = gym.make(BLACKJACK, rules="spanish-21", render_mode="ansi")
    env.reset(options={"cards": "2,10,3,10,6,2"})
    env.step(1)
    observation, _, over, *_ = env.step(2)
    assert (observation.tolist(), over) == ([13, 0, 10, 0, 1, 0, 0, 1, 0, 4], False)
    assert "You (13, doubled) to act: 2 3 6 2" in env.render()
    assert env.step(3)[1:3] == (-1, True)
    assert "You (13, doubled, rescued) -1: 2 3 6 2" in env.render()


@pytest.mark.parametrize(("last", "reward", "shown"), [(2, 1, "14, Charlie"), (10, -1, "22, bust")])
def test_a_teachers_file(tmp_path, last, reward, shown):
    (file := tmp_path / "class.toml").write_text('preset = "gymnasium"\ncharlie = 5\n')
    env = gym.make(CLASSIC, rules=file, render_mode="ansi")
    assert env.reset(options={"cards": [2, 10, 3, 10, 3, 4, last]})[0] == (5, 10, 0, 2)
    steps = [env.step(1)[:3] for _ in range(3)]
    assert steps[1:] == [((12, 10, 0, 4), 0, False), ((12 + last, 10, 0, 5), reward, True)]
    assert shown in env.render()
    assert gym.make(env.spec).unwrapped.rules == env.unwrapped.rules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": {"charlie": 5}}, "preset = 'gymnasium'"),
        ({"rules": CHARLIE | {"surrender": "late"}}, "set surrender = 'none', or"),
        ({"rules": CHARLIE, "sab": False}, "contradict"),
        ({"rules": CHARLIE, "natural": True}, "contradict"),
        ({"rules": "perez-uribe", "sab": True}, "contradict"),
    ],
)
def test_rules_that_classic_refuses(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(CLASSIC, **options)


def test_natural_and_sab_may_repeat_the_rules():
    assert gym.make(CLASSIC, rules=CHARLIE, natural=False, sab=True).unwrapped.sab
    assert not gym.make(CLASSIC, rules="perez-uribe").unwrapped.sab


@pytest.mark.parametrize("decks", [2, "inf"])
def test_reset_options_follow_the_rules(decks):
    env = gym.make(BLACKJACK, rules=Rules(decks=decks, charlie=4, deck=[4] * 8 + [0, 16]))
    assert env.reset(options={"hand": "2,3,4"})[0][-1] == 3
    assert env.reset(options={"hand": "2,3,4,5"})[1]["action_mask"].sum() == 1
    assert env.step(0)[1] == 1
    with pytest.raises(InputError, match="cannot start"):
        env.reset(options={"hand": "2,3,4,5,2"})
    for options in ({"hand": "9,2"}, {"hand": "8,2", "upcard": 9}, {"cards": [9]}):
        with pytest.raises(InputError, match="has no 9"):
            env.reset(options=options)
