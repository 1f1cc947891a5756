"""The published experiments. Each module has `SEEDS` and `reproduce`."""

from importlib import import_module
from types import ModuleType

from holecard.support.errors import InputError, brief

EXPERIMENTS = ("tutorial", "perez-uribe", "sutton-barto")


def experiment_named(given: str) -> tuple[str, ModuleType]:
    name = given.lower().replace("_", "-").replace("é", "e")
    if name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {brief(given)}. Use {', '.join(EXPERIMENTS)}.")
    return name, import_module(f"{__name__}.{name.replace('-', '_')}")
