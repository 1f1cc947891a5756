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
    """One quantity from a rerun of a published experiment: our value beside the published one.

    Attributes:
        id: The result's short name.
        what: What it measures, in words.
        published: The value that the publication reports, if it gives one.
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
    """The results of rerunning a published experiment, as `holecard.reproduce` returns them.

    Attributes:
        name: The experiment's name.
        rows: Its results. Each has `id`, `what`, `published`, `ours`, `low`, `high` and `seeds`.
        build_report: A function of no arguments that builds the experiment's report.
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
        """Build the report that compares our results with the published ones, to print or show."""
        return self.build_report()

    def as_json(self) -> dict[str, Any]:
        """Return each of our results beside the published one, as data for `reproduce --json`."""
        return {"rows": [row._asdict() for row in self.rows]}


def run_seeds(
    runs: Mapping[str, tuple[Callable[[int], Any], int]], workers: int | None, progress: Progress
) -> dict[str, list[Any]]:
    """Run several experiments in parallel, each once for each of its random seeds.

    Args:
        runs: For each experiment's name, a function that takes a seed, and the number n of seeds.
        workers: The number of threads, or None for all cores.
        progress: Called with the number of runs done and the number in all.

    Returns:
        For each name, the list of its function's results for the seeds 0 to n - 1.
    """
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
    """Return how many decimal places to print for a result, given its confidence interval.

    That is enough for two significant digits of the interval's half-width. It is at least 1, and at
    most 3, or 6 for a result smaller than 1.
    """
    places = 3 if abs(finding.ours) >= 1 else 6
    if (margin := (finding.high - finding.low) / 2) > 1e-9:
        places = min(places, max(1 - math.floor(math.log10(margin)), 1))
    return places


class Findings:
    """Collects the results of rerunning a published experiment, and formats them for a report.

    Attributes:
        rows: The results by id, in the order in which they were added.
        by_seed: Each measured result's value on every seed.
        published: The values that the publication reports, by id.
    """

    def __init__(self, published: Mapping[str, float]) -> None:
        self.published = published
        self.rows: dict[str, Finding] = {}
        self.by_seed: dict[str, Array] = {}

    def add_exact(self, id: str, what: str, value: float) -> None:
        """Add a result that was computed exactly, and so has no confidence interval.

        `id` is the result's short name, and `what` says in words what it measures.
        """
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
        """Add a result that was measured once for each seed, as a mean with its 95% interval.

        Args:
            id: The result's short name.
            what: What it measures, in words.
            by_seed: The measurements.
            limits: The two bounds of the possible values, such as 0 and 100 for a percentage. Give
                first the bound that the measurements lie nearer to: the interval allows for a long
                tail towards the other.
            interval: Computes the estimate and its interval from the values and the limits.
        """
        values = self.by_seed[id] = np.fromiter(by_seed, float)
        estimate = interval(values, *limits)
        self.rows[id] = Finding(id, what, self.published.get(id), *estimate, len(values))

    def text(self, id: str, places: int = 2, unit: str = "") -> str:
        """Format the result named `id` for a sentence, such as "41.90% (41.85 to 41.95)".

        It has `places` decimals and the suffix `unit`. An exact result has no interval in brackets.
        """
        row = self.rows[id]
        value, low, high = (decimal(x, places) for x in (row.ours, row.low, row.high))
        return f"{value}{unit} ({low} to {high})" if row.seeds else f"{value}{unit}"

    def compare(self, id: str, base: str) -> str:
        """Return a phrase for a report that says how the result named `id` compares with `base`.

        It is "does better" if its confidence interval lies wholly above that of `base`, "does
        worse" if wholly below, and otherwise "shows no clear difference".
        """
        row, other = self.rows[id], self.rows[base]
        if row.low > other.high:
            return "does better"
        if row.high < other.low:
            return "does worse"
        return "shows no clear difference"

    def table(self, unit: str, *prefixes: str) -> Table:
        """Return a table of our results beside the published ones, with intervals and seeds.

        Args:
            unit: The heading of the first column, which names the unit of the results.
            *prefixes: Only results whose ids begin with one of these are included.
        """
        lines = []
        for id, row in self.rows.items():
            if id.startswith(prefixes):
                ours, low, high = (decimal(x, _places(row)) for x in (row.ours, row.low, row.high))
                interval = f"{low} to {high}" if row.seeds else "exact"
                seeds = str(row.seeds or "")
                lines.append([row.what, _as_published(row.published), ours, interval, seeds])
        return Table([unit, "Published", "Ours", "95% interval", "Seeds"], lines)

    def summary(self, headline: str, unit: str, claims: Mapping[str, float]) -> list[Block]:
        """Return the opening of a report: a verdict on whether the published results reproduce.

        A published result is a single run, so it is tested against the 95% prediction interval for
        a single run of ours. A table of those tests follows the verdict.

        Args:
            headline: A sentence with our main result, which is appended to the verdict.
            unit: The unit of the results.
            claims: The values that the publication reports, keyed by the id of our matching result.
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
