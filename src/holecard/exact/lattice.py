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
from holecard.exact.dealer import dealer_outcomes
from holecard.game.actions import DOUBLE, HIT, STAND, SURRENDER
from holecard.game.hands import BUST, KEY, NEXT, SIZE, cards_in
from holecard.game.house import HANDS, house_of
from holecard.game.rules import Rules
from holecard.game.situations import situations

# The nodes of two cards: the first hands, ten split cards with ten second cards each and no room to
# split again, the ten pairs with room, and the guides.
FIRST, AFTER_SPLIT, RESPLIT, OPENING = slice(55), slice(55, 155), slice(155, 165), slice(220)
UNSPLIT, GUIDE = 0, 11  # Origins, beside the split cards 1 to 10.
NO_NODE = -1  # After a bust, or after an action that is not offered.


class Graph(NamedTuple):
    hand: Array  # [node], like the next four
    origin: Array
    doubled: Array
    guide: Array  # The node whose values decide its play.
    weighed: Array  # The actions whose values are needed, as bits.
    legal: Array  # [node, upcard - 1]
    situation: Array  # [node, upcard - 1]
    child: Array  # [node, 0 for a hit or 1 for a double, card - 1]
    node: Array  # [doubled, origin, hand]

    @property
    def split_card(self) -> Array:
        """The card that went to the other hand, or 0."""
        return self.origin % GUIDE


def _two_cards() -> tuple[Array, Array]:
    first, cards = np.flatnonzero(SIZE == 2), np.arange(1, 11)
    after_split = NEXT[1:11, 1:]
    hand = np.concatenate([first, after_split.ravel(), after_split.diagonal(), first])
    origin = np.concatenate([0 * first, cards.repeat(10), cards, 0 * first + GUIDE])
    return hand.astype(int), origin


def _weighed(legal: Array) -> Array:
    """[origin, hand]: all that is legal against any upcard. Two cards that guide others weigh
    every action, so that best play has an answer under other rules too.
    """
    weighed = np.bitwise_or.reduce(legal, axis=-1)
    weighed[GUIDE] = np.bitwise_or.reduce(weighed[1:], axis=0)
    weighed[np.ix_([UNSPLIT, GUIDE], SIZE == 2)] = 0b1111
    return weighed


def _held(weighed: Array, splits: bool) -> Array:
    """[doubled, origin, hand]: whether there is such a node."""
    held = np.zeros((2, GUIDE + 1, HANDS), bool)
    live, doubled = held
    live[[UNSPLIT, GUIDE]] = SIZE >= 2
    hand, origin = _two_cards()
    live[origin, hand] |= splits
    for size in range(2, SIZE.max()):
        level = np.flatnonzero(size == SIZE)
        for action, reached in ((HIT, live), (DOUBLE, doubled)):
            origin, nth = np.nonzero(live[:, level] & (weighed[:, level] >> action & 1 > 0))
            reached[origin[:, None], NEXT[level[nth], 1:]] = True
    held[..., BUST:] = False
    return held


@lru_cache(maxsize=8)
def graph_of(rules: Rules) -> Graph:
    house = house_of(rules)
    as_split_from = np.append(np.arange(11), 10)  # [origin]
    legal = house.legal[:, as_split_from, 0]  # [doubled, origin, hand, upcard - 1]
    weighed = np.array([_weighed(by_origin) for by_origin in legal])
    held = _held(weighed[0], rules.max_hands > 1) & (SIZE > 2)
    doubled, hand, origin = np.nonzero(held.transpose(0, 2, 1))  # A guide follows its hands.
    first_hand, first_origin = _two_cards()
    hand, origin = np.append(first_hand, hand), np.append(first_origin, origin)
    doubled = np.append(0 * first_hand, doubled)

    node = np.full(held.shape, NO_NODE, np.int32)
    node[doubled, origin, hand] = np.arange(len(hand))
    offered = legal[doubled, origin, hand]
    offered[FIRST] = house.offered()[hand[FIRST]]
    offered[RESPLIT] = house.legal[0, origin[RESPLIT], int(rules.max_hands > 2), hand[RESPLIT]]
    return Graph(
        hand=hand,
        origin=origin,
        doubled=doubled,
        guide=node[doubled, np.where(origin == UNSPLIT, UNSPLIT, GUIDE), hand],
        weighed=weighed[doubled, origin, hand],
        legal=offered,
        situation=situations(hand[:, None], origin[:, None] > 0, offered).astype(np.int32),
        child=node[np.arange(2)[:, None], origin[:, None, None], NEXT[hand, None, 1:]].copy(),
        node=node,
    )


class Lattice(NamedTuple):
    graph: Graph
    mass: Array  # [node, upcard - 1, extra pair cards]
    stand: Array  # The same shape: mass times the mean return of standing.
    surrender: Array
    natural: Array  # [first hand, upcard - 1]: its chance together with a peek that finds one


class ActionReturns(NamedTuple):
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
        endings = dealer_outcomes(shoe - removed, depletes, house)
    else:
        endings = dealer_outcomes(shoe[None], depletes, house).repeat(len(removed), axis=0)
    mass, stand, surrender = (np.zeros((len(which), 10, which.shape[1])) for _ in range(3))
    played = house.outcome_count - house.peek  # The last ending is a natural.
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
def _back_up(nodes: Array, graph: Graph, mass: Array, play: ActionReturns, improve: bool) -> None:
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


def backward_pass(
    lattice: Lattice, choice: Array | None = None, nodes: Array | None = None
) -> ActionReturns:
    """The backward pass, for best play unless each node's `choice` is given. It never splits."""
    graph, shape = lattice.graph, lattice.mass.shape
    returns = lattice.stand, np.zeros(shape), np.zeros(shape), lattice.surrender
    chosen = np.zeros(graph.legal.shape, np.uint8) if choice is None else choice.astype(np.uint8)
    play = ActionReturns(returns, chosen)
    nodes = np.arange(len(chosen)) if nodes is None else nodes
    _back_up(nodes, graph, lattice.mass, play, choice is None)
    return play
