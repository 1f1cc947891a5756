"""What the reproductions share: our results beside the published ones, and the verdict on each.

A published result is usually a single run. It counts as reproduced if it lies in the 95% prediction
interval for a single run of ours, which is wider than the confidence interval for our mean.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import Interval, mean_interval, t_margin
from holecard._util.parallel import Progress, map_in_order
from holecard.report.blocks import Block, Note, Report, Table, Tone, Verdict
from holecard.report.formats import decimal
from holecard.report.html import Reportable

PERCENT = 0, 100  # The bounds of a percentage.
ROUNDING = 0.05  # The sources round to one decimal.
ENOUGH_SEEDS = 10  # With fewer, the prediction interval is too wide for a match to mean much.
REPRODUCED, NOT_REPRODUCED, UNDECIDED = "reproduced", "not reproduced", "undecided"


class Finding(NamedTuple):
    """One result of a reproduction.

    Attributes:
        id: The result's short name.
        what: What it measures, in words.
        published: The source's result, if it gives one.
        ours: Our result: an exact value, or the mean over seeds.
        low: The lower end of the 95% confidence interval, or `ours` for an exact value.
        high: The upper end.
        seeds: The number of seeds, or 0 for an exact value.
    """

    id: str
    what: str
    published: float | None
    ours: float
    low: float
    high: float
    seeds: int


@dataclass(frozen=True, repr=False)
class Reproduction(Reportable):
    """The result of `holecard.reproduce`.

    Attributes:
        name: The experiment's name.
        rows: Its results. Each has `id`, `what`, `published`, `ours`, `low`, `high` and `seeds`.
        build_report: The experiment's function for its report.
        files: The text of further files to save, by name.

    Example:
        >>> import holecard
        >>> holecard.reproduce("perez-uribe", seeds=2)
        Reproduction('perez-uribe', 40 rows)
    """

    name: str
    rows: list[Finding]
    build_report: Callable[[], Report] = field(compare=False)
    files: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Reproduction({self.name!r}, {len(self.rows)} rows)"

    def report(self) -> Report:
        """Describe the result for the terminal, a page and a notebook."""
        return self.build_report()

    def as_json(self) -> dict[str, Any]:
        """Return what `holecard reproduce --json` prints: the `rows`, as dicts."""
        return {"rows": [row._asdict() for row in self.rows]}


def run_seeds(
    runs: Mapping[str, tuple[Callable[[int], Any], int]], workers: int | None, progress: Progress
) -> dict[str, list[Any]]:
    """For each name's `(function, n)`, list the function's results for the seeds 0 to n - 1."""
    jobs = [(name, run, seed) for name, (run, seeds) in runs.items() for seed in range(seeds)]
    results: dict[str, list[Any]] = {name: [] for name in runs}

    def work(job: tuple[str, Callable[[int], Any], int]) -> tuple[str, Any]:
        name, run, seed = job
        return name, run(seed)

    for done, (name, result) in enumerate(map_in_order(work, jobs, workers), 1):
        results[name].append(result)
        progress(done, len(jobs))
    return results


def _as_published(value: float | None) -> str:
    return "" if value is None else f"{value:g}".replace("-", "−")


def _places(finding: Finding) -> int:
    """Return how many decimals to show: down to the second digit of the interval's half-width."""
    places = 3 if abs(finding.ours) >= 1 else 6
    if (margin := (finding.high - finding.low) / 2) > 1e-9:
        places = min(places, max(1 - math.floor(math.log10(margin)), 1))
    return places


class Findings:
    """Collects an experiment's results, and puts them into words and tables.

    Attributes:
        rows: The results by id, in the order in which they were added.
        by_seed: Each measured result's value on every seed.
        published: The source's results by id.
    """

    def __init__(self, published: Mapping[str, float]) -> None:
        self.published = published
        self.rows: dict[str, Finding] = {}
        self.by_seed: dict[str, Array] = {}

    def add_exact(self, id: str, what: str, value: float) -> None:
        """Add a result that was computed exactly."""
        value = float(value)
        self.rows[id] = Finding(id, what, self.published.get(id), value, value, value, 0)

    def add_measured(
        self,
        id: str,
        what: str,
        by_seed: Iterable[float],
        limits: tuple[float, float] = PERCENT,
        interval: Callable[[Array, float, float], Interval] = mean_interval,
    ) -> None:
        """Add a result that was measured once for each seed.

        Args:
            id: The result's short name.
            what: What it measures, in words.
            by_seed: The measurements.
            limits: The two bounds of the possible values. Give first the one that they lie nearer
                to, since the interval allows for skew away from it.
            interval: Computes the estimate and its interval from the values and the limits.
        """
        values = self.by_seed[id] = np.fromiter(by_seed, float)
        estimate = interval(values, *limits)
        self.rows[id] = Finding(id, what, self.published.get(id), *estimate, len(values))

    def text(self, id: str, places: int = 2, unit: str = "") -> str:
        """Format a result and its `unit` for a sentence, with its interval unless it is exact."""
        row = self.rows[id]
        value, low, high = (decimal(x, places) for x in (row.ours, row.low, row.high))
        return f"{value}{unit} ({low} to {high})" if row.seeds else f"{value}{unit}"

    def compare(self, id: str, base: str) -> str:
        """Say how one result differs from another, where more is better, by their intervals."""
        row, other = self.rows[id], self.rows[base]
        if row.low > other.high:
            return "does better"
        if row.high < other.low:
            return "does worse"
        return "shows no clear difference"

    def table(self, unit: str, *prefixes: str) -> Table:
        """Tabulate the results whose ids begin with any of the `prefixes`."""
        lines = []
        for id, row in self.rows.items():
            if id.startswith(prefixes):
                ours, low, high = (decimal(x, _places(row)) for x in (row.ours, row.low, row.high))
                interval = f"{low} to {high}" if row.seeds else "exact"
                seeds = str(row.seeds or "")
                lines.append([row.what, _as_published(row.published), ours, interval, seeds])
        return Table([unit, "Published", "Ours", "95% interval", "Seeds"], lines)

    def summary(self, headline: str, unit: str, claims: Mapping[str, float]) -> list[Block]:
        """Test published single runs against ours, and return a verdict and its evidence.

        Args:
            headline: The main result, to follow the count of reproduced results.
            unit: The unit of the results.
            claims: The published result to test for each id.
        """
        lines = []
        for id, published in claims.items():
            runs = self.by_seed[id]
            margin = t_margin(runs.std(ddof=1) * math.sqrt(1 + 1 / len(runs)), len(runs))
            low, high = runs.mean() - margin, runs.mean() + margin
            status = REPRODUCED if len(runs) >= ENOUGH_SEEDS else UNDECIDED
            if not low - ROUNDING <= published <= high + ROUNDING:
                status = NOT_REPRODUCED
            our_range = f"{decimal(low, 2)} to {decimal(high, 2)}"
            lines.append([self.rows[id].what, _as_published(published), our_range, status])

        statuses = Counter(status for *_, status in lines)
        tone: Tone = "neutral" if statuses[UNDECIDED] else "good"
        if statuses[NOT_REPRODUCED]:
            tone = "warning" if len(statuses) > 1 else "bad"
        tally = ", ".join(f"{count} {status}" for status, count in statuses.items())
        return [
            Verdict(f"Tests of the published results: {tally}. {headline}", tone),
            Table([unit, "Published", "95% of our runs", "Verdict"], lines),
            Note(
                "Each published result is one run, so it is compared with single runs of ours. "
                f"A match on fewer than {ENOUGH_SEEDS} seeds is undecided."
            ),
        ]
