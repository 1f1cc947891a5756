"""Finding the environment that a command names, as in `my_env.py:Blackjack`."""

import ast
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym

from holecard._util.errors import InputError
from holecard._util.files import read_bytes
from holecard._util.modules import describe_error, load_module
from holecard.checking.supervision import FAILURES, AskedForInput, Stuck, supervised

_DEFINITIONS = ast.ClassDef, ast.FunctionDef, ast.Import, ast.ImportFrom
_GYM_SUBMODULES = ".spaces", ".utils", ".utils.seeding", ".error", ".envs", ".envs.registration"


def _run_definitions(path: Path, name: str) -> ModuleType:
    """Run a file up to its definition of `name`, and after that only its definitions and constants.

    This leaves out a training loop at the end of the file. An import that fails is skipped.
    """
    module = ModuleType(f"{path.stem}_definitions")
    module.__file__, sys.modules[module.__name__] = str(path), module
    for statement in ast.parse(read_bytes(path), path).body:
        is_constant = isinstance(statement, ast.Assign) and not any(
            isinstance(node, ast.Call) for node in ast.walk(statement)
        )
        if name not in vars(module) or is_constant or isinstance(statement, _DEFINITIONS):
            with suppress(ImportError):
                exec(compile(ast.Module([statement], []), path, "exec"), vars(module))
    return module


def _stand_in_for_gym() -> None:
    """Let `import gym` give Gymnasium, whose base class and spaces have the same names."""
    for name in ("", *_GYM_SUBMODULES):
        sys.modules[f"gym{name}"] = sys.modules[f"gymnasium{name}"]


def _load(path: Path, name: str, tell: Callable[[str], None]) -> ModuleType:
    """Run a user's file as a module. If that fails or hangs, run only enough to define `name`.

    `tell` is called with a message for the user about any such workaround.
    """
    try:
        return supervised(partial(load_module, path))
    except FAILURES as error:
        cause = error.__cause__ or error
        if getattr(cause, "name", None) == "gym" and not find_spec("gym"):
            tell("The old package gym is not installed, so Gymnasium stands in for it.")
            _stand_in_for_gym()
            return _load(path, name, tell)
        reasons = {Stuck: f"it was still running at {error}", AskedForInput: "it calls input()"}
        reason = reasons.get(type(error)) or describe_error(cause)
        try:
            module = supervised(partial(_run_definitions, path, name))
        except FAILURES:
            raise InputError(f"{path} cannot be loaded: {reason}") from error
        tell(f"{path} could not be run to its end ({reason}), so only its definitions were run.")
        return module


def open_environment(target: str, tell: Callable[[str], None]) -> Any:
    """Return the class, function or instance that a command's argument names.

    Args:
        target: A file and a name in it. The name may be left out if the file has just one class
            with a `step` method. Or else the id of a Gymnasium environment.
        tell: Called with any message about how the file was loaded.

    Raises:
        InputError: The file cannot be loaded, or does not define the name.
    """
    if target in gym.registry:
        return gym.make(target)
    file, _, name = target.rpartition(":")
    path, name = (Path(file), name) if name.isidentifier() and file else (Path(target), "")
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{path} is not a Python file. Name the environment as FILE.py:Name.")
    try:
        tree = ast.parse(read_bytes(path), path)
    except SyntaxError as error:
        raise InputError(f"{path} cannot be loaded: SyntaxError: {error}") from None
    classes = [
        node.name
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        if any(getattr(member, "name", "") == "step" for member in node.body)
    ]
    if not name and len(classes) != 1:
        raise InputError(f"Name the environment, as in {path}:{[*classes, 'Name'][0]}.")
    name = name or classes[0]
    module = _load(path, name, tell)
    if not hasattr(module, name):
        raise InputError(
            f"{path} does not define {name}. Its environments: {', '.join(classes) or 'none'}."
        )
    return getattr(module, name)
