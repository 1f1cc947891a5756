"""The function `rank`, which compares games, counting systems or strategies for a card counter.

It simulates a counter in each combination, as `holecard.count` does for one, and sorts the results
from best to worst. By default the best has the highest ratio of win rate to standard deviation.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Workers, checked, without_none
from holecard.counting.count import CountJob, as_list, input_paths, plan_count
from holecard.counting.loading import load_ranking, open_counter, saved_kind
from holecard.counting.ranking import Ranking, subfolder_names, write_ranking
from holecard.counting.run import CountRun
from holecard.game.count import (
    SystemLike,
    read_system,
    surplus_ace,
)
from holecard.game.rules import TABLE_TERMS, Rules, RulesLike, read_rules
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.sources import (
    Source,
)

RANKED_ROUNDS = 30_000_000  # The default for each counter.
MAX_RANKED = 100

_Named = tuple[str, Any]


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
    """Simulate a card counter for each combination of strategy, rules and system, and rank them.

    Use it to compare games or counting systems. The best has the highest SCORE (the best ratio of
    win rate to standard deviation) or, if the bets are sized for a `risk`, wins most in an hour.
    A run whose bets are too big for the bankroll comes after those with an edge and safe bets.

    Args:
        strategies: One or more strategies, each a name such as "basic", a chart, a run or a saved
            folder. A ranking stands for all of its runs.
        rules: One or more games. A dict gives them names.
        systems: The counting systems. Default: each strategy's own, or Hi-Lo.
        workers: How many threads to use. Default: all cores.
        out: A folder to write, with a subfolder for each run. The same call resumes after a stop.
        force: Whether to replace different results in `out`.
        progress: Called with the work done and its total.
        **options: The options of `holecard.count`, which simulates each counter, or rules to change
            in every game.

    Returns:
        The ranking, with its `results`, its `runs` by name, and its `best` run.

    Raises:
        InputError: A combination is not valid. All are checked before any is played.
        Interrupted: After Ctrl-C. Its `run` is the ranking so far.

    Example:
        >>> import holecard
        >>> games = {"3:2": {}, "6:5": {"blackjack_pays": "6:5"}}
        >>> holecard.rank(rules=games, rounds="500k").results[0].name
        '3:2'
    """
    jobs = _plan_ranking(strategies, rules, systems, options)
    request = {name: job.folder_request for name, job in jobs.items()}
    folder, subfolders = None, {}
    if out:
        inputs = input_paths(strategies, rules, options)
        folder = Folder(out, "rank", request, force, inputs=inputs)
        for name, subfolder in subfolder_names(jobs).items():
            subfolders[name] = jobs[name].folder(Path(out, subfolder), force, inputs)
    runs: dict[str, CountRun] = {}

    def report_progress(done: int, total: int) -> None:
        progress(len(runs) * total + done, len(jobs) * total)

    def run_all() -> Ranking:
        try:
            for name, job in jobs.items():
                runs[name] = job.run(subfolders.get(name), workers, report_progress)
        except KeyboardInterrupt as stop:
            if isinstance(stop, Interrupted):
                runs[name] = stop.run
            if not runs:
                raise
            raise Interrupted(Ranking(request, runs, interrupted=True)) from None
        return Ranking(request, runs)

    return run_and_save(run_all, write_ranking, folder)


def _plan_ranking(
    strategies: Any, rules: Any, systems: Any, options: dict[str, Any]
) -> dict[str, CountJob]:
    """Prepare a card counter's simulation for each combination of strategy, rules and system.

    Every combination is checked, but nothing is simulated yet, so that a mistake is reported early.

    Args:
        strategies: The user's strategy, or several.
        rules: The user's game, or several.
        systems: The user's counting systems, if any.
        options: Keyword options of `holecard.count`, which apply to every combination.

    Returns:
        The jobs, ready to run. Each one's key joins the names of the choices that differ between
        jobs, such as "vegas, hi-lo".
    """
    counts = [("" if one is None else read_system(one).name, one) for one in as_list(systems)]
    choices = list(_named_counters(strategies)), _named_games(rules), counts
    if not 1 <= (size := math.prod(map(len, choices))) <= MAX_RANKED:
        raise InputError(f"That is {size:,} counters to rank. Give 1 to {MAX_RANKED}.")
    varying = [axis for axis, choice in enumerate(choices) if len(choice) > 1] or [0]
    jobs: dict[str, CountJob] = {}
    for combination in product(*choices):
        names, (source, game, system) = zip(*combination, strict=True)
        name = ", ".join(names[axis] for axis in varying)
        if name in jobs:
            raise InputError(f"{name} is given twice. Leave one out.")
        try:
            own = options | without_none({"system": system})
            if len(counts) > 1 and system is not None:
                # These two options go only to the systems that can use them.
                if not surplus_ace(read_system(system)):
                    own.pop("side_count", None)
                if not read_system(system).imbalance(read_rules(game)):
                    own.pop("initial_count", None)
            jobs[name] = plan_count(source, game, own, RANKED_ROUNDS)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    not_in_money = [name for name, job in jobs.items() if not job.betting.min_bet]
    if 0 < len(not_in_money) < len(jobs):
        raise InputError(
            f"{not_in_money[0]} has no minimum bet and others have, so their amounts do not "
            "compare. Give min_bet in each file of rules, or one minimum bet for all."
        )
    return jobs


def _named(given: Any, noun: str) -> list[_Named]:
    """Pair each of the user's choices with a name to show in a ranking, as (name, choice).

    A string or a path is named by its file stem, or in full if two stems are the same. Any other
    object is named by `noun` and its position, such as "game 2". `given` is one choice or a list.
    """
    items = as_list(given)
    names = [
        str(item) if isinstance(item, str | Path) else f"{noun} {number}"
        for number, item in enumerate(items, 1)
    ]
    stems = [Path(name).stem or name for name in names]
    return list(zip(stems if len(set(stems)) == len(stems) else names, items, strict=True))


def _named_counters(strategies: Any) -> Iterator[_Named]:
    named = _named(strategies, "player")
    for name, strategy in named:
        if saved_kind(strategy) == "rank":
            strategy = load_ranking(Path(strategy))
        if isinstance(strategy, Ranking):
            prefix = f"{name} " if len(named) > 1 else ""
            yield from ((prefix + inner, run) for inner, run in strategy.runs.items())
        else:
            yield name, open_counter(strategy)


def _named_games(rules: Any) -> list[_Named]:
    keys_of_one_game = {*Rules.model_fields, *TABLE_TERMS, "preset"}
    if isinstance(rules, dict) and rules and keys_of_one_game.isdisjoint(rules):
        return [(str(name), game) for name, game in rules.items()]
    return _named(rules, "game")
