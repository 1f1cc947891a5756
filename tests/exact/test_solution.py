import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.game.actions import ACTIONS
from holecard.game.rules import read_rules
from tests.helpers import (
    DATA,
    OPTIMAL_EV,
    random_rules,
    random_strategy,
    read_csv,
    reference,
    rules_in,
)


def exactly(value):
    return pytest.approx(float(value), abs=1e-9)


@pytest.mark.parametrize("row", reference("optimal_ev.csv"))
def test_optimal_play(row):
    solution = holecard.solve(rules_in(row))
    assert solution.optimal_ev == exactly(row["ev"])
    assert solution.ev(solution.optimal) == exactly(row["ev"])


@pytest.mark.parametrize("row", reference("depleted_ev.csv"))
def test_part_used_shoes(row):
    shoe = [count for name, count in row.items() if name.startswith("n_")]
    assert holecard.solve(rules_in(row), shoe).optimal_ev == exactly(row["ev"])


@pytest.mark.parametrize("row", reference("strategy_ev.csv"))
def test_fixed_strategies(row):
    strategy = DATA / row["strategy"] if "/" in row["strategy"] else row["strategy"]
    assert holecard.score(strategy, rules_in(row)).ev == exactly(row["ev"])


@pytest.mark.parametrize(
    ("name", "flags"), [("6deck_s17", ""), ("1deck_h17", "--decks 1 --hit-soft-17")]
)
def test_every_two_card_hand(cli, tmp_path, name, flags):
    assert cli(f"solve --hands hands.csv {flags}").status == 0
    for ours, theirs in zip(
        read_csv(tmp_path / "hands.csv"), reference(f"hands_{name}.csv"), strict=True
    ):
        natural = (theirs["first"], theirs["second"]) == ("A", "10")
        for column, value in theirs.items():
            if column not in ACTIONS or not value:
                assert ours[column] == value
            elif not natural or column == "stand":
                assert float(ours[column]) == exactly(value)


@pytest.mark.parametrize(("decks", "name"), [(1, "1"), (4, "4to8"), (6, "4to8"), (8, "4to8")])
@pytest.mark.parametrize("dealer", "sh")
def test_basic_strategy_is_the_published_chart(decks, name, dealer):
    chart = holecard.solve(Rules(decks=decks, hit_soft_17=dealer == "h")).chart
    assert chart.to_csv() == (DATA / "basic" / f"{name}deck_{dealer}17_das_ls.csv").read_text()


@pytest.mark.parametrize(
    ("hits", "surrender", "edge"),
    [(False, "none", 0.512), (False, "late", 0.426), (True, "none", 0.731), (True, "late", 0.629)],
)
def test_published_edges_of_an_infinite_deck(hits, surrender, edge):
    solution = holecard.solve(Rules(decks="inf", hit_soft_17=hits, surrender=surrender))
    assert round(-100 * solution.optimal_ev, 3) == edge
    assert solution.basic_ev == exactly(solution.optimal_ev)


def test_gymnasiums_game():
    rules = read_rules("gymnasium")
    assert round(holecard.solve(rules).optimal_ev, 6) == -0.043113
    assert round(holecard.solve(rules.replace(natural="ordinary")).optimal_ev, 6) == -0.046556
    assert holecard.advise("10,6", 10, rules).values == pytest.approx(
        {"hit": -0.56931, "stand": -0.57578}, abs=5e-6
    )
    assert round(holecard.advise("K,Q", "J", rules).values["stand"], 5) == 0.43496


def test_advice_follows_the_cards():
    assert holecard.advise("8,8", 10).action == "split"
    assert holecard.advise([10, 6], 10).action == "surrender"
    assert holecard.advise("7,5,4", 10).action == "stand"
    assert holecard.advise("A,K", 6).values == {"stand": pytest.approx(1.5)}
    assert holecard.advise("10,2", 4).action == "hit"
    assert holecard.advise("10,2", 4, seen="5,5,5,6,6,6").action == "stand"


def test_advice_counts_a_resplit_only_where_it_is_better():
    for hand, better in (("10,10", False), ("8,8", True)):
        four, two = (holecard.advise(hand, 6, Rules(max_hands=n)).values["split"] for n in (4, 2))
        assert four > two + 0.01 if better else four == exactly(two)


def test_mistakes_are_costed():
    score = holecard.score("basic")
    worst = score.mistakes[0]
    assert (worst.hand, worst.upcard, worst.played, worst.best) == (
        "hard 16, 3+ cards",
        "10",
        "hit",
        "stand",
    )
    assert score.regret == exactly(OPTIMAL_EV - score.ev)
    assert holecard.score("optimal").mistakes == []


def test_a_mistake_costs_its_frequency_times_its_gap():
    rules = Rules(decks="inf", max_hands=1)
    found = {(m.hand, m.upcard): m for m in holecard.score("never-bust", rules).mistakes}
    values = holecard.advise("6,5", 6, rules).values
    assert found["hard 11", "6"].frequency == exactly(8 / 13**3)
    assert found["hard 11", "6"].cost == exactly(8 / 13**3 * (values["double"] - values["hit"]))


@pytest.mark.parametrize("seed", range(12))
def test_costs_add_up_to_the_regret(seed):
    rules = random_rules(seed)
    score = holecard.score(random_strategy(seed), rules)
    costs = [mistake.cost for mistake in score.mistakes]
    assert costs == sorted(costs, reverse=True)
    assert sum(costs) == pytest.approx(score.regret, abs=1e-4)  # Less gains after splits.
    assert score.optimal_ev - 0.002 < score.basic_ev <= score.optimal_ev + 2e-5


def test_shoes_of_one_card():
    assert holecard.solve(shoe=[0] * 9 + [40]).optimal_ev == exactly(0)
    assert holecard.solve(shoe=[0] * 6 + [40, 0, 0, 0]).optimal_ev == exactly(0)  # 21 against 21
    assert holecard.solve(shoe=[0] * 7 + [40, 0, 0]).optimal_ev == exactly(4)  # Four hands; 24


@pytest.mark.parametrize(
    "shoe", [[0] * 10, [1, 0, 0, 0, 0, 0, 0, 0, 0, 3], [4, 4, 4, 4, 0, 0, 0, 0, 0, 0]]
)
def test_a_shoe_too_small_is_refused(shoe):
    with pytest.raises(InputError, match="too small"):
        holecard.solve(shoe=shoe)


@pytest.mark.parametrize("seed", range(16))
def test_value_iteration_on_the_transition_table_finds_the_solvers_values(seed):
    rules = random_rules(seed, decks="inf", max_hands=1)
    start, table = holecard.transitions(rules)
    v, q = dict.fromkeys([*table, None], 0.0), {}
    for _ in range(20):
        for state, actions in table.items():
            q[state] = {
                a: sum(p * (r + v[s]) for p, s, r, _ in moves) for a, moves in actions.items()
            }
            v[state] = max(q[state].values())
    assert np.allclose(
        [sum(m.probability for m in moves) for a in table.values() for moves in a.values()], 1
    )
    assert sum(p * v[state] for state, p in start.items()) == exactly(
        holecard.solve(rules).optimal_ev
    )
    for state, values in holecard.values(rules).q.items():
        assert values == pytest.approx(q[state], abs=1e-9)


def test_a_natural_is_its_own_state():
    table = holecard.transitions("gymnasium").P
    assert (len(table), sum(state.natural for state in table)) == (290, 10)
    with pytest.raises(InputError, match="infinite deck and no splits"):
        holecard.transitions(Rules())
