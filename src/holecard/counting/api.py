"""What a counter wins."""

import hashlib
from pathlib import Path
from typing import Annotated

import gymnasium as gym
import numpy as np
from pydantic import Field, SkipValidation

from holecard.counting.agent import count_agent
from holecard.counting.measure import FEWEST_ROUNDS, PERFECT, TEST_ROUNDS, CountingPlayer, measure
from holecard.counting.perfect import check_perfect, measure_perfect
from holecard.counting.ramp import Betting, RampLike, SitOut, SpreadLike, changed_betting
from holecard.counting.read_indices import WELL_KNOWN, read_indices
from holecard.counting.run import OWN_BETS, CountRun
from holecard.counting.saved import count_request, load_count, write_count
from holecard.game.count import (
    DeckEstimate,
    Rounding,
    System,
    SystemLike,
    check_countable,
    read_system,
)
from holecard.game.rule_values import Others
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.grading.environments import Env
from holecard.grading.forms import AgentLike
from holecard.runs.folder import Folder
from holecard.runs.keeping import kept
from holecard.runs.sources import Source, Stored, is_source, open_source, own_rules, strategy_under
from holecard.strategy.chart import Chart
from holecard.strategy.counter import NO_INDICES, Indices
from holecard.support.checks import PathLike, Rounds, Seed, Workers, checked, checked_as, given
from holecard.support.errors import InputError, Interrupted
from holecard.support.threads import Progress, quietly
from holecard.terminal.cell import with_bar

CountRounds = Annotated[Rounds, Field(ge=FEWEST_ROUNDS)]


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
    changed = System(**fields | given({"rounding": rounding, "deck_estimate": deck_estimate}))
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
    if not isinstance(source, CountRun) or source.of_agent:
        origin = source if isinstance(source, str | Chart) else None
        return CountingPlayer(strategy_under(source, rules), System(), origin=origin)
    origin = source.player.origin or _name_of(source)
    return source.player._replace(strategy=strategy_under(origin or source, rules), origin=origin)


def _indices(indices: str | Path) -> Indices:
    if indices == "none":
        return NO_INDICES
    return read_indices(WELL_KNOWN if indices == "well-known" else Path(indices))


def _fingerprint(player: CountingPlayer) -> str:
    if player.perfect:
        return PERFECT
    tables = player.strategy.probabilities, *(player.linear or ())
    return hashlib.sha256(b"".join(map(bytes, tables))).hexdigest()


def _stopped_run(folder: Folder | None) -> CountRun | None:
    """What the same request left in the folder, if it was stopped and can be carried on."""
    if not (folder and folder.held and folder.held.get("interrupted")):
        return None
    try:
        return load_count(folder.path)
    except InputError:
        if folder.force:
            return None
        raise


@with_bar("Counting")
@checked
def count(
    strategy: SkipValidation[Source | Path | AgentLike] = "basic",
    rules: SkipValidation[RulesLike | Env] = None,
    *,
    env: SkipValidation[Env | None] = None,
    system: SystemLike | None = None,
    indices: str | Path | None = None,
    rounding: Rounding | None = None,
    deck_estimate: DeckEstimate | None = None,
    others: Others | None = None,
    rounds: Annotated[float | str, checked_as(CountRounds)] | None = None,
    seed: Seed | None = None,
    spread: SpreadLike | None = None,
    ramp: RampLike = None,
    sit_out_below: SitOut = None,
    bankroll: SkipValidation[float | None] = None,
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = quietly,
) -> CountRun:
    """Play a counting system and price it: `win_rate`, `score`, `n0`, `risk_of_ruin`, `table`.

    A counting run, or its folder, brings its rules, system, indices and bets. If nothing but the
    betting is changed it is repriced without playing. The same call with the same `out` carries
    on a run that was stopped. "perfect" is the ceiling: a player who goes by the exact values of
    the cards left. docs/counting.md explains the options.

    An agent (a function of the observation, a dict or a model) plays on its `Counting-v0`, which
    is the second argument or `env`. It makes its own bets.
    """
    changes = {"spread": spread, "ramp": ramp, "sit_out_below": sit_out_below, "bankroll": bankroll}
    counted = system, indices, rounding, deck_estimate
    if isinstance(rules, gym.Env | gym.vector.VectorEnv):
        if env is not None:
            raise InputError("Give the environment once: as the second argument, or as env.")
        rules, env = None, rules
    if not is_source(strategy):
        if given(changes).keys() - {"bankroll"}:
            raise InputError(OWN_BETS)
        if env is not None and any(option is not None for option in (*counted, rules, others)):
            raise InputError(
                "An agent plays alone, by its environment's rules and system and with no indices. "
                "Give those options to gym.make, or leave them out."
            )
        betting, wanted = changed_betting(Betting(), changes), int(rounds) if rounds else None
        return count_agent(strategy, env, wanted, seed or 0, betting, out, force, progress)
    if env is not None:
        raise InputError(
            "An environment is for an agent. With a strategy give rules, a system and a ramp."
        )
    source = open_source(strategy, also=(PERFECT,))
    if isinstance(source, Stored) and source.kind == "count":
        source = load_count(source.folder)
    saved = source if isinstance(source, CountRun) else None
    if saved and all(option is None for option in (*counted, rules, others, rounds, seed)):
        repriced = saved.reprice(**given(changes))
        request = count_request(saved.request, repriced.betting)
        folder = Folder(out, "count", request, force, saved.made_by) if out else None
        return kept(lambda: repriced, write_count, folder)

    betting = changed_betting(saved.betting if saved else Betting(), changes)
    rules = own_rules(source) if rules is None else read_rules(rules)
    check_countable(rules)
    player = _player(source, rules)
    if player.perfect:
        check_perfect(counted, others)
    if player.linear and any(option is not None for option in counted):
        raise InputError("A player learned from the shoe has no system or indices to change.")
    player = player._replace(
        system=changed_system(rules, player.system, system, rounding, deck_estimate)
    )
    if indices is not None:
        player = player._replace(indices=_indices(indices))
    if others is None:
        others = saved.others if saved else 0
    rounds, seed = int(rounds or TEST_ROUNDS), seed or 0
    request = {
        "rules": rules.as_json(),
        "strategy": _fingerprint(player),
        "system": player.system.model_dump(mode="json"),
        "indices": player.indices.rows(),
        "others": others,
        "rounds": rounds,
        "seed": seed,
    }
    folder = Folder(out, "count", count_request(request, betting), force) if out else None

    def work() -> CountRun:
        stopped = _stopped_run(folder)
        earlier = stopped.measured if stopped else None
        if player.perfect:
            measured = measure_perfect(rules, rounds, seed, workers, progress, earlier)
        else:
            measured = measure(player, rules, others, rounds, seed, workers, progress, earlier)
        run = CountRun(request, rules, player, betting, *measured)
        if run.interrupted:
            raise Interrupted(run)
        return run

    return kept(work, write_count, folder)
