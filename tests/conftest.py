import gc
import json
import os
from typing import NamedTuple

import pytest

# Test processes already fill the cores, and idle threads spin. Libraries read these on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

gc.set_threshold(100_000)  # Numba, JAX and Matplotlib leave it millions of objects to scan.


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def blank_plots(request, monkeypatch):
    """Skip Matplotlib's slow rasterising, except in tests that are marked `plots`."""
    if request.node.get_closest_marker("plots"):
        return

    def save_blank(figure, file, **options):
        from matplotlib.image import imsave

        imsave(file, [[0]], format="png")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_blank)


@pytest.fixture
def cli(capsys):
    from holecard.cli import run

    def call(line, *more):
        status = run([*line.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return call
