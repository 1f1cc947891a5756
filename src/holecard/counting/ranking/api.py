"""Which of several games or systems to play."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Workers, checked
from holecard.counting.job import Job, counter_in, job_of
from holecard.counting.ranking.ranking import Ranking, folders_for, load_ranking, write_ranking
from holecard.counting.run import CountRun
from holecard.counting.saved import count_request
from holecard.game.count import SystemLike, read_system, surplus_ace
from holecard.game.rules import TABLE_TERMS, Rules, RulesLike
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import kind_of
from holecard.storage.sources import Source

MOST = 100
ROUNDS = 30_000_000  # For each, by default.


class _Entry(NamedTuple):
    name: str
    given: Any


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _named(given: Any, noun: str) -> list[_Entry]:
    """Files go by their names without the ending, unless that would mix them up."""
    listed = _listed(given)
    names = [
        str(one) if isinstance(one, str | Path) else f"{noun} {number}"
        for number, one in enumerate(listed, 1)
    ]
    stems = [Path(name).stem or name for name in names]
    return list(map(_Entry, stems if len(set(stems)) == len(stems) else names, listed))


def _players(strategies: Any) -> Iterator[_Entry]:
    entries = _named(strategies, "player")
    for name, strategy in entries:
        if isinstance(strategy, str | Path) and kind_of(Path(strategy)) == "rank":
            strategy = load_ranking(Path(strategy))
        if isinstance(strategy, Ranking):
            prefix = f"{name} " * (len(entries) > 1)
            yield from (_Entry(prefix + inner, run) for inner, run in strategy.runs.items())
        else:
            yield _Entry(name, counter_in(strategy))


def _games(rules: Any) -> list[_Entry]:
    fields = {*Rules.model_fields, *TABLE_TERMS, "preset"}
    if isinstance(rules, dict) and rules and fields.isdisjoint(rules):
        return [_Entry(str(name), game) for name, game in rules.items()]
    return _named(rules, "game")


def _jobs(strategies: Any, rules: Any, systems: Any, options: dict[str, Any]) -> dict[str, Job]:
    """All are checked before any is played."""
    counts = [_Entry("" if one is None else read_system(one).name, one) for one in _listed(systems)]
    choices = list(_players(strategies)), _games(rules), counts
    entries = list(product(*choices))
    if not 1 <= len(entries) <= MOST:
        raise InputError(f"That is {len(entries):,} counts side by side. Give 1 to {MOST}.")
    varied = [place for place, choice in enumerate(choices) if len(choice) > 1] or [0]
    jobs: dict[str, Job] = {}
    for entry in entries:
        name = ", ".join(entry[place].name for place in varied)
        player, game, system = (part.given for part in entry)
        if name in jobs:
            raise InputError(f"{name} is given twice. Leave one out.")
        own = options | ({} if system is None else {"system": system})
        if len(counts) > 1 and not surplus_ace(read_system(system)):
            own.pop("side_count", None)  # It is meant for the systems that leave aces out.
        try:
            jobs[name] = job_of(player, game, own, ROUNDS)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    in_units = [name for name, job in jobs.items() if not job.betting.min_bet]
    if 0 < len(in_units) < len(jobs):
        raise InputError(
            f"{in_units[0]} has no minimum bet and others have, so their amounts do not compare. "
            "Give min_bet in each file of rules, or one minimum bet for all."
        )
    return jobs


@with_progress_bar("Counting")
@checked
def rank(
    strategies: SkipValidation[Source | Path | Ranking | Sequence[Source | Path]] = "basic",
    rules: SkipValidation[RulesLike | Sequence[RulesLike] | dict[str, RulesLike]] = None,
    systems: SkipValidation[Sequence[SystemLike] | None] = None,
    *,
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Ranking:
    """`count` for each strategy or saved run, under each of the rules and with each system.

    `options` are those of `count`, or rules to change in every game. A dict gives the games names.
    The best has the highest SCORE or, if the bets are sized for a `risk`, wins most in an hour.
    """
    jobs = _jobs(strategies, rules, systems, options)
    request = {name: count_request(job.request, job.betting) for name, job in jobs.items()}
    folder, inside = Folder(out, "rank", request, force) if out else None, folders_for(list(jobs))
    places = {name: job.folder(Path(out, inside[name]), force) for name, job in jobs.items() if out}
    runs: dict[str, CountRun] = {}

    def onward(done: int, total: int) -> None:
        progress(len(runs) * total + done, len(jobs) * total)

    def work() -> Ranking:
        try:
            for name, job in jobs.items():
                runs[name] = job.run(places.get(name), workers, onward)
        except KeyboardInterrupt as stop:
            if isinstance(stop, Interrupted):
                runs[name] = stop.run
            if not runs:
                raise
            raise Interrupted(Ranking(request, runs, interrupted=True)) from None
        return Ranking(request, runs)

    return run_and_save(work, write_ranking, folder)
