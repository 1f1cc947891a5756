import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.simulation.simulator import JOB_ROUNDS, session_winnings
from tests.helpers import random_strategy, unusual_rules


@pytest.mark.parametrize("seed", range(24))
def test_actual_winnings_agree_with_the_solver(seed):
    """Control variates assume a fair shuffle, so this test does without them."""
    rules = unusual_rules(seed, penetration=0)
    strategy = random_strategy(seed, seed % 3 == 0, rules)
    means = session_winnings(strategy, rules, seed, 200, 5000) / 5000
    assert abs(means.mean() - holecard.score(strategy, rules).ev) < 3.7 * means.std() / 200**0.5


RULES = [
    *({"decks": decks} for decks in (1, 16, "inf")),
    *({"surrender": kind} for kind in ("none", "early", "early-ten")),
    *({"surrender": kind, "peek": False} for kind in ("late", "early", "early-ten")),
    *({"natural": kind} for kind in ("ordinary", "sab", "bonus")),
    *({"double_on": totals} for totals in ("9-11", "10-11", "none")),
    *({"max_hands": hands} for hands in (1, 2, 3)),
    *({"stand_on_21": when} for when in ("after-hit", "never")),
    *({"dealer_stands_on": total} for total in (14, 19)),
    *({name: True} for name in ("hit_soft_17", "resplit_aces", "hit_split_aces")),
    *({name: True} for name in ("double_after_hit", "double_rescue", "dealer_22_pushes")),
    {"double_after_split": False},
    {"blackjack_pays": 1.2},
    {"charlie": 5},
    {"player_21_wins": True},
    {"preset": "spanish-21"},
    {"deck": [6, 0, 3, 4, 5, 2, 4, 4, 7, 9]},
]


@pytest.mark.parametrize("changes", RULES, ids=str)
def test_engine_and_solver_agree_within_a_hundredth_of_a_point(changes):
    rules = {"decks": 6, "penetration": 0} | changes
    played = holecard.simulate(
        "optimal", rules, rounds=JOB_ROUNDS * (8 if rules["decks"] == 1 else 1)
    )
    assert abs(played.ev - holecard.solve(rules).optimal_ev) < 3.7 * played.se < 1e-4


def test_resplits_agree_where_card_removal_is_strongest():
    rules = Rules(decks=1, penetration=0, resplit_aces=True, hit_split_aces=True)
    fond = holecard.solve(rules).basic.probabilities + np.array([1e-9, 0, 0, 0, 3])
    strategy = holecard.Strategy.weighted(fond)
    played = holecard.simulate(strategy, rules, rounds=8 * JOB_ROUNDS)
    assert abs(played.ev - holecard.score(strategy, rules).ev) < 3.7 * played.se < 2e-4


def test_the_cut_card_effect_matches_an_independent_simulator():
    run = holecard.simulate("basic", rounds="4M")
    assert abs(run.ev + 0.00357) < 3 * np.hypot(run.se, 0.00003)
    assert run.sd == pytest.approx(1.14, abs=0.005) and run.sd / run.se > (200 * run.rounds) ** 0.5


def test_the_number_of_workers_changes_nothing():
    one, three, other = (
        holecard.simulate("basic", rounds=3 * JOB_ROUNDS + 5, seed=s, workers=w)
        for s, w in ((1, 1), (1, 3), (2, 3))
    )
    assert (one.ev, one.se, one.rounds) == (three.ev, three.se, 3 * JOB_ROUNDS + 5)
    assert one.ev != other.ev


def test_ctrl_c_keeps_the_rounds_played():
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.simulate("basic", rounds="1e12", progress=stop)
    assert stopped.value.run.rounds == JOB_ROUNDS
