import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.counting.read_indices import WELL_KNOWN, read_indices
from holecard.game.count import SYSTEMS, System
from holecard.simulation import simulate as module
from holecard.simulation.simulate import JOB, dealer_for
from holecard.simulation.tally import Tally, add
from tests.helpers import random_rules, random_strategy, unusual_rules


@pytest.mark.parametrize("seed", range(24))
def test_the_engine_agrees_with_the_solver(seed):
    rules = unusual_rules(seed, penetration=0)
    strategy = random_strategy(seed, seed % 3 == 0, rules)
    played = holecard.simulate(strategy, rules, rounds=2 * JOB, seed=seed)
    assert abs(played.ev - holecard.score(strategy, rules).ev) < 3.7 * played.se


def test_resplits_agree_where_card_removal_is_strongest():
    rules = Rules(decks=1, penetration=0, resplit_aces=True, hit_split_aces=True)
    strategy = holecard.Strategy.weighted(
        holecard.solve(rules).basic.probabilities + np.array([1e-9, 0, 0, 0, 3])
    )
    played = holecard.simulate(strategy, rules, rounds=20 * JOB)
    assert abs(played.ev - holecard.score(strategy, rules).ev) < 3.7 * played.se


@pytest.mark.parametrize("seed", range(30))
def test_the_fast_path_plays_the_same_cards_to_the_same_result(seed, monkeypatch):
    rules = random_rules(seed)
    strategy = random_strategy(seed, True) if seed % 6 == 0 else holecard.solve(rules).optimal
    options = {}
    if seed % 2 and not rules.infinite:
        system = System(
            tags=list(SYSTEMS)[seed % 7],
            rounding=("floor", "truncate", "round")[seed % 3],
            deck_estimate=("exact", "half", "whole")[seed // 3 % 3],
        )
        options = {"system": system, "indices": read_indices(WELL_KNOWN)}
    plain = dealer_for(strategy, rules, seed, fast=False, **options)(0, 50_001)
    monkeypatch.delattr(module, "play_rounds")  # So that falling back on it fails.
    fast = dealer_for(strategy, rules, seed, fast=True, **options)(0, 50_001)
    assert plain[:, 0].sum() == 50_001
    np.testing.assert_allclose(fast, plain, rtol=0, atol=1e-6)


def test_large_runs_take_the_fast_path(monkeypatch):
    monkeypatch.setattr(module, "play_rounds", None)
    assert holecard.simulate("basic", rounds=10**6).rounds == 10**6


def test_the_number_of_workers_changes_nothing():
    one, three, other = (
        holecard.simulate("basic", rounds=3 * JOB + 5, seed=s, workers=w)
        for s, w in ((1, 1), (1, 3), (2, 3))
    )
    assert (one.ev, one.se, one.rounds) == (three.ev, three.se, 3 * JOB + 5)
    assert one.ev != other.ev


def test_tallies_still_count_single_rounds_at_1e12():
    sums = np.array([[1e12, -3e9, 1.3e12]])
    add(sums, 0, 1.5)
    assert Tally(*sums[0]) == (10**12 + 1, -3e9 + 1.5, 1.3e12 + 2.25)


def test_ctrl_c_keeps_the_rounds_played():
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.simulate("basic", rounds="1e12", progress=stop)
    assert stopped.value.run.rounds == JOB
