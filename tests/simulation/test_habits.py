import math
from fractions import Fraction

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.game.count import COUNTS, ZERO, System
from holecard.game.shoe import open_round, shuffle
from holecard.game.table import act, begin, deal, new_tables
from holecard.simulation.accumulators import (
    ADJUSTED,
    ROUNDS,
    ROUNDS_DEALT,
    RunningSums,
    total_weights,
)
from holecard.simulation.habits import Habits
from holecard.simulation.result import Z95
from holecard.simulation.simulator import PILOT_JOB, job_runner
from holecard.strategy.index_plays import Indices

RULES, HI_LO, HI_OPT_2 = Rules(decks=2), System(), System(tags="hi-opt-2")
RAMP = np.clip(2 * COUNTS, 1, 12)


def runner(rules=RULES, system=HI_LO, **habits):
    basic, insuring = holecard.solve(rules).basic, Indices(insurance=3)
    return job_runner(basic, rules, 0, system=system, indices=insuring, habits=Habits(**habits))


def true_count(seen, side_count=None):
    """Hi-Opt II, as a counter works it out."""
    unseen = 104 - len(seen)
    running = sum(int(HI_OPT_2.tags[card - 1]) for card in seen)
    if side_count:
        running += 2 * (8 - seen.count(1) - Fraction(unseen, 13))
    return math.floor(running * Fraction(52, unseen))


def step_by_step(habits, rounds):
    """The count and the winnings of each round played."""
    table, played, dealt = new_tables(RULES, 0, 0, seats=habits.spots)[0], [], 0
    shoe, actions = table["shoe"], holecard.solve(RULES).basic.actions
    while dealt < rounds:
        open_round(shoe)
        count = true_count(shoe["cards"][: shoe["top"]].tolist(), habits.side_count)
        if habits.fresh_shoe_below is not None and count < habits.fresh_shoe_below:
            shuffle(shoe)
            dealt += habits.walk
            continue
        if shoe["top"] == 0:
            seated = habits.enter_at is None
        if habits.enter_at is not None and count >= habits.enter_at:
            seated = True
        if habits.leave_below is not None and count < habits.leave_below:
            seated = False
        deal(table)
        *seen, hole = shoe["cards"][: shoe["top"]].tolist()
        insured = table["upcard"] == 1 and true_count(seen) >= 3
        begin(table)
        while not table["over"]:
            act(table, actions[table["situation"], table["upcard"] - 1])
        hands = table["spots"]["reward"].reshape(7, -1)
        won = sum(hands[seat, :held].sum() for seat, held in enumerate(table["held"]))
        if seated:
            played.append((count, won + insured * habits.spots * (1 if hole == 10 else -0.5)))
        dealt += 1
    return played


@pytest.mark.parametrize(
    "habits",
    [
        {"spots": 3, "side_count": "aces"},
        {"enter_at": 3},
        {"leave_below": -2, "spots": 2},
        {"enter_at": 3, "leave_below": 1, "side_count": "aces"},
        {"fresh_shoe_below": -1, "walk": 0},
        {"fresh_shoe_below": -4, "enter_at": 2, "leave_below": 0, "side_count": "aces"},
    ],
)
def test_the_accumulator_holds_the_rounds_that_such_a_counter_plays(habits):
    sums, outcomes = np.zeros((2, len(COUNTS), 3))
    for count, won in step_by_step(Habits(**habits), 600):
        sums[count + ZERO] += 1, won, won**2
        outcomes[count + ZERO] += won > 0, won == 0, won < 0
    running = RunningSums(runner(system=HI_OPT_2, **habits)(0, 600))
    assert np.array_equal(running.sums, sums) and np.array_equal(running.outcomes, outcomes)
    assert running.dealt == ROUNDS_DEALT @ running.totals == 600 and running.rounds > 50


def test_spots_have_the_published_variance_and_covariance():
    rules = Rules(resplit_aces=True)
    for spots in (1, 2, 3):
        variance = (
            RunningSums(runner(rules, System(tags=(0,) * 10), spots=spots)(0, 10**6)).rewards.sd
            ** 2
        )
        assert variance == pytest.approx(1.303 * spots + 0.479 * spots * (spots - 1), rel=0.006)


def test_entering_and_leaving_at_one_count_is_sitting_out_below_it():
    always, some = (
        RunningSums(runner(**h)(0, 10**5)) for h in ({}, {"enter_at": 1, "leave_below": 1})
    )
    sitting_out = always.drift_adjusted(total_weights(ADJUSTED, RAMP * (COUNTS >= 1)))
    assert some.mean(
        some.drift_adjusted(total_weights(ADJUSTED, RAMP)), ROUNDS_DEALT, some
    ) == pytest.approx(always.mean(sitting_out, total_weights(ROUNDS, 1), always), rel=1e-9)


@pytest.mark.parametrize(
    "habits",
    [
        {"enter_at": 2, "leave_below": 0, "spots": 2},
        {"leave_below": -1},
        {"fresh_shoe_below": -1, "walk": 20},
    ],
)
def test_intervals_per_round_dealt_cover(habits):
    play = runner(**habits)
    pilot, long = RunningSums(play(PILOT_JOB, 2**17)), RunningSums(play(PILOT_JOB + 1, 10**6))
    truth = long.mean(total_weights(ADJUSTED, RAMP), ROUNDS_DEALT, long).value
    won = pilot.drift_adjusted(total_weights(ADJUSTED, RAMP))
    means, errors = np.transpose(
        [RunningSums(play(job, 2000)).mean(won, ROUNDS_DEALT, pilot) for job in range(300)]
    )
    assert 0.915 < np.mean(abs(means - truth) < Z95 * errors) < 0.985
    assert means.std() == pytest.approx(errors.mean(), rel=0.12)


@pytest.mark.parametrize(
    ("habits", "table", "cause"),
    [
        ({"spots": 4}, {}, "spots cannot be 4"),
        ({"spots": 3}, {"others": 5}, "--others 4 at most"),
        ({"enter_at": 1, "leave_below": 2}, {}, "no higher than --enter-at"),
        ({"enter_at": 1.5}, {}, "enter_at cannot be 1.5"),
        ({"leave_below": 1}, {}, "fresh shoe counts 0.*--enter-at as well"),
        ({"fresh_shoe_below": 1, "enter_at": 2}, {}, "fresh shoe counts 0"),
        ({"fresh_shoe_below": -1}, {"system": System(tags="ko")}, "fresh shoe counts -4"),
        ({"walk": 3}, {}, "Give --fresh-shoe-below too"),
        ({"side_count": "fives"}, {}, "side_count cannot be 'fives'"),
        ({"side_count": "aces"}, {}, "already counts aces like tens"),
        ({"side_count": "aces"}, {"rules": Rules(deck=[0, *[4] * 8, 16])}, "no aces"),
        ({"spots": 2, "enter_at": 1}, {"tracks_cards": True}, "Leave out --spots, --enter-at"),
    ],
)
def test_refusals(habits, table, cause):
    with pytest.raises(InputError, match=cause):
        Habits(**habits).check(**{"rules": RULES, "system": HI_LO} | table)


def test_words_are_understood():
    assert Habits(enter_at="None", side_count="none") == Habits()
    assert Habits(spots="2", side_count="Aces") == Habits(spots=2, side_count="aces")
