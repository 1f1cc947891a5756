"""What a strategy or an agent is worth."""

from contextlib import suppress
from pathlib import Path

import gymnasium as gym
from pydantic import SkipValidation

from holecard._util.errors import InputError
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import RoundsLike, Seed, Workers, checked
from holecard.agents.agent_score import AgentScore
from holecard.agents.agents import Inexact
from holecard.agents.environments import (
    Env,
    env_for,
    has_own_mask,
    observation_wrappers,
    rules_of,
    wrappers_of,
)
from holecard.agents.forms import AgentLike, agent_of
from holecard.agents.handins import TableFile, open_handin, rules_it_brings
from holecard.agents.loop import Seated, check_allowed, play_out
from holecard.agents.questions import Questions
from holecard.agents.watch import Watch
from holecard.envs.counting import CountingEnv
from holecard.exact.score import Score, score_strategy
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.readers.audit import audit
from holecard.readers.qtables import QTable
from holecard.readers.table_games import fit
from holecard.report.progress import with_progress_bar
from holecard.simulation.result import Simulation
from holecard.simulation.simulator import simulate_strategy
from holecard.storage.sources import Source, is_source, open_source, own_rules, strategy_under
from holecard.strategy.strategy import Strategy

COMPILED_ROUNDS, PYTHON_ROUNDS = 10_000_000, 100_000

Player = Source | TableFile | Path | AgentLike
Place = RulesLike | Env


def one_place(rules: Place, env: Env | None = None) -> Place:
    if rules is not None and env is not None:
        raise InputError(
            "Give rules or an environment, not both. An environment has its own rules."
        )
    place = env if rules is None else rules
    if hasattr(place, "num_envs"):
        raise InputError("Give a single environment, from gym.make, and not a vector of them.")
    if isinstance(getattr(place, "unwrapped", None), CountingEnv):
        raise InputError(
            "An episode of Counting-v0 is a whole shoe, which has no exact score or value per "
            "round here. Measure an agent there with holecard.count(agent, env)."
        )
    return place


def _as_env(place: Place) -> Env:
    return place if isinstance(place, gym.Env) else env_for(read_rules(place))


def _as_strategy(given: Player, place: Place) -> tuple[Strategy, Rules]:
    source = open_source(given)
    if not isinstance(place, gym.Env):
        rules = own_rules(source) if place is None else read_rules(place)
        return strategy_under(source, rules), rules
    try:
        rules = rules_of(place)
    except Inexact as error:
        raise InputError(
            f"A strategy needs a game that holecard knows, and {error.reason}. "
            "Write it as a function of the observation, and use holecard.simulate."
        ) from None
    return strategy_under(source, rules), rules


def _seat_of(file: TableFile, place: Place) -> Env:
    """An environment that shows what the table goes by. One that the user has changed is kept."""
    if not isinstance(place, gym.Env):
        return fit(file.table, rules_it_brings(file) if place is None else read_rules(place)).env
    with suppress(Inexact):
        if not (observation_wrappers(place) or has_own_mask(place)):
            return fit(file.table, rules_of(place)).env
    return place


def _check_same_game(strategy: Strategy, env: Env) -> None:
    """Refuse wrappers under which a strategy would not earn what it does under the bare rules."""
    observation_wrappers(env)
    if has_own_mask(env):
        asked = Questions(env)
        masks = asked.masks[asked.number[asked.met]]
        check_allowed(strategy.probabilities[asked.met][:, : masks.shape[1]], masks)


def _curve_of(place: Place, result: Score) -> tuple[tuple[int, float], ...]:
    """What a `Watch` among the wrappers has recorded, unless it watched some other player."""
    for wrapper in wrappers_of(place) if isinstance(place, gym.Env) else ():
        points = wrapper.curve if isinstance(wrapper, Watch) and wrapper.agent is not None else ()
        if points and abs(points[-1].regret - result.regret) < 1e-12:
            return tuple((point.rounds, point.regret) for point in points if point.rounds)
    return ()


def score(strategy: Player, rules: Place = None, *, env: Env | None = None) -> AgentScore:
    """The exact `ev`, `regret` and `mistakes` of a way of playing.

    `strategy` is a `Strategy`, a run, a name such as "basic", a run folder, or a file with a chart
    or a Q table; or an agent: a function of the observation, a Q table or a Stable-Baselines3
    model. The second argument is the rules or an environment. `holecard.save` writes the page.
    """
    place = one_place(rules, env)
    strategy = open_handin(strategy) if is_source(strategy) else strategy
    if isinstance(strategy, TableFile):
        with strategy.named():
            return score(strategy.table.entries, _seat_of(strategy, place))
    if is_source(strategy):
        table, rules = _as_strategy(strategy, place)
        if isinstance(place, gym.Env):
            _check_same_game(table, place)
        result = score_strategy(table, solution_of(rules))
        at_home = getattr(strategy, "rules", None) == rules  # A run's values are for its own game.
        estimates = getattr(strategy, "estimates", None) if at_home else None
        return AgentScore.of(result, curve=_curve_of(place, result), estimates=estimates)
    agent = agent_of(strategy)
    asked = Questions(_as_env(place))
    missing = 0
    if isinstance(agent, QTable):
        missing = audit(agent, asked.states(), asked.env.observation_space)
    result = score_strategy(asked.strategy(agent), solution_of(asked.rules))
    curve, estimates = _curve_of(place, result), asked.estimates(agent)
    return AgentScore.of(result, missing_states=missing, curve=curve, estimates=estimates)


def _is_bare(strategy: Strategy, env: Env) -> bool:
    """Whether the compiled engine plays the very game of this environment."""
    try:
        _check_same_game(strategy, env)
    except Inexact:
        return False
    return True


@with_progress_bar("Playing")
@checked
def simulate(
    strategy: SkipValidation[Player],
    rules: SkipValidation[Place] = None,
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    env: SkipValidation[Env | None] = None,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> Simulation:
    """`ev` with its standard error `se`, by playing to the cut card. Takes what `score` takes.

    A strategy plays 10 million compiled rounds by default. An agent, which may be random or have
    a memory, plays 100,000 through the Gymnasium loop. So does a strategy in a changed game.
    On holecard's environments luck is taken out, unless the deal or the rewards were changed.
    """
    place = one_place(rules, env)
    python_rounds, compiled_rounds = int(rounds or PYTHON_ROUNDS), int(rounds or COMPILED_ROUNDS)
    strategy = open_handin(strategy) if is_source(strategy) else strategy
    if isinstance(strategy, TableFile):
        with strategy.named():
            seat = _seat_of(strategy, place)
            if seat is place:
                strategy = strategy.table.entries
            else:
                exact = score(strategy.table.entries, seat)
                strategy, place = exact.strategy, exact.rules
    if not is_source(strategy):
        return play_out(agent_of(strategy), _as_env(place), python_rounds, seed, progress)
    table, rules = _as_strategy(strategy, place)
    if isinstance(place, gym.Env) and not _is_bare(table, place):
        return play_out(Seated(table, place), place, python_rounds, seed, progress)
    return simulate_strategy(table, rules, compiled_rounds, seed, workers, progress)
