"""The value of every action at every count, computed without simulation.

1. A shoe's *count density* is its running count for each unseen card, with the tags shifted so that
   they balance. For a balanced system it is the true count divided by the size of a deck. Whatever
   the system, the expected share of each card is linear in it.
2. Nine shoes that span the likely densities are solved exactly, and values between them are
   interpolated.
3. At each depth of the shoe, the running count is taken to be normal. That gives how often each
   decision occurs at each count, and with what bet.
4. An action's value is its mean result less a cost for its variance, as a Kelly bettor sees it.

The model is of one player, who plays every round on one spot.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard.counting.index_search import DecisionValues
from holecard.counting.pricing import best_ramp, moments, pooled, sums_by_count
from holecard.exact.dealer import dealer_outcomes
from holecard.exact.evaluation import evaluate
from holecard.exact.solution import Solution, solution_of
from holecard.game.actions import ACTIONS, DOUBLE, HIT, SPLIT, STAND
from holecard.game.count import COUNTS, System, check_countable, count_bin, new_count_trackers
from holecard.game.hands import ACE, CARDS, NEXT, SIZE, TEN
from holecard.game.house import House, house_of
from holecard.game.rules import Rules
from holecard.game.situations import EACH_UPCARD, HAND, LEGAL, situations, unique_rows
from holecard.simulation.control_variates import round_values
from holecard.strategy.cells import ROW, TOTAL_ROW
from holecard.strategy.index_plays import check_deterministic, indexable_situations
from holecard.strategy.strategy import Strategy

_CARDS_A_ROUND = 5.4
_MAX_DEPTHS = 60
_NORMAL_GRID = np.linspace(-4.5, 4.5, 121)  # In standard deviations.
_SOLVED_SPAN = 4  # The solved shoes reach this many standard deviations of the density.
_SOLVED_GRID = np.array([-1, -0.6, -0.33, -0.15, 0, 0.15, 0.33, 0.6, 1])  # As shares of that.
_MAX_DEPLETION = 0.8  # No solved shoe lacks more than this share of any card.
_RAREST = 1e-8  # A decision that occurs less often in a round is left out.


@kernel
def _fill_count_bins(trackers: Array, running: Array, unseen: Array, bins: Array) -> None:
    for shoe in range(len(bins)):
        bins[shoe] = count_bin(trackers[0], running[shoe], unseen[shoe])


class _CountDistribution:
    """The states of the shoe from which rounds are dealt, and the shoes to solve.

    Attributes:
        probability: [state], the share of rounds that start from it.
        unseen: [state], the number of cards left.
        running: [state], the sum of the tags since the shuffle, in hundredths.
        density: [state], its count density.
        solved: [solved shoe], its count density.
    """

    def __init__(self, rules: Rules, system: System) -> None:
        self.size = int(rules.shoe.sum())
        self.shares = rules.shoe / self.size
        self.tags = system.hundredths
        self.mean_tag = system.imbalance(rules) / rules.deck_size
        self.centred_tags = (self.tags - self.mean_tag) * (self.shares > 0)
        self.tag_variance = max(float(self.shares @ self.centred_tags**2), 1e-9)
        self.tag_step = max(math.gcd(*self.tags.tolist()), 1)
        self._trackers = new_count_trackers(system, rules)
        self.probability, self.unseen, self.running = self._states(rules.cut)
        self.density = self.density_of(self.unseen, self.running)
        self.solved = self._densities_to_solve()

    def _states(self, cut: int) -> tuple[Array, Array, Array]:
        later = np.arange(3, cut)  # A round takes four cards or more, so few start sooner.
        bands = np.array_split(later, min(len(later), _MAX_DEPTHS))
        dealt = np.array([0, *(band[len(band) // 2] for band in bands)])
        rounds = np.array([1, *(len(band) / _CARDS_A_ROUND for band in bands)])
        sd = np.sqrt(self.tag_variance * dealt * (self.size - dealt) / (self.size - 1))
        running = self.mean_tag * dealt[:, None] + np.outer(sd, _NORMAL_GRID)
        running = self.tag_step * np.rint(running / self.tag_step).astype(int)
        weight = np.outer(rounds, np.exp(-(_NORMAL_GRID**2) / 2)).ravel()
        unseen = (self.size - dealt).repeat(len(_NORMAL_GRID))
        states, state = np.unique([unseen, running.ravel()], axis=1, return_inverse=True)
        return np.bincount(state, weight) / weight.sum(), states[0], states[1]

    def _densities_to_solve(self) -> Array:
        span = _SOLVED_SPAN * math.sqrt(self.probability @ self.density**2)
        if not span:  # The tags are all alike, and tell nothing.
            return _SOLVED_GRID
        highest = min(span, _MAX_DEPLETION * self.tag_variance / self.centred_tags.max())
        lowest = min(span, _MAX_DEPLETION * self.tag_variance / -self.centred_tags.min())
        return _SOLVED_GRID * np.where(_SOLVED_GRID > 0, highest, lowest)

    def density_of(self, unseen: Array, running: Array) -> Array:
        """Return the count density of shoes with these cards left and running counts."""
        density: Array = (running - self.mean_tag * (self.size - unseen)) / unseen
        return density

    def shoe(self, density: float) -> Array:
        """Return the expected number of each card, in fractions, at this count density.

        The shoe has its full size. Given the count, a card that is dealt from a depleted shoe says
        no more about the rest than it would in a full one.
        """
        cards: Array = (
            self.size * self.shares * (1 - self.centred_tags * density / self.tag_variance)
        )
        return cards

    def likelihood_ratio(self, tag_sum: int, cards: int) -> Array:
        """Return the probability of cards with this tag sum in each state, over a full shoe's."""
        rate = -np.clip(self.density, self.solved[0], self.solved[-1]) / self.tag_variance
        per_card = np.exp(np.outer(rate, self.centred_tags)) @ self.shares
        ratio: Array = np.exp(rate * (tag_sum - self.mean_tag * cards)) / per_card**cards
        return ratio

    def bins(self, unseen: Array, running: Array) -> Array:
        """Return the count bins, as the player works them out."""
        bins = np.empty(len(unseen), int)
        _fill_count_bins(self._trackers, np.ascontiguousarray(running), unseen.copy(), bins)
        return bins

    def interpolation(self, density: Array) -> Array:
        """Return the weights, by [density, solved shoe], that interpolate between solved shoes."""
        corners = np.eye(len(self.solved))
        return np.column_stack([np.interp(density, self.solved, corner) for corner in corners])

    def sums(self, probability: Array, edge: Array, mean_square: Array | float) -> Array:
        """Return by count bin the share of rounds, their winnings and their squared winnings."""
        counts = COUNTS[self.bins(self.unseen, self.running)]
        return sums_by_count(counts, probability, probability * edge, probability * mean_square)


# Second moments and the length of a round. An infinite deck is close enough for these.


def _with_payoffs(house: House, payoffs: Array) -> House:
    return replace(house, winnings=np.broadcast_to(payoffs, house.winnings.shape))


def _round_mean_square(strategy: Strategy, house: House, shares: Array) -> float:
    """Return the mean square of a round's result, if the hands of a split were independent."""
    dealt, _, _ = round_values(
        _with_payoffs(house, house.winnings**2), strategy.probabilities, shares
    )
    return float(dealt[1:, NEXT[1:11, 1:]] @ shares @ shares @ shares)


def action_mean_squares(strategy: Strategy, rules: Rules) -> tuple[Array, Array]:
    """Return each action's mean squared result, and the part of a split's that is covariance.

    Both are by [situation, upcard - 1], and the first has a last axis for the action.
    """
    house, shares = house_of(rules), rules.shoe / rules.shoe.sum()

    def action_values(payoffs: Array) -> Array:
        return round_values(_with_payoffs(house, payoffs), strategy.probabilities, shares)[2]

    outcomes = dealer_outcomes(rules.shoe[None], False, house)[0]
    outcomes[:, -1] *= not house.peek
    outcomes /= np.maximum(outcomes.sum(axis=1, keepdims=True), 1e-300)
    # The two hands of a split meet the same dealer's hand, so they tend to win or lose together.
    covariance = sum(
        probability * action_values(house.winnings[..., [outcome]])[..., SPLIT] ** 2 / 2
        for outcome, probability in enumerate(outcomes.T)
    )
    squares = action_values(house.winnings**2)
    squares[..., SPLIT] += covariance
    return squares, np.asarray(covariance)


def _cards_a_round(strategy: Strategy, house: House, shares: Array) -> float:
    """Return the expected number of cards that a round uses. A split is counted as a hit."""
    hands = np.arange(len(SIZE))[:, None]
    action = strategy.actions[situations(hands, 0, house.offered()), EACH_UPCARD]
    action[SIZE < 2] = STAND  # The hand is bust.
    dealer = np.zeros(len(SIZE))  # The cards still to be drawn, by the dealer's hand.
    for _ in range(SIZE.max()):
        dealer = house.dealer_draws * (1 + dealer[NEXT[:, 1:]] @ shares)
    player = standing = np.outer(house.awaits_dealer[0, 0], dealer[1:11] - 1)  # [hand, upcard - 1]
    doubling = 1 + shares @ standing[NEXT[:, 1:]]
    for _ in range(SIZE.max()):
        hitting = 1 + shares @ player[NEXT[:, 1:]]
        choices = [action == STAND, action == DOUBLE, np.isin(action, (HIT, SPLIT))]
        player = np.select(choices, [standing, doubling, hitting])
    return float(4 + shares @ (shares @ player[NEXT[1:11, 1:]]) @ shares)


# Action values by count.


class _Decisions(NamedTuple):
    """Decisions, each of which is one hand's own cards against an upcard."""

    hand: Array
    upcard: Array
    visits: Array  # The expected number in a round from a full shoe.
    values: Array  # [decision, solved shoe, action]
    mean_squares: Array  # [decision, action]


class _Bets(NamedTuple):
    """The ramp with the highest SCORE for a player who makes every play well."""

    by_bin: Array
    risk_aversion: float  # The cost of a unit of variance: 1 / 2K for a Kelly scale of K.
    sd: float


def _insurance_decisions(counts: _CountDistribution) -> _Decisions:
    """Taking insurance is stored as a hit. It hardly adds risk, as it wins when the hand loses."""
    hand = NEXT[1:11, 1:].ravel()
    visits = counts.shares[ACE - 1] * np.outer(counts.shares, counts.shares).ravel()
    tens = np.array([counts.shoe(density)[TEN - 1] for density in counts.solved])
    natural = (tens - CARDS[hand, TEN - 1, None]) / (counts.size - 3)
    values = np.zeros((*natural.shape, len(ACTIONS)))
    values[..., HIT] = natural - (1 - natural) / 2
    return _Decisions(hand, np.full(len(hand), ACE), visits, values, 0 * values[:, 0])


def _edges(counts: _CountDistribution, evs: Array, insurance: _Decisions) -> tuple[Array, Array]:
    """Return by state the edge of the strategy, and that of the best play with insurance.

    `evs` is [solved shoe, 0 for the strategy or 1 for the best play].
    """
    own, best = (counts.interpolation(counts.density) @ evs).T
    # On average, a fixed strategy wins as much at any depth as it does from a full shoe. The
    # correction that this calls for is what counters know as the floating advantage.
    depth, probability = counts.unseen, counts.probability
    at_depth = np.bincount(depth, probability * own)[depth] / np.bincount(depth, probability)[depth]
    floating = np.interp(0, counts.solved, evs[:, 0]) - at_depth
    insuring = insurance.visits @ np.maximum(insurance.values[..., HIT], 0)
    return own + floating, best + np.interp(counts.density, counts.solved, insuring) + floating


def _best_bets(sums: Array, spread: float) -> _Bets:
    occurring, rows = pooled(sums, [])
    bets = np.interp(COUNTS, occurring, best_ramp(rows, spread)[0])
    win_rate, variance = map(float, moments(sums, bets))
    variance = max(variance, 1e-12)  # In a deck of nothing but tens, every round is a push.
    return _Bets(bets, max(win_rate, 0) / (2 * variance), math.sqrt(variance))


def _stakes(
    counts: _CountDistribution, bets: _Bets, tag_sum: int, cards: int
) -> tuple[Array, Array]:
    """Weigh a decision in which `cards` cards are seen, whose tags add up to `tag_sum`.

    Returns:
        By the count bin after those cards: the bets that rest on each solved shoe, and the cost of
        a unit of mean square.
    """
    bet = bets.by_bin[counts.bins(counts.unseen, counts.running)]
    staked = counts.probability * bet * counts.likelihood_ratio(tag_sum, cards)
    unseen, running = np.maximum(counts.unseen - cards, 1), counts.running + tag_sum
    # The solved shoe to use is the one that has this density once the same cards are out of it.
    before = counts.density_of(unseen, running) * (counts.size - cards)
    before -= tag_sum - counts.mean_tag * cards
    weights = staked[:, None] * counts.interpolation(before / counts.size)
    sums = sums_by_count(COUNTS[counts.bins(unseen, running)], *weights.T, staked * bet)
    return sums[:, :-1], bets.risk_aversion * sums[:, -1]


def _values_by_count(
    counts: _CountDistribution, bets: _Bets, decisions: _Decisions, group: Array
) -> tuple[Array, Array]:
    """Return the winnings a round, and the cost of their risk, by [group, count bin, action]."""
    tag_sums = CARDS[decisions.hand] @ counts.tags + counts.tags[decisions.upcard - 1]
    # Finely graded tags have too many different sums, so those are rounded.
    step = counts.tag_step * max(int(math.sqrt(counts.tag_variance) / 4 / counts.tag_step), 1)
    seen = np.column_stack([step * np.rint(tag_sums / step).astype(int), SIZE[decisions.hand] + 1])
    kinds, kind = np.unique(seen, axis=0, return_inverse=True)
    staked, risk_cost = zip(*(_stakes(counts, bets, *each) for each in kinds.tolist()), strict=True)
    values = np.zeros((group.max() + 1, len(kinds), *decisions.values.shape[1:]))
    squares = np.zeros((group.max() + 1, len(kinds), len(ACTIONS)))
    np.add.at(values, (group, kind), decisions.visits[:, None, None] * decisions.values)
    np.add.at(squares, (group, kind), decisions.visits[:, None] * decisions.mean_squares)
    winnings = np.einsum("gksa,kcs->gca", values, staked, optimize=True)
    return winnings, np.einsum("gka,kc->gca", squares, risk_cost, optimize=True)


# From a gain in winnings to a gain in SCORE.


def _with_cut_card(counts: _CountDistribution, strategy: Strategy, house: House) -> Array:
    """Return the probability of each state, allowing for the cut-card effect.

    Tens and aces make rounds short. So more rounds start after a run of them, when the count is
    low, than after a run of small cards. Each state is weighted by the inverse of the length of a
    round in the cards that have been dealt, to first order.
    """
    densities = counts.solved[[3, 5]]  # Those on either side of a full shoe.
    lengths = [
        _cards_a_round(strategy, house, counts.shoe(each) / counts.size) for each in densities
    ]
    slope = np.diff(np.log(lengths)) / np.diff(densities)
    density_dealt = -counts.density * counts.unseen / np.maximum(counts.size - counts.unseen, 1)
    weight: Array = counts.probability * np.exp(-slope * density_dealt)
    return weight / weight.sum()


class _ScoreCurve(NamedTuple):
    """SCORE as a function of what indices gain, with the ramp chosen afresh for each gain.

    Each field has an entry for each of a few ramps, from the best without indices to the best with.
    """

    win_rate: Array  # Without indices.
    sd: Array
    gain_scale: Array  # What indices gain with this ramp, relative to the ramp of `_Bets`.

    @classmethod
    def between(cls, own: Array, best: Array, bets: _Bets, spread: float) -> "_ScoreCurve":
        """`own` and `best` are sums by count bin, without indices and with the best play."""
        mixtures = (own + share * (best - own) for share in np.linspace(0, 1, 6))
        ramps = np.array([_best_bets(sums, spread).by_bin for sums in mixtures])
        win_rate, variance = moments(own, ramps)
        gains = (best - own)[:, 1] + 1e-30
        return cls(win_rate, np.sqrt(variance + 1e-12), ramps @ gains / (bets.by_bin @ gains))

    def __call__(self, gains: Array) -> Array:
        """Return the SCORE for each total gain in winnings a round. It is 0 without an edge."""
        win_rates = np.maximum(self.win_rate + np.outer(gains, self.gain_scale), 0)
        scores: Array = (1e6 * (win_rates / self.sd) ** 2).max(axis=1)
        return scores


class CountModel(NamedTuple):
    """What a strategy could gain from indices, in one game with one system and spread.

    Attributes:
        decisions: The action values, less the cost of their risk.
        risk_neutral: The same values without that cost, as published indices have them.
        sd: The standard deviation of a round's winnings, in minimum bets.
        score: Returns the SCORE for each of an array of total gains in winnings a round.
    """

    decisions: DecisionValues
    risk_neutral: DecisionValues
    sd: float
    score: _ScoreCurve


@lru_cache(maxsize=8)
def count_model(strategy: Strategy, rules: Rules, system: System, spread: float) -> CountModel:
    """Build the model for bets from 1 to `spread`.

    Decisions occur as often as they do for the strategy, and are valued with the best play after
    them. That is how a change of policy adds up, by the performance difference lemma.
    """
    check_countable(rules)
    check_deterministic(strategy)
    strategy, full_shoe = strategy.extended_to(rules), solution_of(rules)
    counts, house = _CountDistribution(rules, system), house_of(rules)
    visits = evaluate(full_shoe, strategy).visits
    indexable = indexable_situations(strategy, rules)[: len(visits), None]
    situation, up = np.nonzero(indexable & (visits > _RAREST))

    full_shoe_q = np.nan_to_num(full_shoe.q[situation, up])
    q_by_shoe, evs, round_squares = [], [], []
    for density in counts.solved:
        shoe = counts.shoe(density)
        solution = Solution(rules, tuple(shoe.tolist())) if density else full_shoe
        q = solution.q[situation, up]
        q_by_shoe.append(np.where(np.isnan(q), full_shoe_q, q))  # It may lack the hand's cards.
        evs.append((solution.ev(strategy), solution.best_ev))
        round_squares.append(_round_mean_square(strategy, house, shoe / counts.size))
    squares, covariance = action_mean_squares(strategy, rules)
    hand, action = HAND[situation], strategy.actions[situation, up]
    decisions = _Decisions(
        hand, up + 1, visits[situation, up], np.stack(q_by_shoe, axis=1), squares[situation, up]
    )

    insurance = _insurance_decisions(counts)
    own_edge, best_edge = _edges(counts, np.array(evs), insurance)
    full_shoe_square = float(np.interp(0, counts.solved, round_squares))
    bets = _best_bets(counts.sums(counts.probability, best_edge, full_shoe_square), spread)
    chart_cell = ROW[situation], TOTAL_ROW[hand], LEGAL[situation], up, action
    first, group = unique_rows(np.column_stack(chart_cell))
    winnings, risk_cost = _values_by_count(counts, bets, decisions, group)
    insuring, _ = _values_by_count(counts, bets, insurance, np.zeros(len(insurance.hand), int))
    values = DecisionValues(
        strategy, situation[first], up[first] + 1, winnings, insuring[0, :, HIT]
    )

    # Thresholds hardly depend on these refinements, but SCORE is the square of a small edge.
    probability = _with_cut_card(counts, strategy, house)
    mean_square = np.interp(counts.density, counts.solved, round_squares)
    mean_square += decisions.visits * (action == SPLIT) @ covariance[situation, up]
    own, best = (counts.sums(probability, edge, mean_square) for edge in (own_edge, best_edge))
    score = _ScoreCurve.between(own, best, bets, spread)
    return CountModel(values._replace(values=winnings - risk_cost), values, bets.sd, score)
