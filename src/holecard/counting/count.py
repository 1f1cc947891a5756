"""`count` and `rank`: from a user's arguments to a measured counter, or to several in order.

Each takes three steps. `open_counter` opens whatever the user named. `plan_count` applies the
options to it and checks them all. `CountJob.run` then simulates the rounds, or reuses those of a
saved run, and saves the result.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import numpy as np
from pydantic import BeforeValidator, Field, SkipValidation

from holecard._util.errors import InputError, Interrupted, short_repr
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Rounds, Seed, Workers, checked
from holecard._util.validation import without_none as given
from holecard.agents.adapters import AgentLike
from holecard.agents.environments import Env
from holecard.counting.agent import count_agent
from holecard.counting.betting import Betting, changed_betting
from holecard.counting.indices import Top, indices_for, saved_indices
from holecard.counting.perfect import measure_perfect
from holecard.counting.player import PERFECT, CountingPlayer, Measurement, measure
from holecard.counting.ranking import Ranking, load_ranking, subfolder_names, write_ranking
from holecard.counting.run import (
    CountRun,
    StoredRequest,
    check_agent_changes,
    count_request,
    load_count,
    write_count,
)
from holecard.game.count import (
    System,
    SystemLike,
    SystemOptions,
    check_countable,
    read_system,
    surplus_ace,
)
from holecard.game.rules import TABLE_TERMS, OtherPlayers, Rules, RulesLike, read_rules, table_terms
from holecard.readers.reader import read_chart
from holecard.report.progress import with_progress_bar
from holecard.simulation.habits import Habits
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import MANIFEST, Stored, kind_of, load_stored, reporting_damage
from holecard.storage.sources import (
    NAMES,
    ReadStrategy,
    Source,
    is_source,
    known_name,
    open_source,
    origin_of,
    own_rules,
    strategy_under,
)
from holecard.strategy.index_plays import INDEX_COLUMNS
from holecard.strategy.strategy import Strategy

TEST_ROUNDS = 100_000_000  # The default for one counter.
RANKED_ROUNDS = 30_000_000  # The default for each counter in a ranking.
MAX_RANKED = 100

CountRounds = Annotated[Rounds, Field(ge=100)]
_NONE_IS_ZERO = BeforeValidator(lambda value: 0 if value == "none" else value)


class CountOptions(SystemOptions):
    """The options that decide the rounds, besides the rules and the habits.

    None keeps a saved run's value, or the default.
    """

    indices: str | Path | None = Field(
        default=None,
        description="A file of index plays; best, for those that the solver finds; well-known, for "
        "the Illustrious 18 and Fab 4 with numbers that fit the game; or none (default).",
    )
    top: Top | None = Field(
        default=None, description="Keep only this many indices, insurance included."
    )
    others: Annotated[OtherPlayers, _NONE_IS_ZERO] | None = Field(
        default=None, description="Other players at the table, up to 6."
    )
    rounds: CountRounds | None = Field(
        default=None,
        description="Such as 1e6 or 10M. Default: 100M, or 30M each in a ranking. "
        "The same command resumes a run that was stopped.",
    )
    seed: Seed | None = Field(default=None, description="The same seed gives the same result.")


@with_progress_bar("Counting")
@checked
def count(
    strategy: SkipValidation[Source | Path | Ranking | AgentLike] = "basic",
    rules: SkipValidation[RulesLike | Env] = None,
    *,
    env: SkipValidation[Env | None] = None,
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> CountRun:
    """Simulate a card counter, and compute what its bets win and risk.

    A saved run brings its rules, system, indices and bets. If only the betting options change, it
    is repriced without playing. docs/counting.md and docs/trip.md explain every option.

    Args:
        strategy: A name such as "basic", a chart, a run, a card's folder or a run's. A ranking
            stands for its best run. "perfect" plays and bets by the exact EV of the cards left.
            An agent (a function of the observation, a dict or a model) makes its own bets.
        rules: The game. Default: the strategy's own rules. For an agent, its `Counting-v0`.
        env: Another way to pass an agent's environment.
        workers: How many threads to use. Default: all cores.
        out: A folder to write. The same call with the same folder resumes a stopped run.
        force: Whether to replace a different run in `out`.
        progress: Called with the rounds done and their total.
        **options: For the count: `system`, `rounding`, `deck_estimate`, `initial_count`, `indices`
            and `top`. For the simulation: `rounds` and `seed`. At the table: `others`, `spots`,
            `enter_at`, `leave_below`, `fresh_shoe_below`, `walk` and `side_count`. For betting:
            `spread`, `ramp`, `max_steps`, `sit_out_below`, `risk`, `bankroll`, `min_bet`,
            `max_bet`, `chip`, `rounds_per_hour` and `hours`. Any rule may be changed too.

    Returns:
        The run, with its `win_rate`, `score`, `n0`, `risk_of_ruin`, `ramp` and `table`.

    Raises:
        InputError: An option is not valid, or does not suit this player or game.
        Interrupted: After Ctrl-C. Its `run` has the rounds that were finished.

    Example:
        >>> import holecard
        >>> run = holecard.count(system="hi-lo", spread=8, rounds="500k")
        >>> run.win_rate > 0 > run.flat_ev
        True
    """
    if isinstance(rules, gym.Env | gym.vector.VectorEnv):
        if env is not None:
            raise InputError("Give the environment once: as the second argument, or as env.")
        rules, env = None, rules
    if isinstance(strategy, Ranking) or is_source(strategy):
        if env is not None:
            raise InputError(
                "An environment is for an agent. With a strategy, give rules, a system and a ramp."
            )
        job = plan_count(open_counter(strategy), rules, options)
        inputs = _input_paths(strategy, rules, options)
        return job.run(job.folder(out, force, inputs) if out else None, workers, progress)

    playing, habits, bets, rule_changes = _split_options(options)
    check_agent_changes(bets)
    asked = CountOptions(**playing)
    changes_game = playing.keys() - {"rounds", "seed"} or habits or rule_changes
    if env is not None and (changes_game or rules is not None):
        raise InputError(
            "An agent plays alone, by its environment's rules and system, and with no indices. "
            "Give those options to gym.make, or leave them out."
        )
    betting = changed_betting(Betting(), bets)
    return count_agent(strategy, env, asked.rounds, asked.seed or 0, betting, out, force, progress)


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
    """Run `count` for every combination of strategies, rules and systems, and order the results.

    The best has the highest SCORE or, if the bets are sized for a `risk`, wins most in an hour.
    A run whose bets the bankroll cannot bear never comes before one with an edge that it can.

    Args:
        strategies: One or more of what `count` takes. A ranking stands for all of its runs.
        rules: One or more games. A dict gives them names.
        systems: The counting systems. Default: each strategy's own, or Hi-Lo.
        workers: How many threads to use. Default: all cores.
        out: A folder to write, with a subfolder for each run. The same call resumes after a stop.
        force: Whether to replace different results in `out`.
        progress: Called with the work done and its total.
        **options: The options of `count`, or rules to change in every game.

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
    request = {name: count_request(job.request, job.betting) for name, job in jobs.items()}
    folder, subfolders = None, {}
    if out:
        inputs = _input_paths(strategies, rules, options)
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


def _input_paths(strategies: Any, rules: Any, options: Mapping[str, Any]) -> list[Any]:
    """Return every argument that may name a file or folder, and the runs inside any ranking."""
    rankings = [given for given in _as_list(strategies) if saved_kind(given) == "rank"]
    inner_runs = [path.parent for given in rankings for path in Path(given).glob(f"*/{MANIFEST}")]
    return [*_as_list(strategies), *inner_runs, *_as_list(rules), *options.values()]


# Opening what the user named.


class SavedCard(NamedTuple):
    """The counter that a card's folder describes."""

    rules: Rules
    player: CountingPlayer
    betting: Betting
    others: int

    @property
    def strategy(self) -> Strategy:
        """How the counter plays where no index applies."""
        return self.player.strategy


class _StoredCardRequest(StoredRequest):
    system: System
    betting: Betting
    run: StoredRequest | None


class _StoredCard(Stored):
    request: _StoredCardRequest
    basic: bool
    indices: list[dict[str, Any]]
    index_origin: dict[str, Any]


def load_card(folder: Path) -> SavedCard:
    """Open a folder that `indices` wrote."""
    stored = load_stored(folder, _StoredCard)
    request = stored.request
    with reporting_damage(folder):
        origin = "basic" if stored.basic else read_chart(folder / "chart.csv")
        rows = [[row[column] for column in INDEX_COLUMNS] for row in stored.indices]
        indices = saved_indices(rows, stored.index_origin)
    strategy = strategy_under(origin, request.rules)
    player = CountingPlayer(strategy, request.system, indices, origin=origin, habits=request.habits)
    return SavedCard(request.rules, player, request.betting, (request.run or request).others)


def saved_kind(given: object) -> str | None:
    """Return the command that wrote the folder that `given` names, if it names one."""
    is_path = isinstance(given, str | Path) and not known_name(given, (*NAMES, PERFECT))
    return kind_of(Path(str(given))) if is_path else None


def open_counter(given: Any) -> Source:
    """Open whatever a user names as a counter.

    Returns:
        A `CountRun` for a counting run or for a ranking's best run, a `SavedCard` for a card's
        folder, and otherwise "perfect" or the source of a strategy that has no count of its own.
    """
    match saved_kind(given):
        case "count":
            return load_count(Path(given))
        case "rank":
            return load_ranking(Path(given)).best
        case "indices":
            return load_card(Path(given))
    return given.best if isinstance(given, Ranking) else open_source(given, also=(PERFECT,))


# Planning one run.


class CountJob(NamedTuple):
    """A count whose options have all been checked, ready to be played or repriced."""

    request: dict[str, Any]  # Everything that decides the rounds.
    rules: Rules
    player: CountingPlayer
    betting: Betting
    repriced: CountRun | None = None  # The result, if there is nothing to play.

    def folder(self, out: PathLike, force: bool, inputs: list[Any]) -> Folder:
        """Claim the folder for this job's result."""
        request = count_request(self.request, self.betting)
        made_by = self.repriced.made_by if self.repriced else None
        return Folder(out, "count", request, force, made_by, inputs=inputs)

    def run(self, folder: Folder | None, workers: int | None, progress: Progress) -> CountRun:
        """Play the rounds that `folder` does not hold yet, and save the result there."""

        def play() -> CountRun:
            measured = _saved_rounds(folder)
            work = self.request["rounds"], self.request["seed"], workers, progress, measured
            if not measured or measured.interrupted:
                if self.player.perfect:
                    measured = measure_perfect(self.rules, *work)
                else:
                    measured = measure(self.player, self.rules, self.request["others"], *work)
            run = CountRun(self.request, self.rules, self.player, self.betting, *measured)
            if run.interrupted:
                raise Interrupted(run)
            return run

        return run_and_save(lambda: self.repriced or play(), write_count, folder)


def _saved_rounds(folder: Folder | None) -> Measurement | None:
    """Return the rounds that the same request has already left in the folder."""
    if not (folder and folder.reusable):
        return None
    try:
        run = load_count(folder.path)
    except InputError:
        if folder.force:
            return None
        raise
    assert run.pilot  # Only format 1 lacks one, and its folders are never reusable.
    return Measurement(run.sample, run.pilot, run.seconds, run.interrupted)


def _split_options(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Sort the options that were given into `CountOptions`, `Habits`, `Betting` and `Rules`."""
    groups = [model.model_fields for model in (CountOptions, Habits, Betting, Rules)]
    known = [name for group in groups for name in group]
    for name in options.keys() - known:
        choices = ", ".join(name for name in known if name not in Rules.model_fields)
        raise InputError(f"There is no setting {short_repr(name)}. Choose a rule, or: {choices}.")
    return [given({name: options.get(name) for name in group}) for group in groups]


def plan_count(
    source: Source, rules: RulesLike, options: Mapping[str, Any], rounds: int = TEST_ROUNDS
) -> CountJob:
    """Apply a user's options to a counter, and check them all.

    Args:
        source: What `open_counter` returned.
        rules: The game, or None for the source's own. A file of rules may hold table limits.
        options: The options of `count`. They override what a file of rules says.
        rounds: The default length of the run.
    """
    playing, habits, bets, rule_changes = _split_options(table_terms(rules) | given(dict(options)))
    if isinstance(source, CountRun) and rules is None and not (playing or habits or rule_changes):
        run = source.reprice(**bets)
        return CountJob(run.request, run.rules, run.player, run.betting, run)

    asked = CountOptions(**playing)
    saved = source if isinstance(source, CountRun | SavedCard) else None
    betting = changed_betting(saved.betting if saved else Betting(), bets)
    rules = (own_rules(source) if rules is None else read_rules(rules)).replace(**rule_changes)
    check_countable(rules)
    others = saved.others if saved and asked.others is None else asked.others or 0

    player = _player_under(source, rules)
    if player.tracks_cards:
        _check_card_tracker(player, playing, others)
    system = asked.apply(rules, player.system)
    player = player._replace(system=system, habits=_changed_habits(player.habits, habits))
    player.habits.check(rules, system, others, player.tracks_cards)
    same_game = saved and (saved.rules, saved.player.system) == (rules, system)
    if asked.indices is not None or asked.top or not same_game:
        wanted = player.indices if asked.indices is None else asked.indices
        game = player.strategy, rules, system, betting.index_spread
        player = player._replace(indices=indices_for(wanted, *game, asked.top))

    request = {
        "rules": rules.as_json(),
        "strategy": _digest(player),
        "system": system.model_dump(mode="json"),
        "indices": player.indices.rows(),
        "others": others,
        "rounds": asked.rounds or rounds,
        "seed": asked.seed or 0,
    }
    if habits := player.habits.model_dump(exclude_defaults=True):
        request["habits"] = habits
    return CountJob(request, rules, player, betting)


def _player_under(source: Source, rules: Rules) -> CountingPlayer:
    """Return the source's player. A name or a chart is applied to these rules afresh."""
    if source == PERFECT or (isinstance(source, CountRun) and source.player.perfect):
        return CountingPlayer(strategy_under("optimal", rules), System(), perfect=True)
    if isinstance(source, CountRun | SavedCard):
        origin = source.player.origin or _recognised_name(source)
        strategy = strategy_under(origin or source, rules)
        return source.player._replace(strategy=strategy, origin=origin)
    player = CountingPlayer(strategy_under(source, rules), System(), origin=origin_of(source))
    return player._replace(notes=source.notes) if isinstance(source, ReadStrategy) else player


def _recognised_name(saved: CountRun | SavedCard) -> str | None:
    """Return the name of a saved strategy whose origin was not recorded, if it has one."""
    probabilities = strategy_under(saved, saved.rules).probabilities  # This refuses an agent's run.
    for name in ("basic", "optimal"):
        if np.array_equal(strategy_under(name, saved.rules).probabilities, probabilities):
            return name
    return None


def _check_card_tracker(player: CountingPlayer, playing: Mapping[str, Any], others: int) -> None:
    who = "The perfect player" if player.perfect else "A player learned from the shoe"
    if needless := sorted(playing.keys() - {"rounds", "seed", "others"}):
        raise InputError(
            f"{who} tracks every card, and has no system or indices. "
            f"Leave out {', '.join(needless)}."
        )
    if others:
        raise InputError(f"{who} plays alone. Leave out the other players.")


def _changed_habits(habits: Habits, changes: Mapping[str, Any]) -> Habits:
    fields = dict(habits)
    if "fresh_shoe_below" in changes and Habits(**changes).fresh_shoe_below is None:
        del fields["walk"]  # It means nothing to a counter who no longer changes tables.
    return Habits(**fields | dict(changes))


def _digest(player: CountingPlayer) -> str:
    if player.perfect:
        return PERFECT
    tables = player.strategy.probabilities, *(player.linear or ())
    return hashlib.sha256(b"".join(map(bytes, tables))).hexdigest()


# Planning a ranking.

_Named = tuple[str, Any]


def _plan_ranking(
    strategies: Any, rules: Any, systems: Any, options: dict[str, Any]
) -> dict[str, CountJob]:
    """Return a job for each combination, named after the choices that vary."""
    counts = [("" if one is None else read_system(one).name, one) for one in _as_list(systems)]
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
            own = options | given({"system": system})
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


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _named(given: Any, noun: str) -> list[_Named]:
    """Name files by their stems, unless those clash, and anything else by its position."""
    items = _as_list(given)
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
