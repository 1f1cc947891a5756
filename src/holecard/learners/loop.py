"""The training loop, which deals rounds, asks a learner for actions and hands it the results.

Every learner is trained by this one loop. It plays a batch of rounds side by side, one at each of
many tables:

1. Deal every table, and offer insurance to a counter.
2. Ask the learner for an action at every table that has a decision, and carry the actions out.
   Repeat until no table has one.
3. Play the dealers' hands, and credit each hand's result to the last step that led to it.
4. Pass the steps to the learner.

A plain `Learner` gets batches of one round. The learner only ever receives copies of what it may
observe, so it cannot see the hole card or the order of the shoe, or play beyond its budget.
"""

import copy
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard._util.errors import InputError, short_repr
from holecard._util.parallel import Progress, no_progress
from holecard.game.actions import ACTIONS
from holecard.game.count import NO_COUNT, System, new_count_trackers
from holecard.game.hands import CARDS, NEXT, TOTAL
from holecard.game.house import house_of
from holecard.game.rng import seed_counters
from holecard.game.rules import Rules
from holecard.learners.dealing import (
    LOG,
    SEAT,
    advance_rounds,
    begin_rounds,
    deal_rounds,
    game_lookups,
    observe_count,
    observe_shoe,
    offer_insurance,
    settle_rounds,
)
from holecard.learners.interface import (
    BatchLearner,
    Cards,
    Game,
    Learner,
    Seen,
    Steps,
    check_methods,
    every_state,
    last_step_first,
)
from holecard.learners.policies import mask_illegal
from holecard.learners.shoes import MAX_TABLES, counts_at_deal, excess_at_deal, new_shoes
from holecard.learners.states import COUNTING, Observed, States, hand_states
from holecard.simulation.result import Tally, add_reward
from holecard.strategy.strategy import Strategy

_ACTIONS = len(ACTIONS)
_SHOES_SAMPLED = 20_000  # About this many shoes are kept, on which to set a counter's bets.
_CARD_STREAM, _LEARNER_STREAM = 1 << 40, 1 << 41  # Random streams that no simulation uses.
_PROGRESS_SECONDS = 0.05


@kernel
def _count_visits(state: Array, action: Array, legal: Array, visits: Array) -> int:
    """Check that the learner's actions are legal, and count each one in `visits[state, action]`.

    Args:
        state: [decision]: the number of the state.
        action: [decision]: the action that the learner chose.
        legal: [state, action]: whether the action is legal.
        visits: [state, action]: the counts to add to.

    Returns:
        The index of the first decision with an illegal action, or -1 if all are legal.
    """
    for row in range(len(state)):
        at, taken = np.uint64(state[row]), np.uint64(action[row])
        if taken >= _ACTIONS or not legal[at, taken]:
            return row
        visits[at, taken] += 1
    return -1


@kernel
def _tally_returns(states: Array, actions: Array, returns: Array, sums: Array) -> None:
    """Accumulate the statistics that give the mean and variance of each action's return.

    `states`, `actions` and `returns` have an entry for each decision played. `sums[state, action]`
    holds three running totals: the number of returns, their sum, and the sum of their squares.
    """
    for step in range(len(states)):
        add_reward(sums[states[step]], actions[step], returns[step])


def _as_floats(answer: Any) -> Array:
    """Convert what a learner's method returned to a float array, or an empty one if that fails.

    The caller's check of the shape then rejects the empty array with a helpful message.
    """
    try:
        return np.asarray(answer).astype(float)
    except (TypeError, ValueError, RuntimeError):  # PyTorch raises the last for a live tensor.
        return np.empty(0)


class TrainingLoop:
    """One training run: a new learner, and the tables at which it plays.

    Args:
        kind: The learner's class.
        settings: Its settings, already checked.
        rules: The game.
        observe: What the learner observes: its hand's "total" or "composition" or, to count cards,
            the total together with the "count" or the unseen cards of the "shoe".
        budget: The number of rounds to play in all.
        seed: Seeds the cards and the learner's generator.
        system: The counting system, if the learner observes the count.

    Attributes:
        learner: The learner.
        states: Its state space.
        hands: The map from the game's decisions to its states, leaving aside any count.
        won: The number, sum and sum of squares of its rounds' winnings, without insurance.
        visits: [state, action]: how often it took each action.
        returns: [state, action, 3]: the number, sum and sum of squares of the returns that followed
            each action. They are kept only for a learner that observes the count and does not
            define `resampled`.
        samples: Whether to keep `shoes_met`. It is true for a card counter that estimates its edge
            with a `before_deal` method.
        shoes_met: Arrays of the counts or shoe compositions that were observed before a deal,
            sampled evenly through the run. A card counter's bets are set on them.
    """

    def __init__(
        self,
        kind: type[Learner],
        settings: Mapping[str, Any],
        rules: Rules,
        observe: Observed,
        budget: int,
        seed: int,
        system: System = NO_COUNT,
    ) -> None:
        self.rules, self.observe, self.seed = rules, observe, seed
        self.budget, self.won = budget, Tally(0, 0.0, 0.0)
        self.hands, self.states = hand_states(rules, observe), States(rules, observe)
        self.visits = np.zeros(self.states.legal.shape)
        keeps_returns = observe == "count" and not kind.offers("resampled")
        self.returns = np.zeros((*self.visits.shape, len(Tally._fields)) if keeps_returns else 0)
        self.samples = observe in COUNTING and kind.offers("before_deal")
        self.shoes_met: list[Array] = []

        self._batched = issubclass(kind, BatchLearner)
        self._games = game_lookups(rules, self.hands)
        self._seats = np.zeros(min(budget, MAX_TABLES) if self._batched else 1, SEAT)
        self._shoes = new_shoes(rules, seed_counters(seed, _CARD_STREAM)[0], observe in COUNTING)
        self._trackers = new_count_trackers(system, rules)
        self._logs = np.zeros(1, LOG)
        self._log = {name: self._logs[name][0] for name in LOG.names or ()}

        self.learner = learner = kind()
        vars(learner).update(settings)
        # The learner has its own copy of the states, so that it cannot change what is legal.
        learner.states = self._learner_states = States(rules, observe)
        learner.budget, learner.played, learner.seed = budget, 0, seed
        learner.rng = np.random.default_rng(seed_counters(seed, _LEARNER_STREAM))
        if kind.knows_rules:
            learner.game = Game(
                NEXT.copy(), CARDS.copy(), TOTAL.copy(), house_of(rules), self.hands
            )
        learner.start()
        check_methods(learner, kind.__name__)

    @property
    def played(self) -> int:
        """The number of rounds played so far."""
        return int(self.won.rounds)

    def play(self, until: int, progress: Progress = no_progress) -> None:
        """Train until `until` rounds have been played in all, or the run has none left."""
        until, last_report = min(until, self.budget), time.monotonic()
        while self.played < until:
            self.play_batch(until)
            if self.played == until or time.monotonic() > last_report + _PROGRESS_SECONDS:
                last_report = time.monotonic()
                progress(self.played, self.budget)

    def play_batch(self, until: int) -> None:
        """Train on one batch of rounds, which is cut short at `until` rounds played in all."""
        self._play_batch(min(self._batch_size(), until - self.played))

    def _batch_size(self) -> int:
        if not isinstance(self.learner, BatchLearner):
            return 1
        wanted: Any = self.learner.batch_size
        wanted = wanted() if callable(wanted) else wanted
        try:
            return max(int(min(wanted, MAX_TABLES)), 1)
        except (TypeError, ValueError):
            raise InputError(
                f"The learner's batch_size is {short_repr(wanted)}. It must be the number of "
                "rounds to play between calls of learn. Rename a setting that means something else."
            ) from None

    def _play_batch(self, rounds: int) -> None:
        games, seats, shoes, logs = self._games, self._seats[:rounds], self._shoes, self._logs
        deal_rounds(seats, shoes)
        before_deal, offers = self._shoes_before_deal(rounds), 0
        if self.observe in COUNTING:
            offers = offer_insurance(seats, logs, len(self.hands))
            self._ask_for_actions(0, offers, first=False)
        start, end = offers, begin_rounds(games, seats, logs, offers)
        while start < end:
            self._ask_for_actions(start, end, first=start == offers)
            start, end = end, advance_rounds(games, seats, shoes, logs, start, end)
        total, squares = settle_rounds(games, seats, shoes, logs, offers)

        self.won = Tally(self.played + rounds, self.won.total + total, self.won.squares + squares)
        self.learner.played = self.played
        if end:  # A round that a natural ends has no step.
            steps = self._logged_steps(seats, end, before_deal)
            if self.returns.size:
                _tally_returns(steps.state, steps.action, steps.returns(), self.returns)
            for step in [steps] if self._batched else last_step_first(steps):
                self.learner.learn(step)

    def _shoes_before_deal(self, rounds: int) -> Array:
        """Return each table's count or shoe composition before the deal, for a card counter.

        The result has a row for each of the batch's `rounds` tables. A row holds the count, or ten
        numbers for the composition of the shoe, or nothing if the learner has no use for either. If
        the learner predicts its edge before the deal, a sample of the rows is also kept in
        `self.shoes_met`. After training, that sample shows how often each edge occurs, which is
        needed to choose the bets.
        """
        if self.observe not in COUNTING or not (self.samples or self.learner.knows_rules):
            return np.zeros((rounds, 0), np.float32)
        if self.observe == "shoe":
            shoes = excess_at_deal(self._shoes, rounds)
        else:
            shoes = np.empty((rounds, 1), np.float32)
            counts_at_deal(self._shoes, self._trackers, shoes)
        stride = self.budget // _SHOES_SAMPLED | 1  # An odd stride visits every table in turn.
        if self.samples and len(sample := shoes[-self.played % stride :: stride]):
            self.shoes_met.append(sample.copy())
        return shoes

    def _observations(self, start: int, end: int) -> tuple[Array, Array]:
        """Return copies of what the learner observes in rows `start:end` of the log of decisions.

        Returns:
            Each decision's state number, and a row with its count or shoe composition. The rows are
            empty unless the learner counts cards.
        """
        width = self.states.shoe_width
        shoe = self._log["shoe"][start * width : end * width].reshape(end - start, width)
        return self._log["state"][start:end].copy(), shoe.copy()

    def _ask_for_actions(self, start: int, end: int, first: bool) -> None:
        """Ask the learner for an action at each pending decision, check them and log them.

        Args:
            start: The first pending row in the log of the batch's decisions.
            end: One past the last pending row.
            first: Whether these are the first decisions of their rounds, not counting insurance.

        Raises:
            InputError: The learner did not return one legal action for each decision.
        """
        if start == end:
            return
        if self.observe == "count":
            observe_count(self._seats, self._shoes, self._trackers, self._logs, start, end)
        elif self.observe == "shoe":
            observe_shoe(self._seats, self._shoes, self._logs, start, end)
        state, shoe = self._observations(start, end)
        if not self._batched:
            state, shoe = state.item(), shoe[0]
        answer = self.learner.act(Seen(self._learner_states, state, shoe, first=first))

        action = np.asarray(answer)
        if action.dtype.kind not in "iub" or action.size != end - start:
            wanted = "a whole number for each decision" if self._batched else "a whole number"
            raise InputError(f"The learner's act returned {short_repr(answer)}, and not {wanted}.")
        state, taken = self._log["state"][start:end], self._log["action"][start:end]
        taken[:] = action.ravel()
        if (row := _count_visits(state, taken, self.states.legal, self.visits)) >= 0:
            raise InputError(
                f"The learner chose action {taken[row]} where the legal ones are "
                f"{np.flatnonzero(self.states.legal[state[row]]).tolist()}. See seen.legal."
            )

    def _logged_steps(self, seats: Array, end: int, before_deal: Array) -> Steps:
        """Copy a finished batch's transitions out of the log of decisions, for the learner's use.

        Args:
            seats: The finished round at each table. A learner that knows the rules gets its cards.
            end: The number of rows in the log.
            before_deal: Each table's count or shoe composition before the deal.
        """
        log, cards = self._log, None
        if self.learner.knows_rules:
            by_step = (log[name][:end].copy() for name in ("hand", "round"))
            final = seats.view(np.uint8).copy().view(SEAT)  # Bytes copy faster than records.
            by_round = (final[name] for name in ("dealt", "hand", "upcard", "dealer", "played_out"))
            cards = Cards._make([*by_step, *by_round, before_deal])
        state, shoe = self._observations(0, end)
        action, reward = log["action"][:end].copy(), log["reward"][:end].copy()
        following = log["following"][: 2 * end].reshape(end, 2).copy()
        return Steps(self._learner_states, state, shoe, action, reward, following, cards)

    def _query(self, method: Callable[[Seen], Any], seen: Seen | None) -> Array:
        """Ask the learner for a number for each action, and check that the legal ones are finite.

        Args:
            method: The learner's `values` or `mean_squares` method.
            seen: A batch of observations to ask about, or None for every state.

        Returns:
            The answers, [observation, action].
        """
        seen = seen or every_state(self._learner_states)
        if self._batched:
            answer = method(seen)
        else:
            rows = zip(seen.state.tolist(), seen.shoe, strict=True)
            answer = [method(Seen(seen.states, *row)) for row in rows]
        values = _as_floats(answer)
        if values.shape != seen.legal.shape:
            raise InputError("The learner's values must be five plain numbers for each state.")
        if not np.isfinite(values[seen.legal]).all():
            raise InputError("The learner's values hold NaN or infinity. Has it diverged?")
        return values

    def values(self, seen: Seen | None = None) -> Array:
        """Return the learner's action values, [observation, action], for `seen` or every state."""
        return self._query(self.learner.values, seen)

    def mean_squares(self) -> Array:
        """Return the learner's estimate of each action's mean squared return, by [state, action].

        A card counter uses these to avoid risky actions when its bet is large. Illegal actions get
        0.
        """
        return np.where(self.states.legal, self._query(self.learner.mean_squares, None), 0)

    def before_deal(self, shoes: Array) -> Array:
        """Ask a card-counting learner what it expects to win in a round dealt from each shoe.

        Args:
            shoes: A row for each shoe: its count, or ten numbers for its composition.

        Returns:
            An array [2, shoe]: the mean winnings in bets (the edge), and the mean of their square.
        """
        answer = _as_floats(self.learner.before_deal(shoes.copy()))
        if answer.shape != (2, len(shoes)) or not np.isfinite(answer).all() or answer[1].min() < 0:
            raise InputError(
                "The learner's before_deal must return edges and mean squares: two arrays with a "
                "finite number for each shoe, and no mean square below 0."
            )
        return answer

    def resamples(self, count: int) -> Iterator["TrainingLoop"]:
        """Yield `count` copies of this training loop, to measure the learner's uncertainty.

        In each copy the learner is replaced by a bootstrap or posterior sample of it, drawn by
        `Learner.resampled`. The spread of the samples' values estimates the uncertainty.
        """
        for _ in range(count):
            other = copy.copy(self)
            other.learner = self.learner.resampled()
            if not isinstance(other.learner, Learner):
                raise InputError("The learner's resampled must return a learner, such as a copy.")
            yield other

    def strategy(self, values: Array) -> Strategy:
        """Turn the learner's `values[state, action]` into a `Strategy` that can be evaluated.

        The strategy takes the best legal action or, if the learner declares itself `stochastic`,
        draws an action from the softmax of the values.
        """
        if not self.learner.stochastic:
            return self.hands.greedy(values)
        logits = mask_illegal(values, self.hands.legal)
        return self.hands.weighted(np.exp(logits - logits.max(axis=1, keepdims=True)))
