"""What a counter wins."""

from pathlib import Path
from typing import Annotated, Literal

import gymnasium as gym
from pydantic import SkipValidation

from holecard._util.errors import InputError
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seed, Workers, checked, checked_as, without_none
from holecard.agents.adapters import AgentLike
from holecard.agents.environments import Env
from holecard.counting.agent import count_agent
from holecard.counting.bets.betting import (
    Betting,
    Figure,
    RampLike,
    SpreadLike,
    Threshold,
    changed_betting,
)
from holecard.counting.indices.choose import Top
from holecard.counting.job import CountRounds, counter_in, job_of
from holecard.counting.run import CountRun, check_own_bets
from holecard.game.count import DeckEstimate, Rounding, SystemLike
from holecard.game.rules import OtherPlayers, RulesLike
from holecard.report.progress import with_progress_bar
from holecard.storage.sources import Source, is_source


@with_progress_bar("Counting")
@checked
def count(
    strategy: SkipValidation[Source | Path | AgentLike] = "basic",
    rules: SkipValidation[RulesLike | Env] = None,
    *,
    env: SkipValidation[Env | None] = None,
    system: SystemLike | None = None,
    indices: str | Path | None = None,
    top: Top | None = None,
    rounding: Rounding | None = None,
    deck_estimate: DeckEstimate | None = None,
    others: OtherPlayers | None = None,
    spots: SkipValidation[int | None] = None,
    enter_at: Threshold = None,
    leave_below: Threshold = None,
    fresh_shoe_below: Threshold = None,
    walk: SkipValidation[int | None] = None,
    side_count: SkipValidation[Literal["aces", "none"] | None] = None,
    rounds: Annotated[float | str, checked_as(CountRounds)] | None = None,
    seed: Seed | None = None,
    spread: SpreadLike | None = None,
    ramp: RampLike = None,
    sit_out_below: Threshold = None,
    bankroll: Figure = None,
    min_bet: Figure = None,
    max_bet: Figure = None,
    chip: Figure = None,
    risk: Figure = None,
    rounds_per_hour: Figure = None,
    hours: Figure = None,
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> CountRun:
    """Play a counting system and price it: `win_rate`, `score`, `n0`, `risk_of_ruin`, `table`.

    A counting run, or its folder, brings its rules, system, indices and bets. If nothing but the
    betting is changed it is repriced without playing. The same call with the same `out` carries
    on a run that was stopped. "perfect" is the ceiling: a player who goes by the exact values of
    the cards left. docs/counting.md explains the options.

    An agent (a function of the observation, a dict or a model) plays on its `Counting-v0`, which
    is the second argument or `env`. It makes its own bets.
    """
    counted: dict[str, object] = {
        "system": system,
        "rounding": rounding,
        "deck_estimate": deck_estimate,
    }
    counted |= {"indices": indices, "top": top}
    played = {"side_count": side_count, "others": others, "spots": spots}
    leaving = {"leave_below": leave_below, "fresh_shoe_below": fresh_shoe_below, "walk": walk}
    playing = without_none(counted | played | leaving | {"enter_at": enter_at})
    ramped = {"spread": spread, "ramp": ramp, "sit_out_below": sit_out_below, "risk": risk}
    limits = {"min_bet": min_bet, "max_bet": max_bet, "chip": chip}
    trip = {"bankroll": bankroll, "rounds_per_hour": rounds_per_hour, "hours": hours}
    bets = without_none(ramped | limits | trip)
    if isinstance(rules, gym.Env | gym.vector.VectorEnv):
        if env is not None:
            raise InputError("Give the environment once: as the second argument, or as env.")
        rules, env = None, rules
    if not is_source(strategy):
        check_own_bets(bets)
        if env is not None and (playing or rules is not None):
            raise InputError(
                "An agent plays alone, by its environment's rules and system and with no indices. "
                "Give those options to gym.make, or leave them out."
            )
        betting, wanted = changed_betting(Betting(), bets), int(rounds) if rounds else None
        return count_agent(strategy, env, wanted, seed or 0, betting, out, force, progress)
    if env is not None:
        raise InputError(
            "An environment is for an agent. With a strategy give rules, a system and a ramp."
        )
    job = job_of(counter_in(strategy), rules, playing | bets | {"rounds": rounds, "seed": seed})
    return job.run(job.folder(out, force) if out else None, workers, progress)
