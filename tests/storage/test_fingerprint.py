import os
import subprocess
import sys

import pytest

from holecard._util import version
from holecard.learners.registry import LEARNERS, learner_class
from holecard.storage.fingerprint import code_digest

CELL = """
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


def digest(cell):
    notebook = {"__name__": "__main__"}
    exec(cell, notebook)
    return code_digest(notebook["Mine"])


@pytest.mark.parametrize("part", ["0.1", '"b"', "11", *map(str, range(13, 22))])
def test_every_edit_that_the_class_can_reach_is_noticed(part):
    assert digest(CELL.replace(part, "99")) not in (digest(CELL), None)


def test_other_edits_are_not():
    assert digest("# A comment\n" + CELL.replace("12", "99")) == digest(CELL) is not None


def test_another_process_gives_the_same_digest():
    script = (
        f"{CELL}\nfrom holecard.storage.fingerprint import code_digest\nprint(code_digest(Mine))"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        shown = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert shown.strip() == digest(CELL)


@pytest.mark.parametrize(
    "line", ["lock = threading.Lock()", "def f(self): eval('1')", "def f(self): import unheard_of"]
)
def test_code_that_cannot_be_known(line):
    assert digest(f"{CELL}    {line}") is None


def test_a_helper_module_counts_as_it_was_imported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    cell = "import mine\nclass Mine:\n    def f(self): return mine.RATE"
    (tmp_path / "mine.py").write_text("RATE = 1")
    before = digest(cell)
    (tmp_path / "mine.py").write_text("RATE = 2")
    assert digest(cell) == before
    del sys.modules["mine"]
    assert digest(cell) not in (before, None)
    del sys.modules["mine"]


@pytest.mark.parametrize("name", LEARNERS)
def test_our_own_learners_are_known(name):
    assert code_digest(learner_class(name))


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
