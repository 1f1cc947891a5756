"""A counting run to files and back."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from holecard.counting.ramp import Betting
from holecard.counting.read_indices import indices_from
from holecard.counting.run import CountingPlayer, CountRun
from holecard.game.count import COUNTS, System
from holecard.game.rules import Others, Rules
from holecard.learners.linear import LinearPlayer, new_player
from holecard.runs.arrays import ARRAYS, Files, as_npz, read_arrays, shaped, unpacking
from holecard.runs.folder import Folder, read_manifest
from holecard.strategy.chart import chart_of
from holecard.strategy.counter import INDEX_COLUMNS
from holecard.strategy.table import Strategy
from holecard.support.checks import Real, check
from holecard.support.compiled import Array
from holecard.support.files import as_csv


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


def pack_count(run: CountRun) -> tuple[dict[str, Any], Files]:
    strategy, system, indices, linear = run.player
    arrays = {"sums": run.sums, **(linear._asdict() if linear else {})}
    if run.effects is not None:
        arrays["effects"] = run.effects
    table = run.price.table
    files: Files = {
        ARRAYS: as_npz(strategy, **arrays),
        "chart.csv": chart_of(strategy, run.rules).to_csv(),
        "table.csv": as_csv(table[0]._fields, table),
        "ramp.csv": as_csv(["true_count", "bet"], ((row.true_count, row.bet) for row in table)),
    }
    if indices.rows():
        files["indices.csv"] = indices.to_csv()
    player = {"system": system.model_dump(), "indices": indices.rows()}
    return count_results(run) | player | {"betting": run.betting.model_dump()}, files


def _unpack_count(saved: dict[str, Any], arrays: dict[str, Array]) -> CountRun:
    linear = effects = None
    if "weights" in arrays:
        blank = new_player(11)._asdict()
        linear = LinearPlayer(*(shaped(arrays, name, blank[name].shape) for name in blank))
        effects = shaped(arrays, "effects", (2, 10)) if "effects" in arrays else None
    rows = (dict(zip(INDEX_COLUMNS, map(str, row), strict=True)) for row in saved["indices"])
    indices = indices_from([("indices", row) for row in rows])
    player = CountingPlayer(
        Strategy(arrays["probabilities"]), System(**saved["system"]), indices, linear
    )
    sums = shaped(arrays, "sums", (len(COUNTS), 3))
    if sums[:, ::2].min() < 0 or sums[:, 0].sum() < 1:
        raise ValueError("it holds no rounds")
    rules, betting = Rules(**saved["request"]["rules"]), Betting(**saved["betting"])
    seconds = check("seconds", saved["seconds"], Real)
    check("others", saved["request"].get("others", 0), Others)
    return CountRun(
        saved["request"], rules, player, betting, sums, seconds, bool(saved["interrupted"]), effects
    )


def count_request(request: dict[str, Any], betting: Betting) -> dict[str, Any]:
    return request | {"betting": betting.model_dump()}


def write_count(run: CountRun, folder: Folder) -> None:
    from holecard.counting.page import count_page

    results, files = pack_count(run)
    folder.write(results, files | {"report.html": count_page(run)})


def load_count(folder: Path) -> CountRun:
    saved = read_manifest(folder)
    with unpacking(folder):
        return _unpack_count(saved, read_arrays(folder))
