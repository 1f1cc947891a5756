"""Published figures beside ours."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from holecard.pages.words import Table
from holecard.support.compiled import Array
from holecard.support.intervals import Interval, mean_interval
from holecard.support.threads import Progress, in_order

PERCENT = 0, 100


class Figure(NamedTuple):
    """`low` and `high` are a 95% interval for the mean over seeds. An exact figure has no seeds."""

    id: str
    what: str
    published: float | None
    ours: float
    low: float
    high: float
    seeds: int


def exact(id: str, what: str, published: float | None, value: float) -> Figure:
    return Figure(id, what, published, float(value), float(value), float(value), 0)


def measured(
    id: str,
    what: str,
    published: float | None,
    by_seed: Iterable[float],
    limits: tuple[float, float] = PERCENT,
    interval: Callable[[Array, float, float], Interval] = mean_interval,
) -> Figure:
    """The first of `limits` is the one that values may crowd against."""
    values = np.fromiter(by_seed, float)
    return Figure(id, what, published, *interval(values, *limits), len(values))


@dataclass(frozen=True)
class Reproduction:
    name: str
    rows: list[Figure]
    pictures: dict[str, Any] = field(repr=False)  # What the page draws.
    files: dict[str, str] = field(repr=False, default_factory=dict)


def over_seeds(
    runs: Mapping[str, tuple[Callable[[int], Any], int]], workers: int | None, progress: Progress
) -> dict[str, list[Any]]:
    """For each (function, n): its results for the seeds 0 to n - 1."""
    jobs = [(name, seed) for name, (_, seeds) in runs.items() for seed in range(seeds)]
    results: dict[str, list[Any]] = {name: [] for name in runs}
    outcomes = in_order(lambda job: runs[job[0]][0](job[1]), jobs, workers)
    for done, ((name, _), outcome) in enumerate(zip(jobs, outcomes, strict=True), 1):
        results[name].append(outcome)
        progress(done, len(jobs))
    return results


def figures_table(figures: list[Figure]) -> Table:
    def number(value: float, figure: Figure) -> str:
        places = 3 if abs(figure.ours) >= 1 else 6
        if (margin := (figure.high - figure.low) / 2) > 1e-9:  # Down to its second digit.
            places = min(places, max(1 - math.floor(math.log10(margin)), 1))
        return f"{value:.{places}f}".replace("-", "−")

    rows = [
        [
            f.what,
            "" if f.published is None else f"{f.published:g}".replace("-", "−"),
            number(f.ours, f),
            f"{number(f.low, f)} to {number(f.high, f)}" if f.seeds else "exact",
            str(f.seeds or ""),
        ]
        for f in figures
    ]
    return Table(["", "Published", "Ours", "95% interval", "Seeds"], rows)
