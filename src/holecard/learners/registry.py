"""Learners by name or from a user's file, and their settings."""

import inspect
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, get_origin, get_type_hints

from pydantic import ConfigDict, create_model

from holecard._util.errors import InputError, missing_extra, short_repr
from holecard._util.modules import load_module
from holecard._util.validation import Checked
from holecard.learners.interface import Learner
from holecard.learners.states import Observed

LEARNERS = {  # Each is imported when asked for, as two of them need JAX.
    "model": "model.Model",
    "q-learning": "tabular.QLearning",
    "double-q": "tabular.DoubleQ",
    "sarsa": "tabular.Sarsa",
    "expected-sarsa": "tabular.ExpectedSarsa",
    "monte-carlo": "tabular.MonteCarlo",
    "policy-gradient": "policy_gradient.PolicyGradient",
    "neural-sarsa": "neural_sarsa.NeuralSarsa",
    "dqn": "dqn.DQN",
    "ppo": "ppo.PPO",
}
_COUNTERS = {
    ("ppo", "count"): "ppo.CountPPO",
    ("model", "count"): "count_model.CountModel",
    ("model", "shoe"): "shoe_model.ShoeModel",
}
_DECLARATIONS = set(inspect.get_annotations(Learner))
# A setting of such a name could not be told from an option, or would be overwritten.
_TAKEN = {
    *("algo", "name", "observe", "rounds", "rules", "seed", "workers", "out", "force", "progress"),
    *("system", "rounding", "deck_estimate", "spread", "test_rounds"),
    *("states", "rng", "budget", "played", "game"),
}
_NAMED = re.compile(r"(?P<algo>.+\.py:\w+|[^:]*)(?::(?P<settings>.*))?", re.DOTALL)


def split_settings(text: str) -> tuple[str, dict[str, str]]:
    """`q-learning:step_size=0.1,discount=0.9` or `ucb.py:UCB:c=2`, in its two parts."""
    named = _NAMED.fullmatch(text.strip())
    assert named
    settings: dict[str, str] = {}
    for setting in filter(None, (named["settings"] or "").split(",")):
        name, equals, value = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not equals or name in settings:
            raise InputError(
                f"{short_repr(text)} is not understood. Give each setting once, as a=1,b=2."
            )
        settings[name] = value
    return named["algo"], settings


def name_of(algo: str | type[Learner]) -> str:
    if not isinstance(algo, str):
        return algo.__name__
    return algo if ".py" in algo else algo.strip().lower().replace("_", "-")


def _from_file(algo: str) -> Any:
    path, _, name = algo.rpartition(":") if ".py:" in algo else (algo, "", "")
    found = vars(load_module(Path(path)))
    if name not in found:
        learners = [n for n, c in found.items() if _is_learner(c) and not inspect.isabstract(c)]
        raise InputError(
            f"Name a learner in {path}, as FILE.py:Class. It has {', '.join(learners) or 'none'}."
        )
    return found[name]


def _built_in(name: str, observe: Observed) -> Any:
    if name not in LEARNERS:
        raise InputError(
            f"There is no algorithm {short_repr(name)}. Use {', '.join(LEARNERS)} or FILE.py:Class."
        )
    module, kind = _COUNTERS.get((name, observe), LEARNERS[name]).split(".")
    try:
        return getattr(import_module(f"holecard.learners.{module}"), kind)
    except ImportError as error:
        raise missing_extra(name, "neural") from error


def _is_learner(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Learner)


def learner_class(algo: str | type[Learner], observe: Observed = "total") -> type[Learner]:
    name, kind = name_of(algo), algo
    if isinstance(algo, str):
        kind = _from_file(name) if ".py" in name else _built_in(name, observe)
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"{name} is not a subclass of holecard.Learner.")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(
            f"{name} lacks {' and '.join(missing)}. A learner has act(seen), learn(step) and "
            "values(seen), and holecard deals the rounds: see docs/learners.md."
        )
    if observe not in kind.observes:
        raise InputError(
            f"{name} cannot observe {observe}, only {', '.join(kind.observes)}. A learner that "
            "reads seen.shoe or seen.features may add the shoe to its `observes`."
        )
    return kind


def track_of(kind: type[Learner]) -> str:
    return "knows-rules" if kind.knows_rules else "model-free"


def track_by_name(name: str) -> str:
    """For format 1, which did not record it. A user's learner then dealt its own rounds."""
    return "knows-rules" if name == "model" else "model-free" if name in LEARNERS else "unknown"


def checked_settings(kind: type[Learner], given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were given, as the types that the class declares."""
    try:
        hints = get_type_hints(kind, include_extras=True)
    except NameError as error:
        raise InputError(f"The annotations of {kind.__name__} cannot be read: {error}.") from None
    fields: dict[str, Any] = {
        name: (hint, getattr(kind, name))
        for name, hint in hints.items()
        if hasattr(kind, name) and ClassVar not in (hint, get_origin(hint))
        if name not in _DECLARATIONS and not name.startswith("_")
    }
    for name in sorted(fields.keys() & _TAKEN):
        raise InputError(f"{kind.__name__} has a setting {name}, which holecard uses. Rename it.")
    for name in sorted(given.keys() - fields.keys()):
        takes = ", ".join(fields) or "no settings"
        raise InputError(f"This algorithm has no {short_repr(name)[1:-1]}. It takes {takes}.")
    model = create_model("Settings", __base__=_Settings, **{name: fields[name] for name in given})
    return dict(model(**given))


class _Settings(Checked):
    model_config = ConfigDict(
        arbitrary_types_allowed=True, allow_inf_nan=False, protected_namespaces=()
    )
