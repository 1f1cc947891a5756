"""The `grade` command."""

from pathlib import Path

from holecard.agents.gradebook import GRADEBOOK
from holecard.agents.grading import grade as grade_class
from holecard.cli.options import (
    LAYOUT_FLAGS,
    RULE_FLAGS,
    Force,
    Json,
    Options,
    Out,
    rules_from,
    with_flags,
)
from holecard.cli.output import run_with_progress, show
from holecard.report.terminal import print_text
from holecard.storage.folder import new_path


@with_flags(rules=RULE_FLAGS, layout=LAYOUT_FLAGS)
def grade(
    *paths: Path,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    rules: Options,
    layout: Options,
) -> int:
    """Grade a class, and write a gradebook, a page for each student and one for the class.

    Args:
        paths: A folder or a zip with a file, a folder or a zip for each student, or the students'
            files and folders. Without rule flags, each is scored under the rules that it brings.
    """
    common_rules = rules_from(rules) if rules else None
    out = out or new_path("grade")
    grades, folder, status = run_with_progress(
        "Grading", grade_class, paths, common_rules, out=out, layout=layout, force=force
    )
    show(grades, json, out=folder)
    if folder and not json:
        print_text(f"Gradebook: {folder / GRADEBOOK}")
    return status or int(bool(grades.failures))
