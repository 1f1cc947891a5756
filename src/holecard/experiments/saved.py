"""Runs to files and back. docs/formats.md describes the files."""

import io
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from holecard.counting.ramp import Betting
from holecard.exact.score import Score, score_strategy
from holecard.exact.solution import solution_of
from holecard.experiments.counting import CountingPlayer, CountRun
from holecard.experiments.folder import damaged, read_manifest
from holecard.experiments.training import Point, Run, Training
from holecard.game.actions import ACTIONS
from holecard.game.count import COUNTS, System
from holecard.game.hands import CARDS
from holecard.game.observations import Observe
from holecard.game.rules import Others, Rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK
from holecard.learners.base import Settings
from holecard.learners.linear import LinearPlayer, new_player
from holecard.learners.states import states_of
from holecard.simulation.tally import Tally
from holecard.strategy.chart import chart_of
from holecard.strategy.counter import INDEX_COLUMNS
from holecard.strategy.read_indices import indices_from
from holecard.strategy.table import Strategy
from holecard.support.checks import Real, Rounds, Seed, check
from holecard.support.compiled import Array
from holecard.support.errors import InputError
from holecard.support.files import as_csv, read_bytes

Files = dict[str, str | bytes]
ARRAYS, MAX_ARRAY_BYTES = "strategy.npz", 100_000_000
_SITUATIONS = {"cards": CARDS[HAND], "from_split": FROM_SPLIT.astype(bool), "legal": MASK}


def _npz(strategy: Strategy, **more: Array) -> bytes:
    packed = io.BytesIO()
    arrays: dict[str, Any] = {"probabilities": strategy.probabilities, **_SITUATIONS, **more}
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


def score_results(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in ("ev", "regret", "basic_ev", "optimal_ev")}


def run_results(run: Run) -> dict[str, Any]:
    spent = {"rounds": run.rounds, "seconds": run.seconds, "interrupted": run.interrupted}
    return score_results(run.score) | spent


def count_results(run: CountRun) -> dict[str, Any]:
    low, high = run.price.interval
    return asdict(run.price) | {
        "table": [row._asdict() for row in run.price.table],
        "score_interval": [low.score, high.score],
        "n0_interval": [high.n0, low.n0],
        "risk_of_ruin_interval": [high.risk_of_ruin, low.risk_of_ruin],
        "seconds": run.seconds,
        "interrupted": run.interrupted,
    }


def q_csv(columns: list[str], rows: Array, values: Array, visits: Array, legal: Array) -> str:
    header = [*columns, *ACTIONS, *(f"visits_{action}" for action in ACTIONS)]
    known = np.where(legal, values, None)  # type: ignore[call-overload]
    return as_csv(header, np.hstack([rows, known, visits.astype(int)], dtype=object).tolist())


def pack_run(run: Run) -> tuple[dict[str, Any], Files]:
    states = states_of(run.rules, run.training.observe)
    files: Files = {
        ARRAYS: _npz(run.strategy, states=states.rows, values=run.values, visits=run.visits),
        "chart.csv": chart_of(run.strategy, run.rules).to_csv(),
        "q.csv": q_csv(states.columns, states.rows, run.values, run.visits, states.legal),
    }
    return run_results(run) | {"curve": run.curve, "history": run.history}, files


def pack_count(run: CountRun) -> tuple[dict[str, Any], Files]:
    strategy, system, indices, linear = run.player
    arrays = {"sums": run.sums, **(linear._asdict() if linear else {})}
    if run.effects is not None:
        arrays["effects"] = run.effects
    table = run.price.table
    files: Files = {
        ARRAYS: _npz(strategy, **arrays),
        "chart.csv": chart_of(strategy, run.rules).to_csv(),
        "table.csv": as_csv(table[0]._fields, table),
        "ramp.csv": as_csv(["true_count", "bet"], ((row.true_count, row.bet) for row in table)),
    }
    if indices.rows():
        files["indices.csv"] = indices.to_csv()
    player = {"system": system.model_dump(), "indices": indices.rows()}
    return count_results(run) | player | {"betting": run.betting.model_dump()}, files


def _arrays(folder: Path) -> dict[str, Array]:
    packed = io.BytesIO(read_bytes(folder / ARRAYS, MAX_ARRAY_BYTES))
    with zipfile.ZipFile(packed) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
            raise ValueError(f"{ARRAYS} unpacks to more than 100 MB")
    packed.seek(0)
    with np.load(packed, allow_pickle=False) as stored:
        arrays = dict(stored)
    if not all(np.array_equal(arrays[name], rows) for name, rows in _SITUATIONS.items()):
        raise ValueError(f"{ARRAYS} lists other hands")
    return arrays


def _shaped(
    arrays: dict[str, Array], name: str, shape: tuple[int, ...], finite: bool = True
) -> Array:
    array = np.ascontiguousarray(arrays[name], float)
    if array.shape != shape or (finite and not np.isfinite(array).all()):
        raise ValueError(f"`{name}` in {ARRAYS} is not valid")
    return array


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
        _shaped(arrays, "values", shape, finite=False),
        _shaped(arrays, "visits", shape),
    )


def _unpack_count(saved: dict[str, Any], arrays: dict[str, Array]) -> CountRun:
    linear = effects = None
    if "weights" in arrays:
        blank = new_player(11)._asdict()
        linear = LinearPlayer(*(_shaped(arrays, name, blank[name].shape) for name in blank))
        effects = _shaped(arrays, "effects", (2, 10)) if "effects" in arrays else None
    rows = (dict(zip(INDEX_COLUMNS, map(str, row), strict=True)) for row in saved["indices"])
    indices = indices_from([("indices", row) for row in rows])
    player = CountingPlayer(
        Strategy(arrays["probabilities"]), System(**saved["system"]), indices, linear
    )
    sums = _shaped(arrays, "sums", (len(COUNTS), 3))
    if sums[:, ::2].min() < 0 or sums[:, 0].sum() < 1:
        raise ValueError("it holds no rounds")
    rules, betting = Rules(**saved["request"]["rules"]), Betting(**saved["betting"])
    seconds = check("seconds", saved["seconds"], Real)
    check("others", saved["request"].get("others", 0), Others)
    return CountRun(
        saved["request"], rules, player, betting, sums, seconds, bool(saved["interrupted"]), effects
    )


def load_run(folder: Path) -> Run | CountRun:
    saved = read_manifest(folder)
    if saved["kind"] not in ("train", "count"):
        raise InputError(f"{folder} holds no strategy. Name a folder made by train or count.")
    try:
        return (_unpack_run if saved["kind"] == "train" else _unpack_count)(saved, _arrays(folder))
    except KeyError as error:
        raise damaged(folder, f"{error} is missing") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
        MemoryError,
    ):
        raise damaged(folder, f"{ARRAYS} cannot be unpacked") from None
    except (ValueError, TypeError) as error:
        raise damaged(folder, str(error).split(". ")[0].rstrip(".")) from None
