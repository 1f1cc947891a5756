"""What a student hands in: a Q table or a policy in a file, or any other strategy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from holecard._util.errors import InputError
from holecard.game.rules import Rules, read_rules
from holecard.readers.grid import TEXTS, WORKBOOKS, read_grids
from holecard.readers.reader import read_chart
from holecard.readers.table_cells import NO_STATES, SavedTable
from holecard.readers.table_files import DATA, is_data, read_data
from holecard.readers.table_games import is_classic
from holecard.readers.table_sheets import check_not_bare_numbers, table_in_sheet
from holecard.storage.manifest import ARRAYS, MANIFEST, parse_manifest
from holecard.storage.sources import Source, known_name, open_source, own_rules
from holecard.strategy.chart import Chart

MAX_FILES = 50  # In one student's folder.
_PROGRAMS = (".py", ".ipynb")
_LITTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}


class TableFile(NamedTuple):
    path: Path
    table: SavedTable

    @contextmanager
    def named(self) -> Iterator[None]:
        """Whatever is wrong with the table is said of its file."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


Handin = Source | TableFile


def is_run(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or (folder / ARRAYS).exists()


def contents(folder: Path) -> list[Path]:
    """Without what systems and editors leave behind."""
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith((".", "~$")) and path.name.lower() not in _LITTER
    )


def candidates(folder: Path) -> Iterator[Path]:
    """The runs in it and the files that may hold a strategy, at any depth."""
    for path in contents(folder):
        if not path.is_dir():
            if path.suffix.lower() in DATA + WORKBOOKS + TEXTS:
                yield path
        elif is_run(path):
            yield path
        elif not path.is_symlink():
            yield from candidates(path)


def _in_file(path: Path) -> Handin:
    if path.suffix.lower() in _PROGRAMS:
        raise InputError(f"{path} is a program, which is not run. Save its Q table as JSON.")
    if path.is_file() and is_data(path):
        return TableFile(path, read_data(path))
    sheets = read_grids(path)
    if len(sheets) > 1:  # A workbook's chart may have its values beside it.
        with suppress(InputError):
            return read_chart(path)
    tables = [table for sheet in sheets if (table := table_in_sheet(sheet))]
    if len(tables) > 1:
        raise InputError(f"{path} holds a table on each of {len(tables)} sheets. Keep one.")
    if tables:
        return TableFile(path, tables[0])
    for sheet in sheets[:1]:
        check_not_bare_numbers(sheet)
    return read_chart(path)


def _with_states(handin: Handin) -> Handin:
    """A list of rewards that was saved beside a table is not a second one."""
    if isinstance(handin, TableFile) and getattr(handin.table.entries, "ndim", 3) < 3:
        raise InputError(f"{handin.path} {NO_STATES}")
    return handin


def _in_folder(folder: Path) -> Handin:
    """Its one strategy. A chart may be spread over several files."""
    paths = [*islice(candidates(folder), MAX_FILES + 1)]
    if len(paths) > MAX_FILES:
        raise InputError(f"{folder} holds more than {MAX_FILES} files. Name the file itself.")
    if not paths:
        raise InputError(
            f"{folder} holds no chart, Q table or run, in a sheet, JSON or NumPy file."
        )
    found: dict[Path, Handin] = {}
    errors: dict[Path, InputError] = {}
    for path in paths:
        try:
            found[path] = _with_states(open_handin(path))
        except InputError as error:
            errors[path] = error
    try:
        chart = read_chart(folder)
        parts = [path for path, handin in found.items() if isinstance(handin, Chart)]
        found = {path: handin for path, handin in found.items() if path not in parts}
        found[parts[0] if parts else folder] = chart
    except InputError as error:
        errors[folder] = error
    if len(found) > 1:
        names = ", ".join(path.name for path in islice(found, 3))
        raise InputError(f"{folder} holds {len(found)} strategies, such as {names}. Keep one.")
    if found:
        return next(iter(found.values()))
    likely = [path for path in paths if path.suffix.lower() in DATA or len(paths) == 1]
    raise errors[likely[0] if likely else folder]


def open_handin(given: Any) -> Handin:
    if not isinstance(given, str | Path) or known_name(given) or not given:
        return open_source(given)
    path = Path(given)
    if not path.exists() or is_run(path):
        return open_source(given)
    return _in_folder(path) if path.is_dir() else _in_file(path)


def rules_it_brings(handin: Handin) -> Rules:
    """Those that hold unless others are given."""
    if not isinstance(handin, TableFile):
        return own_rules(handin)
    with suppress(InputError, KeyError, TypeError):
        saved = parse_manifest(handin.path.parent)
        if handin.path.name == "q.csv":
            return Rules(**saved["request"]["rules"])
    with suppress(InputError):  # Scoring it says what is wrong.
        if is_classic(handin.table):
            return read_rules("gymnasium")
    return Rules()
