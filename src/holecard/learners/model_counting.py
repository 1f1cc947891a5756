"""`model` as a card counter: learn how the card probabilities follow the shoe, and plan with them.

The learner observes the count, or the unseen cards, before each deal and at each decision. It also
sees the cards on the table, and knows how hands add up and are paid. It is not given the
probability of any card, the deck, or the counting system's tags.

It regresses the three cards that each round deals face up on what it observed before the deal.
`planning.Planner` then turns the estimated probabilities into action values, and into the edge (the
expected result of a round), on which the bets are based.
"""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csc_array

from holecard._util.compiled import Array
from holecard.game.count import COUNTS, ZERO
from holecard.learners.interface import Seen, Steps
from holecard.learners.model import DEALS, FACE_UP, ModelBasedLearner, deal_numbers
from holecard.learners.policies import mask_illegal

MIN_BATCHES = 500  # With this many batches even a short run deals its shoes to the cut card.


class ModelBasedCounter(ModelBasedLearner):
    """The base class of the card counters that learn card probabilities and plan with them.

    They estimate how the probability of each card depends on what they observe of the shoe, and
    compute action values from that by dynamic programming. `CountModel` observes a count, such as
    Hi-Lo's, and `ShoeModel` the composition of the unseen cards.
    """

    observes = ("count", "shoe")
    default_rounds = 50_000_000

    def batch_size(self) -> int:
        """Return how many rounds to play side by side, one at each table, in a batch.

        The number is small enough that a long run has about `MIN_BATCHES` batches or more. Each
        table then plays many rounds, and so gets deep into its shoe, where the count varies most.
        """
        return 16 + self.budget // MIN_BATCHES

    def learn(self, steps: Steps) -> None:
        """Tally each round's first three face-up cards against the count or shoe seen before them.

        These data show how the card probabilities depend on what the learner observes.
        """
        assert steps.cards
        super().learn(steps)
        self._record(steps.cards.before_deal, deal_numbers(steps.cards))

    def _behaviour_values(self) -> Array:
        """Return action values, [state, action], for an average shoe, ignoring the count."""
        values = self.planner.action_values(self._mean_probabilities(), 0.0)
        with_insurance = np.pad(values, ((0, 1), (0, 0)))  # Values of 0 decline it.
        return with_insurance.repeat(self.states.per_hand, axis=0)

    @abstractmethod
    def _record(self, before_deal: Array, deal: Array) -> None:
        """Add a batch of rounds to the sums from which the card probabilities are estimated.

        Args:
            before_deal: A row for each round: the count or shoe composition before it was dealt.
            deal: [round]: a number that identifies the player's two cards and the upcard.
        """


GRID_POINTS, RESAMPLE_GRID_POINTS = 25, 5  # How many levels of richness are planned.
_RARE = 1e-4  # Counts in tails of this probability are played like the last count before them.
_SECOND_DIFFERENCES = np.diff(np.eye(len(COUNTS)), 2, axis=0)
_ROUGHNESS = _SECOND_DIFFERENCES.T @ _SECOND_DIFFERENCES + 1e-9 * np.eye(len(COUNTS))
_ROUGHNESS_BANDS = np.array([np.pad(_ROUGHNESS.diagonal(band), (band, 0)) for band in (2, 1, 0)])


def _whittaker_smooth(means: Array, precisions: Array) -> Array:
    """Smooth a noisy function of the card count, by penalising its second differences.

    The penalty is chosen by marginal likelihood, because the right one varies: card probabilities
    are nearly linear in a true count, but not in a running count.

    Args:
        means: The function's noisy estimate at each possible count.
        precisions: The inverse variance of each estimate, which is 0 for a count never seen.
    """
    fits = []
    for penalty in (precisions.sum() + 1) * np.geomspace(1e-4, 1e3, 8):
        factor = cholesky_banded(penalty * _ROUGHNESS_BANDS + np.outer([0, 0, 1], precisions))
        curve = cho_solve_banded((factor, False), precisions * means)
        deviance = precisions @ (means * (means - curve)) + 2 * np.log(factor[-1]).sum()
        fits.append((deviance - len(COUNTS) * np.log(penalty), curve))
    _, most_likely = min(fits, key=lambda fit: fit[0])
    return most_likely


def _count_index(counts: Array) -> Array:
    """Convert counts such as Hi-Lo's, which may be negative, to array indices that start at 0.

    `counts` has the shape [row, 1]. The result is each one's position in `COUNTS`, the list of all
    possible counts.
    """
    return counts[:, 0].astype(np.intp) + ZERO


class CountModel(ModelBasedCounter):
    """The model-based learner for a card counter that observes one count, such as Hi-Lo's.

    It assumes that the count moves the ten card probabilities along one direction:

        probabilities(count) = mean + richness(count) × direction

    The richness is a number for each count: how far the shoe has moved, usually towards tens and
    aces. The learner estimates all three terms from the cards dealt. It solves the game at evenly
    spaced levels of richness, and interpolates between the solutions.
    """

    def start(self) -> None:
        """Create the planner, and an empty tally of the initial cards dealt at each count."""
        super().start()
        self.deals_by_count, self.grid_points = np.zeros((len(COUNTS), len(DEALS))), GRID_POINTS

    def _record(self, before_deal: Array, deal: Array) -> None:
        np.add.at(self.deals_by_count.ravel(), _count_index(before_deal) * len(DEALS) + deal, 1.0)

    def _fit(self) -> tuple[Array, Array, Array]:
        """Estimate from the cards dealt how the probability of each card depends on the count.

        The model is `card probabilities = mean + richness[count] × direction`.

        Returns:
            The ten cards' mean probabilities; the direction in which a rising count moves them; and
            the richness, which is how far they have moved at each count, smoothed over counts.
        """
        mean, cards = self._mean_probabilities(), self.deals_by_count @ DEALS
        totals = cards.sum(axis=1)
        excess = cards - np.outer(totals, mean)
        direction = (COUNTS - np.average(COUNTS, weights=totals + 1e-9)) @ excess
        # On this scale, one card estimates the richness with a variance of 1.
        direction /= np.sqrt(direction**2 @ (1 / mean)) + 1e-12
        richness = excess @ (direction / mean) / np.maximum(totals, 1)
        return mean, direction, _whittaker_smooth(richness, totals)

    def _plan(self) -> None:
        mean, direction, self.richness = self._fit()
        rounds = self.deals_by_count.sum(axis=1) + 1e-9
        probabilities = mean + np.outer(self.richness, direction)
        depletion = self._depletion(np.average((probabilities**2).sum(axis=1), weights=rounds))
        if self.grid_points == GRID_POINTS:  # A resample reuses the occupancy, which is slow.
            self.occupancy = self.planner.occupancy(mean, depletion)
        # The count at a decision includes the cards on the table, but a plan starts before them.
        self.shift = self.occupancy.shift @ (direction / mean)
        tails = [_RARE, 1 - _RARE]
        low, high = np.quantile(self.richness, tails, weights=rounds, method="inverted_cdf")
        margin = np.abs(self.shift).max() + 1e-9
        self.grid = np.linspace(low - margin, high + margin, self.grid_points)
        shoes = mean + np.outer(self.grid, direction)
        self.plan = self.planner.plan(shoes, depletion, self.occupancy)

    def _interpolate(self, table: Array, seen: Seen) -> Array:
        """Return each decision's action values at its count, interpolated from a stored table.

        The game was solved in advance for a grid of shoes, from those typical of low counts to
        those typical of high counts. Each decision's count, such as its Hi-Lo count, is placed on
        that grid, allowing for the cards on the table. The two nearest solutions are mixed
        linearly.

        Args:
            table: [shoe of the grid, state without the count, action]: the values to interpolate.
            seen: The decisions, with their states and counts.

        Returns:
            The values, [decision, action].
        """
        hand = seen.state // self.states.per_hand
        richness = self.richness[_count_index(seen.shoe)] - self.shift[hand]
        point = np.interp(richness, self.grid, np.arange(self.grid_points))
        lower = np.minimum(point.astype(int), self.grid_points - 2)
        fraction = (point - lower)[:, None]
        return (1 - fraction) * table[lower, hand] + fraction * table[lower + 1, hand]

    def values(self, seen: Seen) -> Array:
        """Return the action values, [decision, action], for each hand at its count (say, Hi-Lo)."""
        return self._interpolate(self._up_to_date().plan.values, seen)

    def mean_squares(self, seen: Seen) -> Array:
        """Return each action's mean squared return, given each hand and its count, such as Hi-Lo.

        The result is indexed [decision, action]. A counter uses it to judge an action's risk.
        """
        return self._interpolate(self._up_to_date().plan.squares, seen)

    def before_deal(self, shoes: Array) -> tuple[Array, Array]:
        """Predict the mean and mean square of a round's winnings, from the count before the deal.

        `shoes` has a row for each shoe, whose only entry is its count, such as the Hi-Lo true
        count. The bets are chosen from these predictions.
        """
        richness = self._up_to_date().richness[_count_index(shoes)]
        edges = np.interp(richness, self.grid, self.plan.edge)
        return edges, np.interp(richness, self.grid, self.plan.square)

    def resampled(self) -> Self:
        """Return a copy of the learner refitted to a bootstrap sample, to measure its uncertainty.

        The data are how often each initial deal occurred at each count. Deals at one count are
        nearly independent, so each frequency is redrawn from a Poisson distribution.
        """
        other = copy.copy(self._up_to_date())
        other.deals_by_count = self.rng.poisson(self.deals_by_count).astype(float)
        other.deals, other.grid_points = other.deals_by_count.sum(axis=0), RESAMPLE_GRID_POINTS
        other._plan()
        return other


MIN_SHOES, MAX_SHOES, ROUNDS_PER_SHOE = 150, 3000, 15_000  # How many shoes are planned.
RIDGE = 10.0  # Shrinks each slope towards 0, as this many rounds with an excess of 1 would.
CLOSE_CALL = 0.03  # A shoe has half the weight in a state whose best action leads by this much.
BIG_EDGE, BIG_BET = 0.02, 10  # A shoe's weight grows with its edge, as the bet on it does.
OUTLIER = 35.0  # A shoe this far from the mean probabilities, in percentage points, has no weight.
_QUADRATIC = np.triu_indices(10)  # The pairs among a constant and nine probabilities.


def _with_constant(columns: Array) -> Array:
    return np.hstack([np.ones((len(columns), 1)), columns])


def _least_squares(terms: Array, targets: Array, weights: Array) -> Array:
    """Return the coefficients, [term, target], of a weighted least-squares regression.

    Args:
        terms: [sample, term]: the regressors. Each sample is one composition of the shoe.
        targets: [sample, target]: the quantities to predict, such as action values.
        weights: [sample]: the weight of each sample.
    """
    weighted = terms.T * weights
    return np.linalg.pinv(weighted @ terms, 1e-10, hermitian=True) @ (weighted @ targets)


class ShoeModel(ModelBasedCounter):
    """The model-based learner for a card counter that observes the composition of the shoe.

    It observes each card's excess: how many more there are per deck of unseen cards than in a fresh
    deck. A ridge regression predicts the card probabilities from those excesses. The learner solves
    the game for a sample of the shoes that it met. To generalise from them, it fits each action
    value as a linear function of the probabilities, and a round's edge as a quadratic one.
    """

    def start(self) -> None:
        """Create the planner and the empty records that the learner fills in during training.

        One record holds the sums for regressing the cards dealt on the composition of the shoe. The
        other is a sample of the compositions met, for which the planner will compute action values.
        At first that sample holds only a full shoe.
        """
        super().start()
        self.products, self.by_deal = np.zeros((11, 11)), np.zeros((len(DEALS), 11))
        self.sample_size = int(np.clip(self.budget // ROUNDS_PER_SHOE, MIN_SHOES, MAX_SHOES))
        self.shoes = [np.zeros(10, np.float32)]

    def _record(self, before_deal: Array, deal: Array) -> None:
        terms, rounds = _with_constant(before_deal), len(deal)
        is_deal = csc_array((np.ones(rounds), deal, np.arange(rounds + 1)), (len(DEALS), rounds))
        self.products += terms.T @ terms
        self.by_deal += is_deal @ terms
        due = self.sample_size * self.played // self.budget - len(self.shoes)
        self.shoes.extend(self.rng.choice(before_deal, max(due, 0)))

    def _linear_terms(self, shoes: Array) -> Array:
        """Return the regressors from which action values are predicted, with a row for each shoe.

        They are a constant, and the estimated probabilities of ace to nine less their means, in
        percentage points. The probability of a ten follows from the others.

        Args:
            shoes: [shoe, card - 1]: how many more of the card there are per deck than when fresh.
        """
        deviations = _with_constant(shoes) @ self.to_probabilities - self.mean
        return _with_constant(100 * deviations[:, :-1])

    def _quadratic_terms(self, shoes: Array) -> Array:
        terms = self._linear_terms(shoes)
        return terms[:, _QUADRATIC[0]] * terms[:, _QUADRATIC[1]]

    def _plan(self) -> None:
        self.inverse = np.linalg.inv(self.products + np.diag([1e-9] + [RIDGE] * 10))
        self.to_probabilities = self.inverse @ self.by_deal.T @ DEALS / FACE_UP
        self.mean = self._mean_probabilities()
        matches = np.sum(self.to_probabilities * (self.products @ self.to_probabilities))
        depletion = self._depletion(matches / max(self.deals.sum(), 1))
        shoes, occupancy = np.array(self.shoes), self.planner.occupancy(self.mean, depletion)
        probabilities = _with_constant(shoes) @ self.to_probabilities
        plan = self.planner.plan(probabilities, depletion, occupancy)

        # The linear fit should be best where the decision is close and the bet is big.
        values, terms = plan.values.swapaxes(0, 1), self._linear_terms(shoes)
        ranked = np.sort(mask_illegal(values, self.states.legal[:, None]), axis=-1)
        lead = ranked[..., -1] - ranked[..., -2]
        bet = np.interp(plan.edge, [0, BIG_EDGE], [1, BIG_BET])
        # The extreme shoes of a deck's last cards are rare, and would dominate the fit.
        typical = np.linalg.norm(terms[:, 1:], axis=1) < OUTLIER
        by_state = zip(values, typical * bet / (1 + (lead / CLOSE_CALL) ** 2), strict=True)
        self.to_values = np.array([_least_squares(terms, *state) for state in by_state])
        # The shoe at a decision lacks the cards on the table, but a plan starts before the deal.
        shift = 100 * occupancy.shift[:, :-1]
        self.to_values[:, 0] -= np.einsum("sc,sca->sa", shift, self.to_values[:, 1:])
        self.squares = np.average(plan.squares, axis=0, weights=bet)

        # The edge is convex in the probabilities, since best play adapts to the shoe.
        self.rounds = self._quadratic_terms(shoes), np.column_stack([plan.edge, plan.square])
        self.to_rounds = _least_squares(*self.rounds, np.ones(len(shoes)))

    def values(self, seen: Seen) -> Array:
        """Predict each decision's action values from the composition of its unseen cards."""
        terms = self._up_to_date()._linear_terms(seen.shoe)
        return np.einsum("st,sta->sa", terms, self.to_values[seen.state])

    def mean_squares(self, seen: Seen) -> Array:
        """Return the mean squared return of each action at each decision in `seen`.

        It is an average over the sampled shoes, and so ignores the decision's actual shoe.
        """
        return self._up_to_date().squares[seen.state]

    def before_deal(self, shoes: Array) -> tuple[Array, Array]:
        """Predict the mean and the mean square of a round's winnings, for each shoe's composition.

        `shoes[shoe, card - 1]` is how many more of the card there are per deck than when fresh.
        """
        edges, squares = (self._up_to_date()._quadratic_terms(shoes) @ self.to_rounds).T
        return edges, np.maximum(squares, 0)

    def resampled(self) -> Self:
        """Return a randomly perturbed copy of the learner, to measure its uncertainty.

        The coefficients that predict card probabilities from the shoe are redrawn from their
        approximate posterior. The formula for a round's edge is refitted with random weights on the
        sampled shoes (a Bayesian bootstrap).
        """
        other = copy.copy(self._up_to_date())
        noise = self.rng.standard_normal(self.to_probabilities.shape)
        noise *= np.sqrt(self.mean / FACE_UP)
        noise -= np.outer(noise.sum(axis=1), self.mean)  # Probabilities must still add up to 1.
        other.to_probabilities = self.to_probabilities + np.linalg.cholesky(self.inverse) @ noise
        other.to_rounds = _least_squares(*self.rounds, self.rng.exponential(size=len(self.shoes)))
        return other
