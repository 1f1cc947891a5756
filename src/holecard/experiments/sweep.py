"""Lists of learners and their settings, given as arguments or in a TOML sweep file."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Field

from holecard._util.errors import InputError, short_repr
from holecard._util.files import read_toml
from holecard._util.validation import Rounds, Seed, Seeds, check, without_none
from holecard.experiments.training import (
    CounterOptions,
    Observation,
    Training,
    TrainingFunction,
    plan_experiment_run,
)
from holecard.game.rules import Rules, read_rules
from holecard.learners.interface import Learner
from holecard.learners.registry import name_of, split_settings
from holecard.learners.states import COUNTING

# A name with optional settings, a class, a function, or a dict of `algo`, settings and a `name`.
LearnerLike: TypeAlias = str | type[Learner] | TrainingFunction | dict[str, Any]
Fields: TypeAlias = dict[str, Any]  # The dict form of a learner.

MAX_RUNS = 100_000
DEFAULT_TEST_ROUNDS = 5_000_000


class Sweep(CounterOptions):
    """The validated options of `compare`: the learners, and the settings that they all share.

    A learner that is given as a dict may override a shared setting, such as `rounds`, for itself.
    """

    learners: Annotated[list[Any], Field(min_length=1)]
    rules: Annotated[Rules, BeforeValidator(read_rules)] = Field(default_factory=Rules)
    rounds: Rounds = Field(1_000_000, description="The rounds in each run. Default: 1M.")
    seeds: Seeds = Field(10, description="How many seeds each learner gets. Default: 10.")
    first_seed: Seed = Field(0, description="The seeds count up from this one. Default: 0.")
    observe: Observation = Field(
        "total",
        description="total (default) or composition; count or shoe to rank counters by SCORE, "
        "each measured on 5M new rounds.",
    )

    def trainings(self) -> dict[str, Training]:
        """Return the specification of each learner's first run, keyed by its label in tables.

        The learner's other runs differ only in their seed.
        """
        learners = expand_learners(self.learners, self.seeds)
        trainings = {label: self._training(fields) for label, fields in learners.items()}
        if len({training.counting is None for training in trainings.values()}) > 1:
            raise InputError("Counters have a SCORE and others a regret. Compare them apart.")
        return trainings

    def _training(self, fields: Fields) -> Training:
        options = {name: getattr(self, name) for name in CounterOptions.model_fields}
        options = without_none(options) | fields
        options.pop("name", None)
        observe = check("observe", options.pop("observe", self.observe), Observation)
        rounds = options.pop("rounds", self.rounds)
        rounds = None if rounds == "default" else check("rounds", rounds, Rounds)
        if observe in COUNTING:
            options.setdefault("test_rounds", DEFAULT_TEST_ROUNDS)
        algo = options.pop("algo")
        return plan_experiment_run(self.rules, algo, observe, rounds, self.first_seed, options)


def learner_fields(learner: Any) -> Fields:
    """Convert a learner, given as a name, a class or a dict, to a dict of `algo` and its settings.

    Settings that follow a name, as in "sarsa:step_size=0.1", become keys of the dict.
    """
    fields = {"algo": learner}
    if isinstance(learner, dict):
        fields = {str(key): value for key, value in learner.items()}
    if isinstance(fields.get("algo"), str):
        algo, settings = split_settings(fields["algo"])
        if twice := settings.keys() & fields.keys():
            raise InputError(f"{min(twice)} is given twice for {algo}. Keep one.")
        fields |= {"algo": algo, **settings}
    return fields


def expand_learners(learners: Sequence[Any], runs_each: int) -> dict[str, Fields]:
    """Expand a grid of settings: make a learner for each combination of the values given as lists.

    For example, `{"algo": "sarsa", "step_size": [0.1, 0.2]}` becomes two learners.

    Args:
        learners: Each is a name with optional settings, a class, or a dict of `algo` and settings.
        runs_each: How many runs each combination will get, which is checked against `MAX_RUNS`.

    Returns:
        The fields of each combination, by the label that it has in tables.
    """
    expanded: dict[str, Fields] = {}
    for learner in map(learner_fields, learners):
        varied = {name for name, value in learner.items() if isinstance(value, list)}
        lists = [value if name in varied else [value] for name, value in learner.items()]
        combinations = math.prod(map(len, lists))
        if not combinations or (len(expanded) + combinations) * runs_each > MAX_RUNS:
            raise InputError(
                f"An experiment holds 1 to {MAX_RUNS:,} runs. Change the learners or the seeds."
            )
        for values in product(*lists):
            fields = dict(zip(learner, values, strict=True))
            if (label := _label(fields, varied)) in expanded:
                raise InputError(f"{short_repr(label)} is listed twice. Remove or name one.")
            expanded[label] = fields
    return expanded


def _label(fields: Fields, varied: set[str]) -> str:
    """Return the label that identifies a learner in tables, such as "sarsa:step_size=0.1".

    If the user gave the learner a `name`, the label is that name and only the varied settings.

    Args:
        fields: The learner's `algo`, its settings and perhaps its `name`.
        varied: The keys of `fields` for which the user listed several values to try.
    """
    algo, name = fields.get("algo"), fields.get("name")
    if not (isinstance(algo, str) or callable(algo)):
        raise InputError(
            f'Each learner needs an algo, such as "q-learning", not {short_repr(algo)}.'
        )
    shown = (fields.keys() if name is None else varied) - {"name"}
    words = [] if name is None else [str(name)]
    if "algo" in shown:
        words.append(name_of(algo))
    settings = [f"{key}={value}" for key, value in fields.items() if key in shown - {"algo"}]
    return " ".join(words) + (":" + ",".join(settings) if settings else "")


def as_list(learners: Any) -> list[Any]:
    """Return `learners` as a list, so that a caller may pass either one learner or several."""
    return list(learners) if isinstance(learners, list | tuple) else [learners]


def sweep_fields(learners: Any) -> dict[str, Any]:
    """Turn the `learners` argument of `compare` into keyword arguments for the `Sweep` model.

    Args:
        learners: One learner, a list of them, or the path of a TOML file that lists learners and
            may set other options of the comparison too, such as `rules` and `seeds`.
    """
    match listed := as_list(learners):
        case [Path() | str() as path] if isinstance(path, Path) or path.lower().endswith(".toml"):
            return _read_sweep_file(Path(path))
    return {"learners": listed}


def _read_sweep_file(path: Path) -> dict[str, Any]:
    """Read and validate a TOML file that describes a comparison, and return its settings.

    A rules file or a learner's Python file that it names is looked for first in the TOML file's own
    folder, and then in the working directory.
    """

    def beside(name: Any) -> Any:
        if isinstance(name, list):
            return [*map(beside, name)]
        found = isinstance(name, str) and (path.parent / name.rsplit(":", 1)[0]).is_file()
        return str(path.parent / name) if found else name

    fields = read_toml(path)
    if "learners" not in fields and "learner" in fields:
        fields["learners"] = fields.pop("learner")
    try:
        if "rules" in fields:
            fields["rules"] = beside(fields["rules"])
        if "learners" in fields:
            listed = map(learner_fields, as_list(fields["learners"]))
            fields["learners"] = [one | {"algo": beside(one.get("algo"))} for one in listed]
        Sweep(**fields).trainings()  # So that an error names the file.
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return fields
