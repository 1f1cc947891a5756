"""A training run to files and back."""

from pathlib import Path
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.files import as_csv
from holecard._util.validation import Real, Rounds, Seed, check
from holecard.exact.score import score_results, score_strategy
from holecard.exact.solution import solution_of
from holecard.experiments.request import Training
from holecard.experiments.run import Point, Run
from holecard.game.actions import ACTIONS
from holecard.game.rules import Rules
from holecard.game.situations import Observe
from holecard.learners.registry import track_by_name
from holecard.learners.states import HandStates, hand_states
from holecard.simulation.result import Tally
from holecard.storage.folder import Folder
from holecard.storage.manifest import (
    ARRAYS,
    Files,
    as_npz,
    checked_array,
    read_arrays,
    read_manifest,
    reporting_damage,
)
from holecard.storage.provenance import MadeBy, made_by
from holecard.strategy.chart import chart_of
from holecard.strategy.strategy import Strategy


def run_results(run: Run) -> dict[str, Any]:
    return score_results(run.exact) | {
        "rounds": run.rounds,
        "seconds": run.seconds,
        "interrupted": run.interrupted,
        "track": run.track,
        "rules": run.rules.as_json(),
    }


def _q_csv(run: Run, states: HandStates) -> str:
    header = [*states.columns, *ACTIONS, *(f"visits_{action}" for action in ACTIONS)]
    known = np.where(states.legal, run.values, np.array(None))
    return as_csv(header, np.hstack([states.rows, known, run.visits.astype(int)]).tolist())


def _unpack_run(saved: dict[str, Any], arrays: dict[str, Array]) -> Run:
    asked, strategy = saved["request"], Strategy(arrays["probabilities"])
    rules, observe = Rules(**asked["rules"]), check("observe", asked["observe"], Observe)
    budget, seed = check("rounds", asked["rounds"], Rounds), check("seed", asked["seed"], Seed)
    algo, settings = str(asked["algo"]), check("settings", asked["settings"], dict[str, Any])
    track = check("track", saved.get("track", track_by_name(algo)), str)
    training = Training(rules, algo, observe, budget, seed, settings, track)
    shape = hand_states(rules, observe).legal.shape
    return Run(
        training,
        check("rounds", saved["rounds"], Rounds),
        check("seconds", saved["seconds"], Real),
        score_strategy(strategy, solution_of(rules)),
        strategy.with_rules(rules),
        check("curve", saved["curve"], list[Point]),
        check("history", saved["history"], list[Tally]),
        check("without_luck", saved.get("without_luck", []), list[Real]).copy,
        checked_array(arrays, "values", shape, finite=False),
        checked_array(arrays, "visits", shape),
        made_by=saved["made_by"],
    )


def run_folder(
    path: str | Path, training: Training, force: bool, origin: MadeBy | None = None
) -> Folder:
    """`origin` is given for a run that was loaded, and so was made by the code of that day."""
    origin = origin or made_by({training.algo: training.kind} if training.kind else {})
    kind = "count" if training.counting else "train"
    return Folder(path, kind, training.describe(), force, origin)


def write_run(run: Run, folder: Folder) -> None:
    from holecard.experiments.run_page import run_page

    states = hand_states(run.rules, run.training.observe)
    files: Files = {
        ARRAYS: as_npz(run.strategy, states=states.rows, values=run.values, visits=run.visits),
        "chart.csv": chart_of(run.strategy, run.rules).to_csv(),
        "q.csv": _q_csv(run, states),
        "report.html": run_page(run),
    }
    curves = {"curve": run.curve, "history": run.history, "without_luck": run.without_luck}
    folder.write(run_results(run) | curves, files)


def load_run(folder: Path) -> Run:
    saved = read_manifest(folder)
    with reporting_damage(folder):
        return _unpack_run(saved, read_arrays(folder))
