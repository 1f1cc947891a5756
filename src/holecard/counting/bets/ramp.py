"""Results by count, and how much to bet at each."""

import math

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.bets.betting import Betting
from holecard.game.count import COUNTS, LOWEST

# Counts beyond these shares of rounds are pooled. Few high counts are worth telling apart.
_LOW_TAIL, _HIGH_TAIL = 0.01, 0.0006
_SCALES = np.geomspace(1, 1e7, 8000)  # Of K, in the lowest bet.


def ends_of(sums: Array, steps: list[int]) -> tuple[int, int]:
    """The counts from which the rare ends are pooled. No pool straddles a step of the ramp."""
    rounds, _, _ = sums.T
    share = rounds / rounds.sum()
    low = COUNTS[np.argmax(np.cumsum(share) >= _LOW_TAIL)]
    high = COUNTS[::-1][np.argmax(np.cumsum(share[::-1]) >= _HIGH_TAIL)]
    below_steps = [step - 1 for step in steps if step > LOWEST]
    return int(min([low, *below_steps])), int(max([high, *steps]))


def folded(sums: Array, ends: tuple[int, int]) -> Array:
    """The sums, with each count beyond the ends moved to the nearer one."""
    rows = np.zeros_like(sums)
    np.add.at(rows, np.clip(COUNTS, *ends) - LOWEST, sums)
    return rows


def pooled(sums: Array, steps: list[int]) -> tuple[Array, Array]:
    """The counts that came up, and their sums with the rare ends folded into one row each."""
    rows = folded(sums, ends_of(sums, steps))
    rounds, _, _ = rows.T
    return COUNTS[rounds > 0], rows[rounds > 0]


def moments(rows: Array, bets: Array, watched: int = 0) -> tuple[Array, Array]:
    """Mean and variance of a round's winnings. `bets` may hold many ramps."""
    rounds, totals, squares = rows.T
    dealt = rounds.sum() + watched
    mean = bets @ totals / dealt
    return mean, np.maximum(bets**2 @ squares / dealt - mean**2, 0)


def _kelly_shares(rows: Array) -> Array:
    """EV over mean square, made monotonic so that luck at a rare count buys no big bet."""
    from scipy.optimize import isotonic_regression

    _, totals, squares = rows.T
    weights = np.maximum(squares, 1e-9)
    places = np.arange(len(rows))
    centred = places - np.average(places, weights=weights)
    rises = centred @ totals >= 0  # Tags may be upside down.
    return isotonic_regression(totals / weights, weights=weights, increasing=rises).x


def _highest_score(rows: Array, ramps: Array) -> int:
    mean, variance = moments(rows, ramps)
    return int(np.argmax(mean / np.sqrt(np.maximum(variance, 1e-12))))


def best_ramp(rows: Array, spread: float, plays: Array) -> tuple[Array, float]:
    """Bets of K times EV over mean square, clipped to the spread, and the K with the best SCORE."""
    ramps = np.clip(_SCALES[:, None] * _kelly_shares(rows), 1, spread) * plays
    best = _highest_score(rows, ramps)
    return ramps[best], float(_SCALES[best])


def _ramps_from(least: float, betting: Betting, rows: Array) -> Array:
    """[K, row]: the same, in whole chips from this bet up."""
    wanted = least * _SCALES[:, None] * _kelly_shares(rows)
    return betting.in_chips(np.clip(wanted, least, betting.top(least)))


def _safest_first(betting: Betting, risk: float, rows: Array, plays: Array) -> Array:
    """[ramp, row]: each wins more than the one before, and none wins as much at a lower risk."""
    ramps = _ramps_from(betting.least, betting, rows)
    best = ramps[_highest_score(rows, ramps * plays)]
    mean, variance = moments(rows, best * plays)
    if mean <= 0:
        return best[None]
    if betting.spread:  # A bankroll may bear more than the spread allows above the minimum.
        borne = float(betting.least * 2 * mean * betting.bankroll / (variance * -math.log(risk)))
        borne = min(borne, betting.at_most(np.inf) / betting.spread)
        raised = np.unique(betting.in_chips(borne * 1.1 ** np.arange(-8, 5)))
        more = [_ramps_from(least, betting, rows)[::4] for least in raised[raised > betting.least]]
        ramps = np.concatenate([ramps, *more])
    mean, variance = moments(rows, ramps * plays)
    order = np.argsort(-mean / variance, kind="stable")
    record = np.maximum.accumulate(mean[order])
    return ramps[order[np.diff(record, prepend=0) > 0]]


def choice_of_bets(betting: Betting, evidence: Array) -> Array:
    """[ramp, place in COUNTS]. Only a risk leaves a choice, and then the safest comes first.

    Unless `betting` has a ramp they are found on the sums in `evidence`.
    """
    floor = LOWEST if betting.sit_out_below is None else betting.sit_out_below
    if betting.ramp:
        steps = sorted(betting.ramp)
        ramps = np.array([[betting.ramp[step] for step in steps]], float)
        below = np.minimum(ramps[:, :1], betting.least)
    else:
        counts, rows = pooled(evidence, [floor])
        steps, plays = counts.tolist(), counts >= floor
        if betting.risk:
            ramps = _safest_first(betting, betting.risk, rows, plays)
        else:
            ramps = _ramps_from(betting.least, betting, rows)
            ramps = ramps[[_highest_score(rows, ramps * plays)]]
        ramps = np.where(plays, ramps, ramps.min(axis=1, keepdims=True))
        below = ramps[:, :1]
    by_step = np.hstack([below, ramps])
    return np.where(floor <= COUNTS, by_step[:, np.searchsorted(steps, COUNTS, "right")], 0)


def ramp_of(bets: Array) -> dict[int, float]:
    """{count: bet from that count up}, from the lowest count and wherever the bet changes."""
    changes = np.diff(bets, prepend=-1) != 0
    return dict(zip(COUNTS[changes].tolist(), bets[changes].tolist(), strict=True))
