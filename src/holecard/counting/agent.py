"""What someone's own agent wins on `Counting-v0`."""

import hashlib
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym

from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress
from holecard._util.validation import PathLike
from holecard.agents.adapters import Agent, adapt
from holecard.agents.replay import ReplayVerifier, VerifiedSums, empty_sums
from holecard.counting.agent_play import TABLES, Alone, Together, seating
from holecard.counting.bets.betting import Betting
from holecard.counting.bets.own import OwnBets
from holecard.counting.measure import CountingPlayer
from holecard.counting.run import CountRun
from holecard.counting.saved import count_request, write_count
from holecard.envs.counting import CountingEnv
from holecard.exact.solution import solution_of
from holecard.storage.folder import Folder, run_and_save

ROUNDS_TOGETHER, ROUNDS_ALONE = 2_000_000, 200_000
PILOT_ROUNDS = 20_000  # They show how the agent plays, and how its results scatter.
_MEASURED, _PILOT = range(2)


def _base_of(env: object) -> CountingEnv:
    if hasattr(env, "num_envs"):
        raise InputError("Give a single environment, from gym.make, and not a vector of them.")
    if not (isinstance(env, gym.Env) and isinstance(env.unwrapped, CountingEnv)):
        raise InputError(
            'An agent is counted on its environment: give gym.make("holecard/Counting-v0"), with '
            "the options and wrappers that it was trained on. For others, use holecard.simulate."
        )
    return env.unwrapped


def _play(
    seats: Alone | Together,
    referee: ReplayVerifier,
    rounds: int,
    seed: int,
    stream: int,
    keep: Callable[[VerifiedSums], None],
) -> None:
    total = empty_sums()
    with closing(seats.waves(referee, rounds, seed, stream)) as waves:
        for entries in waves:
            total = total.plus(entries)
            keep(total)
            if referee.refit_is_due:
                referee.learn()


def _missing_states(agent: Agent) -> int:
    """A table that is keyed in another way would only ever make the first legal choice."""
    agent.verify()
    return len(agent.missing)


def count_agent(
    given: object,
    env: Any,
    rounds: int | None,
    seed: int,
    betting: Betting,
    out: PathLike | None,
    force: bool,
    progress: Progress,
) -> CountRun:
    agent, base, start = adapt(given), _base_of(env), time.perf_counter()
    seats = seating(agent, env, base)
    batched = isinstance(seats, Together)
    wanted = rounds or (ROUNDS_TOGETHER if batched else ROUNDS_ALONE)
    referee = ReplayVerifier(base.rules, solution_of(base.rules).basic, TABLES if batched else 1)
    done: dict[int, VerifiedSums] = {}
    _play(seats, referee, PILOT_ROUNDS, seed, _PILOT, lambda total: done.update({_PILOT: total}))
    _missing_states(agent)
    pilot, betting = done[_PILOT], betting.model_copy(update={"spread": base.spread})
    request = {
        "rules": base.rules.as_json(),
        # An agent is known by what it did, so that another cannot take over its folder.
        "agent": hashlib.sha256(pilot.ledgers(fair=False)[1].books.tobytes()).hexdigest(),
        "sees": base.observe,
        "system": base.system.model_dump(mode="json"),
        "rounds": wanted,
        "seed": seed,
    }
    folder = Folder(out, "count", count_request(request, betting), force) if out else None

    def keep(total: VerifiedSums) -> None:
        done[_MEASURED] = total
        progress(total.ledgers(fair=False)[0].rounds, wanted)

    def work() -> CountRun:
        try:
            _play(seats, referee, wanted, seed, _MEASURED, keep)
        except KeyboardInterrupt:
            if _MEASURED not in done:
                raise
        entries = done[_MEASURED]
        fair = referee.trusted and not entries.plus(pilot).implausible
        (flat, staked), (flat_pilot, staked_pilot) = entries.ledgers(fair), pilot.ledgers(fair)
        run = CountRun(
            request=request,
            rules=base.rules,
            player=CountingPlayer(referee.strategy, base.system),
            betting=betting,
            ledger=flat,
            pilot=flat_pilot,
            seconds=time.perf_counter() - start,
            interrupted=flat.rounds < wanted,
            own=OwnBets(staked, staked_pilot, entries.bets, fair, _missing_states(agent)),
        )
        if run.interrupted:
            raise Interrupted(run)
        return run

    return run_and_save(work, write_count, folder)
