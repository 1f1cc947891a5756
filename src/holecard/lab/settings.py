"""The settings of the built-in learners, and the values that their sliders offer."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.learners.registry import checked_settings, declared_settings, learner_class

_LABELS = {
    "step_size": "Step size α",
    "exploration": "Exploration ε",
    "discount": "Discount γ",
    "hidden": "Hidden units",
}
_STOPS = {
    "step_size": (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1),
    "exploration": (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1),
    "discount": (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1),
    "hidden": (0, 4, 8, 16, 32, 64, 128, 256),
}
_MULTIPLES = 0.1, 0.25, 0.5, 1, 2, 4  # Of its default, for a setting that is not listed above.


class Setting(NamedTuple):
    """One numeric setting (hyperparameter) of a learner, as its slider presents it.

    Attributes:
        label: Its name on the page.
        default: Its default value. None means that the learner follows a schedule of its own.
        stops: The valid values at which the slider stops, in ascending order.
    """

    label: str
    default: float | None
    stops: tuple[float, ...]


@cache
def settings_of(algo: str) -> dict[str, Setting]:
    """Return a built-in learner's numeric settings, by name.

    The first call imports the learner, which takes seconds if it uses JAX.

    Raises:
        InputError: The learner needs a package that is not installed.
    """
    kind, settings = learner_class(algo), {}
    for name in declared_settings(kind):
        default = getattr(kind, name)
        if name not in _STOPS and type(default) not in (int, float):
            continue
        stops = {default} - {None}
        for stop in _STOPS.get(name) or [round(default * factor, 9) for factor in _MULTIPLES]:
            with suppress(InputError):
                stops.add(checked_settings(kind, {name: stop})[name])
        label = _LABELS.get(name, name.replace("_", " ").capitalize())
        settings[name] = Setting(label, default, tuple(sorted(stops)))
    return settings


def settings_within_range(algo: str, given: Mapping[str, Any]) -> dict[str, float]:
    """Validate a built-in learner's settings, and return those that differ from their defaults.

    Raises:
        InputError: A setting is unknown, is not valid, or lies beyond the ends of its slider.
    """
    known = settings_of(algo)
    if unknown := sorted(given.keys() - known.keys()):
        takes = ", ".join(known) or "no settings"
        raise InputError(f"{algo} has no setting {short_repr(unknown[0])}. It takes {takes}.")
    values = checked_settings(learner_class(algo), given) if given else {}
    changed = {name: value for name, value in values.items() if value != known[name].default}
    for name, value in changed.items():
        low, high = known[name].stops[0], known[name].stops[-1]
        if not low <= value <= high:
            raise InputError(f"{name} cannot be {value:g}: it should be from {low:g} to {high:g}.")
    return changed
