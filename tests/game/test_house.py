"""The manual's promise: a rule about one hand takes one edit, or else fails loudly."""

import os
import shutil
import subprocess
import sys

import gymnasium as gym
import pytest

from holecard import InputError, Rules
from holecard.game.actions import DOUBLE, HIT, RESCUE, SPLIT, STAND, SURRENDER
from holecard.game.hands import BUST, hand_of
from holecard.game.house import House, check_expressible, house_of
from holecard.game.rules import read_rules
from tests.helpers import ROOT

SPANISH = {"preset": "spanish-21"}


@pytest.mark.parametrize(
    ("rules", "cards", "actions", "reward"),
    [  # The cards are the player's, the upcard, the player's, the hole card, and the draws.
        ({"charlie": 5}, "2,10,2,10,2,3,3", [HIT] * 3, 1),
        ({"charlie": 4, "peek": False}, "2,10,3,A,2,3", [HIT] * 2, -1),
        ({"charlie": 4, "double_after_hit": True}, "2,10,3,10,4,2", [HIT, DOUBLE], 2),
        ({"dealer_22_pushes": True}, "10,6,10,6,10", [STAND], 0),
        ({"dealer_22_pushes": True}, "10,6,6,6,10,10", [HIT], -1),
        ({"dealer_22_pushes": True}, "A,6,10,6,10", [STAND], 1.5),
        ({"dealer_stands_on": 15}, "10,A,6,4,5", [STAND], 1),
        ({"dealer_stands_on": 19}, "10,10,9,8,2", [STAND], -1),
        ({"surrender": "early-ten"}, "10,10,6,A", [SURRENDER], -0.5),
        ({"surrender": "early-ten"}, "10,10,6,A,5", [HIT], -1),
        ({"surrender": "early-ten"}, "10,A,6,9,10", [SURRENDER], -1),  # Played as a hit.
        ({"double_rescue": True}, "6,10,5,10,2", [DOUBLE, SURRENDER], -1),
        ({"double_rescue": True}, "6,10,5,10,2", [DOUBLE, STAND], -2),
        (SPANISH, "A,A,10,10", [STAND], 1.5),
        (SPANISH | {"peek": False}, "10,A,5,10,6", [HIT], 1),
        (SPANISH, "6,5,7,10,8", [HIT], 1.546875),
        (SPANISH, "6,5,7,10,8", [DOUBLE], 2),
        (SPANISH, "2,5,3,10,4,5,7", [HIT] * 3, 1.5),
        (SPANISH, "2,5,3,10,2,2,3,4,5", [HIT] * 5, 3),
        (SPANISH, "7,9,7,10,7,7,10", [SPLIT, HIT, STAND], 0.546875),
    ],
)
def test_rounds_worked_by_hand(rules, cards, actions, reward):
    env = gym.make("holecard/Blackjack-v0", rules=rules)
    env.reset(seed=0, options={"cards": cards})
    *_, (_, won, over, _, _) = (env.step(action) for action in actions)
    assert (won, over) == (reward, True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hit_soft_17": True, "dealer_stands_on": 18}, "hit_soft_17 needs dealer_stands_on"),
        ({"bonuses": "spanish"}, "needs player_21_wins"),
        ({"double_rescue": True, "double_on": "none"}, "double_rescue needs doubling"),
        ({"double_after_hit": True, "double_on": "none"}, "double_after_hit needs doubling"),
        ({"charlie": 3}, "4 to 9"),
        ({"dealer_stands_on": 20}, "dealer_stands_on"),
        ({"deck": [4] * 9}, "ten counts"),
        ({"deck": [4] * 9 + [-1]}, "deck"),
        ({"deck": [0] * 10, "decks": "inf"}, "too small"),
        ({"deck": [2] * 5 + [0] * 5, "decks": 1}, "too small"),
        ({"deck": [20] * 10}, "1,000 cards"),
        ({"penetration": "4.5/6", "decks": 8}, "of 6 decks"),
        ({"penetration": "7/6"}, "penetration"),
    ],
)
def test_contradictory_rules(fields, message):
    with pytest.raises(InputError, match=message):
        Rules(**fields)


def test_a_deck_and_a_penetration_as_people_write_them():
    assert Rules(deck="4,4,4,4,4,4,4,4,4,12") == Rules(deck="Spanish") != Rules()
    assert Rules(decks=8, penetration="6.5/8").cut == 338
    assert read_rules(SPANISH | {"penetration": "4.5/6"}).cut == 216


@pytest.mark.parametrize(
    ("table", "where", "value", "message"),
    [
        ("winnings", (0, 0, 0, BUST), 0, "a bust must lose"),
        ("winnings", (1, 0, 0, hand_of([10, 6]), 2), 0, "does not wait for the dealer"),
        ("legal", (1, 0, 0, hand_of([2, 3, 4])), 0b11, "a doubled hand"),
        ("legal", (0, 0, slice(2), hand_of([2, 3, 4])), RESCUE, "only a doubled hand"),
        ("legal", (0, 0, 1, hand_of([2, 3])), 0b10011, "only a pair"),
        ("legal", (0, 0, 1, hand_of([2, 3])), 0b10, "allowed to stand"),
    ],
)
def test_a_rule_that_the_tables_cannot_express(table, where, value, message):
    fields = {name: getattr(house_of(Rules()), name) for name in House.__annotations__}
    fields[table] = fields[table].copy()
    fields[table][where] = value
    with pytest.raises(NotImplementedError, match=message):
        check_expressible(House(**fields))


EDITED = """
import holecard
rules = holecard.Rules(decks=2, penetration=0)
solution = holecard.solve(rules)
played = holecard.simulate("optimal", rules, rounds=900_000)
late = holecard.advise("4,3,3,3,3", 10, rules)
agrees = abs(played.ev - solution.optimal_ev) < 3.7 * played.se
print(late.action, agrees, solution.optimal_ev > 0.005)  # Without the edits it is −0.001.
"""


def test_one_edit_makes_a_new_rule(tmp_path):
    """Surrender on any number of cards, and 3:2 for any hand of four cards that wins."""
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    house = tmp_path / "src" / "holecard" / "game" / "house.py"
    edits = {
        "if SIZE[hand] == 2 and split_card == 0:": "if split_card == 0:",
        "else _showdown(rules, hand, dealer)": "else _showdown(rules, hand, dealer)"
        " + (SIZE[hand] == 4 and _showdown(rules, hand, dealer) > 0) / 2",
    }
    for old, new in edits.items():
        assert old in house.read_text()
        house.write_text(house.read_text().replace(old, new))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    shown = subprocess.check_output([sys.executable, "-c", EDITED], env=environment, text=True)
    assert shown.split() == ["surrender", "True", "True"]
