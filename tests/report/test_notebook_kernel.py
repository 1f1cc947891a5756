"""Notebooks, run by a real kernel."""

import re

import nbformat
from nbclient import NotebookClient

from tests.helpers import ROOT

SLOW_LEARNER = """
import time
import numpy as np
import holecard

class Slow(holecard.Learner):
    def act(self, seen):
        return 0

    def learn(self, step):
        time.sleep(0.002)

    def values(self, seen):
        return np.zeros(5)
"""


def outputs(notebook):
    """For each cell of code."""
    NotebookClient(notebook, timeout=600).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_long_work_shows_progress_unless_told_otherwise():
    sources = [
        SLOW_LEARNER,
        "run = holecard.train('gymnasium', Slow, 600)",
        "run = holecard.train('gymnasium', Slow, 10, progress=lambda done, total: None)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    _, bar, silent = outputs(notebook)
    assert {output.name for output in bar} == {"stdout"}
    assert re.search(r"Training: 100% .* so far", "".join(output.text for output in bar))
    assert not silent


def test_the_tutorial_shows_what_it_says():
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    claims = """
regret = pd.DataFrame(regrets)
assert 0.01 < score.regret < 2 * margin and round(score.optimal_ev, 3) == -0.043
assert (regret.loc["step size 0.1"] > 1).all()
assert regret.mean(axis=1).is_monotonic_decreasing
closest, *_, widest = gaps.groupby(size, observed=True)["wrong"].mean()
assert closest > 0.4 and widest < 0.02
assert 0.15 < results.ewm(alpha=0.1, adjust=False).mean().std() < 0.25
"""
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    _, (page,), *rest = outputs(notebook)
    assert "Exact regret against rounds" in page.data["text/html"]
    assert not any(output.get("name") == "stderr" for cell in rest for output in cell)
