"""Saving any result, and loading it again."""

from pathlib import Path
from typing import Any

from holecard.counting.run import CountRun
from holecard.counting.saved import count_request, load_count, write_count
from holecard.runs.folder import Folder, read_manifest
from holecard.support.checks import checked
from holecard.support.errors import InputError
from holecard.training.run import Run
from holecard.training.saved import load_run, write_run


@checked
def save(run: Any, folder: Path, force: bool = False) -> Path:
    """Write a run folder, with its report, for what `train` or `count` gave."""
    if isinstance(run, Run):
        write_run(run, Folder(folder, "train", run.training.describe(), force))
    elif isinstance(run, CountRun):
        write_count(run, Folder(folder, "count", count_request(run.request, run.betting), force))
    else:
        raise InputError("Only what holecard.train or holecard.count gave can be saved.")
    return folder


@checked
def load(folder: Path) -> Run | CountRun:
    """The run that a folder holds."""
    kind = read_manifest(folder)["kind"]
    if kind not in ("train", "count"):
        raise InputError(f"{folder} holds no run. Name a folder made by train or count.")
    return load_run(folder) if kind == "train" else load_count(folder)
