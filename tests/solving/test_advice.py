import io

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.game.actions import ACTIONS
from tests.helpers import unusual_rules


def test_three_cards_may_double_and_then_be_rescued(cli):
    assert holecard.advise("2,4,5", 6, "spanish-21").action == "double"
    assert "double" not in holecard.advise("2,4,5", 6).values
    stand = holecard.advise("5,6,2", 10, "spanish-21").values["stand"]
    line = "advise 5,6,2 10 --doubled --rules spanish-21"
    read = cli(f"{line} --json").json
    assert read["values"] == pytest.approx({"stand": 2 * stand, "surrender": -1})
    assert (read["action"], read["doubled"]) == ("surrender", True)
    assert "rescues the double" in cli(line).out


@pytest.mark.parametrize(
    ("hand", "rules", "doubled", "worth"),
    [
        ("2,3,4,2,2", {"charlie": 5}, False, 1),
        ("2,3,4,2,2", {"charlie": 5, "decks": "inf", "peek": False}, False, 11 / 13),
        ("2,3,4,2,10", "spanish-21", False, 1.5),
        ("2,3,4,2,10", "spanish-21", True, 2),
        ("7,7,7", "spanish-21", False, 1.546875),
    ],
)
def test_a_hand_that_is_over(hand, rules, doubled, worth):
    advice = holecard.advise(hand, 10, rules, doubled=doubled)
    assert advice.values == {"stand": pytest.approx(worth)}


@pytest.mark.parametrize(
    ("hand", "rules", "options", "message"),
    [
        ("2,2,2,2,2", Rules(charlie=4), {}, "won with 4"),
        ("5,6", "spanish-21", {"doubled": True}, "three cards"),
        ("2,3,4,5", Rules(double_rescue=True), {"doubled": True}, "No double"),
        ("9,2", Rules(decks="inf", deck=[4] * 8 + [0, 16]), {}, "has no 9"),
        ("8,2", Rules(deck=[4] * 8 + [0, 16]), {"seen": [9]}, "has no 9"),
    ],
)
def test_hands_that_cannot_be(hand, rules, options, message):
    with pytest.raises(InputError, match=message):
        holecard.advise(hand, 10, rules, **options)


@pytest.mark.parametrize("seed", range(10))
def test_any_hand_that_is_dealt_is_advised_on_its_legal_actions(seed):
    rules, rng = unusual_rules(seed, max_hands=1), np.random.default_rng(seed)
    env = gym.make("holecard/Blackjack-v0", rules=rules).unwrapped
    env.reset(seed=seed)
    for _ in range(300):
        (seen, info), over, doubled = env.reset(), False, False
        while not over and len(legal := np.flatnonzero(info["action_mask"])) > 1:
            advice = holecard.advise(env.felt.cards(0), seen[2], rules, doubled=doubled)
            assert list(advice.values) == [ACTIONS[action] for action in legal]
            action = rng.choice(legal)
            doubled = ACTIONS[action] == "double"
            seen, _, over, _, info = env.step(action)


def test_play_offers_the_rescue(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("p\nh\nd\nr\ns\n" * 60))
    shown = cli("play --rules spanish-21 --seed 1").out
    assert "You may rescue the double" in shown and "doubled, rescued) -1" in shown
