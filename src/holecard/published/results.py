"""Published figures beside ours."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import Interval, mean_interval
from holecard._util.parallel import Progress, map_in_order
from holecard._util.shown import shown
from holecard.report.words import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERCENT = 0, 100


class Finding(NamedTuple):
    """`low` and `high` are a 95% interval for the mean over seeds. An exact figure has no seeds."""

    id: str
    what: str
    published: float | None
    ours: float
    low: float
    high: float
    seeds: int


def exact(id: str, what: str, published: float | None, value: float) -> Finding:
    return Finding(id, what, published, float(value), float(value), float(value), 0)


def measured(
    id: str,
    what: str,
    published: float | None,
    by_seed: Iterable[float],
    limits: tuple[float, float] = PERCENT,
    interval: Callable[[Array, float, float], Interval] = mean_interval,
) -> Finding:
    """The first of `limits` is the one that values may crowd against."""
    values = np.fromiter(by_seed, float)
    return Finding(id, what, published, *interval(values, *limits), len(values))


@shown
@dataclass(frozen=True)
class Reproduction:
    name: str
    rows: list[Finding]
    pictures: dict[str, Any] = field(repr=False)  # What the page draws.
    files: dict[str, str] = field(repr=False, default_factory=dict)

    def __repr__(self) -> str:
        return f"Reproduction({self.name!r}, {len(self.rows)} rows)"

    def figures(self) -> dict[str, "Figure"]:
        """The pictures of its page, by name."""
        from holecard.published.page import reproduction_figures

        return reproduction_figures(self)


def over_seeds(
    runs: Mapping[str, tuple[Callable[[int], Any], int]], workers: int | None, progress: Progress
) -> dict[str, list[Any]]:
    """For each (function, n): its results for the seeds 0 to n - 1."""
    jobs = [(name, seed) for name, (_, seeds) in runs.items() for seed in range(seeds)]
    results: dict[str, list[Any]] = {name: [] for name in runs}

    def work(job: tuple[str, int]) -> tuple[str, Any]:
        name, seed = job
        function, _ = runs[name]
        return name, function(seed)

    for done, (name, outcome) in enumerate(map_in_order(work, jobs, workers), 1):
        results[name].append(outcome)
        progress(done, len(jobs))
    return results


def findings_table(findings: list[Finding]) -> Table:
    def number(value: float, finding: Finding) -> str:
        places = 3 if abs(finding.ours) >= 1 else 6
        if (margin := (finding.high - finding.low) / 2) > 1e-9:  # Down to its second digit.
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
        for f in findings
    ]
    return Table(["", "Published", "Ours", "95% interval", "Seeds"], rows)
