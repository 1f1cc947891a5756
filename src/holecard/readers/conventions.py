"""Infer the conventions of a Q table or a policy, and convert it to a `QTable`.

The ranges of the keys allow a few readings: orders of the state's parts, first indices of an array,
and orders of the actions. They are listed with Gymnasium's first. Another is preferred only if the
table then plays far more like basic strategy, which no mere mistakes of a learner bring about.
"""

from collections.abc import Iterator
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS, HIT, STAND
from holecard.game.hands import ACE
from holecard.game.situations import unique_rows
from holecard.readers.chart import Findings
from holecard.readers.columns import ONE_VALUE, Listing, NotAStrategy
from holecard.readers.labels import letters_in
from holecard.readers.layout import HIGH_ACE, Layout
from holecard.readers.qtable import OBSERVATIONS, QTable, textbook_hits
from holecard.strategy.cells import LETTERS

NO_STATES = (
    "it holds numbers, but does not say which state each row is for, and their order cannot be "
    "known. Add columns for the state, such as total, upcard and usable_ace, or keep an axis for "
    "each. If the rows run through the states in order, declare that: --state total,upcard,soft"
)
_FLAT_SIZES = {704: (32, 11), 360: (18, 10), 200: (10, 10)}  # Totals and upcards, by rows.
_FLAGS = ("soft", "hard", "pair", "may_double")


def listings_of_array(array: Array, layout: Layout, own_parts: int) -> list[Listing]:
    """Return a listing for each axis of an array that could be the actions', the last one first."""
    state = () if callable(layout.state) or own_parts else tuple(layout.state or ())
    roles = tuple(part for part in state if part != "action")
    if array.ndim in (1, 2) and len(array) in _FLAT_SIZES and len(roles) == 3:
        sizes = dict(zip(("total", "upcard"), _FLAT_SIZES[len(array)], strict=True))
        array = array.reshape(*(sizes.get(role, 2) for role in roles), *array.shape[1:])
    shape, parts = array.shape, own_parts or len(roles)
    if not array.size or (sum(size > 8 for size in shape) < 2 and not own_parts):
        raise (InputError if shape[:1] in [(rows,) for rows in _FLAT_SIZES] else NotAStrategy)(
            NO_STATES
        )
    is_policy = np.isin(array, range(max(shape[-1] * bool(own_parts), len(ACTIONS)))).all()
    if parts:
        is_policy = array.ndim == parts
    elif array.ndim not in (2, 3, 9):  # Zeros and ones by action are values.
        is_policy &= shape[-1] > len(ACTIONS) or (shape[-1] > 2 and array.sum(axis=-1).max() > 1)
    if parts not in (0, array.ndim - (not is_policy)):
        raise InputError(
            f"its shape is {shape}. It needs an axis for each of the state's {parts} parts, "
            "and one for the action."
        )
    if is_policy:
        if (array % 1).any():
            raise NotAStrategy(ONE_VALUE)
        actions = np.unique(array).astype(int)[:40]
        axes = [(np.where(array[..., None] == actions, 1.0, np.nan), actions)]
    else:
        small = [at for at in range(array.ndim) if 1 < shape[at] <= len(ACTIONS)][::-1]
        if parts or array.ndim > 5:
            small = [state.index("action") if "action" in state else -1]
        values = np.nan_to_num(array.astype(float), nan=np.inf, posinf=np.inf, neginf=-np.inf)
        axes = [(np.moveaxis(values, at, -1), np.arange(shape[at])) for at in small]
    if not axes:
        raise NotAStrategy(ONE_VALUE)
    return [
        Listing(
            np.indices(values.shape[:-1]).reshape(values.ndim - 1, -1).T,
            roles or ("",) * (values.ndim - 1),
            values.reshape(-1, len(actions)),
            tuple(map(str, actions)),
            bool(is_policy),
            may_be_values=values.ndim == 3 and not (is_policy or parts),
            is_array=True,
        )
        for values, actions in axes
    ]


def _are_probabilities(values: Array) -> bool:
    """Whether every row that is filled in adds up to 1, as no game's action values do."""
    filled = values[values.any(axis=1)]
    return bool(len(filled) and filled.min() >= 0 and np.abs(filled.sum(axis=1) - 1).max() < 0.011)


def _is_informative(listing: Listing) -> Array:
    """Return the rows that say anything. Tables are often larger than they need be."""
    values = np.nan_to_num(listing.values, posinf=9, neginf=-9)
    if listing.is_policy and listing.is_array:
        values = values * [action != "0" for action in listing.actions]
    if listing.is_policy or _are_probabilities(values):
        return values.any(axis=1)
    return np.ptp(values, axis=1) > 0


def _possible_states(listing: Listing, informative: Array) -> Iterator[tuple[str, ...]]:
    """Yield the names that the ranges of the key's columns allow, the usual order first."""
    keys, roles = listing.keys, listing.roles
    if all(roles) or (len(roles) > 8 and len(roles) in OBSERVATIONS and not any(roles)):
        yield roles if all(roles) else OBSERVATIONS[len(roles)]
        return
    options, used = [], keys[informative]
    for at, (role, low, high) in enumerate(zip(roles, keys.min(0), keys.max(0), strict=True)):
        fits = {
            "total": high >= 4 and low >= 0,
            "upcard": (high >= 4 or len(keys) < 20) and high <= 13 and low >= 0,
            "soft": high <= 1 and low >= 0,
            "hard": (low, high) == (0, 1),
            "pair": (low, high) == (0, 1) and len(listing.actions) > 3,
            "may_double": (low, high) == (0, 1) and len(listing.actions) > 2,
            "cards": at > 2 and 2 <= high <= 12 and (used[:, at] >= 2).all(),
            "other": low == high,
        }
        options.append([role] if role else [name for name, fit in fits.items() if fit])
    for state in product(*options) if len(roles) < 8 else ():
        names = [part for part in state if part != "other"]
        flags = [part for part in names if part in _FLAGS]
        if len({*names}) < len(names) or not {"total", "upcard"} <= {*names}:
            continue
        part = dict(zip(state, used.T, strict=True))
        is_low = part["total"] < 11 * (keys[:, state.index("total")].min() > 0)
        soft = part.get("soft", 1 - part.get("hard", 1)) * is_low
        if len(flags) > 1:
            odd_pairs = "pair" not in roles and (part.get("pair", 0) * part["total"] % 2).any()
            fit = "soft" in flags and "hard" not in flags and not odd_pairs
            fit &= "soft" in roles or not soft.any()
        else:  # The flag is the wrong way round if only soft hands have low totals.
            fit = {*flags} <= {"soft", "hard", *roles} and not 0 < soft.sum() == is_low.sum()
        if fit:
            yield state


def _possible_layouts(listing: Listing, declared: Layout) -> Iterator[tuple[Layout, bool]]:
    """Yield each layout of the state that the keys allow, and whether it is a usual one."""
    informative = _is_informative(listing)
    # Where one action is nearly always best, the blanks may mean the other action.
    is_varied = (np.bincount(np.nan_to_num(listing.values[informative]).argmax(1)) >= 30).sum() > 1
    for state in _possible_states(listing, informative):
        totals, upcards = (
            listing.keys[:, state.index(part)] if part in state else np.full(len(informative), 21)
            for part in ("total", "upcard")
        )
        first_totals: list[int | None] = [None]
        if totals.min() == 0 and totals.max() < 21:
            first_totals = [int(last - totals.max()) for last in (21, 20)]
        elif is_varied and np.ptp(totals[informative]) == 17 and totals[informative].min() < 4:
            first_totals = [int(4 - totals[informative].min())]
        used = {*upcards[informative if is_varied else ...].tolist()}
        first_upcards = [1, 2] if 0 in used and max(used) < 10 else [None]
        used = {*upcards[informative].tolist()}
        for first_total, first_upcard in product(
            first_totals if declared.first_total is None else [declared.first_total],
            first_upcards if declared.first_upcard is None else [declared.first_upcard],
        ):
            is_high = first_upcard == 2 or (HIGH_ACE in used and ACE not in used)
            found = {"state": state, "first_total": first_total, "first_upcard": first_upcard}
            layout = declared.model_copy(update=found | {"ace": declared.ace or is_high * 10 + 1})
            yield layout, len(first_totals) == 1 or first_total in (4, 12, declared.first_total)


def _decoded(listing: Listing, layout: Layout) -> dict[str, Array]:
    """Return each part of the keys in holecard's conventions. A row to ignore has the total 22."""
    part = dict(zip(layout.state, listing.keys.T.astype(int), strict=True))  # type: ignore[arg-type]
    part.pop("other", None)
    if "hard" in part:
        part["soft"] = 1 - part.pop("hard")
    if first := layout.first_total * ("total" in part) if layout.first_total else 0:
        totals = part["total"]
        if totals.max() + first <= 22 or (totals[_is_informative(listing)] < first).any():
            part["total"] = totals + first * (totals.min() == 0)
    upcards = part["upcard"] + (layout.first_upcard or 0) * (part["upcard"].min() == 0)
    if layout.ace == HIGH_ACE and HIGH_ACE in upcards:
        upcards = np.select([upcards == ACE, upcards == HIGH_ACE], [0, ACE], upcards)
    return part | {"upcard": upcards}


def _possible_orders(
    listing: Listing, legend: dict[str, str], is_own: bool
) -> tuple[list[tuple[str, ...]], bool]:
    """Return the letters that the actions could have, and whether the first are a convention."""
    stated = []
    for at, label in enumerate(listing.actions):
        by_position = None if label.lstrip("-").isdecimal() else legend.get(str(at))
        stated.append(legend.get(label.lower(), letters_in(label) or by_position))
    if None not in stated:
        return [tuple(map(str, stated))], True
    numbers = [int(label) if label.isdecimal() else 99 for label in listing.actions]
    count = max(numbers) + 1
    is_numbered = count <= len(ACTIONS) and (0 in numbers or count == 2 or is_own)
    usual = [tuple(LETTERS[number] for number in numbers)] if is_numbered else []
    pool = "SHDPR"[: max(2, count if is_numbered else len(numbers))]
    orders = [*permutations(pool, len(numbers))]
    if is_own and usual and not any(stated):
        return usual, True
    # A fourth action is holecard's surrender, but nearly everyone else's split.
    orders = [*orders, *usual] if len(pool) == 4 else [*usual, *orders]
    fitting = [
        order
        for order in dict.fromkeys(orders)
        if all(known in (None, letter) for known, letter in zip(stated, order, strict=True))
    ]
    return fitting, len(fitting) == 1 or (len(pool) != 4 and fitting[:1] == usual != [])


class _Candidate(NamedTuple):
    """One reading of a table."""

    listing: Listing
    layout: Layout
    order: tuple[str, ...]
    is_usual_state: bool
    is_usual_order: bool
    fit: Array  # For each state: 1 if its action is reasonable, -1 if not, and 0 if it has none.

    def declared(self) -> Layout:
        """Return the layout that declares all of this reading."""
        names = dict(
            zip(self.listing.actions, (code or "other" for code in self.order), strict=True)
        )
        by_index = [*names] == [*map(str, range(len(names)))] and len({*self.order}) == len(names)
        names = {own: "other" if name == "N" else name for own, name in names.items()}
        actions = Layout(actions=[*names.values()] if by_index else names).actions
        return self.layout.model_copy(update={"actions": actions})

    def is_far_worse_than(self, other: "_Candidate") -> bool:
        """Compare by a sign test, which must be stricter where the other reading is poor too."""
        gain = other.fit - self.fit
        z = gain.sum() / np.sqrt(max(gain @ gain, 1))
        return bool(z >= (2 if other.fit.sum() >= 0.6 * np.abs(other.fit).sum() else 5))

    def is_proved_by_values(self) -> bool:
        """Whether standing loses on 12 to 16 and wins on 20, and hitting loses on 19 and more."""
        part = _decoded(self.listing, self.layout)
        for letter, low, high, sign in (("S", 12, 16, -1), ("S", 20, 21, 1), ("H", 19, 21, -1)):
            hands = (part["total"] >= low) & (part["total"] <= high) & (part.get("soft", 0) == 0)
            values = self.listing.values[hands][:, np.equal(self.order, letter)]
            if not sign * np.sign(np.nan_to_num(values)).sum() > np.isfinite(values).sum() / 3:
                return False
        return True


def _fits(listing: Listing, layout: Layout, orders: list[tuple[str, ...]]) -> Iterator[Array]:
    """Yield the agreement with basic strategy for each order of the actions."""
    part = _decoded(listing, layout)
    total, upcard = part["total"], part["upcard"]
    soft = part.get("soft", 0 * total) > 0
    hits = textbook_hits(total, upcard, soft)
    reasonable = {
        "H": hits,
        "S": ~hits,
        "D": np.where(soft, (total < 19) & (upcard > 1) & (upcard < 7), abs(total - 10) < 2),
        "R": ~soft & hits & (total > 14),
        "P": (total % 2 == 0) & (total <= np.where(soft, 12, 18)),
    }
    counts = (total >= 4 + 8 * soft) & (total <= 21) & (upcard >= 1) & (upcard <= 10)
    counts &= listing.is_policy | _is_informative(listing)
    values = np.nan_to_num(listing.values)
    if len(listing.actions) > 2:  # An action that was never legal is still at 0.
        values[values == 0] = -np.inf
    states, choices = ((total * 11 + upcard) * 2 + soft)[counts], values.argmax(axis=1)[counts]
    for order in orders:
        by_action = np.array([reasonable.get(code[:1], ~hits)[counts] for code in order])
        yield np.sign(np.bincount(states, 2 * by_action[choices, range(len(states))] - 1, 22 * 22))


def _best_reading(
    listings: list[Listing], declared: Layout, legend: dict[str, str], training: bool
) -> _Candidate:
    """Choose among the readings of a table, or refuse it and show the flags for the likeliest."""
    candidates = []
    for listing in listings:
        for layout, is_usual in _possible_layouts(listing, declared):
            is_own = "may_hit" in layout.state or "n_A" in layout.state  # type: ignore[operator]
            orders, has_usual = _possible_orders(listing, legend, is_own)
            if not orders:
                raise InputError(
                    f"it has the actions {short_repr(listing.actions)}. Call them {', '.join(ACTIONS)}, "
                    "or declare each, as in: --actions left=stand,right=hit"
                )
            fits = [np.zeros(1)] if is_own or training else _fits(listing, layout, orders)
            for at, (order, fit) in enumerate(zip(orders, fits, strict=False)):
                is_usual_order = has_usual and at == 0
                candidates.append(_Candidate(listing, layout, order, is_usual, is_usual_order, fit))
    if not candidates:
        keys = listings[0].keys
        ranges = ", ".join(
            f"{low:g} to {high:g}" for low, high in zip(keys.min(0), keys.max(0), strict=True)
        )
        likely = [*OBSERVATIONS[3], *["other"] * keys.shape[1]][: keys.shape[1]]
        state = listings[0].roles if any(listings[0].roles) else likely
        error = InputError if any(listings[0].roles) or keys.max(0).min() == 1 else NotAStrategy
        raise error(
            f"the parts of its states run from {ranges}, which does not show what each is. Declare "
            f"them, with other for a part to ignore: --state {','.join(p or 'other' for p in state)}"
        )
    best = max(candidates, key=lambda candidate: candidate.fit.sum())
    likely_ones = [one for one in candidates if not one.is_far_worse_than(best)]
    chosen = next((one for one in likely_ones if one.is_usual_order), likely_ones[0])
    if chosen.listing.may_be_values and not (training or chosen.is_proved_by_values()):
        raise NotAStrategy(ONE_VALUE)
    orders_agree = len({one.order for one in likely_ones}) == 1
    if not (chosen.is_usual_order or (orders_agree and chosen.is_proved_by_values())):
        usual = next((one for one in candidates if one.is_usual_order), None)
        cause = (
            "it plays far better with another order of the actions than with 0 as stand, 1 as hit"
            if usual
            else f"it does not say which of its actions {short_repr(chosen.listing.actions)} is hit and "
            "which is stand, and its values are too little trained to tell"
        )
        likely_ones = [*{one.order: one for one in likely_ones[::-1]}.values()][::-1][:2]
        likely_ones += [usual] if usual else []
    elif not chosen.is_usual_state and len({one.layout.first_total for one in likely_ones}) > 1:
        cause = "it does not say which total comes first"
    else:
        return chosen
    flags = " or ".join(dict.fromkeys(one.declared().flags for one in likely_ones[:3]))
    raise InputError(
        f"{cause}. Declare the layout, in Python with holecard.Layout. The likeliest first: {flags}"
    )


def _merged(keys: Array, listing: Listing, averages: bool) -> tuple[Array, Array]:
    """Combine the rows of each state. They must agree, unless they differ in an ignored part."""
    first, state = unique_rows(keys)
    if len(first) == len(keys):
        return keys, listing.values
    is_given = ~np.isnan(listing.values)
    if averages and not listing.is_policy:
        is_given &= listing.values.any(axis=1, keepdims=True)
    sums, counts = np.zeros((2, len(first), len(listing.actions)))
    np.add.at(sums, state, np.where(is_given, listing.values, 0))
    np.add.at(counts, state, is_given)
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    differs = (is_given & ~np.isclose(listing.values, means[state])).any(axis=1)
    if listing.is_policy:
        differs = np.count_nonzero(counts, axis=1)[state] > 1
        means = np.where(np.eye(counts.shape[1])[counts.argmax(axis=1)], means, np.nan)
    if differs.any() and not averages:
        states = ", ".join(map(str, sorted({*map(tuple, keys[differs].tolist())})[:100]))
        raise InputError(
            f"these states have two different entries: {states}. Keep one, or declare the part "
            "that tells them apart as other, as in: --state total,upcard,soft,other"
        )
    return keys[first], means


def _by_action(values: Array, order: tuple[str, ...], is_policy: bool) -> Array:
    """Reorder values [row, own action] as holecard's actions. A policy's codes become ranks."""
    if is_policy:
        ranks = [
            [(3 - code.find(letter)) * (letter in code) for letter in LETTERS] for code in order
        ]
        return np.nan_to_num(values) @ ranks
    columns = [at for at, code in enumerate(order) if code]
    if len({order[at] for at in columns} & {*LETTERS}) < len(columns):
        raise InputError("two columns hold the values of one action. Keep one.")
    entries = np.full((len(values), len(ACTIONS)), -np.inf)
    entries[:, [LETTERS.index(order[at]) for at in columns]] = values[:, columns]
    return entries


def _default_row(default: Any, listing: Listing) -> tuple[Listing, Array]:
    """Return the default entry as a row of the listing, which may gain a column for its action."""
    labels = listing.actions
    if listing.is_policy:
        label = str(int(default) if isinstance(default, int | float) else default)
        if default is not None and label not in labels:
            values = np.pad(listing.values, ((0, 0), (0, 1)), constant_values=np.nan)
            listing = listing._replace(actions=(*labels, label), values=values)
        return listing, np.equal(listing.actions, label) * 1.0
    if isinstance(default, dict):
        default = [*default.values()]
    is_usable = isinstance(default, int | float) or np.shape(default) == (len(labels),)
    return listing, np.zeros(len(labels)) + (default if is_usable else 0)


def _inferred_first_total(totals: Array) -> int | None:
    """Return the lowest total of a table that is too full to lack the lower ones by luck."""
    lowest = int(totals.min(initial=22))
    is_full = (totals == lowest).sum() >= 9 or (lowest >= 10 and len(totals) >= 30)
    return lowest if 4 < lowest <= 12 and is_full else None


def _describe(table: QTable, layout: Layout, declared: Layout, chosen: _Candidate) -> list[str]:
    """Return sentences that say how the table was read."""
    kind = {"values": "Q table", "actions": "policy"}.get(table.holds, "table of probabilities")
    game = " for Blackjack-v1" if table.is_classic else ""
    actions = ", ".join(
        name if letters_in(str(own)) else f"{own} {name}"
        for own, name in layout.action_names.items()
    )
    facts = {
        f"A {kind} of {len(table.rows):,} states{game}, by {', '.join(table.parts)}. "
        f"Its actions are {actions}.": True,
        "The order of the actions was inferred from their values.": not chosen.is_usual_order,
        f"The parts of a key are {', '.join(map(str, layout.state))}.": layout.state != table.parts,  # type: ignore[arg-type]
        "The dealer's ace is 11.": layout.ace == HIGH_ACE,
        f"The first upcard is {layout.first_upcard}.": layout.first_upcard,
        f"Its totals start at {layout.first_total}, and lower ones are hit.": layout.first_total,
        "It has no usable-ace flag, so soft and hard hands play alike.": "soft" not in table.parts,
        "Entries that differ only in an ignored part are averaged.": declared.state
        and "other" in layout.state,  # type: ignore[operator]
    }
    return [fact for fact, holds in facts.items() if holds]


def table_of(
    listings: list[Listing],
    declared: Layout,
    found: Findings,
    source: str,
    default: Any = None,
    training: bool = False,
) -> tuple[QTable, Layout]:
    """Convert a table to holecard's conventions, and add what was inferred to the findings.

    Args:
        listings: The ways to list the table, the usual one first.
        declared: What the user has declared.
        found: Its remarks may state the order of the actions.
        source: How a message refers to the table.
        default: The entry for a state that the table lacks, if it has one.
        training: Whether the table is still being learned, so that its play is no evidence.

    Returns:
        The table, and the layout that was used.
    """
    listings[0], default_row = _default_row(default, listings[0])
    legend = found.legend({label.lower() for label in listings[0].actions}, declared)
    chosen = _best_reading(listings, declared, legend, training)
    listing, layout = chosen.listing, chosen.declared()
    default_row = default_row if listing is listings[0] else np.zeros(len(listing.actions))
    part, informative = _decoded(listing, layout), _is_informative(listing)
    upcards, totals = part["upcard"], part.get("total", np.full(len(informative), 4))
    keys = np.column_stack([*part.values()])
    is_stray = (upcards > 10) & (declared.ace is None) | (keys < 0).any(axis=1)
    for name in part.keys() & _FLAGS:
        is_stray |= part[name] > 1
    if (strays := listing.keys[is_stray & informative]).size:
        raise InputError(
            f"{len(strays):,} of its entries are for states that the game does not have, such as "
            f"{tuple(strays[-1].astype(int).tolist())}. Declare its layout, such as: --ace 11"
        )
    is_state = (upcards >= 1) & (upcards <= 10) & (totals <= 21)
    if layout.first_total is None and not np.ptp(default_row):
        first_total = _inferred_first_total(totals[informative & is_state])
        layout = layout.model_copy(update={"first_total": first_total})
    if listing.is_policy:  # A pair that is not split is played by its total.
        is_state &= np.nansum(listing.values * np.not_equal(chosen.order, "N"), axis=1) > 0
    elif listing.is_array:
        is_state &= listing.values.any(axis=1)
    kept = listing._replace(values=listing.values[is_state])
    keys, values = _merged(keys[is_state], kept, "other" in layout.state)  # type: ignore[operator]

    values = np.vstack([values, default_row])
    values = np.where(np.isnan(values), default_row * (not listing.is_policy), values)
    entries = _by_action(values, chosen.order, listing.is_policy)
    if listing.is_policy and "may_hit" not in part and not listing.actions[0].isdecimal():
        # As in a chart, a bare double or surrender falls back on standing from 17 or soft 18 up.
        column = dict(zip(part, keys.T, strict=True))
        is_high = column.get("total", 0) >= 17 + column.get("soft", 0)
        entries[:-1, STAND] += 0.5 * is_high * (entries[:-1, HIT] == 0)
    holds: Any = "actions" if listing.is_policy else "values"
    if holds == "values" and _are_probabilities(np.where(np.isnan(values), default_row, values)):
        holds = "probabilities"
    table = QTable(
        source,
        tuple(part),
        {key: row for row, key in enumerate(map(tuple, keys.tolist()))},
        entries / (layout.unit or 1) if holds == "values" else entries,
        holds,
        "fixed" if listing.is_array or default is not None else "none",
        (layout.first_total or 0) * ("total" in part),
        training,
    )
    found.notes[:0] = _describe(table, layout, declared, chosen)
    return table, layout


def table_by_observation(
    listing: Listing, declared: Layout, found: Findings, source: str, default: Any, training: bool
) -> QTable:
    """Convert a table that is keyed by a foreign observation. The arguments are `table_of`'s."""
    listing, default_row = _default_row(default, listing)
    legend = found.legend({label.lower() for label in listing.actions}, declared)
    codes = [legend.get(label.lower()) or letters_in(label) or label for label in listing.actions]
    numbers = [int(code) if code.isdecimal() else LETTERS.find(code[0]) for code in codes]
    if min(numbers) < 0 or max(numbers) > 99:
        raise InputError(f"it has the actions {short_repr(listing.actions)}. Number them from 0.")
    keys = listing.keys.tolist()
    rows = {key: row for row, key in enumerate(dict.fromkeys(map(tuple, keys)))}
    indices = np.array([[rows[tuple(key)]] for key in keys]).reshape(-1, 1)
    indices, merged = _merged(indices, listing, averages=False)
    values = np.vstack([merged[indices[:, 0].argsort()], default_row])
    values = np.where(np.isnan(values), default_row * (not listing.is_policy), values)
    entries = np.full((len(values), max(numbers) + 1), -np.inf)
    entries[:, numbers] = np.nan_to_num(values) if listing.is_policy else values
    holds: Any = "actions" if listing.is_policy else "values"
    if holds == "values" and _are_probabilities(np.where(np.isnan(values), default_row, values)):
        holds = "probabilities"
    return QTable(source, (), rows, entries, holds, training=training)
