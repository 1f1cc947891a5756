"""A benchmark in words, the same on the terminal, on the page and in a paper."""

from collections.abc import Iterable, Iterator

from holecard._util.intervals import Interval
from holecard.experiments.benchmark_plan import CANNOT, LEFT_OUT
from holecard.experiments.benchmark_result import UNFINISHED, Benchmark, Standing
from holecard.experiments.benchmark_tasks import Task
from holecard.report.words import Table


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def number(task: Task, value: float) -> str:
    """A SCORE to a tenth, or a regret in points to about three digits."""
    if task.counting:
        return task.measure.show(value)
    points = 100 * value + 0.0
    return f"{points:.{3 if points < 0.9995 else 2 if points < 9.995 else 1}f}"


def ends(task: Task, figure: Interval) -> str:
    return f"{number(task, figure.low)} to {number(task, figure.high)}"


def heading(task: Task) -> str:
    return "SCORE" if task.counting else "Regret, points"


def budget(task: Task) -> str:
    return f"{len(task.games)} × " * (len(task.games) > 1) + f"{task.rounds:,}"


def tasks_table(tasks: Iterable[Task]) -> Table:
    rows = [
        [task.name, task.about, task.observe, task.measure.word, budget(task), str(task.seeds)]
        for task in tasks
    ]
    return Table(["Task", "Game", "Observes", "Figure", "Rounds", "Seeds"], rows, 4)


def _against_its_track(result: Benchmark, task: Task, algo: str) -> list[str]:
    """How many it is ahead of, level with and behind, as far as the seeds show."""
    records = {one.algo: one.record for one in result.standings(task)}
    ours, beats = records.pop(algo), task.measure.beats
    rivals = [
        record.finals
        for name, record in records.items()
        if name in result.built_in_records[task.name] and record.track == ours.track
    ]
    ahead = sum(beats(ours.finals, rival, task.widest) for rival in rivals)
    behind = sum(beats(rival, ours.finals, task.widest) for rival in rivals)
    return [str(count) if rivals else "" for count in (ahead, len(rivals) - ahead - behind, behind)]


def _results_table(result: Benchmark, algo: str) -> Table:
    figures = {row.task: row for row in result.results if row.algo == algo}
    rows = []
    for task in result.tasks:
        if absence := result.absence(task, algo):
            rows.append([task.name, absence, "", "", "", ""])
            continue
        row = figures[task.name]
        figure = Interval(task.measure.of(row), row.low, row.high)
        value = f"{task.measure.word} {number(task, figure.value)}"
        rows.append([task.name, value, ends(task, figure), *_against_its_track(result, task, algo)])
    return Table(["Task", "Result", "95% interval", "Ahead of", "Level with", "Behind"], rows, 2)


def results_tables(result: Benchmark) -> dict[str, Table]:
    """One for each learner, under its name and its track."""
    tracks = {entrant["label"]: f" ({entrant['track']})" for entrant in result.request["entrants"]}
    return {algo + tracks.get(algo, ""): _results_table(result, algo) for algo in result.learners}


UNITS = "Regret is exact, in points, and less is better. A higher SCORE is better."
METHOD = (
    "Figures are interquartile means over seeds. The last columns count the built-in learners of "
    "the same track, and level means that these seeds do not tell the two apart."
)


def seeds_line(result: Benchmark) -> str:
    if not result.attempted:
        return "No task was run."
    if result.standard:
        return "This is the standard result: each task that was run had its own budget and seeds."
    seeds = result.request["seeds"]
    usual = _listed(dict.fromkeys(str(task.seeds) for task in result.attempted))
    return (
        f"This is not the standard result: it has {seeds} seeds, and the tasks have {usual}. "
        "Learners are set against the built-in ones only on the seeds that both have."
    )


def notes(result: Benchmark) -> Iterator[str]:
    """What is missing, and why."""
    for algo in result.learners:
        absences = [(task, result.absence(task, algo)) for task in result.tasks]
        for task in (task for task, absence in absences if absence == CANNOT):
            yield (f"{algo} cannot take {task.name}: {task.observe!r} is not among its `observes`.")
        if slow := [task.name for task, absence in absences if absence == LEFT_OUT]:
            yield (
                f"Left out for {algo}: {_listed(slow)}. It plays one round at a time, and a "
                "counter's budget would take 20 minutes of CPU or more. To add what is missing, "
                "run it again with --tasks all and this folder as --out."
            )
        if stopped := [task.name for task, absence in absences if absence == UNFINISHED]:
            yield f"{algo} has not finished {_listed(stopped)}. The same command carries on."
    if bare := [task.name for task in result.attempted if not result.built_in_records[task.name]]:
        yield f"This holecard has no built-in results for {_listed(bare)}."


def failure_lines(result: Benchmark) -> list[str]:
    """One for each way in which a learner failed on a task."""
    alike: dict[tuple[str, str, str], list[int]] = {}
    for task, _, algo, seed, error in result.failures:
        alike.setdefault((task, algo, error), []).append(seed)
    return [
        f"Failed: {algo} on {task}, with seed {seeds[0]}"
        + f" ({len(seeds)} runs in all)" * (len(seeds) > 1)
        + f": {error}"
        for (task, algo, error), seeds in alike.items()
    ]


def standings_table(task: Task, standings: list[Standing]) -> Table:
    rows = [
        [
            one.algo if one.built_in else f"▸ {one.algo}",
            one.record.track,
            number(task, one.figure.value),
            ends(task, one.figure),
        ]
        for one in standings
    ]
    return Table(["Learner", "Track", heading(task), "95% interval"], rows, 2)
