"""Recorded play in blackjack's terms, as arrays of totals, upcards and rewards."""

from typing import Any, Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import short_repr
from holecard.checking.decoding import Decoder
from holecard.checking.fields import Keys, rebuild
from holecard.checking.play import ENDED, GOES_ON, MASKED, RAISED, Trace

Kind = Literal["api", "reset", "hand", "leak", "cards", "actions", "payoff", "dealer", "rules"]

_SHOWN_STEPS = 8  # Of an example round.
_LONGEST_REPR = 130  # An observation with more characters is abbreviated.
_BET_SAMPLE = 5000  # The steps from which the size of a bet is inferred.


class Finding(NamedTuple):
    """One fault of an environment.

    Attributes:
        kind: What is wrong: `api`, `reset`, `hand`, `leak`, `cards`, `actions`, `payoff`, `dealer`
            or `rules`.
        message: The fault in plain words, with its likely cause in the code.
        example: A round that shows the fault, or one of the rounds whose frequency does.
    """

    kind: Kind
    message: str
    example: str = ""


def mode(values: Array, default: float = 0.0) -> float:
    """Return the most common of some values, or `default` if there are none."""
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()]) if len(distinct) else default


def share(flags: Array) -> float:
    """Return the share of `flags` that are true, or 0 if there are none."""
    return float(flags.mean()) if len(flags) else 0.0


def describe_round(trace: Trace, actions: tuple[Any, ...], number: int) -> str:
    """Describe round `number` of a log as calls and results: `reset() gave ...; step(1) ...`.

    `actions` lists the environment's own actions.
    """
    keys, start = trace.keys, trace.starts[number]
    end = trace.starts[number + 1] if number + 1 < len(trace.starts) else len(trace.log)

    def shown(key: float) -> str:
        observation = rebuild(trace.example, keys[int(key)])
        text = " ".join(repr(observation).split())
        return (
            text
            if len(text) < _LONGEST_REPR and " at 0x" not in text
            else short_repr(keys[int(key)])
        )

    rows = np.array(trace.log[start:end]).reshape(-1, 5)
    calls = [f"reset() gave {shown(rows[0, 0])}"] if len(rows) else []
    rows = rows[rows[:, -1] != MASKED]
    for _, action, reward, following, status in rows[:_SHOWN_STEPS]:
        results = {
            GOES_ON: f"gave {shown(following)}" + f" and reward {reward:g}" * bool(reward),
            ENDED: f"ended the round with reward {reward:g}",
            RAISED: "raised an exception",
        }
        calls.append(f"step({actions[int(action)]!r}) {results[int(status)]}")
    if len(rows) > _SHOWN_STEPS:
        calls.append("and so on")
    return "; ".join(calls) + "." * bool(calls)


class Steps:
    """Recorded rounds decoded into totals, upcards and rewards, as arrays with an entry per step.

    Args:
        trace: The recorded play.
        decoder: How its observations are understood.
        actions: The environment's own actions.
        unit: The reward of winning one bet. Default: inferred.
        rounds: How many of the trace's rounds to take. Default: all.

    Attributes:
        key, next_key: The observations before and after the step, as indices into `keys`.
        total, upcard, soft, next_total, next_upcard, next_soft: What those observations stand for.
        action: The action's position among `actions`.
        reward: The step's reward, in bets.
        result: The sum of the rewards from this step to the end of its round.
        first, hits, stands: Whether it is the first step of its round; a hit; a stand.
        goes_on, ended, refused: Whether the round went on, ended, or was left as it was because the
            action was masked or raised.
        round: The number of the step's round.
        position: How many steps of its round came before it.
        single: Whether all of those were hits, so that the player holds one undoubled hand.
        must_hit_low: Whether standing below 12 is not allowed. Such steps are not in `stands`.
        unit: The usual reward of winning one bet.
        bets_vary: Whether the bet is a part of the observation that differs between rounds.
        starts, lasts: The first and the last step of each round.
    """

    def __init__(
        self,
        trace: Trace,
        decoder: Decoder,
        actions: tuple[Any, ...],
        unit: float | None = None,
        rounds: int | None = None,
    ) -> None:
        table, starts = trace.table(rounds)
        self.trace, self.decoder, self.actions = trace, decoder, actions
        self.starts = starts = starts[starts < len(table)]
        self.lasts = np.append(starts[1:], len(table)) - 1
        self.round = np.repeat(np.arange(len(starts)), self.lasts + 1 - starts)
        self.position = np.arange(len(table)) - starts[self.round]
        self.key, self.action, self.next_key, self.status = (
            table[:, i].astype(int) for i in (0, 1, 3, 4)
        )
        self.keys = Keys(trace.keys[: max(self.key.max(), self.next_key.max()) + 1])
        self.states = decoder.states(self.keys)
        self.total, self.upcard, self.soft = (part[self.key] for part in self.states)
        self.next_total, self.next_upcard, self.next_soft = (
            part[self.next_key] for part in self.states
        )
        self.first = self.position == 0
        self.hits = self.action == actions.index(decoder.hit)
        self.stands = self.action == actions.index(decoder.stand)
        self.ended = self.status == ENDED
        low = self.stands & (self.total < 12)
        self.must_hit_low = share(~self.ended[low]) > 0.8 > share(~self.ended[self.stands & ~low])
        self.stands &= ~(low & self.must_hit_low)
        self.unchanged = (self.total == self.next_total) & (self.soft == self.next_soft)
        self.goes_on = (self.status == GOES_ON) & ~self._ignored_on_21()
        self.refused = ~self.goes_on & ~self.ended
        self.single = self._before(~(self.hits & self.goes_on)) == 0
        self.unit, bets = self._bets(table[:, 2], unit)
        self.bets_vary = np.ndim(bets) > 0
        self.reward = np.round(table[:, 2] / bets, 4)
        self.result = np.round(
            self.by_round(self.reward)[self.round] - self._before(self.reward), 4
        )

    def _before(self, values: Array) -> Array:
        """Sum `values` over the earlier steps of each step's round."""
        sums = np.cumsum(np.nan_to_num(values, posinf=0, neginf=0)) - values
        return sums - sums[self.starts][self.round]

    def by_round(self, values: Array) -> Array:
        """Sum a value of each step over each round."""
        return np.bincount(self.round, values, len(self.starts))

    def _ignored_on_21(self) -> Array:
        """Mark the hits on 21 that the environment ignores, because it wants a stand there."""
        ignored = np.zeros(len(self.key), bool)
        for soft in (False, True):
            rows = self.hits & (self.total == 21) & (self.soft == soft)
            same = rows & self.unchanged & (self.status == GOES_ON)
            ignored |= same & (share(same[rows]) > 0.9)
        return ignored

    def _bets(self, rewards: Array, declared: float | None) -> tuple[float, Any]:
        """Return the usual reward of winning one bet, and what to divide `rewards` by to get bets.

        The divisor is that same number, or an array by step if the observation shows a varying bet.
        `declared` is the user's value for the first, if any.
        """
        rows = np.flatnonzero(self.stands & self.single & self.ended & (rewards != 0))[:_BET_SAMPLE]
        rows = rows[self.total[rows] < 21]
        sizes = np.abs(rewards[rows])
        wins = sizes[rewards[rows] > 0]
        unit = declared or mode(wins if len(wins) else sizes, 1.0)
        for path in self.keys.places()[0] if share(wins == unit) < 0.9 else ():
            column = self.keys.numbers(path)[self.key[self.starts]][self.round]
            ratios = np.round(sizes / np.maximum(column[rows], 1e-9), 4)
            if column.min() > 0 and share(ratios == mode(ratios)) > 0.99:
                return unit, column * mode(ratios)
        return unit, unit

    def example(self, rows: Array) -> str:
        """Describe a short round with one of the steps `rows`, a mask or an array of indices."""
        numbers = self.round[rows][:20]
        if not len(numbers):
            return ""
        shortest = numbers[(self.lasts - self.starts)[numbers].argmin()]
        return describe_round(self.trace, self.actions, int(shortest))

    def finding(self, kind: Kind, rows: Array, message: str) -> Finding:
        """Make a finding from the steps in the mask `rows`, with their frequency and an example."""
        rounds = len(np.unique(self.round[rows]))
        often = f"This was seen in {rounds:,} of {len(self.starts):,} rounds."
        return Finding(kind, f"{message} {often}", self.example(rows))
