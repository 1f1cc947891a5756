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
        ("A,2,3", None, {"after_split": True}, "do not let a player draw"),
        ("8,3", Rules(max_hands=1), {"after_split": True}, "no split"),
        ("8,8,2", Rules(decks=1), {"after_split": True, "seen": "8,8"}, "5 cards of value 8"),
        ("13-16", None, {}, "not one hand"),
        ("soft 9", None, {}, "not one hand"),
        ("25", None, {}, "bust"),
        ("insurance", None, {}, "against an ace"),
        (16, None, {"true_count": 1, "seen": "5"}, "not both"),
        (16, None, {"true_count": 45}, "cannot be"),
        (16, None, {"true_count": 1, "decks_left": 7}, "cannot be left"),
        (16, None, {"system": "ko"}, "only go with a count"),
        (16, Rules(decks="inf"), {"true_count": 1}, "no count"),
    ],
)
def test_hands_that_cannot_be(hand, rules, options, message):
    with pytest.raises(InputError, match=message):
        holecard.advise(hand, 10, rules, **options)


@pytest.mark.parametrize("seed", range(10))
def test_any_hand_that_is_dealt_is_advised_on_its_legal_actions(seed):
    rules, rng = unusual_rules(seed), np.random.default_rng(seed)
    env = gym.make("holecard/Blackjack-v0", rules=rules).unwrapped
    env.reset(seed=seed)
    for _ in range(300):
        (seen, info), over = env.reset(), False
        while not over and len(legal := np.flatnonzero(info["action_mask"])) > 1:
            spot, held = env.handle.tables[0]["spots"][info["hand"]], len(env.handle.spots())
            how = {"doubled": bool(spot["doubled"]), "after_split": held > 1}
            advice = holecard.advise(env.handle.cards(info["hand"]), seen[2], rules, **how)
            if held <= 2:  # Advice takes a split to have made two hands.
                assert list(advice.values) == [ACTIONS[action] for action in legal]
            seen, _, over, _, info = env.step(rng.choice(legal))


@pytest.mark.parametrize(
    ("written", "cards"),
    [
        *(("A7", "A,7"), ("soft 18", "A,7"), ("1 7", "A,7"), ("a-7", "A,7"), ("A23", "A,2,3")),
        *(("88", "8,8"), ("pair of 8s", "8,8"), ("TT", "10,10"), ("22", "2,2"), ("aces", "A,A")),
        *(("T6", "10,6"), ("106", "10,6"), ("97", "9,7"), (5, "3,2"), ("hard 19", "10,9")),
    ],
)
def test_hands_as_charts_write_them(written, cards):
    advice = holecard.advise(written, 6)
    assert advice.hands == {cards: 1}
    assert advice.values == holecard.advise(cards.split(","), 6).values


def test_a_total_is_the_mean_of_its_hands(cli):
    ten_six, nine_seven = (holecard.advise(hand, 10).values for hand in ("10,6", "9,7"))
    share = 95 / (95 + 24)
    mean = {a: share * ten_six[a] + (1 - share) * nine_seven[a] for a in ten_six}
    assert cli("advise 16 10 --json").json["values"] == pytest.approx(mean)
    assert "hard 16 against 10, taken as the mean of 10,6 (80%); 9,7" in cli("advise 16 T").out
    assert "split" not in holecard.advise(20, 6).values
    assert all(hand.count(",") == 2 for hand in holecard.advise(21, 6).hands)
    assert holecard.advise("14, 2 cards", 5, "spanish-21").action == "stand"
    assert holecard.advise("14 (5+ cards)", 5, "spanish-21").action == "hit"
    assert holecard.advise(13, 10, "spanish-21", doubled=True).action == "surrender"


def test_a_hand_after_a_split():
    def values(hand, **rules):
        return holecard.advise(hand, 6, rules, after_split=True).values

    assert list(values("8,3")) == ["stand", "hit", "double"]
    assert list(values("8,3", double_after_split=False)) == ["stand", "hit"]
    assert list(values("A,7")) == list(values("A,A")) == ["stand"]
    assert list(values("A,A", resplit_aces=True)) == ["stand", "split"]
    assert values("7,A") == values("soft 18")
    assert values("A,10")["stand"] < 1  # It is no natural.
    for hand, other in (("8,3", "8"), ("3,8", "3")):
        unsplit = holecard.advise(hand, 6, {"decks": 1}, seen=other).values
        assert values(hand, decks=1)["double"] == pytest.approx(unsplit["double"])


def test_insurance_is_exact_for_the_cards_seen(cli):
    one_deck = Rules(decks=1)
    assert holecard.advise("10,6", 9).insurance is None
    assert holecard.advise("10,6", "A", one_deck).insurance.value == pytest.approx(
        15 / 49 - 0.5 * 34 / 49
    )
    alone = cli("advise insurance --decks 1 --seen 2,3,4,5 --json").json
    assert alone["action"] == alone["insurance"]["action"] == "insure"
    assert alone["values"] == pytest.approx({"insure": 16 / 47 - 0.5 * 31 / 47, "decline": 0})
    assert "Insurance: decline it" in cli("advise AK A").out


@pytest.mark.parametrize(
    ("hand", "upcard", "index", "above"),
    [(16, 10, 0, "stand"), ("insurance", "A", 3, "insure"), (12, 3, 2, "stand")],
)
def test_advice_turns_near_the_published_indices(hand, upcard, index, above):
    def action(count):
        return holecard.advise(hand, upcard, {"surrender": "none"}, true_count=count).action

    assert action(index - 1) != action(index + 0.5) == above


def test_a_count_says_what_shoe_it_assumed(cli):
    line = "advise T6 10 --decks-left 2"
    by_true = cli(f"{line} --true-count -3 --json").json
    assert by_true["values"] == cli(f"{line} --running-count -6 --json").json["values"]
    assert sum(by_true["shoe"]) == pytest.approx(104)
    shown = cli("advise T6 10 --true-count 4 --system ko").out
    assert "running count of +4" in shown and "starts at -20" in shown and "3 decks left" in shown
    fresh = holecard.advise("9,7", 8, true_count=0, decks_left=6)
    assert fresh.values == pytest.approx(holecard.advise("9,7", 8).values)
