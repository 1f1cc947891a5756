"""The PettingZoo environment, in which several players share one shoe."""

from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from holecard._util.compiled import Array
from holecard._util.validation import Seed, check, checked
from holecard.envs.base import illegal_action, reset_needed
from holecard.envs.handle import RoundState, TableHandle, read_action
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.hands import hand_of
from holecard.game.house import house_of
from holecard.game.rules import MAX_HANDS, RulesLike, Seats, read_rules
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import MAX_CARDS


class TableEnv(AECEnv):  # type: ignore[misc]
    """A PettingZoo environment in which several players share a shoe, each against the dealer.

    An episode is one round, and `player_0` acts first. The actions are 0 stand, 1 hit, 2 double, 3
    surrender and 4 split. A player's reward is its winnings in initial bets, when the round ends.

    An observation is a dict. Its `observation` describes the player's hand and the upcard as
    `Blackjack-v0` does, followed by how many aces, twos and so on to tens each seat holds, the
    player's own seat first. Its `action_mask` is all zeros during another player's turn. A seat
    with no decision takes no step, unless no seat has one.

    Args:
        seats: The number of players, from 1 to 7.
        rules: A `Rules`, a preset's name, a dict or a rules file.
        observe: Whether a hand is observed by its "total" or its "composition".
        strict: Whether an illegal action raises instead of being played as a hit or a stand.
        render_mode: "ansi", "human", "rgb_array" or None.
    """

    metadata = METADATA | {"name": "holecard_table_v0", "is_parallelizable": False}

    @checked
    def __init__(
        self,
        seats: Seats = 2,
        rules: RulesLike = None,
        observe: Observe = "total",
        strict: bool = False,
        render_mode: RenderMode = None,
    ) -> None:
        super().__init__()
        self.rules = read_rules(rules)
        self.strict, self.render_mode = strict, render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(seats)]
        self.agents: list[str] = []
        self._layout = observation_layout(self.rules, observe)
        self._handle: TableHandle | None = None
        self._turn: int | None = None
        high = np.append(self._layout.sizes - 1, [MAX_HANDS * MAX_CARDS] * 10 * seats)
        self.action_spaces = {a: gym.spaces.Discrete(len(ACTIONS)) for a in self.possible_agents}
        self.observation_spaces = {
            agent: gym.spaces.Dict(
                observation=gym.spaces.Box(0, high, dtype=np.int64),
                action_mask=gym.spaces.Box(0, 1, (len(ACTIONS),), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> gym.spaces.Dict:
        """Return a player's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        """Return a player's action space."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a new round to every player.

        A seed starts a fresh shoe, and without one the current shoe continues. `options={"cards":
        ...}` puts the given cards on top of the shoe, to be dealt first.
        """
        if seed is not None or self._handle is None:
            self._generator = np.random.default_rng(check("seed", seed, Seed | None))
            self._handle = TableHandle.fresh(self.rules, self._generator, len(self.possible_agents))
        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if options and "cards" in options:
            state = self._handle.start({"cards": options["cards"]}, self._generator)
        else:
            state = self._handle.begin(dealt=False)
        self._select_agent(state, over=False)  # Even a round that the deal decided takes a step.

    def step(self, action: int | None) -> None:
        """Play an action for the player whose turn it is, `agent_selection`.

        Once the round is over, PettingZoo expects one more step from each player, with None.
        """
        if self._handle is None or not self.agents:
            raise reset_needed()
        if self._turn is None:
            self._was_dead_step(action)
            return
        action = read_action(action, len(ACTIONS))
        illegal = not self._legal >> action & 1
        if illegal and self.strict:
            raise illegal_action(action, MASKS[self._legal])
        self.infos[self.agent_selection] = {"illegal": illegal}
        state = self._handle.step(action)
        if state.over:
            for seat, agent in enumerate(self.agents):
                self.infos[agent] = dict(self.infos[agent])  # The user may hold the old one.
                self.rewards[agent] = self._handle.add_outcome(self.infos[agent], seat)
                self.terminations[agent] = True
            self._accumulate_rewards()
        self._select_agent(state, state.over)

    def observe(self, agent: str) -> dict[str, Array]:
        """Return a player's observation and action mask."""
        if (handle := self._handle) is None:
            raise reset_needed()
        seat, seats = self.possible_agents.index(agent), len(self.possible_agents)
        spots = handle.spots(seat)
        spot, legal = (self._turn, self._legal) if self._turn in spots else (spots[-1], 0)
        hand, upcard = handle.cards(spot or 0), handle.dealer()[0]
        row = self._layout.rows(hand_of(hand), upcard, len(spots) > 1, MASKS[legal])
        if "cards" in self._layout.names:  # A bust hand's number does not record its size.
            row[-1] = min(len(hand), house_of(self.rules).relevant_cards)
        parts = [row]
        for other in range(seat, seat + seats):
            cards = [card for spot in handle.spots(other % seats) for card in handle.cards(spot)]
            parts.append(np.bincount(cards, minlength=11)[1:])
        return {"observation": np.concatenate(parts), "action_mask": MASKS[legal].copy()}

    def render(self) -> str | Array | None:
        """Return the table as text or as an RGB array, or print it, as `render_mode` says."""
        return render(self.render_mode, self._handle, self._turn)

    def close(self) -> None:
        """Do nothing, since there is no window to close."""

    def _select_agent(self, state: RoundState, over: bool) -> None:
        self._turn = None if over else state.turn
        self._legal = state.legal
        self.agent_selection = self.agents[(self._turn or 0) // MAX_HANDS]
        if self.render_mode == "human":
            self.render()
