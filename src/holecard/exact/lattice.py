"""The graph of the player's hands, and the backward pass over it that finds best play.

**The graph.** A node is a hand, together with the card that it was split from and whether it was
doubled. Hitting or doubling leads to one child for each card. Parents are numbered before their
children, so one loop in reverse visits children first. The graph depends only on the rules. The
lattice adds the probabilities and returns for one shoe.

**Joint values.** A node's `mass` is the probability of the upcard and of the node's cards in one
given order, and, where the dealer peeks, of no dealer's natural. A joint return is the mass times
the expected return. The probability of each draw is then already part of the child's joint return,
so that of a hit is simply the sum of its children's. A return is all that the player gets back,
including the stake, so a bust returns 0 and needs no node. A value is the return minus the stake.

**Split hands.** A split hand is valued with the other pair card out of the shoe. The last axis of
each array repeats its values with 0, 1, 2, ... further pair cards gone to other hands, which
`holecard.exact.openings` needs for resplits. A split hand does not choose by these values, though,
because a `Strategy` cannot see other hands. It chooses by those of its guide: a node with the same
cards and the legal actions and payoffs of a split hand, but with no other card removed.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel, light_kernel
from holecard.exact.dealer import dealer_outcomes
from holecard.game.actions import DOUBLE, HIT, STAND, SURRENDER
from holecard.game.hands import BUST, KEY, NEXT, SIZE, cards_in
from holecard.game.house import HANDS, house_of
from holecard.game.rules import Rules
from holecard.game.situations import situations

# The two-card nodes come first, in these ranges.
FIRST = slice(55)  # The first hands: those that are dealt, before any split.
AFTER_SPLIT = slice(55, 155)  # Each split card with each second card, with no room to split again.
RESPLIT = slice(155, 165)  # The pairs made after a split, with room to split again.
OPENING = slice(220)  # All of those, and then the 55 two-card guides.
UNSPLIT, GUIDE = 0, 11  # A node's origin is one of these, or the split card from 1 to 10.
NO_NODE = -1  # The child after a bust, or after an action that is not legal.


class Graph(NamedTuple):
    """Every hand that a player can hold under some rules, and where each action leads.

    A node is a hand's cards, the card that it was split from (if any), and whether it was doubled.
    Its children are the nodes that one more card makes. The solver works backwards over this graph.
    """

    hand: Array  # Indexed by node, as are the next four.
    origin: Array  # UNSPLIT, the card that the hand was split from, or GUIDE.
    doubled: Array
    guide: Array  # The node whose values choose its action. An unsplit hand is its own guide.
    valued: Array  # The actions whose values must be computed, as a bit mask.
    legal: Array  # [node, upcard - 1]: bit masks of the legal actions
    situation: Array  # [node, upcard - 1]
    child: Array  # [node, 0 for a hit or 1 for a double, card - 1]
    node: Array  # [doubled, origin, hand]: the node's number, or NO_NODE

    @property
    def split_card(self) -> Array:
        """For each hand that the solver values, the pair card that it was split from, or 0.

        That card's twin went to the other hand, and so is also out of the shoe.
        """
        return self.origin % GUIDE


def _two_card_nodes() -> tuple[Array, Array]:
    """List the two-card hands that are the first nodes of the solver's graph of hands, in order.

    They are the hands as dealt, the hands after a split, the pairs that may be resplit, and the
    guides. A guide is a copy of a hand that is valued as if split, but with no other pair card out
    of the shoe. Split hands choose their actions by it, since a `Strategy` cannot see other hands.

    Returns:
        Each node's hand number, and its origin: `UNSPLIT`, the card that it was split from, or
        `GUIDE`.
    """
    first, cards = np.flatnonzero(SIZE == 2), np.arange(1, 11)
    after_split = NEXT[1:11, 1:]
    hand = np.concatenate([first, after_split.ravel(), after_split.diagonal(), first])
    origin = np.concatenate([0 * first, cards.repeat(10), cards, 0 * first + GUIDE])
    return hand.astype(int), origin


def _valued_actions(legal: Array) -> Array:
    """Return a bit mask, for each hand, of the actions whose values the solver must compute.

    Those are the actions that are legal against some upcard. On two cards, all actions but a split
    are valued even if illegal, so that the optimal strategy also has an answer when it is scored
    under rules that allow more.

    Args:
        legal: Bit masks of the legal actions, indexed [origin, hand, upcard - 1]. The origin says
            how the hand arose: `UNSPLIT`, or the card that it was split from, or `GUIDE`. A guide
            is a copy of a split hand, valued with no other pair card out of the shoe, by which
            split hands choose their actions.

    Returns:
        The masks, indexed [origin, hand]. The extra two-card actions are set only for the origins
        `UNSPLIT` and `GUIDE`.
    """
    valued = np.bitwise_or.reduce(legal, axis=-1)
    valued[GUIDE] = np.bitwise_or.reduce(valued[1:], axis=0)
    valued[np.ix_([UNSPLIT, GUIDE], SIZE == 2)] = 0b1111
    return valued


def _existing_nodes(valued: Array, splits: bool) -> Array:
    """Find which hands need a node in the solver's graph, by drawing on from the two-card hands.

    Args:
        valued: Bit masks of the actions to follow, indexed [origin, hand]. A hand's origin is
            `UNSPLIT`, the card that it was split from, or `GUIDE` for a copy used only to choose
            split hands' actions.
        splits: Whether the rules allow splitting.

    Returns:
        Booleans indexed [doubled, origin, hand]. Busted hands get no node.
    """
    exists = np.zeros((2, GUIDE + 1, HANDS), bool)
    live, doubled = exists
    live[[UNSPLIT, GUIDE]] = SIZE >= 2
    hand, origin = _two_card_nodes()
    live[origin, hand] |= splits
    for size in range(2, SIZE.max()):
        level = np.flatnonzero(size == SIZE)
        for action, reached in ((HIT, live), (DOUBLE, doubled)):
            origin, nth = np.nonzero(live[:, level] & (valued[:, level] >> action & 1 > 0))
            reached[origin[:, None], NEXT[level[nth], 1:]] = True
    exists[..., BUST:] = False
    return exists


@lru_cache(maxsize=8)
def graph_of(rules: Rules) -> Graph:
    """Build the graph of every hand that a player can hold under these rules, for the solver.

    Each node is a hand, and its children are the hands that one more card makes of it.
    """
    house = house_of(rules)
    as_split_from = np.append(np.arange(11), 10)  # [origin]
    legal = house.legal[:, as_split_from, 0]  # [doubled, origin, hand, upcard - 1]
    valued = np.array([_valued_actions(by_origin) for by_origin in legal])
    exists = _existing_nodes(valued[0], rules.max_hands > 1) & (SIZE > 2)
    doubled, hand, origin = np.nonzero(exists.transpose(0, 2, 1))  # Sorted by hand, then origin.
    first_hand, first_origin = _two_card_nodes()
    hand, origin = np.append(first_hand, hand), np.append(first_origin, origin)
    doubled = np.append(0 * first_hand, doubled)

    node = np.full(exists.shape, NO_NODE, np.int32)
    node[doubled, origin, hand] = np.arange(len(hand))
    offered = legal[doubled, origin, hand]
    offered[FIRST] = house.offered()[hand[FIRST]]
    offered[RESPLIT] = house.legal[0, origin[RESPLIT], int(rules.max_hands > 2), hand[RESPLIT]]
    return Graph(
        hand=hand,
        origin=origin,
        doubled=doubled,
        guide=node[doubled, np.where(origin == UNSPLIT, UNSPLIT, GUIDE), hand],
        valued=valued[doubled, origin, hand],
        legal=offered,
        situation=situations(hand[:, None], origin[:, None] > 0, offered).astype(np.int32),
        child=node[np.arange(2)[:, None], origin[:, None, None], NEXT[hand, None, 1:]].copy(),
        node=node,
    )


class Lattice(NamedTuple):
    """The graph of all player hands (nodes), with their probabilities and payouts for one shoe.

    A node's `mass` is the probability of drawing its cards in one given order, and the upcard, and,
    where the dealer peeks, of no dealer's natural. `stand` and `surrender` hold joint returns: the
    mass times the expected payout, stake included, of ending the hand that way.
    """

    graph: Graph
    mass: Array  # [node, upcard - 1, extra pair cards]
    stand: Array  # The same shape: the joint return of standing.
    surrender: Array  # The same, of surrendering.
    natural: Array  # [first hand, upcard - 1]: the mass of deals in which the peek finds a natural


class ActionReturns(NamedTuple):
    """The result of backward induction: an action for every hand, and what each action returns.

    `choice` is the action taken at each node (player hand). `returns` has an array each for stand,
    hit, double and surrender. An entry is the expected payout, stake included, of taking that
    action and following `choice` afterwards, times the probability of the node's cards.
    """

    returns: tuple[Array, ...]  # One array like `Lattice.mass` for each action other than a split.
    choice: Array  # [node, upcard - 1]


def ratio_or_nan(joint: Array, mass: Array) -> Array:
    """Divide probability-weighted values by their probability `mass`, giving NaN where it is 0."""
    return np.divide(joint, mass, out=np.full(joint.shape, np.nan), where=mass > 0)


@lru_cache(maxsize=8)
def _removals(rules: Rules) -> tuple[Array, Array]:
    """List the distinct sets of cards that the player's possible hands take out of the shoe.

    A split hand also takes out the pair cards that went to other hands. Many hands share a set, so
    the dealer's probabilities are computed only once for each set.

    Returns:
        The sets' card counts, indexed [set, card - 1]. Then the set of each hand, indexed [node of
        the graph of hands, further pair cards gone to resplits].
    """
    graph, depth = graph_of(rules), max(1, 2 * rules.max_hands - 3)
    keys = KEY[graph.hand, None] + KEY[graph.split_card, None] * np.arange(1, depth + 1)
    distinct, which = np.unique(keys, return_inverse=True)
    return cards_in(distinct), which.reshape(keys.shape)


def _probability_of(removed: Array, shoe: Array, depletes: bool) -> Array:
    """Return the probability of drawing each set of cards from a shoe in one given order.

    Args:
        removed: How many of each card the sets hold, indexed [set, card - 1].
        shoe: The number of each card in the shoe, aces first.
        depletes: Whether drawn cards leave the shoe. It is false for an infinite deck.
    """
    gone = np.arange(31) * depletes

    def ways(cards: Array) -> Array:
        return np.cumprod(np.insert(np.maximum(cards[:, None] - gone, 0.0), 0, 1, axis=1), axis=1)

    orders = ways(shoe.sum(keepdims=True))[0, removed.sum(axis=1)]
    probability: Array = ways(shoe)[np.arange(10), removed].prod(axis=1) / np.maximum(orders, 1)
    return probability


@light_kernel
def _fill_joint_returns(
    nodes: Array,
    which: Array,
    probability: Array,
    outcomes: Array,
    returns: Array,
    out: tuple[Array, ...],
) -> None:
    """Compute hands' probabilities, and their probability-weighted payouts if they draw no more.

    Args:
        nodes: The hands to compute, as indices into the solver's graph.
        which: The index of the set of cards that each hand takes out of the shoe, by [node, extra].
            `extra` is the number of further pair cards gone to resplits.
        probability: The probability of drawing each such set in one given order.
        outcomes: The probability of each upcard and dealer's result once a set is out, indexed
            [set, upcard - 1, outcome].
        returns: What a hand gets back, stake included, indexed [node, outcome].
        out: Two arrays to fill, indexed [node, upcard - 1, extra]: the probability of the hand and
            upcard, and that probability times the expected payout.
    """
    mass, joint = out
    for node in nodes:
        for extra in range(which.shape[1]):
            removal = which[node, extra]
            for up in range(10):
                total = returned = 0.0
                for outcome in range(returns.shape[1]):
                    total += outcomes[removal, up, outcome]
                    returned += outcomes[removal, up, outcome] * returns[node, outcome]
                mass[node, up, extra] = probability[removal] * total
                joint[node, up, extra] = probability[removal] * returned


def lattice_of(rules: Rules, shoe: Array) -> Lattice:
    """Compute every player hand's probability in a shoe, and its payouts for stand and surrender.

    The result is the input to `backward_pass`, which values hitting and doubling. Payouts are
    stored multiplied by the hand's probability.

    Args:
        rules: The game.
        shoe: The number of each card, aces first.
    """
    house, graph, depletes = house_of(rules), graph_of(rules), not rules.infinite
    removed, which = _removals(rules)
    probability = _probability_of(removed, shoe, depletes)
    if depletes:
        outcomes = dealer_outcomes(shoe - removed, depletes, house)
    else:
        outcomes = dealer_outcomes(shoe[None], depletes, house).repeat(len(removed), axis=0)
    mass, stand, surrender = (np.zeros((len(which), 10, which.shape[1])) for _ in range(3))
    # The last outcome is a natural. After a peek it is not among those that are played out.
    played_outcomes = house.outcome_count - house.peek
    for action, joint in ((STAND, stand), (SURRENDER, surrender)):
        paid = house.winnings[
            int(action == SURRENDER), graph.doubled, np.sign(graph.origin), graph.hand
        ]
        returns = 1 + graph.doubled[:, None] + paid[:, :played_outcomes]
        _fill_joint_returns(
            np.flatnonzero(graph.valued >> action & 1),
            which,
            probability,
            outcomes,
            returns,
            (mass, joint),
        )
    first = which[FIRST, 0]
    natural = house.peek * probability[first, None] * outcomes[first, :, -1]
    return Lattice(graph, mass, stand, surrender, natural)


@kernel
def _add_children(children: Array, value: Array, totals: Array, node: int) -> None:
    """Add the rows of `value` that belong to a hand's ten `children` to row `node` of `totals`."""
    for card in range(10):
        child = children[card]
        if child >= 0:
            for place in range(value.shape[1]):
                totals[node, place] += value[child, place]


@light_kernel
def _back_up(
    nodes: Array, graph: Graph, mass: Array, play: ActionReturns, improve: bool, value: Array
) -> None:
    """Value hitting and doubling on each hand by backward induction, from large hands to small.

    Args:
        nodes: The hands to visit, as increasing indices into `graph`. They are visited in reverse.
        graph: The graph of all player hands.
        mass: The probability of each hand's cards in one order, together with the upcard.
        play: Each action's probability-weighted payouts and the action chosen on each hand. The
            payouts of hitting and doubling are filled in here.
        improve: Whether to write the best actions into `play.choice`, instead of following it.
        value: Working space, for the payout of the action chosen on each hand. Like `mass` and the
            payouts in `play`, it has one row for each hand, of all its upcards in turn.
    """
    (stand, hit, double, surrender), depth = play.returns, mass.shape[1] // 10
    for nth in range(len(nodes) - 1, -1, -1):
        node = nodes[nth]
        if graph.valued[node] >> HIT & 1:
            _add_children(graph.child[node, 0], value, hit, node)
        if graph.valued[node] >> DOUBLE & 1:
            for place in range(10 * depth):
                double[node, place] = -mass[node, place]  # The second stake.
            _add_children(graph.child[node, 1], value, double, node)
        for up in range(10):
            if improve:
                guide = graph.guide[node], up * depth
                legal, best, best_return = graph.legal[node, up], STAND, stand[guide]
                if legal >> HIT & 1 and hit[guide] > best_return:
                    best, best_return = HIT, hit[guide]
                if legal >> DOUBLE & 1 and double[guide] > best_return:
                    best, best_return = DOUBLE, double[guide]
                if legal >> SURRENDER & 1 and surrender[guide] > best_return:
                    best = SURRENDER
                play.choice[node, up] = best
            chosen = play.returns[play.choice[node, up]]
            for extra in range(depth):
                value[node, up * depth + extra] = chosen[node, up * depth + extra]


def backward_pass(
    lattice: Lattice, choice: Array | None = None, nodes: Array | None = None
) -> ActionReturns:
    """Value stand, hit, double and surrender on every hand, by backward induction.

    Args:
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        choice: The action to take, by [node, upcard - 1]. By default, the best one is chosen.
        nodes: The nodes to visit, in increasing order and with all their children. By default, all.

    Returns:
        The action taken at each node, and every action's joint return. A joint return is the
        expected payout, stake included, times the probability of drawing the hand's cards and the
        upcard.
    """
    graph, shape = lattice.graph, lattice.mass.shape
    returns = lattice.stand, np.zeros(shape), np.zeros(shape), lattice.surrender
    chosen = np.zeros(graph.legal.shape, np.uint8) if choice is None else choice.astype(np.uint8)
    nodes = np.arange(len(chosen)) if nodes is None else nodes
    mass, *flat = (joint.reshape(len(chosen), -1) for joint in (lattice.mass, *returns))
    play = ActionReturns(tuple(flat), chosen)
    _back_up(nodes, graph, mass, play, choice is None, np.empty(mass.shape))
    return ActionReturns(returns, chosen)
