from pathlib import Path

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard._util.parallel import no_progress
from holecard.counting.indices import WELL_KNOWN
from holecard.counting.learned import train_counter
from holecard.exact.solution import solution_of
from holecard.experiments.training import plan_training
from holecard.game.count import SYSTEMS
from holecard.game.hands import DECK
from holecard.learners.tabular import QLearning
from holecard.readers.index_tables import read_indices
from holecard.strategy.cells import ROW, ROWS, Row
from holecard.strategy.chart import chart_of
from tests.helpers import unusual_rules


@pytest.mark.usefixtures("small_pilot")
def test_a_learned_count_is_near_the_well_known_one_and_is_read_back(cli):
    learned = cli("train --observe count --rounds 1M --test-rounds 4M --out run --json").json
    assert learned["score"] > 33
    ours, known = holecard.load("run").player.indices, read_indices(WELL_KNOWN)
    counts = {(index.row, index.upcard, index.question): index.threshold for index in ours.plays}
    gaps = [abs(counts.get((i.row, i.upcard, i.question), 99) - i.threshold) for i in known.plays]
    assert ours.insurance == 3 and sum(gap <= 1 for gap in gaps) >= 20
    worths = learned["index_origin"]["worths"]
    assert len(worths) == len(learned["indices"]) and 10 < sum(worths) < 16
    assert f"decline,{worths[0]:.4f}" in Path("run/indices.csv").read_text()
    assert "Value, SCORE" in Path("run/report.html").read_text()
    elsewhere = holecard.count("run", rules=Rules(decks=2), rounds=100).player.indices
    assert elsewhere.rows() == ours.rows() and elsewhere.worths[0] > 2 * worths[0]
    files = "run/chart.csv --indices run/indices.csv --ramp run/ramp.csv"
    assert cli(f"count {files} --rounds 4M --json").json["win_rate"] == pytest.approx(
        learned["win_rate"], abs=1e-12
    )


@pytest.mark.usefixtures("small_pilot")
def test_the_shoe_learner_finds_what_cards_are_worth(cli, tmp_path):
    learned = cli(
        "train --observe shoe --decks 2 --rounds 500k --test-rounds 1M --out run --json"
    ).json
    assert learned["score"] > 270
    assert np.corrcoef(holecard.load("run").effects[0], SYSTEMS["hi-lo"])[0, 1] > 0.85
    assert holecard.load("run").sample.outcomes.sum() == 1_000_000
    assert "Exact effect" in (tmp_path / "run" / "report.html").read_text()
    assert cli("count run --rounds 1M --json").json["win_rate"] == pytest.approx(
        learned["win_rate"]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("rough_training")
def test_counting_can_be_learned_on_any_rules(seed):
    rules = unusual_rules(seed).replace(decks=2)
    options = (
        {"observe": "shoe"}
        if seed % 3 == 2
        else {"observe": "count", "system": ("ko", "zen")[seed % 2]}
    )
    run = holecard.train(rules, rounds="100k", test_rounds="10k", out=f"run{seed}", **options)
    assert holecard.score(f"run{seed}").regret == holecard.score(run).regret < 0.01


def test_repricing_plays_no_round(cli, monkeypatch):
    first = cli("count --rounds 100k --out run --json").json
    monkeypatch.setattr("holecard.counting.count.measure", None)
    assert cli("count run --json").json["win_rate"] == first["win_rate"]
    narrow = cli("count run --spread 4 --bankroll 200 --sit-out-below 0 --json").json
    assert (narrow["flat_ev"], {row["bet"] for row in narrow["table"]} >= {0, 4}) == (
        first["flat_ev"],
        True,
    )
    assert narrow["risk_of_ruin"] == pytest.approx(
        np.exp(-2 * narrow["win_rate"] * 200 / narrow["sd"] ** 2)
    )


@pytest.mark.usefixtures("rough_training")
def test_the_number_of_workers_changes_nothing():
    runs = (
        holecard.train(observe="count", rounds="5k", test_rounds="600k", workers=n) for n in (1, 2)
    )
    assert next(runs).price == next(runs).price


@pytest.mark.usefixtures("rough_training")
def test_ctrl_c_keeps_a_counter_that_is_partly_learned():
    stops = []

    def stop(done, total):
        if done > 10**5 and not stops:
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


def ungraded(algo, observe, rounds, seed=0, rules=None):
    training = plan_training(rules or Rules(), algo, observe, rounds, seed, {"test_rounds": 100})
    return train_counter(
        training.loop(), training.counting, training.describe(), 1, no_progress, False
    )


@pytest.mark.parametrize(
    ("algo", "rounds", "fewest"),
    [("model", 500, 0), ("model", 3000, 20), ("q-learning", 20_000, 0), ("q-learning", 10**6, 1)],
)
@pytest.mark.usefixtures("small_pilot")
def test_no_index_is_backwards(algo, rounds, fewest):
    indices = ungraded(algo, "count", rounds).player.indices
    rich, poor = (
        solution_of(Rules(), tuple(Rules().shoe - 3 * way * np.sign(SYSTEMS["hi-lo"]) * DECK // 4))
        for way in (1, -1)
    )
    gained = rich.q - poor.q
    for row, upcard, _, above, below in indices.plays:
        on_row = gained[ROW[: len(gained)] == ROWS.index(row), upcard - 1]
        assert np.nanmean(on_row[:, above] - on_row[:, below]) > 0
    assert len(indices.rows()) >= fewest and not indices.worths


@pytest.mark.usefixtures("small_pilot")
def test_learned_effects_of_removal_differ_as_much_as_their_errors_say():
    effects, errors = np.stack([ungraded("model", "shoe", 50_000, n).effects for n in range(3)], 1)
    assert 0.6 < np.sqrt(np.mean(effects.var(axis=0, ddof=1) / (errors**2).mean(axis=0))) < 1.5


class Bettor(QLearning):
    def before_deal(self, shoes):
        return 0.01 * (shoes[:, 0] - 4.5), np.ones(len(shoes))


@pytest.mark.usefixtures("rough_training")
def test_a_learner_that_knows_its_edge_plays_every_round_and_bets_by_it():
    training = plan_training(Rules(), Bettor, "count", 300_000, 0, {})
    assert training.loop().budget == 300_000
    ramp = ungraded(Bettor, "count", 300_000).ramp
    assert sorted(ramp)[:2] == [-64, 5] and max(ramp.values()) == 12


@pytest.mark.parametrize("method", ["before_deal", "resampled"])
@pytest.mark.usefixtures("rough_training")
def test_a_wrong_answer_to_an_optional_method_is_named(method):
    with pytest.raises(InputError, match=method):
        ungraded(type("Wrong", (QLearning,), {method: lambda *_: 0.0}), "count", 1000)


@pytest.mark.usefixtures("rough_training")
def test_a_total_that_takes_three_cards_of_this_deck_is_played_as_it_was_learned():
    no_fours = Rules(decks=2, deck=(4, 4, 4, 0, 4, 4, 4, 4, 4, 16))
    run = ungraded("model", "count", 20_000, rules=no_fours)
    assert chart_of(run.strategy, no_fours).cells[Row("soft", 15)][-5:] == ("H",) * 5


KO = {"observe": "count", "system": "ko", "rounds": "20k", "test_rounds": 1000, "spread": 100}


@pytest.fixture(scope="module")
def ko():
    return holecard.train(**KO)


def test_a_learned_counter_starts_its_count_where_it_is_told(ko):
    shifted = holecard.train(**KO, initial_count=-10)
    assert shifted.ends == (ko.ends[0] + 10, ko.ends[1] + 10)
    assert sorted(shifted.ramp)[1] == pytest.approx(sorted(ko.ramp)[1] + 10, abs=1)


def test_a_learned_ramp_has_few_steps_at_a_wide_spread(ko):
    assert 3 < len(ko.ramp) <= 12


def test_a_learned_counters_card_has_six_bet_sizes_and_is_priced_with_them(ko):
    card = holecard.indices(ko)
    assert len(card.ramp) <= 6 < len(ko.ramp) and card.measured.ramp == card.ramp
    assert f"has {len(ko.ramp)} bet sizes" in card._repr_html_()
