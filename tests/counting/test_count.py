"""The command and the function: what is read, what is said, and what is kept."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.simulation.simulator import JOB_ROUNDS
from tests.helpers import DATA

MONEY = "0:15,1:30,2:100,3:150,4:200"


@pytest.fixture(scope="module")
def run():
    return holecard.count(rounds="200k")


def stop_at(rounds, seen):
    def progress(done, total):
        seen.append(done)
        if done >= rounds:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("ramp", [MONEY, "1:25,2:50", "-2:5,2:20", "2:10,3:25", "4:100"])
def test_a_ramp_that_leaves_its_lowest_bet_to_a_guess_is_refused(run, ramp):
    with pytest.raises(InputError, match="begin with -64:"):
        holecard.count(run, ramp=ramp)


@pytest.mark.parametrize("ramp", ["1:2,2:4,3:8", "2:3,4:9", "3:12", "-4:2,0:8", "0:1,2:50"])
def test_a_ramp_may_leave_out_its_bet_of_one(run, ramp):
    assert run.reprice(ramp=ramp).table[0].bet == 1


def test_a_ramp_in_money_has_the_risk_of_the_same_ramp_in_minimum_bets(run):
    money = run.reprice(ramp="-64:10,1:20,2:40,3:80", bankroll=5000)
    units = run.reprice(ramp="1:2,2:4,3:8", bankroll=500)
    assert money.win_rate == pytest.approx(10 * units.win_rate)
    assert money.risk_of_ruin == pytest.approx(units.risk_of_ruin)
    seated = run.reprice(ramp=MONEY, sit_out_below=0)
    assert list(seated.ramp.values()) == [0, 15, 30, 100, 150, 200]
    with pytest.raises(InputError, match="below"):
        seated.reprice(sit_out_below=None)


def test_every_output_states_what_was_read(cli, tmp_path):
    line = "count --rounds 1k --system zen --rounding round --indices well-known --ramp 1:2,3:8"
    shown = cli(f"{line} --out run").out
    page = (tmp_path / "run" / "report.html").read_text()
    for words in (
        str(Rules()),
        "A: −1, 2: +1, 3: +1, 4: +2, 5: +2, 6: +2, 7: +1, 8: 0, 9: 0, 10: −2",
        "Rounding: round",
        "(the well-known indices). Insurance: from +5",
        "hard 16",
        "1 below +1, 2 from +1, 8 from +3",
        "Edge and bet by count",
        "Frequency",
    ):
        assert words in shown and words in page
    told = cli("count run --json").json
    assert told["rules"]["surrender"] == "late" and told["system"]["rounding"] == "round"
    assert (told["tags"]["A"], told["tags"]["10"]) == (-1, -2)
    assert told["ramp"] == {"-64": 1, "1": 2, "3": 8}
    assert ["hard 16", "10", 0, "stand", "hit"] in told["indices"]


def test_none_takes_an_option_away(cli):
    options = "--sit-out-below 0 --ramp 1:2 --indices well-known --others 1"
    cli(f"count --rounds 1k {options} --out run")
    assert cli("count run --sit-out-below none --json").json["ramp"] == {"-64": 1, "1": 2}
    cleared = re.sub(r"(--\S+) \S+", r"\1 none", options)
    told = cli(f"count run --rounds 1k {cleared} --json").json
    assert told["win_rate"] == holecard.count(rounds="1k").win_rate
    assert cli("count run --bankroll none").status == cli("count run --seed none").status == 2


def test_a_new_system_keeps_the_runs_rounding():
    first = holecard.count(rounds=100, rounding="round", deck_estimate="half")
    system = holecard.count(first, system="zen", rounds=100).player.system
    assert (system.name, system.rounding, system.deck_estimate) == ("zen", "round", "half")


def test_a_running_count_takes_no_estimate_of_decks():
    with pytest.raises(InputError, match="unbalanced"):
        holecard.count(system="ko", deck_estimate="half", rounds=100)


@pytest.mark.parametrize("strategy", ["basic", "optimal", DATA / "charts" / "split_if_das.csv"])
@pytest.mark.usefixtures("small_pilot")
def test_a_saved_player_is_applied_to_new_rules(strategy):
    old = Rules(surrender="none", hit_soft_17=True, double_after_split=False)
    holecard.count(strategy, old, rounds=100, out="run")
    again, fresh = (holecard.count(given, Rules(), rounds="10k") for given in ("run", strategy))
    assert again.price == fresh.price


def test_a_run_that_does_not_name_its_player_is_recognised():
    old = Rules(surrender="none")
    unnamed = holecard.count(holecard.solve(old).basic, old, rounds=100)
    assert (
        holecard.count(unnamed, Rules(), rounds="10k").price == holecard.count(rounds="10k").price
    )


def test_a_runs_own_ramp_file_gives_its_figures(tmp_path):
    run = holecard.count(system="1,-1,-1,-1,-1,-1,0,0,0,1", rounds=100, out="run")
    assert run.table[0].bet > 1
    assert run.reprice(ramp=tmp_path / "run" / "ramp.csv").price == run.price


def test_a_stopped_run_carries_on_to_the_result_of_an_unbroken_one():
    rounds, seen = 5 * JOB_ROUNDS + 7, []
    for jobs in (2, 3):
        with pytest.raises(holecard.Interrupted):
            holecard.count(rounds=rounds, out="run", progress=stop_at(jobs * JOB_ROUNDS, seen))
    holecard.count(rounds=rounds, out="run", workers=1, progress=stop_at(np.inf, seen))
    assert seen == [
        JOB_ROUNDS,
        2 * JOB_ROUNDS,
        3 * JOB_ROUNDS,
        4 * JOB_ROUNDS,
        5 * JOB_ROUNDS,
        rounds,
    ]
    saved, unbroken = holecard.load("run"), holecard.count(rounds=rounds)
    assert saved.price == unbroken.price and not saved.interrupted
    assert np.array_equal(saved.pilot.accumulator, unbroken.pilot.accumulator)


@pytest.mark.parametrize("name", ["count", "shoe"])
def test_format_1_keeps_every_figure(name):
    recorded = json.loads((DATA / "saved" / name / "run.json").read_text())
    run = holecard.load(DATA / "saved" / name)
    for figure in ("flat_ev_se", "win_rate", "win_rate_se", "score", "risk_of_ruin"):
        assert getattr(run, figure) == pytest.approx(recorded[figure])
    assert [row._asdict() for row in run.table] == list(map(pytest.approx, recorded["table"]))


def test_a_run_without_a_pilot_says_so_and_plays_one_for_new_bets(cli, run):
    holecard.save(replace(run, pilot=None), "old")
    shown = cli("count old --bankroll 500").out
    assert "overstates" in shown and "beats the house" not in shown
    assert holecard.load("old").win_rate != run.win_rate
    assert cli("count old --spread 12 --json").json["win_rate"] == run.win_rate


def test_an_older_folder_keeps_its_ramp_and_pace_until_the_bets_change(cli):
    older = holecard.count(system="ko", rounds=1000, sit_out_below=-8, max_steps=100, spread=30)
    betting = older.betting.model_copy(update={"max_steps": None})
    holecard.save(replace(older, betting=betting, as_saved={"ramp": older.ramp}), "run")
    manifest = json.loads(Path("run/run.json").read_text()) | {"rounds_per_hour": 210}
    Path("run/run.json").write_text(json.dumps(manifest))

    loaded = holecard.load("run")
    assert len(loaded.ramp) > 7 and (loaded.ramp, loaded.rounds_per_hour) == (older.ramp, 210)
    assert "The usual pace is 139" in cli("count run").out
    longer = loaded.reprice(hours=40)
    assert (longer.ramp, longer.rounds_per_hour) == (older.ramp, 139)
    assert len(loaded.reprice(spread=30).ramp) <= 7


def test_an_unbalanced_count_starts_where_its_book_does(cli):
    line = "count --system -1,1,1,1,1,1,0.5,0,0,-1 --rounds 10k"
    usual = cli(f"{line} --ramp -64:1,2:4 --json").json
    book = cli(f"{line} --ramp -64:1,0:4 --initial-count -12 --out run --json").json
    assert book["win_rate"] == pytest.approx(usual["win_rate"])
    assert "running count from −12" in cli("count run --rounds 1k").out


@pytest.mark.parametrize("change", ["--bankroll 50", "--rounds 200"])
def test_a_run_that_is_its_own_output_is_never_lost(cli, run, change):
    holecard.save(run, "run")
    assert cli(f"count run {change} --out run").status == 2
    assert cli(f"count run {change} --out run --force").status == 0
    (earlier,) = Path("run/earlier").iterdir()
    assert holecard.load(earlier).price == run.price


def test_a_file_that_is_an_input_is_never_lost(cli, run):
    holecard.save(run.reprice(ramp="1:2,2:4"), "run")
    ramp = Path("run/ramp.csv").read_text()
    cli("count --rounds 100 --ramp run/ramp.csv --sit-out-below 0 --out run --force")
    assert ramp in [path.read_text() for path in Path("run").rglob("ramp.csv")]


def test_a_run_that_could_not_be_saved_has_no_folder_in_its_json(cli, monkeypatch):
    def full_disk(path, *args, **options):
        if not path.is_dir():
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "mkdir", full_disk)
    for line in ("count --rounds 100 --json", "count hi-lo zen --rounds 100 --json"):
        outcome = cli(line)
        assert outcome.status == 1 and json.loads(outcome.out)["out"] is None
