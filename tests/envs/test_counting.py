import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from holecard import InputError, Rules
from holecard.envs.counting import DECLINE, FIRST_BET, INSURE
from holecard.game.count import SYSTEMS

ID = "holecard/Counting-v0"


def test_bets_and_insurance():
    env = gym.make(ID, strict=True)
    env.reset(options={"cards": "10,1,9,10, 10,1,10,8, 1,5,10,5"})
    assert env.step(FIRST_BET + 3)[0][:6].tolist() == [0, 1, 0, 19, 0, 1]
    assert env.step(INSURE)[1] == 0
    env.step(FIRST_BET + 1)
    assert env.step(INSURE)[1] == 0
    assert env.step(0)[1] == 2 * (1 - 0.5)
    assert env.step(FIRST_BET + 11)[1] == 18
    with pytest.raises(InputError, match="not legal"):
        env.step(DECLINE)


@pytest.mark.parametrize("observe", ["count", "shoe"])
def test_nothing_shows_the_hole_card_or_the_cards_to_come(observe):
    def seen(hole, later):
        env = gym.make(ID, rules=Rules(decks=1), observe=observe, render_mode="ansi")
        start = env.reset(seed=0, options={"cards": [2, 1, 3, hole, 4, *later]})
        return [start, *((env.step(action), env.render()) for action in (FIRST_BET, DECLINE, 1))]

    assert data_equivalence(seen(5, [10, 10]), seen(9, [6, 1]), exact=True)
    assert data_equivalence(seen(5, [])[:2], seen(10, [])[:2], exact=True)  # Insurance is blind.


def test_what_is_observed_is_what_has_been_shown():
    counting = gym.make(ID, rules=Rules(decks=2))
    tracking = gym.make(ID, rules=Rules(decks=2), observe="shoe")
    tracking.reset(seed=4)
    mask = counting.reset(seed=4)[1]["action_mask"]
    left, rng, over = np.array([8] * 9 + [32]), np.random.default_rng(0), False
    while not over:
        assert left.sum() > 104 - 78
        action = rng.choice(np.flatnonzero(mask))
        (count, _, over, _, info), shares = counting.step(action), tracking.step(action)[0]
        mask = info["action_mask"]
        if "dealer" in info:
            left -= np.bincount(np.concatenate([info["dealer"], *info["hands"]]), minlength=11)[1:]
            assert count[-1] == -left @ SYSTEMS["hi-lo"] * 52 // left.sum()
            np.testing.assert_allclose(
                shares[-11:], [left.sum() / 52, *left / left.sum()], rtol=1e-6
            )
    assert left.sum() <= 104 - 78


@pytest.mark.parametrize("rules", [Rules(decks="inf"), Rules(penetration=0)])
def test_there_must_be_something_to_count(rules):
    with pytest.raises(InputError, match="nothing to count"):
        gym.make(ID, rules=rules)


def test_an_unbalanced_count_starts_where_it_is_told_to():
    assert gym.make(ID, system="ko").reset()[0][-1] == -20
    assert gym.make(ID, system="ko", initial_count=-12).reset()[0][-1] == -12
    assert gym.make_vec(ID, 2, system="ko", initial_count=0).reset()[0][:, -1].tolist() == [0, 0]
    with pytest.raises(InputError, match="balanced"):
        gym.make(ID, initial_count=-12)
