"""`log`: rounds played by any strategy or agent, as a Minari dataset."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted, missing_extra, short_repr
from holecard._util.parallel import Progress, chunk_sizes, no_progress
from holecard._util.process import stoppable
from holecard._util.validation import PathLike, Proportion, RoundsLike, Seed, checked
from holecard._util.version import __version__
from holecard.agents.environments import Env, RulesOrEnv, rules_or_env
from holecard.agents.scoring import PlayerLike, score
from holecard.game.rules import CaseInsensitive
from holecard.game.situations import Observe
from holecard.offline.episodes import env_to_log, episodes, exploring
from holecard.offline.result import Log
from holecard.report.progress import with_progress_bar
from holecard.strategy.strategy import Strategy

ROUNDS, MOST_ROUNDS = 10_000, 1_000_000
DATASETS = Path("runs", "datasets")
_BATCH = 250  # Rounds between two looks for Ctrl-C.
_LONGEST_NAME = 60


def _name_of(strategy: object) -> str:
    """In the letters that Minari allows."""
    stem = Path(strategy).stem if isinstance(strategy, str | Path) else ""
    return "-".join(re.findall(r"\w+", stem))[:_LONGEST_NAME] or "agent"


def _check(rounds: int, name: str | None) -> None:
    if rounds > MOST_ROUNDS:
        raise InputError(
            f"rounds cannot be {rounds:,}: Minari takes about a millisecond and 25 kB for each. "
            f"Log at most {MOST_ROUNDS:,} to a dataset."
        )
    if name is not None and not re.fullmatch(rf"[-\w]{{1,{_LONGEST_NAME}}}", name):
        raise InputError(
            f"name cannot be {short_repr(name)}. Use up to {_LONGEST_NAME} letters, digits, - and _."
        )


def _metadata(name: str, behaviour: Strategy, epsilon: float, seed: int) -> dict[str, Any]:
    """The first four keys are Minari's own."""
    exact = score(behaviour, behaviour.display_rules)
    return {
        "algorithm_name": name,
        "description": f"Rounds of blackjack, each from a full shoe. Rules: {exact.rules}.",
        "ref_min_score": score("random", exact.rules).ev,
        "ref_max_score": exact.optimal_ev,
        "behaviour_ev": exact.ev,
        "epsilon": epsilon,
        "seed": seed,
        "rules": exact.rules.as_json(),
        "holecard_version": __version__,
    }


@with_progress_bar("Logging")
@checked
def log(
    strategy: SkipValidation[PlayerLike],
    rules: SkipValidation[RulesOrEnv] = None,
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    env: SkipValidation[Env | None] = None,
    epsilon: Proportion = 0.0,
    observe: Annotated[Observe, CaseInsensitive] | None = None,
    out: PathLike = DATASETS,
    name: str | None = None,
    progress: Progress = no_progress,
) -> Log:
    """Record rounds as a new Minari dataset, `name-vN` in `out`. Takes what `score` takes.

    `epsilon` is the chance of a random legal action at each decision. Every round is dealt from a
    full shoe, whatever the rules' cut card, so that `ev` is exactly the mean of its return.
    There are 10,000 by default, and at most a million. A stop keeps those that were logged.
    """
    try:
        from holecard.offline.storage import Writer, check_room
    except ImportError as error:
        raise missing_extra("Logging a dataset", "offline") from error
    rounds, out, place = int(rounds or ROUNDS), Path(out), rules_or_env(rules, env)
    _check(rounds, name)
    given = score(strategy, place)
    game = given.rules.replace(penetration=0) if given.rules.cut else given.rules
    behaviour = exploring(given.strategy, epsilon, game)
    table = env_to_log(behaviour, game, place if isinstance(place, gym.Env) else None, observe)
    name = name or _name_of(strategy)
    metadata = _metadata(name, behaviour, epsilon, seed)
    played = episodes(behaviour, table, seed)
    first = [*islice(played, min(rounds, _BATCH))]  # A stop while this compiles leaves no folder.
    check_room(out, rounds)

    with stoppable() as listener, listener.deferring():
        writer = Writer(out, name, table, metadata)
        writer.add(first)
        with suppress(KeyboardInterrupt):  # A signal is only noted, but `progress` may raise this.
            for size in chunk_sizes(rounds - len(first), _BATCH):
                progress(writer.rounds, rounds)
                if listener.signalled:
                    break
                writer.add([*islice(played, size)])
    assert table.spec
    result = Log(
        path=writer.folder,
        rounds=writer.rounds,
        steps=writer.steps,
        ev=metadata["behaviour_ev"],
        epsilon=epsilon,
        seed=seed,
        env=table.spec.id,
        observe=table.spec.kwargs.get("observe", "total"),
        rules=game,
        behaviour=behaviour,
    )
    if listener.signalled or result.rounds < rounds:
        raise Interrupted(result, out)
    progress(rounds, rounds)
    return result
