"""A training run that advances one frame at a time, so that a page can show it as it learns.

It plays the same batches as `holecard.train`, so the same seed gives the same result.
"""

import threading
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.exact.score import Score, chart_against_basic, score_strategy
from holecard.exact.solution import Solution
from holecard.experiments.run import POLICY_LEARNERS, Recorder
from holecard.experiments.snapshot import Snapshot
from holecard.experiments.training import plan_training
from holecard.lab.limits import MAX_SAVES
from holecard.lab.link import Setup
from holecard.report.blocks import ChartGrid
from holecard.saving import save
from holecard.storage.folder import new_path
from holecard.storage.provenance import made_by
from holecard.strategy.cells import rows_in_play
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

FIRST_FRAME = 100  # Rounds.
GROWTH = 10 ** (1 / 12)  # Twelve frames for each power of ten move evenly along the plot's axis.
_FRAME_SECONDS = 0.1  # A slow learner's frame ends early, so that the page keeps changing.

_saved: list[Path] = []
_one_save_at_a_time = threading.Lock()  # Matplotlib, which draws a run's page, is not thread-safe.


class AgentValues(NamedTuple):
    """An agent's own numbers for each action, to show beside the exact values.

    Attributes:
        state_of: The agent's state for each decision, indexed [situation, upcard - 1], or -1.
        values: Its action values, indexed [state, action].
        visits: How often it took each action, in the same shape, if that is known.
        heading: What the values are: "Learned Q", or "Preference" if they only rank the actions.
    """

    state_of: Array
    values: Array
    visits: Array | None = None
    heading: str = "Learned Q"


class Frame(NamedTuple):
    """A copy of what a learner knows after some rounds, which later training does not change.

    Attributes:
        rounds: The rounds played so far.
        score: The exact score of the learner's greedy policy.
        chart: That policy's strategy chart, with its mistakes marked by cost.
        learned: The learner's action values and visits.
    """

    rounds: int
    score: Score
    chart: ChartGrid
    learned: AgentValues


def _marked_chart(solution: Solution, strategy: Strategy, is_final: bool) -> ChartGrid:
    """Return a strategy's chart, with each difference from basic strategy marked by its cost.

    A chart has a row such as "hard 16, 4+ cards" only while that row plays differently, so its rows
    would jump from frame to frame. Until the final frame, they are those of basic strategy.
    """
    chart = chart_of(strategy, solution.rules)
    rows = {
        *rows_in_play(solution.rules),
        *solution.chart.cells,
        *(chart.cells if is_final else ()),
    }
    return chart_against_basic(solution, strategy, Chart({row: chart.codes(row) for row in rows}))


class LiveRun:
    """A training run that can be advanced, looked at and saved, in any order.

    Creating it is quick. `advance` and `save` are slow, and may be called from any thread.

    Attributes:
        setup: The rules, the learner and its settings.
        frame: The latest frame that the page has shown, or None before the first.
        saved: The folder that the run was saved in, for each number of rounds at which it was.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.frame: Frame | None = None
        self.saved: dict[int, Path] = {}
        self._lock = threading.Lock()

    @property
    def finished(self) -> bool:
        """Whether the page has shown the run at its last round."""
        return self.frame is not None and self.frame.rounds == self.setup.rounds

    @cached_property
    def _recorder(self) -> Recorder:
        setup = self.setup
        training = plan_training(
            setup.rules, setup.algo, setup.observe, setup.rounds, setup.seed, setup.settings
        )
        return Recorder(training, training.loop())

    def advance(self) -> Frame:
        """Train for about a fifth more rounds than so far, and score the learner exactly."""
        with self._lock:
            recorder = self._recorder
            loop, solution = recorder.loop, recorder.solution
            target = min(max(FIRST_FRAME, loop.played * GROWTH), loop.budget)
            deadline = time.monotonic() + _FRAME_SECONDS
            while loop.played < target:
                recorder.play_batch()
                if loop.played >= FIRST_FRAME and time.monotonic() > deadline:
                    break

            values = loop.values()
            score = score_strategy(loop.strategy(values), solution)
            heading = "Preference" if recorder.training.algo in POLICY_LEARNERS else "Learned Q"
            learned = AgentValues(loop.hands.of, values, loop.visits.copy(), heading)
            chart = _marked_chart(solution, score.strategy, loop.played == loop.budget)
            return Frame(loop.played, score, chart, learned)

    def save(self) -> Path:
        """Save the run so far in a new folder under `runs/`, as `holecard train` does.

        Returns:
            The folder. Saving again without further training returns the same one.

        Raises:
            InputError: The folder cannot be written, or the server has saved too many runs.
        """
        with self._lock:
            training = self._recorder.training
            run = self._recorder.result(made_by({training.algo: Snapshot(training).digest}))
        with _one_save_at_a_time:
            if run.rounds not in self.saved:
                if len(_saved) >= MAX_SAVES:
                    raise InputError(f"The limit is {MAX_SAVES} runs. Start holecard lab again.")
                self.saved[run.rounds] = save(run, new_path("train"))
                _saved.append(self.saved[run.rounds])
        return self.saved[run.rounds]
