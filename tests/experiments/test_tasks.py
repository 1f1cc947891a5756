"""The tasks are frozen, and the results that ship with them are what the code gives."""

import runpy
from dataclasses import replace

import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard._util.parallel import no_progress
from holecard.experiments.experiment import short_digest
from holecard.experiments.plan import plan_benchmark
from holecard.experiments.run import learning_curve
from holecard.experiments.tasks import TASKS, baselines, read_tasks
from holecard.learners.registry import LEARNERS
from tests.helpers import ROOT

# If one of these fails, papers can no longer be compared. Undo the change, or add a new version.
# A new rule changes the digests: give the tasks its old value, and see that the values stay.
PINNED = {
    "classic-v1": ("560d38ddc6c22365", [-0.0431131054]),
    "casino-v1": ("41c360f1a05e15ce", [-0.0033026804]),
    "one-deck-v1": ("6d8bee0d23fc262c", [-8.73473e-05]),
    "spanish-v1": ("4e9653fb4c93947e", [-0.003641751]),
    "odd-v1": (
        "d6ebc3a3b0a2680b",
        [-0.006521217, 0.0587178175, 0.6563534559, 0.0497433459, 0.3064869052, 0.0732544457],
    ),
    "count-v1": ("5eb8088c51f5e92e", [-0.0033026804]),
    "shoe-v1": ("92fb563d74a594de", [-0.0033026804]),
}


@pytest.mark.parametrize("name", TASKS)
def test_a_task_never_changes(name):
    task, (digest, optimal) = TASKS[name], PINNED[name]
    definition = {key: value for key, value in task.describe().items() if key != "about"}
    assert short_digest(definition) == digest
    assert [holecard.solve(game).optimal_ev for game in task.games] == pytest.approx(
        optimal, abs=1e-9
    )


def test_no_default_is_left_to_decide_a_rule():
    assert TASKS["casino-v1"].games[0].model_fields_set == set(holecard.Rules.model_fields)


def test_no_one_chart_does_well_in_the_odd_games():
    solutions = [holecard.solve(game) for game in TASKS["odd-v1"].games]
    charts = [holecard.solve().basic, *(solution.basic for solution in solutions)]
    regrets = np.array([[s.optimal_ev - s.ev(chart) for s in solutions] for chart in charts])
    assert regrets[0].min() > 0.07 and regrets.mean(axis=1).min() > 0.17
    assert np.sort(regrets[1:], axis=1)[:, 1].min() > 0.03  # Each suits only its own game.


def test_names_are_forgiven_their_case_order_and_only_version():
    tasks = read_tasks(["Casino-V1,ONE_DECK", "classic-v1", "casino"])
    assert [task.name for task in tasks] == ["classic-v1", "casino-v1", "one-deck-v1"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("casino-v2", "Use .*casino-v1.*, or install"),
        ("poker", "There is no task 'poker'. Use classic-v1, "),
        ("ucb.py:UCB", "Name learners before --tasks"),
        ("", "no task"),
    ],
)
def test_other_names_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        read_tasks(name)


@pytest.mark.parametrize("name", TASKS)
def test_the_built_in_results_are_whole(name):
    task, records = TASKS[name], baselines(name)
    assert task.counting or list(records) == list(LEARNERS)
    for record in records.values():
        assert (len(record.by_seed), record.rounds[-1]) == (task.seeds, task.rounds)
        assert record.made_by["source"]


def made_again(name, algo, seed):
    games = plan_benchmark([algo], name, None)[0].values()
    curves = [learning_curve(replace(game, seed=seed), no_progress) for game in games]
    return np.mean(curves, axis=0)[:, -1]


@pytest.mark.parametrize(
    ("name", "algo", "seed"),
    [
        ("classic-v1", "monte-carlo", 0),
        ("casino-v1", "q-learning", 3),
        ("one-deck-v1", "sarsa", 9),
        ("spanish-v1", "expected-sarsa", 5),
        ("odd-v1", "double-q", 1),
    ],
)
def test_a_tabular_learner_gives_its_built_in_result_again(name, algo, seed):
    """If not, run benchmarks/built_in.py."""
    again, record = made_again(name, algo, seed), baselines(name)[algo]
    assert again == pytest.approx(record.by_seed[seed], rel=1e-3)
    assert again[-1] == pytest.approx(record.finals[seed], rel=1e-9)


@pytest.mark.parametrize(
    ("name", "algo"), [("casino-v1", "model"), ("casino-v1", "ppo"), ("count-v1", "model")]
)
def test_another_learner_ends_among_its_built_in_seeds(name, algo):
    """Another processor or JAX may round otherwise, and the run is then like that of a new seed."""
    if algo not in baselines(name):
        pytest.skip("It has no built-in result.")
    finals = baselines(name)[algo].finals
    assert abs(made_again(name, algo, 0)[-1] - np.median(finals)) <= 1.5 * np.ptp(finals)


def test_the_manual_has_the_built_in_results():
    table = runpy.run_path(str(ROOT / "benchmarks" / "built_in.py"))["manual_table"]()
    assert table in (ROOT / "docs" / "benchmark.md").read_text(encoding="utf-8")


def test_the_citation_has_this_version():
    assert f"\nversion: {holecard.__version__}\n" in (ROOT / "CITATION.cff").read_text()
