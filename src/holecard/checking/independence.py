"""Tests of independence, which find leaks of hidden cards and state that survives `reset`.

A round's outcome should not depend on the extra parts of its observation, or on the round before. A
shoe that lasts for several rounds makes both kinds of dependence real, but weak: an honest count
does tell a little about the next card. So each test needs an effect that is significant, and also
larger than one deck can cause.
"""

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.fields import place_name
from holecard.checking.steps import Finding, Steps
from holecard.game.hands import ACE, TEN

_Z = 6.0  # Standard deviations, for the few hundred tests here.
_BINS = 24  # The most groups into which a part's values are divided.
_MAX_PARTS, _MAX_ROUNDS = 120, 60_000
_FEWEST_ROUNDS = 100  # With fewer, a test is skipped.
_BIN_SAMPLE = 2000  # The values from which the edges of bins are chosen.
# Shares of variance that an honest view of one deck cannot explain: of a result, and of a count
# and of its change since the last round, by the upcard.
_RESULT_SHARE, _COUNT_SHARE, _CHANGE_SHARE = 0.06, 0.10, 0.02
_FLAG_SHARE = 0.008  # Of the result of standing, by a part that has only two values.


def _residuals(values: Array, groups: Array) -> Array:
    """Subtract from each value the mean of its group. `groups` has each value's group number."""
    return values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]


def _variance_explained(values: Array, groups: Array) -> float:
    """Return the share of the variance of `values` that `groups` explains, or 0 if insignificant.

    This is a one-way analysis of variance. `groups` has each value's group number.
    """
    if (variance := values.var()) < 1e-12:
        return 0.0
    freedom = np.count_nonzero(np.bincount(groups))
    ratio = 1 - _residuals(values, groups).var() / variance
    significant = ratio * len(values) > freedom + _Z * np.sqrt(2 * freedom) + _Z**2
    return float(ratio - freedom / len(values)) if significant else 0.0


def _bins(values: Array) -> Array:
    """Return a bin number for each value, from at most `_BINS` bins of similar values."""
    edges = np.unique(values[:_BIN_SAMPLE])
    if len(edges) > _BINS:
        edges = np.quantile(values[:_BIN_SAMPLE], np.arange(_BINS // 2) / (_BINS // 2))
    return np.searchsorted(edges, values, side="right")


def _counts_hole_card(values: Array, steps: Steps, rows: Array, least_share: float) -> bool:
    """Return whether a card count in the observation includes the dealer's hidden hole card.

    How each upcard moves the count shows that card's tag, the amount that it adds. If the hole card
    is counted too, then a count that has moved as for a ten foretells the results that a ten in the
    hole would bring. An honest count points the other way, since a ten that was seen cannot be in
    the hole.

    Args:
        values: The suspected count, or its change since the last round, at each of `rows`.
        steps: The recorded rounds.
        rows: The indices of steps that stood on the first two cards.
        least_share: The share of the variance of `values` that the upcard must explain.
    """
    total, upcard = steps.total[rows], steps.upcard[rows]
    values = values - np.median(values)
    if not values.any():
        return False
    usual = np.median(np.abs(values[values != 0]))
    values = values.clip(-2 * usual, 2 * usual)  # A shuffle makes a count jump.
    values = _residuals(values, total * 2 + steps.soft[rows])
    if _variance_explained(values, upcard) < least_share:
        return False
    tags = np.bincount(upcard, values, TEN + 1) / np.maximum(np.bincount(upcard, None, TEN + 1), 1)
    # With a 7 to an ace showing, a high hole card beats a low total and a low one may not.
    strong = ((upcard >= 7) | (upcard == 1)) & (total <= 17)
    cells = (total * 2 + steps.soft[rows])[strong] * (TEN + 1) + upcard[strong]
    count, result = (_residuals(one[strong], cells) for one in (values, steps.result[rows]))
    products = count * result * np.sign(tags[2:7].mean() - tags[TEN])
    return bool(products.sum() > _Z * np.sqrt(products @ products) > 0)


def leak_faults(steps: Steps) -> list[Finding]:
    """Find a part of the observation that gives away the dealer's hole card or the next card."""
    used = {path for part in steps.decoder.parts.values() for path in part.field.paths}
    paths = [path for path in steps.keys.places()[0] if path not in used][:_MAX_PARTS]
    first = steps.starts[1:_MAX_ROUNDS]
    first = first[(steps.total[first] <= 21) & (steps.upcard[first] <= TEN)]
    first = first[~steps.refused[first] & np.isfinite(steps.result[first])]
    stood, hit = first[steps.stands[first]], first[steps.hits[first]]
    if not steps.decoder.shows_soft:  # Another part may tell which hands are soft.
        hit = hit[steps.total[hit] <= 11]
    lost_at_once = steps.first & steps.hits & ~steps.goes_on & (steps.result < 0)
    peeks = (lost_at_once & (steps.total <= 11)).any()
    drawn = np.where(steps.ended, 22, steps.next_total) - steps.total

    # What is left of each outcome, once the hand and the upcard have explained what they can.
    tests = []
    for rows, values, hidden in ((stood, np.sign(steps.result), "hole"), (hit, drawn, "next")):
        cells = (steps.total[rows] * 2 + steps.soft[rows]) * (TEN + 1) + steps.upcard[rows]
        context = steps.upcard[rows] if hidden == "hole" else steps.total[rows] // 4
        tests.append((rows, _residuals(values[rows], cells), context, hidden))

    for path in paths if min(len(stood), len(hit)) > _FEWEST_ROUNDS else ():
        column = np.nan_to_num(steps.keys.numbers(path))
        if not np.ptp(column):
            continue
        name = place_name(steps.trace.example, path)
        now, before = column[steps.key[stood]], column[steps.key[stood - 1]]
        counts = [(now, _COUNT_SHARE), (now - before, _CHANGE_SHARE)]
        is_flag = np.isin(column, (0, 1)).all()
        if not is_flag and any(
            _counts_hole_card(values, steps, stood, least) for values, least in counts
        ):
            message = (
                f"{name} includes the dealer's hole card: it moves with the cards like a count or "
                "a total, and foretells the dealer's result. Count the hole card only once it is "
                "turned over."
            )
            return [Finding("leak", message, steps.example(stood))]
        for rows, residuals, context, hidden in tests:
            groups = context * (_BINS + 1) + _bins(column[steps.key[rows]])
            least = _RESULT_SHARE
            if is_flag and hidden == "hole":
                least = _FLAG_SHARE
                if peeks:  # A flag may then show that the dealer has a natural.
                    groups = np.where(np.isin(context, (ACE, TEN)), 0, groups)
            if (explained := _variance_explained(residuals, groups)) > least:
                what = "result of standing" if hidden == "hole" else "card that a hit draws"
                message = (
                    f"{name} reveals the {hidden} card, which a player cannot see: it explains "
                    f"{explained:.0%} of the variance of the {what}. Leave it out."
                )
                return [Finding("leak", message, steps.example(rows))]
    return []


def carry_over_faults(steps: Steps) -> list[Finding]:
    """Find state that survives `reset`: a deal, stake or result that the last round predicts."""
    first, last = steps.starts[1:_MAX_ROUNDS], steps.lasts[:-1][: _MAX_ROUNDS - 1]
    if len(first) < _FEWEST_ROUNDS:
        return []
    result = np.nan_to_num(steps.result[steps.starts]).clip(-10, 10)
    earlier, result = result[: len(first)], result[1 : len(first) + 1]
    causes = {
        "last action": steps.action[last],
        "result": np.sign(earlier).astype(int) + 1,
        "soft flag": steps.soft[last] * 1,
        "total": steps.total[last],
        "upcard": steps.upcard[last],
        "number of steps": steps.position[last].clip(max=3),
    }
    # Each effect, with the share of its variance that a shoe cannot explain and what to clear.
    actions = steps.action[first] * 2 + (steps.position[steps.lasts[1 : len(first) + 1]] > 0)
    effects = {
        "soft flag": (steps.soft[first], 0.01, "the soft flag or the count of aces"),
        "first total": (steps.total[first], 0.03, "the player's hand"),
        "upcard": (steps.upcard[first], 0.02, "the dealer's hand"),
        "stake": (_residuals(np.abs(result), actions), 0.01, "the bet or the flag for a double"),
        "result": (np.sign(result), 0.01, "the dealer's hand and the reward"),
        "number of steps": (steps.ended[first], 0.01, "the flags for a first move and the end"),
    }
    for effect, (values, least, what) in effects.items():
        shares = {
            cause: _variance_explained(values * 1.0, groups) for cause, groups in causes.items()
        }
        cause = max(shares, key=shares.__getitem__)
        if shares[cause] > least:
            message = (
                f"A round's {effect} depends on the previous round's {cause}, which explains "
                f"{shares[cause]:.0%} of its variance. reset must clear {what}."
            )
            fitted = values - _residuals(values * 1.0, causes[cause])
            row = np.argmax(np.abs(fitted - values.mean()) * np.abs(values - values.mean()))
            example = f"{steps.example(last[[row]])} Then {steps.example(first[[row]])}"
            return [Finding("reset", message, example)]
    return []
