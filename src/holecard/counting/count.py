"""The function `count`: simulate a card counter, work out what its bets win, and save the result.

The path from the call to the HTML page is:

1. `plan_count` checks the options, and makes a `Betting` (betting.py) and a `CountingPlayer`.
2. `_play` has `measure` (player.py) simulate the player's rounds with a bet of 1.
3. The bets are chosen when a result is first read: `CountRun.price` (run.py) calls `price_of`
   (pricing.py), which finds the ramp (the bet at each count) and computes what it wins. This is
   where the option `risk` acts.
4. `write_count` renders `CountRun.report` as a page, and writes the folder.

A *request* is a JSON record of the settings that decide a result, and there are two here. The
`rounds_request` has those that decide which rounds are played, and becomes `CountRun.request`. The
`folder_request` adds the betting options, and tells whether a folder already holds the same run.
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import numpy as np
from pydantic import BeforeValidator, Field, SkipValidation

from holecard._util.errors import InputError, Interrupted, short_repr
from holecard._util.files import as_csv
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seed, Workers, checked, without_none
from holecard.agents.adapters import AgentLike
from holecard.agents.environments import Env
from holecard.counting.agent import prepare_agent
from holecard.counting.betting import TEST_ROUNDS, Betting, CountRounds, changed_betting
from holecard.counting.indices import Top, indices_for
from holecard.counting.loading import SavedCard, load_count, open_counter, saved_kind
from holecard.counting.perfect import measure_perfect
from holecard.counting.player import (
    PERFECT,
    CountingPlayer,
    Measurement,
    measure,
)
from holecard.counting.ranking import Ranking
from holecard.counting.run import CountRun, check_agent_changes
from holecard.game.count import (
    System,
    SystemOptions,
    check_countable,
)
from holecard.game.rules import OtherPlayers, Rules, RulesLike, read_rules, table_terms
from holecard.report.html import render_page
from holecard.report.progress import with_progress_bar
from holecard.simulation.habits import Habits
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import (
    ARRAYS,
    MANIFEST,
    PAGE,
    Files,
    as_npz,
)
from holecard.storage.sources import (
    ReadStrategy,
    Source,
    is_source,
    origin_of,
    own_rules,
    strategy_under,
)
from holecard.strategy.chart import Chart, chart_of

_NONE_IS_ZERO = BeforeValidator(lambda value: 0 if value == "none" else value)


class CountOptions(SystemOptions):
    """The options of `holecard.count`, which simulates a card counter, that affect the rounds.

    They set the counting system, the index plays (deviations from the chart by count), the other
    players, the number of rounds and the seed. Changing any means simulating again, unlike changing
    the bets. A field is None if the user did not give it. The system, index plays and other players
    are then those of the saved run that is being reused, or the defaults.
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

    If `strategy` is an earlier counting run, its rules, counting system, index plays and bets are
    the defaults. If only betting options then change, the results are recomputed from that run's
    rounds. docs/counting.md and docs/trip.md explain every option.

    Args:
        strategy: A name such as "basic", a chart, a run, or the folder of a run or of `indices`.
            A ranking stands for its best run. "perfect" plays and bets by the exact EV of the cards
            left. An agent (a function of the observation, a dict or a model) makes its own bets.
        rules: The game. Default: the rules that the strategy was made for. For an agent, its
            `Counting-v0` environment.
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
    else:
        job = _plan_agent(strategy, env, rules, options)
    folder = job.folder(out, force, input_paths(strategy, rules, options)) if out else None
    return job.run(folder, workers, progress)


# Planning.


class CountJob(NamedTuple):
    """A card counter's simulation that is ready to run, with all its options checked.

    Planning is separate from playing so that `rank`, which compares several counters, can check
    them all before it simulates any.

    Attributes:
        folder_request: Every setting that decides the result, as JSON data. It is saved with the
            result, so that a later call can tell whether the folder holds the same run.
        betting: The betting options.
        play: Returns the run, given its folder, the number of workers and a progress callback.
        made_by: If the rounds come from a saved run, the record of the code that played them.
    """

    folder_request: dict[str, Any]
    betting: Betting
    play: Callable[[Folder | None, int | None, Progress], CountRun]
    made_by: dict[str, Any] | None = None

    def folder(self, out: PathLike, force: bool, inputs: list[Any]) -> Folder:
        """Return the folder in which to save this job, refusing an unsuitable one before any play.

        Args:
            out: The folder's path.
            force: Whether a different run that is already there may be replaced.
            inputs: Arguments that may name the user's input files, which must not be overwritten.
        """
        return Folder(out, "count", self.folder_request, force, self.made_by, inputs=inputs)

    def run(self, folder: Folder | None, workers: int | None, progress: Progress) -> CountRun:
        """Simulate the counter and return the run, after saving it in `folder` if one is given."""
        return run_and_save(lambda: self.play(folder, workers, progress), write_count, folder)


def plan_count(
    source: Source, rules: RulesLike, options: Mapping[str, Any], rounds: int = TEST_ROUNDS
) -> CountJob:
    """Apply a user's options to a counter, check them all, and return a job that is ready to run.

    If `source` is an earlier run and only betting options are given, the job reuses that run's
    rounds instead of playing new ones.

    Args:
        source: The counter or strategy to start from, already opened: an earlier run, a saved
            counter's card, a chart, a strategy, or a name such as "basic" or "perfect".
        rules: The game, or None for the rules that `source` was made for. A file of rules may also
            hold table limits.
        options: The keyword options of `count`. They override what a file of rules says.
        rounds: How many rounds to play if `options` does not say.
    """
    playing, habits, bets, rule_changes = _split_options(
        table_terms(rules) | without_none(dict(options))
    )
    if isinstance(source, CountRun) and rules is None and not (playing or habits or rule_changes):
        run = source.reprice(**bets)
        folder_request = count_request(run.request, run.betting)
        return CountJob(folder_request, run.betting, lambda *_: run, run.made_by)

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
        listed = indices_for(
            wanted, player.strategy, rules, system, betting.index_spread, asked.top
        )
        player = player._replace(indices=listed)

    rounds_request = {
        "rules": rules.as_json(),
        "strategy": _digest(player),
        "system": system.model_dump(mode="json"),
        "indices": player.indices.rows(),
        "others": others,
        "rounds": asked.rounds or rounds,
        "seed": asked.seed or 0,
    }
    if habits := player.habits.model_dump(exclude_defaults=True):
        rounds_request["habits"] = habits
    play = partial(_play, rounds_request, rules, player, betting)
    return CountJob(count_request(rounds_request, betting), betting, play)


def _plan_agent(agent: object, env: Any, rules: Any, options: Mapping[str, Any]) -> CountJob:
    """Check the options for measuring a user's agent, and return a job that is ready to run.

    The agent makes its own bets, and its Gymnasium environment `env` fixes the rules and the
    counting system. So `rules`, and any option that would change the game or the bets, is refused.
    """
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
    rounds_request, betting, play = prepare_agent(
        agent, env, asked.rounds, asked.seed or 0, betting
    )
    return CountJob(count_request(rounds_request, betting), betting, play)


def _split_options(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Split the keyword options of `count` into four dicts, by the class that declares each option.

    The dicts are for `CountOptions` (the counting system and the simulation), `Habits` (hands
    played at once, and when to join and leave a table), `Betting` and `Rules`, in that order.
    Options that are None are dropped, and an unknown name raises `InputError`.
    """
    groups = [model.model_fields for model in (CountOptions, Habits, Betting, Rules)]
    known = [name for group in groups for name in group]
    if unknown := [name for name in options if name not in known]:
        choices = ", ".join(name for name in known if name not in Rules.model_fields)
        raise InputError(
            f"There is no setting {short_repr(unknown[0])}. Choose a rule, or: {choices}."
        )
    return [without_none({name: options.get(name) for name in group}) for group in groups]


def _player_under(source: Source, rules: Rules) -> CountingPlayer:
    """Build the counting player that `source` describes, for a game with these rules.

    `source` is an earlier run, a saved counter's card, a chart, a strategy or a strategy's name. A
    strategy that came from a name such as "basic", or from a chart, is derived again for `rules`. A
    saved counter keeps its counting system and index plays. Any other source gets the Hi-Lo system
    and no index plays.
    """
    if source == PERFECT or (isinstance(source, CountRun) and source.player.perfect):
        return CountingPlayer(strategy_under("optimal", rules), System(), perfect=True)
    if isinstance(source, CountRun | SavedCard):
        origin = source.player.origin or _recognised_name(source)
        strategy = strategy_under(origin or source, rules)
        return source.player._replace(strategy=strategy, origin=origin)
    player = CountingPlayer(strategy_under(source, rules), System(), origin=origin_of(source))
    return player._replace(notes=source.notes) if isinstance(source, ReadStrategy) else player


def _recognised_name(saved: CountRun | SavedCard) -> str | None:
    """Return "basic" or "optimal" if a saved counter's strategy is exactly that one, or else None.

    Some saved runs hold only the action probabilities, and not the name that they came from. With
    the name, the strategy can be derived again when the rules change.
    """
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


# Playing.


def _play(
    rounds_request: dict[str, Any],
    rules: Rules,
    player: CountingPlayer,
    betting: Betting,
    folder: Folder | None,
    workers: int | None,
    progress: Progress,
) -> CountRun:
    """Simulate a counter's rounds, reusing any that `folder` already holds, and return the run.

    `rounds_request` holds the run's settings, among them the number of rounds, the seed and the
    number of other players. Ctrl-C raises `Interrupted`, which carries the run so far.
    """
    measured = _saved_rounds(folder)
    if not measured or measured.interrupted:
        rounds, seed, others = (rounds_request[key] for key in ("rounds", "seed", "others"))
        if player.perfect:
            measured = measure_perfect(rules, rounds, seed, workers, progress, measured)
        else:
            measured = measure(player, rules, others, rounds, seed, workers, progress, measured)
    run = CountRun(rounds_request, rules, player, betting, *measured)
    if run.interrupted:
        raise Interrupted(run)
    return run


def _saved_rounds(folder: Folder | None) -> Measurement | None:
    """Load the rounds that an earlier call with the same settings saved in `folder`, to resume it.

    Returns None if there is nothing to reuse. A damaged folder raises `InputError`, unless the user
    gave `force`.
    """
    if not (folder and folder.reusable):
        return None
    try:
        run = load_count(folder.path)
    except InputError:
        if folder.force:
            return None
        raise
    assert run.pilot  # Only release 0.1.0 saved none, and its folders are never reusable.
    return Measurement(run.sample, run.pilot, run.seconds, run.interrupted)


# Saving. `loading.py` reads the folder back.


def count_request(rounds_request: dict[str, Any], betting: Betting) -> dict[str, Any]:
    """Return the settings that identify a saved counting run, as JSON data.

    They are stored in the run's folder, so that a later call can tell whether it is the same run.

    Args:
        rounds_request: The settings that decide which rounds are played, such as rules and seed.
        betting: The betting options, which are added to them.
    """
    return rounds_request | {"betting": betting.as_json()}


def write_count(run: CountRun, folder: Folder) -> None:
    """Save a counting run in `folder`: its JSON manifest, its arrays, CSV tables and HTML page."""
    player = run.player
    arrays = {
        "sums": run.sample.sums,
        # "books" is the stored name of the main rounds' whole accumulator: the "sums" above, and
        # the totals that variance reduction needs. A run from release 0.1.0 has only "sums".
        "books": None if run.sample.plain else run.sample.accumulator,
        "pilot": run.pilot and run.pilot.accumulator,
        "effects": run.effects,
        **(player.linear._asdict() if player.linear else {}),
    }
    files: Files = {
        "table.csv": as_csv(run.table[0]._fields, run.table),
        PAGE: render_page(run.report()),
    }
    if agent := run.agent_bets:
        arrays |= {
            "staked": agent.sample.accumulator,
            "staked_pilot": agent.pilot.accumulator,
            "bets": agent.bet_totals,
        }
    else:
        files["chart.csv"] = chart_of(player.strategy, run.rules).to_csv()
        files["ramp.csv"] = _ramp_csv(run)
    if player.indices.rows():
        files["indices.csv"] = player.indices.to_csv()
    files[ARRAYS] = as_npz(player.strategy, **without_none(arrays))
    results = run.as_json()
    if isinstance(player.origin, Chart):
        results["chart"] = [[*row, codes] for row, codes in player.origin.cells.items()]
    if run.learned:  # Its `rounds` are those of the test, and do not show how far it was trained.
        results["length"] = run.seconds
    folder.write(results, files)


def _ramp_csv(run: CountRun) -> str:
    """Return the run's bet ramp as CSV text, with a row for each count at which the bet changes.

    Each row also gives the unit and the table's minimum, where those are known, so that the file
    means the same bets when it is read back as the `ramp` option.
    """
    units = without_none(
        {"unit": None if run.unit == "units" else run.unit, "min_bet": run.betting.min_bet}
    )
    rows = [(*step, *units.values()) for step in run.ramp.items()]
    return as_csv(["true_count", "bet", *units], rows)


def input_paths(strategies: Any, rules: Any, options: Mapping[str, Any]) -> list[Any]:
    """Collect a user's arguments that may be paths to input files, to protect those files.

    The commands `count` and `rank` check their output folder against this list, so that saving
    never destroys an input. For a ranking's folder, the subfolders of its runs are listed too.
    Items need not be paths.
    """
    rankings = [given for given in as_list(strategies) if saved_kind(given) == "rank"]
    inner_runs = [path.parent for given in rankings for path in Path(given).glob(f"*/{MANIFEST}")]
    return [*as_list(strategies), *inner_runs, *as_list(rules), *options.values()]


def as_list(given: Any) -> list[Any]:
    """Return a list or tuple as a list, and wrap any other value in a list of one item."""
    return list(given) if isinstance(given, list | tuple) else [given]
