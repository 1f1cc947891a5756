"""The one loop. It deals, asks the learner, credits each hand, and counts the rounds."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

from holecard._util.compiled import Array, kernel
from holecard._util.errors import InputError, short_repr
from holecard._util.parallel import Progress, no_progress
from holecard.game.actions import ACTIONS
from holecard.game.count import NO_COUNT, System, new_count_trackers
from holecard.game.hands import CARDS, NEXT, TOTAL
from holecard.game.house import house_of
from holecard.game.rng import seed_counters
from holecard.game.rules import Rules
from holecard.learners import dealing, watching
from holecard.learners.interface import (
    BatchLearner,
    Cards,
    Game,
    Learner,
    Seen,
    Steps,
    every_state,
    tally_returns,
)
from holecard.learners.records import LOG, SEAT, tabulate
from holecard.learners.shoes import TABLES, new_shoes
from holecard.learners.states import COUNTING, Observed, States, hand_states
from holecard.simulation.result import Tally
from holecard.strategy.strategy import Strategy

_ACTIONS = len(ACTIONS)
_SAMPLED = 20_000  # About so many shoes are kept, on which to set a counter's bets.
_CARDS, _CHOICES = 1 << 40, 1 << 41  # Streams of a seed that no simulation uses.


@kernel
def _enter(state: Array, action: Array, legal: Array, visits: Array) -> int:
    """Count the visits. Gives the row of the first illegal action, or -1."""
    for row in range(len(state)):
        at, taken = np.uint64(state[row]), np.uint64(action[row])
        if taken >= _ACTIONS or not legal[at, taken]:
            return row
        visits[at, taken] += 1
    return -1


def _numbers(answer: Any) -> Array:
    """What a learner gave or, if that is not numbers, none."""
    try:
        return np.asarray(answer).astype(float)
    except (TypeError, ValueError, RuntimeError):
        return np.empty(0)


def _game(rules: Rules, observe: Observed) -> Game:
    hands = NEXT.copy(), CARDS.copy(), TOTAL.copy()
    return Game(*hands, house_of(rules), hand_states(rules, observe))


class TrainingLoop:
    """A new learner at its tables. It is handed copies, and never a table or a shoe."""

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
        self.batched = issubclass(kind, BatchLearner)
        # A counter's indices need evidence, and its bets the shoes that it meets.
        self.tallies = observe == "count" and not kind.offers("resampled")
        self.returns = np.zeros((*self.visits.shape, len(Tally._fields)) if self.tallies else 0)
        self.samples = observe in COUNTING and kind.offers("before_deal")
        self.shoes_met: list[Array] = []

        tables = min(budget, TABLES) if self.batched else 1
        self.games = tabulate(rules, self.hands)
        self.seats, self.watches = np.zeros(tables, SEAT), new_count_trackers(system, rules)
        self.rack = new_shoes(rules, seed_counters(seed, _CARDS)[0], to_the_cut=observe in COUNTING)
        self.logs = np.zeros(1, LOG)
        self.log = {name: self.logs[name][0] for name in LOG.names or ()}

        self.learner = learner = kind()
        vars(learner).update(settings)
        learner.states, learner.budget, learner.played = States(rules, observe), budget, 0
        learner.seed = seed
        learner.rng = np.random.default_rng(seed_counters(seed, _CHOICES))
        if kind.knows_rules:
            learner.game = _game(rules, observe)
        learner.start()

    @property
    def played(self) -> int:
        return int(self.won.rounds)

    def play(self, until: int, progress: Progress = no_progress) -> None:
        """Play on until so many rounds are played in all, or the budget is spent."""
        until, shown = min(until, self.budget), time.monotonic()
        while left := max(until - self.played, 0):
            wanted = self.learner.batch_size() if isinstance(self.learner, BatchLearner) else 1
            self._play_batch(min(max(int(wanted), 1), TABLES, left))
            if self.played == until or time.monotonic() > shown + 0.05:
                shown = time.monotonic()
                progress(self.played, self.budget)

    def _play_batch(self, rounds: int) -> None:
        games, seats, logs = self.games, self.seats[:rounds], self.logs
        dealing.deal(seats, self.rack)
        before_deal, offers = self._before_deal(rounds), 0
        if self.observe in COUNTING:
            offers = dealing.offer_insurance(seats, logs, len(self.hands))
            self._choose(0, offers, first=False)
        start, end = offers, dealing.begin(games, seats, logs, offers)
        while start < end:
            self._choose(start, end, first=start == offers)
            start, end = end, dealing.advance(games, seats, self.rack, logs, start, end)
        total, squares = dealing.settle(games, seats, self.rack, logs, offers)

        self.won = Tally(self.played + rounds, self.won.total + total, self.won.squares + squares)
        self.learner.played = self.played
        if end:
            steps = self._steps(seats, end, before_deal)
            if self.tallies:
                tally_returns((steps.state, steps.action, steps.returns()), self.returns)
            for step in [steps] if self.batched else steps.last_first():
                self.learner.learn(step)

    def _before_deal(self, rounds: int) -> Array:
        """[table, number watched], if anyone is to see it."""
        if self.observe not in COUNTING or not (self.samples or self.learner.knows_rules):
            return np.zeros((rounds, 0), np.float32)
        if self.observe == "shoe":
            shoes = watching.shoe_at_deal(self.rack, rounds)
        else:
            shoes = np.empty((rounds, 1), np.float32)
            watching.count_at_deal(self.rack, self.watches, shoes)
        stride = self.budget // _SAMPLED | 1  # Odd, so that it goes round the tables.
        if self.samples and len(sample := shoes[-self.played % stride :: stride]):
            self.shoes_met.append(sample.copy())
        return shoes

    def _seen(self, start: int, end: int) -> tuple[States, Array, Array]:
        width = self.states.watched
        shoe = self.log["shoe"][start * width : end * width].reshape(end - start, width)
        return self.learner.states, self.log["state"][start:end].copy(), shoe.copy()

    def _choose(self, start: int, end: int, first: bool) -> None:
        if start == end:
            return
        if self.observe == "count":
            watching.watch_count(self.seats, self.rack, self.watches, self.logs, start, end)
        elif self.observe == "shoe":
            watching.watch_shoe(self.seats, self.rack, self.logs, start, end)
        states, state, shoe = self._seen(start, end)
        if not self.batched:
            state, shoe = state.item(), shoe[0]
        answer = self.learner.act(Seen(states, state, shoe, first=first))

        action, state = np.asarray(answer), self.log["state"][start:end]
        if action.dtype.kind not in "iub" or action.size != end - start:
            wanted = "a whole number for each choice" if self.batched else "a whole number"
            raise InputError(f"The learner's act gave {short_repr(answer)}. It must give {wanted}.")
        taken = self.log["action"][start:end]
        taken[:] = action.ravel()
        if (row := _enter(state, taken, self.states.legal, self.visits)) >= 0:
            raise InputError(
                f"The learner chose action {taken[row]} where the legal ones are "
                f"{np.flatnonzero(self.states.legal[state[row]]).tolist()}. See seen.legal."
            )

    def _steps(self, seats: Array, end: int, before_deal: Array) -> Steps:
        log, cards = self.log, None
        if self.learner.knows_rules:
            by_step = (log[name][:end].copy() for name in ("hand", "round"))
            shown = seats.view(np.uint8).copy().view(SEAT)  # Records are slow to copy as such.
            by_round = (shown[name] for name in ("dealt", "hand", "upcard", "dealer", "played_out"))
            cards = Cards._make([*by_step, *by_round, before_deal])
        following = log["following"][: 2 * end].reshape(end, 2)
        action, reward = log["action"][:end], log["reward"][:end]
        return Steps(*self._seen(0, end), action.copy(), reward.copy(), following.copy(), cards)

    def _asked(self, question: Callable[[Seen], Any], seen: Seen | None) -> Array:
        """[row of `seen`, action]: what the learner thinks now, by default of every state."""
        seen = seen or every_state(self.learner.states)
        if self.batched:
            answer = question(seen)
        else:
            rows = zip(seen.state.tolist(), seen.shoe, strict=True)
            answer = [question(Seen(seen.states, *row)) for row in rows]
        values = _numbers(answer)
        if values.shape != seen.legal.shape:
            raise InputError("The learner's values must be five plain numbers for each state.")
        if not np.isfinite(values[seen.legal]).all():
            raise InputError("The learner's values hold NaN or infinity. Has it diverged?")
        return values

    def values(self, seen: Seen | None = None) -> Array:
        return self._asked(self.learner.values, seen)

    def mean_squares(self) -> Array:
        return np.where(self.states.legal, self._asked(self.learner.mean_squares, None), 0)

    def before_deal(self, shoes: Array) -> Array:
        """[edge or mean square, row of `shoes`], as the learner has them."""
        answer = _numbers(self.learner.before_deal(shoes.copy()))
        if answer.shape != (2, len(shoes)) or not np.isfinite(answer).all() or answer[1].min() < 0:
            raise InputError(
                "The learner's before_deal must give edges and mean squares: two arrays with a "
                "finite number for each shoe, and no mean square below 0."
            )
        return answer

    def resamples(self, count: int) -> Iterator["TrainingLoop"]:
        """This loop, with the learner as other rounds might have left it."""
        for _ in range(count):
            other = copy.copy(self)
            other.learner = self.learner.resampled()
            if not isinstance(other.learner, Learner):
                raise InputError("The learner's resampled must give a learner, such as a copy.")
            yield other

    def strategy(self, values: Array) -> Strategy:
        if not self.learner.stochastic:
            return self.hands.greedy(values)
        return self.hands.weighted(softmax(np.where(self.hands.legal, values, -np.inf), axis=1))
