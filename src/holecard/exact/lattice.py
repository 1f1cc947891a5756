"""Every node of the graph, with its chance and what each action returns.

Figures are joint: a node's `mass` is the chance of the upcard, of its cards in one given order and,
where the dealer has peeked, of no dealer's natural. So a hit is worth the plain sum of the nodes it
leads to. Returns count the stake back, so a bust returns 0 and needs no node. The last axis holds
the same figures with 0, 1, 2... more pair cards drawn to other hands, which `splits` needs.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, allocating_kernel, kernel
from holecard.exact.dealer import dealer_endings
from holecard.exact.graph import FIRST, Graph, graph_of
from holecard.game.actions import DOUBLE, HIT, STAND, SURRENDER
from holecard.game.hands import KEY, cards_in
from holecard.game.rules import Rules
from holecard.game.tabulated import house_of


class Lattice(NamedTuple):
    graph: Graph
    mass: Array  # [node, upcard - 1, extra pair cards]
    stand: Array  # The same shape: mass times the mean return of standing.
    surrender: Array
    natural: Array  # [first hand, upcard - 1]: its chance together with a peek that finds one


class Play(NamedTuple):
    """What every action returns, when the hands that it leads to play their `choice`."""

    returns: tuple[Array, ...]  # By action but a split: [node, upcard - 1, extra pair cards]
    choice: Array  # [node, upcard - 1]


@lru_cache(maxsize=8)
def _removals(rules: Rules) -> tuple[Array, Array]:
    """The distinct sets of cards that nodes take from the shoe, and which is [node, extra]'s."""
    graph, depth = graph_of(rules), max(1, 2 * rules.max_hands - 3)
    keys = KEY[graph.hand, None] + KEY[graph.split_card, None] * np.arange(1, depth + 1)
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
    nodes: Array,
    which: Array,
    chance: Array,
    endings: Array,
    returns: Array,
    out: tuple[Array, ...],
) -> None:
    mass, joint = out
    for node in nodes:
        for extra in range(which.shape[1]):
            removal = which[node, extra]
            for up in range(10):
                played = back = 0.0
                for ending in range(returns.shape[1]):
                    played += endings[removal, up, ending]
                    back += endings[removal, up, ending] * returns[node, ending]
                mass[node, up, extra] = chance[removal] * played
                joint[node, up, extra] = chance[removal] * back


def lattice_of(rules: Rules, shoe: Array) -> Lattice:
    house, graph, depletes = house_of(rules), graph_of(rules), not rules.infinite
    removed, which = _removals(rules)
    chance = _chance_of(removed, shoe, depletes)
    if depletes:
        endings = dealer_endings(shoe - removed, depletes, house)
    else:
        endings = dealer_endings(shoe[None], depletes, house).repeat(len(removed), axis=0)
    mass, stand, surrender = (np.zeros((len(which), 10, which.shape[1])) for _ in range(3))
    played = house.endings - house.peek  # The last ending is a natural.
    for action, joint in ((STAND, stand), (SURRENDER, surrender)):
        paid = house.winnings[
            int(action == SURRENDER), graph.doubled, np.sign(graph.origin), graph.hand
        ]
        returns = 1 + graph.doubled[:, None] + paid[:, :played]
        _weigh(
            np.flatnonzero(graph.weighed >> action & 1),
            which,
            chance,
            endings,
            returns,
            (mass, joint),
        )
    first = which[FIRST, 0]
    natural = house.peek * chance[first, None] * endings[first, :, -1]
    return Lattice(graph, mass, stand, surrender, natural)


@kernel
def _add_children(children: Array, worth: Array, total: Array) -> None:
    for child in children:
        if child >= 0:
            for place in range(len(total)):
                total[place] += worth[child, place]


@allocating_kernel
def _back_up(nodes: Array, graph: Graph, mass: Array, play: Play, improve: bool) -> None:
    (stand, hit, double, surrender), depth = play.returns, mass.shape[2]
    worth = np.empty((len(mass), 10 * depth))
    for node in nodes[::-1]:
        if graph.weighed[node] >> HIT & 1:
            _add_children(graph.child[node, 0], worth, hit[node].reshape(-1))
        if graph.weighed[node] >> DOUBLE & 1:
            for up, extra in np.ndindex(10, depth):
                double[node, up, extra] = -mass[node, up, extra]  # The second stake.
            _add_children(graph.child[node, 1], worth, double[node].reshape(-1))
        guide = graph.guide[node]
        for up in range(10):
            if improve:
                legal, best, most = graph.legal[node, up], STAND, stand[guide, up, 0]
                if legal >> HIT & 1 and hit[guide, up, 0] > most:
                    best, most = HIT, hit[guide, up, 0]
                if legal >> DOUBLE & 1 and double[guide, up, 0] > most:
                    best, most = DOUBLE, double[guide, up, 0]
                if legal >> SURRENDER & 1 and surrender[guide, up, 0] > most:
                    best = SURRENDER
                play.choice[node, up] = best
            chosen = play.returns[play.choice[node, up]]
            for extra in range(depth):
                worth[node, up * depth + extra] = chosen[node, up, extra]


def played(lattice: Lattice, choice: Array | None = None, nodes: Array | None = None) -> Play:
    """The backward pass, for best play unless each node's `choice` is given. It never splits."""
    graph, shape = lattice.graph, lattice.mass.shape
    returns = lattice.stand, np.zeros(shape), np.zeros(shape), lattice.surrender
    chosen = np.zeros(graph.legal.shape, np.uint8) if choice is None else choice.astype(np.uint8)
    play = Play(returns, chosen)
    nodes = np.arange(len(chosen)) if nodes is None else nodes
    _back_up(nodes, graph, lattice.mass, play, choice is None)
    return play
