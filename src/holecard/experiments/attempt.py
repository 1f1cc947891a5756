"""One of many runs, which gives its curve or the reason why it failed."""

from typing import TypeAlias

from holecard._util.modules import failure
from holecard._util.parallel import Progress, no_progress
from holecard.experiments.measures import Milestone
from holecard.experiments.request import Training
from holecard.experiments.run import run_counter, run_training

Key: TypeAlias = tuple[str, int]  # An entrant's name, and a seed.
Outcome: TypeAlias = list[Milestone] | str


def curve_of(training: Training, progress: Progress) -> list[Milestone]:
    """A counter's test takes long, so its curve is only the last point."""
    if not training.counting:
        return [Milestone(*point) for point in run_training(training, progress).curve]
    run = run_counter(training, 1, progress)
    edge = run.win_rate / run.sd if run.sd else 0.0
    return [Milestone(training.rounds, run.seconds, 1e6 * edge * abs(edge))]


def attempt(training: Training, progress: Progress = no_progress) -> Outcome:
    try:
        return curve_of(training, progress)
    except (Exception, SystemExit) as error:
        return failure(error)
