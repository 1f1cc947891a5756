"""The learner interface: `Learner`, and the observations and transitions that it receives.

holecard runs the agent-environment loop of Sutton and Barto's section 3.1, and an episode is one
round. At each decision the learner gets a `Seen` and returns an action. When the round is over it
gets a `Step` for each decision: the transition, with its reward and its successors.

Blackjack departs from the textbook in one way. A split turns one hand into two, so a step can have
two successors, and the value of a state after it is the sum over both.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from holecard._util.compiled import Array, kernel
from holecard._util.errors import InputError
from holecard._util.validation import Integer, Real
from holecard.game.count import COUNTS
from holecard.game.house import House
from holecard.learners.policies import mask_illegal
from holecard.learners.states import NONE, HandStates, States

StepSize = Annotated[Real, Field(gt=0, le=1)]
HiddenUnits = Annotated[Integer, Field(ge=0, le=1024)]

SHOE_SCALE = np.float32(0.25)  # Scales a count to about the size of the one-hot features.


@dataclass
class Seen:
    """What a learner observes at a decision.

    A `BatchLearner` gets many decisions at once. Each attribute then has a row for each decision.

    Attributes:
        states: The state space.
        state: The number of the state, which is its row in `states.rows` and `states.legal`.
        shoe: What a card counter knows of the shoe. With `observe="count"` it holds the count. With
            `observe="shoe"` it holds each card's excess, from ace to ten: how many more there are
            per deck of unseen cards than in a fresh deck. Otherwise it is empty.
        first: Whether this is the round's first decision, not counting insurance.

    Example:
        >>> import holecard
        >>> import numpy as np
        >>> from holecard.learners.states import States
        >>> seen = holecard.Seen(States(holecard.Rules(), "total"), 0, np.zeros(0))
        >>> seen.states.columns[:3], seen.observation[:3].tolist()
        (('total', 'soft', 'upcard'), [4, 0, 1])
    """

    states: States = field(repr=False)
    state: Any
    shoe: Array
    first: bool = field(default=False, kw_only=True)

    @property
    def legal(self) -> Array:
        """Five booleans: whether it is legal to stand, hit, double, surrender and split."""
        return self.states.legal.take(self.state, axis=0)

    @property
    def observation(self) -> Array:
        """The state as small integers, such as the total and upcard, named in `states.columns`."""
        return self.states.rows[self.state]

    @property
    def features(self) -> Array:
        """The observation as input for a network: a float32 vector of length `states.features`.

        It holds a one-hot encoding of the hand, the upcard and the legal actions. For a card
        counter, the count or the shoe's composition follows, scaled down by `SHOE_SCALE`.
        """
        one_hot = self.states.one_hot.take(self.state // self.states.per_hand, axis=0)
        if not self.states.shoe_width:
            return one_hot
        return np.concatenate([one_hot, SHOE_SCALE * self.shoe], axis=-1)

    def best(self, values: Any) -> Any:
        """Choose the greedy action among the legal ones.

        Args:
            values: A value for each of the five actions. For a batch, a row for each decision.

        Returns:
            The legal action of highest value. A tie goes to the lowest number, such as 0, stand.

        Example:
            >>> import holecard
            >>> import numpy as np
            >>> from holecard.learners.states import States
            >>> seen = holecard.Seen(States(holecard.Rules(), "total"), 0, np.zeros(0))
            >>> int(seen.best([-0.5, -0.2, -0.9, -0.5, 9]))  # Hard 4 that may not be split.
            1
        """
        return mask_illegal(values, self.legal).argmax(axis=-1)


def every_state(states: States) -> Seen:
    """Return a batch of observations with a row for each state, to query a whole policy.

    If states include the card count, each row carries its state's count. If the learner observes
    the composition of the shoe, every row shows a fresh shoe.
    """
    state = np.arange(len(states))
    shoe = np.zeros((len(states), states.shoe_width), np.float32)
    if states.per_hand > 1:
        shoe[:, 0] = COUNTS[state % states.per_hand]
    return Seen(states, state, shoe)


class Game(NamedTuple):
    """The rules of the game as look-up tables, given to a learner that sets `knows_rules`.

    They say how hands add up and are paid, but not how likely any card is, which must be learned. A
    hand is a number that stands for a set of cards. Hand 0 is empty, and an ace is card 1.

    Attributes:
        after: [hand, card]: the hand that results from taking that card.
        cards: [hand, card - 1]: how many of that card the hand holds.
        total: [hand]: the hand's total.
        house: The legal actions, when the dealer draws, and what each hand is paid.
        states: The map from the game's decisions to the learner's states.
    """

    after: Array
    cards: Array
    total: Array
    house: House
    states: HandStates


class Cards(NamedTuple):
    """The cards that were on the table in a round, shown to a learner that sets `knows_rules`.

    A hand is a number that stands for a set of cards, which `Game.cards` lists. In a batch, `hand`
    and `round` have a row for each step (decision), and the other attributes one for each round.

    Attributes:
        hand: The hand that made the decision.
        round: The step's round, which in a batch is its row in the attributes below.
        dealt: The player's first two cards, as a hand.
        hands: The player's four hands at the end of the round, with 0 for those not opened.
        upcard: The dealer's face-up card.
        dealer: The dealer's hand at the end of the round, with the hole card.
        played_out: Whether the dealer drew to the end, because a hand was waiting for the result.
        before_deal: What a card counter observed before the deal: the count, or ten numbers for the
            composition of the unseen cards, as in `Seen.shoe`.
    """

    hand: Any
    round: Any
    dealt: Any
    hands: Any
    upcard: Any
    dealer: Any
    played_out: Any
    before_deal: Any


@dataclass
class Step(Seen):
    """A transition: what was observed (the attributes of `Seen`), the action, and what followed.

    Each split hand is credited with its own result. Rewards are in initial bets.

    Attributes:
        action: The action that was taken.
        reward: The winnings of the hands that made no further decision after this one.
        outcome: The undiscounted return: all that this hand and those split from it won.
        following: The next step of this hand or, after a split, of each hand. It is empty if the
            step was terminal.
        cards: The cards on the table, if the learner knows the rules. Otherwise None.

    Example:
        The target of Q-learning, for a table `q[state, action]`:

        >>> def target(q, step):
        ...     later_values = [q[later.state, later.legal].max() for later in step.following]
        ...     return step.reward + sum(later_values)
    """

    action: int
    reward: float
    outcome: float
    following: "tuple[Step, ...]"
    cards: Cards | None


@kernel
def _accumulate_returns(following: Array, discount: float, returns: Array) -> None:
    """Turn each transition's reward into its discounted return, in place, from the last backwards.

    Args:
        following: [step, 2]: the rows of each transition's successors, with -1 for none. Only a
            split can have two.
        discount: The discount rate γ.
        returns: [step]: the rewards on entry, and the returns on exit. It has an extra 0 at the
            end, which the index -1 reads.
    """
    for step in range(len(following) - 1, -1, -1):
        returns[step] += discount * (returns[following[step, 0]] + returns[following[step, 1]])


@dataclass
class Steps(Seen):
    """The transitions of many whole rounds, with a row for each step in every attribute.

    The steps are in the order in which they were played, so successors come after their step.

    Attributes:
        action: [step]: the action that was taken.
        reward: [step]: the winnings of the hands that made no further decision after it.
        following: [step, 2]: the rows of the step's successors, with -1 for none.
        cards: The cards on the table, if the learner knows the rules. Otherwise None.

    Example:
        One round, in which the player hits, then stands and wins:

        >>> import holecard
        >>> import numpy as np
        >>> steps = holecard.Steps(
        ...     states=None, state=np.array([7, 9]), shoe=np.zeros((2, 0)), cards=None,
        ...     action=np.array([1, 0]), reward=np.array([0.0, 1.0]),
        ...     following=np.array([[1, -1], [-1, -1]]),
        ... )
        >>> steps.returns(discount=0.9).tolist()
        [0.9, 1.0]
        >>> steps.onward(np.array([0.2, 0.5])).tolist()
        [0.5, 0.0]
    """

    action: Array
    reward: Array
    following: Array
    cards: Cards | None

    def __len__(self) -> int:
        return len(self.action)

    def onward(self, worth: Array) -> Array:
        """Compute each step's next-state value, which a bootstrapped target adds to the reward.

        Args:
            worth: [step]: the learner's estimate of the value of the state in which each step
                began.

        Returns:
            [step]: the sum of `worth` over the step's successors, of which a split can have two. It
            is 0 for a terminal step.

        Example:
            The targets of Q-learning, for action values `q[step, action]`:

            >>> import numpy as np
            >>> def targets(q, steps):
            ...     return steps.reward + steps.onward(np.where(steps.legal, q, -np.inf).max(1))
        """
        return np.append(worth, 0)[self.following].sum(axis=1)

    def returns(self, discount: float = 1.0) -> Array:
        """Compute each step's return.

        Args:
            discount: The discount rate γ.

        Returns:
            [step]: the reward plus the discounted returns of the step's successors.

        Example:
            The errors of Monte Carlo control, for a table `q[state, action]`:

            >>> def errors(q, steps):
            ...     return steps.returns() - q[steps.state, steps.action]
        """
        returns = np.append(self.reward, 0.0)  # The index NONE, -1, finds this final 0.
        _accumulate_returns(self.following, float(discount), returns)
        return returns[:-1]

    @property
    def outcome(self) -> Array:
        """Each step's undiscounted return: all that its hand, and any split from it, won."""
        return self.returns()


def last_step_first(steps: Steps) -> list[Step]:
    """Unpack a batch of transitions into single `Step` objects, in reverse order of play.

    This serves a learner that takes one transition at a time. In this order it updates a hand's
    later decisions before the earlier ones whose targets depend on them.
    """
    unpacked: dict[int, Step] = {}
    rows = zip(*(a.tolist() for a in (steps.state, steps.action, steps.reward)), strict=True)
    for row, (state, action, reward) in reversed(list(enumerate(rows))):
        following = tuple(unpacked[nth] for nth in steps.following[row].tolist() if nth != NONE)
        outcome = reward + sum(step.outcome for step in following)
        cards = steps.cards and _cards_of_step(steps.cards, row)
        unpacked[row] = Step(
            steps.states, state, steps.shoe[row], action, reward, outcome, following, cards
        )
    return list(unpacked.values())


def _cards_of_step(cards: Cards, row: int) -> Cards:
    hand, round, *by_round = cards
    return Cards(int(hand[row]), int(round[row]), *(a[round[row]].tolist() for a in by_round))


class Learner(ABC):
    """The base class of a learning algorithm. Pass a subclass to `train`, `compare` or `benchmark`.

    holecard deals one round at a time. It calls `act` at each decision and, when the round is
    over, `learn` with each step, the last first. It scores the policy that `values` describes.
    An annotated class attribute, such as `epsilon: float = 0.1`, is a setting that users may give.

    Attributes:
        knows_rules: Set it to be given `self.game` and each step's `cards`. Results are then
            marked `knows-rules`, not `model-free`.
        observes: The values of `observe` that the learner accepts. Add "shoe" if it reads
            `seen.shoe` or `seen.features`.
        stochastic: Set it to be scored on the softmax of `values`, not on the greedy policy.
        default_rounds: The budget when none is given.
        states: The state space. holecard sets it, and those below, before `start`.
        seed: The run's seed.
        rng: A NumPy generator, seeded for this run.
        budget: The number of rounds that the run will play.
        played: The number of rounds played so far.
        game: How hands add up and are paid. Only a learner that knows the rules has it.

    Example:
        Monte Carlo control with an ε-greedy policy:

        >>> import holecard
        >>> import numpy as np
        >>> class MonteCarlo(holecard.Learner):
        ...     epsilon: float = 0.2
        ...     def start(self):
        ...         self.sums, self.visits = np.zeros((2, len(self.states), 5))
        ...     def act(self, seen):
        ...         explores = self.rng.random() < self.epsilon
        ...         return seen.best(self.rng.random(5) if explores else self.values(seen))
        ...     def learn(self, step):
        ...         self.sums[step.state, step.action] += step.outcome
        ...         self.visits[step.state, step.action] += 1
        ...     def values(self, seen):
        ...         return self.sums[seen.state] / np.maximum(self.visits[seen.state], 1)
        >>> holecard.train("gymnasium", MonteCarlo, rounds=200, epsilon=0.5).rounds
        200
    """

    knows_rules: ClassVar[bool] = False
    observes: ClassVar[tuple[str, ...]] = ("total", "composition", "count")
    stochastic: ClassVar[bool] = False
    default_rounds: ClassVar[int] = 100_000

    if TYPE_CHECKING:  # Hidden at run time, where annotations declare settings.
        states: States
        seed: int
        rng: np.random.Generator
        budget: int
        played: int
        game: Game

    def start(self) -> None:  # noqa: B027
        """Create the learner's tables or networks. It is called once, before the first round.

        Example:
            >>> import numpy as np
            >>> def start(self):
            ...     self.q = np.zeros((len(self.states), 5))
        """

    def falling(self, start: float, end: float) -> float:
        """Evaluate a linear schedule, such as one for a step size or an exploration rate.

        Args:
            start: The value before the first round.
            end: The value once the budget is spent.

        Returns:
            The value after the rounds played so far.

        Example:
            >>> def explores(self):
            ...     return self.rng.random() < self.falling(1.0, 0.05)
        """
        return start + (end - start) * self.played / self.budget

    @abstractmethod
    def act(self, seen: Seen) -> Any:
        """Choose an action while training. This is the behaviour policy, which may explore.

        Args:
            seen: The observation.

        Returns:
            A legal action: 0 stand, 1 hit, 2 double, 3 surrender or 4 split.

        Example:
            >>> def act(self, seen):
            ...     explores = self.rng.random() < 0.1
            ...     return seen.best(self.rng.random(5) if explores else self.q[seen.state])
        """

    @abstractmethod
    def learn(self, step: Any) -> None:
        """Update the learner from experience, after a round is over.

        Args:
            step: A `Step` or, for a `BatchLearner`, the `Steps` of a batch of rounds.

        Example:
            >>> def learn(self, step):
            ...     pair = step.state, step.action
            ...     self.q[pair] += 0.01 * (step.outcome - self.q[pair])
        """

    @abstractmethod
    def values(self, seen: Seen) -> Any:
        """Report what has been learned. The policy that is scored takes the best legal action.

        Args:
            seen: The observation.

        Returns:
            A value or a preference for each of the five actions, finite for the legal ones.

        Example:
            >>> def values(self, seen):
            ...     return self.q[seen.state]
        """

    def mean_squares(self, seen: Seen) -> Any:
        """Estimate the second moment of each action's return. Optional, for card counters.

        A card-counting learner that reports these avoids high-variance actions when its bet is
        large.

        Args:
            seen: The observation.

        Returns:
            The mean squared return of each of the five actions. The default is zeros.

        Example:
            >>> def mean_squares(self, seen):
            ...     return self.sum_of_squares[seen.state] / self.visits[seen.state].clip(1)
        """
        return np.zeros(seen.legal.shape)

    def before_deal(self, shoes: Array) -> tuple[Array, Array]:
        """Estimate the result of a round before it is dealt. Optional, for card counters.

        A card-counting learner's bets then follow these estimates. Without this method, a fifth of
        the training rounds are held back to measure the edge at each count.

        Args:
            shoes: A row for each shoe, in the form of `seen.shoe`: the count, or ten numbers for
                the composition of the unseen cards.

        Returns:
            Two arrays with a number for each shoe: the round's mean winnings (the edge), and the
            mean of their square.

        Example:
            >>> import numpy as np
            >>> def before_deal(self, shoes):
            ...     return self.intercept + shoes @ self.slopes, np.full(len(shoes), 1.3)
        """
        raise NotImplementedError

    def resampled(self) -> "Learner":
        """Draw a bootstrap or posterior sample of the learner. Optional, for card counters.

        The spread of these samples measures the uncertainty of the learned indices, which are the
        counts at which the best action changes. Without this method, the uncertainty is estimated
        from the returns seen in training.

        Returns:
            A copy of the learner as it might be had it been dealt other cards, new at each call.

        Example:
            >>> import copy
            >>> def resampled(self):
            ...     other = copy.copy(self)
            ...     other.q = self.rng.normal(self.q, self.standard_errors)
            ...     return other
        """
        raise NotImplementedError

    @classmethod
    def offers(cls, method: str) -> bool:
        """Return whether this learner's class implements one of the optional card-counting methods.

        Args:
            method: "mean_squares", "before_deal" or "resampled".

        Returns:
            True if the class overrides that method.

        Example:
            >>> import holecard
            >>> holecard.BatchLearner.offers("resampled")
            False
        """
        return getattr(cls, method) is not getattr(Learner, method)


class BatchLearner(Learner):
    """A `Learner` that plays many rounds side by side, so that NumPy or PyTorch does the work.

    `act` and `values` get a `Seen` with a row for each decision, and return a row for each.
    `learn` gets the `Steps` of all the rounds in a batch at once.

    Example:
        Monte Carlo evaluation of the uniformly random policy:

        >>> import holecard
        >>> import numpy as np
        >>> class RandomPlay(holecard.BatchLearner):
        ...     def start(self):
        ...         self.sums, self.visits = np.zeros((2, len(self.states), 5))
        ...     def act(self, seen):
        ...         return seen.best(self.rng.random(seen.legal.shape))
        ...     def learn(self, steps):
        ...         np.add.at(self.sums, (steps.state, steps.action), steps.outcome)
        ...         np.add.at(self.visits, (steps.state, steps.action), 1)
        ...     def values(self, seen):
        ...         return self.sums[seen.state] / np.maximum(self.visits[seen.state], 1)
        >>> holecard.train("gymnasium", RandomPlay, rounds=200).rounds
        200
    """

    default_rounds = 1_000_000

    def batch_size(self) -> int:
        """Choose how many rounds to play before the next call of `learn`.

        A subclass may replace this method with a number, such as the setting `batch_size: int =
        256`. A batch may be smaller than was asked: it has at most 8,192 rounds, and it ends early
        if training must pause for the strategy to be scored.

        Returns:
            The number of rounds. The default is 16 more than a thirty-second of those played.

        Example:
            >>> def batch_size(self):
            ...     return 64 if self.played < 10_000 else 1024
        """
        return 16 + self.played // 32


_METHODS = (
    *("start", "act", "learn", "values", "falling"),
    *("mean_squares", "before_deal", "resampled", "offers"),
)


def check_methods(learner: Learner | type[Learner], name: str) -> None:
    """Raise InputError if a learner has hidden a method such as `act` behind a non-callable value.

    That happens when a user gives a setting or attribute the same name as a method of `Learner`.

    Args:
        learner: The class, or an instance whose attributes have been set.
        name: What to call the learner in the message.
    """
    for method in _METHODS:
        if not callable(getattr(learner, method)):
            raise InputError(
                f"{name} has a setting or attribute named {method}, which is a method of the "
                "learner interface. Rename it."
            )
