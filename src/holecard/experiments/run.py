"""`train`: train one learner once, and compute the exact value of its strategy as it learns.

The module also has the result, `Run`, and the code that saves and loads it.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted
from holecard._util.files import as_csv
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import (
    PathLike,
    Rounds,
    RoundsLike,
    Seed,
    Workers,
    checked,
    without_none,
)
from holecard.agents.sections import learning_blocks, value_sections
from holecard.exact.score import (
    Score,
    chart_against_basic,
    mistakes_note,
    mistakes_table,
    score_results,
    score_strategy,
    score_verdict,
)
from holecard.exact.solution import solution_of
from holecard.exact.values import Estimates, estimates_of, optimal_evaluation
from holecard.experiments.snapshot import Snapshot
from holecard.experiments.sweep import learner_fields
from holecard.experiments.training import (
    Observation,
    Training,
    is_built_in,
    plan_training,
    seeded_globals,
)
from holecard.game.actions import ACTIONS
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.game.situations import Observe
from holecard.learners.interface import Learner
from holecard.learners.loop import TrainingLoop
from holecard.learners.registry import describe_inputs, track_by_name
from holecard.learners.states import HandStates, hand_states
from holecard.learners.tabular import QLearning
from holecard.report.blocks import Block, Note, Report, Section, Table, Text
from holecard.report.formats import REGRET_DEFINITION, percent, points
from holecard.report.html import Reportable, render_page
from holecard.report.progress import with_progress_bar
from holecard.simulation.plots import reward_history_plot, sd_with_interval, session_histogram_plot
from holecard.simulation.result import Tally
from holecard.simulation.simulator import session_winnings
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import (
    ARRAYS,
    PAGE,
    Files,
    Stored,
    as_npz,
    checked_array,
    load_stored,
    read_arrays,
    reporting_damage,
)
from holecard.storage.provenance import MadeBy, made_by
from holecard.strategy.chart import chart_of
from holecard.strategy.strategy import Strategy

if TYPE_CHECKING:  # The code for counters is slow to import, so only their runs import it.
    from holecard.counting.run import CountRun

# The curve of a run in an experiment: rounds, seconds, and regret or SCORE, at each checkpoint.
LearningCurve: TypeAlias = Sequence[tuple[int, float, float]]

SEGMENTS = 50  # The reward history divides a run into this many segments of equal length.
ROUNDS_PER_EVALUATION = 40_000  # A shorter segment shares an exact evaluation with its neighbours.
MISTAKES_SHOWN = 15

POLICY_LEARNERS = "policy-gradient", "ppo"  # Their `values` are preferences, not estimates.
_warmed_up: set[tuple[object, ...]] = set()


class Point(NamedTuple):
    """A point on a learning curve: the rounds and seconds of training so far, and the regret.

    The regret is exactly how much less the strategy earns than optimal play, in bets per round.
    """

    rounds: int
    seconds: float
    regret: float


@dataclass(frozen=True, repr=False)
class Run(Reportable):
    """What `holecard.train` returns for a learner that does not count cards.

    Attributes:
        training: What was asked for: `algo`, `settings`, `observe`, `seed` and the budget.
        rounds: The rounds that were played.
        seconds: The time spent learning, without compiling or scoring.
        exact: The strategy's exact expected value, regret and mistakes, as from `holecard.score`.
        strategy: The strategy that was learned.
        curve: `rounds`, `seconds` and exact `regret` at each checkpoint.
        history: The rewards in each of up to 50 equal segments of the run, in order.
        values: The learner's action values, with a row for each of `states` and a column for each
            action.
        visits: How often it took each action, in the same shape.
        made_by: The versions and digests of the code that ran.

    Example:
        >>> import holecard
        >>> run = holecard.train("gymnasium", "q-learning", rounds=1000)
        >>> run.rounds, run.curve[-1].regret == run.regret
        (1000, True)
    """

    training: Training
    rounds: int
    seconds: float
    exact: Score
    strategy: Strategy
    curve: list[Point]
    history: list[Tally]
    values: Array
    visits: Array
    made_by: MadeBy
    _evaluate_segments: Callable[[], list[float]]  # It is slow, so it waits until it is needed.

    def __repr__(self) -> str:
        return (
            f"Run(algo={self.training.algo!r}, rounds={self.rounds}, ev={self.ev:.6f}, "
            f"regret={self.regret:.6f}, rules={self.rules!r})"
        )

    @property
    def rules(self) -> Rules:
        """The rules of the game that the learner was trained on."""
        return self.training.rules

    @property
    def track(self) -> str:
        """The learner's category, by how much it is told about the game.

        A "model-free" learner gets only observations and rewards. A "knows-rules" learner also sees
        the cards on the table, and knows how hands add up and are paid.
        """
        return self.training.track

    @property
    def ev(self) -> float:
        """The strategy's exact expected value, in bets per round."""
        return self.exact.ev

    @property
    def regret(self) -> float:
        """How much less the strategy earns than optimal play, in bets per round."""
        return self.exact.regret

    @property
    def interrupted(self) -> bool:
        """Whether training was stopped before it had played all the rounds that were asked for."""
        return self.rounds < self.training.rounds

    @property
    def states(self) -> list[dict[str, int]]:
        """The state for each row of `values` and `visits`, as a dict of what the learner saw."""
        states = self._states
        return [dict(zip(states.columns, row, strict=True)) for row in states.rows.tolist()]

    @property
    def estimates(self) -> Estimates | None:
        """The learner's estimates of the action values Q, for comparison with the exact ones.

        None for a learner such as policy gradient, whose `values` are only action preferences.
        """
        if self.training.algo in POLICY_LEARNERS or not self.strategy.deterministic:
            return None
        return estimates_of(self._states.of, self.values, self._states.legal)

    @cached_property
    def without_luck(self) -> list[float]:
        """The expected reward per round as training went on, in bets, without the cards' noise.

        The list has an entry for each of the consecutive segments of the run in `history`. The
        entry is the exact expected value of choosing actions as often as the learner did in that
        segment, exploration included. The list is empty for a run that release 0.1.0 saved.
        """
        return self._evaluate_segments()

    def as_json(self) -> dict[str, Any]:
        """Return the training run's results as JSON data, which `holecard train --json` prints."""
        return score_results(self.exact) | {
            "rounds": self.rounds,
            "seconds": self.seconds,
            "interrupted": self.interrupted,
            "track": self.track,
            "rules": self.rules.as_json(),
        }

    def report(self) -> Report:
        """Build the `Report` of the run's results, for a terminal, web page or notebook."""
        training, exact = self.training, self.exact
        when = "Stopped after" if self.interrupted else "After"
        evs = {"Learned": exact.ev, "Basic": exact.basic_ev, "Optimal": exact.optimal_ev}
        rows = [[name, percent(ev), points(exact.optimal_ev - ev)] for name, ev in evs.items()]
        curve = [(point.rounds, point.regret) for point in self.curve]
        estimates = self.estimates
        about_curve, curve_plot = learning_blocks(exact, curve)
        method = Text(
            "A solver went through every hand that a full shoe can deal, so EV and regret have no "
            "sampling error. Basic strategy is the chart that casinos sell, and optimal play also "
            f"heeds which cards make up a total. {REGRET_DEFINITION} The chart shows what the "
            "learner mostly does with each hand. Its EV uses all that it learned, which can be "
            "finer than a chart."
        )
        settings = "".join(f", {name} {value}" for name, value in training.settings.items())
        inputs = describe_inputs(training.algo, self.track, training.observe)
        rules = self.rules.describe(cut_card=False)
        chart = chart_against_basic(solution_of(self.rules), self.strategy)
        return Report(
            f"Blackjack learned by {training.algo}",
            [
                score_verdict(exact, f"{when} {self.rounds:,} rounds, {training.algo}"),
                Table(["Strategy", "Exact EV per round", "Regret, points"], rows),
                curve_plot,
                Note(f"Rules: {rules}. Seed {training.seed}{settings}. {inputs}"),
                Section("Its strategy chart", [chart], in_terminal=True),
                Section("How it was measured", [method, about_curve]),
                Section("What it won while learning", self._history_blocks),
                Section("Its costliest mistakes", self._mistake_blocks),
                *(value_sections(exact, estimates) if estimates else ()),
                Section("Sessions of 100 rounds", self._session_blocks),
            ],
        )

    @property
    def _states(self) -> HandStates:
        return hand_states(self.rules, self.training.observe)

    def _history_blocks(self) -> Iterator[Block]:
        yield Text(
            "This is the mean reward in each successive part of the run, exploration included. The "
            "noise of one round is far larger than any difference between good strategies, so a "
            "reward curve cannot tell how well an agent plays."
        )
        yield reward_history_plot(self.history, self.without_luck)
        if self.without_luck:
            yield Note("The black line is the exact value of the mix of actions that it took.")

    def _mistake_blocks(self) -> Iterator[Block]:
        visits = []
        if self.training.algo != "model":  # Its values do not depend on which actions it tried.
            for mistake in self.exact.mistakes[:MISTAKES_SHOWN]:
                state = self._states.of[mistake.decision]
                tried = dict(zip(ACTIONS, self.visits[state], strict=True))
                visits.append(f"{tried[mistake.played]:,.0f} / {tried[mistake.best]:,.0f}")
        yield mistakes_table(self.exact, MISTAKES_SHOWN, visits or None)
        yield mistakes_note(self.exact, MISTAKES_SHOWN)
        if visits:
            yield Note(
                "Visits count how often the learner tried each action there. Few visits to the "
                "best one mean that it stopped exploring too soon, and many that the two are "
                "close. A learner that sees only totals cannot avoid mistakes that depend on cards."
            )

    def _session_blocks(self) -> Iterator[Block]:
        sessions = [
            session_winnings(strategy, self.rules, self.training.seed + number, 1000, 100)
            for number, strategy in enumerate((self.strategy, solution_of(self.rules).basic), 1)
        ]
        learned, basic = map(sd_with_interval, sessions)
        yield Text(
            f"Over 1,000 simulated sessions, the standard deviation of a session is {learned} "
            f"points for the learned strategy and {basic} for basic strategy (95% intervals). The "
            f"exact difference between them is {points(abs(self.ev - self.exact.basic_ev))} points."
        )
        yield session_histogram_plot(sessions, "% of the bet")


@overload
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    observe: Literal["total", "composition"] = "total",
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Run: ...


@overload
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    observe: Literal["count", "shoe"],
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> "CountRun": ...


@with_progress_bar("Training")
@checked
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    observe: Observation = "total",
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Reportable:
    """Train a learner from scratch, and score what it learns exactly.

    Args:
        rules: The game: a `Rules`, a preset, a dict or a TOML file.
        algo: A built-in learner's name, a `Learner` class, or "FILE.py:Class". Settings may follow
            a name, as in "sarsa:step_size=0.1".
        rounds: The number of rounds to train for. The default depends on the learner.
        seed: The same seed gives the same run.
        observe: What the learner is shown: its hand's "total" or "composition" (the cards). With
            "count", or "shoe" (the cards left), it learns to count cards and to bet as well.
        workers: How many cores to use when testing a learned card counter. Default: all.
        out: A folder to save the run and its page in.
        force: Whether to replace other results in `out`.
        progress: Called with the rounds played so far, and their total.
        **options: The learner's settings, such as `step_size=0.1`. A counter also takes `system`,
            `rounding`, `deck_estimate`, `initial_count`, `spread` and `test_rounds`.

    Returns:
        A `Run`, with the `strategy`, its exact `ev` and `regret`, and the learning `curve`. For a
        counter it is a `CountRun`, as `holecard.count` returns.

    Raises:
        InputError: The learner or an option is not valid, or `out` holds other results.
        Interrupted: After Ctrl-C. Its `run` holds what was learned until then.

    Example:
        >>> import holecard
        >>> run = holecard.train("gymnasium", "q-learning", rounds=20_000)
        >>> 0 < run.regret < 0.03
        True
    """
    options = learner_fields(without_none(options) | {"algo": algo})
    training = plan_training(read_rules(rules), options.pop("algo"), observe, rounds, seed, options)
    snapshot = None
    with suppress(InputError):  # One run needs no copy of the class, so it may lack a digest.
        snapshot = Snapshot(training)
    origin = made_by({training.algo: snapshot.digest if snapshot else None})
    folder = run_folder(out, training, force, origin) if out else None

    def work() -> Any:
        # A class is trained itself, so that its owner can inspect it. A file is run afresh.
        afresh = snapshot.restored(seed) if snapshot and isinstance(algo, str) else None
        with afresh or nullcontext(training) as fresh:
            return _run(fresh, progress, origin, workers, graded=True)

    if not training.counting:
        return run_and_save(work, write_run, folder)
    from holecard.counting.count import write_count

    return run_and_save(work, write_count, folder)


def learning_curve(training: Training, progress: Progress) -> LearningCurve:
    """Train a new learner, and return only its curve of (rounds, seconds, regret) at checkpoints.

    This is one run of a comparison or a benchmark. A card counter has SCORE in place of regret, and
    only one point, at the end, because measuring it takes a long simulation.
    """
    run = _run(training, progress, origin={}, workers=1, graded=False)
    if isinstance(run, Run):
        return run.curve
    ratio = run.win_rate / run.sd if run.sd else 0.0
    return [(training.rounds, run.seconds, 1e6 * ratio * abs(ratio))]


def _warm_up(training: Training) -> None:
    """Train a throwaway learner for a few rounds, so that Numba compiles before a run is timed."""
    if not is_built_in(training.learner):
        training = replace(training, kind=QLearning, settings={})
    if (key := (training.kind, training.observe, training.rounds)) not in _warmed_up:
        training.loop().play(30_000)
        _warmed_up.add(key)


def _run(
    training: Training, progress: Progress, origin: MadeBy, workers: int | None, graded: bool
) -> "Run | CountRun":
    """Train a new learner, and return the scored result, which is a `CountRun` for a card counter.

    Args:
        training: The learner, the rules, the number of rounds and the seed.
        progress: Called with the rounds played so far, and their total.
        origin: The versions and hashes of the code, to record in the result.
        workers: How many threads to use to measure a card counter. None means one for each core.
        graded: Whether the solver should compute the gain of each index play that a card counter
            learned. An index play is a change of action above or below a certain count.
    """
    _warm_up(training)
    # Built-in learners use no global generator, and run on threads beside a learner that may.
    with nullcontext() if is_built_in(training.learner) else seeded_globals(training.seed):
        loop = training.loop()
        if counting := training.counting:
            from holecard.counting.learned import train_counter

            return train_counter(loop, counting, training.describe(), workers, progress, graded)
        recorder = Recorder(training, loop)
        try:
            recorder.play(progress)
            return recorder.result(origin)
        except KeyboardInterrupt:
            if not loop.played:
                raise
            raise Interrupted(recorder.result(origin)) from None


class Recorder:
    """Runs a training loop, and records its learning curve and its reward history.

    `play` trains to the end. A caller that shows the run as it goes calls `play_batch` repeatedly
    instead, and gets the same result.
    """

    def __init__(self, training: Training, loop: TrainingLoop) -> None:
        self.training, self.loop = training, loop
        self.solution, self.seconds = solution_of(training.rules), 0.0
        self.curve: list[Point] = []
        self.totals = [loop.won]  # The rewards so far, at the end of each segment.
        self.visits = [loop.visits.copy()]  # The same for the visits.
        # Four checkpoints for each power of ten. A batch ends at each pause, so changing the
        # checkpoints or the segments would change every seeded result.
        budget = training.rounds
        self._checkpoints = {int(n) for n in np.rint(np.logspace(2, 12, 41)) if n < budget}
        self._segment = segment = math.ceil(budget / SEGMENTS)
        self._pauses = sorted({*self._checkpoints, *range(segment, budget, segment), budget})

    def play(self, progress: Progress) -> None:
        """Train until all the run's rounds have been played."""
        while self._pauses:
            self._advance(partial(self.loop.play, progress=progress))

    def play_batch(self) -> None:
        """Train on one more batch of rounds. The run must have some rounds left."""
        self._advance(self.loop.play_batch)

    def _advance(self, play_until: Callable[[int], None]) -> None:
        """Train towards the next round at which something is recorded, and record it if reached.

        Args:
            play_until: Trains until the given total of rounds, or stops earlier.
        """
        loop, solution, pause = self.loop, self.solution, self._pauses[0]
        start = time.perf_counter()
        try:
            play_until(pause)
        finally:
            self.seconds += time.perf_counter() - start
        if loop.played < pause:
            return
        del self._pauses[0]
        if pause % self._segment == 0:
            self._end_segment()
        if pause in self._checkpoints:
            regret = solution.optimal_ev - solution.ev(loop.strategy(loop.values()))
            self.curve.append(Point(pause, self.seconds, regret))

    def _end_segment(self) -> None:
        self.totals.append(self.loop.won)
        self.visits.append(self.loop.visits.copy())

    def result(self, origin: MadeBy) -> Run:
        """Score the run so far and return it as a `Run`. Training can go on afterwards.

        Args:
            origin: The versions and digests of the code, to store as the run's `made_by`.
        """
        loop, values = self.loop, self.loop.values()
        score = score_strategy(loop.strategy(values), self.solution)
        curve = [point for point in self.curve if point.rounds < loop.played]
        curve.append(Point(loop.played, self.seconds, score.regret))
        totals, visits = [*self.totals], [*self.visits]
        if loop.played > totals[-1].rounds:  # The last segment is a short one.
            totals.append(loop.won)
            visits.append(loop.visits.copy())
        training = replace(self.training, kind=None)  # A copied class could not be pickled.
        return Run(
            training=training,
            rounds=loop.played,
            seconds=self.seconds,
            exact=score,
            strategy=score.strategy,
            curve=curve,
            history=list(map(Tally._make, np.diff(totals, axis=0).tolist())),
            values=values,
            visits=visits[-1],
            made_by=origin,
            _evaluate_segments=partial(_evaluate_segments, training, visits),
        )


def _evaluate_segments(training: Training, visits: list[Array]) -> list[float]:
    """Return the exact expected reward per round in each successive segment of a training run.

    The run is cut into consecutive stretches of rounds, its segments. A segment's value is that of
    the policy which takes each action as often as the learner did in that segment, exploration
    included. This gives a curve of training reward without the noise of the cards. An exact
    evaluation is slow, so in a short run several segments share one.

    Args:
        training: The run's specification, which gives the rules and what the learner observed.
        visits: Cumulative counts [state, action] of the actions taken: at the start, and after each
            segment.
    """
    states, solution = hand_states(training.rules, training.observe), solution_of(training.rules)
    evaluations = max(5, training.rounds // ROUNDS_PER_EVALUATION)
    ends = np.unique(np.linspace(0, len(visits) - 1, min(evaluations, SEGMENTS) + 1).round())
    values: list[float] = []
    for start, end in pairwise(ends.astype(int).tolist()):
        # A state that did not come up is played as it was before, or else at random.
        mix = np.ones(visits[end].shape)
        for counts in (visits[end], visits[end] - visits[start]):
            mix = np.where(counts.any(axis=1, keepdims=True), counts, mix)
        values += [solution.ev(states.weighted(mix))] * (end - start)
    return values


def run_folder(path: str | Path, training: Training, force: bool, origin: MadeBy) -> Folder:
    """Return the `Folder` in which to save a training run, or raise InputError if it is unsuitable.

    Args:
        path: Where the folder is, or is to be made.
        training: The specification of the run.
        force: Whether a different result that is already there may be replaced.
        origin: The versions and hashes of the code that makes the run.
    """
    kind = "count" if training.counting else "train"
    return Folder(path, kind, training.describe(), force, origin)


def write_run(run: Run, folder: Folder) -> None:
    """Save a training run in a folder: its arrays, strategy chart, Q table and HTML report."""
    states = run._states
    header = [*states.columns, *ACTIONS, *(f"visits_{action}" for action in ACTIONS)]
    legal_values = np.where(states.legal, run.values, np.array(None))
    rows = np.hstack([states.rows, legal_values, run.visits.astype(int)]).tolist()
    files: Files = {
        ARRAYS: as_npz(run.strategy, states=states.rows, values=run.values, visits=run.visits),
        "chart.csv": chart_of(run.strategy, run.rules).to_csv(),
        "q.csv": as_csv(header, rows),
    }
    # The page's first plot has to import Matplotlib. Meanwhile, a second core can fill the caches
    # that its later plots read.
    with ThreadPoolExecutor(1) as background:
        if run.estimates:
            background.submit(optimal_evaluation, run.rules)
        background.submit(lambda: run.without_luck)
        files[PAGE] = render_page(run.report())
    curves = {"curve": run.curve, "history": run.history, "without_luck": run.without_luck}
    folder.write(run.as_json() | curves, files)


class _StoredRequest(Stored):
    rules: Rules
    algo: str
    observe: Observe
    rounds: Rounds
    seed: Seed
    settings: dict[str, Any]


class _StoredRun(Stored):
    """The schema of a saved training run's manifest, the JSON file that describes its folder.

    `request` is what was asked for, and the other fields are the attributes of `Run` of the same
    names. `track` and `without_luck` have defaults because release 0.1.0 did not write them.
    """

    request: _StoredRequest
    made_by: MadeBy
    rounds: Rounds
    seconds: float
    curve: list[Point]
    history: list[Tally]
    track: str | None = None
    without_luck: list[float] = []  # noqa: RUF012


def load_run(folder: Path) -> Run:
    """Load a training run from the folder that `train` saved, and recompute its exact score."""
    stored = load_stored(folder, _StoredRun)
    request = stored.request
    with reporting_damage(folder):
        arrays = read_arrays(folder)
        score = score_strategy(Strategy(arrays["probabilities"]), solution_of(request.rules))
        shape = hand_states(request.rules, request.observe).legal.shape
        return Run(
            training=Training(**dict(request), track=stored.track or track_by_name(request.algo)),
            rounds=stored.rounds,
            seconds=stored.seconds,
            exact=score,
            strategy=score.strategy,
            curve=stored.curve,
            history=stored.history,
            values=checked_array(arrays, "values", shape, finite=False),
            visits=checked_array(arrays, "visits", shape),
            made_by=stored.made_by,
            _evaluate_segments=stored.without_luck.copy,
        )
