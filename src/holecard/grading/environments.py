"""An agent and its environment turned into a strategy, or else played out."""

import copy
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.blackjack import BlackjackEnv as GymnasiumEnv
from gymnasium.utils.env_checker import data_equivalence

from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.classic import ClassicEnv, gymnasium_rules
from holecard.envs.felt import played_as
from holecard.game.actions import ACTIONS
from holecard.game.observations import UPCARD_COLUMN, distinct, observations
from holecard.game.rules import Rules
from holecard.game.situations import LEGAL, MASK, reachable
from holecard.grading.agents import Policy, QTable, key_of, policy_of
from holecard.simulation.result import Simulation
from holecard.simulation.tally import Tally
from holecard.strategy.table import SHAPE, Strategy
from holecard.support.compiled import Array
from holecard.support.errors import InputError, brief
from holecard.support.threads import Progress

QUESTIONS = 20_000  # Enough to catch an agent that explores once in a thousand choices.
_BYSTANDERS = {
    *("OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "Monitor", "ActionMasker"),
    *("RecordVideo", "RenderCollection", "HumanRendering"),
}


def _inexact(reason: str) -> InputError:
    return InputError(f"This cannot be scored exactly: {reason}. Use holecard.simulate instead.")


def rules_of(env: gym.Env[Any, Any]) -> Rules:
    base = env.unwrapped
    if type(base) is GymnasiumEnv:
        return gymnasium_rules(base.natural, base.sab)
    if type(base) in (BlackjackEnv, ClassicEnv):
        return base.rules  # type: ignore[attr-defined]
    raise _inexact(f"{type(base).__name__} is not Blackjack-v0, Classic-v0 or Blackjack-v1")


def _observation_wrappers(env: Any) -> list[Any]:
    """Innermost first. Any wrapper that could change the game is refused."""
    found = []
    while isinstance(env, gym.Wrapper):
        kind, plain = type(env), gym.ObservationWrapper
        if isinstance(env, plain) and (kind.step, kind.reset) == (plain.step, plain.reset):
            found.append(env)
        elif kind is gym.wrappers.TimeLimit and env._max_episode_steps >= 100:  # type: ignore[attr-defined]
            pass  # No round is that long.
        elif kind.__name__ not in _BYSTANDERS:
            raise _inexact(f"the wrapper {kind.__name__} is not a stateless observation wrapper")
        env = env.env
    return found[::-1]


def _wrap(wrappers: list[Any], observation: Any) -> Any:
    observation = copy.copy(observation)
    for wrapper in wrappers:
        observation = wrapper.observation(observation)
    return observation


def _mask(base: Any) -> Array:
    return base.action_masks() if hasattr(base, "action_masks") else np.ones(2, np.int8)


def _check_in_play(base: Any, agrees: Callable[[Any, Array], bool]) -> None:
    """Catch whatever reads the environment instead of the observation. `base` is put back."""
    saved, rng = dict(vars(base)), np.random.default_rng(0)
    try:
        base.render_mode, over = None, False
        observation, _ = base.reset(seed=0)
        for _ in range(300):
            if not agrees(observation, _mask(base)):
                raise _inexact("the agent or a wrapper looks at more than the observation")
            observation, _, over, *_ = base.step(rng.choice(np.flatnonzero(_mask(base))))
            if over:
                observation, _ = base.reset()
    finally:
        vars(base).clear()
        vars(base).update(saved)


def _answers(policy: Policy, env: Any, raw: list[Any], masks: Array, steady: bool) -> Array:
    wrappers = _observation_wrappers(env)
    # Copies, so that finding a wrapper to have state does not change that state.
    copies = [copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env}) for wrapper in wrappers]
    try:
        seen = [copy.deepcopy(_wrap(copies, observation)) for observation in raw]
        again = [copy.deepcopy(_wrap(copies, observation)) for observation in raw[::-1]]
    except Exception as error:
        raise _inexact(f"a wrapper failed on an observation by itself ({error!r})") from error
    if not all(data_equivalence(a, b, exact=True) for a, b in zip(seen, again[::-1], strict=True)):
        raise _inexact("an observation wrapper has state, so the same hand does not look the same")

    answers = np.array([policy(copy.copy(s), mask) for s, mask in zip(seen, masks, strict=True)])
    order = np.random.default_rng(0).permutation(0 if steady else max(QUESTIONS, len(raw)))
    for asked in order % len(raw):
        if np.abs(policy(copy.copy(seen[asked]), masks[asked]) - answers[asked]).max() > 1e-6:
            raise _inexact(
                f"the agent's answer to {brief(seen[asked])} varies when it is asked again "
                "(turn exploration off, or return probabilities)"
            )

    known = dict(zip(map(key_of, raw), answers, strict=True))

    def agrees(observation: Any, mask: Array) -> bool:
        answer = known.get(key_of(observation))
        return answer is None or np.allclose(
            answer, policy(_wrap(wrappers, observation), mask), atol=1e-6
        )

    _check_in_play(env.unwrapped, agrees)
    return answers


def strategy_of(agent: Any, env: gym.Env[Any, Any]) -> Strategy:
    """What the environment really does with the agent's answer to every decision."""
    base, met, policy = env.unwrapped, reachable(rules_of(env)), policy_of(agent)
    situation = np.nonzero(met)[0]
    ours = isinstance(base, BlackjackEnv)
    rows = observations(getattr(base, "observe", "total"))[met].astype(np.int64)
    if not ours:
        rows = rows[:, [0, UPCARD_COLUMN, 1]]
    first, which = distinct(rows)
    raw = list(rows[first]) if ours else [tuple(row) for row in rows[first].tolist()]
    masks = MASK[situation[first], : 5 if ours else 2].astype(np.int8)
    answers = _answers(policy, env, raw, masks, steady=not callable(agent))
    if isinstance(policy, QTable):
        policy.check_used()
    if getattr(base, "strict", False) and (answers * (1 - masks)).any():
        wrong, action = np.argwhere(answers * (1 - masks))[0]
        raise InputError(
            f"The agent would {ACTIONS[action]} on {brief(raw[wrong])}, where a strict "
            "environment raises. Score it on one with strict=False."
        )
    weights = np.zeros(SHAPE)
    for action in range(answers.shape[1]):
        played = np.array([played_as(action, legal) for legal in range(32)])[LEGAL[situation]]
        weights[*np.nonzero(met), played] += answers[which, action]
    return Strategy.weighted(weights)


def play_out(
    agent: Any, env: gym.Env[Any, Any], episodes: int, seed: int, progress: Progress
) -> Simulation:
    """The ordinary Gymnasium loop, for any agent and any wrappers."""
    policy, rng, sums = policy_of(agent), np.random.default_rng([seed, 1]), np.zeros(3)
    start = time.perf_counter()
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else seed)
        winnings, over = 0.0, False
        while not over:
            chances = np.cumsum(policy(observation, _mask(env.unwrapped)))
            action = int(np.searchsorted(chances, rng.random() * chances[-1], "right"))
            observation, reward, terminated, truncated, _ = env.step(action)
            winnings, over = winnings + float(reward), terminated or truncated
        sums += 1, winnings, winnings**2
        progress(episode + 1, episodes)
    if isinstance(policy, QTable):
        policy.check_used()
    return Simulation.of(Tally(*sums), time.perf_counter() - start)
