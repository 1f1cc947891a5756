"""Every hand, split or not, with its chance and what standing on it returns.

A node is a hand with the card it was split from (0 if none). Figures are joint: a node's `mass`
is the chance of the upcard, of its cards in one given order and, where the dealer peeks, of no
dealer's natural. So a hit is worth the plain sum of the nodes it leads to. The last axis holds the
same figures with 0, 1, 2... more pair cards drawn to other hands, which `splits` needs.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from holecard.exact.dealer import dealer_endings
from holecard.game.actions import HIT_OR_STAND
from holecard.game.hands import BUST, CARDS, KEY, NEXT, SIZE, TWO_CARDS, cards_in
from holecard.game.house import DEALER_NATURAL, house_of
from holecard.game.rules import Rules
from holecard.game.situations import DECISIONS, situations
from holecard.support.compiled import Array, allocating_kernel, kernel

# The nodes in order: 55 first hands, ten split cards with ten second cards each, larger hands.
FIRST, AFTER_SPLIT, OPENING = slice(0, 55), slice(55, 155), slice(0, 155)
_OPENINGS = OPENING.stop


def _nodes() -> tuple[Array, Array]:
    split_card, second = np.indices((10, 10)).reshape(2, -1) + 1
    holds = np.column_stack([CARDS > 0, np.ones(len(CARDS), bool)]) & (SIZE > 2)[:, None]
    hand, column = np.nonzero(holds)  # A hand's unsplit node comes after its split ones.
    first = np.arange(TWO_CARDS.start, TWO_CARDS.stop)
    return (
        np.concatenate([first, NEXT[split_card, second], hand]),
        np.concatenate([0 * first, split_card, (column + 1) % 11]),
    )


HAND, SPLIT_CARD = _nodes()
NODE = np.full((len(SIZE), 11), -1, np.int32)  # [hand, split card]; -1 for a bust
NODE[HAND, SPLIT_CARD] = np.arange(len(HAND))
CHILD = NODE[NEXT[HAND, 1:], SPLIT_CARD[:, None]]  # [node, card - 1]
SITUATION = situations(HAND, SPLIT_CARD > 0, HIT_OR_STAND)
EVERY_NODE, UNSPLIT = np.arange(len(HAND)), np.flatnonzero(SPLIT_CARD == 0)


@cache
def _removals(depth: int) -> tuple[Array, Array]:
    """The distinct sets of cards that nodes take from the shoe, and which is [node, extra]'s."""
    keys = KEY[HAND, None] + KEY[SPLIT_CARD, None] * np.arange(1, depth + 1)
    distinct, which = np.unique(keys, return_inverse=True)
    return cards_in(distinct), which.reshape(keys.shape)


def _chance_of(removed: Array, shoe: Array, depletes: bool) -> Array:
    """The chance of drawing each set of cards in one given order."""
    gone = np.arange(31) * depletes

    def ways(cards: Array) -> Array:
        return np.cumprod(np.insert(np.maximum(cards[:, None] - gone, 0.0), 0, 1, axis=1), axis=1)

    orders = ways(shoe.sum(keepdims=True))[0, removed.sum(axis=1)]
    chance: Array = ways(shoe)[np.arange(10), removed].prod(axis=1) / np.maximum(orders, 1)
    return chance


@kernel
def _weigh(
    which: Array, chance: Array, endings: Array, returns: Array, mass: Array, stand: Array
) -> None:
    for node in range(len(which)):
        for extra in range(which.shape[1]):
            removal = which[node, extra]
            for up in range(10):
                played = back = 0.0
                for ending in range(returns.shape[1]):
                    played += endings[removal, up, ending]
                    back += endings[removal, up, ending] * returns[node, ending]
                mass[node, up, extra] = chance[removal] * played
                stand[node, up, extra] = chance[removal] * back


class Lattice(NamedTuple):
    """Returns count the stake back, so a bust returns 0 and needs no node."""

    mass: Array  # [node, upcard - 1, extra pair cards]
    stand: Array  # The same shape: mass times the mean return of standing.
    natural: Array  # [first hand, upcard - 1]: its chance together with a dealer's natural.


def lattice_of(rules: Rules, shoe: Array) -> Lattice:
    house, depletes = house_of(rules), not rules.infinite
    removed, which = _removals(max(1, 2 * rules.max_hands - 3))
    chance = _chance_of(removed, shoe, depletes)
    if depletes:
        endings = dealer_endings(shoe - removed, depletes, house.dealer_draws)
    else:
        endings = dealer_endings(shoe[None], depletes, house.dealer_draws).repeat(len(removed), 0)
    played = DEALER_NATURAL if rules.peek else DEALER_NATURAL + 1
    returns = 1 + house.payoff[HAND, np.sign(SPLIT_CARD), :played]
    mass, stand = np.empty((2, len(HAND), 10, which.shape[1]))
    _weigh(which, chance, endings, returns, mass, stand)
    first = which[FIRST, 0]
    return Lattice(mass, stand, chance[first, None] * endings[first, :, DEALER_NATURAL])


@allocating_kernel
def _back_up(
    nodes: Array, hand: Array, child: Array, stand: Array, hits: Array, improve: Array, hit: Array
) -> None:
    depth = stand.shape[2]
    best, total = np.empty((len(stand), 10 * depth)), hit.reshape(len(hit), -1)
    for node in nodes[::-1]:
        for card in range(10):
            following = child[node, card]
            if following >= 0:
                for place in range(10 * depth):
                    total[node, place] += best[following, place]
        for up in range(10):
            if improve[node]:
                hits[hand[node], up] = hit[node, up, 0] > stand[node, up, 0]
            hitting = hits[hand[node], up]
            for extra in range(depth):
                place = up * depth + extra
                best[node, place] = total[node, place] if hitting else stand[node, up, extra]


def hit_returns(lattice: Lattice, hits: Array, nodes: Array = EVERY_NODE) -> Array:
    """What a hit returns if later hands hit where `hits[hand, upcard - 1]` says."""
    hit = np.zeros(lattice.stand.shape)
    _back_up(nodes, HAND, CHILD, lattice.stand, hits, np.zeros(len(HAND), bool), hit)
    return hit


def best_hits(lattice: Lattice, may_hit: Array) -> tuple[Array, Array]:
    """Where an unsplit hand does best to hit, and `hit_returns` when every hand does so."""
    hits, hit = np.zeros((BUST, 10), bool), np.zeros(lattice.stand.shape)
    _back_up(EVERY_NODE, HAND, CHILD, lattice.stand, hits, (SPLIT_CARD == 0) & may_hit[HAND], hit)
    return hits, hit


@allocating_kernel
def _flow(
    child: Array, situation: Array, lattice: Lattice, hit: Array, opening: Array, hits: Array
) -> tuple[Array, Array]:
    met, gain = np.zeros(DECISIONS), np.zeros(DECISIONS)
    depth = opening.shape[2]
    paths, reached = np.zeros((len(child), depth)), np.zeros(len(child), np.bool_)
    for up in range(10):
        for node in range(len(child)):
            if node < _OPENINGS:
                onward = 0.0
                for extra in range(depth):
                    paths[node, extra] = opening[node, up, extra]
                    onward = max(onward, 1.0 * (paths[node, extra] != 0))
            elif reached[node]:
                row, reached[node] = situation[node], False
                onward = hits[row, up]
                for extra in range(depth):
                    edge = hit[node, up, extra] - lattice.stand[node, up, extra]
                    met[row, up] += paths[node, extra] * lattice.mass[node, up, extra]
                    gain[row, up] += paths[node, extra] * edge
            else:
                continue
            for card in range(10 if onward else 0):
                following = child[node, card]
                if following >= 0:
                    reached[following] = True
                    for extra in range(depth):
                        paths[following, extra] += onward * paths[node, extra]
            for extra in range(depth):
                paths[node, extra] = 0.0
    return met, gain


def flow(lattice: Lattice, hit: Array, opening: Array, hits: Array) -> tuple[Array, Array]:
    """Follow a strategy through the hands of three cards or more.

    `opening` weighs the hits made on two cards and `hits[situation, upcard - 1]` is the chance of
    each later one. Returns how often each decision is met per round, and what hitting there gains
    per round over standing.
    """
    return _flow(CHILD, SITUATION, lattice, hit, opening, hits)
