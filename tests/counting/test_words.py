import re

import numpy as np
import pytest

import holecard
from holecard.counting import words
from holecard.counting.bets.betting import Betting
from holecard.counting.bets.price import price_of
from holecard.counting.figures import HORIZON, PATHS, bankroll_paths
from holecard.counting.page import count_page
from tests.counting.test_price import sums_in
from tests.helpers import DATA


def hi_lo(**betting):
    return price_of(sums_in("hilo_with_indices.csv"), Betting(**betting))


@pytest.mark.parametrize("betting", [{}, {"bankroll": 100}, {"spread": 1, "bankroll": 200}])
def test_the_chance_of_being_behind_is_that_of_the_picture(betting):
    price = hi_lo(**betting)
    behind = np.mean(bankroll_paths(price)[-1] < price.bankroll)
    error = np.sqrt(behind * (1 - behind) / PATHS)
    assert price.prospects().chance_of_losing(0, HORIZON) == pytest.approx(behind, abs=3 * error)
    assert price.prospects().chance_of_losing(0, 10**10) == pytest.approx(price.risk_of_ruin)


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
    assert words.ruin(hi_lo(**betting).prospects()) == risk


def test_a_short_losing_run_is_no_proof_that_there_is_no_edge():
    runs = (holecard.count(rounds=100, seed=seed) for seed in range(20))
    run = next(run for run in runs if run.win_rate < 0)
    assert run.win_rate < 0 < run.price.interval[1].win_rate
    assert "could be luck" in words.count_verdict(run)
    assert "never bets" in words.count_verdict(run.reprice(sit_out_below=63))


@pytest.mark.parametrize("name", ["count", "shoe"])
def test_sentences_are_spaced(name):
    page = count_page(holecard.load(DATA / "saved" / name))
    prose = " ".join(re.findall(r"<p[ >].*?</p>", page, re.DOTALL))
    assert "other shoes" in prose and not re.search(r"\w\.[A-Z]", prose)
