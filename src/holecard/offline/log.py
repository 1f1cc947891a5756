"""`log`: record the rounds of any strategy or agent, with its action probabilities."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import numpy as np
from pydantic import SkipValidation

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted, Unsaved, missing_extra, short_repr
from holecard._util.parallel import Progress, chunk_sizes, no_progress
from holecard._util.process import stoppable
from holecard._util.validation import PathLike, Proportion, RoundsLike, Seed, checked
from holecard._util.version import __version__
from holecard.agents.environments import (
    Env,
    RulesOrEnv,
    current_decision,
    default_env,
    rules_or_env,
)
from holecard.agents.rollout import StrategyAgent, play_episode
from holecard.agents.scoring import PlayerLike, score
from holecard.envs.blackjack import BlackjackEnv
from holecard.game.actions import MASKS, ONLY_STAND
from holecard.game.rules import MAX_HANDS, CaseInsensitive, Rules
from holecard.game.situations import Observe, observations, reachable, situation_count, unique_rows
from holecard.readers.layout import Layout
from holecard.report.blocks import Note, Report, Text, Verdict
from holecard.report.formats import percent, plural
from holecard.report.html import Reportable
from holecard.report.progress import with_progress_bar
from holecard.strategy.strategy import FIXED_STRATEGIES, Strategy

if TYPE_CHECKING:
    from minari import MinariDataset

    from holecard.offline.dataset import Episode
    from holecard.offline.hdf5 import Arrays

DEFAULT_ROUNDS, MAX_ROUNDS = 10_000, 1_000_000
DATASETS = Path("runs", "datasets")
_BATCH = 250  # Rounds between two checks for Ctrl-C.
_MAX_NAME = 60


@dataclass(frozen=True)
class Log(Reportable):
    """The result of `holecard.log`: where a dataset of rounds was saved, and how they were played.

    Attributes:
        path: The dataset's folder.
        rounds: The number of episodes.
        steps: The number of steps in all.
        ev: The exact expected return of an episode, in bets.
        epsilon: The probability of a random legal action at each decision.
        seed: The random seed.
        env: The id of the environment.
        observe: Whether observations show the hand's "total" or its "composition".
        rules: The game, with no cut card.
        behaviour: The behaviour policy: the strategy, mixed with its random actions.

    Example:
        >>> import holecard
        >>> log = holecard.log("basic", "gymnasium", rounds=3, name="example")
        >>> log.rounds, round(log.ev, 4)
        (3, -0.0431)
    """

    path: Path
    rounds: int
    steps: int
    ev: float
    epsilon: float
    seed: int
    env: str = field(repr=False)
    observe: str = field(repr=False)
    rules: Rules = field(repr=False)
    behaviour: Strategy = field(repr=False, compare=False)

    @property
    def dataset_id(self) -> str:
        """The dataset's id, such as "basic-v0", to pass to `minari.load_dataset`.

        For Minari to find it, set the environment variable MINARI_DATASETS_PATH to `path.parent`.
        """
        return self.path.name

    def dataset(self) -> "MinariDataset":
        """Open the recorded dataset by its path, without needing Minari's MINARI_DATASETS_PATH.

        Returns:
            A `minari.MinariDataset`.

        Example:
            >>> import holecard
            >>> holecard.log("basic", "gymnasium", rounds=3).dataset().total_episodes
            3
        """
        from minari import MinariDataset

        return MinariDataset(self.path.absolute() / "data")  # Minari misreads a relative path.

    def as_json(self) -> dict[str, Any]:
        """Return a description of the recorded dataset as JSON data, for `holecard log --json`."""
        names = "dataset_id", "rounds", "steps", "ev", "epsilon", "seed", "env", "observe"
        paths = {"path": str(self.path), "out": str(self.path.parent)}
        fields = {name: getattr(self, name) for name in names}
        return fields | paths | {"rules": self.rules.as_json()}

    def report(self) -> Report:
        """Build the `Report` that describes the recorded dataset, and says how to open it."""
        verdict = (
            f"Logged {plural(self.rounds, 'round')} in {plural(self.steps, 'step')}. The behaviour "
            f"policy earns exactly {percent(self.ev)} of the bet per round."
        )
        method = (
            f"Played on {self.env}, observing the {self.observe}, with epsilon {self.epsilon:g} "
            f"and seed {self.seed}. Every round is dealt from a full shoe."
        )
        usage = (
            f"Set MINARI_DATASETS_PATH to {self.path.parent}, "
            f'and call minari.load_dataset("{self.dataset_id}").'
        )
        blocks = Verdict(verdict), Note(f"Rules: {self.rules}."), Note(method), Text(usage)
        return Report("Logged rounds", blocks)


@with_progress_bar("Logging")
@checked
def log(
    strategy: SkipValidation[PlayerLike],
    rules: SkipValidation[RulesOrEnv] = None,
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    env: SkipValidation[Env | None] = None,
    layout: SkipValidation[Layout | None] = None,
    epsilon: Proportion = 0.0,
    observe: Annotated[Observe, CaseInsensitive] | None = None,
    out: PathLike = DATASETS,
    name: str | None = None,
    progress: Progress = no_progress,
) -> Log:
    """Record rounds as a new Minari dataset, with the probability of each action.

    Every round is dealt from a full shoe, whatever the rules' cut card, so that episodes are
    independent and `ev` is exactly their expected return.

    Args:
        strategy: The policy to record: a name such as "basic", a chart, a Q table, a training run,
            an agent, or anything else that `holecard.score` takes.
        rules: The rules, or the agent's environment.
        rounds: How many to record. Default: 10,000. At most a million.
        seed: The random seed. A longer log starts with the rounds of a shorter one.
        env: The agent's environment, as an alternative to `rules`.
        layout: How a Q table, a function or a model encodes states and actions, where that cannot
            be inferred.
        epsilon: The probability of a random legal action at each decision.
        observe: "total" or "composition". Default: what the agent's environment shows, or else
            what the strategy depends on.
        out: The folder of datasets. No dataset in it is ever replaced.
        name: The dataset is `name-v0`, or the next version. Default: the strategy's name.
        progress: A function that is called with the rounds done and the total.

    Returns:
        A `Log`, whose `dataset()` opens what was recorded.

    Raises:
        InputError: An argument is invalid, the dataset cannot fit, or the extra `offline` is
            not installed.
        Interrupted: Ctrl-C was pressed. Its `run` is a `Log` of the rounds so far.
        Unsaved: The file could grow no further. Its `run` is a `Log` of the rounds that fitted.

    Example:
        >>> import holecard
        >>> episode = holecard.log("random", "gymnasium", rounds=1).dataset()[0]
        >>> episode.infos["action_probabilities"][0].tolist()
        [0.5, 0.5]
    """
    try:
        from holecard.offline.dataset import DatasetWriter
    except ImportError as error:
        raise missing_extra("Logging a dataset", "offline") from error
    rounds, name = int(rounds or DEFAULT_ROUNDS), _dataset_name(name, strategy)
    if rounds > MAX_ROUNDS:
        raise InputError(f"rounds cannot be {rounds:,}. Log at most {MAX_ROUNDS:,} to a dataset.")
    given_game = rules_or_env(rules, env)
    target = score(strategy, given_game, layout=layout)
    game = target.rules.replace(penetration=0) if target.rules.cut else target.rules
    behaviour = epsilon_greedy(target.strategy, epsilon, game)
    own_env = given_game if isinstance(given_game, gym.Env) else None
    table, exact = env_to_log(behaviour, game, own_env, observe), score(behaviour, game)
    metadata = {  # The first four keys are Minari's own.
        "algorithm_name": name,
        "description": f"Rounds of blackjack, each from a full shoe. Rules: {game}.",
        "ref_min_score": score("random", game).ev,
        "ref_max_score": exact.optimal_ev,
        "behaviour_ev": exact.ev,
        "epsilon": epsilon,
        "seed": seed,
        "rules": game.as_json(),
        "holecard_version": __version__,
    }
    played, no_room = episodes(behaviour, table, seed), None
    first = [*islice(played, min(rounds, _BATCH))]  # A stop while this compiles leaves no folder.

    with stoppable() as stop, stop.deferring():
        writer = DatasetWriter(Path(out), name, table, rounds)
        try:
            writer.add(first)
            with suppress(KeyboardInterrupt):  # Signals are deferred, but `progress` may raise it.
                for size in chunk_sizes(rounds - len(first), _BATCH):
                    progress(writer.episodes, rounds)
                    if stop.signalled:
                        break
                    writer.add([*islice(played, size)])
        except InputError as error:
            no_room = error
        writer.finish(metadata)
    assert table.spec
    result = Log(
        path=writer.folder,
        rounds=writer.episodes,
        steps=writer.steps,
        ev=exact.ev,
        epsilon=epsilon,
        seed=seed,
        env=table.spec.id,
        observe=table.spec.kwargs.get("observe", "total"),
        rules=game,
        behaviour=behaviour,
    )
    if no_room:
        kept = f"The dataset is complete, but has only {result.rounds:,} of the {rounds:,} rounds."
        raise Unsaved(f"{no_room} {kept}", result, Path(out)) if result.rounds else no_room
    if stop.signalled or result.rounds < rounds:
        raise Interrupted(result, Path(out))
    progress(rounds, rounds)
    return result


def _dataset_name(name: str | None, strategy: object) -> str:
    """Return the name for a new dataset, in the characters that Minari allows.

    A given `name` is only validated. Without one, the name is made from the strategy's name or file
    name, or is "agent" if the strategy is an object.
    """
    if name is None:
        stem = Path(strategy).stem if isinstance(strategy, str | Path) else ""
        return "-".join(re.findall(r"\w+", stem))[:_MAX_NAME] or "agent"
    if not re.fullmatch(rf"[-\w]{{1,{_MAX_NAME}}}", name):
        raise InputError(
            f"name cannot be {short_repr(name)}. Use up to {_MAX_NAME} letters, digits, - and _."
        )
    return name


def epsilon_greedy(strategy: Strategy, epsilon: float, rules: Rules) -> Strategy:
    """Return a copy of `strategy` that takes a random legal action with probability `epsilon`."""
    own = strategy.extended_to(rules).probabilities[: situation_count(rules)]
    uniform = FIXED_STRATEGIES["random"](rules).probabilities
    return Strategy((1 - epsilon) * own + epsilon * uniform).with_rules(rules)


def _depends_only_on_totals(strategy: Strategy, rules: Rules) -> bool:
    states = reachable(rules)
    probabilities = strategy.probabilities[states]
    first, group = unique_rows(observations(rules, "total")[states])
    return np.allclose(probabilities, probabilities[first][group])


def env_to_log(behaviour: Strategy, rules: Rules, own: Env | None, observe: Observe | None) -> Env:
    """Return a new Gymnasium environment, without the user's wrappers, in which to record episodes.

    Args:
        behaviour: The policy to be recorded.
        rules: The game.
        own: The environment that the user's agent plays in, if any. Its kind of observation is used
            unless `observe` is given.
        observe: Whether observations show the hand's "total" or its "composition" (its cards). If
            this and `own` are both None, they show the cards only if the policy depends on them.
    """
    if not (observe or own or _depends_only_on_totals(behaviour, rules)):
        observe = "composition"
    model = (own or default_env(rules)).unwrapped
    if isinstance(model, BlackjackEnv):
        observe = observe or model.observe
    if observe:
        return gym.make("holecard/Blackjack-v0", rules=rules, observe=observe)
    return gym.make("holecard/Classic-v0", rules=rules)


def episodes(behaviour: Strategy, env: Env, seed: int) -> Iterator["Episode"]:
    """Play the policy `behaviour` in `env`, and yield one episode for each round, without end.

    An episode is the seed that dealt it, and its arrays by their names in Minari's layout, such as
    "actions", and "hand" inside "infos". As in Minari, observations and infos include the
    final state, so they have one more row than actions and rewards.
    """
    rng, agent = np.random.default_rng(seed), StrategyAgent(behaviour, env)
    only_stand = MASKS[ONLY_STAND, : gym.spaces.flatdim(env.action_space)]
    while True:
        episode_seed, steps = int(rng.integers(2**63)), []
        for step in play_episode(agent, env, rng, episode_seed):
            if current_decision(env.unwrapped) is None:  # The round is already decided.
                step = step._replace(mask=only_stand, probabilities=only_stand)
            steps.append(step)
        observed, rewards, infos, masks, probabilities, actions = zip(*steps, strict=True)
        hand_rewards = np.zeros((len(steps), MAX_HANDS))
        paid = infos[-1].get("hand_rewards", rewards[-1:])
        hand_rewards[-1, : len(paid)] = paid
        is_last = np.arange(1, len(steps)) == len(steps) - 1
        observations: Array | Arrays = np.array(observed)
        if isinstance(env.observation_space, gym.spaces.Tuple):
            columns = enumerate(np.transpose(observed))
            observations = {f"_index_{part}": column for part, column in columns}
        arrays: Arrays = {
            "observations": observations,
            "actions": np.array(actions[:-1]),
            "rewards": np.array(rewards[1:]),
            "terminations": is_last,
            "truncations": np.zeros(len(is_last), bool),
            "infos": {
                "action_mask": np.array(masks, np.int8),
                "action_probabilities": np.array(probabilities, float),
                "hand": np.array([info.get("hand", 0) for info in infos], np.int8),
                "hand_rewards": hand_rewards,
            },
        }
        yield episode_seed, arrays
