import gc
import json
import os
import re
from typing import NamedTuple

import pytest

# Test processes already fill the cores, and idle BLAS threads spin. NumPy reads this on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

gc.set_threshold(100_000)  # Numba, JAX and Matplotlib leave it millions of objects to walk.

ABOUT_PICTURES = re.compile("page|picture|notebook|published|README")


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
def blank_pictures(request, monkeypatch):
    """Rendering is most of the cost of saving, so only tests with such a name pay it."""
    if ABOUT_PICTURES.search(request.node.nodeid):
        return

    def save_blank(figure, file, **options):
        from matplotlib.image import imsave

        imsave(file, [[0]], format="png")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_blank)
    if "luck" not in request.node.nodeid:  # One line of one picture takes a hundred exact scores.
        monkeypatch.setattr(
            "holecard.training.run._worth_of_mixes", lambda _, mixes: [0.0] * len(mixes)
        )


@pytest.fixture
def cli(capsys):
    from holecard.cli import run

    def call(line, *more):
        status = run([*line.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return call
