"""The value of every action at every count, computed without simulation.

Index plays, the counts at which a counter deviates from the chart, are derived from these values.

1. A shoe's *count density* is its running count divided by the number of unseen cards, with the
   tags shifted so that they balance. For a balanced system it is the true count divided by the size
   of a deck. Whatever the system, the expected share of each card is linear in the density.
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
    """The probability distribution of the shoe's state at the start of a round.

    A state is a number of unseen cards together with a running count. Its count density is the
    running count per unseen card, with the cards' tags shifted to sum to 0 over a deck. The class
    also chooses a few densities at which to solve the game exactly, so that all others can be
    interpolated.

    Attributes:
        probability: By state, the share of rounds that start from it.
        unseen: By state, the number of cards left.
        running: By state, the sum of the tags since the shuffle, in hundredths of a point.
        density: By state, the count density.
        solved: The count densities of the shoes to solve exactly, in increasing order.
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
        """Return each shoe's count density, which is its running count per unseen card.

        The amount by which an unbalanced count is expected to have moved is subtracted first.

        Args:
            unseen: The number of cards left in each shoe.
            running: Each shoe's sum of the tags since the shuffle, in hundredths of a point.
        """
        density: Array = (running - self.mean_tag * (self.size - unseen)) / unseen
        return density

    def shoe(self, density: float) -> Array:
        """Return a typical shoe for a count: the expected number of each card, from ace to ten.

        The numbers may be fractions. They add up to the size of a full shoe, however many cards
        have been dealt. That is because, once the count is known, seeing a card changes the odds of
        the next only as much as it would in a full shoe.

        Args:
            density: The count, as the running count per unseen card, in hundredths of a point. An
                unbalanced system's tags are first shifted to sum to 0 over a deck.
        """
        cards: Array = (
            self.size * self.shares * (1 - self.centred_tags * density / self.tag_variance)
        )
        return cards

    def likelihood_ratio(self, tag_sum: int, cards: int) -> Array:
        """Return how much likelier some cards are to be dealt at each count than from a full shoe.

        Args:
            tag_sum: The sum of those cards' counting tags, in hundredths of a point.
            cards: How many cards they are.

        Returns:
            The ratio of probabilities for each state of the shoe (cards left and running count).
        """
        rate = -np.clip(self.density, self.solved[0], self.solved[-1]) / self.tag_variance
        per_card = np.exp(np.outer(rate, self.centred_tags)) @ self.shares
        ratio: Array = np.exp(rate * (tag_sum - self.mean_tag * cards)) / per_card**cards
        return ratio

    def bins(self, unseen: Array, running: Array) -> Array:
        """Return the whole count that the player arrives at for each shoe, as an index in `COUNTS`.

        The counting system's way of estimating the decks left and of rounding is applied.

        Args:
            unseen: The number of cards left in each shoe.
            running: Each shoe's sum of the tags since the shuffle, in hundredths of a point.
        """
        bins = np.empty(len(unseen), int)
        _fill_count_bins(self._trackers, np.ascontiguousarray(running), unseen.copy(), bins)
        return bins

    def interpolation(self, density: Array) -> Array:
        """Return weights that interpolate linearly between the few shoes that are solved exactly.

        Args:
            density: The count densities (running count per unseen card) at which values are wanted.

        Returns:
            A matrix, indexed [density, solved shoe], by which to multiply the solved shoes' values.
        """
        corners = np.eye(len(self.solved))
        return np.column_stack([np.interp(density, self.solved, corner) for corner in corners])

    def sums(self, probability: Array, edge: Array, mean_square: Array | float) -> Array:
        """Total the results of a round by the player's count, as is needed to choose the bets.

        Args:
            probability: The share of rounds that start from each state of the shoe.
            edge: The expected result of a bet of 1 in each state.
            mean_square: The expected squared result in each state, or one number for all.

        Returns:
            A row for each count in `COUNTS`. Its columns are the sums, over the states with that
            count, of `probability`, `probability * edge` and `probability * mean_square`.
        """
        counts = COUNTS[self.bins(self.unseen, self.running)]
        return sums_by_count(counts, probability, probability * edge, probability * mean_square)


# Second moments and the length of a round. An infinite deck is close enough for these.


def _with_payoffs(house: House, payoffs: Array) -> House:
    return replace(house, winnings=np.broadcast_to(payoffs, house.winnings.shape))


def _round_mean_square(strategy: Strategy, house: House, shares: Array) -> float:
    """Return the mean square of a round's result for a bet of 1, with an infinite deck.

    The hands of a split are squared separately, so their covariance is left out.

    Args:
        strategy: How the player acts.
        house: The game's rules, as tables of payoffs and of the dealer's play.
        shares: The probability of drawing each card, from ace to ten.
    """
    dealt, _, _ = round_values(
        _with_payoffs(house, house.winnings**2), strategy.probabilities, shares
    )
    return float(dealt[1:, NEXT[1:11, 1:]] @ shares @ shares @ shares)


def action_mean_squares(strategy: Strategy, rules: Rules) -> tuple[Array, Array]:
    """Return the mean squared result of each action, which measures the risk of taking it.

    The player follows `strategy` after the action. A situation is a hand with its legal actions.

    Returns:
        The mean squares, indexed [situation, upcard - 1, action], and the part of a split's mean
        square that is due to the covariance of its two hands, indexed [situation, upcard - 1].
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
    """Return the expected number of cards that the player and the dealer use in a round.

    For simplicity, a split is counted as a hit.

    Args:
        strategy: How the player acts.
        house: The game's rules, as tables of payoffs and of the dealer's play.
        shares: The probability of drawing each card, from ace to ten.
    """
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
    """A list of decisions that the player may face, with their frequencies and action values.

    A decision is an exact set of cards, and not just a total, against an upcard. Every field has
    one entry for each decision. `values` holds the exact EV of each action in each of a few
    representative shoes, which range from a low count to a high one.
    """

    hand: Array
    upcard: Array
    visits: Array  # The expected number in a round from a full shoe.
    values: Array  # [decision, solved shoe, action]
    mean_squares: Array  # [decision, action]


class _Bets(NamedTuple):
    """The bets assumed when valuing a counter's playing decisions, and the penalty for variance.

    The bets maximise SCORE, the risk-adjusted win rate, for a player who always takes the best
    action.

    Attributes:
        by_bin: The bet at each count in `COUNTS`, in minimum bets.
        risk_aversion: The winnings that a Kelly bettor would give up to avoid a unit of variance.
        sd: The standard deviation of a round's winnings, in minimum bets.
    """

    by_bin: Array
    risk_aversion: float
    sd: float


def _insurance_decisions(counts: _CountDistribution) -> _Decisions:
    """Return the offer of insurance to each two-card hand against an ace, with its value by count.

    So that insurance can be handled like any other decision, its EV is stored as that of the action
    HIT, and declining is worth 0. Its risk is taken as 0, as it tends to win when the hand loses.

    Args:
        counts: The distribution of the count, which supplies the shoes at which to value insurance.
    """
    hand = NEXT[1:11, 1:].ravel()
    visits = counts.shares[ACE - 1] * np.outer(counts.shares, counts.shares).ravel()
    tens = np.array([counts.shoe(density)[TEN - 1] for density in counts.solved])
    natural = (tens - CARDS[hand, TEN - 1, None]) / (counts.size - 3)
    values = np.zeros((*natural.shape, len(ACTIONS)))
    values[..., HIT] = natural - (1 - natural) / 2
    return _Decisions(hand, np.full(len(hand), ACE), visits, values, 0 * values[:, 0])


def _edges(counts: _CountDistribution, evs: Array, insurance: _Decisions) -> tuple[Array, Array]:
    """Return the player's edge in each state of the shoe, with a fixed strategy and with best play.

    Args:
        counts: The states of the shoe (cards left and running count), and the few shoes that were
            solved exactly.
        evs: For each solved shoe, a round's EV with the fixed strategy (column 0) and with the best
            play (column 1).
        insurance: The value of insuring each hand. Only the best play insures, whenever that pays.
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
    """Return the weights that turn a decision's action values into winnings a round, by count.

    An action's EV is known exactly in a few representative shoes, the solved shoes. The weights
    interpolate between those, and multiply by the bet and by how often each count occurs.

    The bet is placed by the count before the deal, but the decision is made by the count after the
    hand and the upcard are seen. So the weights depend on those cards. They also allow for the
    cards being likelier at some counts than at others.

    Args:
        counts: The distribution of the count, and the few shoes that were solved exactly.
        bets: The bet at each count, and the cost of variance.
        tag_sum: The sum of the counting tags of the hand and the upcard, in hundredths of a point.
        cards: The number of cards in the hand, plus 1 for the upcard.

    Returns:
        The weights for an action's EV in each solved shoe, indexed [count, solved shoe], and the
        weights by count that turn its mean squared result into a cost of risk. Both are by the
        count at the time of the decision.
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
    """Return what each action adds to the winnings a round at each count, and the cost of its risk.

    Args:
        counts: The distribution of the count, and the few shoes that were solved exactly.
        bets: The bet at each count, and the cost of variance.
        decisions: Hands against upcards, with their frequencies and their action values in those
            shoes.
        group: For each decision, the number of the group, such as a chart's cell, to add it to.

    Returns:
        Two arrays, each indexed [group, position in `COUNTS`, action].
    """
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
    """Return the share of rounds that start in each state of the shoe, with the cut-card effect.

    Tens and aces make rounds short. So more rounds start after a run of them, when the count is
    low, than after a run of small cards. To allow for that, each state's probability is divided by
    the approximate length of the rounds that led to it, judged from the cards already dealt.

    Args:
        counts: The states (cards left and running count), and their probabilities if all rounds
            were equally long.
        strategy: How the player acts.
        house: The game's rules, as tables of payoffs and of the dealer's play.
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
    """A function from the extra winnings that index plays earn to the counter's resulting SCORE.

    SCORE is 10⁶ (mean / standard deviation)² of a round's winnings. The best bets change as the
    play improves, so the curve takes the best of a few bet ramps. They range from the best ramp
    without index plays to the best with perfect ones, and each field has an entry for each ramp.
    """

    win_rate: Array  # Without indices.
    sd: Array
    gain_scale: Array  # What indices gain with this ramp, relative to the ramp of `_Bets`.

    @classmethod
    def between(cls, own: Array, best: Array, bets: _Bets, spread: float) -> "_ScoreCurve":
        """Build a function that converts the winnings gained by index plays into a counter's SCORE.

        Index plays are deviations from the chart by count, and SCORE is the risk-adjusted win rate.
        Better play changes the best bets, so bets are found for several levels of play from `own`
        to `best`, and the function uses whichever bets score highest.

        Args:
            own: The results without index plays. Each count has a row with its share of the rounds,
                and that share times the mean and the mean square of the result of a bet of 1.
            best: The same for a player who takes the best action at every count.
            bets: The bets with which the gains that are passed to the curve were computed.
            spread: The largest bet, in minimum bets.
        """
        mixtures = (own + share * (best - own) for share in np.linspace(0, 1, 6))
        ramps = np.array([_best_bets(sums, spread).by_bin for sums in mixtures])
        win_rate, variance = moments(own, ramps)
        gains = (best - own)[:, 1] + 1e-30
        return cls(win_rate, np.sqrt(variance + 1e-12), ramps @ gains / (bets.by_bin @ gains))

    def __call__(self, gains: Array) -> Array:
        """Return the SCORE (risk-adjusted win rate) for each gain, or 0 without an edge.

        Args:
            gains: Amounts, in minimum bets a round, that a set of index plays adds to the winnings.
        """
        win_rates = np.maximum(self.win_rate + np.outer(gains, self.gain_scale), 0)
        scores: Array = (1e6 * (win_rates / self.sd) ** 2).max(axis=1)
        return scores


class CountModel(NamedTuple):
    """The values that are needed to choose a counter's index plays, and to say what they are worth.

    An index play is a deviation from the base strategy at certain counts. A model holds for one
    strategy, game, counting system and bet spread.

    Attributes:
        decisions: The value of each action at each count, less a cost for its variance.
        risk_neutral: The same values without that cost, as published indices have them.
        sd: The standard deviation of a round's winnings, in minimum bets.
        score: A function from an array of gains in winnings a round to the SCORE (risk-adjusted win
            rate) that the counter reaches with each.
    """

    decisions: DecisionValues
    risk_neutral: DecisionValues
    sd: float
    score: _ScoreCurve


@lru_cache(maxsize=8)
def count_model(strategy: Strategy, rules: Rules, system: System, spread: float) -> CountModel:
    """Compute the value of each action at each count, from which index plays are chosen.

    Each decision is weighted by how often it occurs under `strategy`, and is valued with the best
    play after it. By the performance difference lemma, that is how changes to a policy add up.

    Args:
        strategy: The base strategy, from which the index plays will deviate.
        rules: The game.
        system: The counting system.
        spread: The largest bet, in minimum bets.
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
