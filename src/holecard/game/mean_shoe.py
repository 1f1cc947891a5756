"""The mean shoe: the cards that are left, on average, at a given card count.

Each card is taken to be unseen with a probability whose log odds are linear in its tag (what it
adds to the running count). That is the maximum-entropy distribution with the given count, and it
never needs more cards than the shoe has.
"""

from collections.abc import Sequence

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.game.count import System
from holecard.game.rules import Rules

_NEWTON_STEPS = 40  # A few suffice, except at the highest and the lowest possible count.


def _without(rules: Rules, seen: Sequence[int]) -> Array:
    return rules.shoe - np.bincount(np.array(seen, int), minlength=11)[1:]


def count_of(system: System, rules: Rules, left: Array) -> float:
    """Return the count that a card counter would have when the cards `left` remain in the shoe.

    `left` is the number of each card, aces first. The result is the unrounded true count, or the
    running count if the system is unbalanced.
    """
    running = float(np.dot(system.tags, rules.shoe - left))
    if system.imbalance(rules):
        return running + system.start(rules)
    return running * rules.deck_size / float(left.sum())


def count_range(
    system: System, rules: Rules, unseen: float, seen: Sequence[int] = ()
) -> tuple[float, float]:
    """Return the lowest and the highest count that are possible with `unseen` cards left.

    They are true counts, or running counts if the system is unbalanced. `seen` lists cards that are
    known to be out of the shoe.
    """
    available, by_tag = _without(rules, seen), np.argsort(system.tags)

    def count_keeping(order: Array) -> float:
        left = np.zeros(10)
        left[order] = np.diff(np.minimum(available[order].cumsum(), unseen), prepend=0)
        return count_of(system, rules, left)

    return count_keeping(by_tag[::-1]), count_keeping(by_tag)


def rounding_interval(system: System, whole: float) -> tuple[float, float]:
    """Return the lowest and highest true count that the system rounds to the integer `whole`.

    For example, a system that rounds down gives (2, 3) for 2.
    """
    if system.rounding == "round":
        return whole - 0.5, whole + 0.5
    if system.rounding == "floor":
        return whole, whole + 1
    return whole - (whole <= 0), whole + (whole >= 0)


def mean_true_count(system: System, rules: Rules, low: float, high: float, unseen: Array) -> float:
    """Return the mean of the true counts from `low` to `high`, weighted by how often they occur.

    The true count at each depth is taken to be normal, with the variance of sampling without
    replacement. Counts nearer to zero are more frequent, so the mean is not quite the midpoint.

    Args:
        system: A system that is balanced on this deck.
        rules: The game.
        low: The lower end of the range.
        high: The upper end.
        unseen: The numbers of unseen cards to average over, all equally likely.
    """
    size = rules.shoe.sum()
    tag_variance = np.square(system.tags) @ rules.shoe / size
    variance = rules.deck_size**2 * tag_variance * np.maximum(size - unseen, 1) / unseen / size
    counts = np.linspace(low, high, 101)
    log_density = -(counts[:, None] ** 2 / variance + np.log(variance)) / 2
    weights = np.exp(log_density - log_density.max()).sum(axis=1)
    return round(float(np.average(counts, weights=weights)), 2) + 0.0


def mean_shoe(
    system: System, rules: Rules, count: float, unseen: float, seen: Sequence[int] = ()
) -> Array:
    """Return the expected number of unseen aces, twos and so on to tens, at a given card count.

    The ten numbers are fractional, and add up to `unseen`.

    Args:
        system: The counting system.
        rules: The game.
        count: The unrounded true count, or the running count if the system is unbalanced.
        unseen: The number of unseen cards.
        seen: Cards that are known to be out of the shoe. The count includes them.

    Raises:
        InputError: If no shoe of that size has that count.
    """
    available = _without(rules, seen)
    if not 0 < unseen <= available.sum():
        raise InputError(
            f"{unseen:g} cards cannot be unseen: the shoe holds {available.sum()} that are not on "
            "the table. Check the decks left."
        )
    lowest, highest = count_range(system, rules, unseen, seen)
    if not lowest - 1e-9 <= count <= highest + 1e-9:
        kind = "running" if system.imbalance(rules) else "true"
        raise InputError(
            f"With {unseen / rules.deck_size:.3g} decks left, a {system.name} {kind} count is "
            f"from {lowest:+.4g} to {highest:+.4g}, so it cannot be {count:+g}. "
            "Check the count and the decks left."
        )
    running = count * unseen / rules.deck_size
    if system.imbalance(rules):
        running = count - system.start(rules)
    features = np.array([np.ones(10), system.tags])
    totals = np.array([unseen, rules.shoe @ system.tags - running])
    return _maximum_entropy(available, features, totals)


def _maximum_entropy(available: Array, features: Array, totals: Array) -> Array:
    """Return the expected number of each card left, by maximum entropy under linear constraints.

    The result `left` satisfies `features @ left == totals`. It is found by Newton's method on the
    convex dual, as in logistic regression. SciPy's solvers would take far longer to import than
    this takes to run.

    Args:
        available: The most that can be left of each of the ten cards.
        features: One row per constraint, with a coefficient for each card. In practice these are
            ones, to fix the number of cards, and the counting system's values, to fix the count.
        totals: The sum that each constraint requires.
    """

    def dual(weights: Array) -> float:
        return float(available @ np.logaddexp(0, weights @ features) - weights @ totals)

    weights = np.zeros(len(totals))
    for _ in range(_NEWTON_STEPS):
        probability = (1 + np.tanh(weights @ features / 2)) / 2
        left: Array = available * probability
        if np.abs(residual := totals - features @ left).max() < 1e-11:
            break
        step = np.linalg.lstsq(features * left * (1 - probability) @ features.T, residual)[0]
        while dual(weights + step) > dual(weights) + 1e-6:  # The full step overshoots.
            step /= 2
        weights += step
    return left
