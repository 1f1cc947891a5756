"""What a page may say of its figures. Every verdict is worked out from the runs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from holecard._util.intervals import t_margin
from holecard.published.results import Finding

ROUNDING = 0.05  # The sources give one decimal.
ENOUGH_SEEDS = 10  # With fewer, the range of a single run is too wide for a match to mean much.


def _number(value: float, places: int) -> str:
    return f"{value:.{places}f}".replace("-", "−")


@dataclass(frozen=True)
class Verdicts:
    rows: Mapping[str, Finding]
    runs: Mapping[str, Sequence[float]]  # A figure's value on each seed.

    def ours(self, id: str, places: int = 2) -> str:
        figure = self.rows[id]
        value, low, high = (_number(x, places) for x in (figure.ours, figure.low, figure.high))
        return f"{value} ({low} to {high})" if figure.seeds else value

    def match(self, id: str, published: float | None = None) -> str:
        """Whether a published figure, which is one run, lies where 95% of our runs would."""
        published = published or self.rows[id].published
        assert published is not None
        runs = np.array(self.runs[id])
        margin = t_margin(runs.std(ddof=1) * math.sqrt(1 + 1 / len(runs)), len(runs))
        low, high = runs.mean() - margin, runs.mean() + margin
        if not low - ROUNDING <= published <= high + ROUNDING:
            verdict = "does not reproduce"
        elif len(runs) < ENOUGH_SEEDS:
            verdict = f"is not ruled out by {len(runs)} seeds"
        else:
            verdict = "reproduces"
        return f"{verdict} (a run gives {_number(low, 2)} to {_number(high, 2)})"

    def change(self, id: str, base: str) -> str:
        """How one figure stands to another, where more is better."""
        figure, other = self.rows[id], self.rows[base]
        if figure.low > other.high:
            return "does better"
        if figure.high < other.low:
            return "does worse"
        return "shows no clear difference"
