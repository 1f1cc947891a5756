"""The command `compare`, which ranks several learners over many seeds."""

import sys
from contextlib import redirect_stdout

from holecard._util.process import print_error
from holecard.cli.options import (
    RULE_FLAGS,
    Force,
    Json,
    Options,
    Out,
    Workers,
    flags_of,
    rules_from,
    with_flags,
)
from holecard.cli.output import Outcome, run_with_progress, show
from holecard.cli.train import COUNTER_FLAGS
from holecard.experiments.comparison import compare as compare_learners
from holecard.experiments.experiment import failure_lines
from holecard.experiments.sweep import Sweep, sweep_fields

SWEEP_FLAGS = flags_of(Sweep, "Comparison", only=["rounds", "seeds", "first_seed", "observe"])


@with_flags(runs=SWEEP_FLAGS, counting=COUNTER_FLAGS, rules=RULE_FLAGS)
def compare(
    *learners: str,
    workers: Workers = None,
    scheduler: str | None = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    runs: Options,
    counting: Options,
    rules: Options,
) -> int:
    """Compare learners over many seeds. If run again, it makes only the runs that are missing.

    Args:
        learners: Algorithms, with settings if you like (q-learning:step_size=0.1,discount=0.9),
            your own as FILE.py:Class or FILE.py:function, or one TOML sweep file.
        scheduler: The address of a Dask scheduler to run on.
    """
    options = runs | counting | {"workers": workers, "scheduler": scheduler, "force": force}
    with redirect_stdout(sys.stderr):
        game = rules_from(rules, sweep_fields(learners).get("rules"))
        outcome = run_with_progress(
            "Comparing", compare_learners, learners, game, out=out, **options
        )
    return show_experiment(outcome, json)


def show_experiment(outcome: Outcome, json: bool) -> int:
    """Print a comparison or a benchmark, and return the exit status, which is 1 if a run failed."""
    result, folder, status = outcome
    for line in failure_lines(result.failures):
        print_error(line)
    show(result, json, out=folder if status else result.folder)
    return status or int(bool(result.failures))
