"""What a comparison is to run: entrants, from the command line or from a TOML file."""

import math
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from holecard.game.observations import Observe
from holecard.game.rules import RulesLike, Word
from holecard.learners.base import Settings
from holecard.learners.registry import learner_class, name_of
from holecard.support.checks import Checked, Rounds, Seed, Seeds, check
from holecard.support.errors import InputError, brief
from holecard.support.reading import read_toml
from holecard.training.run import Training

MAX_RUNS = 100_000


class Sweep(Checked):
    """Each entry of `learners` is a dict of `algo`, `observe`, `rounds`, settings and a `name`.

    Lists in it are tried in every combination. Seeds run from `first_seed` up.
    """

    learners: Annotated[list[Any], Field(min_length=1)]
    rules: RulesLike = Field(None, validate_default=True)
    rounds: Rounds = 1_000_000
    observe: Annotated[Observe, Word] = "total"
    seeds: Seeds = 10
    first_seed: Seed = 0

    def entrants(self) -> dict[str, Training]:
        entrants: dict[str, Training] = {}
        for learner in map(_fields, self.learners):
            lists = [value if isinstance(value, list) else [value] for value in learner.values()]
            if not 0 < (
                len(entrants) + math.prod(map(len, lists))
            ) * self.seeds <= MAX_RUNS or not all(lists):
                raise InputError(
                    f"A comparison holds 1 to {MAX_RUNS:,} runs. Change the lists or the seeds."
                )
            for values in product(*lists):
                fields = dict(zip(learner, values, strict=True))
                varied = {name for name, value in learner.items() if isinstance(value, list)}
                label, training = self._entrant(fields, varied)
                if label in entrants:
                    raise InputError(f"{brief(label)} is in the comparison twice. Remove one.")
                entrants[label] = training
        return entrants

    def _entrant(self, fields: dict[str, Any], varied: set[str]) -> tuple[str, Training]:
        name, algo = fields.pop("name", None), fields.pop("algo", None)
        if not isinstance(algo, str | type):
            raise InputError(
                f'Each learner needs an algo, such as "q-learning", not {brief(algo)}.'
            )
        shown = {key: value for key, value in fields.items() if name is None or key in varied}
        label = (
            name_of(algo)
            if name is None
            else f"{name} {name_of(algo) * ('algo' in varied)}".strip()
        )
        label += ":" * bool(shown) + ",".join(f"{key}={value}" for key, value in shown.items())
        observe = check("observe", fields.pop("observe", self.observe), Annotated[Observe, Word])
        kind, rounds = learner_class(algo), fields.pop("rounds", self.rounds)
        rounds = kind.default_rounds if rounds == "default" else check("rounds", rounds, Rounds)
        kind.check(settings := Settings(**fields))
        return label, Training(self.rules, algo, observe, rounds, self.first_seed, settings)


def _fields(learner: Any) -> dict[str, Any]:
    """`q-learning:step_size=0.1,discount=0.9` as a dict."""
    if isinstance(learner, dict):
        return {str(name): value for name, value in learner.items()}
    if not isinstance(learner, str):
        return {"algo": learner}
    algo, _, settings = learner.partition(":")
    pairs = (setting.partition("=") for setting in settings.split(",") if setting)
    return {"algo": algo} | {
        name.strip().replace("-", "_"): value.strip() for name, _, value in pairs
    }


def read_sweep(path: Path) -> dict[str, Any]:
    """The fields of a `Sweep`. A rules file is looked for beside the sweep file."""
    fields = read_toml(path)
    if "learner" in fields and "learners" not in fields:
        fields["learners"] = fields.pop("learner")
    if isinstance(fields.get("learners"), str | dict):
        fields["learners"] = [fields["learners"]]
    if isinstance(rules := fields.get("rules"), str) and (path.parent / rules).is_file():
        fields["rules"] = path.parent / rules
    try:
        Sweep(**fields).entrants()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return fields
