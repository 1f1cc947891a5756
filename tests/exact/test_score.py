"""What a score's report says: the verdict, its tone, and the marks on the chart."""

from pathlib import Path

import pytest

import holecard
from holecard import Rules, Strategy
from holecard.exact.score import chart_against_basic, score_verdict
from holecard.game.actions import STAND
from holecard.game.hands import SOFT, TOTAL
from holecard.game.situations import HAND
from holecard.report.formats import points
from tests.helpers import read_csv

NO_FIVES = Rules(decks=2, deck=[4, 4, 4, 4, 0, 4, 4, 4, 4, 16])


def basic_but_standing_on(total, upcard):
    actions = holecard.solve().basic.actions.copy()
    hands = HAND[: len(actions)]
    actions[(TOTAL[hands] == total) & ~SOFT[hands], upcard - 1] = STAND
    return Strategy.from_actions(actions)


@pytest.mark.parametrize(
    ("strategy", "tone"),
    [
        (lambda: "optimal", "good"),
        (lambda: "basic", "good"),
        (lambda: basic_but_standing_on(12, 10), "warning"),
        (lambda: "never-bust", "bad"),
        (lambda: "random", "bad"),
    ],
)
def test_a_verdicts_tone_follows_the_result(strategy, tone):
    assert f'class="verdict {tone}"' in holecard.score(strategy())._repr_html_()


def test_a_verdict_gives_the_regret_once_where_basic_strategy_is_optimal():
    score = holecard.score("never-bust", "gymnasium")
    assert score_verdict(score).text.count(points(score.regret)) == 1
    assert score_verdict(holecard.score("basic", "gymnasium")).text.endswith("It plays optimally.")


def test_a_verdict_gives_both_gaps_where_they_differ():
    score = holecard.score("never-bust")
    text = score_verdict(score, "Ann").text
    assert text.startswith("Ann earns exactly −6.3034%")
    assert "trails printed basic strategy, whose regret is 0.0029." in text
    assert f"Its regret is {points(score.regret)} points" in text


def test_no_mistake_is_marked_against_an_upcard_that_the_deck_lacks(cli):
    cli("solve --decks 2 --deck 4,4,4,4,0,4,4,4,4,16 --chart chart.csv")
    rows = read_csv(Path("chart.csv"))
    lines = [rows[0], *((row | {"5": "Rs"}).values() for row in rows)]
    Path("chart.csv").write_text("\n".join(map(",".join, lines)))
    html = holecard.score("chart.csv", NO_FIVES)._repr_html_()
    assert "Basic strategy has" not in html
    assert "The shoe has no 5" in html


def test_no_mistake_is_marked_on_a_hand_that_the_deck_cannot_deal():
    solution = holecard.solve(Rules(decks=2, deck=[0, 4, 4, 4, 4, 4, 4, 4, 4, 16]))
    grid = chart_against_basic(solution, Strategy.greedy([1, 0, 0, 0, 0]))
    marked = {
        title: any(cell.mark for _, cells in rows for cell in cells)
        for title, rows in grid.panels.items()
    }
    assert marked == {"Hard totals": True, "Soft totals": False, "Pairs": True}


def test_a_marked_cell_states_what_it_costs():
    solution, strategy = holecard.solve(), basic_but_standing_on(13, 7)
    grid = chart_against_basic(solution, strategy)
    cell = dict(grid.panels["Hard totals"])["13"][grid.columns.index("7")]
    assert (cell.code, cell.mark) == ("S", "grave")
    cost = float(cell.note.split()[-2]) / 100
    assert cost == pytest.approx(solution.basic_ev - solution.ev(strategy), rel=0.02)


def test_exact_values_do_not_claim_a_penetration():
    for result in (holecard.solve(), holecard.solve().basic):
        html = result._repr_html_()
        assert "6 decks" in html and "% dealt" not in html
