"""`model` with the shoe. The chances are linear in what it sees, and it plans shoes that it met."""

import copy
from typing import Self

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard.learners.counters import DEALS, SHOWN, PoolingCounter
from holecard.learners.interface import Seen

FEWEST_SHOES, MOST_SHOES, ROUNDS_A_SHOE = 150, 3000, 15_000  # How many are planned.
RIDGE = 10.0  # Draws each slope of a chance towards 0, like this many rounds one unit out.
CLOSE = 0.03  # A shoe counts half where the best action leads by this much.
BIG_EDGE, BIG_STAKE = 0.02, 10  # A shoe counts more as its edge grows, since more is bet on it.
WILD = 35.0  # Points between a shoe's chances and their means.
_PAIRS = np.triu_indices(10)  # Of a constant and nine chances, as the tenth follows from them.


@kernel
def _add_rounds(shoes: Array, deals: Array, products: Array, by_deal: Array) -> None:
    """Sum the products of the excesses and, for each kind of deal, a constant and the excesses."""
    for row in range(len(deals)):
        by_deal[deals[row], 0] += 1
        for card in range(10):
            by_deal[deals[row], 1 + card] += shoes[row, card]
            for other in range(10):
                products[card, other] += shoes[row, card] * shoes[row, other]


def _with_constant(columns: Array) -> Array:
    return np.insert(columns, 0, 1, axis=-1)


def _least_squares(terms: Array, targets: Array, weights: Array) -> Array:
    """For `terms[shoe, term]`, `targets[fit, shoe, target]` and `weights[fit, shoe]`."""
    fitted = []
    for target, weight in zip(targets, weights, strict=True):
        weighted = terms.T * weight
        fitted.append(np.linalg.pinv(weighted @ terms, 1e-10, hermitian=True) @ (weighted @ target))
    return np.array(fitted)


class ShoeModel(PoolingCounter):
    def start(self) -> None:
        super().start()
        self.products, self.by_deal = np.zeros((10, 10)), np.zeros((len(DEALS), 11))
        self.wanted = int(np.clip(self.budget // ROUNDS_A_SHOE, FEWEST_SHOES, MOST_SHOES))
        self.shoes = [np.zeros(10, np.float32)]

    def _pool(self, before_deal: Array, deal: Array) -> None:
        _add_rounds(before_deal, deal, self.products, self.by_deal)
        due = self.wanted * self.played // self.budget - len(self.shoes)
        self.shoes.extend(self.rng.choice(before_deal, max(due, 0)))

    def _terms(self, shoes: Array) -> Array:
        """A constant, and how far the chances of nine cards are from their means, in points."""
        return _with_constant(100 * (_with_constant(shoes) @ self.to_chances - self.mean)[:, :-1])

    def _curved_terms(self, shoes: Array) -> Array:
        terms = self._terms(shoes)
        products: Array = terms[:, _PAIRS[0]] * terms[:, _PAIRS[1]]
        return products

    def _plan(self) -> None:
        products = np.pad(self.products, (1, 0))
        products[0] = products[:, 0] = self.by_deal.sum(axis=0)
        self.inverse = np.linalg.inv(products + np.diag([1e-9] + [RIDGE] * 10))
        self.to_chances = self.inverse @ self.by_deal.T @ DEALS / SHOWN
        self.mean = self._mean_chances()
        alike = np.sum(self.to_chances * (products @ self.to_chances))
        depletion = self._depletion(alike / max(self.deals.sum(), 1))
        shoes, mix = np.array(self.shoes), self.planner.weigh(self.mean, depletion)
        plan = self.planner.plan(_with_constant(shoes) @ self.to_chances, depletion, mix)

        # A straight line should fit best where a choice is close and the bet is big.
        values, terms = plan.values.swapaxes(0, 1), self._terms(shoes)
        ranked = np.sort(np.where(self.states.legal[:, None], values, -np.inf), axis=-1)
        lead, stake = (
            ranked[..., -1] - ranked[..., -2],
            np.interp(plan.edge, [0, BIG_EDGE], [1, BIG_STAKE]),
        )
        # The wild shoes of a deck's last cards are few, and would drag it their way.
        tame = np.linalg.norm(terms[:, 1:], axis=1) < WILD
        self.weights = _least_squares(terms, values, tame * stake / (1 + (lead / CLOSE) ** 2))
        # The shoe at a choice takes in the cards on the table, and a plan starts before the deal.
        self.weights[:, 0] -= np.einsum("lc,lca->la", 100 * mix.shift[:, :-1], self.weights[:, 1:])
        self.squares = np.average(plan.squares, axis=0, weights=stake)
        self.rounds = self._curved_terms(shoes), np.column_stack([plan.edge, plan.square])
        self._fit_rounds(np.ones(len(shoes)))

    def _fit_rounds(self, weights: Array) -> None:
        """The edge curves upwards, since play changes with the shoe."""
        terms, results = self.rounds
        (self.to_rounds,) = _least_squares(terms, results[None], weights[None])

    def values(self, seen: Seen) -> Array:
        terms = self._planned()._terms(seen.shoe)
        values: Array = np.einsum("st,sta->sa", terms, self.weights[seen.state])
        return values

    def mean_squares(self, seen: Seen) -> Array:
        squares: Array = self._planned().squares[seen.state]
        return squares

    def before_deal(self, shoes: Array) -> tuple[Array, Array]:
        edges, squares = (self._planned()._curved_terms(shoes) @ self.to_rounds).T
        return edges, np.maximum(squares, 0)

    def resampled(self) -> Self:
        """With other errors in the chances, and other shoes planned."""
        other = copy.copy(self._planned())
        noise = self.rng.standard_normal(self.to_chances.shape) * np.sqrt(self.mean / SHOWN)
        noise -= np.outer(noise.sum(axis=1), self.mean)  # Chances add up to 1.
        other.to_chances = self.to_chances + np.linalg.cholesky(self.inverse) @ noise
        other._fit_rounds(self.rng.exponential(size=len(self.shoes)))
        return other
