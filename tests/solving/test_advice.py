import subprocess
import sys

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
    ("hand", "rules", "doubled", "value"),
    [
        ("2,3,4,2,2", {"charlie": 5}, False, 1),
        ("2,3,4,2,2", {"charlie": 5, "decks": "inf", "peek": False}, False, 11 / 13),
        ("2,3,4,2,10", "spanish-21", False, 1.5),
        ("2,3,4,2,10", "spanish-21", True, 2),
        ("7,7,7", "spanish-21", False, 1.546875),
    ],
)
def test_a_hand_that_is_over(hand, rules, doubled, value):
    advice = holecard.advise(hand, 10, rules, doubled=doubled)
    assert advice.values == {"stand": pytest.approx(value)}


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
        (16, None, {"true_count": 45}, r"cannot be \+45\. "),
        (16, None, {"true_count": 1, "decks_left": 7}, "cannot be left"),
        ("16 vs 9", None, {}, "given twice"),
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
    for _ in range(150):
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


def test_a_natural_against_an_ace_is_valued_before_the_peek(cli):
    advice = holecard.advise("A,K", "A")
    assert advice.values == pytest.approx({"stand": 1.5 * (1 - 95 / 309), "insure": 1})
    assert advice.action == "stand" and not advice.after_peek
    shown = cli("advise A,K A").out
    assert "+103.88" in shown and "even money" in shown and "150" not in shown
    assert "Take even money." in cli("advise A,K A --true-count 5").out
    for rules in ("european", {"surrender": "early"}):  # Here no peek has come yet.
        assert holecard.advise("A,K", "A", rules).values == pytest.approx(advice.values)
    six_to_five = holecard.advise("A,K", "A", {"blackjack_pays": "6:5"}).values
    assert six_to_five["stand"] == pytest.approx(1.2 * (1 - 95 / 309))
    assert "even money" not in cli("advise A,K A --blackjack-pays 6:5").out
    assert "has peeked" in cli("advise A,K 10").out


@pytest.mark.parametrize(("card", "upcard"), [(2, 6), (7, 4)])
def test_a_split_has_the_mean_value_of_its_two_hands(card, upcard):
    rules = Rules(decks=1, max_hands=2, surrender="none")
    left = rules.shoe - np.bincount([card, card, upcard], minlength=11)[1:]
    hands = (holecard.advise([card, n], upcard, rules, after_split=True) for n in range(1, 11))
    mean = np.average([max(hand.values.values()) for hand in hands], weights=left)
    split = holecard.advise([card, card], upcard, rules).values["split"]
    assert split == pytest.approx(2 * mean)
    if card == 2:  # From an independent enumeration.
        assert split == pytest.approx(0.281275, abs=5e-7)


@pytest.mark.parametrize(
    ("hand", "upcard", "index", "above", "below"),
    [
        *((16, 10, 0, "stand", "hit"), (15, 10, 4, "stand", "hit"), (16, 9, 5, "stand", "hit")),
        *((12, 2, 3, "stand", "hit"), (12, 3, 2, "stand", "hit"), (12, 4, 0, "stand", "hit")),
        *((12, 5, -2, "stand", "hit"), (12, 6, -1, "stand", "hit"), (13, 2, -1, "stand", "hit")),
        *((13, 3, -2, "stand", "hit"), (9, 2, 1, "double", "hit"), (9, 7, 3, "double", "hit")),
        *((10, 10, 4, "double", "hit"), (11, "A", 1, "double", "hit")),
        *(("TT", 5, 5, "split", "stand"), ("TT", 6, 4, "split", "stand")),
        *((14, 10, 3, "surrender", "hit"), (15, 10, 0, "surrender", "hit")),
        *((15, 9, 2, "surrender", "hit"), (15, "A", 1, "surrender", "hit")),
        ("insurance", "A", 3, "insure", "decline"),
    ],
)
def test_advice_turns_at_the_well_known_indices(hand, upcard, index, above, below):
    under, at = (holecard.advise(hand, upcard, true_count=n).values for n in (index - 1, index))
    assert under[above] < under[below] and at[above] > at[below]


def test_ten_against_an_ace_is_a_near_tie_just_below_its_index():
    assert holecard.advise(10, "A", true_count=4).action == "double"
    values = holecard.advise(10, "A", true_count=3).values
    assert 0 < values["double"] - values["hit"] < 0.003


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ("--true-count 3", 3.4, 3.5),
        ("--true-count -3", -2.5, -2.4),
        ("--true-count -3 --rounding truncate", -3.5, -3.4),
        ("--true-count 0 --rounding truncate", 0, 0),
        ("--true-count 3 --rounding round", 2.9, 3),
        ("--true-count 3.01", 3.01, 3.01),
        ("--running-count 9", 3, 3),
    ],
)
def test_a_whole_true_count_is_the_range_that_rounds_to_it(cli, options, low, high):
    shoe = np.array(cli(f"advise insurance {options} --json").json["shoe"])
    true_count = (shoe[0] + shoe[9] - shoe[1:6].sum()) * 52 / shoe.sum()
    assert low - 1e-6 <= true_count <= high + 1e-6


@pytest.mark.parametrize(
    ("words", "same"),
    [
        *(("16 vs 10", "16 10"), ("16v10", "16 10"), ("16 VS. dealer K", "16 10")),
        *(("soft 18 against 9", "A7 9"), ("A 7 9", "A7 9"), ("AKvA", "AK A")),
        ("fives versus 6", "5,5 6"),
    ],
)
def test_questions_as_players_say_them(cli, words, same):
    assert (
        cli(f"advise {words} --json").json["values"] == cli(f"advise {same} --json").json["values"]
    )


def test_a_count_says_what_shoe_it_assumed(cli):
    line = "advise T6 10 --decks-left 2"
    by_true = cli(f"{line} --true-count -3.5 --json").json
    assert by_true["values"] == cli(f"{line} --running-count -7 --json").json["values"]
    assert sum(by_true["shoe"]) == pytest.approx(104)
    shown = cli("advise T6 10 --true-count 4 --system ko").out
    assert "running count of +4" in shown and "starts at -20" in shown and "3 decks left" in shown
    assert "starts at -12" in cli("advise T6 10 --true-count 4 --system ko --initial-count -12").out
    fresh = holecard.advise("9,7", 8, true_count=0, decks_left=6)
    assert fresh.values == pytest.approx(holecard.advise("9,7", 8).values)


def test_the_command_imports_little():
    script = """
import sys
from holecard.cli import run
assert run("advise 16 10 --true-count 2".split()) == 0
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    slow = {"scipy.optimize", "scipy.special", "matplotlib", "jinja2", "holecard.exact.export"}
    assert "holecard.solving.advise" in modules and not slow & {*modules}
