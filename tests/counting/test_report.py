import re

import numpy as np
import pytest

import holecard
from holecard.counting.betting import Betting
from holecard.counting.pricing import price_of
from holecard.counting.run import count_verdict, format_ruin
from holecard.counting.sections import HORIZON, PATHS, bankroll_paths
from holecard.report.html import render_page
from tests.counting.test_pricing import sums_in
from tests.helpers import DATA


def hi_lo(**betting):
    return price_of(sums_in("hilo_with_indices.csv"), Betting(**betting))


@pytest.mark.parametrize("betting", [{}, {"bankroll": 100}, {"spread": 1, "bankroll": 200}])
def test_the_probability_of_being_behind_matches_the_simulated_bankrolls(betting):
    price = hi_lo(**betting)
    behind = np.mean(bankroll_paths(price)[-1] < price.bankroll)
    error = np.sqrt(behind * (1 - behind) / PATHS)
    assert price.prospects().probability_of_losing(0, HORIZON) == pytest.approx(
        behind, abs=3 * error
    )
    assert price.prospects().probability_of_losing(0, 10**10) == pytest.approx(price.risk_of_ruin)


@pytest.mark.parametrize(
    ("betting", "risk"),
    [
        ({"bankroll": 3000}, "0.061%"),
        ({"bankroll": 1e9}, "<0.001%"),
        ({"bankroll": 0.01}, ">99.9%"),
        ({"spread": 1}, "100.0%"),
        ({"sit_out_below": 50}, "none"),
    ],
)
def test_only_certain_ruin_looks_certain(betting, risk):
    assert format_ruin(hi_lo(**betting).prospects()) == risk


def test_a_short_losing_run_is_no_proof_that_there_is_no_edge():
    runs = (holecard.count(rounds=100, seed=seed) for seed in range(20))
    run = next(run for run in runs if run.win_rate < 0)
    assert run.win_rate < 0 < run.price.interval[1].win_rate
    assert "could be luck" in count_verdict(run).text
    assert "never bets" in count_verdict(run.reprice(sit_out_below=63)).text


@pytest.mark.parametrize("name", ["count", "shoe"])
def test_sentences_are_spaced(name):
    page = render_page(holecard.load(DATA / "saved" / name).report())
    prose = " ".join(re.findall(r"<(?:p|dd)[ >].*?</(?:p|dd)>", page, re.DOTALL))
    assert "other shoes" in prose and not re.search(r"\w\.[A-Z]", prose)


@pytest.fixture(scope="module")
def run():
    return holecard.count(rounds="300k")


@pytest.mark.parametrize(
    ("bets", "tone"),
    [
        ({"bankroll": 2000}, "good"),
        ({"bankroll": 900}, "warning"),
        ({"spread": 1}, "bad"),
        ({"bankroll": 50}, "bad"),
        ({"sit_out_below": 63}, "neutral"),
    ],
)
def test_the_tone_of_the_verdict_follows_the_result(run, bets, tone):
    html = run.reprice(**bets)._repr_html_()
    assert re.findall(r'class="verdict ?(\w*)"', html)[0] == tone


def test_a_risk_that_is_not_met_is_not_claimed(run, cli):
    holecard.save(run.reprice(min_bet=25, bankroll=50_000, risk="5%"), "run")
    assert "sized for a risk of at most 5%" in cli("count run").out
    poorer = cli("count run --bankroll 5000").out
    assert "sized for" not in poorer and "No ramp within the limits" in poorer


@pytest.mark.plots
def test_the_figures_are_named(run):
    assert list(run.figures()) == ["bankroll", "by_count"]


@pytest.mark.plots
def test_a_ranking_and_learned_tags_are_plotted():
    assert list(holecard.rank(systems=["ko"], rounds=100, bankroll=50).figures()) == ["per_hour"]
    assert "tags" in holecard.load(DATA / "saved" / "shoe").figures()
