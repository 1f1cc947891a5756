"""What a benchmark is to run: each learner in each game of the tasks that it can take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.experiments.benchmark_tasks import TASKS, Task, read_tasks
from holecard.experiments.request import COUNTING_OPTIONS, Training
from holecard.experiments.sweep import MAX_RUNS, Sweep, fields_of, labelled
from holecard.learners.interface import BatchLearner, Learner
from holecard.learners.registry import LEARNERS, learner_class, name_of
from holecard.learners.states import Observed

FIXED_BY_TASKS = "rounds", "rules", "observe", "seed", "seeds", "first_seed", *COUNTING_OPTIONS
CANNOT, LEFT_OUT = "cannot observe", "left out"


class Skipped(NamedTuple):
    task: str
    algo: str
    reason: str  # CANNOT or LEFT_OUT


class Plan(NamedTuple):
    entrants: dict[str, Training]  # A learner in one game of a task.
    request: dict[str, Any]


def _classes(algo: str | type[Learner]) -> dict[Observed, type[Learner]]:
    """By what it can observe. A built-in name may stand for another class when it counts."""
    classes, refusals = {}, []
    for observe in dict.fromkeys(task.observe for task in TASKS.values()):
        try:
            classes[observe] = learner_class(algo, observe)
        except InputError as refusal:
            if refusal.__cause__:  # Its file cannot be loaded, and is not to be run again.
                raise
            refusals.append(refusal)
    if not classes:
        raise refusals[0]
    return classes


def _learners(given: Sequence[Any]) -> dict[str, dict[str, Any]]:
    """The fields of each, by its label."""
    for fields in map(fields_of, given):
        for name in (name for name in FIXED_BY_TASKS if name in fields):
            raise InputError(
                f"A task fixes {name} for every learner. Leave it out, or use holecard compare."
            )
    learners = labelled(given, seeds=1)
    for label, fields in learners.items():
        algo = fields["algo"]
        built_in = isinstance(algo, str) and name_of(algo) == label and len(fields) == 1
        if label in LEARNERS and not built_in:
            raise InputError(f"{short_repr(label)} is a built-in learner. Give yours another name.")
    if not learners:
        raise InputError("Name a learner, such as q-learning or FILE.py:Class.")
    return learners


def _training(fields: dict[str, Any], task: Task, game: int) -> Training:
    terms: dict[str, Any] = {"rules": task.games[game], **(task.counting or {})}
    sweep = Sweep(learners=[fields], rounds=task.rounds, observe=task.observe, **terms)
    return sweep.training(fields)


def _reason_to_skip(kind: type[Learner] | None, task: Task, named: bool) -> str | None:
    """A counting task takes a learner that plays one round at a time 20 minutes or more."""
    if not kind:
        return CANNOT
    return None if named or issubclass(kind, BatchLearner) or not task.counting else LEFT_OUT


def plan_of(given: Sequence[Any], names: str | Sequence[str] | None, seeds: int | None) -> Plan:
    tasks = read_tasks("all" if names is None else names)
    learners = _learners(given)
    if len(learners) * sum(len(t.games) * (seeds or t.seeds) for t in tasks) > MAX_RUNS:
        raise InputError(f"A benchmark holds up to {MAX_RUNS:,} runs. Use fewer learners or seeds.")
    classes = {label: _classes(fields["algo"]) for label, fields in learners.items()}
    entrants, described, skipped = {}, [], []
    for task in tasks:
        takers = []
        for label in learners:
            kind = classes[label].get(task.observe)
            if reason := _reason_to_skip(kind, task, named=names is not None):
                skipped.append(Skipped(task.name, label, reason))
            else:
                takers.append(label)
        for game in range(len(task.games)):  # Game by game, since few solutions are kept.
            for label in takers:
                name = f"{task.name}/{game + 1}/{label}"
                entrants[name] = training = _training(learners[label], task, game)
                place = {"name": name, "task": task.name, "game": game + 1, "label": label}
                described.append(place | training.describe() | {"track": training.track})
    request = {
        "learners": list(learners),
        "tasks": [task.describe() for task in tasks],
        "seeds": seeds,
        "entrants": described,
        "skipped": skipped,
    }
    return Plan(entrants, request)
