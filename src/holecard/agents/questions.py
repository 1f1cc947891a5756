"""An agent turned into a strategy, by asking it about every decision of its environment."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Agent, Inexact
from holecard.agents.environments import (
    Env,
    decision_in,
    has_own_mask,
    mask_of,
    observation_wrappers,
    pose,
    rules_of,
)
from holecard.agents.estimates import Estimates, estimates_of
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.handle import played_as
from holecard.exact.lattice import FIRST, graph_of
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.hands import CARDS
from holecard.game.rules import Rules
from holecard.game.situations import (
    EACH_UPCARD,
    HAND,
    LEGAL,
    MASK,
    observation_layout,
    observations,
    reachable,
    unique_rows,
)
from holecard.readers.audit import State, kinds_of
from holecard.readers.qtables import key_of
from holecard.strategy.strategy import Strategy

_TOLERANCE = 1e-6  # Between two answers that count as the same.
_TRIAL_STEPS = 500
_CLASSIC_COLUMNS = "total", "upcard", "soft", "cards"


def wrapped(wrappers: list[Any], observation: Any) -> Any:
    observation = copy.copy(observation)
    for wrapper in wrappers:
        observation = wrapper.observation(observation)
    return observation


@contextmanager
def _borrowed(base: Env) -> Iterator[Any]:
    """Gives the first observation of a game of our own. The user's is put back afterwards."""
    saved = dict(vars(base))
    try:
        base.render_mode = None
        yield base.reset(seed=0)[0]
    finally:
        vars(base).clear()
        vars(base).update(saved)


def _classic_columns(rules: Rules) -> list[int]:
    names = observation_layout(rules, "total").names
    return [names.index(name) for name in _CLASSIC_COLUMNS if name in names]


def _opening_chances(rules: Rules) -> Array:
    """[situation, upcard - 1]: about how often a round begins there."""
    graph = graph_of(rules)
    shares, cards = rules.shoe / rules.shoe.sum(), CARDS[graph.hand[FIRST]]
    orders = np.count_nonzero(cards, axis=1)
    chances = np.zeros(reachable(rules).shape)
    chances[graph.situation[FIRST], EACH_UPCARD] = np.outer(
        orders * (shares**cards).prod(axis=1), shares
    )
    return chances


class Questions:
    """Everything that an environment can ask: each observation `seen`, with its mask in `masks`.

    `number[situation, upcard - 1]` is the question that a decision comes as, or -1.
    """

    def __init__(self, env: Env) -> None:
        self.env, self.base = env, env.unwrapped
        self.rules = rules_of(env)
        self.wrappers = observation_wrappers(env)
        self.met = reachable(self.rules)
        situation, up = np.nonzero(self.met)
        observe = getattr(self.base, "observe", "total")
        rows = observations(self.rules, observe)[self.met].astype(np.int64)
        masks = MASK[situation]
        if not isinstance(self.base, BlackjackEnv):
            rows, masks = rows[:, _classic_columns(self.rules)], masks[:, :2]
        if has_own_mask(env):
            masks = self._own_masks(rows, situation, up + 1)

        first, which = unique_rows(np.column_stack([rows, masks]))
        self.number = np.full(self.met.shape, -1)
        self.number[self.met] = which
        self.masks = masks[first].astype(np.int8)
        self.seen = self._through_wrappers([*map(self._raw, rows[first])])
        self._examples = [*zip(HAND[situation[first]], up[first] + 1, strict=True)]

    def _raw(self, row: Array) -> Any:
        return row if isinstance(self.base, BlackjackEnv) else tuple(row.tolist())

    def _through_wrappers(self, raw: list[Any]) -> list[Any]:
        if not self.wrappers:
            return raw
        try:
            # Copies, so that finding a wrapper to have state does not change that state.
            copies = [copy.deepcopy(one, {id(one.env): one.env}) for one in self.wrappers]
            seen = [copy.deepcopy(wrapped(copies, observation)) for observation in raw]
            again = [copy.deepcopy(wrapped(copies, observation)) for observation in raw[::-1]]
        except Exception as error:
            raise Inexact(f"a wrapper cannot be tried on one observation ({error!r})") from error
        if not data_equivalence(seen, again[::-1], exact=True):
            raise Inexact("an observation wrapper has state, so one hand does not look the same")
        return seen

    def _own_masks(self, rows: Array, situations: Array, upcards: Array) -> Array:
        self._through_wrappers([*map(self._raw, rows[:: len(rows) // 100 + 1])])  # Stateless?
        masks = []
        with _borrowed(self.base):
            for row, situation, upcard in zip(rows, situations, upcards.tolist(), strict=True):
                pose(self.base, situation, upcard)
                wrapped(self.wrappers, self._raw(row))  # A mask may go by the latest observation.
                masks.append(mask_of(self.env))
        return np.array(masks)

    def states(self) -> list[State]:
        chances = np.bincount(self.number[self.met], _opening_chances(self.rules)[self.met])
        columns = zip(self.seen, self.masks, chances, self._examples, strict=True)
        return [
            State(key_of(seen), mask, chance, kinds_of(*example))
            for seen, mask, chance, example in columns
        ]

    def _ask(self, agent: Agent, number: int) -> Array:
        answer = agent(copy.copy(self.seen[number]), self.masks[number].copy())
        if agent.memory is not None:
            raise Inexact("the model is recurrent, so its answer depends on the steps before")
        return answer

    def answers(self, agent: Agent, in_play: bool = True) -> Array:
        """[question, action]: probabilities, once they are known to depend on nothing else."""
        count = len(self.seen)
        answers = np.array([self._ask(agent, number) for number in range(count)])
        order = np.random.default_rng(0).permutation(count)
        for number in np.resize(order, agent.repeats).tolist():
            if np.abs(self._ask(agent, number) - answers[number]).max() > _TOLERANCE:
                raise Inexact(
                    f"the agent's answer to {short_repr(self.seen[number])} varies when it is asked "
                    "again (turn exploration off, or return probabilities)"
                )
        if in_play:
            self._check_in_play(agent, answers)
        return answers

    def estimates(self, agent: Agent) -> Estimates | None:
        """The agent's action values, if it has any."""
        values = np.full(self.masks.shape, np.nan)
        for number, (seen, mask) in enumerate(zip(self.seen, self.masks, strict=True)):
            if (own := agent.values(copy.copy(seen), mask.copy())) is not None:
                values[number] = own
        return estimates_of(self.number, values, self.masks > 0)

    def _check_in_play(self, agent: Agent, answers: Array) -> None:
        """Catch whatever reads the environment instead of the observation."""
        rng = np.random.default_rng(0)
        with _borrowed(self.base) as observation:
            for _ in range(_TRIAL_STEPS):
                action = 0
                if decision := decision_in(self.base):
                    situation, upcard = decision
                    number = self.number[situation, upcard - 1]
                    seen, mask = wrapped(self.wrappers, observation), mask_of(self.env)
                    if (mask != self.masks[number]).any():
                        raise Inexact("the action mask depends on more than the cards in view")
                    if np.abs(agent(seen, mask) - answers[number]).max() > _TOLERANCE:
                        raise Inexact("the agent or a wrapper looks at more than the observation")
                    action = rng.choice(np.flatnonzero(MASK[situation]))
                observation, _, over, *_ = self.base.step(action)
                if over:
                    observation, _ = self.base.reset()

    def strategy(self, agent: Agent) -> Strategy:
        return self.played(self.answers(agent))

    def played(self, answers: Array) -> Strategy:
        """What the environment really does with these answers, at every decision."""
        situation, up = np.nonzero(self.met)
        answers = answers[self.number[self.met]]
        illegal = answers * ~MASK[situation, : answers.shape[1]]
        if getattr(self.base, "strict", False) and illegal.any():
            wrong, action = np.argwhere(illegal)[0]
            seen = self.seen[self.number[situation[wrong], up[wrong]]]
            raise InputError(
                f"The agent would {ACTIONS[action]} on {short_repr(seen)}, where a strict "
                "environment raises. Score it on one with strict=False."
            )
        weights = np.zeros((*self.met.shape, len(ACTIONS)))
        for action, chances in enumerate(answers.T):
            played = np.array([played_as(action, legal) for legal in range(len(MASKS))])
            weights[situation, up, played[LEGAL[situation]]] += chances
        return Strategy.weighted(weights)
