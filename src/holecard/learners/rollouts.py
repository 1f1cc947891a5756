"""Experience from the vector environment, with each choice tied to what followed on its hand."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from holecard.envs.vector import BlackjackVectorEnv
from holecard.game.actions import SPLIT
from holecard.game.observations import SPLIT_COLUMN
from holecard.game.rules import MAX_HANDS
from holecard.game.table import MAX_CARDS
from holecard.learners.base import Learner
from holecard.learners.mlp import UPDATES
from holecard.simulation.tally import Tally
from holecard.support.compiled import Array, kernel

TABLES = 4096
NONE = -1  # No state: a hand that made no further choice, or a round that had none.

CHOICE = np.dtype(
    [
        ("state", "i4"),
        ("action", "i4"),
        ("chance", "f4"),  # Of that action, under the policy that chose it.
        ("reward", "f4"),  # Of the hands that this choice finished.
        ("following", "i4", 2),  # The next state on this hand and, after a split, on the other.
        ("outcome", "f4"),  # The return: all that this hand and those split from it won.
        ("hand", "i4"),
    ]
)


class _Ledger(NamedTuple):
    open: Array  # [table, nth]: the choices of rounds still in play
    length: Array  # [table]
    closed: Array
    later: Array  # [hand]: working space
    returns: Array


@kernel
def _close(ledger: _Ledger, table: int, hand_rewards: Array, discount: float, filled: int) -> int:
    choices, held = ledger.open[table], 1
    for nth in range(ledger.length[table]):
        held += choices[nth].action == SPLIT
    for hand in range(MAX_HANDS):
        ledger.later[hand], ledger.returns[hand] = NONE, hand_rewards[hand]
    for nth in range(ledger.length[table] - 1, -1, -1):
        choice, splits = choices[nth], choices[nth].action == SPLIT
        held -= splits  # The latest split opened the last hand.
        choice.reward = choice.outcome = 0.0
        choice.following[1] = NONE
        for side in range(1 + splits):
            hand = held if side else choice.hand
            choice.following[side] = ledger.later[hand]
            choice.reward += hand_rewards[hand] * (ledger.later[hand] == NONE)
            choice.outcome += ledger.returns[hand]
        ledger.later[choice.hand] = choice.state
        ledger.returns[choice.hand] = discount * choice.outcome
        ledger.closed[filled + nth] = choice
    return int(filled + ledger.length[table])


@kernel
def _enter(
    ledger: _Ledger, made: Array, ended: Array, hand_rewards: Array, discount: float, filled: int
) -> int:
    for table in range(len(made)):
        if made[table].state != NONE:
            ledger.open[table, ledger.length[table]] = made[table]
            ledger.length[table] += 1
        if ended[table]:
            filled = _close(ledger, table, hand_rewards[table], discount, filled)
            ledger.length[table] = 0
    return filled


class BatchLearner(Learner):
    """Plays thousands of tables at once, and improves after each batch of choices.

    A network sees the observation one-hot, column by column.
    """

    default_rounds = 60_000_000
    takes = (*Learner.takes, "hidden")

    @abstractmethod
    def build(self) -> None: ...

    @abstractmethod
    def behaviour(self) -> Array:
        """[state, action]: the chances with which to play the next batch."""

    @abstractmethod
    def improve(self, choices: Array) -> None: ...

    @property
    def progress(self) -> float:
        return min(self.played / self.budget, 1.0)

    def start(self) -> None:
        rows = self.states.rows.astype(np.int64)
        sizes = rows.max(axis=0) + 1
        self.features = np.hstack(
            [np.eye(size, dtype="f4")[c] for size, c in zip(sizes, rows.T, strict=True)]
        )
        self._radix = np.insert(np.cumprod([1, *sizes[:-1] + 2]), len(sizes) + SPLIT_COLUMN + 1, 0)
        keys = rows @ self._radix[self._radix > 0]
        self._by_key, self._keys = np.argsort(keys), np.sort(keys)

        tables = int(np.clip(self.budget // 1000, 16, TABLES))  # Short runs need many batches too.
        self.batch = UPDATES * (tables // 4)
        self.env = BlackjackVectorEnv(
            tables, self.rules, self.observe, False, AutoresetMode.SAME_STEP
        )
        self.rng, self.played, self._unreported = np.random.default_rng(self.seed), 0, np.zeros(0)
        self._observation, self._info = self.env.reset(seed=int(self.rng.integers(2**62)))
        longest = MAX_HANDS * MAX_CARDS
        self._ledger = _Ledger(
            np.zeros((tables, longest), CHOICE),
            np.zeros(tables, np.int64),
            np.zeros(self.batch + tables * longest, CHOICE),
            np.zeros(MAX_HANDS, np.int64),
            np.zeros(MAX_HANDS),
        )
        self.build()

    def _collect(self) -> tuple[Array, Array]:
        """A batch of choices, and the rewards of the rounds that ended meanwhile."""
        policy, filled, rewards = self.behaviour().astype(float), 0, []
        policy /= policy.sum(axis=1, keepdims=True)
        later = np.cumsum(policy[:, :0:-1], axis=1).T.copy()  # As in `chance.sample`.
        made = np.zeros(self.env.num_envs, CHOICE)
        while filled < self.batch:
            keys = self._observation @ self._radix
            place = np.searchsorted(self._keys, keys) % len(self._keys)
            state, chooses = self._by_key[place], self._keys[place] == keys
            action = (self.rng.random(len(state)) < later[:, state]).sum(axis=0) * chooses
            made["state"], made["action"] = np.where(chooses, state, NONE), action
            made["chance"], made["hand"] = policy[state, action], self._info["hand"]
            self._observation, reward, ended, _, self._info = self.env.step(action)
            filled = _enter(
                self._ledger, made, ended, self._info["hand_rewards"], self.discount, filled
            )
            rewards.append(reward[ended])
        return self._ledger.closed[:filled], np.concatenate(rewards)

    def learn(self, rounds: int) -> Tally:
        """Whole batches are played, so a learner runs ahead of the count by less than one."""
        while len(self._unreported) < rounds or not self.played:
            choices, rewards = self._collect()
            np.add.at(self.visits, (choices["state"], choices["action"]), 1)
            self.improve(choices)
            self.played += len(rewards)
            self._unreported = np.append(self._unreported, rewards)
        rewards, self._unreported = np.split(self._unreported, [rounds])
        return Tally(rounds, rewards.sum(), np.square(rewards).sum())
