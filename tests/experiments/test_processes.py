import importlib
import os
from contextlib import closing

import pytest

import holecard
from holecard.experiments.attempt import attempt
from holecard.experiments.processes import Processes
from holecard.experiments.request import training_for
from tests.helpers import ROOT

UCB = ROOT / "examples" / "ucb.py"


def training(algo):
    return training_for(holecard.Rules(), algo, "total", 50, 0, {})


def test_another_process_runs_the_same_code_or_none(tmp_path, monkeypatch, capfd):
    (tmp_path / "imported_ucb.py").write_text(UCB.read_text())
    monkeypatch.syspath_prepend(tmp_path)
    imported = importlib.import_module("imported_ucb").UCB

    class Talker(imported):
        def start(self):
            print("in", os.getpid())
            super().start()

    class Crasher(imported):
        def start(self):
            os._exit(7)

    with closing(Processes()) as processes:
        here = attempt(training(imported))[-1].figure
        for algo in (f"{UCB}:UCB", Talker):
            assert processes.attempt(training(algo))[-1].figure == pytest.approx(here)
        assert capfd.readouterr() == ("", f"in {processes.started[0].pid}\n")
        with monkeypatch.context() as patch:
            patch.setattr(imported, "c", 2.0)  # The file, which the other process reads, has 1.
            assert processes.attempt(training(imported)) is None
        assert processes.attempt(training(Crasher)) == "Its process ended with status 7."
