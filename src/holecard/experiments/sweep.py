"""What a comparison is to run: entrants, from the command line or from a TOML file."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from holecard._util.errors import InputError, short_repr
from holecard._util.files import read_toml
from holecard._util.validation import Checked, Rounds, Seed, Seeds, check
from holecard.experiments.request import COUNTING_OPTIONS, Observing, Training, training_for
from holecard.game.rules import Rules, read_rules
from holecard.learners.registry import name_of, split_settings
from holecard.learners.states import COUNTING

MAX_RUNS = 100_000
TEST_ROUNDS = 5_000_000  # For each counter and seed.


class Sweep(Checked):
    """Each entry of `learners` is a dict of `algo`, `observe`, `rounds`, settings and a `name`.

    Lists in it are tried in every combination. Seeds run from `first_seed` up.
    """

    learners: Annotated[list[Any], Field(min_length=1)]
    rules: Annotated[Rules, BeforeValidator(read_rules)] = Field(default_factory=Rules)
    rounds: Rounds = 1_000_000
    observe: Observing = "total"
    seeds: Seeds = 10
    first_seed: Seed = 0
    # For every counter that has none of its own.
    system: Any = None
    rounding: Any = None
    deck_estimate: Any = None
    spread: Any = None
    test_rounds: Any = None

    @cached_property
    def entrants(self) -> dict[str, Training]:
        learners = labelled(self.learners, self.seeds)
        entrants = {label: self.training(fields) for label, fields in learners.items()}
        if len({training.counting is None for training in entrants.values()}) > 1:
            raise InputError("Counters have a SCORE and others a regret. Compare them apart.")
        return entrants

    def training(self, fields: dict[str, Any]) -> Training:
        options = {name: getattr(self, name) for name in COUNTING_OPTIONS} | fields
        options.pop("name", None)
        observe = check("observe", options.pop("observe", self.observe), Observing)
        rounds = options.pop("rounds", self.rounds)
        rounds = None if rounds == "default" else check("rounds", rounds, Rounds)
        if observe in COUNTING and options["test_rounds"] is None:
            options["test_rounds"] = TEST_ROUNDS
        algo = options.pop("algo")
        return training_for(self.rules, algo, observe, rounds, self.first_seed, options)


def labelled(given: Sequence[Any], seeds: int) -> dict[str, dict[str, Any]]:
    """The fields of each learner, with lists tried in every combination."""
    learners: dict[str, dict[str, Any]] = {}
    for learner in map(fields_of, given):
        varied = {name for name, value in learner.items() if isinstance(value, list)}
        lists = [value if name in varied else [value] for name, value in learner.items()]
        combinations = math.prod(map(len, lists))
        if not combinations or (len(learners) + combinations) * seeds > MAX_RUNS:
            raise InputError(
                f"A comparison holds 1 to {MAX_RUNS:,} runs. Change the lists or the seeds."
            )
        for values in product(*lists):
            fields = dict(zip(learner, values, strict=True))
            if (label := _label(fields, varied)) in learners:
                raise InputError(f"{short_repr(label)} is in the comparison twice. Remove one.")
            learners[label] = fields
    return learners


def _label(fields: dict[str, Any], varied: set[str]) -> str:
    """The algorithm and its settings or, under a name, only what is varied."""
    algo, name = fields.get("algo"), fields.get("name")
    if not isinstance(algo, str | type):
        raise InputError(
            f'Each learner needs an algo, such as "q-learning", not {short_repr(algo)}.'
        )
    shown = (fields.keys() if name is None else varied) - {"name"}
    words = [] if name is None else [str(name)]
    if "algo" in shown:
        words.append(name_of(algo))
    settings = [f"{key}={value}" for key, value in fields.items() if key in shown - {"algo"}]
    return " ".join(words) + (":" + ",".join(settings) if settings else "")


def fields_of(learner: Any) -> dict[str, Any]:
    fields = (
        {str(k): v for k, v in learner.items()} if isinstance(learner, dict) else {"algo": learner}
    )
    if isinstance(fields.get("algo"), str):
        algo, settings = split_settings(fields["algo"])
        for name in settings.keys() & fields.keys():
            raise InputError(f"{name} is given twice for {algo}. Keep one.")
        fields |= {"algo": algo, **settings}
    return fields


def _beside(sweep: Path, algo: Any) -> Any:
    if isinstance(algo, list):
        return [_beside(sweep, one) for one in algo]
    if isinstance(algo, str) and (sweep.parent / algo.rpartition(":")[0]).is_file():
        return str(sweep.parent / algo)
    return algo


def read_sweep(path: Path) -> dict[str, Any]:
    """The fields of a `Sweep`. Other files are looked for beside the sweep file."""
    fields = read_toml(path)
    if "learner" in fields and "learners" not in fields:
        fields["learners"] = fields.pop("learner")
    if isinstance(fields.get("learners"), str | dict):
        fields["learners"] = [fields["learners"]]
    if isinstance(rules := fields.get("rules"), str) and (path.parent / rules).is_file():
        fields["rules"] = path.parent / rules
    try:
        learners = [*map(fields_of, Sweep(**fields).learners)]
        fields["learners"] = [one | {"algo": _beside(path, one.get("algo"))} for one in learners]
        _ = Sweep(**fields).entrants
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return fields
