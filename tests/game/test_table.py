import gymnasium as gym
import numpy as np
import pytest

from holecard import Rules
from holecard.envs.handle import TableHandle
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.hands import BUST, NEXT, SOFT, TOTAL, cards_of
from holecard.game.situations import reachable
from tests.helpers import reference, unusual_rules

MORE_ROUNDS = [
    ("surrender=early", "10 10 6 1", "hit", -1),
    ("surrender=early", "8 1 8 10", "split", -1),
    ("surrender=early", "8 1 8 9 10 10", "split stand stand", -2),
    ("peek=false", "8 1 8 10 3 10 10", "split double stand", -3),
    ("resplit_aces=true", "1 9 1 10 1 10 10 10", "split split", 3),
    ("", "1 9 1 10 1 10", "split", 0),
    ("hit_split_aces=true", "1 9 1 10 5 4 10", "split hit stand", 2),
    ("max_hands=2", "8 6 8 10 8 8 10", "split stand stand", 2),
    ("blackjack_pays=6:5", "1 7 10 7", "stand", 1.2),
]
ROUNDS = [
    (r["rules"], r["cards"], r["actions"], float(r["reward"])) for r in reference("rounds.csv")
]


@pytest.mark.parametrize(("rules", "cards", "actions", "reward"), ROUNDS + MORE_ROUNDS)
def test_single_rounds(rules, cards, actions, reward):
    env = gym.make(
        "holecard/Blackjack-v0", rules=dict(f.split("=") for f in rules.split()), strict=True
    )
    env.reset(seed=0, options={"cards": cards})
    steps = [env.step(ACTIONS.index(action)) for action in actions.split()]
    assert [step[1:3] for step in steps] == [(0, False)] * (len(steps) - 1) + [(reward, True)]
    info = steps[-1][4]
    assert sum(info["hand_rewards"]) == reward
    assert len(info["dealer"]) + sum(map(len, info["hands"])) <= len(cards.split())


def test_hands_add_up():
    assert BUST == 3072 + 11  # As in Farmer's calculator, plus the empty hand and single cards.
    for hand in range(BUST):
        cards = cards_of(hand)
        soft = 1 in cards and sum(cards) <= 11
        assert (TOTAL[hand], SOFT[hand]) == (sum(cards) + 10 * soft, soft)
        for card, after in enumerate(NEXT[hand, 1:], 1):
            if sum(cards) + card > 21:
                assert after >= BUST and TOTAL[after] == sum(cards) + card
            else:
                assert cards_of(after) == sorted([*cards, card])


def play_at_random(handle, rng):
    """The decisions of one round."""
    state, met = handle.begin(dealt=False), []
    while not state.over:
        met.append((handle.tables[0]["situation"], state.upcard - 1))
        actions = np.flatnonzero(MASKS[state.legal])
        state = handle.step(4 if 4 in actions else int(rng.choice([*actions, *actions[1:2]])))
    return met


@pytest.mark.parametrize("seed", range(20))
def test_the_engine_only_asks_what_is_listed_as_reachable(seed):
    rules, rng = unusual_rules(seed), np.random.default_rng(seed)
    handle = TableHandle.fresh(rules, rng)
    met = [decision for _ in range(1500) for decision in play_at_random(handle, rng)]
    assert reachable(rules)[*np.transpose(met)].all()


@pytest.mark.parametrize("seats", [1, 3])
def test_a_dry_shoe_takes_back_its_discards_and_not_the_cards_in_play(seats):
    rng = np.random.default_rng(seats)
    handle, dry = TableHandle.fresh(Rules(decks=1, penetration=0.99), rng, seats), 0
    for _ in range(3000):
        play_at_random(handle, rng)
        shoe = handle.tables[0]["shoe"]
        dry += shoe["ran_dry"]
        held = [
            card for seat in range(seats) for s in handle.spots(seat) for card in handle.cards(s)
        ]
        assert sorted(held + handle.dealer()) == sorted(shoe["cards"][shoe["start"] : shoe["top"]])
        assert np.bincount(shoe["cards"][:52]).tolist() == [0, *[4] * 9, 16]
    assert dry > 100
