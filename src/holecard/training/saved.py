"""A training run to files and back."""

from pathlib import Path
from typing import Any

import numpy as np

from holecard.exact.score import score_results, score_strategy
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS
from holecard.game.observations import Observe
from holecard.game.rules import Rules
from holecard.learners.base import Settings
from holecard.learners.registry import learner_class, name_of
from holecard.learners.states import states_of
from holecard.runs.arrays import ARRAYS, Files, as_npz, read_arrays, shaped, unpacking
from holecard.runs.folder import Folder
from holecard.runs.manifest import read_manifest
from holecard.runs.provenance import MadeBy, made_by
from holecard.simulation.tally import Tally
from holecard.strategy.chart import chart_of
from holecard.strategy.table import Strategy
from holecard.support.checks import Real, Rounds, Seed, check
from holecard.support.compiled import Array
from holecard.support.files import as_csv
from holecard.training.run import Point, Run, Training


def run_results(run: Run) -> dict[str, Any]:
    spent = {"rounds": run.rounds, "seconds": run.seconds, "interrupted": run.interrupted}
    return score_results(run.score) | spent


def q_csv(columns: list[str], rows: Array, values: Array, visits: Array, legal: Array) -> str:
    header = [*columns, *ACTIONS, *(f"visits_{action}" for action in ACTIONS)]
    known = np.where(legal, values, None)  # type: ignore[call-overload]
    return as_csv(header, np.hstack([rows, known, visits.astype(int)], dtype=object).tolist())


def pack_run(run: Run) -> tuple[dict[str, Any], Files]:
    states = states_of(run.rules, run.training.observe)
    files: Files = {
        ARRAYS: as_npz(run.strategy, states=states.rows, values=run.values, visits=run.visits),
        "chart.csv": chart_of(run.strategy, run.rules).to_csv(),
        "q.csv": q_csv(states.columns, states.rows, run.values, run.visits, states.legal),
    }
    return run_results(run) | {"curve": run.curve, "history": run.history}, files


def _unpack_run(saved: dict[str, Any], arrays: dict[str, Array]) -> Run:
    asked, strategy = saved["request"], Strategy(arrays["probabilities"])
    rules, observe = Rules(**asked["rules"]), check("observe", asked["observe"], Observe)
    budget, seed = check("rounds", asked["rounds"], Rounds), check("seed", asked["seed"], Seed)
    training = Training(
        rules, str(asked["algo"]), observe, budget, seed, Settings(**asked["settings"])
    )
    shape = states_of(rules, observe).legal.shape
    return Run(
        training,
        check("rounds", saved["rounds"], Rounds),
        check("seconds", saved["seconds"], Real),
        score_strategy(strategy, solution_of(rules)),
        strategy,
        check("curve", saved["curve"], list[Point]),
        check("history", saved["history"], list[Tally]),
        shaped(arrays, "values", shape, finite=False),
        shaped(arrays, "visits", shape),
        made_by=saved["made_by"],
    )


def run_folder(path: Path, training: Training, force: bool, origin: MadeBy | None = None) -> Folder:
    """`origin` is given for a run that was loaded, and so was made by the code of that day."""
    origin = origin or made_by({name_of(training.algo): learner_class(training.algo)})
    return Folder(path, "train", training.describe(), force, origin)


def write_run(run: Run, folder: Folder) -> None:
    from holecard.training.run_page import run_page

    results, files = pack_run(run)
    folder.write(results, files | {"report.html": run_page(run)})


def load_run(folder: Path) -> Run:
    saved = read_manifest(folder)
    with unpacking(folder):
        return _unpack_run(saved, read_arrays(folder))
