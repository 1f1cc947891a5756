"""What a count says of the cards left, and how often it says it.

A shoe's tilt is its running count for each unseen card, with the tags moved so that they balance.
On average the share of every card moves in a line with that, whatever the system.
"""

import math
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard.game.count import System, count_bin, new_count_trackers
from holecard.game.rules import Rules

_CARDS_A_ROUND = 5.4
_MOST_DEPTHS = 60
_DEVIATES = np.linspace(-4.5, 4.5, 121)
_SOLVED = np.array([-1, -0.6, -0.33, -0.15, 0, 0.15, 0.33, 0.6, 1])  # Shares of the reach.
_REACH = 4  # Standard deviations of the tilt.
_MOST_GONE = 0.8  # Of any one card, in a shoe that is solved.


class Deals(NamedTuple):
    """The shoes from which rounds are dealt."""

    chance: Array
    unseen: Array
    running: Array  # In hundredths, from 0 at a shuffle.


@kernel
def _place_each(watches: Array, running: Array, unseen: Array, places: Array) -> None:
    for shoe in range(len(places)):
        places[shoe] = count_bin(watches[0], running[shoe], unseen[shoe])


def _depths(rules: Rules) -> tuple[Array, Array]:
    """How many cards are gone when rounds begin, and how many rounds of a shoe each stands for."""
    later = np.arange(3, rules.cut)  # No round takes fewer than four cards, so few begin sooner.
    parts = np.array_split(later, min(len(later), _MOST_DEPTHS))
    gone = [0, *(part[len(part) // 2] for part in parts)]
    return np.array(gone), np.array([1, *(len(part) / _CARDS_A_ROUND for part in parts)])


class Tilts:
    def __init__(self, rules: Rules, system: System) -> None:
        self.size = int(rules.shoe.sum())
        self.shares = rules.shoe / self.size
        self.tags = system.hundredths
        self.mean = system.imbalance(rules) / rules.deck_size
        self.centred = (self.tags - self.mean) * (self.shares > 0)
        # Tags that are all alike tell nothing, and then no shoe is tilted.
        self.variance = max(float(self.shares @ self.centred**2), 1e-9)
        self.step = max(math.gcd(*self.tags.tolist()), 1)
        self._watches = new_count_trackers(system, rules)
        self.deals = self._deals(rules)
        self.solved = self._to_solve()

    def _deals(self, rules: Rules) -> Deals:
        """At each depth the running count is taken as normal, and rounded to one that can occur."""
        gone, rounds = _depths(rules)
        sd = np.sqrt(self.variance * gone * (self.size - gone) / (self.size - 1))
        running = self.mean * gone[:, None] + np.outer(sd, _DEVIATES)
        running = self.step * np.rint(running / self.step).astype(int)
        chance = np.outer(rounds, np.exp(-(_DEVIATES**2) / 2)).ravel()
        unseen = (self.size - gone).repeat(len(_DEVIATES))
        shoes, same = np.unique([unseen, running.ravel()], axis=1, return_inverse=True)
        return Deals(np.bincount(same, chance) / chance.sum(), *shoes)

    def _to_solve(self) -> Array:
        chance, unseen, running = self.deals
        reach = _REACH * math.sqrt(chance @ self.of(unseen, running) ** 2)
        if not reach:
            return _SOLVED
        rising = min(reach, _MOST_GONE * self.variance / self.centred.max())
        falling = min(reach, _MOST_GONE * self.variance / -self.centred.min())
        return _SOLVED * np.where(_SOLVED > 0, rising, falling)

    def of(self, unseen: Array, running: Array) -> Array:
        tilt: Array = (running - self.mean * (self.size - unseen)) / unseen
        return tilt

    def within_reach(self, tilt: Array) -> Array:
        near: Array = np.clip(tilt, self.solved[0], self.solved[-1])
        return near

    def shoe(self, tilt: float) -> Array:
        """Its cards come in fractions. It has a full shoe's size, since a card that is dealt
        tells no more of the rest than it would there, apart from what it adds to the count.
        """
        cards: Array = self.size * self.shares * (1 - self.centred * tilt / self.variance)
        return cards

    def likelier(self, tilt: Array, tags: int, cards: int) -> Array:
        """How much a tilt multiplies the chance of so many cards whose tags have this sum."""
        rate = -self.within_reach(tilt) / self.variance
        per_card = np.exp(np.outer(rate, self.centred)) @ self.shares
        factor: Array = np.exp(rate * (tags - self.mean * cards)) / per_card**cards
        return factor

    def places(self, unseen: Array, running: Array) -> Array:
        """In COUNTS, as the player works them out."""
        places = np.empty(len(unseen), int)
        _place_each(self._watches, np.ascontiguousarray(running), unseen.copy(), places)
        return places

    def between(self, tilt: Array) -> Array:
        """[tilt, solved shoe]: weights that interpolate between those."""
        corners = np.eye(len(self.solved))
        return np.column_stack([np.interp(tilt, self.solved, corner) for corner in corners])
