import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import holecard
from holecard import InputError
from holecard.experiments.plan import plan_benchmark
from holecard.experiments.tasks import TASKS, baselines
from holecard.learners.registry import LEARNERS
from holecard.learners.tabular import QLearning
from tests.helpers import ROOT, read_csv

UCB = f"{ROOT}/examples/ucb.py:UCB"


@pytest.fixture(scope="module")
def one_task(tmp_path_factory):
    """One real task, with its own budget and seeds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", lambda *_, **__: None)
        return holecard.benchmark("sarsa:name=θ≥1", "casino-v1", out=tmp_path_factory.mktemp("one"))


@pytest.fixture
def small(monkeypatch):
    shrink_tasks(monkeypatch)


def shrink_tasks(monkeypatch):
    """Shrink the tasks to a few rounds and games, and draw nothing."""
    monkeypatch.setattr("holecard.Benchmark._figure", lambda *_: Figure())
    monkeypatch.setattr("holecard.experiments.run._warm_up", lambda _: None)
    for name, task in TASKS.items():
        counting = task.counting and task.counting | {"test_rounds": 20_000}
        rounds = 20_000 if counting else 50
        shrunk = task._replace(rounds=rounds, games=task.games[:2], counting=counting)
        monkeypatch.setitem(TASKS, name, shrunk)


def trials(folder):
    return {path.name: path.read_bytes() for path in folder.glob("trials/*.json")}


@pytest.mark.plots
def test_the_page_and_the_files_for_a_paper(cli, tmp_path):
    name = "=<b>50%_$x$"
    shown = cli(f"benchmark sarsa:name={name} --tasks CLASSIC-v1 --seeds 3 --out b --json").json
    (row,), built_in = shown["results"], {row["algo"]: row for row in shown["built_in"]}
    assert list(row)[:6] == ["task", "algo", "track", "regret", "low", "high"]
    assert row == pytest.approx(built_in["sarsa"] | {"algo": name})  # So both had three seeds.
    assert built_in["model"]["track"] == "knows-rules" and not shown["standard"]

    folder = tmp_path / "b"
    page, latex = ((folder / file).read_text("utf-8") for file in ("report.html", "table.tex"))
    assert "not the standard result" in page and "&lt;b&gt;50%" in page and "<b>" not in page
    assert (
        r"\textbf{=\textless{}b\textgreater{}50\%\_\$x\$}" in latex and "not the standard" in latex
    )
    table = {line["algo"]: line for line in read_csv(folder / "table.csv")}
    assert float(table[f"'{name}"]["regret"]) == row["regret"] and len(table) == len(LEARNERS) + 1
    pdf = (folder / "classic-v1.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_latex_takes_any_name(one_task, monkeypatch):
    assert (one_task.folder / "table.tex").read_bytes().isascii()
    shrink_tasks(monkeypatch)
    escaped = {
        "[a]--\\{ε}\n": r"{[}a]-{}-\textbackslash{}\{$\epsilon$\} ",
        "θ≥Δ": r"$\theta$$\geq$$\Delta$",
        "Pérez µ²": r"P\'{e}rez $\mu$2",
        "我": "U+6211",
    }
    result = holecard.benchmark([{"algo": "sarsa", "name": name} for name in escaped], "classic", 2)
    table = (result.folder / "table.tex").read_text("ascii")
    assert all(rf"\textbf{{{latex}}}" in table for latex in escaped.values())


def test_the_standard_result_needs_every_task_without_counting_and_their_seeds(
    one_task, monkeypatch
):
    assert not one_task.standard
    shrink_tasks(monkeypatch)
    required = [name for name, task in TASKS.items() if not task.counting]
    for name in required:
        monkeypatch.setitem(TASKS, name, TASKS["classic-v1"]._replace(name=name, seeds=2))
    one, whole, longer = (
        holecard.benchmark("sarsa:name=θ≥1", tasks, seeds, out="b")
        for tasks, seeds in (("classic-v1", None), (required, None), (required, 3))
    )
    assert (one.standard, whole.standard, longer.standard) == (False, True, False)
    assert "it lacks casino-v1, one-deck-v1, spanish-v1, odd-v1" in one._repr_html_()
    assert "it has 3 seeds in place of 2" in longer._repr_html_()
    assert (longer.folder / "table.tex").read_bytes().isascii()


def test_only_a_counting_task_is_said_to_have_a_cut_card(one_task, monkeypatch):
    assert "% dealt" not in (one_task.folder / "report.html").read_text(encoding="utf-8")
    shrink_tasks(monkeypatch)
    assert "% dealt" not in holecard.benchmark("sarsa", "casino-v1", 2)._repr_html_()
    assert "75% dealt" in holecard.benchmark("sarsa", "count-v1", 2)._repr_html_()


def test_a_set_gives_the_mean_of_its_games_and_a_counter_a_score(small):
    odd, count = holecard.benchmark("sarsa", ["count-v1", "odd-v1"], 2).results
    regrets = [
        [holecard.train(game, "sarsa", 50, seed).regret for game in TASKS["odd-v1"].games]
        for seed in range(2)
    ]
    assert odd.regret == pytest.approx(np.mean(regrets)) and odd.low < odd.regret < odd.high
    compared = holecard.compare("sarsa", None, 20_000, 2, observe="count", test_rounds=20_000)
    assert count.score == compared.results[0].score


def test_with_more_seeds_learners_are_set_side_by_side_on_those_that_all_have(small):
    result = holecard.benchmark("sarsa:discount=0.5", "classic-v1", 11)
    ours = result.records["classic-v1"]["sarsa:discount=0.5"].finals
    standings = {row["algo"]: float(row["regret"]) for row in read_csv(result.folder / "table.csv")}
    assert result.results[0].regret == pytest.approx(stats.trim_mean(ours, 0.25))
    assert standings["sarsa:discount=0.5"] == pytest.approx(stats.trim_mean(ours[:10], 0.25))
    assert standings["dqn"] == stats.trim_mean(baselines("classic-v1")["dqn"].finals, 0.25)


@pytest.mark.parametrize(
    "setting", ["rounds=1M", "observe=shoe", "spread=50", "test-rounds=100", "seed=3", "system=zen"]
)
def test_a_setting_cannot_change_a_task(setting):
    with pytest.raises(InputError, match="A task fixes"):
        holecard.benchmark(f"sarsa:{setting}", "count-v1")


def test_a_learner_cannot_hide_a_built_in_one():
    with pytest.raises(InputError, match="another name"):
        holecard.benchmark("sarsa:name=dqn")


def test_counting_is_left_out_only_for_plain_python_and_unless_it_is_named():
    assert plan_benchmark([UCB, "sarsa", "model"], None, None)[1]["skipped"] == [
        ("count-v1", UCB, "left out"),
        ("shoe-v1", UCB, "cannot observe"),
        ("shoe-v1", "sarsa", "cannot observe"),
    ]
    assert len(plan_benchmark([UCB], "count-v1", None)[0]) == 1


def test_what_was_not_run_is_said(cli, small, monkeypatch):
    few = {name: TASKS[name] for name in ("classic-v1", "count-v1", "shoe-v1")}
    monkeypatch.setattr("holecard.experiments.tasks.TASKS", few)
    shown = cli(f"benchmark {UCB} --seeds 2")
    assert shown.status == 0 and "not given shoe-v1. Its `observes`" in shown.out
    assert "--tasks all" in shown.out
    nothing = cli(f"benchmark {UCB} --tasks shoe-v1 --json").json
    assert nothing["results"] == [] and nothing["skipped"][0]["reason"] == "cannot observe"


@pytest.mark.parametrize(
    "line",
    [
        "train --algo loud.py:Loud --rules gymnasium --rounds 50",
        "compare loud.py:Loud --rules gymnasium --rounds 50 --seeds 2 --workers 1",
        "benchmark loud.py:Loud --tasks classic --seeds 2 --workers 1",
    ],
)
def test_what_a_learner_prints_stays_out_of_the_json(cli, small, tmp_path, line):
    (tmp_path / "loud.py").write_text(
        "from holecard.learners.tabular import QLearning\n"
        "print('loading')\nclass Loud(QLearning): pass"
    )
    shown = cli(f"{line} --json")
    assert shown.json["out"] and "loading" in shown.err


def test_the_tasks_are_listed(cli):
    listed = cli("benchmark --list").out
    assert all(name in listed for name in TASKS)


def test_a_learner_that_fails_on_one_seed_gets_no_figure(small):
    class Picky(QLearning):
        def start(self):
            if self.seed == 1:
                raise SystemExit("not this one")
            super().start()

    result = holecard.benchmark([Picky, "sarsa"], "classic-v1", 3)
    assert [row.algo for row in result.results] == ["sarsa"]
    assert [failure[:4] for failure in result.failures] == [("classic-v1", 1, "Picky", 1)]
    assert "not this one" in (result.folder / "report.html").read_text("utf-8")
    assert holecard.load(result.folder).failures == result.failures


def test_it_carries_on_and_grows_but_takes_no_other_folder(cli, small, tmp_path):
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as caught:
        holecard.benchmark("sarsa", "classic casino", 2, workers=1, out="b", progress=stop)
    assert "Stopped after 3 of 4 runs" in caught.value.run._repr_html_()
    stopped, before = holecard.load("b"), trials(tmp_path / "b")
    assert stopped.interrupted and [row.task for row in stopped.results] == ["classic-v1"]
    line = "benchmark sarsa model --tasks classic --tasks casino --seeds 2 --out b --json"
    assert len(cli(line).json["results"]) == 4
    assert len(before) == 3 and before.items() < trials(tmp_path / "b").items()
    assert holecard.benchmark("sarsa", "classic", 2, out="b").folder.name != "b"
    assert "holds a different" in cli("benchmark double-q --out b").err


def test_it_is_loaded_among_the_built_in_results_that_it_had(small, monkeypatch, tmp_path):
    result = holecard.benchmark("sarsa", "classic-v1", 2)
    monkeypatch.setattr("holecard.experiments.tasks.BASELINES", tmp_path)
    again = holecard.load(holecard.save(holecard.load(result.folder), "copy"))
    assert (again.results, again.built_in) == (result.results, result.built_in)
    assert len(again.built_in) == len(LEARNERS)

    alone = holecard.benchmark("sarsa", "classic-v1", 2)
    assert "no built-in results" in (alone.folder / "report.html").read_text("utf-8")
    manifest = json.loads((tmp_path / "copy" / "run.json").read_text())
    del manifest["request"]["tasks"][0]["rounds"]
    (tmp_path / "copy" / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="damaged"):
        holecard.load("copy")
