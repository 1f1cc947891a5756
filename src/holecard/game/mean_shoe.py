"""The cards that are left, on average, at a given count.

Each card is taken to be unseen with a chance whose log odds are linear in its tag. That is the
even-handed way to meet the count (maximum entropy), and it never takes more than the shoe holds.
"""

from collections.abc import Sequence

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.game.count import System, new_count_trackers
from holecard.game.rules import Rules

_SURE = 40  # Log odds that a float cannot tell from certainty.


def _stock(rules: Rules, seen: Sequence[int]) -> Array:
    return rules.shoe - np.bincount(np.array(seen, int), minlength=11)[1:]


def count_of(system: System, rules: Rules, left: Array) -> float:
    """With these cards unseen: the true count or, if unbalanced, the running count. Not rounded."""
    running = float(np.dot(system.tags, rules.shoe - left))
    if system.imbalance(rules):
        return running + new_count_trackers(system, rules)["initial"].item() / 100
    return running * rules.deck_size / float(left.sum())


def count_range(
    system: System, rules: Rules, unseen: float, seen: Sequence[int] = ()
) -> tuple[float, float]:
    """The lowest and the highest count that there can be with so many cards unseen."""
    stock, rising = _stock(rules, seen), np.argsort(system.tags)

    def keeping(order: Array) -> float:
        left = np.zeros(10)
        left[order] = np.diff(np.minimum(stock[order].cumsum(), unseen), prepend=0)
        return count_of(system, rules, left)

    return keeping(rising[::-1]), keeping(rising)


def mean_shoe(
    system: System, rules: Rules, count: float, unseen: float, seen: Sequence[int] = ()
) -> Array:
    """[card - 1]: how many of the `unseen` cards are of each kind, in fractions of a card.

    The cards `seen` are known to be out of the shoe, and are in the count.
    """
    from scipy.optimize import brentq
    from scipy.special import expit

    stock, tags = _stock(rules, seen), np.array(system.tags, float)
    if not 0 < unseen <= stock.sum():
        raise InputError(
            f"{unseen:g} cards cannot be unseen: the shoe holds {stock.sum()} that are not on the "
            "table. Check the decks left."
        )
    lowest, highest = count_range(system, rules, unseen, seen)
    if not lowest - 1e-9 <= count <= highest + 1e-9:
        kind = "running" if system.imbalance(rules) else "true"
        raise InputError(
            f"With {unseen / rules.deck_size:.3g} decks left, a {system.name} {kind} count is "
            f"from {lowest:+.4g} to {highest:+.4g}, so it cannot be {count:+g}. "
            "Check the count and the decks left."
        )
    if highest - lowest < 1e-9:
        return stock * unseen / stock.sum()

    def tilted(slope: float) -> Array:
        reach = _SURE + np.abs(slope * tags).max()
        level = brentq(lambda level: stock @ expit(level + slope * tags) - unseen, -reach, reach)
        return stock * expit(level + slope * tags)

    steepest = _SURE / np.diff(np.unique(tags)).min()
    count = np.clip(count, lowest + 1e-10, highest - 1e-10)
    slope = brentq(lambda s: count_of(system, rules, tilted(s)) - count, -steepest, steepest)
    return tilted(slope)
