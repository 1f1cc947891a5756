"""Finding a learner by name or in a user's file, checking its settings, and naming its track.

A track is a class of learners that are given the same information, and so can be compared fairly.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, get_origin, get_type_hints

from pydantic import ConfigDict, Field, create_model

from holecard._util.errors import InputError, missing_extra, short_repr
from holecard._util.modules import load_module
from holecard._util.validation import Checked
from holecard.learners.interface import Learner, check_methods
from holecard.learners.states import Observed

LEARNERS = {  # Each class is imported on first use, since two of them need JAX.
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
    "gp-q": "gp_q.GPQ",
}
_COUNTING_VARIANTS = {
    ("ppo", "count"): "ppo.CountPPO",
    ("model", "count"): "model_counting.CountModel",
    ("model", "shoe"): "model_counting.ShoeModel",
}

TRACKS = {  # What a learner on each track is given.
    "model-free": "only its observations and each hand's reward",
    "knows-rules": "the cards on the table too, and how hands add up and are paid",
}
_OBSERVATIONS = {
    "total": "the total of its hand",
    "composition": "the cards of its hand",
    "count": "the count, the total of its hand",
    "shoe": "the cards left in the shoe, the total of its hand",
}

# A setting cannot have the name of an option of `train` or of a sweep, which would take its value,
# or of an attribute that the training loop would overwrite.
_RESERVED = {
    *("algo", "name", "observe", "rounds", "rules", "seed", "workers", "out", "force", "progress"),
    *("system", "rounding", "deck_estimate", "initial_count", "spread", "test_rounds"),
    *("states", "rng", "budget", "played", "game"),
}
_ALGO_AND_SETTINGS = re.compile(r"(?P<algo>.+\.py:\w+|[^:]*)(?::(?P<settings>.*))?", re.DOTALL)


def split_settings(text: str) -> tuple[str, dict[str, str]]:
    """Parse text that names a learner, with optional settings, into the name and a dict of strings.

    For example, `q-learning:step_size=0.1,discount=0.9` names a built-in learner and two settings.
    `ucb.py:UCB:c=2` names the class `UCB` in the file `ucb.py`, and one setting.
    """
    parts = _ALGO_AND_SETTINGS.fullmatch(text.strip())
    assert parts  # The pattern matches any text.
    settings: dict[str, str] = {}
    for setting in filter(None, (parts["settings"] or "").split(",")):
        name, equals, value = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not equals or name in settings:
            raise InputError(
                f"{short_repr(text)} is not understood. Give each setting once, as a=1,b=2."
            )
        settings[name] = value
    return parts["algo"], settings


def name_of(algo: str | Callable[..., Any]) -> str:
    """Return the name under which a learner's class or a training function is shown and saved."""
    if isinstance(algo, partial):
        return name_of(algo.func)
    if not isinstance(algo, str):
        return getattr(algo, "__name__", type(algo).__name__)
    return algo if ".py" in algo else algo.strip().lower().replace("_", "-")


def _is_learner(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Learner)


def _from_file(algo: str) -> Any:
    path, _, name = algo.rpartition(":") if ".py:" in algo else (algo, "", "")
    found = vars(load_module(Path(path)))
    if name not in found:
        learners = [n for n, c in found.items() if _is_learner(c) and not inspect.isabstract(c)]
        learners += [n for n, f in found.items() if getattr(f, "__globals__", None) is found]
        raise InputError(
            f"Name a learner in {path}, as FILE.py:Class or FILE.py:function. "
            f"It has {', '.join(learners) or 'none'}."
        )
    return found[name]


def training_function(algo: Any) -> Callable[..., Any] | None:
    """Return the function `train(env, rounds, seed)` that `algo` is or names, if there is one.

    Args:
        algo: A function, "FILE.py:function", or any other way to give a learner, for which the
            result is None.
    """
    found = _from_file(algo) if isinstance(algo, str) and ".py" in algo else algo
    return found if callable(found) and not isinstance(found, type) else None


def _built_in(name: str, observe: Observed) -> Any:
    if name not in LEARNERS:
        raise InputError(
            f"There is no algorithm {short_repr(name)}. Use {', '.join(LEARNERS)} or FILE.py:Class."
        )
    module, kind = _COUNTING_VARIANTS.get((name, observe), LEARNERS[name]).split(".")
    try:
        return getattr(import_module(f"holecard.learners.{module}"), kind)
    except ImportError as error:
        raise missing_extra(name, "neural") from error


def learner_class(algo: str | type[Learner], observe: Observed = "total") -> type[Learner]:
    """Find a learner's class, and check that it can be trained.

    Args:
        algo: A built-in learner's name, "FILE.py:Class", or the class itself.
        observe: What the learner will observe. With "count" or "shoe", a built-in name such as
            "model" may select a card-counting variant of its class.

    Raises:
        InputError: There is no such learner, it breaks the interface, or it cannot observe that.
    """
    name = name_of(algo)
    kind: Any = algo
    if isinstance(algo, str):
        kind = _from_file(name) if ".py" in name else _built_in(name, observe)
    if not _is_learner(kind):
        advice = " Give a training function to compare or benchmark." * inspect.isfunction(kind)
        raise InputError(f"{name} is not a subclass of holecard.Learner.{advice}")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(
            f"{name} lacks {' and '.join(missing)}. A learner has act(seen), learn(step) and "
            "values(seen), and holecard deals the rounds: see docs/your-learner.md."
        )
    check_methods(kind, name)
    try:
        inspect.signature(kind).bind()
    except TypeError:
        raise InputError(
            f"holecard creates {name} with no arguments, but its __init__ needs some. Declare them "
            "as settings, such as `epsilon: float = 0.1`, and create its tables in start()."
        ) from None
    if observe not in kind.observes:
        advice = "" if name in LEARNERS else " If it can, add that to its `observes`."
        raise InputError(
            f"{name} cannot observe {observe}, only {', '.join(kind.observes)}.{advice}"
        )
    return kind


def track_of(kind: Callable[..., Any]) -> str:
    """Return a learner's track: a label for what it is told, which keeps comparisons fair.

    The track is "knows-rules" if the learner is given the payouts and the cards on the table, and
    "model-free" if it gets only observations and rewards. A learner's class or a training function
    asks for the first by setting its attribute `knows_rules`.
    """
    if getattr(kind, "knows_rules", False):
        return "knows-rules"
    return track_of(kind.func) if isinstance(kind, partial) else "model-free"


def track_by_name(name: str) -> str:
    """Guess from a learner's name whether it was "model-free" or "knows-rules", for an old run.

    Runs saved in file format 1 did not record this label. A user's learner gets "unknown", because
    at that time it dealt its own rounds and could have seen anything.
    """
    return "knows-rules" if name == "model" else "model-free" if name in LEARNERS else "unknown"


def describe_inputs(algo: str, track: str, observe: str) -> str:
    """Return a sentence for a report that says what information a learner had in training.

    Args:
        algo: The learner's name.
        track: "model-free", "knows-rules" (it was also given the payouts and the cards on the
            table) or "unknown".
        observe: What it observed: "total", "composition", "count" or "shoe".
    """
    observed = f"{_OBSERVATIONS[observe]}, the upcard, the legal actions and each hand's reward"
    if track == "model-free":
        return f"{algo} is model-free: it observed only {observed}."
    if track == "knows-rules":
        return f"{algo} knows the rules: it observed {observed}, and was given {TRACKS[track]}."
    return f"{algo} dealt its own rounds, so holecard cannot say what it observed."


class _Settings(Checked):
    model_config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


def declared_settings(kind: type[Learner]) -> dict[str, Any]:
    """Return the type of each setting (hyperparameter) that a learner class has, by name."""
    try:
        hints = get_type_hints(kind, include_extras=True)
    except NameError as error:
        raise InputError(f"The annotations of {kind.__name__} cannot be read: {error}.") from None
    return {
        name: hint
        for name, hint in hints.items()
        if hasattr(kind, name) and ClassVar not in (hint, get_origin(hint))
        if name not in inspect.get_annotations(Learner) and not name.startswith("_")
    }


def checked_settings(kind: type[Learner], given: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the settings `given` for the learner class `kind`, and convert them to their types.

    A setting is a hyperparameter, such as `step_size`. The class declares it as a public, annotated
    attribute that has a default and is not a `ClassVar`.

    Raises:
        InputError: A setting is unknown or has a bad value, or the class uses a reserved name.
    """
    declared = declared_settings(kind)
    if reserved := sorted(declared.keys() & _RESERVED):
        raise InputError(
            f"{kind.__name__} has a setting named {reserved[0]}, which holecard uses. Rename it."
        )
    if unknown := sorted(given.keys() - declared.keys()):
        takes = ", ".join(declared) or "no settings"
        raise InputError(f"This algorithm has no {short_repr(unknown[0])[1:-1]}. It takes {takes}.")
    # The prefix keeps a setting such as `json` or `model_config` apart from pydantic's own names.
    fields: dict[str, Any] = {f"the_{name}": (declared[name], Field(alias=name)) for name in given}
    converted = create_model("Settings", __base__=_Settings, **fields)(**given)
    return {name: getattr(converted, f"the_{name}") for name in given}
