"""The aggregate over the benchmark's tasks, against rliable's values and the definitions."""

import json
import shutil

import numpy as np
import pytest
from scipy import stats

import holecard
from holecard.experiments.aggregate import pooled_interquartile_mean, probability_of_improvement
from holecard.experiments.tasks import REFERENCE_REGRETS, TASKS, baselines
from holecard.learners.tabular import QLearning
from tests.experiments.test_benchmark import shrink_tasks
from tests.helpers import DATA, read_csv


def results(seed, scale):
    """Skewed results with ties, [task, run], which differ between tasks."""
    rng = np.random.default_rng(seed)
    return (scale * rng.lognormal(np.linspace(-1, 1, 5)[:, None], 0.5, (5, 10))).round(1)


def test_the_values_and_intervals_are_those_of_rliable():
    """The figures are from rliable 1.2.0's `get_interval_estimates`, on the same results."""
    ours, theirs = results(0, 1), results(1, 1.3)
    iqm, improvement = pooled_interquartile_mean(ours), probability_of_improvement(ours, theirs)
    assert (iqm.value, improvement.value) == pytest.approx((1.0615385, 0.633))
    assert iqm[1:] == pytest.approx((0.9308, 1.2269), abs=0.01)
    assert improvement[1:] == pytest.approx((0.523, 0.735), abs=0.01)


def test_the_bootstrap_resamples_within_each_task():
    constant = np.arange(5.0)[:, None].repeat(10, axis=1)
    assert pooled_interquartile_mean(constant) == (2, 2, 2)
    assert probability_of_improvement(constant, constant[::-1]) == (0.5, 0.5, 0.5)


def test_each_task_without_counting_has_a_reference():
    assert [*REFERENCE_REGRETS] == [name for name, task in TASKS.items() if not task.counting]


def test_the_rows_follow_from_the_seeds(cli, monkeypatch, tmp_path):
    shrink_tasks(monkeypatch)
    shown = cli("benchmark sarsa:name=Ours --tasks classic casino count --seeds 3 --out b --json")
    tasks, (ours, *built_in) = ["classic-v1", "casino-v1"], shown.json["aggregate"]
    assert (ours["algo"], ours["tasks"], ours["seeds"]) == ("Ours", tasks, 3)
    assert {row["algo"] for row in built_in if row["built_in"]} == baselines("casino-v1").keys()
    assert "too narrow" in shown.json["notes"][-1]

    loaded = holecard.load("b")
    finals = {task: loaded.records[task]["Ours"].finals for task in tasks}
    relative = [finals[task] / REFERENCE_REGRETS[task] for task in tasks]
    assert ours["iqm"] == pytest.approx(stats.trim_mean(relative, 0.25, axis=None))
    assert ours["low"] < ours["iqm"] < ours["high"]
    assert {one["over"]: one["probability"] for one in ours["probability_of_improvement"]} == {
        row["algo"]: 0
        for row in built_in  # Fifty rounds lose to 200,000.
    }
    assert [row.as_json() for row in loaded.aggregate] == shown.json["aggregate"]
    assert float(read_csv(tmp_path / "b" / "aggregate.csv")[0]["iqm"]) == ours["iqm"]
    assert len(read_csv(tmp_path / "b" / "improvement.csv")) == len(built_in)
    assert "& aggregate & classic-v1" in (tmp_path / "b" / "table.tex").read_text("ascii")
    assert "Relative regret over classic-v1, casino-v1" in loaded._repr_html_()


def test_a_learner_that_lacks_a_task_has_no_row(monkeypatch):
    class ByTotal(QLearning):
        observes = ("total",)

    shrink_tasks(monkeypatch)
    result = holecard.benchmark([ByTotal, "sarsa"], "classic one-deck", 2)
    assert [row.algo for row in result.aggregate if not row.built_in] == ["sarsa"]
    assert "ByTotal has no aggregate" in result._repr_html_()


def test_an_older_folder_gets_an_aggregate_from_the_baselines_that_it_holds(tmp_path):
    folder = shutil.copytree(DATA / "format2" / "benchmark", tmp_path / "old")
    saved = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    regrets = {row["algo"]: row["regret"] for row in saved["built_in"] + saved["results"]}
    found = {row.algo: row.iqm * 0.00137 for row in holecard.load(folder).aggregate}
    assert found == pytest.approx(regrets)
