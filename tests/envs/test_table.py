import pytest
from pettingzoo.test import api_test, seed_test

import holecard
from holecard import InputError, Rules


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seats", [1, 3, 7])
def test_pettingzoos_own_tests(seats):
    api_test(holecard.envs.table_env(seats=seats), num_cycles=200)
    seed_test(lambda: holecard.envs.table_env(seats=seats))


def play(env, cards, actions):
    env.reset(options={"cards": cards})
    seen, rewards = [], {}
    for agent in env.agent_iter():
        observation, reward, over, _, _ = env.last()
        if over:
            rewards[agent] = reward
        else:
            seen.append((agent, observation["observation"].tolist()))
        env.step(None if over else actions.pop(0))
    return seen, rewards


def test_seats_share_a_shoe_and_see_each_others_cards():
    seen, rewards = play(holecard.envs.table_env(seats=3), "10,1,6, 9, 2,10,5, 10, 7,10", [1, 0, 2])
    assert [agent for agent, _ in seen] == ["player_0", "player_0", "player_2"]
    own, first = seen[-1][1][:9], seen[-1][1][19:29]
    assert own == [11, 0, 9, 0, 1, 1, 1, 1, 0]
    assert first == [0, 1, 0, 0, 0, 0, 1, 0, 0, 1]
    assert rewards == {"player_0": 0, "player_1": 1.5, "player_2": 2}


def test_early_surrender_is_offered_to_all_before_anything_gives_the_peek_away():
    env = holecard.envs.table_env(seats=2, rules=Rules(surrender="early"))
    natural, rewards = play(env, "10,10, 1, 2,6, 10", [1, 3])
    ordinary, _ = play(env, "10,10, 1, 2,6, 9, 9", [1, 3])
    assert natural == ordinary
    assert rewards == {"player_0": -1, "player_1": -0.5}


def test_at_most_seven_seats():
    with pytest.raises(InputError, match="seats"):
        holecard.envs.table_env(seats=8)
