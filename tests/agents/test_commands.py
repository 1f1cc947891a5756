"""What the commands say that they understood, and how mistakes are shown."""

import io
import sys
from collections import Counter

import numpy as np
import pytest

import holecard
from holecard import Rules, Strategy
from holecard.exact.score import chart_against_basic
from holecard.game.actions import STAND
from holecard.game.hands import SOFT, TOTAL
from holecard.game.situations import HAND
from tests.helpers import random_rules, random_strategy


@pytest.mark.parametrize(
    "line",
    ["score basic", "simulate basic --rounds 100", "solve", "advise 8,8 10", "play --seed 1"],
)
def test_a_command_shows_its_rules(cli, monkeypatch, line):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    rules = Rules(decks=2, hit_soft_17=True)
    line += " --decks 2 --hit-soft-17"
    assert f"Rules: {rules.describe(cut_card=False)}" in cli(line).out
    assert Rules(**cli(f"{line} --json").json["rules"]) == rules


def test_a_table_of_scores_says_whose_rules_are_whose(cli):
    cli("train --decks 1 --rounds 100 --out run")
    assert f"Rules: {Rules().describe(cut_card=False)}." in cli("score basic random").out
    shown = cli("score basic run random").out
    assert "Rules for basic, random: 6 decks" in shown and "Rules for run: 1 deck," in shown


def test_cards_and_shoes_are_shown_as_read(cli):
    shown = cli("advise k,a,2 q --seen 5,j").out
    assert "You hold 10,A,2 against 10." in shown and "out of the shoe: 5,10." in shown
    read = cli("advise k,a,2 q --seen 5,j --json").json
    assert (read["hand"], read["upcard"], read["seen"]) == ([10, 1, 2], 10, [5, 10])
    assert "changes nothing" in cli("advise 8,8 10 --seen 5 --decks inf").out
    line = "solve --shoe 3,4,4,4,4,4,4,4,4,16"
    shown = cli(line).out
    assert "51 cards: aces 3, twos 4" in shown and "6 decks" not in shown
    assert cli(f"{line} --json").json["shoe"] == [3, *[4] * 8, 16]


def test_the_rules_line_neither_rounds_nor_leaves_out():
    assert ", double after a split," in str(Rules())
    assert "double after" not in str(Rules(double_on="none"))
    assert "99.6% dealt" in str(Rules(penetration=0.996))
    assert "pays 1.4999999" in str(Rules(blackjack_pays=1.4999999))


@pytest.mark.parametrize("seed", range(20))
def test_one_rule_changed_changes_the_line(seed):
    others = {"max_hands": 3, "double_on": "9-11", "natural": "casino", "decks": 2}
    rules, other = random_rules(seed, **others), random_rules(seed + 100)
    for name, value in other:
        if name != "max_hands" and value != getattr(rules, name):
            assert str(rules.replace(**{name: value})) != str(rules), name


def standing_on(total, soft, rules):
    actions = holecard.solve(rules).optimal.actions.copy()
    hands = HAND[: len(actions)]
    actions[(TOTAL[hands] == total) & (SOFT[hands] == soft)] = STAND
    return Strategy.from_actions(actions)


@pytest.mark.parametrize("rules", ["gymnasium", "default"])
def test_a_wrong_cell_is_listed_once(rules):
    mistakes = holecard.score(standing_on(13, False, rules), rules).mistakes
    assert [m.hand for m in mistakes if m.upcard == "10"] == ["hard 13"]
    score = holecard.score(random_strategy(0), rules)
    cells = Counter((m.hand.split(", ")[0], m.upcard, m.played, m.best) for m in score.mistakes)
    assert max(cells.values()) == 1
    assert (np.diff([m.cost for m in score.mistakes]) <= 0).all()


def test_a_mistake_made_only_on_later_hands_says_so():
    assert "hard 16, 3+ cards" in {m.hand for m in holecard.score("basic").mistakes}


@pytest.mark.parametrize(("total", "title"), [(4, "Hard totals"), (12, "Soft totals")])
def test_a_mistake_on_a_rare_row_is_marked_in_line(total, title):
    rules = holecard.solve("gymnasium").rules
    grid = chart_against_basic(holecard.solve(rules), standing_on(total, total == 12, rules))
    ours, basic = grid.panels, grid.reference
    assert [label for label, _ in ours[title]] == [label for label, _ in basic[title]]
    label, cells = ours[title][0]
    assert label == str(total)
    assert all(cell.mark and "has H. This costs" in cell.note for cell in cells)
