import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from holecard._util.compiled import PACKAGE, DirectKernel, kernel
from holecard.game.rng import random_bits

CALLEE = "from holecard._util.compiled import kernel\n@kernel\ndef rule():\n    return {}\n"
CALLER = """
from holecard._util.compiled import kernel
from holecard._util.callee import rule
@kernel
def play():
    return rule()
"""
RENAMED = """
import inspect
from numba.core import caching, dispatcher
exec(inspect.getsource(caching).replace("self._source_stamp", "self._stamp"), vars(caching))
dispatcher.FunctionCache = caching.FunctionCache
"""
SCRIPT = "from holecard._util.caller import play; print(play(), len(play.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    shutil.copytree(
        PACKAGE / "_util",
        tmp_path / "holecard" / "_util",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (tmp_path / "holecard" / "__init__.py").touch()
    (tmp_path / "holecard" / "_util" / "caller.py").write_text(CALLER)
    (tmp_path / "holecard" / "_util" / "callee.py").write_text(CALLEE.format(17))
    return tmp_path / "holecard" / "_util"


def result_and_cache_hits(script=SCRIPT, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, env=inherited | environment, text=True).split()


def test_a_change_in_another_file_recompiles_the_caller(package):
    assert result_and_cache_hits() == ["17", "0"]
    assert result_and_cache_hits() == ["17", "1"]
    (package / "callee.py").write_text(CALLEE.format(18))
    assert result_and_cache_hits() == ["18", "0"]


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME")
def test_a_package_that_cannot_be_written_to_still_works(package, tmp_path):
    (package / "__pycache__").touch()  # A file in the way stops even root.
    home = str(tmp_path / "home")
    assert result_and_cache_hits(XDG_CACHE_HOME=home) == ["17", "0"]
    assert result_and_cache_hits(XDG_CACHE_HOME=home) == ["17", "1"]
    assert result_and_cache_hits(XDG_CACHE_HOME=str(package / "__pycache__")) == ["17", "0"]


def test_a_numba_with_other_private_names_neither_breaks_nor_serves_stale_code(package, tmp_path):
    (tmp_path / "holecard" / "__init__.py").write_text(RENAMED)
    assert result_and_cache_hits() == ["17", "0"]
    (package / "callee.py").write_text(CALLEE.format(18))
    assert result_and_cache_hits() == ["18", "0"]


def test_an_untested_numba_gets_plain_njit_and_the_same_cache_checks(package, tmp_path):
    (package / "numba_tuning.py").write_text("raise ImportError")
    later = "import numba; numba.version_info = numba.version_info._replace(short=(9, 0))"
    (tmp_path / "holecard" / "__init__.py").write_text(later)
    assert result_and_cache_hits() == ["17", "0"]
    (package / "callee.py").write_text(CALLEE.format(18))
    assert result_and_cache_hits() == ["18", "0"]


def test_bounds_checks_reach_a_kernel_that_another_calls(package):
    callee = CALLEE.replace("rule()", "rule(array)").format("array[5]")
    (package / "callee.py").write_text(callee)
    (package / "caller.py").write_text(CALLER.replace("()", "(array)"))
    script = """
import numpy, pytest
from holecard._util.caller import play
print(pytest.raises(IndexError, play, numpy.zeros(5)).typename)
"""
    assert result_and_cache_hits(script, NUMBA_BOUNDSCHECK="1") == ["IndexError"]


def test_numbas_switch_for_debugging_leaves_a_kernel_uncompiled(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert kernel(result_and_cache_hits) is result_and_cache_hits


def add_to_first(array, amount):
    array[0] += amount
    return array[0]


@pytest.mark.parametrize("tuned", [True, False])
def test_a_direct_kernel_works_under_any_version_of_numba(tuned, monkeypatch):
    if not tuned:
        monkeypatch.setattr("holecard._util.compiled.TUNED_VERSIONS", ())
    direct, array = DirectKernel(add_to_first), np.zeros(1, int)
    assert [direct.call(array, amount) for amount in (2, 3)] == [2, 5]


def test_a_users_compiled_code_can_call_a_kernel_and_blas():
    @numba.njit
    def own(vector):
        return random_bits(np.uint64(1)), vector @ vector

    assert own(np.ones(3)) == (random_bits(np.uint64(1)), 3.0)
