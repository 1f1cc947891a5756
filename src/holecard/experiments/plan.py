"""Planning a benchmark: which learners take which tasks, and the training runs that they need."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.experiments.sweep import Fields, expand_learners
from holecard.experiments.tasks import TASKS, read_tasks
from holecard.experiments.training import CounterOptions, Training, plan_experiment_run
from holecard.learners.interface import BatchLearner
from holecard.learners.registry import LEARNERS, learner_class, name_of, training_function
from holecard.learners.states import Observed

FIXED_BY_TASKS = {"rounds", "rules", "observe", "seed", "seeds", "first_seed"}
FIXED_BY_TASKS |= CounterOptions.model_fields.keys()
CANNOT_OBSERVE, LEFT_OUT = "cannot observe", "left out"


class Skipped(NamedTuple):
    """A benchmark task that a learner was not run on, and why.

    `reason` is `CANNOT_OBSERVE` if the learner does not support the task's kind of observation. It
    is `LEFT_OUT` if the task is a long card-counting one that would be very slow for the learner,
    which is then run on it only if the user asks for it.
    """

    task: str
    algo: str
    reason: str


def plan_benchmark(
    listed: Sequence[Any], names: str | Sequence[str] | None, seeds: int | None
) -> tuple[dict[str, Training], dict[str, Any]]:
    """Work out which training runs a benchmark needs, without running any.

    Two things are returned. The first is a dict with a `Training`, the specification of a run, for
    each learner and each game (set of rules) in the tasks that the learner will be run on. Its keys
    have the form "task/game number/learner". The second is a JSON description of what was asked for
    and what was skipped, to save with the results.

    Args:
        listed: The learners, each a name, a class, a function, or a dict of `algo` and settings.
        names: The tasks' names, or "all". None means all, but skips the card-counting tasks for
            learners that play only one round at a time.
        seeds: The number of seeds, or None for each task's standard number.
    """
    tasks = read_tasks("all" if names is None else names)
    learners = _read_learners(listed, sum(len(t.games) * (seeds or t.seeds) for t in tasks))
    classes = {label: _classes(fields["algo"]) for label, fields in learners.items()}
    trainings, entrants, skipped = {}, [], []
    for task in tasks:
        takers = []
        for label in learners:
            kind = classes[label].get(task.observe)
            if not kind:
                skipped.append(Skipped(task.name, label, CANNOT_OBSERVE))
            elif task.counting and names is None and not _plays_batches(kind):
                skipped.append(Skipped(task.name, label, LEFT_OUT))  # It would take too long.
            else:
                takers.append(label)
        for game, rules in enumerate(task.games, 1):
            for label in takers:
                options: Fields = learners[label] | (task.counting or {}) | {"name": None}
                algo, name = options.pop("algo"), f"{task.name}/{game}/{label}"
                trainings[name] = one = plan_experiment_run(
                    rules, algo, task.observe, task.rounds, 0, options
                )
                place = {"name": name, "task": task.name, "game": game, "label": label}
                entrants.append(place | one.describe() | {"track": one.track})
    return trainings, {
        "learners": list(learners),
        "tasks": [task.describe() for task in tasks],
        "seeds": seeds,
        "entrants": entrants,
        "skipped": skipped,
    }


def _read_learners(listed: Sequence[Any], runs_each: int) -> dict[str, Fields]:
    learners = expand_learners(listed, runs_each)
    for label, fields in learners.items():
        if fixed := FIXED_BY_TASKS & fields.keys():
            raise InputError(
                f"A task fixes {min(fixed)} for every learner. Leave it out, or use compare."
            )
        algo = fields["algo"]
        is_baseline = isinstance(algo, str) and name_of(algo) == label and len(fields) == 1
        if label in LEARNERS and not is_baseline:
            raise InputError(
                f"{short_repr(label)} is a built-in learner. Give yours another name, with name=."
            )
    if not learners:
        raise InputError("Name a learner, such as q-learning, FILE.py:Class or FILE.py:train.")
    return learners


def _plays_batches(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BatchLearner)


def _classes(algo: Any) -> dict[Observed, Any]:
    """Return the class that implements the learner `algo` for each observation that it supports.

    The keys are kinds of observation, such as "total" or "count". One built-in name can stand for a
    different class when it counts cards. A training function stands for itself, and supports every
    observation. Raise InputError if the learner supports none.
    """
    observations = dict.fromkeys(task.observe for task in TASKS.values())
    if function := training_function(algo):
        return dict.fromkeys(observations, function)
    classes, refusals = {}, []
    for observe in observations:
        try:
            classes[observe] = learner_class(algo, observe)
        except InputError as refusal:
            refusals.append(refusal)
    if not classes:
        raise refusals[0]
    return classes
