import math

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.counting.betting import Betting
from holecard.counting.pricing import price_of
from holecard.game.count import COUNTS, SYSTEMS, ZERO
from holecard.simulation.accumulators import RunningSums
from tests.helpers import DATA, reference


def sums_in(name):
    sums = np.zeros((len(COUNTS), 3))
    for row in reference(name):
        rounds = 2e9 * float(row["frequency"])
        sums[ZERO + int(row["true_count"])] = (
            rounds,
            rounds * float(row["ev"]),
            rounds * float(row["mean_square"]),
        )
    return RunningSums.from_reward_sums(sums)


@pytest.mark.parametrize(
    ("name", "scores"),
    [("hilo_basic.csv", [15.8, 21.9, 25.6]), ("hilo_with_indices.csv", [25.0, 32.9, 37.8])],
)
def test_the_best_ramp_has_the_reference_score(name, scores):
    assert [
        round(price_of(sums_in(name), Betting(spread=spread)).score, 1) for spread in (8, 12, 16)
    ] == scores


@pytest.mark.parametrize(
    ("name", "indices"),
    [("hilo_basic.csv", None), ("hilo_with_indices.csv", DATA / "hilo_indices.csv")],
)
def test_hi_lo_matches_an_independent_simulator(name, indices):
    run = holecard.count(indices=indices, rounds="10M")
    for ours, error, theirs in zip(run.table, run.frequency_se, reference(name), strict=True):
        assert ours.true_count == int(theirs["true_count"])
        assert abs(ours.ev - float(theirs["ev"])) < 3.7 * math.hypot(
            ours.se, float(theirs["ev_se"])
        )
        assert abs(ours.frequency - float(theirs["frequency"])) < 3.7 * error


def test_a_price_worked_by_hand():
    sums = np.zeros((len(COUNTS), 3))
    sums[ZERO + np.array([-2, 0, 2])] = [[100, -5, 100], [700, -7, 700], [200, 8, 200]]
    price = price_of(
        RunningSums.from_reward_sums(sums), Betting(ramp="2:5", sit_out_below=0, bankroll=100)
    )
    assert [row.bet for row in price.table] == [0, 1, 5]
    variance = 5.7 - 0.033**2
    assert (price.flat_ev, price.win_rate, price.sd**2) == pytest.approx((-0.004, 0.033, variance))
    assert (price.score, price.n0) == pytest.approx(
        (1e6 * 0.033**2 / variance, variance / 0.033**2)
    )
    assert price.risk_of_ruin == pytest.approx(math.exp(-2 * 0.033 * 100 / variance))


def test_without_an_edge_ruin_is_certain():
    price = price_of(sums_in("hilo_basic.csv"), Betting(spread=1))
    assert (price.score, price.n0, price.risk_of_ruin) == (None, None, 1)


def test_noise_at_a_low_count_buys_no_big_bet():
    sums = np.zeros((len(COUNTS), 3))
    sums[[0, ZERO, ZERO + 1, ZERO + 2]] = [
        [30, 4, 30],
        [900, -45, 900],
        [900, 9, 900],
        [200, 6, 200],
    ]
    table = price_of(RunningSums.from_reward_sums(sums), Betting()).table
    assert [row.bet > 1 for row in table] == [False, False, True, True]
    assert Betting(ramp={row.true_count: row.bet for row in table}).ramp[-64] == 1


def test_a_ramp_from_text_or_a_file(tmp_path):
    (tmp_path / "ramp.csv").write_text("My bets\nTrue count;Bet\n-1;0\n+1;2,5\n3;8\n")
    assert (
        Betting(ramp="ramp.csv").ramp
        == Betting(ramp="-1:0, 1:2.5, 3:8").ramp
        == {-1: 0, 1: 2.5, 3: 8}
    )
    for ramp in ("1,2,4", "1:2,1:3", "1:-2", "0:0", {1: math.nan}, {}):
        with pytest.raises(InputError):
            Betting(ramp=ramp)


@pytest.mark.parametrize(
    "system", [*SYSTEMS, "-0.97,0.63,0.81,1.12,1.31,0.81,0.47,-0.07,-0.35,-0.94"]
)
@pytest.mark.usefixtures("small_pilot")
def test_every_system_beats_one_deck(system):
    run = holecard.count(rules=Rules(decks=1), system=system, rounds="200k")
    assert run.win_rate > 5 * run.win_rate_se


@pytest.mark.usefixtures("small_pilot")
def test_other_players_leave_fewer_rounds_at_the_end_of_the_shoe():
    alone, crowded = (
        holecard.count(rules=Rules(decks=1, penetration=0.5), others=n, rounds="400k")
        for n in (0, 5)
    )
    zero = [
        next(row.frequency for row in run.table if row.true_count == 0) for run in (alone, crowded)
    ]
    assert zero[0] < 0.4 < 0.5 < zero[1]  # Six seats get two rounds a shoe.
    assert abs(crowded.flat_ev - 0.0016) < 3.5 * crowded.flat_ev_se
