"""`compare`: train several learners on one game over many seeds, and rank them.

The module also has the result, `Comparison`, and the form in which it is saved.
"""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import SkipValidation

from holecard._util.compiled import Array
from holecard._util.errors import short_repr
from holecard._util.files import as_csv, read_bytes
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import (
    PathLike,
    RoundsLike,
    Seed,
    Seeds,
    Workers,
    check,
    checked,
    without_none,
)
from holecard.exact.solution import solution_of
from holecard.experiments.experiment import (
    Curves,
    Experiment,
    Failure,
    StoredExperiment,
    as_dicts,
    run_experiment,
    short_digest,
)
from holecard.experiments.metrics import Metric, Standing, metric_of, standings_table
from holecard.experiments.sweep import LearnerLike, Sweep, sweep_fields
from holecard.experiments.training import Observation, describe_tracks
from holecard.game.rules import Rules, RulesLike
from holecard.learners.states import COUNTING
from holecard.report.blocks import Block, Note, Plot, Section, Table, Text, Verdict
from holecard.report.formats import points
from holecard.report.progress import with_progress_bar
from holecard.storage.manifest import Files
from holecard.storage.sources import strategy_under
from holecard.strategy.strategy import FIXED_STRATEGIES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RIVALS = 12
CURVES, MAX_CURVES_BYTES = "curves.csv", 1_000_000_000

_PLOT_NOTES = {
    "rounds": "A regret of 0 is drawn at the foot of the logarithmic axis.",
    "seconds": "This is the time spent learning, without compiling or scoring. It depends on the "
    "machine and on what else was running.",
    "score": "A counter is measured only at the end, so it has no curve.",
}


class Result(NamedTuple):
    """One learner's result in a comparison.

    `regret` is how much less the learned strategy earns than optimal play, in bets per round. It is
    the interquartile mean over `seeds` runs, with the 95% interval `low` to `high`. `track` says
    whether the learner `algo` is "model-free" or "knows-rules".
    """

    algo: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int
    track: str


class CounterResult(NamedTuple):
    """One card-counting learner's result in a comparison.

    `score` is SCORE, the usual measure of a card counter: a million times the square of the win
    rate over its standard deviation, with a minus sign if it loses. It is the interquartile mean
    over `seeds` runs, with the 95% interval `low` to `high`. `track` says whether the learner
    `algo` is "model-free" or "knows-rules".
    """

    algo: str
    score: float
    low: float
    high: float
    rounds: int
    seeds: int
    track: str


class Contest(NamedTuple):
    """The probability, `chance`, that a training run of `algo` ends better than one of `rival`.

    `low` to `high` is the 95% interval of that probability.
    """

    algo: str
    rival: str
    chance: float
    low: float
    high: float


class _StoredComparison(StoredExperiment):
    """The schema of a saved comparison's manifest, the JSON file that describes its folder.

    `results` has a row for each learner, and `contests` has, for pairs of learners, the probability
    that one ends better than the other. The lists are empty if the process was killed.
    """

    results: list[dict[str, Any]] = []  # noqa: RUF012
    failures: list[Failure] = []  # noqa: RUF012
    contests: list[Contest] = []  # noqa: RUF012


class Comparison(Experiment):
    """The result of `holecard.compare`: how several learners did on one game, over many seeds.

    Attributes:
        failures: The `algo`, `seed` and `error` of each run that failed.
        folder: Where it is saved.
        curves: For each learner and seed, an array with a row for each checkpoint: rounds,
            seconds, and regret or SCORE.
        request: The seeds, and each learner with its settings.
        made_by: The versions and digests of the code that ran.

    Example:
        >>> import holecard
        >>> comparison = holecard.compare(["sarsa", "model"], "gymnasium", rounds=200, seeds=2)
        >>> [row.algo for row in comparison.results]
        ['sarsa', 'model']
    """

    _kind, _title, _schema = "compare", "Learners compared", _StoredComparison

    def __repr__(self) -> str:
        values = {row.algo: round(self._metric.of(row).value, 6) for row in self.results}
        return f"Comparison({self._metric.key}={short_repr(values)}, failures={len(self.failures)})"

    @cached_property
    def rules(self) -> Rules:
        """The rules of the game that every learner was trained on."""
        return Rules(**self.request["entrants"][0]["rules"])

    @cached_property
    def results(self) -> list[Result | CounterResult]:
        """A row for each learner, with its final result as an interquartile mean over seeds.

        A row has `algo`, `regret` in bets (or `score` for a card counter), the 95% interval `low`
        to `high`, `rounds`, `seeds`, and `track` ("model-free" or "knows-rules"). Card counters are
        listed best first, and other learners in the order in which they were given.
        """
        rows = []
        for algo, runs in self.curves.items():
            final = self._metric.interquartile_mean(self.finals(algo))
            rounds = self._entrants[algo]["rounds"]
            rows.append(self._row_class(algo, *final, rounds, len(runs), self.tracks[algo]))
        return self._best_first(rows) if self._metric.is_score else rows

    def finals(self, algo: str) -> Array:
        """Return one learner's result at the end of training, for each of its seeds.

        Args:
            algo: The learner's name in `results`.

        Returns:
            The final regret or SCORE of each seed.

        Example:
            >>> import holecard
            >>> holecard.compare("sarsa", "gymnasium", rounds=100, seeds=2).finals("sarsa").shape
            (2,)
        """
        return np.array([curve[-1, -1] for curve in self.curves[algo].values()])

    def contests(self) -> list[dict[str, Any]]:
        """Estimate how often one learner beats another, for each pair among the best twelve.

        Returns:
            For each pair: `algo`, `rival`, the probability `chance` that a run of the first ends
            better than one of the second, and its 95% interval `low` to `high`.

        Example:
            >>> import holecard
            >>> comparison = holecard.compare(["sarsa", "model"], "gymnasium", rounds=200, seeds=2)
            >>> comparison.contests()[0]["algo"]
            'model'
        """
        return as_dicts(self._contests)

    def as_json(self) -> dict[str, Any]:
        """Return the comparison's results as JSON data, which `holecard compare --json` prints."""
        return {
            "results": as_dicts(self.results),
            "contests": self.contests(),
            "references": self._references(),
            "failures": as_dicts(self.failures),
            "interrupted": self.interrupted,
        }

    @cached_property
    def _metric(self) -> Metric:
        return metric_of([self.rules], self.request["entrants"][0]["observe"] in COUNTING)

    @property
    def _row_class(self) -> type[Result | CounterResult]:
        return CounterResult if self._metric.is_score else Result

    @cached_property
    def _contests(self) -> list[Contest]:
        best = [row.algo for row in self._best_first(self.results)[:MAX_RIVALS]]
        return [
            Contest(*pair, *self._metric.probability_of_improvement(*map(self.finals, pair)))
            for pair in combinations(best, 2)
        ]

    def _best_first(self, rows: list[Result | CounterResult]) -> list[Result | CounterResult]:
        return sorted(rows, key=lambda row: self._metric.sign * self._metric.of(row).value)

    def _references(self) -> dict[str, float]:
        """Return the exact regret, in bets, of basic strategy and of a few naive ones, by name.

        They are baselines to show beside the learners. A comparison of card counters has none.
        """
        if self._metric.is_score:
            return {}
        solution, names = solution_of(self.rules), ("basic", *FIXED_STRATEGIES)
        return {n: solution.optimal_ev - solution.ev(strategy_under(n, self.rules)) for n in names}

    def _verdict(self) -> Verdict:
        """Return the report's headline, which names a winner only if it clearly beats the rest."""
        if not self.results:
            return Verdict("Every run failed, so there is nothing to compare.", "bad")
        metric, (best, *rivals) = self._metric, self._best_first(self.results)
        value, ends = metric.cells(metric.of(best))
        unit, finals = "" if metric.is_score else " points", self.finals(best.algo)
        text = f"{best.algo} ends with a {metric.name} of {value}{unit} ({ends})."
        if level := [one.algo for one in rivals if not metric.beats(finals, self.finals(one.algo))]:
            text = f"No clear winner: {best.algo} may be no better than {level[0]}. Try more seeds."
        elif rivals:
            text = f"The winner is clear: {text}"
        if len({(row.track, row.rounds) for row in self.results}) > 1:
            text += " Note that the learners differ in their track or their rounds."
        if self.failures:
            return Verdict(f"{text} Failed runs are left out: {len(self.failures):,}.", "warning")
        return Verdict(text)

    def _blocks(self) -> Iterator[Block]:
        metric = self._metric
        yield standings_table(self._standings("rounds"), metric)
        yield Note(f"Rules: {self.rules.describe(cut_card=metric.is_score)}.")
        yield Note(
            f"{metric.definition} The table has interquartile means over seeds. An interval cannot "
            "allow for a kind of failure that no seed has shown. "
            f"{describe_tracks({row.track for row in self.results})}"
        )
        if self.made_by.get("holecard") == "0.1.0":
            yield Note("These intervals are from holecard 0.1.0, and too narrow with few seeds.")
        if not self.results:
            return
        for axis in ["score"] if metric.is_score else ["rounds", "seconds"]:
            title = "SCORE" if metric.is_score else f"Regret against {axis}"
            note = Note(f"{_PLOT_NOTES[axis]} At most the best twenty learners are drawn.")
            yield Section(title, [Plot(axis, partial(self._figure, axis), title), note])
        yield Section("The probability that one beats another", self._contest_blocks)
        yield Section("Fixed strategies", self._reference_blocks)

    def _standings(self, axis: str) -> list[Standing]:
        """Return each learner's curves and final result, best first, for a table or a plot.

        Args:
            axis: What the curves are plotted against: "seconds", or otherwise rounds.
        """
        standings = []
        for row in self._best_first(self.results):
            curves = np.array([*self.curves[row.algo].values()])
            rounds, seconds, values = np.moveaxis(curves, -1, 0)  # [seed, checkpoint]
            x = np.median(seconds if axis == "seconds" else rounds, axis=0)
            standings.append(Standing(row.algo, row.track, x, values, self._metric.of(row)))
        return standings

    def _figure(self, axis: str) -> "Figure":
        from holecard.experiments.plots import PALETTE, learners_figure

        best = [*zip(self._standings(axis), PALETTE, strict=False)]
        return learners_figure(best, self._metric, axis.title(), self._references())

    def _contest_blocks(self) -> Iterator[Block]:
        rows = [
            [algo, rival, f"{probability:.0%}", f"{low:.0%} to {high:.0%}"]
            for algo, rival, probability, low, high in self._contests
        ]
        if rows:
            yield Text(
                "This is how often a run of the learner ends better than a run of its rival. Ties "
                "count half. At most the best twelve learners are shown."
            )
            yield Table(["Learner", "Rival", "Probability", "95% interval"], rows, 2)

    def _reference_blocks(self) -> Iterator[Block]:
        rows = [[name, points(regret)] for name, regret in self._references().items()]
        yield Table(["Strategy", "Exact regret, points"], rows)

    def _contents(self) -> tuple[dict[str, Any], Files]:
        from holecard.report.plots import as_png

        checkpoints = (
            (algo, seed, int(rounds), seconds, value)
            for algo, by_seed in self.curves.items()
            for seed, curve in by_seed.items()
            for rounds, seconds, value in curve.tolist()
        )
        files: Files = {
            "results.csv": as_csv(self._row_class._fields, self.results),
            CURVES: as_csv(["algo", "seed", "rounds", "seconds", self._metric.key], checkpoints),
        }
        if self.results and not self._metric.is_score:
            files["regret.png"] = as_png(self._figure("rounds"))
        seeds_done = self._runs_ended // len(self._entrants)
        return self.as_json() | {"length": seeds_done}, files

    def _restore(self, stored: _StoredComparison) -> None:
        self.failures, metric = stored.failures, self._metric
        if stored.results:
            self._contests = stored.contests
            self.results = [
                check("results", {"track": self.tracks[row["algo"]], **row}, self._row_class)
                for row in stored.results
            ]
            if (self.folder / CURVES).exists():  # Otherwise the curves come from the trials.
                self.curves = self._read_curves()
        for row in self.results:
            computed = metric.interquartile_mean(self.finals(row.algo))
            if not math.isclose(computed.value, metric.of(row).value, abs_tol=1e-12):
                raise ValueError("its runs do not give its results")

    def _read_curves(self) -> Curves:
        """Read the learning curves from the saved curves.csv, keyed by learner and then by seed.

        Runs are matched to learners by their order in the file and not by name, since a name that
        looks like a spreadsheet formula is escaped there.
        """
        text = read_bytes(self.folder / CURVES, MAX_CURVES_BYTES).decode()
        _, *rows = csv.reader(io.StringIO(text, newline=""))
        runs = (
            (int(seed), np.array([row[2:] for row in checkpoints], float))
            for (_, seed), checkpoints in groupby(rows, key=lambda row: row[:2])
        )
        seeds = {row.algo: row.seeds for row in self.results}
        return {algo: dict(islice(runs, seeds[algo])) for algo in self._entrants if algo in seeds}


@with_progress_bar("Comparing")
@checked
def compare(
    learners: SkipValidation[LearnerLike | Path | Sequence[LearnerLike | Path]],
    rules: RulesLike = None,
    rounds: RoundsLike | None = None,
    seeds: Seeds | None = None,
    *,
    observe: Observation | None = None,
    first_seed: Seed | None = None,
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Comparison:
    """Train several learners over many seeds, and rank them by exact regret against optimal play.

    Card counters are ranked by SCORE instead: a million times the square of the win rate over its
    standard deviation.

    Each run starts from a new copy of its learner's code, and is saved as soon as it ends. The same
    call again, or with more seeds, makes only the runs that are missing. Runs made by other code
    are never reused.

    Args:
        learners: A learner, a list of them, or the path of a TOML sweep file. A learner is a name
            such as "sarsa:step_size=0.1", a `Learner` class, "FILE.py:Class", or a dict of `algo`,
            settings and a `name`. Lists in such a dict are tried in every combination. A learner
            may also be a function `train(env, rounds, seed)`, as in `holecard.benchmark`.
        rules: The game: a `Rules`, a preset, a dict or a TOML file.
        rounds: The rounds in each run. Default: a million.
        seeds: How many seeds each learner gets. Default: 10.
        observe: What the learners are shown: the hand's "total" (default) or "composition" (its
            cards). With "count", or "shoe" (the cards left), they learn to count cards and to bet.
        first_seed: The seeds count up from this one. Default: 0.
        workers: How many cores to use. Default: all. The result does not depend on it.
        scheduler: The address of a Dask scheduler to run on.
        out: The folder to write. Default: one under `runs/`, named after the learners and the game.
        force: Whether to make every run anew, or to replace other results in `out`.
        progress: Called with the number of runs that have ended, and their total.
        **options: For card counters: `system`, `rounding`, `deck_estimate`, `initial_count`,
            `spread` and `test_rounds`.

    Returns:
        The `Comparison`. Runs that failed are listed in its `failures`, and left out.

    Raises:
        InputError: A learner or an option is not valid, or `out` holds other results.
        Interrupted: After Ctrl-C. Its `run` is the comparison of the runs that had ended.

    Example:
        >>> import holecard
        >>> comparison = holecard.compare(["sarsa", "model"], "gymnasium", rounds=200, seeds=2)
        >>> sarsa, model = comparison.results
        >>> model.regret < sarsa.regret
        True
    """
    options.update(rules=rules, rounds=rounds, seeds=seeds, observe=observe, first_seed=first_seed)
    sweep = Sweep(**sweep_fields(learners) | without_none(options))
    trainings = sweep.trainings()
    entrants = [{"name": name} | training.describe() for name, training in trainings.items()]
    out = out or Path("runs", f"compare-{short_digest(entrants)}")
    request = {"seeds": sweep.seeds, "entrants": entrants}
    return run_experiment(Comparison, trainings, request, out, force, workers, scheduler, progress)
