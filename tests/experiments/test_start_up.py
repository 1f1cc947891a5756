import subprocess
import sys

SCRIPT = """
import sys
from holecard.cli import run
assert run(["train", "--rounds", "1000", "--json"]) == 0
print(*sys.modules, file=sys.stderr)
"""


def test_a_default_run_imports_nothing_that_only_other_commands_need():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    imported = set(output.stderr.split())
    assert "holecard.experiments.run" in imported, output.stderr
    slow = {"scipy.special", "scipy.sparse", "matplotlib.pyplot", "jax", "pandas"}
    own = {"agents.scoring", "counting.run", "experiments.comparison", "readers.reader"}
    assert imported & {*slow, *(f"holecard.{name}" for name in own)} == set()
