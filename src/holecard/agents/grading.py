"""`holecard.grade`: the exact score of every student in a class.

Each submission is read and scored in a worker process with limits on memory and time, so that no
file can stop the class. The worker writes the whole score and the student's page to a temporary
folder and returns one row, so memory does not grow with the size of the class.
"""

import gzip
import hashlib
import pickle
import signal
import sys
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, checked
from holecard.agents.gradebook import Failure, Grade, Grades, ScratchFolder
from holecard.agents.roster import Submission, printable, read_roster
from holecard.agents.scoring import read_layout, score_source
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.readers.layout import Layout
from holecard.report.html import render_page
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.search import find_strategy
from holecard.storage.sources import Source, open_path, own_rules, strategy_under

MAX_SECONDS, MAX_MEMORY = 30, 10**9  # For one submission. The memory is in bytes.


@with_progress_bar("Grading")
@checked
def grade(
    paths: SkipValidation[PathLike | Iterable[PathLike]],
    rules: SkipValidation[RulesLike] = None,
    out: PathLike | None = None,
    *,
    layout: SkipValidation[Layout | None] = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Grades:
    """Score every student's Q table, policy, chart, run or saved score exactly.

    Args:
        paths: A folder or a zip archive with a file, a folder or an archive for each student, or
            a list of students' files and folders.
        rules: The rules for all. Default: for each student, those that `holecard.score` would use.
        out: A folder for the gradebook, a page for each student and a page for the class.
        layout: The conventions of the students' tables. Default: inferred for each.
        force: Whether to replace other results in `out`.
        progress: Called with the number of students done and the total.

    Returns:
        The grades, best first, and the reason for each student who could not be graded.

    Raises:
        InputError: There are no students or more than 1,000, or `out` holds other results.
        Interrupted: A signal stopped the work. The grades so far are saved.

    Example:
        >>> import holecard, numpy as np
        >>> np.save("ann.npy", np.indices((32, 11, 2))[0] < 17)  # Hit below 17.
        >>> (ann,) = holecard.grade(["ann.npy"], "gymnasium").results
        >>> ann.name, round(100 * ann.regret, 4)
        ('ann', 3.2739)
    """
    given, layout = _as_paths(paths), read_layout(layout)
    common_rules = None if rules is None else read_rules(rules)
    roster = read_roster(given, Path(out) if out else None)
    grades = Grades(common_rules, [one.name for one in roster.submissions], roster.ignored)
    folder = None
    if out:
        request = {"rules": common_rules and common_rules.as_json(), "students": roster.digests()}
        request |= {"layout": layout.as_json()} if layout else {}
        folder = Folder(out, "grade", request, force, inputs=given)

    def work() -> Grades:
        worker = _Worker()
        try:
            for done, submission in enumerate(roster.submissions, 1):
                grades.add(*worker.grade(submission, common_rules, layout, grades.scratch))
                progress(done, len(roster.submissions))
        except KeyboardInterrupt:
            raise Interrupted(grades.finished()) from None
        finally:
            worker.stop()
        return grades.finished()

    return run_and_save(work, Grades.write, folder)


def _as_paths(given: Any) -> list[Path]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    paths: list[Any] = [*given] if several else [given]
    if not all(isinstance(path, str | OsPath) and path for path in paths):
        raise InputError("Give the paths of files, or of a folder with one for each student.")
    return [*map(Path, paths)]


class _Worker:
    """A process that grades one submission at a time, and is replaced if it hangs or dies."""

    def __init__(self) -> None:
        self.pool: Any = None

    def grade(
        self, submission: Submission, rules: Rules | None, layout: Layout | None, to: ScratchFolder
    ) -> tuple[Grade | Failure, list[Any]]:
        """Return a student's row, and the mistakes that the student makes."""
        from loky import ProcessPoolExecutor

        if not self.pool:
            self.pool = ProcessPoolExecutor(1, env={"OPENBLAS_NUM_THREADS": "1"})
            self.pool.submit(_prepare_process, rules).result()  # Start-up has no time limit.
        try:
            job = self.pool.submit(_grade_or_fail, submission, rules, layout, to.path)
            return job.result(MAX_SECONDS)
        except (TimeoutError, BrokenExecutor, MemoryError):
            self.stop()
            limits = f"{MAX_SECONDS} seconds or {MAX_MEMORY // 10**6:,} MB of memory"
            return Failure(submission.name, f"Its files take more than {limits} to read."), []

    def stop(self) -> None:
        """End the process, whatever it is doing."""
        if self.pool:
            self.pool.shutdown(kill_workers=True)
            self.pool = None


def _prepare_process(rules: Rules | None) -> None:
    """Load the compiled solver, and then limit how much more memory this process may take."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and ends this one.
    render_page(score_source("never-bust", rules or Rules()).report(plots=False))
    if sys.platform == "linux":  # Other systems do not enforce this limit.
        import resource

        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        with suppress(ValueError):  # A lower limit is already set.
            resource.setrlimit(resource.RLIMIT_AS, (in_use + MAX_MEMORY,) * 2)


def _grade_or_fail(
    submission: Submission, rules: Rules | None, layout: Layout | None, scratch: Path
) -> tuple[Grade | Failure, list[Any]]:
    prefix = ""
    try:
        with submission.on_disk() as (paths, prefix):
            row, mistakes = _grade(submission.name, paths, rules, layout, scratch)
        file, problem = (printable(text.replace(prefix, "")) for text in (row.file, row.problem))
        return row._replace(file=file, problem=problem), mistakes
    except MemoryError:
        raise
    except Exception as error:  # Whatever is in one student's files, the others get their grades.
        reason = error if isinstance(error, InputError) else f"It cannot be read: {error!r:.200}"
        return Failure(submission.name, printable(str(reason).replace(prefix, ""))), []


def _grade(
    name: str, paths: list[Path], rules: Rules | None, layout: Layout | None, scratch: Path
) -> tuple[Grade, list[Any]]:
    def play(source: Source) -> Any:
        return strategy_under(source, rules or own_rules(source)).probabilities

    def same_play(first: Source, second: Source) -> bool:
        return np.array_equal(play(first), play(second))

    found = find_strategy(paths, partial(open_path, layout=layout), same_play)
    score = score_source(found.source, rules or own_rules(found.source))
    read_as = score.read_as
    if found.passed_over:
        read_as += f" Not used: {', '.join(found.passed_over)}."
    # Single precision, so that a copy is found even if it was saved as float32.
    values = score.estimates and score.estimates.q.astype(np.float32).tobytes()
    row = Grade(
        name=name,
        ev=score.ev,
        regret=score.regret,
        missing_states=score.missing_states,
        value_error=score.value_error,
        rules=score.rules,
        file=found.file,
        layout=score.layout.flags if score.layout else "",
        read_as=printable(read_as),
        problem=" ".join(found.problems),
        values_digest=hashlib.sha256(values).hexdigest() if values else "",
    )
    page = render_page(score.report(name, plots=False))
    (scratch / row.page_name).write_text(page, encoding="utf-8")
    with gzip.open(scratch / f"{row.page_name}.score", "wb", compresslevel=1) as file:
        pickle.dump(score, file)
    return row, [((m.hand, m.upcard, m.played, m.best), m.cost) for m in score.mistakes]
