import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.counting import efficiency
from holecard.counting.count_model import action_mean_squares
from holecard.counting.indices import WELL_KNOWN, best_indices, indices_for, with_values
from holecard.exact.solution import solution_of
from holecard.game.actions import DOUBLE, HIT, SPLIT
from holecard.game.count import SYSTEMS, System, betting_tags
from holecard.game.rules import read_rules
from holecard.readers.index_tables import read_indices
from holecard.strategy.cells import Row
from holecard.strategy.chart import Chart
from holecard.strategy.index_plays import Index, Indices
from tests.helpers import unusual_rules

HI_LO, USUAL = System(), Rules()
PUBLISHED = read_indices(WELL_KNOWN)


def numbers(indices):
    return {(hand, upcard, above): count for hand, upcard, count, above, _ in indices.rows()}


def named(name, rules=USUAL, system=HI_LO):
    rules = read_rules(rules)
    return indices_for(name, solution_of(rules).basic, rules, system)


def test_the_best_for_hi_lo_are_near_the_published_and_wait_longer_for_a_risk():
    best = named("best")
    ours, theirs = numbers(best), numbers(PUBLISHED)
    assert [play for play in theirs if abs(ours[play] - theirs[play]) > 1] == [
        ("hard 10", "10", "double")
    ]
    assert ours["hard 10", "10", "double"] > 5 and ours["10,10", "6", "split"] == 5
    assert best.rows()[0][:3] == ("insurance", "A", 3)
    assert list(best.worths) == sorted(best.worths, reverse=True) and best.worths[-1] > 0


def test_values_are_what_count_measures():
    without, best = (holecard.count(indices=name, rounds="4M").score for name in ("none", "best"))
    assert sum(named("best").worths) == pytest.approx(best - without, rel=0.12)


@pytest.mark.parametrize(
    ("rules", "system", "spread", "measured"),
    [  # The gains in SCORE that the manual reports, from 40 million rounds.
        ("european", "hi-lo", 12, 5.8),
        (Rules(decks=2, hit_soft_17=True, surrender="none", penetration=0.6), "hi-opt-2", 8, 31.8),
    ],
)
def test_values_are_near_long_simulations(rules, system, spread, measured):
    card = holecard.indices(rules, system, spread=spread)
    assert sum(row.worth for row in card.indices) == pytest.approx(measured, rel=0.04)


@pytest.mark.usefixtures("small_pilot")
def test_an_odd_game_and_unbalanced_tags_gain_and_read_back(tmp_path):
    rules = unusual_rules(5).replace(decks=2, penetration=0.7)
    system = "-0.63,1,1,2,1,1,0,0.5,0,-1"
    without, best = (
        holecard.count(rules=rules, system=system, indices=name, rounds="300k", spread=1)
        for name in ("none", "best")
    )
    assert best.win_rate - without.win_rate > 2 * best.win_rate_se
    (tmp_path / "indices.csv").write_text(best.player.indices.to_csv())
    assert read_indices(tmp_path / "indices.csv").rows() == best.player.indices.rows()


def test_tags_that_are_upside_down_turn_the_plays_round():
    turned = named("best", system=System(tags=np.negative(HI_LO.tags).tolist()))
    assert numbers(turned)["hard 12", "3", "hit"] == -2 and turned.insurance is None


def test_tags_that_tell_nothing_add_no_score():
    best = named("best", system=System(tags=(1,) * 10))
    assert not any(best.worths) and len(best.rows()) < 3 and best.insurance is None


def test_indices_correct_the_chart_that_they_go_with():
    chart = Chart(solution_of(USUAL).chart.cells | {Row("hard", 11): ("H",) * 10})
    corrected = numbers(best_indices(chart.strategy(USUAL), USUAL, HI_LO))
    assert corrected["hard 11", "6", "double"] < -8
    assert ("hard 11", "6", "double") not in numbers(named("best"))


def test_a_harmful_index_has_a_negative_value():
    plays = Indices([Index(Row("hard", 12), 10, 0, DOUBLE, HIT)], 3, insurance_place=1)
    doubling, insuring = with_values(plays, solution_of(USUAL).basic, USUAL, HI_LO, 12).worths
    assert doubling < -5 and insuring >= 0


def test_the_top_counts_insurance_in_its_place():
    indices = PUBLISHED._replace(insurance_place=2)
    for top in (1, 2, 3, 4, 30):
        assert indices.first(top).rows() == indices.rows()[:top]


def test_well_known_numbers_stay_where_the_rules_do_not_move_them():
    assert named("well-known").rows() == PUBLISHED.rows()
    ours, theirs = (
        numbers(named("well-known", Rules(decks=8, hit_soft_17=True))),
        numbers(PUBLISHED),
    )
    assert ours["hard 11", "A", "double"] <= 0 and ours["hard 15", "A", "surrender"] < 0
    assert all(ours[play] == theirs[play] for play in theirs if play[1] in ("7", "9", "10"))


def test_well_known_plays_that_the_rules_make_wrong_are_left_out():
    missing = numbers(PUBLISHED).keys() - numbers(named("well-known", "european"))
    doubles = {play[:2] for play in missing if play[2] != "surrender"}
    assert doubles == {("hard 11", "A"), ("hard 10", "A"), ("hard 10", "10")}
    assert len(missing) == 7


def test_a_split_is_riskier_than_two_hands_apart():
    rules = Rules(decks="inf", double_on="none", max_hands=2, surrender="none")
    solution = solution_of(rules)
    squares, _ = action_mean_squares(solution.basic, rules)
    assert 2.4 < squares[..., SPLIT].max() < 4


@pytest.mark.parametrize(
    ("name", "published"),
    {
        "hi-lo": (0.97, 0.51, 0.76),
        "ko": (0.98, 0.55, 0.78),
        "hi-opt-1": (0.88, 0.61, 0.85),
        "hi-opt-2": (0.91, 0.67, 0.91),
        "omega-2": (0.92, 0.67, 0.85),
        "zen": (0.96, 0.63, 0.85),
        "halves": (0.99, 0.56, 0.72),
    }.items(),
)
def test_correlations_are_near_the_published(name, published):
    measures = (
        efficiency.betting_correlation,
        efficiency.playing_efficiency,
        efficiency.insurance_correlation,
    )
    assert [each(USUAL, SYSTEMS[name]) for each in measures] == pytest.approx(published, abs=0.025)


def test_a_side_count_raises_the_betting_correlation():
    tags = betting_tags(System(tags="hi-opt-2"), USUAL)
    assert efficiency.betting_correlation(USUAL, tags) > 0.97
