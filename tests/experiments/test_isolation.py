"""Runs share no state, wherever they are made, and only the same code's runs are reused."""

import _thread
import importlib
import json
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import numpy as np
import psutil
import pytest

import holecard
from holecard._util import version
from holecard.experiments.snapshot import Snapshot
from holecard.experiments.training import plan_training
from holecard.learners.registry import LEARNERS as BUILT_IN
from holecard.learners.tabular import QLearning
from tests.experiments.stateful import LEARNERS, NAMES, write_learners

SMALL = {"rules": "gymnasium", "rounds": 100, "seeds": 2}


@pytest.fixture(autouse=True)
def forget_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name, module in sys.modules.copy().items():
        if type(module) is ModuleType and str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.fixture
def in_processes(monkeypatch):
    """Send even short runs to worker processes."""
    monkeypatch.setattr("holecard.experiments.workers.MIN_PROCESS_ROUNDS", 0)


@pytest.fixture
def notebook(monkeypatch):
    """Return a function that runs a cell in a `__main__` without a file."""
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)

    def run_cell(text):
        exec(text, vars(main))
        return main

    return run_cell


def digest(algo, **settings):
    return Snapshot(plan_training(holecard.Rules(), algo, "total", 1, 0, settings)).digest


@pytest.mark.parametrize("workers", [1, 2])
def test_runs_share_no_state(workers, tmp_path, notebook, request):
    files = write_learners(tmp_path)
    expected = [holecard.train("gymnasium", files[0], 100, seed).regret for seed in (0, 1)]
    on_class = holecard.compare(files[1], **SMALL, workers=workers)
    assert [on_class.finals(algo).tolist() for algo in on_class.curves] == [expected]

    request.getfixturevalue("in_processes")
    modules = {"module": importlib.import_module("stateful_learners"), "cell": notebook(LEARNERS)}
    classes = [
        {"algo": getattr(module, name), "name": f"{place} {name}"}
        for place, module in modules.items()
        for name in NAMES
    ]
    comparison = holecard.compare([*files, *classes], **SMALL, workers=workers)
    assert comparison.failures == [] and expected[0] != expected[1]
    finals = {algo: comparison.finals(algo).tolist() for algo in comparison.curves}
    assert finals == dict.fromkeys(finals, expected) and len(finals) == 3 * len(NAMES)
    assert not any(module.OnClass.shared.any() for module in modules.values())


def test_the_callers_random_generators_are_left_alone(tmp_path):
    honest, *_ = write_learners(tmp_path)
    python, numpy = random.getstate(), np.random.get_state()[1].copy()
    holecard.compare(honest, **SMALL)
    assert random.getstate() == python and np.array_equal(np.random.get_state()[1], numpy)


def test_what_cannot_be_copied_is_shared_and_the_rest_is_not(tmp_path, in_processes):
    with (tmp_path / "log").open("w") as log:

        class Logging(QLearning):
            lock, runs = threading.Lock(), []

            def start(self):
                with self.lock:
                    self.runs.append(self.seed)
                    print(len(self.runs), file=log)
                super().start()

        comparison = holecard.compare(Logging, **SMALL, workers=2)
    assert (tmp_path / "log").read_text() == "1\n1\n"
    assert comparison.made_by["learners"] == {"Logging": None}


CRASHER = """
import os
import holecard

class Crasher(holecard.Learner):
    def start(self):
        assert os.getpid() != int(os.environ["TEST_PID"])
        print("started", flush=True)
        if self.seed == 1:
            os._exit(7)

    def act(self, seen):
        return 0

    def learn(self, step):
        pass

    def values(self, seen):
        return seen.legal * 1.0
"""


def test_a_crash_or_a_print_in_a_worker_harms_nothing_else(tmp_path, monkeypatch, capfd):
    existing = getattr(sys.modules.get("sitecustomize"), "__file__", None)  # It must still run.
    text = Path(existing).read_text() if existing else ""
    (tmp_path / "sitecustomize.py").write_text(f"{text}\nprint('hello', flush=True)")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    monkeypatch.setenv("TEST_PID", str(os.getpid()))
    Path("crasher.py").write_text(CRASHER)

    ctrl_c = threading.Timer(90, _thread.interrupt_main)
    ctrl_c.start()
    try:  # Runs of this length go to worker processes.
        comparison = holecard.compare("crasher.py:Crasher", "gymnasium", 50_000, 2, workers=2)
    except KeyboardInterrupt:
        pytest.fail("The workers hung.")
    finally:
        ctrl_c.cancel()
    assert [(seed, "crashed" in error) for _, seed, error in comparison.failures] == [(1, True)]
    printed = capfd.readouterr()
    assert "hello" in printed.out and "started" not in printed.out and "started" in printed.err


def test_short_runs_move_to_processes_once_they_have_taken_a_while(monkeypatch):
    class Slow(QLearning):
        def start(self):
            time.sleep(0.5)
            super().start()

    monkeypatch.setattr("holecard.experiments.workers.SERIAL_SECONDS", 0.5)
    monkeypatch.setattr("holecard.experiments.workers.WorkerProcesses.run", lambda *_: "sent")
    assert "sent" in [row.error for row in holecard.compare(Slow, **SMALL, workers=2).failures]


def test_a_built_in_constant_changed_in_memory_holds_for_every_run(monkeypatch, in_processes):
    class Mine(QLearning):
        pass

    before = holecard.compare(Mine, **SMALL, workers=1).results
    monkeypatch.setattr(QLearning, "discount", 0.0)
    monkeypatch.setattr(QLearning, "step_size", 1.0, raising=False)
    here, apart = (holecard.compare(Mine, **SMALL, workers=n, out=f"{n}").results for n in (1, 2))
    assert before != here == apart == holecard.compare(Mine, **SMALL, workers=1).results


def test_workers_end_with_a_killed_parent(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, pathlib, time\nfrom holecard.learners.tabular import QLearning\n"
        "class Slow(QLearning):\n    def start(self):\n"
        "        pathlib.Path(f'{os.getpid()}.pid').touch(); time.sleep(300)\n"
    )
    line = "compare slow.py:Slow --rules gymnasium --seeds 2 --workers 2"
    deadline = time.monotonic() + 180
    with subprocess.Popen([sys.executable, "-m", "holecard", *line.split()]) as parent:
        while not (started := [*tmp_path.glob("*.pid")]) and time.monotonic() < deadline:
            time.sleep(0.05)
        parent.kill()
    worker = psutil.Process(int(started[0].stem))
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_file_edited_during_an_experiment_changes_none_of_its_runs(tmp_path):
    honest, *_ = write_learners(tmp_path)

    def edit(done, total):
        (tmp_path / "stateful_helper.py").write_text("raise RuntimeError")

    assert holecard.compare(honest, **SMALL, progress=edit).failures == []


SCRIPT = """
import dataclasses, enum, functools, threading
import numba, numpy as np, holecard

RATE, TABLE, NAMES, UNUSED = 0.1, np.array([11]), {"a", "b", "c"}, 12

@dataclasses.dataclass
class Options:
    depth: int = 13

class Mode(enum.Enum):
    FAST = 14

OPTIONS = Options(15)

@functools.cache
def helper(x, scale=16):
    return helper(x - 1) if x else [RATE * scale for _ in NAMES]

@numba.njit
def compiled():
    return 17

class Base(holecard.Learner):
    width: int = 18
    act = learn = values = lambda self, seen: 0

    @property
    def size(self):
        return 19

    @functools.cached_property
    def once(self):
        import math
        return math.sqrt(20)

class Mine(Base):
    @staticmethod
    def step():
        return helper(21), compiled(), TABLE, OPTIONS, Mode.FAST, np.random.default_rng

    def start(self):
        super().start()
"""


@pytest.fixture
def script_digest(notebook, tmp_path):
    """Return a function that runs a script as `__main__`, and gives the digest of its `Mine`."""

    def run_script(text):
        (path := tmp_path / "script.py").write_text(text)
        main = notebook(f"__file__ = {str(path)!r}")
        return digest(notebook(compile(text, main.__file__, "exec")).Mine)

    return run_script


@pytest.mark.parametrize("part", ["0.1", '"b"', "11", *map(str, range(13, 22))])
def test_every_edit_that_a_class_can_reach_changes_its_digest(part, script_digest):
    assert script_digest(SCRIPT.replace(part, "99")) not in (script_digest(SCRIPT), None)


def test_other_edits_to_a_script_do_not(script_digest):
    edited = SCRIPT.replace("12", "99") + "seeds = 20"
    assert script_digest(edited) == script_digest(SCRIPT) is not None


def test_another_process_gives_the_same_digests(script_digest, tmp_path):
    files = write_learners(tmp_path)
    script = f"""{SCRIPT}
if "SHOW" in os.environ:
    runs = [holecard.train("gymnasium", algo, 1) for algo in ("model", {files[0]!r})]
    mine = holecard.compare(Mine, "gymnasium", 1, 2)
    print(json.dumps([one for run in (mine, *runs) for one in run.made_by["learners"].values()]))
""".replace("import numba,", "import json, os, numba,")
    expected = [script_digest(script), digest("model"), digest(files[0])]
    environment = os.environ | {"PYTHONHASHSEED": "1", "SHOW": ""}
    shown = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=environment)
    assert json.loads(shown) == expected and all(expected)


@pytest.mark.parametrize(
    "line",
    [
        "lock = threading.Lock()",
        "def f(self): eval('1')",
        "def f(self): import __main__",
        "from importlib import import_module",
    ],
)
def test_code_that_cannot_be_known_has_no_digest(line, script_digest):
    assert script_digest(f"{SCRIPT}    {line}") is None


CELL = """
from holecard.learners.tabular import QLearning
RATE = 0.1
class Mine(QLearning):
    def start(self):
        from lab import rates
        self.step_size = RATE * rates.SCALE
        super().start()
"""


def test_a_notebooks_class_resumes_until_anything_that_it_uses_changes(notebook, tmp_path):
    def timed_curve(cell, kernel):
        learner = notebook(compile(cell, f"/tmp/ipykernel_{kernel}/1.py", "exec")).Mine
        return holecard.compare(learner, **SMALL).curves["Mine"][0].tolist()

    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "rates.py").write_text("SCALE = 1")
    first = timed_curve(CELL, kernel=1)
    assert timed_curve(CELL, kernel=2) == first  # A run that is made again has other timings.
    assert timed_curve(CELL.replace("0.1", "0.2"), kernel=1) != first
    (tmp_path / "lab" / "rates.py").write_text("SCALE = 2")
    assert timed_curve(CELL, kernel=1) != first


def test_unknown_code_is_never_reused_and_the_report_says_so(notebook):
    learner = notebook(
        CELL.replace("from lab import rates", "rates = eval('self'); rates.SCALE = 1")
    ).Mine
    first, second = (holecard.compare(learner, **SMALL) for _ in range(2))
    assert not np.array_equal(first.curves["Mine"][0], second.curves["Mine"][0])  # The timings.
    assert "will not be reused" in second._repr_html_()


def test_a_files_digest_covers_what_it_imports_even_inside_a_function(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "rates.py").write_text("from . import deeper")
    (tmp_path / "mine.py").write_text(f"{SCRIPT}        import lab.rates")
    digests = []
    for text in ("RATE = 1", "RATE = 2", "RATE = 1"):
        (tmp_path / "lab" / "deeper.py").write_text(text)
        digests.append(digest("mine.py:Mine"))
    assert digests[0] == digests[2] != digests[1] and all(digests)


def test_an_imported_module_counts_as_it_is_in_memory(tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT)
    mine = importlib.import_module("mine")
    digests = [digest(mine.Mine)]
    (tmp_path / "mine.py").write_text(SCRIPT.replace("return 19", "return 99"))
    digests += digest(mine.Mine), digest(importlib.reload(mine).Mine)
    mine.RATE = 0.5
    digests.append(digest(mine.Mine))
    assert len(set(digests)) == 4 and all(digests)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_learners_are_known(name):
    assert digest(name)


def test_a_built_in_method_replaced_in_memory_is_unknown_code(monkeypatch):
    monkeypatch.setattr(QLearning, "start", lambda self: None)
    assert digest("q-learning") is None


def test_holecards_source_is_unknown_once_it_is_edited(tmp_path, monkeypatch):
    def imported():
        monkeypatch.setattr(version, "_AT_IMPORT", version._edit_times())
        return version.source_digest()

    monkeypatch.setattr(version, "PACKAGE", tmp_path)
    (tmp_path / "rule.py").write_text("STAND = 17")
    before = imported()
    (tmp_path / "rule.py").write_text("STAND = 18")
    os.utime(tmp_path / "rule.py", (0, 0))
    assert version.source_digest() is None
    assert imported() not in (before, None)
