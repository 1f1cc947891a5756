"""A user's Python file as a module."""

import hashlib
import linecache
import sys
import traceback
from pathlib import Path
from types import ModuleType

import cloudpickle

from holecard._util.errors import InputError
from holecard._util.files import read_bytes
from holecard._util.version import PACKAGE


def load_module(path: Path) -> ModuleType:
    """Run once for each text that the file has had. What it defines is pickled by value, so that
    another machine needs no copy of the file.
    """
    source, path = read_bytes(path), path.resolve()
    name = f"{path.stem}_{hashlib.sha256(source).hexdigest()[:12]}".replace(".", "_")
    if name in sys.modules:
        return sys.modules[name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    linecache.checkcache(str(path))
    sys.path.append(str(path.parent))  # For the files beside it.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(f"{path} cannot be loaded: {failure(error)}") from error
    cloudpickle.register_pickle_by_value(module)
    return module


def failure(error: BaseException) -> str:
    """An error in one line, with the first place outside holecard that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(PACKAGE)]
    where = f" (line {theirs[0].lineno}, in {theirs[0].name})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"
