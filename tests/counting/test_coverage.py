"""Each 95% interval must hold the truth about the ramp that is shown."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.counting.betting import Betting
from holecard.counting.pricing import Prospects, candidate_bets, fold_tails, moments, price_of
from holecard.game.count import LOWEST, System
from holecard.simulation.accumulators import RunningSums
from holecard.simulation.result import Z95
from holecard.simulation.simulator import job_runner

USELESS = "0,1,-1,0,1,-1,0,1,-1,0"


@cache
def long_run(system):
    return holecard.count(system=system, rounds="10M", seed=1000).sample.adjusted_sums


def truth_about(price, sums):
    (bets,) = candidate_bets(Betting(ramp=price.ramp), sums)
    mean, variance = moments(sums, bets)
    return mean, Prospects(mean, variance**0.5, price.bankroll)


def covered(price, sums):
    win_rate, truth = truth_about(price, sums)
    worse, better = price.interval
    rounds, totals, _ = fold_tails(sums, price.ends).T
    edges = totals / np.maximum(rounds, 1)
    return {
        "win rate": [abs(price.win_rate - win_rate) <= Z95 * price.win_rate_se],
        "score": [(worse.score or 0) <= (truth.score or 0) <= (better.score or 0)],
        "n0": [(better.n0 or np.inf) <= (truth.n0 or np.inf) <= (worse.n0 or np.inf)],
        "ruin": [better.risk_of_ruin <= truth.risk_of_ruin <= worse.risk_of_ruin],
        "flat": [abs(price.flat_ev - totals.sum() / rounds.sum()) <= Z95 * price.flat_ev_se],
        "rows": [abs(r.ev - edges[r.true_count - LOWEST]) <= Z95 * r.se for r in price.table],
    }


@pytest.mark.parametrize(
    ("system", "rounds", "betting"),
    [
        *((system, rounds, {}) for system in ("hi-lo", USELESS) for rounds in (100, 20_000)),
        ("hi-lo", 1000, {"sit_out_below": 3, "spread": 100}),
    ],
)
def test_intervals_cover(system, rounds, betting):
    rules, hits = Rules(), defaultdict(list)
    dealer = job_runner(holecard.solve().basic, rules, 0, system=System(tags=system))
    pilots = [holecard.count(system=system, rounds=100, seed=seed).pilot for seed in range(3)]
    for job in range(300):
        price = price_of(RunningSums(dealer(job, rounds)), Betting(**betting), pilots[job % 3])
        for name, inside in covered(price, long_run(system)).items():
            hits[name] += inside
    shares = {name: np.mean(inside) for name, inside in hits.items()}
    assert min(shares.values()) > 0.915, shares
    assert max(shares["win rate"], shares["flat"], shares["rows"]) < 0.985, shares


def test_useless_tags_do_not_beat_the_house(cli):
    shown = cli(f"count --system {USELESS} --rounds 100k --seed 7").out
    assert "no edge" in shown and "beats the house" not in shown


def test_the_ramp_is_independent_of_the_rounds_that_price_it():
    short, longer = (holecard.count(rounds=rounds) for rounds in (100, "200k"))
    assert short.ramp == longer.ramp
    assert short.reprice(spread=5).ramp == longer.reprice(spread=5).ramp != short.ramp
    assert not np.array_equal(
        holecard.count(rounds=short.pilot_rounds).sample.sums, short.pilot.sums
    )
    assert truth_about(short.price, long_run("hi-lo"))[1].score > 18
