"""A user's own learner, from a class or from a file."""

import inspect
import shutil
from importlib import import_module

import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.experiments.training import CounterOptions
from tests.helpers import ROOT

UCB = f"{ROOT}/examples/ucb.py:UCB"


class Stander(holecard.Learner):
    patience: int = 1
    mood: str = "calm"

    def act(self, seen):
        return 0

    def learn(self, step):
        pass

    def values(self, seen):
        return [self.patience, 0, 0, 0, 0]


def test_the_example_is_short_and_learns():
    assert len((ROOT / "examples" / "ucb.py").read_text().splitlines()) <= 30
    run = holecard.train(algo=UCB, rounds=30_000, c=0.5)
    assert run.regret < 0.1 < run.curve[0].regret
    assert (run.training.settings, run.track) == ({"c": 0.5}, "model-free")


@pytest.mark.torch
@pytest.mark.parametrize(
    ("options", "most"), [({}, 0.01), ({"observe": "shoe", "test_rounds": "100k"}, 0.02)]
)
def test_the_pytorch_example_learns(options, most):
    run = holecard.train(algo=f"{ROOT}/examples/torch_q.py:TorchQ", **options)
    assert holecard.score(run).regret < most


def test_settings_work_wherever_a_learner_is_named(cli, tmp_path):
    (tmp_path / "lab").mkdir()
    shutil.copy(ROOT / "examples" / "ucb.py", tmp_path / "lab")
    (tmp_path / "lab" / "sweep.toml").write_text('[[learner]]\nalgo = "ucb.py:UCB"\nc = [0.1, 9]')
    trained = [
        np.mean([holecard.train(algo=UCB, rounds=500, seed=s, c=c).regret for s in (0, 1)])
        for c in (0.1, 9)
    ]
    assert trained[0] != trained[1]
    for learners in ("lab/sweep.toml", "lab/ucb.py:UCB:c=0.1 lab/ucb.py:UCB:c=9"):
        results = cli(f"compare {learners} --rounds 500 --seeds 2 --json").json["results"]
        assert [row["regret"] for row in results] == pytest.approx(trained)
        assert [row["track"] for row in results] == ["model-free"] * 2
    alone = cli("train --algo lab/ucb.py:UCB:c=9 --rounds 500 --out run --json").json
    assert alone["regret"] == holecard.train(algo=UCB, rounds=500, c=9).regret
    shutil.rmtree(tmp_path / "lab")
    assert holecard.load("run").training.settings == {"c": 9}


def test_an_edited_file_is_read_again(tmp_path):
    text, regrets = (ROOT / "examples" / "ucb.py").read_text(), set()
    for sign in "+-":
        (tmp_path / "ucb.py").write_text(
            text.replace("step.reward + next_value", f"{sign}step.reward")
        )
        regrets.add(holecard.compare(["ucb.py:UCB"], rounds=300, seeds=2).results[0].regret)
    assert len(regrets) == 2


def test_a_page_says_what_the_learner_was_given(cli, tmp_path):
    for algo, words in (("model", "knows the rules"), ("sarsa", "is model-free")):
        assert words in cli(f"train --algo {algo} --rounds 100 --out {algo}").out
        assert words in (tmp_path / algo / "report.html").read_text()
    shown = cli("compare model sarsa --rounds 100 --seeds 2 --out both").out
    for text in (
        shown,
        *((tmp_path / "both" / f).read_text() for f in ("report.html", "results.csv")),
    ):
        assert "knows-rules" in text and "model-free" in text


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"act": lambda self, seen: 4}, "chose action 4 where the legal ones are"),
        ({"act": lambda self, seen: -1}, "chose action -1"),
        ({"act": lambda self, seen: None}, "returned None"),
        ({"act": lambda self, seen: 0.5}, "a whole number"),
        ({"values": lambda self, seen: [np.nan] * 5}, "NaN"),
        ({"values": lambda self, seen: [0, 1]}, "five plain numbers"),
        ({"__annotations__": {"seed": int}, "seed": 1}, "Rename it"),
        ({"__init__": lambda self, states: None}, "with no arguments"),
        ({"observes": ("shoe",)}, "cannot observe total"),
    ],
)
def test_a_learner_that_breaks_the_interface(members, message):
    with pytest.raises(InputError, match=message):
        holecard.train(algo=type("Broken", (Stander,), members), rounds=200)


class BatchStander(holecard.BatchLearner):
    def start(self):
        self.batch_ends.clear()

    def act(self, seen):
        return np.zeros(len(seen.state), int)

    def learn(self, steps):
        self.batch_ends.append(self.played)

    def values(self, seen):
        return np.zeros(seen.legal.shape)


def with_setting(name, default, base=Stander):
    members = {"__annotations__": {name: type(default)}, name: default, "batch_ends": []}
    return type("Mine", (base,), members)


@pytest.mark.parametrize(("settings", "size"), [({}, 5), ({"batch_size": 7}, 7)])
def test_a_batch_size_setting_is_the_number_of_rounds_in_a_batch(settings, size):
    kind = with_setting("batch_size", 5, BatchStander)
    holecard.train("gymnasium", kind, 1000, **settings)
    assert np.diff(kind.batch_ends).max() == size


def test_a_batch_size_that_is_not_a_number():
    with pytest.raises(InputError, match="batch_size is 'large'"):
        holecard.train("gymnasium", with_setting("batch_size", "large", BatchStander), 10)


def names_that_holecard_uses():
    parameters = inspect.signature(holecard.train).parameters.values()
    keywords = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
    methods = [name for name, _ in inspect.getmembers(holecard.Learner, inspect.isroutine)]
    return [
        *keywords,
        *CounterOptions.model_fields,
        *(name for name in methods if not name.startswith("_")),
        *("states", "rng", "budget", "played", "game"),
    ]


@pytest.mark.parametrize("name", names_that_holecard_uses())
def test_a_setting_that_collides_with_holecards_names_is_refused(name):
    with pytest.raises(InputError, match=f"named {name},.*Rename it"):
        holecard.train("gymnasium", with_setting(name, 0.5), 10)


@pytest.mark.filterwarnings("error")
def test_a_setting_may_have_any_other_name():
    """These are the names that pydantic, the command line or a wrapper of `train` might claim."""
    names = "batch_size json copy schema model_config model_fields self args kwargs options kind"
    settings, received = dict.fromkeys(names.split(), 2), {}

    class Mine(Stander):
        def start(self):
            received.update({name: getattr(self, name) for name in settings})

    members = {"__annotations__": dict.fromkeys(settings, int), **dict.fromkeys(settings, 1)}
    holecard.train("gymnasium", type("Mine", (Mine,), members), 10, **settings)
    assert received == settings


def test_a_table_stored_over_a_method_is_refused():
    class Mine(Stander):
        def start(self):
            self.values = np.zeros((len(self.states), 5))

    with pytest.raises(InputError, match="attribute named values"):
        holecard.train("gymnasium", Mine, 10)


def test_a_learner_may_reuse_the_name_states():
    class Mine(Stander):
        def start(self):
            self.states = []

        def act(self, seen):
            return seen.best([0, 0, 0, 0, 1])

    assert holecard.train("gymnasium", Mine, 10).rounds == 10


@pytest.mark.parametrize(
    "path", ["holecard.learners.Game", "holecard.learners.Cards", "holecard.envs.table_env"]
)
def test_the_import_paths_of_the_manual(path):
    module, name = path.rsplit(".", 1)
    assert getattr(import_module(module), name).__doc__


def test_a_learner_cannot_spoil_later_runs():
    class Vandal(Stander):
        def start(self):
            self.states.rows[:] = 0

    with pytest.raises(ValueError, match="read-only"):
        holecard.train(algo=Vandal, rounds=10)


@pytest.mark.parametrize(
    ("algo", "message"),
    [
        ("none.py:UCB", "no file none.py"),
        ("ucb.py", "It has UCB"),
        ("ucb.py:Ucb", "It has UCB"),
        ("ucb.py:np", "not a subclass"),
        ("ucb.py:UCB:d=1", "It takes c"),
        ("ucb.py:UCB:c=high", "c cannot be 'high'"),
        ("ucb.py:UCB:c=nan", "c cannot be 'nan'"),
        ("ucb.py:UCB:c=1,c=2", "each setting once"),
        ("broken.py:UCB", "ZeroDivisionError: division by zero (line 2"),
        ("old.py:Old", "lacks act"),
    ],
)
def test_a_file_that_cannot_be_used(cli, tmp_path, algo, message):
    shutil.copy(ROOT / "examples" / "ucb.py", tmp_path)
    (tmp_path / "broken.py").write_text("\n1 / 0")
    (tmp_path / "old.py").write_text(
        "import holecard\nclass Old(holecard.Learner): learn = values = 0"
    )
    for command in ("train --algo", "compare"):
        refused = cli(f"{command} {algo}")
        assert refused.status == 2 and message in refused.err


def test_the_manuals_learner_is_the_example():
    _, code = (ROOT / "examples" / "ucb.py").read_text().split('"""\n\n', 1)
    assert code in (ROOT / "docs" / "your-learner.md").read_text()


@pytest.mark.parametrize(
    ("algo", "observe"),
    [
        (UCB, "count"),
        ("sarsa", "count"),
        ("neural-sarsa", "count"),
        ("dqn", "shoe"),
    ],
)
def test_any_learner_can_count(algo, observe):
    run = holecard.train(algo=algo, observe=observe, rounds=20_001, test_rounds="200k", out="run")
    assert -0.2 < run.flat_ev < 0 and holecard.load("run").price == run.price


def test_counters_are_ranked_by_score(cli):
    line = "compare q-learning model --observe count --decks 1 --rounds 100k --test-rounds 100k"
    best, other = cli(f"{line} --seeds 3 --out both --json").json["results"]
    assert (best["algo"], best["track"], other["track"]) == ("model", "knows-rules", "model-free")
    assert best["high"] > best["score"] > best["low"] > 0 and best["score"] > other["score"]
    assert [row._asdict() for row in holecard.load("both").results] == [best, other]
    assert "Compare them apart" in cli("compare sarsa model:observe=shoe").err
