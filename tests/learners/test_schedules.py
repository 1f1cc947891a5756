"""Default settings follow the length of a run, and explicit ones do not."""

import pytest

from holecard import Rules
from holecard.learners.loop import TrainingLoop
from holecard.learners.schedules import ByBudget
from holecard.learners.tabular import DoubleQ, Sarsa


def test_a_default_is_interpolated_between_short_and_long_runs():
    values = map(ByBudget(4, 1).at, (1, 200_000, (200_000 * 10**7) ** 0.5, 10**7, 10**12))
    assert [*values] == pytest.approx([4, 4, 2, 1, 1])


@pytest.mark.parametrize(
    ("kind", "observe", "budget", "visits"),
    [
        (Sarsa, "total", 200_000, 3),
        (Sarsa, "total", 10**7, 50),
        (Sarsa, "count", 10**7, 3),
        (DoubleQ, "count", 200_000, 1000),
    ],
)
def test_how_soon_exploration_falls(kind, observe, budget, visits):
    learner = TrainingLoop(kind, {}, Rules(), observe, budget, 0).learner
    assert learner.packed["epsilon_visits"] == visits


def test_explicit_settings_give_the_same_run_whatever_the_budget():
    settings, tables = {"step_size": 0.1, "exploration": 0.1}, []
    for budget in (10_000, 10**8):
        loop = TrainingLoop(Sarsa, settings, Rules(), "total", budget, 0)
        loop.play(2000)
        tables.append(loop.values())
    assert (tables[0] == tables[1]).all() and tables[0].any()
