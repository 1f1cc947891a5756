"""Users' Python files: loading one, finding the source that it imports, and importing it afresh."""

import dis
import hashlib
import linecache
import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name, spec_from_loader
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from holecard._util.errors import InputError
from holecard._util.files import read_bytes
from holecard._util.version import PACKAGE

# Code that uses one of these can run source that no import statement names.
_DYNAMIC_FUNCTIONS = {"eval", "exec", "globals", "__import__"}
_DYNAMIC_IMPORTS = {"importlib", "runpy", "__main__"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Source(NamedTuple):
    """The content of a Python file, and the path from which it was read."""

    path: str
    text: bytes


LOADED_FILES: dict[str, Source] = {}  # What `load_module` has run, by module name.


def load_module(path: Path) -> ModuleType:
    """Run a user's Python file as a module, unless the same text has already been run.

    Raises:
        InputError: If the file cannot be read, or raises an exception.
    """
    text, path = read_bytes(path), path.resolve()
    name = f"{path.stem}_{hashlib.sha256(text).hexdigest()[:12]}".replace(".", "_")
    LOADED_FILES[name] = Source(str(path), text)
    sys.path += {str(path.parent)} - set(sys.path)  # So that it can import the files beside it.
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        linecache.checkcache(str(path))
        try:
            exec(compile(text, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise InputError(f"{path} cannot be loaded: {describe_error(error)}") from error
    return sys.modules[name]


def describe_error(error: BaseException) -> str:
    """Describe an exception in one line: its type, its message, and its place in the user's code.

    The place is the outermost line of the traceback that is not in holecard or a library.
    """
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not is_installed(frame.filename)]
    where = f" (line {theirs[0].lineno}, in {theirs[0].name})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"


@cache
def is_installed(file: str) -> bool:
    """Return whether a file belongs to Python, holecard or a library, and not to the user."""
    path = Path(file)
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    folders = PACKAGE, _STANDARD_LIBRARY
    return in_library or file.startswith("<frozen") or any(map(path.is_relative_to, folders))


def _is_user_source(name: str, file: str, packages: Collection[str]) -> bool:
    return file.endswith(".py") and (name.partition(".")[0] in packages or not is_installed(file))


def user_modules(packages: Collection[str] = ()) -> dict[str, ModuleType]:
    """Return the user's own modules that have been imported, other than the main script.

    Args:
        packages: Top-level packages that count as the user's even if they are installed.
    """
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and module.__name__ == name != "__main__"
        if _is_user_source(name, vars(module).get("__file__") or "", packages)
    }


class ImportedCode:
    """Finds the user's source files that some modules import, directly or not, without running any.

    This is how a learner's code is collected, so that it can be hashed and sent to workers.

    Args:
        modules: The names of the modules to start from.
        code: The code objects of functions that have no source file, as in a notebook. Their
            imports are followed too.
        packages: Top-level packages that count as the user's even if they are installed.

    Attributes:
        sources: The user's source files, by module name.
        versions: What identifies each module's version, by name: the text of a user's file, or the
            modification time of an installed package.
        complete: False if some code may have been missed, because a module uses something like
            `eval` or `importlib`, or could not be read.
    """

    def __init__(
        self, modules: Iterable[str], code: Iterable[CodeType], packages: Collection[str]
    ) -> None:
        self.sources: dict[str, Source] = {}
        self.versions: dict[str, bytes | int] = {}
        self.complete, self._packages = True, packages
        try:
            for name in modules:
                self._add_name(name)
            for function in code:
                self._follow_imports(function, "")
        except (OSError, ImportError, SyntaxError, ValueError, KeyError):
            self.complete = False

    def _add_name(self, dotted: str) -> None:
        """Record the modules that importing a dotted name would load: `a`, `a.b` and `a.b.c`.

        The descent stops at the first that is an installed library or is not a module. The standard
        library and holecard are ignored.
        """
        first, *rest = dotted.split(".")
        if first in _DYNAMIC_IMPORTS:
            self.complete = False
        elif first in LOADED_FILES:
            self._add_source(first, LOADED_FILES[first], "")
        elif first not in {*sys.stdlib_module_names, "holecard", ""}:
            spec = find_spec(first)
            while spec and self._add_module(spec) and rest and spec.submodule_search_locations:
                name = f"{spec.name}.{rest.pop(0)}"
                spec = PathFinder.find_spec(name, spec.submodule_search_locations)

    def _add_module(self, spec: ModuleSpec) -> bool:
        """Record the module that `spec` locates, and return whether it is the user's own code.

        A user's module has its source stored and its imports followed. An installed library has
        only its modification time stored.
        """
        # A namespace package has no file, and is kept as an empty `__init__.py`.
        path = spec.origin or f"{next(iter(spec.submodule_search_locations or ()), '')}/__init__.py"
        if not _is_user_source(spec.name, path, self._packages):
            self.versions[spec.name] = Path(spec.origin or Path(path).parent).stat().st_mtime_ns
            return False
        text = Path(path).read_bytes() if spec.origin else b""
        self._add_source(spec.name, Source(path, text), spec.parent)
        return True

    def _add_source(self, name: str, source: Source, package: str | None) -> None:
        if name not in self.sources:
            self.sources[name], self.versions[name] = source, source.text
            self._follow_imports(compile(source.text, source.path, "exec"), package)

    def _follow_imports(self, code: CodeType, package: str | None) -> None:
        """Record every module that `code` imports, including in its nested functions and classes.

        The imports are found in the bytecode, since a notebook has no source file to parse.

        Args:
            code: The compiled code of a module or a function.
            package: The package against which relative imports are resolved.
        """
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for position, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                # The two steps before it load the number of leading dots, and the imported names.
                dots, members = steps[position - 2].argval, steps[position - 1].argval
                module = resolve_name("." * dots + step.argval, package)
                for member in members or ["*"]:
                    self._add_name(f"{module}.{member}")
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                self.complete &= step.argval not in _DYNAMIC_FUNCTIONS
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._follow_imports(constant, package)


class _SourceImporter(MetaPathFinder, SourceLoader):  # type: ignore[misc, unused-ignore]
    """An import hook that loads modules from saved source text, and not from the files on disk."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        return spec_from_loader(fullname, self) if fullname in self.sources else None

    def get_filename(self, fullname: str) -> str:
        return self.sources[fullname].path

    def get_data(self, path: str) -> bytes:
        return dict(self.sources.values())[path]


@contextmanager
def fresh_imports(sources: Mapping[str, Source]) -> Iterator[None]:
    """Within the block, importing one of the user's modules runs it anew, so it has no old state.

    Afterwards those new modules are discarded, and the ones from before the block are back.

    Args:
        sources: Saved source code, by module name, to import in place of the files on the disk.
    """

    def remove_user_modules() -> dict[str, ModuleType]:
        names = user_modules().keys() | (sources.keys() & sys.modules.keys())
        return {name: sys.modules.pop(name) for name in names}

    importer, before = _SourceImporter(sources), remove_user_modules()
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        remove_user_modules()
        sys.modules.update(before)
