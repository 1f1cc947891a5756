"""Which few of many shoes to solve. A poor guess at their edges costs precision, but no bias."""

from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.simulation.control_variates import value_baseline

_TOP_BET, _TOP_EDGE = 12, 0.02  # A usual ramp, which says where precision matters.
_USUAL_EXCESS = 0.05


def _excess(shoes: Array, rules: Rules) -> Array:
    """Each card's share less its share of a full shoe, after a constant."""
    shares = shoes / shoes.sum(axis=1, keepdims=True)
    return np.insert(shares - rules.shoe / rules.shoe.sum(), 0, _USUAL_EXCESS, axis=1)


class Guess(NamedTuple):
    """A shoe's edge as a quadratic in its shares, since better play gains from either extreme."""

    rules: Rules
    form: Array

    @classmethod
    def linear(cls, rules: Rules) -> Self:
        solution, form = solution_of(rules), np.zeros((11, 11))
        form[0, 0] = solution.best_ev / _USUAL_EXCESS**2
        form[0, 1:] = value_baseline(solution.optimal, rules).slope[1:] / _USUAL_EXCESS
        return cls(rules, form)

    def fitted(self, shoes: Array, edges: Array) -> Self:
        excess = _excess(shoes, self.rules)
        products = (excess[:, :, None] * excess[:, None]).reshape(len(shoes), -1)
        scatter = (excess**2).sum(axis=1)  # The stranger a shoe, the worse any guess.
        form, *_ = np.linalg.lstsq(products / scatter[:, None], edges / scatter, rcond=1e-6)
        return self._replace(form=form.reshape(self.form.shape))

    def edges(self, shoes: Array) -> Array:
        excess = _excess(shoes, self.rules)
        return np.einsum("ij,ij->i", excess @ self.form, excess)


def stratified(guesses: Array, strata: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """One random shoe from each band of guessed edge, and the share that it stands for.

    Half of the bands go where the money is bet. Half go where edges lie far apart, by Dalenius
    and Hodges's rule of the root of the density.
    """
    order = np.argsort(guesses, kind="stable")
    edges = guesses[order]
    bets = np.clip(_TOP_BET * edges / _TOP_EDGE, 1, _TOP_BET)
    apart = np.sqrt(bets * np.diff(edges, prepend=edges[0])) + 1e-12
    need = np.cumsum(bets / bets.sum() + apart / apart.sum())
    starts = np.unique(np.searchsorted(need, need[-1] * np.arange(strata) / strata))
    sizes = np.diff(starts, append=len(edges))
    return order[starts + rng.integers(sizes)], sizes / len(edges)
