"""The grade command."""

from functools import partial
from pathlib import Path

import holecard
from holecard.cli.options import (
    NO_RULE_FLAGS,
    Force,
    Json,
    Out,
    RuleFlags,
)


def grade(
    *paths: Path,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Grade a class: a table for the gradebook, a page for each student and one for the class.

    Args:
        paths: Students' Q tables, policies, charts or runs, or a folder with a file or a folder
            for each student.
    """
    from holecard.agents import gradebook
    from holecard.cli import printing
    from holecard.storage.folder import new_path

    work = partial(holecard.grade, paths, flags.over(), force=force)
    grades, folder, status = printing.finished("Grading", work, out=out or new_path("grade"))
    status = status or int(bool(grades.failures))
    if json:
        printing.print_json(grades.as_json() | {"out": folder and str(folder)})
        return status
    if grades.results:
        printing.print_table(gradebook.ranking(grades))
    if (mistakes := gradebook.common_mistakes(grades, 5)).rows:
        printing.say("The most common mistakes:", "bold")
        printing.print_table(mistakes)
    for name, reason in grades.failures:
        printing.say(f"{name} was not graded. {reason}")
    printing.say(f"Rules: {grades.rules}.", "dim")
    printing.say(gradebook.summary(grades), "bold")
    if folder:
        printing.say(f"Gradebook: {folder / gradebook.GRADEBOOK}")
    printing.say_where(folder)
    return status
