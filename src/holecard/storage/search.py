"""Finding the one strategy in a folder or a zip archive that also holds other files.

Each file that could hold a strategy is a candidate, and its name gives it a `Priority`. The best
readable candidate is chosen. The folder is refused if that would be a guess: when two different
strategies rank alike, or when an unreadable file may be the one that was meant.
"""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from itertools import filterfalse, islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.readers.containers import NotAStrategy
from holecard.readers.reader import SUFFIXES
from holecard.storage.manifest import ARRAYS, MANIFEST, own_files, parse_manifest

MAX_CANDIDATES, MAX_DEPTH, MAX_ENTRIES = 50, 12, 5_000
MAX_UNPACKED = 100_000_000  # Bytes, from all the archives in one search.

PICKLES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib", ".dill")
_DATA = (".json", ".npy", ".npz", *PICKLES)
_NOTES = (".md", ".txt")
_CLUTTER = re.compile(
    r"\..*|~\$.*|__macosx|__pycache__|thumbs\.db|desktop\.ini|v?env|node_modules|site-packages",
    re.IGNORECASE,
)

# Words in a file's name. They only rank the files; a file's content decides how it is read.
_TABLE_WORDS = {"q", "table", "qtable", "qvalues", "qfunction", "policy", "agent", "learned"}
_PART = re.compile("hard|soft|pair|split|surrender", re.IGNORECASE)
_CHECKPOINT = re.compile("checkpoint|ckpt|snapshot", re.IGNORECASE)
_REFERENCE_WORDS = {"basic", "reference", "solution", "expected", "baseline", "key"}
_STATISTIC_WORDS = {
    *("n", "visit", "visits", "visited", "count", "counts", "v", "reward", "rewards", "returns"),
    *("loss", "losses", "history", "log", "metrics", "config", "settings", "requirements"),
    "readme",  # A chart in one is usually the reference, and not the student's work.
}


class Priority(IntEnum):
    """How likely a file or a folder is to hold the strategy that the user meant. Lower is likelier.

    It is used to choose among several files in a folder or a zip archive.
    """

    NAMED = 0  # A run, or a file with a name such as q_table or policy.
    DATA = 1  # Any other JSON, NumPy or pickle file.
    SHEET = 2
    NOTE = 3
    SAVED_SCORE = 4  # It was made from a strategy, which may well be beside it.
    REFERENCE = 5  # Probably a copy of the answer, for comparison.
    STATISTIC = 6  # Visit counts and the like, which can have a Q table's shape. Never chosen.


class Found(NamedTuple):
    """The strategy that was chosen from a folder or an archive of several files.

    Attributes:
        source: The opened strategy: a chart, a Q table or a saved run's strategy.
        file: The file or folder that it was read from.
        passed_over: The names of the other files that might have held a strategy.
        problems: Why any of those could not be read.
    """

    source: Any
    file: str
    passed_over: list[str]
    problems: list[str]


def find_strategy(
    paths: Sequence[Path],
    open_path: Callable[[Path], Any],
    play: Callable[[Any], Array],
) -> Found:
    """Find the one strategy among some folders, zip archives and files.

    Args:
        paths: Where to search. Folders and archives are searched at any depth up to `MAX_DEPTH`.
        open_path: Opens a file, a saved folder, or a folder of one chart in several files.
        play: Returns an opened strategy's action probabilities. Two files whose probabilities are
            equal count as the same strategy.

    Raises:
        InputError: There is no strategy, or it is not clear which file was meant.
    """
    with TemporaryDirectory() as scratch:

        def shown(text: object) -> str:
            """Shorten paths in a message for the user, by removing the temporary unpacking folder.

            A file from a zip archive is then shown by a path that starts at the archive's name.
            """
            return re.sub(rf"{re.escape(scratch)}.\d+.", "", str(text))

        try:
            ranks = {path: _priority(path) for path in candidates(paths, Path(scratch))}
            best, source, faults = _choose(paths[0], ranks, open_path, play)
        except InputError as error:
            raise InputError(shown(error)) from None
    others = [path.name for path in ranks if path != best]
    return Found(source, shown(best), others, [*map(shown, faults)])


def _choose(
    place: Path,
    ranks: dict[Path, Priority],
    open_path: Callable[[Path], Any],
    play: Callable[[Any], Array],
) -> tuple[Path, Any, list[InputError]]:
    """Choose which of several files holds the strategy that the user meant.

    Args:
        place: The folder or archive that was searched, for error messages.
        ranks: How likely each file is to be the one, judged by its name. Lower is likelier.
        open_path: Opens a file or a folder as a strategy, or raises `InputError`.
        play: Returns an opened strategy's action probabilities, to tell whether two files differ.

    Returns:
        The chosen path, its opened strategy, and the errors from other files that looked like
        strategies but could not be read.

    Raises:
        InputError: No file holds a readable strategy, or the choice would be a guess.
    """
    readable: dict[Path, Any] = {}
    errors: dict[Path, InputError] = {}
    for path in sorted(ranks, key=ranks.__getitem__):
        if ranks[path] < Priority.STATISTIC:
            try:
                readable[path] = open_path(path)
            except InputError as error:
                errors[path] = error
    # A fault is a strategy that cannot be read, as opposed to a file that holds something else.
    faults = {path: error for path, error in errors.items() if not isinstance(error, NotAStrategy)}
    _join_chart_parts(ranks, readable, faults, open_path)
    if not readable:
        likely = [*faults.values()] or [e for p, e in errors.items() if ranks[p] <= Priority.SHEET]
        names = ", ".join(path.name for path in islice(ranks, 3))
        advice = f" {names} seemed to be something else. Name the strategy q or policy."
        if likely:
            raise likely[0]
        raise InputError(f"{place} holds no chart, Q table or run.{advice if names else ''}")

    best = min(readable, key=lambda path: (ranks[path], _is_checkpoint(path)))
    for path, fault in faults.items():
        # Students often hand in a pickle together with its conversion.
        is_converted = ranks[best] == Priority.NAMED and path.suffix.lower() in PICKLES
        if ranks[path] <= ranks[best] and not is_converted:
            raise InputError(f"{fault} ({best.name} is beside it, and was not used in its place.)")
    # Only a telling name puts a file above the other data files, sheets and notes.
    last_rival = ranks[best] if ranks[best] == Priority.NAMED else max(ranks[best], Priority.NOTE)
    others = [path for path in readable if path != best and ranks[path] <= last_rival]
    if not _is_checkpoint(best):
        others = [*filterfalse(_is_checkpoint, others)]
    if rivals := [p for p in others if not np.array_equal(play(readable[best]), play(readable[p]))]:
        names = ", ".join(path.name for path in [best, *rivals[:2]])
        raise InputError(f"{place} holds {len(rivals) + 1} strategies, such as {names}. Keep one.")
    return best, readable[best], [*faults.values()]


def _is_checkpoint(path: Path) -> bool:
    return bool(_CHECKPOINT.search(f"{path.parent.name}/{path.name}"))


def candidates(paths: Sequence[Path], scratch: Path | None = None) -> Iterator[Path]:
    """Yield every file under `paths` that could hold a strategy, and every saved run or score.

    Args:
        paths: Where to search.
        scratch: A folder to unpack zip archives in. Without one, an archive is itself yielded.

    Raises:
        InputError: There are too many files or too many levels of folders, or an archive is too
            big.
    """
    stack = [(path, 0) for path in reversed(paths)]
    entries = found = 0
    while stack:
        path, depth = stack.pop()
        entries += 1
        if depth > MAX_DEPTH or found > MAX_CANDIDATES or entries + len(stack) > MAX_ENTRIES:
            raise InputError(
                f"{paths[0]} is past the limit of {MAX_CANDIDATES} tables, {MAX_ENTRIES:,} files "
                f"or {MAX_DEPTH} levels of folders. Keep only the strategy in it."
            )
        if scratch and is_archive(path.name) and path.is_file():
            room = MAX_UNPACKED - sum(file.stat().st_size for file in scratch.rglob("*"))
            with open_archive(path) as archive:
                path = unpack(archive, archive.infolist(), scratch / str(entries) / path.name, room)
        if path.is_dir():
            kind, saved_files = _saved_here(path)
            children = sorted(islice(path.iterdir(), MAX_ENTRIES), reverse=True)
            stack += [
                (child, depth + 1)
                for child in children
                if not (child.name in saved_files or is_clutter(child.name) or _is_skipped(child))
            ]
            if kind not in ("train", "count", "score", "indices"):
                continue
        elif not could_hold_strategy(path.name):
            continue
        found += 1
        yield path


def owners(folder: Path) -> Iterator[str]:
    """Yield a guess at the author's name for each likely strategy file in a folder.

    The guess is the words of the file's relative path, less its extension and words such as "q" or
    "policy": `ann/q_table.json` gives "ann". Several different names suggest that the folder holds
    a whole class, and not one student's work.
    """
    for path in candidates([folder]):
        if _priority(path) <= Priority.SHEET and not _PART.search(path.stem):
            words = re.findall(r"[^\W_]+", path.relative_to(folder).as_posix().lower())
            if name := [
                word for word in words[: -1 if path.is_file() else None] if word not in _TABLE_WORDS
            ]:
                yield " ".join(name)


def could_hold_strategy(name: str) -> bool:
    """Return whether a file's extension is that of a Q table, a chart, a pickle or a zip."""
    return name.lower().endswith((*SUFFIXES, *PICKLES, ".zip"))


def is_clutter(name: str) -> bool:
    """Return whether a name is one that systems, editors and Python tools leave in a folder."""
    return bool(_CLUTTER.fullmatch(name))


def _is_skipped(path: Path) -> bool:
    """Return whether a folder should be left out of the search for a strategy.

    Virtual environments are, and so are symbolic links to folders, which could form a loop.
    """
    return path.is_dir() and (path.is_symlink() or (path / "pyvenv.cfg").exists())


def is_archive(name: str) -> bool:
    """Return whether a file's name is that of a zip archive."""
    return name.lower().endswith(".zip")


@contextmanager
def open_archive(path: Path) -> Iterator[ZipFile]:
    """Open a zip archive, and turn any failure to read it into an `InputError`."""
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"{path} cannot be unpacked: {error}. Make the zip again.") from None


def unpack(
    archive: ZipFile, members: Sequence[ZipInfo], to: Path, room: int = MAX_UNPACKED
) -> Path:
    """Extract from a zip archive only the files that could hold a strategy, and return `to`.

    Args:
        archive: The open archive.
        members: The archive's entries to consider.
        to: The folder to create and extract into.
        room: The most bytes to extract. If the files are larger, `InputError` is raised.
    """
    wanted = [
        member
        for member in members
        if could_hold_strategy(member.filename)
        and not any(map(is_clutter, PurePosixPath(member.filename).parts))
    ]
    # ZipFile reads no more of a member than its stated size, and keeps its path inside `to`.
    if len(wanted) > MAX_ENTRIES or sum(member.file_size for member in wanted) > room:
        raise InputError(
            f"{to.name} unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB or "
            f"{MAX_ENTRIES:,} tables. Keep only the strategy in it."
        )
    to.mkdir(parents=True)
    archive.extractall(to, wanted)
    return to


def saved_kind(folder: Path) -> str | None:
    """Return the command that saved a result in this folder, or None if holecard saved none."""
    return _saved_here(folder)[0]


def _saved_here(folder: Path) -> tuple[str | None, set[str]]:
    """Return the command, such as "train", that saved a result in a folder, and its files' names.

    A search for strategies skips those files, since they are parts of the one result. If holecard
    saved nothing there, this returns None and an empty set.
    """
    with suppress(InputError):  # A user's own run.json is just another file.
        manifest = parse_manifest(folder)
        return manifest["kind"], {"earlier", *manifest["files"], *own_files(folder, manifest)}
    if (folder / ARRAYS).exists() and (folder / "chart.csv").exists():
        # A damaged run. Its chart is only a summary, and must not be graded in its place.
        return "train", {MANIFEST, ARRAYS, "chart.csv", "q.csv"}
    return None, set()


def _priority(path: Path) -> Priority:
    if path.is_dir():
        return Priority.SAVED_SCORE if saved_kind(path) == "score" else Priority.NAMED
    return file_priority(path)


def file_priority(path: Path) -> Priority:
    """Judge from a file's name alone how likely it is to hold the strategy that the user meant.

    For example, `q_table.json` is very likely, and `visit_counts.npy` is never chosen.
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.stem).lower()
    words = set(re.findall(r"v\d+|[a-z]+", spaced))  # v1 is a version, and not a table of V.
    is_named = bool(words & _TABLE_WORDS)
    # Beside a word for a table, a single letter is more likely to be a student's initial.
    if any(len(word) > 1 or not is_named for word in words & _STATISTIC_WORDS):
        return Priority.STATISTIC
    if words & _REFERENCE_WORDS and path.suffix.lower() not in PICKLES:
        return Priority.REFERENCE
    if is_named:
        return Priority.NAMED
    if path.suffix.lower() in _DATA:
        return Priority.DATA
    return Priority.NOTE if path.suffix.lower() in _NOTES else Priority.SHEET


def _join_chart_parts(
    ranks: dict[Path, Priority],
    readable: dict[Path, Any],
    faults: dict[Path, InputError],
    open_path: Callable[[Path], Any],
) -> None:
    """Treat files that make up one chart, such as hard.csv and soft.csv, as a single strategy.

    If their folder can be opened as one chart, it takes their place in the three dicts, which are
    changed in place.

    Args:
        ranks: How likely each file is to be the strategy that the user meant.
        readable: The opened strategy of each file that could be read.
        faults: The error of each file that looked like a strategy but could not be read.
        open_path: Opens a file or a folder as a strategy, or raises `InputError`.
    """
    sheets = [path for path in (*readable, *faults) if path.suffix.lower() not in _DATA]
    for folder in dict.fromkeys(path.parent for path in sheets):
        parts = [path for path in sheets if path.parent == folder and path.is_file()]
        named_as_parts = any(_PART.search(part.stem) for part in parts)
        if len(parts) > 1 and named_as_parts and folder not in ranks:
            with suppress(InputError):
                readable[folder] = open_path(folder)
                ranks[folder] = min(ranks.pop(part) for part in parts)
                for part in parts:
                    readable.pop(part, None)
                    faults.pop(part, None)
