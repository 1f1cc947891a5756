import math
from pathlib import Path

import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.counting.betting import Betting, BettingChanges, usual_pace
from holecard.counting.pricing import Prospects
from holecard.counting.run import count_verdict
from holecard.readers.ramps import read_ramp

TABLE = {"min_bet": 25, "max_bet": 300}


@pytest.fixture(scope="module")
def run():
    return holecard.count(rounds="1M")


def test_money_is_the_same_ramp_scaled(run):
    units = run.reprice(ramp="1:2,2:4,3:8", bankroll=800)
    money = run.reprice(ramp="1:50,2:$100,3:8x", bankroll="$20,000", rounds_per_hour=80, **TABLE)
    assert money.ramp == {-64: 25, 1: 50, 2: 100, 3: 200}
    assert money.per_hour == pytest.approx(80 * 25 * units.win_rate)
    assert money.sd_per_hour == pytest.approx(math.sqrt(80) * 25 * units.sd)
    assert money.risk_of_ruin == pytest.approx(units.risk_of_ruin)
    assert money.average_bet == pytest.approx(sum(row.frequency * row.bet for row in money.table))


def test_a_saved_ramp_and_bankroll_turn_into_money_and_back(run):
    units = run.reprice(ramp="1:2,2:4", bankroll=800)
    money = units.reprice(min_bet=10)
    assert (money.ramp, money.bankroll) == ({-64: 10, 1: 20, 2: 40}, 8000)
    assert money.reprice(min_bet=None).price == units.price


@pytest.mark.parametrize(
    ("limits", "chip", "top"),
    [
        (TABLE, 25, 300),
        ({"min_bet": 15, "max_bet": 112}, 5, 110),
        ({"min_bet": 10, "max_bet": 5000, "spread": 8, "chip": 10}, 10, 80),
        ({"min_bet": "2.50"}, 2.5, 30),
        ({"chip": 5}, 5, 60),
    ],
)
def test_bets_are_whole_chips_within_the_limits(run, limits, chip, top):
    priced = run.reprice(**limits)
    bets = np.array(list(priced.ramp.values()))
    assert (bets.min(), bets.max()) == (priced.betting.min_bet, top)
    assert not (bets % chip).any()


@pytest.mark.parametrize("limits", [{"min_bet": 10, "max_bet": 2000}, {"min_bet": 5}, {}])
def test_a_risk_sizes_the_bets(run, limits):
    careful, bold = (run.reprice(risk=r, bankroll=30_000, **limits) for r in ("1%", 0.1))
    assert 0.008 < careful.risk_of_ruin <= 0.01
    assert 0.09 < bold.risk_of_ruin <= 0.1
    assert bold.per_hour > 1.4 * careful.per_hour


def test_bets_sized_within_a_spread_keep_its_score(run):
    assert run.reprice(risk="5%", bankroll=30_000).score == pytest.approx(run.score, rel=0.03)


def test_the_bankroll_needed_has_that_risk(run):
    mine = run.reprice(ramp="1:100,2:200", risk="2%", **TABLE)
    assert mine.ramp == {-64: 25, 1: 100, 2: 200}
    assert mine.reprice(bankroll=mine.bankroll_needed).risk_of_ruin == pytest.approx(0.02)


@pytest.mark.parametrize(
    "bets", [{"bankroll": 2000}, {"bankroll": 2000, "risk": "5%"}, {"bankroll": 100, "spread": 1}]
)
def test_the_verdict_opens_with_bets_that_are_too_large(run, bets):
    first_clause, _ = count_verdict(run.reprice(**TABLE | bets)).text.split(":", 1)
    assert first_clause.endswith("can bear")
    assert "can bear" not in count_verdict(run.reprice(**TABLE | bets | {"bankroll": 90_000})).text


@pytest.mark.parametrize("win_rate", [0.02, -0.01])
def test_the_risk_of_a_trip_is_that_of_a_random_walk(win_rate):
    steps = np.random.default_rng(0).normal(win_rate, 2, (3000, 1500))
    ruined = np.mean(steps.cumsum(axis=1).min(axis=1) <= -90)
    assert Prospects(win_rate, 2, 90).trip_risk(1500) == pytest.approx(ruined, abs=0.03)


def test_shares_won_pushed_and_lost():
    """Where every round pays 1, 0 or -1, they follow from the mean and the deviation."""
    run = holecard.count(rules={"preset": "perez-uribe", "decks": 2}, spread=1, rounds="1M")
    won, pushed, lost = run.outcomes.values()
    assert won - lost == pytest.approx(run.win_rate, abs=0.003)
    assert won + lost == pytest.approx(1 - pushed) == pytest.approx(run.sd**2, abs=0.003)


def test_watching_is_priced_as_sitting_out(run):
    sitting = run.reprice(ramp="1:4,3:8", sit_out_below=1)
    watching = holecard.count(
        rounds="1M", ramp="1:4,3:8", enter_at=1, leave_below=1, sit_out_below=1
    )
    for figure in ("rounds", "sd", "share_played", "average_bet"):
        assert getattr(watching, figure) == pytest.approx(getattr(sitting, figure))
    assert watching.win_rate == pytest.approx(sitting.win_rate, abs=3 * sitting.win_rate_se)


def test_a_saved_run_keeps_its_habits_and_money(cli):
    line = "count --rounds 50k --spots 2 --others 2 --fresh-shoe-below -2 --min-bet 10 --json"
    first = cli(line, "--out", "run").json
    assert first["rounds_per_hour"] == usual_pace(2, 2) == 84
    again = cli("count run --hours 40 --json").json
    assert (again["spots"], again["per_hour"]) == (2, first["per_hour"])
    assert again["trip_risk"] > first["trip_risk"]
    stays = cli("count run --fresh-shoe-below none --rounds 50k --json").json
    assert first["share_played"] < stays["share_played"] == 1


@pytest.mark.parametrize("amount", ["20000", "20,000", "$20,000.00", "20k", "20 000 €", 2e4])
def test_amounts_as_people_type_them(amount):
    assert Betting(bankroll=amount).bankroll == 20_000


def test_a_file_of_bets_in_money_or_units(tmp_path):
    for header, cells in (("bet ($)", '"$1,000"'), ("bet", "1000"), ("units", "40")):
        (tmp_path / "ramp.csv").write_text(f"count,{header}\n0,min\n4,{cells}\n")
        assert read_ramp(tmp_path / "ramp.csv", min_bet=25) == {0: 25, 4: 1000}


@pytest.mark.parametrize(
    ("bets", "cause"),
    [
        ({"min_bet": 50, "max_bet": 25}, "below the minimum bet of 50"),
        ({"min_bet": 15, "chip": 10}, "cannot make the minimum"),
        ({"max_bet": 300}, "need the table's minimum"),
        ({"min_bet": -5}, "min_bet cannot be"),
        ({"min_bet": 25, "bankroll": 10}, "Give both in money"),
        ({"bankroll": "20.000"}, "thousands separator"),
        ({"min_bet": 25, "ramp": "1:2,2:4"}, "ramp is in money"),
        (TABLE | {"ramp": "1:50,2:400"}, "above the maximum"),
        (TABLE | {"ramp": "1:60", "chip": 25}, "chips of 25 cannot make"),
        *(({"risk": risk}, "like 5%") for risk in (5, "0%", "100%", "low", True)),
        ({"hours": 0}, "hours cannot be"),
    ],
)
def test_bad_amounts(run, bets, cause):
    with pytest.raises(InputError, match=cause):
        run.reprice(**bets)


def test_the_typed_changes_are_the_fields_of_the_model():
    assert BettingChanges.__annotations__.keys() == Betting.model_fields.keys()


def test_the_pace_is_that_of_kilbys_table():
    paces = [holecard.count(rounds=100, others=others).rounds_per_hour for others in (0, 1, 6)]
    assert paces == [209, 139, 52]
    assert [usual_pace(others) for others in range(7)] == [209, 139, 105, 84, 70, 60, 52]


@pytest.mark.parametrize(
    ("options", "pace"),
    [
        ({"min_bet": 25, "sit_out_below": 1}, 139),
        ({"ramp": "-64:0,1:2"}, 139),
        ({"enter_at": 1}, 139),
        ({"leave_below": -1, "spots": 2}, 105),
        ({"sit_out_below": 1, "others": 3}, 84),
        ({"sit_out_below": 1, "rounds_per_hour": 200}, 200),
        ({"fresh_shoe_below": -1}, 209),
    ],
)
def test_a_counter_who_watches_needs_another_player(options, pace):
    run = holecard.count(rounds=1000, **options)
    assert run.rounds_per_hour == pace
    assert run.per_hour == pytest.approx(pace * run.win_rate)


@pytest.fixture(scope="module")
def ko():
    return holecard.count(system="ko", rounds="1M")


@pytest.mark.parametrize(
    "bets",
    [
        {},
        {"spread": 100, "sit_out_below": -5},
        {"min_bet": 10, "max_bet": 500, "bankroll": 20_000, "risk": "5%"},
    ],
)
def test_a_ramp_that_is_found_has_few_steps_and_is_the_one_priced(ko, bets):
    few = ko.reprice(**bets)
    assert 4 <= sum(bet > 0 for bet in few.ramp.values()) <= 6
    assert (min(few.ramp.values()) == 0) == ("sit_out_below" in bets)
    typed = few.reprice(ramp=few.ramp)
    assert (typed.per_hour, typed.risk_of_ruin) == (few.per_hour, few.risk_of_ruin)
    assert few.risk_of_ruin <= (few.betting.risk or 1)

    many = few.reprice(max_steps=100)
    assert len(many.ramp) > 7 and few.score > 0.96 * many.score


def test_a_ramp_file_in_money_reads_back_as_money(cli):
    first = cli("count --rounds 100k --min-bet 25 --out run --json").json
    assert "money" in Path("run/ramp.csv").read_text()
    for more in ("", "--min-bet 25", "--bankroll 25000"):
        again = cli(f"count --rounds 100k --ramp run/ramp.csv --json {more}").json
        assert (again["ramp"], again["risk_of_ruin"]) == (first["ramp"], first["risk_of_ruin"])


def test_a_ramp_file_in_minimum_bets_is_scaled_to_the_table(run):
    holecard.save(run.reprice(ramp="1:2,3:8"), "run")
    assert run.reprice(ramp="run/ramp.csv", min_bet=5).ramp == {-64: 5, 1: 10, 3: 40}
