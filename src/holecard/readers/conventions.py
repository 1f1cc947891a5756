"""Work out what the numbers in a user's Q table or policy mean, and convert it to a `QTable`.

A table with the entry `(16, 10, 0): [-0.5, -0.6]` does not say which number is the player's total,
or which value is for hitting. Such unstated choices are the table's conventions. This module lists
every guess at them (a *candidate*) that fits the ranges of the keys: an order of the state's
fields, the total and upcard at an array's index 0, and an order of the actions.

Gymnasium's conventions are kept unless another candidate brings the table's values overwhelmingly
closer to the exact ones, or its actions far closer to basic strategy. The bar is high because
reinterpreting a badly trained table could make it score better than it deserves.

`table_of` is the entry point. `_possible_layouts` and `_possible_orders` list the candidates,
`_fit` scores each, and `_best_candidate` chooses one or refuses the table.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.exact.evaluation import evaluate
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, HIT, STAND
from holecard.game.hands import ACE, SOFT, TOTAL
from holecard.game.rules import read_rules
from holecard.game.situations import HAND, reachable, situation_count
from holecard.readers.chart import Collected
from holecard.readers.columns import ONE_VALUE, Listing
from holecard.readers.containers import NotAStrategy
from holecard.readers.labels import letters_in
from holecard.readers.layout import HIGH_ACE, Layout
from holecard.readers.qtable import OBSERVATIONS, QTable
from holecard.strategy.cells import LETTERS
from holecard.strategy.strategy import Strategy

_FLAT_SIZES = {  # The usual lengths of the axes of an array that was flattened, by its rows.
    totals * upcards * 2: {"total": totals, "upcard": upcards, "soft": 2}
    for totals, upcards in ((32, 11), (18, 10), (10, 10))
}
_FLAGS = {"soft", "hard", "pair", "may_double"}
_BUST = 22
_MOST_NUMBERED = 16  # Actions in an array of them, for an environment that is not holecard's.
_STATES = _BUST * 11 * 2
_DECISIVE = 15  # A difference in log-likelihood that rules a candidate out.

_Order = tuple[Any, ...]  # The letters of each of a table's actions, such as ("H", "S").


def _by_last_axis(array: Array, actions: Array, roles: list[str], **flags: bool) -> Listing:
    """Flatten a Q table stored as an array into a `Listing`: a key and action values per state.

    Args:
        array: Values, with an axis for each field of the state and then one for the action.
        actions: The action's number at each index of the last axis.
        roles: The names of the state's axes, or none if they are unknown. The values are averaged
            over any axis called `other`.
        flags: Further fields of the `Listing`, such as `is_policy`.
    """
    ignored = tuple(at for at, role in enumerate(roles) if role == "other")
    values = array.mean(axis=ignored, dtype=float)
    parts = values.ndim - 1
    return Listing(
        np.indices(values.shape[:-1]).reshape(parts, -1).T,
        tuple(role for role in roles if role != "other") or ("",) * parts,
        values.reshape(-1, len(actions)),
        tuple(map(str, actions.astype(int))),
        is_array=True,
        **flags,
    )


def listings_of_array(array: Array, declared: Sequence[str]) -> list[Listing]:
    """Return the ways to flatten an array into a table that has a row for each state.

    An array of actions, which is a policy, has one way. An array of values has one for each axis
    that could be the action's, starting with the last axis.

    Args:
        array: Actions or values, with an axis for each field of the state.
        declared: The names of the state's fields, if they are known. Each is "foreign" if the array
            is indexed by the observations of an environment that holecard does not know.
    """
    roles = [part for part in declared if part != "action"]
    sizes = _FLAT_SIZES.get(len(array)) if array.ndim in (1, 2) else None
    if sizes and sorted(roles) == sorted(sizes):
        array = array.reshape(*map(sizes.__getitem__, roles), *array.shape[1:])
    shape, axes = array.shape, array.ndim
    if not array.size or (sum(8 < size < 64 for size in shape) < 2 and "foreign" not in roles):
        raise (InputError if sizes and array.size > len(array) else NotAStrategy)(
            "it holds numbers, but does not say which state each row is for, and their order "
            "cannot be known. Add columns for the state, or keep an axis for each of its parts. "
            "If the rows run through the states in order, declare that: --state total,upcard,soft"
        )
    if roles and axes - len(roles) not in (0, 1):
        raise InputError(
            f"its shape is {shape}. It needs an axis for each of the state's {len(roles)} parts, "
            "and one for the action."
        )
    holds_actions = np.isin(array, range(_MOST_NUMBERED if roles else len(ACTIONS))).all()
    # With four axes or more, zeros and ones are values unless several in a row are 1.
    could_be_policy = axes in (2, 3, 9) or (shape[-1] > 2 and array.sum(axis=-1).max() > 1)
    if holds_actions and (axes == len(roles) if roles else could_be_policy):
        actions = np.unique(array)
        return [_by_last_axis(array[..., None] == actions, actions, roles, is_policy=True)]
    action_axes = [at for at in reversed(range(axes)) if 1 < shape[at] <= len(ACTIONS)]
    if roles or axes > 5:
        action_axes = [declared.index("action") if "action" in declared else -1]
    if not action_axes or axes == len(roles):
        raise NotAStrategy(ONE_VALUE)
    is_unsure = axes == 3 and not roles
    return [
        _by_last_axis(
            np.moveaxis(array, at, -1), np.arange(shape[at]), roles, may_be_values=is_unsure
        )
        for at in action_axes
    ]


def _possible_states(listing: Listing) -> Iterator[tuple[str, ...]]:
    """Yield each way to name the fields of a table's keys, such as ("total", "upcard", "soft").

    A field with no name yet may take any name that suits its range of values: one that runs from 4
    to 21 can be the total but not the upcard. The usual order comes first.
    """
    keys, roles, actions = listing.keys, listing.roles, len(listing.actions)
    if all(roles) or len(roles) > 7:  # Only holecard's observations have so many unnamed parts.
        yield from filter(None, [roles if all(roles) else OBSERVATIONS.get(len(roles))])
        return
    options = []
    for at, (role, low, high) in enumerate(zip(roles, keys.min(0), keys.max(0), strict=True)):
        is_flag = (low, high) == (0, 1)
        fits = {
            "total": low >= 0 and high >= 4,
            "upcard": low >= 0 and high <= 13 and (high >= 4 or len(keys) < 20),
            "soft": low >= 0 and high <= 1,
            "pair": is_flag and actions > 3,
            "may_double": is_flag and actions > 2,
            "cards": at > 2 and 2 <= high <= 12 and (keys[listing.informative, at] >= 2).all(),
            "other": low == high,
        }
        options.append([role] if role else [name for name, fit in fits.items() if fit])
    for state in product(*options):
        names = {*state} - {"other"}
        if {"total", "upcard"} <= names and len(names) + state.count("other") == len(state):
            yield from _with_flags_checked(listing, state)


def _with_flags_checked(listing: Listing, state: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Check a guess at the names of a key's fields against where the table's 0/1 flags are set.

    No total below 11 is soft, and no odd total is a pair. A lone flag that is set for all those low
    totals means `hard`. In a table without low totals it could mean either.

    Args:
        listing: The table.
        state: The guessed names, such as ("total", "upcard", "soft").

    Returns:
        The namings that remain possible: `state`, `state` with `hard` for `soft`, both or neither.
    """
    flags = _FLAGS & {*state}
    inferred = flags - {*listing.roles}
    if not inferred or "soft" not in flags:
        return [] if inferred else [state]
    part = dict(zip(state, listing.keys[listing.informative].T, strict=True))
    totals = listing.keys[:, state.index("total")]
    # Indices from 0 that stop short of 21 stand for totals that end there.
    first = max(21 - totals.max(), 0) if totals.min() == 0 else 0
    soft_when_low = part["soft"][first + part["total"] < 11]
    if len(flags) == 1:
        inverted = tuple("hard" if name == "soft" else name for name in state)
        if len(soft_when_low) < 10:
            return [state, inverted]
        return [inverted if soft_when_low.all() else state]
    has_low_soft = "soft" in inferred and soft_when_low.any() and totals.min() > 0
    has_odd_pair = "pair" in inferred and np.any(part["pair"] * part["total"] % 2)
    return [] if has_low_soft or has_odd_pair else [state]


def _first_totals(listing: Listing, totals: Array, is_varied: bool) -> list[int | None]:
    """Return the hand totals that index 0 of a user's Q table could stand for.

    Many tables are indexed by an offset total. For example, an axis of length 10 covers the totals
    12 to 21, which gives [12]. The result is [None] if the keys hold the real totals.

    Args:
        listing: The table.
        totals: The number in each key that stands for the total.
        is_varied: Whether at least two actions are each preferred in many states. Only then does
            the range of the filled rows show where the totals start.
    """
    used = totals[listing.informative]
    if totals.min() == 0 and totals.max() < 21 and (listing.is_array or is_varied):
        # An axis of another length than 10 or 18 may end at 20, since nobody hits 21.
        lasts = [21] if totals.max() in (9, 17) else [21, 20]
        return [int(last - totals.max()) for last in lasts]
    if is_varied and np.ptp(used) == 17 and used.min() < 4:  # The 18 totals are moved down.
        return [int(4 - used.min())]
    return [None]


def _possible_layouts(listing: Listing, declared: Layout) -> Iterator[Layout]:
    """Yield each `Layout` that fits the ranges of a table's keys and what the user has declared.

    They differ in the order of the state's fields, the total and the upcard at index 0, and whether
    the dealer's ace is 1 or 11. The order of the actions is left to `_possible_orders`.
    """
    informative = listing.informative
    # Where nearly every entry prefers one action, the blanks may stand for the other. The range of
    # the entries is then no evidence of where an axis starts.
    is_varied = (np.bincount(listing.values[informative].argmax(axis=1)) >= 10).sum() > 1
    for state in _possible_states(listing):
        part = dict(zip(state, listing.keys.T, strict=True))
        first_totals, first_upcards = [declared.first_total], [declared.first_upcard]
        if declared.first_total is None and "total" in part:
            first_totals = _first_totals(listing, part["total"], is_varied)
        used = part["upcard"][informative]
        is_indexed = any(
            upcards.min() == 0 and upcards.max() < 10
            for upcards in (part["upcard"], used)[: 1 + is_varied]
        )
        if declared.first_upcard is None and is_indexed:
            first_upcards = [1 + (declared.ace == HIGH_ACE)] if declared.ace else [1, 2]
        for first_total, first_upcard in product(first_totals, first_upcards):
            is_high = first_upcard == 2 or (HIGH_ACE in used and ACE not in used)
            ace = declared.ace or (HIGH_ACE if is_high else ACE)
            firsts = {"first_total": first_total, "first_upcard": first_upcard}
            yield declared.model_copy(update={"state": state, "ace": ace, **firsts})


def _decoded(listing: Listing, layout: Layout) -> dict[str, Array]:
    """Translate a table's keys from `layout` to holecard's conventions, as an array per field name.

    Indices become real totals and upcards, the dealer's ace becomes 1, a `hard` flag becomes
    `soft`, and fields called `other` are dropped.
    """
    part = dict(zip(layout.part_names, listing.keys.T, strict=True))
    part.pop("other", None)
    if "hard" in part:
        part["soft"] = 1 - part.pop("hard")
    first, totals = layout.first_total, part.get("total")
    # An axis from 0 may also hold real totals, with blanks below the first.
    if first and totals is not None and totals.min() == 0:
        has_low_entries = (totals[listing.informative] < max(first, 4)).any()
        part["total"] = totals + first * (has_low_entries or totals.max() + first <= _BUST)
    upcards = part["upcard"] + (layout.first_upcard or 0) * (part["upcard"].min() == 0)
    if layout.ace == HIGH_ACE and HIGH_ACE in upcards:
        upcards = np.select([upcards == ACE, upcards == HIGH_ACE], [0, ACE], upcards)
    return part | {"upcard": upcards}


def _stated_letters(listing: Listing, legend: dict[str, str]) -> list[str | None]:
    """Return the letter, such as "H" for hit, of each action that a user's table names or defines.

    The list has None for an action whose meaning is not stated, and so has to be inferred.

    Args:
        listing: The table. An action's label may be a recognisable name, such as `stick`.
        legend: The letters that the user has defined, by the action's lower-case label or position.
    """
    return [
        legend.get(
            label.lower(), letters_in(label) or (None if label.isdecimal() else legend.get(str(at)))
        )
        for at, label in enumerate(listing.actions)
    ]


def _has_blackjack_v0_states(layout: Layout) -> bool:
    """Return whether a layout's states are the observations of `Blackjack-v0`."""
    return bool({"may_hit", "n_A"} & {*layout.part_names})


def _possible_orders(
    listing: Listing, legend: dict[str, str], is_holecards: bool
) -> tuple[list[_Order], bool]:
    """List the orders that a Q table's actions could be in, such as ("S", "H") for stand, hit.

    Args:
        listing: The table.
        legend: The letters of the actions that the file or the user's layout defines.
        is_holecards: Whether the keys are holecard's observations, so that numbered actions are
            taken to be in holecard's order.

    Returns:
        The possible orders, and whether the first can be assumed without evidence, because it is
        the only one or is the usual numbering (0 stand, 1 hit and so on).
    """
    stated = _stated_letters(listing, legend)
    if None not in stated:
        return [tuple(stated)], True
    numbers = [int(label) if label.isdecimal() else 99 for label in listing.actions]
    count = max(2, max(numbers) + 1)
    is_numbered = count <= len(ACTIONS) and (0 in numbers or count == 2 or is_holecards)
    usual = [tuple(LETTERS[number] for number in numbers)] if is_numbered else []
    others = permutations("SHDPR"[: count if is_numbered else max(2, len(numbers))], len(numbers))
    # A fourth action is surrender in holecard, but split nearly everywhere else.
    orders = (
        usual if is_holecards and usual else [*others, *usual] if count == 4 else [*usual, *others]
    )
    fitting = [
        order
        for order in dict.fromkeys(orders)
        if all(known in (None, letter) for known, letter in zip(stated, order, strict=True))
    ]
    if not fitting:
        raise InputError(
            f"it has the actions {short_repr(listing.actions)}. Call them {', '.join(ACTIONS)}, "
            "or declare each, as in: --actions left=stand,right=hit"
        )
    return fitting, len(fitting) == 1 or fitting[:1] == usual


class _Candidate(NamedTuple):
    """One guess at a table's conventions, and how much sense the table makes as blackjack under it.

    The guess covers the layout of the keys and the order of the actions.
    """

    listing: Listing
    layout: Layout
    order: _Order
    has_usual_order: bool
    fit: Array  # By state: 1 if its action is roughly basic strategy's, -1 if not, 0 if none.
    evidence: float  # How well its values follow the exact ones: see `_evidence`.

    def declared(self) -> Layout:
        """Return the `Layout` that spells out this guess at a table's key format and action order.

        A user can pass that layout to have the table read in this way, with nothing inferred.
        """
        labels = self.listing.actions
        names = [code.replace("N", "") or "other" for code in self.order]
        is_indexed = labels == (*map(str, range(len(labels))),) and len({*names}) == len(names)
        actions = Layout(actions=names if is_indexed else dict(zip(labels, names, strict=True)))
        is_named = (*map(letters_in, labels),) == self.order
        return self.layout.model_copy(update={} if is_named else {"actions": actions.actions})

    def is_far_worse_than(self, other: "_Candidate") -> bool:
        """Return whether a table plays clearly worse under this guess at its format than `other`.

        Under each guess, the table's action in a state either is roughly basic strategy's or is
        not. A sign test counts the states where the two guesses differ in that. `other` must lead
        by a z-score of 5, or by only 1.5 if it makes the table look well trained (`is_good`).
        """
        gain = other.fit - self.fit
        z = gain.sum() / np.sqrt(max(gain @ gain, 1))
        return bool(z >= (1.5 if other.is_good else 5))

    @property
    def is_good(self) -> bool:
        """Whether this guess at a table's format makes the table play much like basic strategy.

        Its action must be roughly basic strategy's in 85% of the states where it has one. The bar
        is higher if there are fewer than 100 such states.
        """
        return bool(self.fit.sum() >= 0.7 * max(int(np.count_nonzero(self.fit)), 100))


@cache
def _exact_values() -> Array:
    """Return the optimal action values of `Blackjack-v1`, as an array [state, stand or hit].

    States are numbered by `_state_number`. A user's Q table is compared with these values to infer
    its conventions.
    """
    solution = solution_of(rules := read_rules("gymnasium"))
    occurs, hand = reachable(rules), HAND[: situation_count(rules), None]
    states = np.where(occurs, _state_number(TOTAL[hand], np.arange(1, 11), SOFT[hand]), -1)
    best_play = evaluate(solution, Strategy.from_actions(solution.best_actions))
    return np.nan_to_num(best_play.pooled(states, _STATES).q[:, [STAND, HIT]])


def _state_number(total: Array, upcard: Array, soft: Array) -> Array:
    return (total.astype(int) * 11 + upcard) * 2 + soft


def _evidence(own: Array, exact: Array, hard_totals: Array) -> float:
    """Score how strongly a user's action values correlate with the exact ones.

    The score is a log-likelihood ratio against their being unrelated. It is 0 for fewer than 50
    states, or if the values lack the signs that training gives: standing loses on hard 12 to 16 and
    wins on 20, and hitting loses on 19 and more. Values that were made up are thus no evidence.

    Args:
        own: The user's values, [state, stand or hit].
        exact: The optimal values, in the same shape.
        hard_totals: The total of each state, or 0 if the hand is soft.
    """
    for action, low, high, sign in ((STAND, 12, 16, -1), (STAND, 20, 21, 1), (HIT, 19, 21, -1)):
        signs = np.sign(own[(hard_totals >= low) & (hard_totals <= high), action])
        if not sign * signs.sum() > max(np.abs(signs).sum() / 3, 2):
            return 0.0
    if len(own) < 50:  # A few values may follow any others by chance.
        return 0.0
    correlation = np.corrcoef(own.clip(-1e9, 1e9).ravel(), exact.ravel())[0, 1]
    return max(-len(own) * np.log(1.01 - correlation**2), 0.0) if correlation > 0 else 0.0


def _fit(listing: Listing, layout: Layout, order: _Order) -> tuple[Array, float]:
    """Measure how much sense a table makes as blackjack under one guess at its conventions.

    Args:
        listing: The table.
        layout: The guessed layout of its keys.
        order: The guessed letters of its actions, such as ("S", "H").

    Returns:
        For each state, 1 if the table's best action is roughly basic strategy's, -1 if it is not,
        and 0 if the table has none. Then a log-likelihood ratio for how well its values of standing
        and hitting follow the exact ones.
    """
    part = {"soft": np.zeros(len(listing.keys)), **_decoded(listing, layout)}
    total, upcard, soft = part["total"], part["upcard"], part["soft"] > 0
    is_used = (total >= 4 + 8 * soft) & (total < _BUST) & (upcard >= 1) & (upcard <= 10)
    is_used &= listing.is_policy | listing.informative
    total, upcard, soft, values = (
        array[is_used] for array in (total, upcard, soft, listing.values)
    )
    states = _state_number(total, upcard, soft)
    exact = _exact_values()[states]
    hits = exact[:, HIT] > exact[:, STAND]
    reasonable = {  # Roughly where basic strategy takes each action. It stands elsewhere.
        "H": hits,
        "D": np.where(soft, (total < 19) & (upcard > 1) & (upcard < 7), abs(total - 10) < 2),
        "R": ~soft & hits & (total > 14),
        "P": (total % 2 == 0) & (total <= np.where(soft, 12, 18)),
    }
    # With more than two actions, one that is still at 0 was probably never legal.
    choices = np.where((values == 0) & (len(order) > 2), -np.inf, values).argmax(axis=1)
    by_action = np.array([reasonable.get(code[:1], ~hits) for code in order])
    agrees = by_action[choices, np.arange(len(states))]
    fit = np.sign(np.bincount(states, 2 * agrees - 1, _STATES))
    if not {"S", "H"} <= {*order}:
        return fit, 0.0
    return fit, _evidence(values[:, [order.index("S"), order.index("H")]], exact, total * ~soft)


def _unknown_parts(listing: Listing) -> InputError:
    """Build the error for a table whose keys cannot be decoded as a total, an upcard and so on.

    The message asks the user to declare the fields. The error is `NotAStrategy` if the table is
    probably something else: it has at most 20 rows, or neither a named field nor a 0/1 flag.
    """
    keys, roles = listing.keys, listing.roles
    ranges = ", ".join(map("{} to {}".format, keys.min(0), keys.max(0)))
    likely = [*(roles if any(roles) else OBSERVATIONS[3]), *[""] * len(roles)][: len(roles)]
    return (InputError if len(keys) > 20 and (any(roles) or 1 in keys.max(0)) else NotAStrategy)(
        f"the parts of its states run from {ranges}, which does not show what each is. Declare "
        f"them, with other for one to ignore: --state {','.join(p or 'other' for p in likely)}"
    )


def _doubt_about(chosen: _Candidate, likely: list[_Candidate], candidates: list[_Candidate]) -> str:
    """Return why the user must confirm a table's inferred conventions, or "" if they need not.

    Args:
        chosen: The best guess at the conventions.
        likely: The guesses that the table's values and actions do not rule out.
        candidates: Every guess, with the most usual one first.
    """
    state, usual = chosen.layout.part_names, candidates[0]
    is_proven = chosen.evidence > _DECISIVE and all(c.order == chosen.order for c in likely)
    if not (chosen.has_usual_order or is_proven):
        if usual.has_usual_order:
            return "it plays far better with another order of the actions than with 0 stand, 1 hit"
        return (
            f"it does not say which of its actions {short_repr(chosen.listing.actions)} is hit, "
            "which is stand and so on, and it has no values that are trained well enough to tell"
        )
    if "hard" in state and "soft" in usual.layout.part_names:
        return "it plays far better if its flag is 1 for a hard hand than for a usable ace"
    if len({c.layout.first_total for c in likely if c.layout.state == state}) > 1:
        return "it does not say which total comes first"
    # The same columns with the ace at the other end often fit nearly as well.
    for other in likely:
        is_shifted = other.layout.first_upcard != chosen.layout.first_upcard
        if is_shifted and other.is_good and other.fit.sum() > chosen.fit.sum():
            return "it does not say whether the ace is its first upcard or its last"
    return ""


def _best_candidate(
    listings: list[Listing], declared: Layout, legend: dict[str, str], training: bool
) -> _Candidate:
    """Score every guess at a table's conventions, and return the best one.

    Guesses under which the values or the actions make far less sense are dropped. Among the rest,
    one with the usual order of actions is preferred.

    Args:
        listings: The ways to flatten the table into rows, the usual one first.
        declared: The conventions that the user has declared.
        legend: The letters of the actions that the file or the user defines.
        training: Whether the table is still being learned. The first guess is then taken unscored.

    Raises:
        InputError: If no guess fits, or the choice is in doubt. The message suggests the
            command-line flags that would settle it.
    """
    candidates = []
    for listing in listings:
        for layout in _possible_layouts(listing, declared):
            is_holecards = _has_blackjack_v0_states(layout)
            orders, has_usual = _possible_orders(listing, legend, is_holecards)
            is_taken_as_given = is_holecards or training  # Its play is then no evidence.
            for order in orders[:1] if is_taken_as_given else orders:
                fit = (np.zeros(1), 0.0) if is_taken_as_given else _fit(listing, layout, order)
                is_usual = has_usual and order == orders[0]
                candidates.append(_Candidate(listing, layout, order, is_usual, *fit))
    if not candidates:
        raise _unknown_parts(listings[0])
    most = max(candidate.evidence for candidate in candidates)
    likely = [candidate for candidate in candidates if candidate.evidence > most - _DECISIVE]
    best = max(likely, key=lambda candidate: candidate.fit.sum())
    likely = [candidate for candidate in likely if not candidate.is_far_worse_than(best)]
    chosen = next((candidate for candidate in likely if candidate.has_usual_order), likely[0])
    if chosen.listing.may_be_values and not (training or chosen.evidence > _DECISIVE):
        raise NotAStrategy(ONE_VALUE)
    cause = _doubt_about(chosen, likely, candidates)
    if not cause:
        return chosen
    flags = [*dict.fromkeys(candidate.declared().flags for candidate in likely + candidates[:1])][
        :2
    ]
    raise InputError(
        f"{cause}. Declare its layout, in Python with holecard.Layout. The likeliest is first: "
        + re.sub(r" --ace 1\b|--state total,upcard,soft ", "", " or ".join(flags))
    )


def _with_default(listing: Listing, default: Any) -> tuple[Listing, Array]:
    """Convert a table's entry for missing states, as from a `defaultdict`, to a row of numbers.

    Returns:
        The table, and the row, which has a number per action and is all zeros if there is no usable
        default. A policy gains a column if its default is an action that it never takes elsewhere.
    """
    labels = listing.actions
    if listing.is_policy:
        label = str(int(default) if isinstance(default, int | float) else default)
        if default is not None and label not in labels:
            values = np.pad(listing.values, ((0, 0), (0, 1)))
            listing = replace(listing, actions=(*labels, label), values=values)
        return listing, np.equal(listing.actions, label) * 1.0
    if isinstance(default, dict):
        by_label = {str(label).lower(): value for label, value in default.items()}
        default = [by_label.get(label.lower(), 0) for label in labels]
    is_usable = isinstance(default, int | float) or np.shape(default) == (len(labels),)
    return listing, np.zeros(len(labels)) + (default if is_usable else 0)


def _table(
    listing: Listing, keys: Array, values: Array, codes: _Order, unit: float | None
) -> QTable:
    """Build a `QTable` from a user's keys and values, putting the actions in holecard's order.

    Args:
        listing: Tells whether the numbers are action values, probabilities or a policy's choices.
        keys: [row, field of the state].
        values: [row, action in the user's order], with an extra last row for missing states.
        codes: For each of the user's actions, its letters, such as "H", or holecard's number for
            it.
        unit: The reward of winning one bet, by which action values are divided. None means 1.
    """
    rows = {key: row for row, key in enumerate(map(tuple, keys.tolist()))}
    actions = [
        [int(code)] if code.isdecimal() else [*map(LETTERS.index, code.replace("N", ""))]
        for code in codes
    ]
    width = max([len(ACTIONS), *(number + 1 for numbers in actions for number in numbers)])
    if listing.is_policy:  # The first action of a code such as Dh has the highest rank.
        ranks = np.zeros((len(actions), width))
        for column, numbers in enumerate(actions):
            ranks[column, numbers] = range(3, 3 - len(numbers), -1)
        return QTable(rows, values @ ranks, "actions")
    columns = {numbers[0]: column for column, numbers in enumerate(actions) if numbers}
    if len(columns) < sum(map(bool, actions)):
        raise InputError("two columns hold the values of one action. Keep one.")
    entries = np.full((len(values), width), -np.inf)
    entries[:, [*columns]] = values[:, [*columns.values()]]
    if listing.has_state_values:
        return QTable(rows, entries / (unit or 1), "state values")
    if listing.has_probabilities:
        return QTable(rows, entries, "probabilities")
    return QTable(rows, entries / (unit or 1), "values")


def table_by_observation(
    listing: Listing, declared: Layout, default: Any, found: Collected
) -> QTable:
    """Build a `QTable` that is keyed by the observations of an environment unknown to holecard.

    The keys are kept as they are, and no conventions are inferred.

    Args:
        listing: The table's keys and values.
        declared: The user's layout, of which only the actions and the reward unit are used.
        default: The entry for a state that the table lacks, or None.
        found: The text around the table, which may state the order of the actions.
    """
    listing, default_row = _with_default(listing, default)
    stated = _stated_letters(listing, found.legend({*map(str.lower, listing.actions)}, declared))
    codes = tuple(
        own if code is None else code for code, own in zip(stated, listing.actions, strict=True)
    )
    if not all(re.fullmatch(r"\d\d?|[SHDRP]*", code) for code in codes):
        raise InputError(f"it has the actions {short_repr(listing.actions)}. Number them from 0.")
    values = np.vstack([listing.values, default_row])
    return _table(listing, listing.keys, values, codes, declared.unit)


def _lowest_total(totals: Array) -> int | None:
    """Return the lowest total of a table that omits low totals, as textbooks omit 4 to 11.

    `totals` has the total of each filled row. The result is None unless the lowest is 5 to 12, and
    there are enough rows to show that lower totals were left out on purpose.
    """
    lowest = int(totals.min(initial=_BUST))
    is_full = (totals == lowest).sum() >= 9 or (lowest >= 10 and len(totals) >= 30)
    return lowest if 4 < lowest <= 12 and is_full else None


def _describe(table: QTable, layout: Layout, chosen: _Candidate) -> list[str]:
    """Return sentences that tell the user how their Q table or policy was interpreted.

    An example is "The dealer's ace is 11." They let the user notice a wrong inference.

    Args:
        table: The table after conversion to holecard's conventions.
        layout: The format of its keys and actions that was used.
        chosen: The winning guess at that format, which has the user's own labels for the actions.
    """
    kind = {"values": "Q table", "state values": "table of V", "actions": "policy"}.get(
        table.holds, "table of probabilities"
    )
    game = " for Blackjack-v1" if table.is_classic and table.holds != "state values" else ""
    named = [f"{own} {name}" for own, name in layout.action_names.items()]
    actions = ", ".join(named if layout.actions else chosen.listing.actions)
    facts = {
        f"A {kind} of {len(table.rows):,} states{game}, by {', '.join(layout.part_names)}.": True,
        f"Its actions are {actions}.": table.holds != "state values",
        "Their order was inferred from their values.": not chosen.has_usual_order,
        "The dealer's ace is 11.": layout.ace == HIGH_ACE,
        f"Its upcards start at {layout.first_upcard}.": layout.first_upcard,
        f"Its totals start at {layout.first_total}, and lower ones are hit.": layout.first_total,
        "It has no usable-ace flag, so soft and hard hands play alike.": "soft" not in table.parts,
    }
    return [fact for fact, holds in facts.items() if holds]


def table_of(
    listings: list[Listing], declared: Layout, default: Any, found: Collected, training: bool
) -> tuple[QTable, Layout]:
    """Infer the conventions of a user's Q table or policy, and convert it to a `QTable`.

    Args:
        listings: The table's keys and values. An array whose action axis is uncertain has a listing
            for each possibility, the usual one first.
        declared: The conventions that the user has declared.
        default: The entry for a state that the table lacks, or None.
        found: The text around the table, which may state the order of the actions. It receives
            notes on what was inferred.
        training: Whether the table is still being learned, so that the quality of its actions is no
            evidence of its conventions.

    Returns:
        The table, and the layout that was used.
    """
    values = listings[0].values
    if values.min() >= 0 and values.max() > 20 and np.array_equal(values, values.round()):
        raise NotAStrategy("it holds counts, such as those of visits, and no action values.")
    listings[0] = _with_default(listings[0], default)[0]
    legend = found.legend({*map(str.lower, listings[0].actions)}, declared)
    chosen = _best_candidate(listings, declared, legend, training)
    table, layout = _converted(chosen, declared, default)
    found.notes[:0] = _describe(table, layout, chosen)
    return table, layout


def possible_tables(
    listing: Listing, declared: Layout, default: Any, found: Collected
) -> Iterator[tuple[QTable, Layout, list[str]]]:
    """Convert a table under every guess at its conventions that fits its keys, the usual one first.

    This is for a caller that knows which values to expect, and so can choose among the guesses.

    Args:
        listing: The table's keys and values.
        declared: The conventions that the user has declared.
        default: The entry for a state that the table lacks, or None.
        found: The text around the table, which may state the order of the actions.

    Yields:
        The table, its layout, and sentences that describe both.

    Raises:
        InputError: If no guess fits.
    """
    legend = found.legend({*map(str.lower, listing.actions)}, declared)
    layouts = [*_possible_layouts(listing, declared)]
    if not layouts:
        raise _unknown_parts(listing)
    for layout in layouts:
        orders, has_usual = _possible_orders(listing, legend, _has_blackjack_v0_states(layout))
        for order in orders:
            is_usual = has_usual and order == orders[0]
            guess = _Candidate(listing, layout, order, is_usual, np.zeros(1), 0.0)
            table, used = _converted(guess, declared, default)
            yield table, used, _describe(table, used, guess)


def _converted(chosen: _Candidate, declared: Layout, default: Any) -> tuple[QTable, Layout]:
    """Convert a Q table to holecard's conventions, given one guess at the user's conventions.

    Args:
        chosen: The guess, with the table that it is about.
        declared: The conventions that the user has declared.
        default: The entry for a state that the table lacks, or None.

    Returns:
        The table, and the layout that spells out the guess.
    """
    (listing, default_row), layout = _with_default(chosen.listing, default), chosen.declared()
    part = _decoded(listing, layout)
    keys, upcards = np.column_stack([*part.values()]), part["upcard"]
    totals = part.get("total", np.full(len(keys), 4))  # Keys by composition have no total.
    is_stray = (upcards > 10) & (declared.ace is None)
    is_stray |= (keys[:, [name in _FLAGS for name in part]] > 1).any(axis=1)
    if (strays := listing.keys[is_stray & listing.informative]).size:
        raise InputError(
            f"{len(strays):,} of its entries are for states that the game does not have, such as "
            f"{tuple(strays[-1].tolist())}. Declare its layout, as in: --ace 11"
        )
    is_kept = (upcards >= 1) & (upcards <= 10) & (totals < _BUST)
    if layout.first_total is None and not np.ptp(default_row):
        lowest = _lowest_total(totals[listing.informative & is_kept])
        layout = layout.model_copy(update={"first_total": lowest})
    if listing.is_policy or listing.is_array:  # A pair that is not split is played by its total.
        is_kept &= (listing.values[:, np.not_equal(chosen.order, "N")] != 0).any(axis=1)

    values = np.vstack([listing.values[is_kept], default_row])
    table = _table(listing, keys[is_kept], values, chosen.order, layout.unit)
    table.parts, table.first_total = tuple(part), (layout.first_total or 0) * ("total" in part)
    if listing.is_policy and "may_hit" not in part and not listing.actions[0].isdecimal():
        # As in a chart, a bare double or surrender falls back on standing from 17 or soft 18 up.
        is_high = (totals >= 17 + part.get("soft", 0))[is_kept]
        table.suits_any_rules = True
        table.entries[:-1, STAND] += 0.5 * is_high * (table.entries[:-1, HIT] == 0)
    return table, layout
