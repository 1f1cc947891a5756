"""A PettingZoo table: several players, one shoe."""

from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from holecard._util.compiled import Array
from holecard._util.validation import Seed, check, checked
from holecard.envs.base import reset_needed
from holecard.envs.blackjack import illegal
from holecard.envs.felt import Felt, Glance, read_action
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.hands import hand_of
from holecard.game.house import house_of
from holecard.game.rules import MAX_HANDS, RulesLike, Seats, read_rules
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import MAX_CARDS


class TableEnv(AECEnv):  # type: ignore[misc]
    """One round an episode. `player_0` acts first; each player wins or loses against the dealer.

    Actions and rewards are those of `Blackjack-v0`. `observation` is that environment's, followed
    by ten card counts (aces to tens) for every seat, the player's own first. `action_mask` is all
    zeros while it is another's turn. A seat with no choice takes no step, unless no seat has one.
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
        self._felt: Felt | None = None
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
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """A seed brings a fresh shoe. The option `cards` stacks the deal."""
        if seed is not None or self._felt is None:
            self._generator = np.random.default_rng(check("seed", seed, Seed | None))
            self._felt = Felt.fresh(self.rules, self._generator, len(self.possible_agents))
        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if options and "cards" in options:
            glance = self._felt.start({"cards": options["cards"]}, self._generator)
        else:
            glance = self._felt.begin(dealt=False)
        self._show(glance, over=False)

    def step(self, action: int | None) -> None:
        if self._felt is None or not self.agents:
            raise reset_needed()
        if self._turn is None:
            self._was_dead_step(action)
            return
        action = read_action(action, len(ACTIONS))
        flagged = not self._legal >> action & 1
        if flagged and self.strict:
            raise illegal(action, self._legal)
        self.infos[self.agent_selection] = {"illegal": flagged}
        glance = self._felt.step(action)
        if glance.over:
            for seat, agent in enumerate(self.agents):
                self.infos[agent] = self.infos[agent] | self._felt.outcome(seat)
                self.rewards[agent] = sum(self.infos[agent]["hand_rewards"])
                self.terminations[agent] = True
            self._accumulate_rewards()
        self._show(glance, glance.over)

    def observe(self, agent: str) -> dict[str, Array]:
        if (felt := self._felt) is None:
            raise reset_needed()
        seat, seats = self.possible_agents.index(agent), len(self.possible_agents)
        spots = felt.spots(seat)
        spot, legal = (self._turn, self._legal) if self._turn in spots else (spots[-1], 0)
        own, upcard = felt.cards(spot or 0), felt.dealer()[0]
        row = self._layout.rows(hand_of(own), upcard, len(spots) > 1, MASKS[legal])
        if "cards" in self._layout.names:  # A bust hand does not tell them.
            row[-1] = min(len(own), house_of(self.rules).relevant_cards)
        seen = [row]
        for other in range(seat, seat + seats):
            cards = [card for spot in felt.spots(other % seats) for card in felt.cards(spot)]
            seen.append(np.bincount(cards, minlength=11)[1:])
        return {"observation": np.concatenate(seen), "action_mask": MASKS[legal].copy()}

    def render(self) -> str | Array | None:
        return render(self.render_mode, self._felt, self._turn)

    def close(self) -> None:
        """There is no window to close."""

    def _show(self, glance: Glance, over: bool) -> None:
        self._turn = None if over else glance.turn
        self._legal = glance.legal
        self.agent_selection = self.agents[(self._turn or 0) // MAX_HANDS]
        if self.render_mode == "human":
            self.render()
