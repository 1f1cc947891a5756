"""A count that has been checked whole, and is ready to be played or repriced."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress
from holecard._util.validation import Checked, PathLike, Rounds, Seed, without_none
from holecard.counting.bets.betting import Betting, changed_betting
from holecard.counting.card.saved import SavedCard, load_card
from holecard.counting.indices.choose import Top, indices_for, spread_of
from holecard.counting.measure import FEWEST_ROUNDS, PERFECT, TEST_ROUNDS, CountingPlayer, measure
from holecard.counting.perfect.measure import check_perfect, measure_perfect
from holecard.counting.run import CountRun
from holecard.counting.saved import count_request, load_count, write_count
from holecard.game.count import (
    DeckEstimate,
    Rounding,
    System,
    SystemLike,
    check_countable,
    read_system,
)
from holecard.game.rules import OtherPlayers, Rules, RulesLike, read_rules, table_terms
from holecard.simulation.habits import Habits
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import kind_of
from holecard.storage.sources import (
    NAMES,
    SavedStrategy,
    Source,
    known_name,
    open_source,
    origin_of,
    own_rules,
    strategy_under,
)

CountRounds = Annotated[Rounds, Field(ge=FEWEST_ROUNDS)]


class Playing(Checked):
    """The options that decide the rounds. None keeps what a saved run had, or the default."""

    system: SystemLike | None = None
    indices: str | Path | None = None
    top: Top | None = None
    rounding: Rounding | None = None
    deck_estimate: DeckEstimate | None = None
    others: OtherPlayers | None = None
    rounds: CountRounds | None = None
    seed: Seed | None = None
    habits: dict[str, Any]  # The fields of `Habits` that change.

    @property
    def counted(self) -> tuple[object, ...]:
        return self.system, self.indices, self.top, self.rounding, self.deck_estimate


class Job(NamedTuple):
    request: dict[str, Any]
    rules: Rules
    player: CountingPlayer
    betting: Betting
    repriced: CountRun | None = None  # If there is nothing to play.

    def folder(self, out: PathLike, force: bool) -> Folder:
        made_by = self.repriced.made_by if self.repriced else None
        return Folder(out, "count", count_request(self.request, self.betting), force, made_by)

    def run(self, folder: Folder | None, workers: int | None, progress: Progress) -> CountRun:
        def work() -> CountRun:
            return self.repriced or self._played(_held_run(folder), workers, progress)

        return run_and_save(work, write_count, folder)

    def _played(self, held: CountRun | None, workers: int | None, progress: Progress) -> CountRun:
        earlier = held.measured if held else None
        work = self.request["rounds"], self.request["seed"], workers, progress, earlier
        if earlier and not earlier.interrupted:
            measured = earlier
        elif self.player.perfect:
            measured = measure_perfect(self.rules, *work)
        else:
            measured = measure(self.player, self.rules, self.request["others"], *work)
        run = CountRun(self.request, self.rules, self.player, self.betting, *measured)
        if run.interrupted:
            raise Interrupted(run)
        return run


def _held_run(folder: Folder | None) -> CountRun | None:
    """What the same request left in the folder."""
    if not (folder and folder.held):
        return None
    try:
        return load_count(folder.path)
    except InputError:
        if folder.force:
            return None
        raise


def changed_system(
    rules: Rules,
    own: System,
    system: SystemLike | None,
    rounding: str | None,
    deck_estimate: str | None,
) -> System:
    fields = dict(system if isinstance(system, System) else own)
    if system is not None:
        fields["tags"] = read_system(system).tags
    changed = System(
        **fields | without_none({"rounding": rounding, "deck_estimate": deck_estimate})
    )
    if system is not None and not any(changed.tags):
        raise InputError("Tags that are all 0 count nothing. Give a system such as hi-lo.")
    if deck_estimate and changed.deck_estimate != "exact" and changed.imbalance(rules):
        raise InputError(
            f"{changed.name} is unbalanced on this deck, so it goes by the running count and "
            "estimates no decks. Leave out the deck estimate."
        )
    return changed


def _name_of(run: CountRun) -> str | None:
    """For a run that does not record where its strategy came from."""
    for name in ("basic", "optimal"):
        if np.array_equal(
            strategy_under(name, run.rules).probabilities, run.strategy.probabilities
        ):
            return name
    return None


def _player(source: Source, rules: Rules) -> CountingPlayer:
    """A name or a chart is applied to these rules, also when a saved run brings it."""
    if source == PERFECT or (isinstance(source, CountRun) and source.player.perfect):
        return CountingPlayer(strategy_under("optimal", rules), System(), perfect=True)
    if isinstance(source, SavedCard):
        return source.player._replace(
            strategy=strategy_under(source.player.origin or source, rules)
        )
    if not isinstance(source, CountRun) or source.of_agent:
        origin = origin_of(source)
        return CountingPlayer(strategy_under(source, rules), System(), origin=origin)
    origin = source.player.origin or _name_of(source)
    return source.player._replace(strategy=strategy_under(origin or source, rules), origin=origin)


def _fingerprint(player: CountingPlayer) -> str:
    if player.perfect:
        return PERFECT
    tables = player.strategy.probabilities, *(player.linear or ())
    return hashlib.sha256(b"".join(map(bytes, tables))).hexdigest()


def _changed_player(player: CountingPlayer, rules: Rules, asked: Playing) -> CountingPlayer:
    if player.perfect:
        check_perfect(asked.counted, asked.others)
    if player.linear and any(option is not None for option in asked.counted):
        raise InputError("A player learned from the shoe has no system or indices to change.")
    system = changed_system(rules, player.system, asked.system, asked.rounding, asked.deck_estimate)
    habits = dict(player.habits)
    if "fresh_shoe_below" in asked.habits and Habits(**asked.habits).fresh_shoe_below is None:
        del habits["walk"]
    return player._replace(system=system, habits=Habits(**habits | asked.habits))


def counter_in(strategy: object) -> Source:
    """A counting run's folder gives the whole run, and a card's the whole card."""
    is_path = isinstance(strategy, str | Path) and not known_name(strategy, (*NAMES, PERFECT))
    if is_path and kind_of(Path(str(strategy))) == "indices":
        return load_card(Path(str(strategy)))
    source = open_source(strategy, also=(PERFECT,))
    if isinstance(source, SavedStrategy) and source.kind == "count":
        return load_count(source.folder)
    return source


def job_of(
    source: Source, rules: RulesLike, options: Mapping[str, Any], rounds: int = TEST_ROUNDS
) -> Job:
    """`options` are those of `count`, or rules. They override what a file of rules says."""
    options = table_terms(rules) | without_none(dict(options))
    bets, habits, changes = (
        {name: options.pop(name) for name in kind.model_fields if name in options}
        for kind in (Betting, Habits, Rules)
    )
    asked = Playing(**options, habits=habits)
    saved = source if isinstance(source, CountRun | SavedCard) else None
    if isinstance(saved, CountRun) and rules is None and not (options or habits or changes):
        run = saved.reprice(**bets)
        return Job(run.request, run.rules, run.player, run.betting, run)

    betting = changed_betting(saved.betting if saved else Betting(), bets)
    rules = (own_rules(source) if rules is None else read_rules(rules)).replace(**changes)
    check_countable(rules)
    player = _changed_player(_player(source, rules), rules, asked)
    others = saved.others if saved and asked.others is None else asked.others or 0
    player.habits.check(rules, player.system, others, player.tracks_cards)
    same_game = saved and (saved.rules, saved.player.system) == (rules, player.system)
    if asked.indices is not None or asked.top or not same_game:
        wanted = player.indices if asked.indices is None else asked.indices
        game = player.strategy, rules, player.system, spread_of(betting)
        player = player._replace(indices=indices_for(wanted, *game, asked.top))
    request = {
        "rules": rules.as_json(),
        "strategy": _fingerprint(player),
        "system": player.system.model_dump(mode="json"),
        "indices": player.indices.rows(),
        "others": others,
        "rounds": asked.rounds or rounds,
        "seed": asked.seed or 0,
    }
    if habits := player.habits.model_dump(exclude_defaults=True):
        request["habits"] = habits
    return Job(request, rules, player, betting)
