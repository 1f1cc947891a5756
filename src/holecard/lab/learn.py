"""The Learn screen: lessons, the buttons that drive a run, its live chart and its regret curve."""

import asyncio
import itertools
import math
import time
from functools import partial
from typing import Any

from nicegui import ui

from holecard.exact.score import score_verdict
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.lab.chart import ChartView
from holecard.lab.curves import Curve, plot_layout, short_number
from holecard.lab.lessons import LESSONS
from holecard.lab.limits import MAX_CURVES, MAX_RUNS
from holecard.lab.link import SEEDS
from holecard.lab.live_run import Frame, LiveRun
from holecard.lab.rules_panel import rules_name
from holecard.lab.tab import TRAINING_THREADS, Job, Tab, in_thread
from holecard.lab.widgets import Message, TemplateView, box, button
from holecard.report.blocks import ChartCell, ChartGrid
from holecard.report.formats import points
from holecard.strategy.cells import grid_of_rows, rows_in_play

FRAME_SECONDS = 0.14  # Training is slowed to this pace. Most runs would otherwise end in a blink.
_INTRODUCTION = (
    "A learner starts out knowing nothing of how to play, and improves by playing. Press Start to "
    "watch its strategy chart take shape, or choose a lesson. Its regret is exactly how much less "
    "it earns than optimal play, in points: one point is 1% of the bet."
)

_run_slots = asyncio.Semaphore(MAX_RUNS)
_compiled: set[tuple[str, str]] = set()  # The learners and observations that have had a frame.


class LearnScreen:
    """The Learn screen: the lessons, the buttons that drive a run, its chart and the regret plot.

    A run advances in frames. A frame trains for some rounds on a thread, scores the learner
    exactly, and redraws the screen. The buttons only set how many more frames are wanted.
    """

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._curves: list[Curve] = []
        self._numbers = itertools.count(1)
        self._frames_wanted: float = 0  # 0 while paused, 1 for a step, and infinite after Start.
        self._lesson_runs: list[dict[str, Any]] = []  # The runs of a lesson that are still to come.
        self._basic_regret = 0.0

        with box("lessons").props("role=group aria-label=Lessons"):
            ui.label("Lessons").classes("eyebrow")
            self._lessons = {
                name: button(lesson.title, None, partial(self._start_lesson, name))
                for name, lesson in LESSONS.items()
            }
        self._text = ui.label().classes("lesson-text").props("aria-live=polite")
        with box("toolbar"):
            self._start = button("Start", "play_arrow", self._start_or_pause).classes("primary")
            self._step = button("Step", "skip_next", partial(self._advance, 1))
            self._reset = button("Reset", "replay", self._reset_run)
            self._save = button("Save run", "save_alt", self._request_save)
            self._progress = TemplateView().classes("run-progress")
        self._problem, self._notice = Message(), Message("good")
        with box("columns learn-columns"):
            self._chart = ChartView(tab, self._problem.show)
            with box("side"):
                self._plot = TemplateView().classes("plot-view card").on("answer", self._clear_plot)
                self._chart.add_card("Click a cell for its Q values and its visits.")

        self._training = Job(tab, "Training", self._train, self._fail)
        self._saving = Job(tab, "Saving", self._save_run, self._problem.show)
        self._blanking = Job(tab, "Solving", self._show_blank_chart, self._problem.show)
        tab.listeners.append(self._follow_setup)
        tab.client.on_connect(self._continue_training)

    def _follow_setup(self) -> None:
        setup = self._tab.setup
        if not setup.lesson:
            self._lesson_runs.clear()
        if self._tab.run and not self._tab.run.setup.same_run(setup):
            self._frames_wanted = 0
        if setup.screen == "learn":
            self._show_plot()
            if not self._tab.run:
                self._blanking.request()
        for name, chip in self._lessons.items():
            chip.props["aria-pressed"] = str(name == setup.lesson).lower()
        self._text.text = LESSONS[setup.lesson].text if setup.lesson else _INTRODUCTION
        self._show_progress()

    def _start_or_pause(self) -> None:
        if self._frames_wanted == math.inf:
            self._pause()
        else:
            self._advance(math.inf)

    def _pause(self) -> None:
        self._frames_wanted = 0
        self._show_progress()

    def _start_lesson(self, name: str) -> None:
        self._tab.change(lesson=name, **LESSONS[name].runs[0])
        self._begin()
        self._advance(math.inf)

    def _advance(self, frames: float) -> None:
        """Train for `frames` more frames, in the present run if it can go on, or in a new one."""
        setup, run = self._tab.setup, self._tab.run
        if not (run and run.setup.same_run(setup)):
            self._begin()
        elif run.finished and self._lesson_runs:
            self._begin_next_of_lesson()
        elif run.finished:  # The same seed would draw the same curve again.
            self._tab.change(seed=(setup.seed + 1) % SEEDS)
            self._begin()
        self._frames_wanted += frames
        self._continue_training()
        self._show_progress()

    def _continue_training(self) -> None:
        if self._frames_wanted:
            self._training.request()

    def _begin(self) -> None:
        """Make a new run from the page's settings, or the first run of the chosen lesson."""
        setup = self._tab.setup
        self._lesson_runs = list(LESSONS[setup.lesson].runs if setup.lesson else [{}])
        self._begin_next_of_lesson()

    def _begin_next_of_lesson(self) -> None:
        fields, *later = self._lesson_runs
        self._tab.change(**fields)
        self._tab.run, self._lesson_runs = LiveRun(self._tab.setup), later
        self._problem.show()
        self._notice.show()
        self._show_plot()

    def _reset_run(self) -> None:
        self._tab.run, self._frames_wanted, self._lesson_runs = None, 0, []
        self._problem.show()
        self._notice.show()
        self._follow_setup()

    def _fail(self, problem: str) -> None:
        self._reset_run()
        self._problem.show(problem)

    async def _train(self) -> None:
        """Wait until fewer than `MAX_RUNS` runs are training, then show the frames wanted."""
        self._training.label = f"Waiting: {MAX_RUNS} other runs are training"
        async with _run_slots:
            while self._frames_wanted and (run := self._tab.run) and not run.finished:
                if not self._tab.client.has_socket_connection:
                    return  # The tab is closed. If it only lost its connection, training resumes.
                kind, start = (run.setup.algo, run.setup.observe), time.monotonic()
                # JAX compiles too, and only Numba says when it does.
                self._training.label = "Training" if kind in _compiled else "Compiling"
                self._frames_wanted -= 1
                frame = await in_thread(run.advance, pool=TRAINING_THREADS)
                _compiled.add(kind)
                if run is self._tab.run and not self._tab.client.is_deleted:
                    self._show_frame(run, frame)
                    await asyncio.sleep(start + FRAME_SECONDS - time.monotonic())

    def _show_frame(self, run: LiveRun, frame: Frame) -> None:
        """Draw a run's newest frame. After its last, go on to the lesson's next run, if any."""
        if not run.frame:  # A new curve replaces that of an identical run, or else the oldest.
            others = [curve for curve in self._curves if not curve.setup.same_run(run.setup)]
            self._curves = [*others, Curve(next(self._numbers), run.setup)][-MAX_CURVES:]
        run.frame, score = frame, frame.score
        self._curves[-1].add(frame.rounds, score.regret)
        self._basic_regret = score.optimal_ev - score.basic_ev
        self._chart.show(frame.chart, score.rules, frame.learned)
        self._show_plot()
        if run.finished and self._lesson_runs and self._frames_wanted:
            self._begin_next_of_lesson()
            self._frames_wanted = math.inf
        elif run.finished:
            self._frames_wanted = 0
        self._show_progress()

    async def _show_blank_chart(self) -> None:
        rules = self._tab.setup.rules
        grid, basic_regret = await in_thread(_blank_chart, rules)
        if not (self._tab.run and self._tab.run.frame):
            self._basic_regret = basic_regret
            self._chart.show(grid, rules)
            self._show_plot()

    def _show_plot(self) -> None:
        run = self._tab.run if self._tab.run and self._tab.run.frame else None
        setup = run.setup if run else self._tab.setup
        verdict = None
        if run and run.frame and run.finished:
            verdict = score_verdict(run.frame.score, "It")
        names, rules = {}, {curve.setup.rules for curve in self._curves} | {self._tab.setup.rules}
        for curve in self._curves:
            game = f" ({rules_name(curve.setup.rules)})" * (len(rules) > 1)
            names[curve.number] = curve.setup.run_name() + game
        self._plot.show(
            "curves.html",
            **plot_layout(self._curves, setup.rounds, self._basic_regret),
            current=self._curves[-1] if run else None,
            started=self._tab.run is not None,
            names=names,
            basic_regret=self._basic_regret,
            verdict=verdict,
            points=points,
            short_number=short_number,
        )

    def _clear_plot(self) -> None:
        run = self._tab.run
        self._curves = self._curves[-1:] if run and run.frame else []
        self._show_plot()

    def _show_progress(self) -> None:
        run, training = self._tab.run, self._frames_wanted == math.inf
        played = run.frame.rounds if run and run.frame else 0
        is_current = run is not None and run.setup.same_run(self._tab.setup)
        can_resume = run and is_current and (not run.finished or self._lesson_runs)
        self._start.text = "Pause" if training else "Resume" if can_resume else "Start"
        self._start.icon = "pause" if training else "play_arrow"
        self._step.enabled = not training
        self._reset.enabled = run is not None
        self._save.enabled = played > 0

        if not run:
            state = ""
        elif training:
            state = run.setup.run_name()
        elif not is_current:
            state = "Start begins a run with your new choices"
        else:
            state = "Paused" if can_resume else "Finished. Start tries the next seed"
        rounds = (run.setup if run else self._tab.setup).rounds
        self._progress.show("progress.html", played=played, rounds=rounds, state=state)

    def _request_save(self) -> None:
        self._pause()
        self._saving.request()

    async def _save_run(self) -> None:
        if (run := self._tab.run) and run.frame:
            self._notice.show("Saving the run and drawing its page…")
            try:
                folder = await in_thread(run.save)
            finally:
                self._notice.show()
            self._notice.show(f"Saved in {folder}, in the folder where holecard lab was started.")


def _blank_chart(rules: Rules) -> tuple[ChartGrid, float]:
    """Return a game's chart with nothing in its cells, and the regret of its basic strategy."""
    solution = solution_of(rules)
    grid = grid_of_rows(rows_in_play(rules), lambda row, upcard: ChartCell(""))
    return grid, solution.optimal_ev - solution.basic_ev
