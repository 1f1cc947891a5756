"""Grading a class."""

from collections.abc import Iterable
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted, Unsaved
from holecard._util.parallel import Progress, no_progress
from holecard._util.process import stoppable
from holecard._util.validation import PathLike, checked
from holecard.agents.gradebook import Failure, Grade, Grades, page_name, write_grades
from holecard.agents.handins import open_handin
from holecard.agents.page import agent_page
from holecard.agents.roster import as_text, digest, roster
from holecard.agents.scores import scored
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder


def _graded(name: str, path: Path, rules: Rules, pages: dict[str, str] | None) -> Grade | Failure:
    """The student's page is added to `pages`, if those are wanted."""
    try:
        result = scored(name, open_handin(path), rules)
        if pages is not None:
            pages[page_name(name)] = agent_page(result.score, name, pictures=False)
    except InputError as error:
        return Failure(name, as_text(str(error)))
    except Exception as error:  # Whatever is in one student's file, the others get their grades.
        return Failure(name, as_text(f"{path} cannot be read: {error!r:.200}"))
    return Grade(name, result.score, as_text(result.read_as))


def _paths(given: Any) -> list[Path]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    paths: list[Any] = [*given] if several else [given]
    if not all(isinstance(path, str | OsPath) and path for path in paths):
        raise InputError("Give the paths of files, or of a folder with one for each student.")
    return [*map(Path, paths)]


@with_progress_bar("Grading")
@checked
def grade(
    paths: SkipValidation[PathLike | Iterable[PathLike]],
    rules: SkipValidation[RulesLike] = None,
    out: PathLike | None = None,
    *,
    force: bool = False,
    progress: Progress = no_progress,
) -> Grades:
    """Score every student's Q table, policy, chart or run exactly, under the same rules.

    `paths` are files, or a folder with a file or a folder for each student. `out` gets a table
    for the gradebook, a page for each student and one for the class.
    """
    students = roster(_paths(paths), Path(out) if out else None)
    grades = Grades(read_rules(rules), len(students))
    handed_in = {name: digest(path) for name, path in students.items()}
    request = {"rules": grades.rules.as_json(), "students": handed_in}
    folder = Folder(out, "grade", request, force) if out else None
    pages: dict[str, str] = {}
    with stoppable() as listener:
        try:
            for done, (name, path) in enumerate(students.items(), 1):
                result = _graded(name, path, grades.rules, pages if folder else None)
                if isinstance(result, Failure):
                    grades.failures.append(result)
                else:
                    grades.results.append(result)
                progress(done, len(students))
        except KeyboardInterrupt:
            grades.interrupted = True
        with listener.deferring():
            grades.results.sort(key=lambda one: (-one.ev, one.name))
            try:
                if folder:
                    write_grades(grades, pages, folder)
            except InputError as error:
                grades.results = [one._replace(report=None) for one in grades.results]
                raise Unsaved(str(error), grades) from None
    if grades.interrupted or listener.signalled:
        raise Interrupted(grades, folder.path if folder else None)
    return grades
