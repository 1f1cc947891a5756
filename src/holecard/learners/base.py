"""What every learner is: something that chooses actions and learns from what followed."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from holecard._util.checks import Real, Whole
from holecard._util.compiled import Array
from holecard.game.tabulated import House
from holecard.learners.states import HandStates, States
from holecard.learners.steps import Seen

StepSize = Annotated[Real, Field(gt=0, le=1)]
Hidden = Annotated[Whole, Field(ge=0, le=1024)]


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
