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
def kinds(result):
    return [finding.kind for finding in result.findings]

assert kinds(first_check)[0] == "hand" and second_check.ok
assert kinds(first)[0] == "terminal-bootstrap" and (first.step_size, first.discount) == (0.1, 0.9)
assert 0.07 < first.regret < 0.13 and first.planned_regret < 0.012
assert kinds(second)[0] == "step-size" and "discount" not in kinds(second)
assert kinds(third) == ["budget"] and abs(third.regret - third.planned_regret) < 0.003
assert not last.findings and 0 < last.regret < 0.001
assert round(last.score.optimal_ev, 3) == -0.047
assert holecard.score(holecard.values(game, discount=0.9).greedy, game).regret < 1e-12
"""
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    cells = outputs(notebook)
    assert "Exact regret against rounds" in cells[-2][-1].data["text/html"]
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell)
