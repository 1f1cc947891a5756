"""`compare`: several learners on one game over many seeds, with the result and its saved form."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import SkipValidation

from holecard._util.compiled import Array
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
    count_runs,
    failures_section,
    run_experiment,
    short_digest,
    write_experiment,
)
from holecard.experiments.metrics import Metric
from holecard.experiments.sweep import LearnerLike, Sweep, sweep_fields
from holecard.experiments.training import Observation, describe_tracks
from holecard.game.rules import Rules, RulesLike
from holecard.learners.registry import track_by_name
from holecard.learners.states import COUNTING
from holecard.report.blocks import Block, Note, Plot, Report, Section, Table, Text, Verdict
from holecard.report.formats import points
from holecard.report.html import Reportable, render_page
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder
from holecard.storage.manifest import PAGE, Files, load_stored, reporting_damage
from holecard.storage.provenance import MadeBy
from holecard.storage.sources import strategy_under
from holecard.strategy.strategy import FIXED_STRATEGIES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RIVALS = 12
CURVES, MAX_CURVES_BYTES = "curves.csv", 1_000_000_000

_ABOUT_INTERVALS = (
    "Intervals from few seeds are wide, and cannot allow for a kind of failure that no seed has "
    "shown. A regret of 0 is drawn at the foot of the logarithmic axis. At most the best twenty "
    "learners are drawn, and curves.csv has them all."
)
_ABOUT_SECONDS = (
    "This is the time spent learning, without compiling or scoring. It depends on the machine and "
    "on what else was running."
)


class Result(NamedTuple):
    """A learner's interquartile mean regret over seeds, in bets, with its 95% interval."""

    algo: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int
    track: str


class CounterResult(NamedTuple):
    """A counter's interquartile mean SCORE, which is negative if it loses, with its interval."""

    algo: str
    score: float
    low: float
    high: float
    rounds: int
    seeds: int
    track: str


class Contest(NamedTuple):
    """The probability, `chance`, that a run of `algo` ends better than one of `rival`."""

    algo: str
    rival: str
    chance: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Comparison(Reportable):
    """What `holecard.compare` returns.

    Attributes:
        rules: The game.
        results: A row for each learner: `algo`, `regret` in bets or `score`, the 95% interval
            `low` to `high`, `rounds`, `seeds` and `track`.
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

    rules: Rules
    results: list[Result | CounterResult]
    failures: list[Failure]
    folder: Path
    curves: Curves
    request: dict[str, Any]
    made_by: MadeBy
    _stored_contests: list[Contest] | None = None

    def __repr__(self) -> str:
        ranked = self._ranked()
        best = [f"{row.algo!r}: {self._metric.of(row).value:.6g}" for row in ranked[:MAX_RIVALS]]
        listed = ", ".join(best) + (", ..." if len(ranked) > MAX_RIVALS else "")
        return f"Comparison({self._metric.key}={{{listed}}}, failures={len(self.failures)})"

    @property
    def interrupted(self) -> bool:
        """Whether it was stopped before every run had ended."""
        return self._ended < self._experiment.size

    def finals(self, algo: str) -> Array:
        """List what a learner's runs ended with.

        Args:
            algo: The learner's name in `results`.

        Returns:
            The final regret or SCORE of each seed.

        Example:
            >>> import holecard
            >>> holecard.compare("sarsa", "gymnasium", rounds=100, seeds=2).finals("sarsa").shape
            (2,)
        """
        return _finals(self.curves[algo])

    def contests(self) -> list[dict[str, Any]]:
        """Estimate the probability of improvement for each pair among the best twelve learners.

        Returns:
            For each pair: `algo`, `rival`, the probability `chance` that a run of the first ends
            better than one of the second, and its 95% interval `low` to `high`.

        Example:
            >>> import holecard
            >>> comparison = holecard.compare(["sarsa", "model"], "gymnasium", rounds=200, seeds=2)
            >>> comparison.contests()[0]["algo"]
            'model'
        """
        contests = self._stored_contests
        if contests is None:
            best = [row.algo for row in self._ranked()[:MAX_RIVALS]]
            contests = [
                Contest(*pair, *self._metric.probability_of_improvement(*map(self.finals, pair)))
                for pair in combinations(best, 2)
            ]
        return [contest._asdict() for contest in contests]

    def as_json(self) -> dict[str, Any]:
        """Return what `holecard compare --json` prints."""
        return {
            "results": [row._asdict() for row in self.results],
            "contests": self.contests(),
            "references": self._references(),
            "failures": [failure._asdict() for failure in self.failures],
            "interrupted": self.interrupted,
        }

    def report(self) -> Report:
        """Describe the comparison for the terminal, a page and a notebook."""
        metric = self._metric
        header = ["Learner", "Track", "Rounds", "Seeds", metric.heading, "95% interval"]
        rows = [
            [row.algo, row.track, f"{row.rounds:,}", str(row.seeds), *metric.cells(metric.of(row))]
            for row in self.results
        ]
        return Report(
            "Learners compared",
            [
                self._verdict(),
                Table(header, rows, 2),
                Note(f"Rules: {self.rules.describe(cut_card=metric.is_score)}."),
                Note(self._method()),
                self._experiment.reuse_note(),
                failures_section(self.failures, "They are left out of every figure."),
                *self._plot_sections(),
                Section("The probability that one beats another", self._contest_blocks),
                Section("Fixed strategies", self._reference_blocks),
            ],
        )

    @property
    def _experiment(self) -> Experiment:
        return Experiment(self.request, self.made_by)

    @property
    def _metric(self) -> Metric:
        return _metric_of(self.request)

    @property
    def _ended(self) -> int:
        return count_runs(self.curves) + len(self.failures)

    def _ranked(self) -> list[Result | CounterResult]:
        metric = self._metric
        return sorted(self.results, key=lambda row: metric.sign * metric.of(row).value)

    def _references(self) -> dict[str, float]:
        """Return the exact regret of the fixed strategies."""
        if self._metric.is_score:
            return {}
        solution = solution_of(self.rules)
        fixed = {name: strategy_under(name, self.rules) for name in ("basic", *FIXED_STRATEGIES)}
        return {name: solution.optimal_ev - solution.ev(play) for name, play in fixed.items()}

    def _verdict(self) -> Verdict:
        """Name a winner only if the seeds show that it beats every other learner."""
        if self.interrupted:
            return self._experiment.stop_verdict(self._ended)
        if not self.results:
            return Verdict("Every run failed, so there is nothing to compare.", "bad")
        metric, (best, *rivals) = self._metric, self._ranked()
        value, ends = metric.cells(metric.of(best))
        figure = f"{value}{'' if metric.is_score else ' points'} ({ends})"
        finals = self.finals(best.algo)
        level = [one.algo for one in rivals if not metric.beats(finals, self.finals(one.algo))]
        if not rivals:
            text = f"{best.algo} ends with a {metric.name} of {figure}."
        elif level:
            others = ", ".join(level) if len(level) <= 3 else f"{len(level)} others"
            text = f"No clear winner: these seeds do not tell {best.algo} from {others}."
            text += " Try more seeds."
        else:
            most = "highest" if metric.is_score else "least"
            text = f"{best.algo} ends with the {most} {metric.name}: {figure}."
            if best.track == "knows-rules" and any(one.track != best.track for one in rivals):
                text += " It knows the rules, unlike a model-free learner."
            if any(one.rounds != best.rounds for one in rivals):
                text += " The learners had different numbers of rounds."
        if self.failures:
            return Verdict(f"{text} Failed runs are left out: {len(self.failures):,}.", "warning")
        return Verdict(text)

    def _method(self) -> str:
        text = f"{self._metric.definition} Figures are interquartile means over seeds. "
        text += describe_tracks({row.track for row in self.results})
        if self.made_by.get("holecard") == "0.1.0":
            text += " These intervals are from holecard 0.1.0, and too narrow with few seeds."
        return text

    def _plot_sections(self) -> list[Section]:
        """Counters are measured only at the end, so they have intervals but no curves."""
        notes = {"score": _ABOUT_INTERVALS}
        if not self._metric.is_score:
            notes = {"rounds": _ABOUT_INTERVALS, "seconds": _ABOUT_SECONDS}
        sections = []
        for axis, note in notes.items() if self.results else ():
            title = "SCORE" if axis == "score" else f"Regret against {axis}"
            plot = Plot(axis, partial(self._figure, axis), title)
            sections.append(Section(title, [plot, Note(note)]))
        return sections

    def _figure(self, axis: str) -> "Figure":
        from holecard.experiments.plots import PALETTE, Series, learners_figure

        series = []
        for row, style in zip(self._ranked(), PALETTE, strict=False):
            rounds, seconds, figures = np.moveaxis(
                np.array([*self.curves[row.algo].values()]), -1, 0
            )
            x = np.median(seconds if axis == "seconds" else rounds, axis=0)
            series.append(Series(row.algo, row.track, x, figures, self._metric.of(row), style))
        return learners_figure(series, self._metric, axis.title(), self._references())

    def _contest_blocks(self) -> Iterator[Block]:
        rows = [
            [algo, rival, f"{probability:.0%}", f"{low:.0%} to {high:.0%}"]
            for algo, rival, probability, low, high in map(dict.values, self.contests())
        ]
        if rows:
            yield Text(
                "This is how often a run of the learner ends better than a run of its rival. Ties "
                "count half." + " The best twelve are shown." * (len(self.results) > MAX_RIVALS)
            )
            yield Table(["Learner", "Rival", "Probability", "95% interval"], rows, 2)

    def _reference_blocks(self) -> Iterator[Block]:
        rows = [[name, points(regret)] for name, regret in self._references().items()]
        yield Table(["Strategy", "Exact regret, points"], rows)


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
    """Train several learners over many seeds, and rank them by exact regret or by SCORE.

    Each run starts from a new copy of its learner's code, and is saved as soon as it ends. The
    same call again, or with more seeds, makes only the runs that are missing. Runs made by other
    code are never reused.

    Args:
        learners: A learner, a list of them, or the path of a TOML sweep file. A learner is a name
            such as "sarsa:step_size=0.1", a `Learner` class, "FILE.py:Class", or a dict of `algo`,
            settings and a `name`. Lists in such a dict are tried in every combination.
        rules: The game: a `Rules`, a preset, a dict or a TOML file.
        rounds: The rounds in each run. Default: a million.
        seeds: How many seeds each learner gets. Default: 10.
        observe: "total" (default) or "composition"; "count" or "shoe" to rank counters by SCORE.
        first_seed: The seeds count up from this one. Default: 0.
        workers: How many cores to use. Default: all. The result does not depend on it.
        scheduler: The address of a Dask scheduler to run on.
        out: The folder to write. Default: one under `runs/` that is named after the request.
        force: Whether to make every run anew, or to replace other results in `out`.
        progress: Called with the number of runs that have ended, and their total.
        **options: A counter's options, as in `train`.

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
    open_folder = partial(
        comparison_folder, out, {"seeds": sweep.seeds, "entrants": entrants}, force
    )
    summarise = partial(_summarise, {name: one.track for name, one in trainings.items()})
    return run_experiment(
        trainings, open_folder, summarise, write_comparison, workers, scheduler, progress
    )


def _finals(by_seed: dict[int, Array]) -> Array:
    return np.array([curve[-1, -1] for curve in by_seed.values()])


def _rules_of(request: dict[str, Any]) -> Rules:
    return Rules(**request["entrants"][0]["rules"])


def _metric_of(request: dict[str, Any]) -> Metric:
    return Metric.of_games([_rules_of(request)], request["entrants"][0]["observe"] in COUNTING)


def _summarise(
    tracks: dict[str, str],
    experiment: Experiment,
    folder: Path,
    curves: Curves,
    failures: list[Failure],
) -> Comparison:
    request, metric = experiment.request, _metric_of(experiment.request)
    budgets = {entrant["name"]: entrant["rounds"] for entrant in request["entrants"]}
    row = CounterResult if metric.is_score else Result
    results = [
        row(name, *metric.interquartile_mean(_finals(runs)), budgets[name], len(runs), tracks[name])
        for name, runs in curves.items()
    ]
    if metric.is_score:
        results.sort(key=lambda one: -metric.of(one).value)
    rules = _rules_of(request)
    return Comparison(rules, results, failures, folder, curves, request, experiment.made_by)


def comparison_folder(
    path: str | Path, request: dict[str, Any], force: bool, made_by: MadeBy
) -> Folder:
    """Return a comparison's folder, in which the same request with more seeds carries on."""
    return Folder(path, "compare", request, force, made_by, growing="seeds")


def write_comparison(comparison: Comparison, folder: Folder) -> None:
    """Write a comparison's page, tables and plot."""
    from holecard.report.plots import as_png

    metric = comparison._metric
    checkpoints = (
        (algo, seed, int(rounds), *figures)
        for algo, by_seed in comparison.curves.items()
        for seed, curve in by_seed.items()
        for rounds, *figures in curve.tolist()
    )
    columns = (CounterResult if metric.is_score else Result)._fields
    files: Files = {
        "results.csv": as_csv(columns, comparison.results),
        CURVES: as_csv(["algo", "seed", "rounds", "seconds", metric.key], checkpoints),
        PAGE: render_page(comparison.report()),
    }
    if comparison.results and not metric.is_score:
        files["regret.png"] = as_png(comparison._figure("rounds"))
    seeds_done = comparison._ended // len(comparison.request["entrants"])
    write_experiment(folder, comparison.as_json() | {"length": seeds_done}, files)


class _StoredComparison(StoredExperiment):
    """A comparison's manifest. One that was killed has only `tracks`, and its trials."""

    tracks: dict[str, str] = {}  # noqa: RUF012
    results: list[dict[str, Any]] | None = None
    failures: list[Failure] = []  # noqa: RUF012
    contests: list[Contest] | None = None


def load_comparison(folder: Path) -> Comparison:
    """Load a comparison with the figures that it had, or those of the runs that had ended."""
    stored = load_stored(folder, _StoredComparison)
    with reporting_damage(folder):
        experiment = stored.experiment()
        metric = _metric_of(stored.request)
        # Format 1 recorded no tracks.
        tracks = {one["name"]: track_by_name(one["algo"]) for one in stored.request["entrants"]}
        tracks |= stored.tracks
        rows = [{"track": tracks[row["algo"]], **row} for row in stored.results or ()]
        results = [
            check("results", row, CounterResult if metric.is_score else Result) for row in rows
        ]
        if results and (folder / CURVES).exists():
            seeds = {row.algo: row.seeds for row in results}
            curves = _read_curves(folder, {name: seeds[name] for name in tracks if name in seeds})
        else:
            curves = experiment.read_trials(folder)
        found = _summarise(tracks, experiment, folder, curves, stored.failures)
        if not results:
            return found
        computed, recorded = ([metric.of(row).value for row in r] for r in (found.results, results))
        if len(computed) != len(recorded) or not np.allclose(computed, recorded, 1e-9, 1e-12):
            raise ValueError("its runs do not give its results")
        return replace(found, results=results, _stored_contests=stored.contests)


def _read_curves(folder: Path, runs_of: dict[str, int]) -> Curves:
    """Read curves.csv. Runs are matched to learners by order, since a name may be escaped there."""
    text = read_bytes(folder / CURVES, MAX_CURVES_BYTES).decode()
    _, *rows = csv.reader(io.StringIO(text, newline=""))
    runs = (
        (int(seed), np.array([point for _, _, *point in points], float))
        for (_, seed), points in groupby(rows, key=lambda row: row[:2])
    )
    return {algo: dict(islice(runs, count)) for algo, count in runs_of.items()}
