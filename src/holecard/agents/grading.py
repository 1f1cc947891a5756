"""`holecard.grade`: the exact score of every student in a class.

Each submission is read and scored in a worker process with limits on memory and time, so that no
file can stop the class. The worker writes the whole score and the student's page to a temporary
folder and returns one row, so memory does not grow with the size of the class.

A worker takes seconds to start, so it waits a little after a class in case another follows.
"""

import atexit
import gzip
import hashlib
import os
import pickle
import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, checked
from holecard.agents.gradebook import Failure, Grade, Grades
from holecard.agents.roster import Submission, printable, read_roster
from holecard.agents.scoring import play_of_source, read_layout
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.readers.layout import Layout
from holecard.report.html import render_page
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.sources import own_rules, search_source

MAX_SECONDS, MAX_MEMORY = 30, 10**9  # For one submission. The memory is in bytes.
_IDLE_SECONDS = 60  # A worker that has had nothing to do for this long exits.

_idle_workers: dict[int, Any] = {}  # By process id, since a forked child cannot use one.

Outcome = tuple[Grade | Failure, list[Any]]  # A student's row, and each mistake with its cost.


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
        layout: The format of the students' tables, such as the order of a state's fields and of the
            actions. Default: inferred for each.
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
        try:
            for done, submission in enumerate(roster.submissions, 1):
                grades.add(*_grade_in_worker(submission, common_rules, layout, grades.scratch.path))
                progress(done, len(roster.submissions))
        except KeyboardInterrupt:
            raise Interrupted(grades.finished()) from None
        return grades.finished()

    return run_and_save(work, Grades.write, folder)


def _as_paths(given: Any) -> list[Path]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    paths: list[Any] = [*given] if several else [given]
    if not all(isinstance(path, str | os.PathLike) and path for path in paths):
        raise InputError("Give the paths of files, or of a folder with one for each student.")
    return [*map(Path, paths)]


def _grade_in_worker(submission: Submission, *arguments: Any) -> Outcome:
    """Grade one student in a worker process, so that a bad file cannot stop the whole class.

    The worker is killed on Ctrl-C, or if it passes the limit on time or memory. Passing a limit
    gives the student a `Failure`.

    Args:
        submission: The student's name and files.
        *arguments: The rules, the tables' declared format and the temporary output folder, which
            are passed on to `_grade_or_fail`.

    Returns:
        The student's `Grade` or `Failure`, and a list of each mistake with its cost.
    """
    worker = _ready_worker()
    try:
        with _killed_on_error(worker):
            outcome = worker.submit(_grade_or_fail, submission, *arguments).result(MAX_SECONDS)
    except (TimeoutError, BrokenExecutor, MemoryError):
        limits = f"{MAX_SECONDS} seconds or {MAX_MEMORY // 10**6:,} MB of memory"
        return Failure(submission.name, f"Its files take more than {limits} to read."), []
    _idle_workers[os.getpid()] = worker
    return outcome


def _ready_worker() -> Any:
    """Return a one-process executor for grading, reusing the idle one if there is one.

    This waits until the process is running and has changed to the caller's working directory. The
    wait has no time limit, since a new process may have to compile the solver.
    """
    from loky import ProcessPoolExecutor

    def ready(worker: Any) -> Any:
        with _killed_on_error(worker):
            worker.submit(os.chdir, Path.cwd()).result()
        return worker

    with suppress(KeyError, BrokenExecutor):  # There is no idle worker, or something killed it.
        return ready(_idle_workers.pop(os.getpid()))
    one_thread = {"OPENBLAS_NUM_THREADS": "1"}
    return ready(
        ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=_start_process, env=one_thread)
    )


@contextmanager
def _killed_on_error(worker: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        worker.shutdown(kill_workers=True)
        raise


def _start_process() -> None:
    """Initialise a grading worker: load the compiled solver, then cap its memory (on Linux)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and ends this one.
    atexit.register(os._exit, 0)  # The parent waits for this exit, and Python's clean-up is slow.
    render_page(play_of_source("never-bust", read_rules("gymnasium")).score().report(plots=False))
    if sys.platform == "linux":  # Other systems do not enforce this limit.
        import resource

        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        with suppress(ValueError):  # A lower limit is already set.
            resource.setrlimit(resource.RLIMIT_AS, (in_use + MAX_MEMORY,) * 2)


def _grade_or_fail(
    submission: Submission, rules: Rules | None, layout: Layout | None, scratch: Path
) -> Outcome:
    """Grade one student, turning any error but `MemoryError` into a `Failure` with the reason.

    This runs in the worker process.

    Args:
        submission: The student's name and files.
        rules: The rules to score under, or None for the default rules of the student's file.
        layout: The declared format of the student's table, or None to infer it.
        scratch: The folder in which to write the student's HTML report and pickled score.

    Returns:
        The student's `Grade` or `Failure`, and a list of each mistake with its cost.
    """
    prefix = ""  # The temporary folder of an unpacked class, which no message should name.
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
    found = search_source(paths, layout, rules)
    score = play_of_source(found.source, rules or own_rules(found.source)).score()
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
        layout=score.layout.flags.replace(" --", "; ").removeprefix("--") if score.layout else "",
        read_as=printable(read_as),
        problem=" ".join(found.problems),
        values_digest=hashlib.sha256(values).hexdigest() if values else "",
    )
    page = render_page(score.report(name, plots=False))
    (scratch / row.page_name).write_text(page, encoding="utf-8")
    with gzip.open(scratch / f"{row.page_name}.score", "wb", compresslevel=1) as file:
        pickle.dump(score, file)
    return row, [((m.hand, m.upcard, m.played, m.best), m.cost) for m in score.mistakes]
