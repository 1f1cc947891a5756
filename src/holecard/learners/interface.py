"""What every learner is: something that chooses actions and learns from what followed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from holecard._util.compiled import Array, kernel
from holecard._util.validation import Integer, Real
from holecard.game.count import COUNTS
from holecard.game.house import House
from holecard.learners.states import NONE, HandStates, States
from holecard.simulation.result import add_reward

SHOE_SCALE = np.float32(0.25)  # Brings counts near the size of the other features.


@dataclass
class Seen:
    """A choice to make or, for a `BatchLearner`, many: then each field has a row for each."""

    states: States = field(repr=False)
    state: Any
    shoe: Array  # The count, or each card's excess in a deck of unseen ones, or nothing.
    first: bool = field(default=False, kw_only=True)  # Whether it is a round's first play.

    @property
    def legal(self) -> Array:
        """True for each action that may be taken."""
        return self.states.legal.take(self.state, axis=0)

    @property
    def observation(self) -> Array:
        """Small whole numbers, named by `states.columns`."""
        return self.states.rows[self.state]

    @property
    def features(self) -> Array:
        """A network's input: the hand, the upcard and what is legal, one-hot, then the shoe."""
        one_hot = self.states.one_hot.take(self.state // self.states.per_look, axis=0)
        if not self.states.watched:
            return one_hot
        return np.concatenate([one_hot, SHOE_SCALE * self.shoe], axis=-1)

    def best(self, values: Any) -> Any:
        """The legal action of highest value. Ties go to the first, so to standing."""
        return np.where(self.legal, values, -np.inf).argmax(axis=-1)


def every_state(states: States) -> Seen:
    """Each state once. A player who tracks the shoe sees a fresh one."""
    state = np.arange(len(states))
    shoe = np.zeros((len(states), states.watched), np.float32)
    if states.per_look > 1:
        shoe[:, 0] = COUNTS[state % states.per_look]
    return Seen(states, state, shoe)


class Cards(NamedTuple):
    """What lay on the table, for a learner that knows the rules. Hands are given by number."""

    hand: Any  # By step: the hand that chose.
    round: Any  # By step: its round, which is its row in the fields below.
    dealt: Any  # The player's first two cards.
    hands: Any  # Its four hands at the end, with 0 for those that it did not open.
    upcard: Any
    dealer: Any  # The dealer's hand at the end, with the hole card.
    played_out: Any  # Whether a hand waited for the dealer, who then drew to the end.
    before_deal: Any  # The count or the shoe as it was then, like `Seen.shoe`.


@dataclass
class Step(Seen):
    """A choice that was made. Each split hand is credited with its own result."""

    action: int
    reward: float  # What the hands won that made no further choice.
    outcome: float  # The return: all that this hand and those split from it won.
    following: "tuple[Step, ...]"  # The next choice on this hand; after a split, on each.
    cards: Cards | None


@kernel
def _add_onward(following: Array, discount: float, returns: Array) -> None:
    for step in range(len(following) - 1, -1, -1):
        returns[step] += discount * (returns[following[step, 0]] + returns[following[step, 1]])


@kernel
def tally_returns(steps: tuple[Array, Array, Array], sums: Array) -> None:
    """To `sums[state, action]`, add the three fields of a `Tally`."""
    states, actions, returns = steps
    for step in range(len(states)):
        add_reward(sums[states[step]], actions[step], returns[step])


@dataclass
class Steps(Seen):
    """The choices of many whole rounds, with the fields of `Step` as arrays."""

    action: Array
    reward: Array
    following: Array  # [step, 2]: later steps by their row, or -1 for none
    cards: Cards | None

    def __len__(self) -> int:
        return len(self.action)

    def onward(self, worth: Array) -> Array:
        """Given what each step is worth: for each, the sum over those that follow it."""
        return np.append(worth, 0)[self.following].sum(axis=1)

    def returns(self, discount: float = 1.0) -> Array:
        returns = np.append(self.reward, 0.0)  # No step, -1, is worth the 0 at the end.
        _add_onward(self.following, float(discount), returns)
        return returns[:-1]

    @property
    def outcome(self) -> Array:
        return self.returns()

    def last_first(self) -> list[Step]:
        """One `Step` for each, so that every step comes after those that followed it."""
        made: dict[int, Step] = {}
        rows = zip(*(a.tolist() for a in (self.state, self.action, self.reward)), strict=True)
        for row, (state, action, reward) in reversed(list(enumerate(rows))):
            following = tuple(made[nth] for nth in self.following[row].tolist() if nth != NONE)
            outcome = reward + sum(step.outcome for step in following)
            made[row] = Step(
                self.states,
                state,
                self.shoe[row],
                action,
                reward,
                outcome,
                following,
                self._at(row),
            )
        return list(made.values())

    def _at(self, row: int) -> Cards | None:
        if self.cards is None:
            return None
        hand, round, *by_round = self.cards
        return Cards(int(hand[row]), int(round[row]), *(a[round[row]].tolist() for a in by_round))


StepSize = Annotated[Real, Field(gt=0, le=1)]
Hidden = Annotated[Integer, Field(ge=0, le=1024)]


class Game(NamedTuple):
    """How hands add up and are paid. It holds nothing about the deck."""

    after: Array  # [hand, card]: the hand after taking that card. Hand 0 is empty.
    cards: Array  # [hand, card - 1]: how many of that card it holds
    total: Array  # [hand]
    house: House  # What is legal, when the dealer draws, and what each hand is paid.
    states: HandStates


class Learner(ABC):
    """Subclass this, and pass the class to `holecard.train` or `holecard.compare`.

    Annotated class attributes, such as `c: float = 1.0`, are its settings. holecard deals, one
    round at a time: it calls `act` at each choice and, when the round is over, `learn` with each
    choice that was made, the last first. docs/learners.md has the whole interface.
    """

    knows_rules: ClassVar[bool] = False  # If so, it gets `self.game` and each step's `cards`.
    observes: ClassVar[tuple[str, ...]] = ("total", "composition", "count")  # It may add "shoe".
    stochastic: ClassVar[bool] = False  # If so, it is scored on the softmax of its `values`.
    default_rounds: ClassVar[int] = 100_000

    if TYPE_CHECKING:  # Set before `start`.
        states: States
        seed: int
        rng: np.random.Generator
        budget: int  # Rounds in all.
        played: int  # Rounds so far.
        game: Game

    def start(self) -> None:  # noqa: B027
        """Set up, knowing nothing."""

    def falling(self, start: float, end: float) -> float:
        """A schedule: it goes from `start` to `end` in a straight line over the budget."""
        return start + (end - start) * self.played / self.budget

    @abstractmethod
    def act(self, seen: Seen) -> Any:
        """A legal action: 0 stand, 1 hit, 2 double, 3 surrender, 4 split."""

    @abstractmethod
    def learn(self, step: Any) -> None:
        """Learn from a `Step`."""

    @abstractmethod
    def values(self, seen: Seen) -> Any:
        """A value or preference for each of the five actions. The best legal one is scored."""

    def mean_squares(self, seen: Seen) -> Any:
        """Of each action's return, if it is known: a counter's big bets then shun risky plays."""
        return np.zeros(seen.legal.shape)

    def before_deal(self, shoes: Array) -> tuple[Array, Array]:
        """Optional, for a counter: a round's edge and mean square at each row of `shoes`, which
        are like `seen.shoe`. Its bets then go by these, and no rounds are kept back to set them.
        """
        raise NotImplementedError

    def resampled(self) -> "Learner":
        """Optional, for a counter: itself as other rounds might have left it, drawn anew at each
        call. How far these differ is its uncertainty, which real returns must otherwise tell.
        """
        raise NotImplementedError

    @classmethod
    def offers(cls, method: str) -> bool:
        """Whether it defines this optional method."""
        return getattr(cls, method) is not getattr(Learner, method)


class BatchLearner(Learner):
    """Plays many rounds side by side, so that NumPy or PyTorch does the work.

    `act` and `values` get a `Seen` with a row for each choice, and answer with a row for each.
    `learn` gets the `Steps` of all those rounds at once.
    """

    default_rounds = 1_000_000

    def batch_size(self) -> int:
        """The most rounds to play before the next `learn`. By default a small share of the past."""
        return 16 + self.played // 32
