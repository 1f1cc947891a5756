import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.counting.indices.read import WELL_KNOWN, read_indices
from holecard.game.count import SYSTEMS
from tests.helpers import random_rules


def test_a_learned_count_is_near_the_well_known_one_and_is_read_back(cli):
    learned = cli("train --observe count --rounds 100M --test-rounds 4M --out run --json").json
    assert learned["score"] > 26
    ours, known = holecard.load("run").player.indices, read_indices(WELL_KNOWN)
    counts = {(index.row, index.upcard, index.question): index.threshold for index in ours.plays}
    gaps = [abs(counts.get((i.row, i.upcard, i.question), 99) - i.threshold) for i in known.plays]
    assert ours.insurance == 3 and sum(gap <= 1 for gap in gaps) >= 12
    files = "run/chart.csv --indices run/indices.csv --ramp run/ramp.csv"
    assert cli(f"count {files} --rounds 4M --json").json["win_rate"] == pytest.approx(
        learned["win_rate"], abs=1e-12
    )


def test_the_shoe_learner_finds_what_cards_are_worth(cli, tmp_path):
    learned = cli(
        "train --observe shoe --decks 2 --rounds 30M --test-rounds 4M --out run --json"
    ).json
    assert learned["score"] > 80
    assert np.corrcoef(holecard.load("run").effects[0], SYSTEMS["hi-lo"])[0, 1] > 0.85
    assert holecard.load("run").ledger.outcomes.sum() == 4_000_000
    assert "Exact effect" in (tmp_path / "run" / "report.html").read_text()
    assert cli("count run --rounds 4M --json").json["win_rate"] == pytest.approx(
        learned["win_rate"]
    )


@pytest.mark.parametrize("seed", range(6))
def test_counting_can_be_learned_on_any_rules(seed):
    rules = random_rules(seed, decks=2)
    options = (
        {"observe": "shoe"}
        if seed % 3 == 2
        else {"observe": "count", "system": ("ko", "zen")[seed % 2]}
    )
    run = holecard.train(rules, rounds="4M", test_rounds="10k", out=f"run{seed}", **options)
    assert holecard.score(f"run{seed}").regret == holecard.score(run).regret < 0.01


def test_repricing_plays_no_round(cli, monkeypatch):
    first = cli("count --rounds 2M --out run --json").json
    monkeypatch.setattr("holecard.counting.job.measure", None)
    assert cli("count run --json").json["win_rate"] == first["win_rate"]
    narrow = cli("count run --spread 4 --bankroll 200 --sit-out-below 0 --json").json
    assert (narrow["flat_ev"], {row["bet"] for row in narrow["table"]} >= {0, 4}) == (
        first["flat_ev"],
        True,
    )
    assert narrow["risk_of_ruin"] == pytest.approx(
        np.exp(-2 * narrow["win_rate"] * 200 / narrow["sd"] ** 2)
    )


def test_the_number_of_workers_changes_nothing():
    runs = (
        holecard.train(observe="count", rounds="8M", test_rounds="3M", workers=n) for n in (1, 2)
    )
    assert next(runs).price == next(runs).price


def test_ctrl_c_keeps_a_counter_that_is_partly_learned():
    stops = []

    def stop(done, total):
        if done > 10**6 and not stops:
            stops.append(done)
            raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.train(observe="count", rounds="10M", test_rounds="10k", out="run", progress=stop)
    assert holecard.load(stopped.value.folder).interrupted


@pytest.mark.parametrize("rules", [Rules(decks="inf"), Rules(penetration=0)])
def test_there_must_be_something_to_count(rules):
    for call in (
        lambda: holecard.count(rules=rules),
        lambda: holecard.train(rules, observe="shoe"),
    ):
        with pytest.raises(InputError, match="nothing to count"):
            call()
