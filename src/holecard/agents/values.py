"""`holecard.values`: exact state and action values, keyed the way the user keys them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.validation import Proportion, check
from holecard.agents.adapters import Translator, observation_key
from holecard.agents.environments import (
    Game,
    RulesOrEnv,
    default_env,
    game_of,
    is_env,
    notes_on,
    rules_or_env,
)
from holecard.agents.scoring import PlayerLike, read_layout, score
from holecard.agents.state_space import StateSpace
from holecard.exact.evaluation import Evaluation, evaluate
from holecard.exact.solution import solution_of
from holecard.exact.values import (
    State,
    Values,
    optimal_evaluation,
    states_of,
    values_by_key,
    values_of,
)
from holecard.game.rules import Rules
from holecard.game.situations import reachable
from holecard.readers.layout import Layout
from holecard.strategy.strategy import Strategy


@dataclass(frozen=True)
class Target:
    """A policy, a game and a discount, which together decide the exact V and Q.

    Attributes:
        rules: The game.
        strategy: The policy, or None for the play that is best under the discount.
        discount: The factor by which a reward shrinks for each action before the one that earns it.
    """

    rules: Rules
    strategy: Strategy | None
    discount: float

    @classmethod
    def of(
        cls, game: Game, agent: PlayerLike | None, discount: float, layout: Layout | None
    ) -> Self:
        """Make a `Target` from the arguments of `holecard.values`.

        An `agent` of None stands for best play.
        """
        discount = check("discount", discount, Proportion)
        if agent is None:
            return cls(game_of(game), None, discount)
        scored = score(agent, game, layout=layout)
        return cls(scored.rules, scored.strategy, discount)

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for the user on how the discount applies, if there is one."""
        note = (
            f"The discount is {self.discount:g}. A reward counts in full for the action that earns "
            "it, and is discounted once for each earlier action."
        )
        return (note,) if self.discount < 1 else ()

    @cached_property
    def _evaluation(self) -> Evaluation:
        if self.strategy is None:
            return optimal_evaluation(self.rules, self.discount)
        return evaluate(solution_of(self.rules), self.strategy, self.discount)

    def pooled(self, state_of: Array, count: int) -> Evaluation:
        """Return the exact V and Q of `count` states, and how often per round each is visited.

        `state_of` has the number of each decision's state by [situation, upcard - 1], or -1.
        """
        if self.strategy is None:
            return self._evaluation.pooled_best(state_of, count)
        return self._evaluation.pooled(state_of, count)


def values(
    rules: RulesOrEnv = None,
    agent: PlayerLike | None = None,
    discount: float = 1,
    *,
    layout: Layout | None = None,
) -> Values:
    """Compute V and Q exactly, for optimal play or for an agent's own policy.

    Args:
        rules: An environment, whose observations become the keys, or rules, whose keys are `State`
            tuples that tell every different decision apart. A home-made environment is first
            checked as by `holecard.check`, and the values are exact for the rules found.
        agent: Anything that `holecard.score` takes. Default: optimal play, which gives V* and Q*.
        discount: From 0 to 1. As in a Gymnasium loop, a reward counts in full for the action that
            earns it, and is multiplied by this for each earlier action. Without `agent`, play is
            the best for this discount. Each hand of a split is paid when its own play ends.
        layout: The user's format for states and actions. It applies to `agent`, and to the keys,
            actions and reward unit of the result. States below its `first_total` are left out.

    Returns:
        `v[state]` and `q[state][action]` for every state with a choice, in initial bets.

    Raises:
        InputError: The game's states cannot be listed, or the agent cannot be scored exactly.

    Example:
        >>> import gymnasium as gym, holecard
        >>> v, q = holecard.values(gym.make("Blackjack-v1"), lambda state: state[0] < 20)
        >>> round(v[13, 2, 1], 6)
        -0.277204
        >>> round(holecard.values(gym.make("Blackjack-v1"), discount=0.9).v[12, 10, 0], 4)
        -0.409
    """
    if hasattr(agent, "reset") and is_env(agent) and not is_env(rules):
        raise InputError("The environment comes first here: holecard.values(env, agent).")
    layout = read_layout(layout)
    game = rules_or_env(rules, layout=layout)
    target = Target.of(game, agent, discount, layout)
    notes = (*notes_on(game), *target.notes)
    if not (layout or isinstance(game, gym.Env)):  # The keys are `State` tuples.
        if agent is None and target.discount == 1:
            return values_of(solution_of(target.rules))
        state_of, keys = group_by_state(target.rules)
        exact = target.pooled(state_of, len(keys))
        return replace(values_by_key(keys, exact.v, exact.q), notes=notes)

    env = game if isinstance(game, gym.Env) else default_env(target.rules, layout)
    states, translator = StateSpace(env), Translator(env, layout or Layout())
    own_keys = [observation_key(translator(*state)[0]) for state in states]
    state_of, keys = regroup(states.state_of, own_keys)
    exact, used = target.pooled(state_of, len(keys)), translator.layout
    actions = {own: name.partition("/")[0] for own, name in used.action_names.items()}
    # Observations that differ only in a part such as a count get the values of the same state.
    rows: dict[Hashable, int] = {key: row for row, key in enumerate(keys)}
    for state, observation in states.variants:
        key = observation_key(translator(observation, states.masks[state])[0])
        if key is not None:
            rows.setdefault(key, rows[own_keys[state]])
    if len(rows) > len(keys):
        notes += (
            "The keys are the observations that came up in the check. Those with the same total, "
            "upcard and legal actions have the same values, whatever else they show.",
        )
    unit, order = used.unit or 1, [*rows.values()]
    return replace(
        values_by_key(rows, unit * exact.v[order], unit * exact.q[order], actions),
        layout=used,
        notes=notes,
    )


def regroup(state_of: Array, keys: Iterable[Hashable]) -> tuple[Array, list[Any]]:
    """Merge the states that a user's table holds under one key.

    Args:
        state_of: The number of each decision's state, by [situation, upcard - 1], or -1.
        keys: The key of each state, or None to leave the state out.

    Returns:
        The number of each decision's key, or -1, and the distinct keys.
    """
    numbers: dict[Hashable, int] = {}
    merged = [-1 if key is None else numbers.setdefault(key, len(numbers)) for key in keys]
    return np.array([*merged, -1])[state_of], [*numbers]


def group_by_state(rules: Rules) -> tuple[Array, list[State]]:
    """Return the number of each decision's `State`, by [situation, upcard - 1], and the states."""
    occurs = reachable(rules)
    decisions = np.where(occurs, occurs.cumsum().reshape(occurs.shape) - 1, -1)
    return regroup(decisions, states_of(rules, occurs))
