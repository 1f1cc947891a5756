"""Who is in a class, from the paths that a teacher gives."""

import hashlib
import os.path
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from holecard._util.errors import InputError
from holecard.agents.handins import MAX_FILES, candidates, contents, is_run
from holecard.readers.table_files import MAX_BYTES
from holecard.storage.manifest import parse_manifest

MAX_STUDENTS = 1_000
_NOTES = (".md", ".txt")


def as_text(text: str) -> str:
    """A file's name may hold control characters, and bytes that are no text."""
    printable = (c if c.isprintable() else "?" for c in unicodedata.normalize("NFC", text))
    return "".join(printable)


def _whole(path: Path) -> Path:
    """Links are not followed, since a link has the student's name."""
    return Path(os.path.normpath(path.absolute()))


def _holds_grades(path: Path) -> bool:
    with suppress(InputError, OSError):
        return bool(parse_manifest(path)["kind"] == "grade")
    return False


def _is_class(path: Path, alone: bool) -> bool:
    """Among several paths, as from `class/*`, a folder with one hand-in is a student's."""
    if not path.is_dir() or is_run(path):
        return False
    with suppress(OSError):
        handins = (file for file in candidates(path) if file.suffix.lower() not in _NOTES)
        return alone or len([*islice(handins, 2)]) > 1
    return alone


def _names(paths: list[Path]) -> list[str]:
    """The file's name without its ending, or as much more as tells it from the others."""
    forms = []
    for path in paths:
        whole = _whole(path)
        stem = whole.name if path.is_dir() else whole.stem
        longer = stem, whole.name, f"{whole.parent.name}/{stem}", whole.as_posix()
        forms.append([*map(as_text, longer)])
    counts = [Counter(way.casefold() for way in ways) for ways in zip(*forms, strict=True)]
    names: list[str] = []
    for ways in forms:
        unique = (way for way, met in zip(ways, counts, strict=True) if met[way.casefold()] == 1)
        name = base = next(unique, ways[0])
        number = 1
        while name in names:
            number += 1
            name = f"{base} ({number})"
        names.append(name)
    return names


def roster(given: Sequence[Path], out: Path | None) -> dict[str, Path]:
    """Each student's file or folder, by name."""
    if len(given) == 1 and not given[0].exists():
        raise InputError(f"There is no file or folder {given[0]}. Check the path.")
    paths: dict[Path, Path] = {}
    for path in given:
        for member in contents(path) if _is_class(path, alone=len(given) == 1) else [path]:
            paths.setdefault(_whole(member), member)
    if out:
        if [*map(_whole, given)] == [_whole(out)]:
            raise InputError(f"{out} holds the students' files. Choose another --out.")
        paths.pop(_whole(out), None)
    if len(paths) > MAX_STUDENTS:
        raise InputError(
            f"That is {len(paths):,} students, and the limit is {MAX_STUDENTS:,}. "
            "Grade them in parts."
        )
    students = [path for path in paths.values() if not _holds_grades(path)]
    if not students:
        raise InputError("There is nothing to grade. Name files, or a folder of one per student.")
    return dict(zip(_names(students), students, strict=True))


def digest(path: Path) -> str:
    """Changes with what was handed in, so that new grades do not replace old ones unasked."""
    found = hashlib.sha256()
    with suppress(OSError):
        files = islice(candidates(path), MAX_FILES) if path.is_dir() else [path]
        for file in files:
            if file.is_file() and file.stat().st_size <= MAX_BYTES:
                found.update(file.read_bytes())
    return found.hexdigest()
