"""What every action is worth at every count, from solving a few tilted shoes."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.indices.search import Looks
from holecard.counting.indices.squares import mean_squares
from holecard.counting.indices.tilts import Tilts
from holecard.counting.pricing import best_ramp, moments, pooled
from holecard.exact.evaluation import evaluate
from holecard.exact.solution import Solution, solution_of
from holecard.game.actions import ACTIONS, HIT
from holecard.game.count import COUNTS, System, check_countable
from holecard.game.hands import ACE, CARDS, NEXT, SIZE, TEN
from holecard.game.rules import Rules
from holecard.game.situations import HAND, LEGAL, unique_rows
from holecard.strategy.cells import ROW, TOTAL_ROW
from holecard.strategy.index_plays import check_deterministic, indexable_situations
from holecard.strategy.strategy import Strategy

_RAREST = 1e-8  # A decision that a round meets less often is left out.


class Decisions(NamedTuple):
    """Each is a hand's own cards against an upcard."""

    hand: Array
    upcard: Array
    visits: Array  # In a round from a full shoe.
    values: Array  # [decision, solved shoe, action]
    squares: Array  # [decision, action]


class SolvedCounts(NamedTuple):
    looks: Looks  # Their values are less what their risk costs.
    heedless: Looks  # The same, by value alone.
    win_rate: float  # Of the strategy without indices, at the bets that suit it with them.
    sd: float


class _Bets(NamedTuple):
    by_deal: Array
    caution: float  # 1 / 2K: what a unit of variance costs.
    win_rate: float
    sd: float


def _offers_of_insurance(tilts: Tilts) -> Decisions:
    """To insure is to hit. It hardly changes the risk, as it wins when the hand loses."""
    hand = NEXT[1:11, 1:].ravel()
    visits = tilts.shares[ACE - 1] * np.outer(tilts.shares, tilts.shares).ravel()
    tens = np.array([tilts.shoe(tilt)[TEN - 1] for tilt in tilts.solved])
    natural = (tens - CARDS[hand, TEN - 1, None]) / (tilts.size - 3)
    values = np.zeros((*natural.shape, len(ACTIONS)))
    values[..., HIT] = natural - (1 - natural) / 2
    return Decisions(hand, np.full(len(hand), ACE), visits, values, 0 * values[:, 0])


def _bets(tilts: Tilts, edges: Array, square: float, offers: Decisions, spread: float) -> _Bets:
    """`edges` is [solved shoe, 0 for the strategy's or 1 for the best]."""
    chance, unseen, running = tilts.deals
    own, best = (tilts.between(tilts.of(unseen, running)) @ edges).T
    # A fixed strategy wins as much on average at any depth as it does from a full shoe.
    at_depth = np.bincount(unseen, chance * own)[unseen] / np.bincount(unseen, chance)[unseen]
    floating = np.interp(0, tilts.solved, edges[:, 0]) - at_depth
    insuring = offers.visits @ np.maximum(offers.values[..., HIT], 0)
    best += np.interp(tilts.of(unseen, running), tilts.solved, insuring)
    places = tilts.places(unseen, running)

    def sums(edge: Array) -> Array:
        columns = chance, chance * (edge + floating), chance * square
        return np.column_stack([np.bincount(places, each, len(COUNTS)) for each in columns])

    counts, rows = pooled(sums(best), [])
    ramp, _ = best_ramp(rows, spread, np.ones(len(counts)))
    bets = np.interp(COUNTS, counts, ramp)
    hoped, scatter = moments(sums(best), bets)
    variance = max(float(scatter), 1e-12)  # In a deck of nothing but tens every round is a push.
    win_rate, _ = moments(sums(own), bets)
    caution = max(float(hoped), 0) / (2 * variance)
    return _Bets(bets[places], caution, float(win_rate), math.sqrt(variance))


def _staked(tilts: Tilts, bets: _Bets, tags: int, cards: int) -> tuple[Array, Array]:
    """For a decision that shows so many cards with that sum of tags, by the count that they bring:
    the bets that rest on each solved shoe, and what a unit of mean square costs.
    """
    chance, unseen, running = tilts.deals
    staked = chance * bets.by_deal * tilts.likelier(tilts.of(unseen, running), tags, cards)
    unseen, running = np.maximum(unseen - cards, 1), running + tags
    # The solved shoe that has this tilt once the same cards are out of it.
    before = tilts.of(unseen, running) * (tilts.size - cards) - (tags - tilts.mean * cards)
    weights = staked[:, None] * tilts.between(before / tilts.size)
    places = tilts.places(unseen, running)
    by_shoe = np.column_stack([np.bincount(places, each, len(COUNTS)) for each in weights.T])
    return by_shoe, bets.caution * np.bincount(places, staked * bets.by_deal, len(COUNTS))


def _by_count(tilts: Tilts, bets: _Bets, decisions: Decisions, look: Array) -> tuple[Array, Array]:
    """[look, place in COUNTS, action]: what is won in a round, and what its risk costs."""
    tags = CARDS[decisions.hand] @ tilts.tags + tilts.tags[decisions.upcard - 1]
    grain = tilts.step * max(int(math.sqrt(tilts.variance) / 4 / tilts.step), 1)  # Of fine tags.
    shown = np.column_stack([grain * np.rint(tags / grain).astype(int), SIZE[decisions.hand] + 1])
    kinds, kind = np.unique(shown, axis=0, return_inverse=True)
    staked, caution = zip(*(_staked(tilts, bets, *each) for each in kinds.tolist()), strict=True)
    values = np.zeros((look.max() + 1, len(kinds), *decisions.values.shape[1:]))
    squares = np.zeros((look.max() + 1, len(kinds), len(ACTIONS)))
    np.add.at(values, (look, kind), decisions.visits[:, None, None] * decisions.values)
    np.add.at(squares, (look, kind), decisions.visits[:, None] * decisions.squares)
    won = np.einsum("lksa,kcs->lca", values, staked, optimize=True)
    return won, np.einsum("lka,kc->lca", squares, caution, optimize=True)


@lru_cache(maxsize=8)
def solved_counts(strategy: Strategy, rules: Rules, system: System, spread: float) -> SolvedCounts:
    """Decisions come up as they do for the strategy, and are valued with best play after them."""
    check_countable(rules)
    check_deterministic(strategy)
    strategy, tilts, full = strategy.extended_to(rules), Tilts(rules, system), solution_of(rules)
    visits = evaluate(full, strategy).visits
    is_open = indexable_situations(strategy, rules)[: len(visits), None]
    situation, up = np.nonzero(is_open & (visits > _RAREST))

    usual, by_shoe, edges = np.nan_to_num(full.q[situation, up]), [], []
    for tilt in tilts.solved:
        solution = Solution(rules, tuple(tilts.shoe(tilt).tolist())) if tilt else full
        q = solution.q[situation, up]
        by_shoe.append(np.where(np.isnan(q), usual, q))  # That shoe may lack the hand's cards.
        edges.append((solution.ev(strategy), solution.best_ev))
    square, squares = mean_squares(strategy, rules)
    hand, values = HAND[situation], np.stack(by_shoe, axis=1)
    decisions = Decisions(hand, up + 1, visits[situation, up], values, squares[situation, up])

    offers = _offers_of_insurance(tilts)
    bets = _bets(tilts, np.array(edges), square, offers, spread)
    alike = ROW[situation], TOTAL_ROW[hand], LEGAL[situation], up, strategy.actions[situation, up]
    first, look = unique_rows(np.column_stack(alike))
    won, risked = _by_count(tilts, bets, decisions, look)
    insured, _ = _by_count(tilts, bets, offers, np.zeros(len(offers.hand), int))
    heedless = Looks(strategy, situation[first], up[first] + 1, won, insured[0, :, HIT])
    return SolvedCounts(heedless._replace(values=won - risked), heedless, bets.win_rate, bets.sd)
