"""One figure for each learner over all the benchmark's tasks without counting.

The statistics are those of Agarwal et al. (2021), "Deep reinforcement learning at the edge of the
statistical precipice", and of their library rliable:

- The *interquartile mean* is the mean of the middle half of all runs, pooled over the tasks.
- The *probability of improvement* is how often a run of one learner ends better than a run of
  another on the same task, with ties counting half, averaged over the tasks.
- Their intervals are from a *stratified bootstrap*, which resamples the runs within each task.

Regrets differ twentyfold between tasks, so each is first divided by its task's reference regret.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import TAIL, Interval
from holecard.experiments.metrics import Metric, Standing
from holecard.experiments.tasks import REFERENCE_REGRETS, Columns
from holecard.learners.registry import TRACKS
from holecard.report.blocks import Table

RESAMPLES = 5000
MAX_RIVALS = 20  # If more learners than this were run, each is set against the built-in ones only.
FEW_SEEDS = 10  # With fewer, a bootstrap interval covers much less often than 95% of the time.

RELATIVE_REGRET = Metric(
    "relative",
    "relative regret",
    "Relative regret",
    "Relative regret is a run's regret over its task's reference, which is that of the best "
    "model-free learner of holecard 0.2.0. The aggregate is its interquartile mean (IQM) over all "
    "runs of the tasks without counting, with a stratified bootstrap interval.",
    sign=1,
    best=0,
    worst=np.inf,
    scale=1,
)


class Improvement(NamedTuple):
    """The `probability` that a learner's run ends better than one of the learner named in `over`.

    It is averaged over the tasks, and `low` to `high` is its 95% stratified bootstrap interval.
    """

    over: str
    probability: float
    low: float
    high: float


class Aggregate(NamedTuple):
    """One learner's result over several benchmark tasks.

    Attributes:
        algo: The learner's name.
        track: "model-free", or "knows-rules" if the learner is told how hands add up and are paid.
        iqm: The interquartile mean, over all runs of all the tasks, of regret divided by the task's
            reference regret. Less is better, and 0 is optimal play.
        low: The lower end of its 95% stratified bootstrap interval.
        high: The upper end.
        tasks: The names of the tasks.
        seeds: The number of runs on each task.
        built_in: Whether the runs came with the package.
        probability_of_improvement: An `Improvement` over each other learner. It is empty for the
            runs that came with the package.
    """

    algo: str
    track: str
    iqm: float
    low: float
    high: float
    tasks: list[str]
    seeds: int
    built_in: bool
    probability_of_improvement: list[Improvement]

    @property
    def interval(self) -> Interval:
        """The interquartile mean with the ends of its interval."""
        return Interval(self.iqm, self.low, self.high)

    def as_json(self) -> dict[str, Any]:
        """Return the row as JSON data."""
        improvements = [one._asdict() for one in self.probability_of_improvement]
        return self._asdict() | {"probability_of_improvement": improvements}


@cache
def _resampled_shares(tasks: int, runs: int, stream: int) -> Array:
    """Draw bootstrap samples of runs, and return each run's weight, as [task, sample, run].

    The draws are seeded, so that the same results always get the same interval.

    Args:
        tasks: The number of tasks.
        runs: The number of runs on each task. A run's weight is its fraction of a sample.
        stream: The seed. Two learners that are resampled independently need different ones.
    """
    rng = np.random.default_rng(stream)
    return rng.multinomial(runs, [1 / runs] * runs, (tasks, RESAMPLES)) / runs


def _with_percentiles(value: float | Array, resampled: Array) -> Interval:
    return Interval(float(value), *np.quantile(resampled, [TAIL, 1 - TAIL]).tolist())


def _interquartile_mean(values: Array) -> Array:
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(axis=-1)


def pooled_interquartile_mean(results: Array) -> Interval:
    """Return the interquartile mean of `results[task, run]`, with its 95% bootstrap interval."""
    rng = np.random.default_rng(0)
    resampled = np.hstack([rng.choice(runs, (RESAMPLES, len(runs))) for runs in results])
    return _with_percentiles(_interquartile_mean(results.ravel()), _interquartile_mean(resampled))


def probability_of_improvement(ours: Array, theirs: Array) -> Interval:
    """Return how often one learner's regret is below another's, with its 95% bootstrap interval.

    Args:
        ours: [task, run]: the first learner's regrets.
        theirs: [task, run]: the second learner's, on the same tasks.
    """
    wins = (1 + np.sign(theirs[:, None, :] - ours[:, :, None])) / 2  # [task, our run, their run]
    our_shares = _resampled_shares(*ours.shape, stream=1)
    their_shares = _resampled_shares(*theirs.shape, stream=2)
    resampled = np.einsum("tsr,tsr->s", our_shares @ wins, their_shares) / len(wins)
    return _with_percentiles(wins.mean(), resampled.round(12))


def aggregate_of(columns: Columns) -> list[Aggregate]:
    """Summarise each learner over the tasks without counting, best first within each track.

    Only learners that have a result on every one of those tasks are included, so that the rows can
    be compared. The learners that the user ran are listed before the built-in ones.

    Args:
        columns: Each task, with the results of the learners that took it.
    """
    by_task = {
        task.name: {one.algo: one for one in standings}
        for task, standings in columns
        if task.name in REFERENCE_REGRETS
    }
    if not by_task:
        return []
    first, *others = by_task.values()
    learners = [one for one in first.values() if all(_is_among(one, task) for task in others)]
    seeds = min(len(one.by_seed) for task in by_task.values() for one in task.values())
    relative = {
        one.algo: np.array(
            [
                np.array(task[one.algo].by_seed)[:seeds, -1].clip(0) / REFERENCE_REGRETS[name]
                for name, task in by_task.items()
            ]
        )
        for one in learners
    }
    few_were_run = sum(not one.built_in for one in learners) <= MAX_RIVALS
    rivals = [one.algo for one in learners if one.built_in or few_were_run]

    rows = []
    for algo, track, *_, built_in in learners:
        improvements = [
            Improvement(rival, *probability_of_improvement(relative[algo], relative[rival]))
            for rival in rivals
            if rival != algo and not built_in
        ]
        iqm = pooled_interquartile_mean(relative[algo])
        rows.append(Aggregate(algo, track, *iqm, [*by_task], seeds, built_in, improvements))
    return sorted(rows, key=lambda row: (row.built_in, *_rank(row)))


def _is_among(learner: Standing, standings: dict[str, Standing]) -> bool:
    """Return whether a learner has a result among one task's `standings`, which are by name.

    A built-in learner's shipped result does not stand in for a run of it that has not finished.
    """
    return learner.algo in standings and standings[learner.algo].built_in == learner.built_in


def _rank(row: Aggregate) -> tuple[int, float]:
    return [*TRACKS].index(row.track), row.iqm


def aggregate_standings(rows: Sequence[Aggregate]) -> list[Standing]:
    """Convert aggregate rows to `Standing`s without curves, ranked, for a plot or a table."""
    return [
        Standing(row.algo, row.track, [], [[]] * row.seeds, row.interval, row.built_in)
        for row in sorted(rows, key=_rank)
    ]


def aggregate_tables(rows: Sequence[Aggregate]) -> Iterator[Table]:
    """Yield a table for each learner that the user ran, with its probabilities of improvement.

    Each table ranks the learner and its rivals by their relative regret over the tasks.
    """
    header = ["Learner", "IQM", "95% interval", "P(▸ is better)", "95% interval"]
    for ours in (row for row in rows if not row.built_in):
        cells = {
            over: [f"{probability:.0%}", f"{low:.0%} to {high:.0%}"]
            for over, probability, low, high in ours.probability_of_improvement
        }
        lines = []
        for row in sorted(rows, key=_rank):
            if row is ours or row.algo in cells:
                name = "▸ " + row.algo if row is ours else row.algo
                if row.track != ours.track:
                    name += f" ({row.track})"
                values = RELATIVE_REGRET.cells(row.interval)
                lines.append([name, *values, *cells.get(row.algo, ["", ""])])
        yield Table(header, lines, title=f"Relative regret over {', '.join(ours.tasks)}")
