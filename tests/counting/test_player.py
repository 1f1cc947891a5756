import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard._util.parallel import no_progress
from holecard.counting.betting import Betting
from holecard.counting.player import CountingPlayer, measure
from holecard.counting.pricing import price_of
from holecard.game.count import System
from holecard.simulation.habits import Habits
from holecard.simulation.simulator import JOB_ROUNDS
from holecard.storage.manifest import as_npz
from tests.helpers import DATA


def measured(rounds, progress=no_progress, earlier=None, system="hi-lo", **habits):
    player = CountingPlayer(holecard.solve().basic, System(tags=system), habits=Habits(**habits))
    return measure(player, Rules(), 0, rounds, 0, None, progress, earlier)


def test_a_side_count_of_aces_raises_the_score_of_hi_opt_2():
    runs = (measured(4 * JOB_ROUNDS, system="hi-opt-2", side_count=side) for side in (None, "aces"))
    plain, with_aces = (price_of(run.sample, Betting(), run.pilot) for run in runs)
    assert with_aces.interval[0].score > plain.interval[1].score


def test_a_stopped_run_carries_on_from_the_rounds_dealt():
    def stop(done, total):
        raise KeyboardInterrupt

    rounds, habits = JOB_ROUNDS + 1000, {"enter_at": 1, "fresh_shoe_below": -1}
    stopped = measured(rounds, stop, **habits)
    assert stopped.interrupted and stopped.sample.rounds < stopped.sample.dealt == JOB_ROUNDS
    resumed, unbroken = measured(rounds, earlier=stopped, **habits), measured(rounds, **habits)
    assert np.array_equal(resumed.sample.accumulator, unbroken.sample.accumulator)
    assert resumed.sample.dealt == rounds


@pytest.mark.parametrize(
    ("rounds", "enter_at", "message"), [(10**12, 60, "524,288 rounds"), (100, 12, "or more rounds")]
)
def test_a_run_in_which_nothing_is_played_is_refused(rounds, enter_at, message):
    with pytest.raises(InputError, match=message):
        measured(rounds, enter_at=enter_at)


def with_short_accumulators(strategy, **arrays):
    """They have no total of rounds watched, and no outcomes."""
    for name in ("books", "pilot"):
        sums, totals, products, shoes, _ = np.split(arrays[name], np.cumsum([384, 385, 385**2, 1]))
        arrays[name] = np.r_[sums, totals[:-1], products.reshape(385, 385)[:-1, :-1].ravel(), shoes]
    return as_npz(strategy, **arrays)


def test_the_older_short_accumulator_opens_with_its_figures_and_no_outcomes(monkeypatch):
    monkeypatch.setattr("holecard.counting.count.as_npz", with_short_accumulators)
    run = holecard.count(rounds=1000, out="run")
    short = holecard.load("run")
    assert (short.win_rate, short.win_rate_se) == (run.win_rate, run.win_rate_se)
    assert short.table == run.table and run.sample.outcomes.sum() == 1000
    assert short.sample.outcomes is None and (short.sample + run.sample).outcomes is None
    assert holecard.load(DATA / "saved" / "count").sample.outcomes is None
