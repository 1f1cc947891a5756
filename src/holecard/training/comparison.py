"""Learners compared over seeds, as Agarwal et al. (2021) advise. Each finished run is kept."""

import json
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.runs.folder import TRIALS, Folder
from holecard.runs.sources import strategy_under
from holecard.strategy.fixed import FIXED
from holecard.support.checks import check
from holecard.support.compiled import Array
from holecard.support.files import as_csv, as_json, write_all
from holecard.support.reading import read_bytes
from holecard.support.threads import Progress, cores
from holecard.training.run import Point
from holecard.training.sweep import Sweep
from holecard.training.workers import connect, on_cluster, on_threads

RESAMPLES = 2000


def interquartile_mean(values: Array) -> Array:
    """Along the first axis: the mean without the lowest and highest quarters."""
    cut = len(values) // 4
    return np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0)


def _resamples(size: int, stream: int = 0) -> Array:
    return np.random.default_rng(stream).integers(size, size=(size, RESAMPLES))


def bootstrapped(values: Array) -> tuple[float, float, float]:
    """The interquartile mean and its 95% percentile-bootstrap interval."""
    low, high = np.percentile(interquartile_mean(values[_resamples(len(values))]), [2.5, 97.5])
    return float(interquartile_mean(values)), float(low), float(high)


def chance_better(ours: Array, theirs: Array) -> tuple[float, float, float]:
    """How often a run of ours has less regret than one of theirs, ties counting half."""

    def chance(a: Array, b: Array) -> float:
        b = np.sort(b)
        return float(1 - (b.searchsorted(a) + b.searchsorted(a, "right")).mean() / (2 * len(b)))

    draws = ours[_resamples(len(ours))].T[:500], theirs[_resamples(len(theirs), 1)].T[:500]
    low, high = np.percentile(list(map(chance, *draws)), [2.5, 97.5])
    return chance(ours, theirs), float(low), float(high)


class Result(NamedTuple):
    algo: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int


class Failure(NamedTuple):
    algo: str
    seed: int
    error: str


@dataclass(frozen=True)
class Comparison:
    rules: Rules
    results: list[Result]
    failures: list[Failure]
    folder: Path
    curves: dict[str, dict[int, Array]] = field(repr=False)  # [algo][seed]: rows of `Point`

    def finals(self, algo: str) -> Array:
        return np.array([curve[-1, 2] for curve in self.curves[algo].values()])

    def contests(self) -> list[dict[str, Any]]:
        """For each pair among the best twelve, the chance that the first beats the second."""
        ranked = [result.algo for result in sorted(self.results, key=lambda r: r.regret)][:12]
        names = "algo", "rival", "chance", "low", "high"
        return [
            dict(zip(names, (a, b, *chance_better(self.finals(a), self.finals(b))), strict=True))
            for place, a in enumerate(ranked, 1)
            for b in ranked[place:]
        ]

    def references(self) -> dict[str, float]:
        """The exact regret of the fixed strategies."""
        solution = solution_of(self.rules)
        fixed = {name: strategy_under(name, self.rules) for name in ("basic", *FIXED)}
        return {name: solution.optimal_ev - solution.ev(play) for name, play in fixed.items()}

    def curves_csv(self) -> str:
        rows = (
            (algo, seed, int(rounds), seconds, regret)
            for algo, by_seed in self.curves.items()
            for seed, curve in by_seed.items()
            for rounds, seconds, regret in curve.tolist()
        )
        return as_csv(["algo", "seed", *Point._fields], rows)


def describe(sweep: Sweep) -> dict[str, Any]:
    entrants = [{"name": name} | t.describe() for name, t in sweep.entrants().items()]
    return {"seeds": sweep.seeds, "entrants": entrants}


def _kept(path: Path, rounds: int) -> Array | None:
    """A run's curve, unless its file is missing or damaged: then it is simply run again."""
    try:
        curve = np.array(check("curve", json.loads(read_bytes(path)), list[Point]))
    except (ValueError, RecursionError):
        return None
    return curve if len(curve) and curve[-1, 0] == rounds and np.isfinite(curve).all() else None


def run_comparison(
    sweep: Sweep, folder: Folder, workers: int | None, scheduler: str | None, progress: Progress
) -> Comparison:
    entrants, seeds = sweep.entrants(), range(sweep.first_seed, sweep.first_seed + sweep.seeds)
    runs = {
        f"{number}-{seed}.json": (name, training._replace(seed=seed))
        for seed in seeds
        for number, (name, training) in enumerate(entrants.items())
    }
    failures = []
    with ExitStack() as stack:
        client = stack.enter_context(connect(scheduler)) if scheduler else None
        trials = folder.open() / TRIALS
        trials.mkdir(exist_ok=True)
        curves = {key: _kept(trials / key, training.rounds) for key, (_, training) in runs.items()}
        missing = [key for key, curve in curves.items() if curve is None]
        jobs = ((key, runs[key][1]) for key in missing)
        outcomes = on_cluster(jobs, client) if client else on_threads(jobs, workers or cores())
        progress(done := len(runs) - len(missing), len(runs))
        for key, outcome in stack.enter_context(closing(outcomes)):
            if isinstance(outcome, str):
                failures.append(Failure(runs[key][0], runs[key][1].seed, outcome))
            else:
                write_all({trials / key: as_json(outcome)})
                curves[key] = np.array(outcome)
            progress(done := done + 1, len(runs))

    by_name: dict[str, dict[int, Array]] = {name: {} for name in entrants}
    for key, (name, training) in runs.items():
        if (curve := curves[key]) is not None:
            by_name[name][training.seed] = curve
    by_name = {name: found for name, found in by_name.items() if found}
    comparison = Comparison(sweep.rules, [], sorted(failures), trials.parent, by_name)
    for name, found in by_name.items():
        interval = bootstrapped(comparison.finals(name))
        comparison.results.append(Result(name, *interval, entrants[name].rounds, len(found)))
    return comparison
