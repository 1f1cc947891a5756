"""Who is in a class, and which files each student handed in.

A class is a folder or a zip archive with a file, a folder or an archive for each student. Learning
platforms add a wrapper folder and metadata, and some flatten the folders into long file names.
Whatever is passed over is listed, so that no student is dropped unnoticed.
"""

import hashlib
import os.path
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

from holecard._util.errors import InputError
from holecard.storage.manifest import ARRAYS, MANIFEST, parse_manifest
from holecard.storage.search import (
    MAX_UNPACKED,
    Priority,
    candidates,
    could_hold_strategy,
    file_priority,
    is_archive,
    is_clutter,
    open_archive,
    owners,
    unpack,
)

Entry: TypeAlias = Path | zipfile.Path  # A file or a folder, on the disk or in the class's archive.

MAX_STUDENTS = 1_000
_DEEPEST_WRAPPER = 50  # Parts of its path. This ends the search in deeply nested folders.
_METADATA = re.compile(
    r"(read_?me|licen[cs]e|index|manifest|(submissions?_)?metadata|submissions|grade(s|book)|roster"
    r"|rubric|instructions|assignment|notes|requirements|comments)\.\w+|.*\.(ya?ml|xml|log|ini)",
    re.IGNORECASE,
)
_WRAPPER = re.compile(
    r"submi|export|download|assign|home_?work|hand.?in|class|course|(hw|lab|week|ps)[ _-]?\d",
    re.IGNORECASE,
)
# How learning platforms name a student's files. The groups, joined, make the student's name.
_PLATFORM_NAME = re.compile(
    r"([^\W\d_][\w'-]*?)_(?:LATE_|late_)?(?=\d{3,}_\d{3,}_)(\d+)_.*"  # Canvas
    r"|.*_([^_]+)_attempt_\d{4}-.*"  # Blackboard
    r"|(.+_\d+)_assignsubmission_.+"  # Moodle
    r"|(?=\d+-\d+ - (.+?) - )(\d+)-.*"  # Brightspace
)


class Submission(NamedTuple):
    """What one student handed in.

    Attributes:
        name: The student's name, unique in the class.
        paths: Files and folders, on the disk or else within `archive`.
        archive: The class's zip archive, if it came as one.
    """

    name: str
    paths: list[Path]
    archive: Path | None = None

    @contextmanager
    def on_disk(self) -> Iterator[tuple[list[Path], str]]:
        """Make the student's files available on disk for the duration of a `with` block.

        It yields their paths and a prefix. If the class came as a zip archive, the files are
        unpacked into a temporary folder, and the prefix is that folder's path, for the caller to
        remove from messages. Otherwise the prefix is empty.
        """
        if not self.archive:
            yield self.paths, ""
            return
        with TemporaryDirectory() as scratch, open_archive(self.archive) as archive:
            folder = unpack(archive, self._members(archive), Path(scratch, self.archive.name))
            yield [folder / path for path in self.paths], scratch + os.sep

    def _members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        prefixes = tuple(f"{path.as_posix()}/" for path in self.paths)
        return [info for info in archive.infolist() if f"{info.filename}/".startswith(prefixes)]


class Roster(NamedTuple):
    """The students of a class that is to be graded, with the files that each handed in.

    Attributes:
        submissions: One for each student.
        ignored: The names of files and folders that are no student's work, such as a README.
    """

    submissions: list[Submission]
    ignored: list[str]

    def digests(self) -> dict[str, str]:
        """Return a hash of each student's files, by name, to tell whether a submission changed."""
        archives = {one.archive for one in self.submissions if one.archive}
        of_archive = {archive: _digest([archive]) for archive in archives}
        return {
            one.name: of_archive[one.archive] if one.archive else _digest(one.paths)
            for one in self.submissions
        }


def read_roster(given: Sequence[Path], out: Path | None) -> Roster:
    """Work out who is in a class, and which files are whose, from the paths that a teacher gave.

    Args:
        given: One class as a folder or an archive, or several students' files and folders.
        out: The folder that the grades will go to, if any. It is never taken for a student's.

    Raises:
        InputError: There is no student, or there are too many.
    """
    if len(given) == 1:
        (path,) = given
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        if _is_same(path, out):
            raise InputError(f"{out} holds the students' files. Choose another --out.")
        if is_archive(path.name) and path.is_file():
            with open_archive(path) as archive:
                return _roster(_class_members(zipfile.Path(archive), None), path)
    entries: dict[Path, Entry] = {}  # By absolute path, so that one named twice counts once.
    for path in given:
        is_class = _is_class(path, alone=len(given) == 1)
        for entry in _class_members(path, out) if is_class else [path]:
            if not _is_same(entry, out):
                entries.setdefault(_absolute(entry), entry)
    return _roster([*entries.values()], None)


def _roster(entries: list[Entry], archive: Path | None) -> Roster:
    """Group a class's files and folders by student, and give each student a unique name.

    Each entry is one student, except that files which a learning platform such as Canvas named for
    the same student are grouped. Metadata and earlier gradebooks are listed as ignored.

    Args:
        entries: The files and folders at the top level of the class.
        archive: The zip archive that holds them, or None if they are on disk.
    """
    if len(entries) > 10 * MAX_STUDENTS:
        raise _too_many(len(entries))
    stems = {Path(entry.name).stem for entry in entries}
    ignored = [entry for entry in entries if _is_metadata(entry) or _is_gradebook(entry, stems)]
    groups: dict[tuple[str, Path], list[Path]] = {}
    for entry in (entry for entry in entries if entry not in ignored):
        path = Path(entry.at) if isinstance(entry, zipfile.Path) else entry
        match = _PLATFORM_NAME.fullmatch(entry.name)
        student = "_".join(filter(None, match.groups())) if match else None
        stem = student or (_absolute(path).name if entry.is_dir() else path.stem)
        groups.setdefault((stem, path.parent if student else path), []).append(path)
    if len(groups) > MAX_STUDENTS:
        raise _too_many(len(groups))
    if not groups:
        raise InputError("There is nothing to grade. Name files, or a folder of one per student.")
    names = _unique_names([(stem, paths[0]) for (stem, _), paths in groups.items()])
    submissions = [
        Submission(name, paths, archive) for name, paths in zip(names, groups.values(), strict=True)
    ]
    return Roster(submissions, [printable(entry.name) for entry in ignored])


def _too_many(students: int) -> InputError:
    return InputError(
        f"That is {students:,} students, and the limit is {MAX_STUDENTS:,}. Grade them in parts."
    )


def _class_members(folder: Entry, out: Path | None) -> list[Entry]:
    """List the files and folders in a class's folder, which are mostly one for each student.

    If all the students are inside a single subfolder, such as `submissions/`, its contents are
    listed in its place. `out`, the folder for the grades, does not count when deciding that.
    """
    members = _contents(folder)
    metadata = [*filter(_is_metadata, members)]
    rest = [member for member in members if not (member in metadata or _is_same(member, out))]
    if len(rest) == 1 and _is_wrapper(rest[0]):
        return metadata + _class_members(rest[0], out)
    return members


def _is_wrapper(entry: Entry) -> bool:
    """Guess whether the lone entry in a class's folder is a subfolder that holds all the students.

    The alternative is that it is one student's work. It is taken to hold the students if it has
    several folders or more than two tables, is in a zip archive, or has a name like `submissions`.
    """
    if not entry.is_dir() or _is_run(entry) or len(_absolute(entry).parts) > _DEEPEST_WRAPPER:
        return False
    inside = [member for member in _contents(entry) if not _is_metadata(member)]
    folders = sum(member.is_dir() or is_archive(member.name) for member in inside)
    names = (Path(member.name) for member in inside if could_hold_strategy(member.name))
    tables = sum(file_priority(name) < Priority.STATISTIC for name in names)
    if len(inside) == 1:
        return _is_wrapper(inside[0])
    in_archive = isinstance(entry, zipfile.Path)
    return folders > 1 or tables > 2 or in_archive or bool(_WRAPPER.search(entry.name))


def _is_class(path: Path, alone: bool) -> bool:
    """Guess whether a path is a folder of many students' work, and not one student's submission.

    Args:
        path: One of the paths that the teacher gave. A file or a saved run is never a class.
        alone: Whether it was the only path given, in which case any other folder is a class. Among
            several paths, a folder is a class only if its files seem to be named for several
            people.
    """
    if not path.is_dir() or _is_run(path):
        return False
    with suppress(InputError, OSError):
        return alone or len({*owners(path)}) > 1
    return False


def _contents(folder: Entry) -> list[Entry]:
    return sorted((entry for entry in folder.iterdir() if not is_clutter(entry.name)), key=str)


def _is_run(folder: Entry) -> bool:
    return (folder / MANIFEST).exists() and (folder / ARRAYS).exists()


def _is_metadata(entry: Entry) -> bool:
    return not entry.is_dir() and bool(_METADATA.fullmatch(entry.name))


def _is_gradebook(entry: Entry, students: set[str]) -> bool:
    """Return whether a folder is the output of an earlier grading, and so is not a submission.

    It must have been saved by `holecard grade`, must list at least one of the names in `students`,
    and must hold no file that could be a strategy.
    """
    with suppress(InputError, OSError, KeyError, TypeError):
        if isinstance(entry, Path) and (saved := parse_manifest(entry))["kind"] == "grade":
            graded = set(saved["request"]["students"]) - {entry.name}
            return bool(graded & students) and not any(candidates([entry]))
    return False


def _unique_names(students: list[tuple[str, Path]]) -> list[str]:
    """Give each student a name that is unique in the class.

    Args:
        students: For each student, the preferred name (usually a file's stem) and the file's path.

    Returns:
        The names, in order. Where preferred names clash, more of the path is used, and as a last
        resort a number is added.
    """
    forms = []  # For each student, the possible names from the shortest to the longest.
    for stem, path in students:
        whole = _absolute(path)
        choices = stem, whole.name, f"{whole.parent.name}/{stem}", path.as_posix()
        forms.append([*map(printable, choices)])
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


def _digest(paths: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    with suppress(InputError, OSError):  # Grading the submission reports what is wrong.
        for path in candidates(paths):
            for file in [path / MANIFEST, path / ARRAYS] if path.is_dir() else [path]:
                if file.is_file():
                    with file.open("rb") as content:
                        digest.update(f"{file.name} {file.stat().st_size}".encode())
                        while content.tell() < MAX_UNPACKED and (block := content.read(2**20)):
                            digest.update(block)
    return digest.hexdigest()


def _absolute(entry: Entry) -> Path:
    """Return the absolute path of a student's file or folder, without resolving symbolic links.

    A student is named after the link, and its target may have another name.
    """
    return Path(os.path.abspath(str(entry)))  # noqa: PTH100


def _is_same(entry: Entry, other: Path | None) -> bool:
    return other is not None and _absolute(entry) == _absolute(other)


def printable(text: str) -> str:
    """Replace the control characters and undecodable bytes that a file's name may hold."""
    characters = unicodedata.normalize("NFC", text).replace("\n", " ")
    return "".join(c if c.isprintable() else "?" for c in characters)
