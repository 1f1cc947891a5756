"""Inferring an environment's layout: where its observations hold the hand, and which action hits.

Every field of the observation is tried in every role. The player's total is the field whose first
values, and whose changes after some action, are the most likely under the arithmetic of blackjack.
That action is the hit. The upcard is a field that a hit leaves alone, with about ten values. The
likelihood forgives some impossible events, so that a faulty environment is still read correctly.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.counts import TransitionCounts, key_of
from holecard.checking.fields import (
    Field,
    Keys,
    Path,
    digit_fields,
    hand_fields,
    one_hot_fields,
    place_name,
    plain_field,
    rebuild,
)
from holecard.game.hands import BUST, DECK, NEXT, SIZE, TOTAL
from holecard.readers.layout import CARD_COUNTS, Layout

UNREADABLE = 99  # In place of a value that is missing or absurd.
_ENDS = 100  # In place of the next total, when the round ends.
_FLOOR = 1e-3  # The probability that is granted to an impossible event.
_LEAST_POSSIBLE = 0.6  # The share of first totals, and of hits, that must obey the arithmetic.
_MARGIN = 0.12  # In log-likelihood per event. A later or shifted reading must win by this much.
_FEW = 5
# Roughly what standing wins against each upcard, ace first, less the mean over upcards.
_UPCARD_ADVANTAGE = np.array([-0.4, 0.08, 0.11, 0.14, 0.18, 0.22, 0.1, 0.0, -0.1, -0.2])
_SHARES = DECK / DECK.sum()


class Unreadable(Exception):
    """Raised when a layout cannot be inferred.

    Args:
        missing: What was not found: `total`, `upcard`, `stand`, or `new upcard` if a field that
            looks like the upcard never changes.
    """

    def __init__(self, missing: str) -> None:
        super().__init__(missing)
        self.missing = missing


def _usual_odds() -> tuple[Array, Array]:
    """Return the odds of each first total, and of [total, next total], with an infinite deck.

    The first totals have two rows: after two cards, and after drawing to at least 12.
    """
    two = np.bincount(NEXT[1:11, 1:].ravel(), np.outer(_SHARES, _SHARES).ravel(), len(TOTAL))
    moves = np.zeros((_ENDS + 1, _ENDS + 1))
    for hand in np.flatnonzero(SIZE == 2):
        after = np.where(NEXT[hand, 1:] >= BUST, _ENDS, TOTAL[NEXT[hand, 1:]])
        np.add.at(moves[TOTAL[hand]], after, _SHARES * two[hand])
    first = np.bincount(TOTAL, two, _ENDS + 1)
    moves /= np.maximum(first, 1e-9)[:, None]
    drawn = first.copy()
    for total in range(4, 12):
        drawn += drawn[total] * moves[total]
        drawn[total] = 0
    moves[21, _ENDS] = 0.5
    moves[10:21, _ENDS] += moves[10:21, 21] / 2  # A 21 may stand automatically.
    return np.stack([first, drawn]), moves


_FIRST_ODDS, _MOVE_ODDS = _usual_odds()


def whole(values: Array) -> Array:
    """Round numbers to integers from 0 to `UNREADABLE`, which also stands for any other value."""
    rounded = np.rint(np.nan_to_num(values, nan=-1))
    return np.where((rounded >= 0) & (rounded < UNREADABLE), rounded, UNREADABLE).astype(int)


class Part(NamedTuple):
    """One part of the state, such as the total, as it is read from observations.

    Attributes:
        field: Where it is stored.
        convert: Turns the field's values into the part's.
        literal: Whether the stored number is the part itself, so that a `Layout` can just name it.
    """

    field: Field
    convert: Callable[[Array], Array]
    literal: bool = False

    def read(self, keys: Keys) -> Array:
        """Return this part of each observation."""
        return self.convert(self.field.read(keys))


class States(NamedTuple):
    """What some observations stand for, as arrays with an entry for each.

    Attributes:
        total: The player's total.
        upcard: The dealer's upcard, with the ace as 1.
        soft: Whether the hand is soft. It is all false if the observations do not say.
    """

    total: Array
    upcard: Array
    soft: Array


@dataclass(frozen=True)
class Reading:
    """How an environment's observations and its two main actions are understood.

    Attributes:
        hand: The player's total, or a row of the player's cards padded with 0.
        upcard: The dealer's upcard.
        soft: The soft flag, if there is one.
        hit: The environment's own action that hits.
        stand: The one that stands.
        ace: The number that stands for the dealer's ace, if it is simply 1 or 11.
        adds_ace: Whether the stored total counts a usable ace as 1, so that 10 must be added.
        shows_dealer_total: Whether the place of the upcard holds the total of both dealer's cards.
        names: The `Layout` name of each other part that was recognised, such as `pair`.
    """

    hand: Part
    upcard: Part
    soft: Part | None
    hit: Any
    stand: Any
    ace: int | None = None
    adds_ace: bool = False
    shows_dealer_total: bool = False
    names: dict[Path, str] = field(default_factory=dict)

    def states(self, keys: Keys) -> States:
        """Decode observations into totals, upcards and soft flags."""
        hand = self.hand.read(keys)
        if hand.ndim == 2:
            total, soft = _value_of(hand)
        else:
            soft = self.soft.read(keys) if self.soft else np.zeros(len(hand), bool)
            total = hand + 10 * (self.adds_ace & soft & (hand <= 11))
        return States(total, self.upcard.read(keys), soft)

    @property
    def lists_cards(self) -> bool:
        """Whether the observation holds the player's cards, and not their total."""
        return "card" in self.hand.field.form

    @property
    def shows_soft(self) -> bool:
        """Whether the observation tells soft hands from hard ones."""
        return self.lists_cards or self.soft is not None

    @property
    def parts(self) -> dict[str, Part]:
        """The parts that are read, by name."""
        parts = {"total": self.hand, "upcard": self.upcard, "soft": self.soft}
        return {name: part for name, part in parts.items() if part}

    def state(self, example: Any) -> Any:
        """Return the `state` of a `Layout`: the parts' names if they suffice, else a function."""
        paths, lists = Keys([key_of(example)]).places()
        names = dict(self.names)
        for name, part in self.parts.items():
            if part.literal and not self.adds_ace:
                names.setdefault(part.field.paths[0], name)
            elif len(part.field.paths) == 10 and part.field.form == "a count of each card":
                names |= dict(zip(part.field.paths, CARD_COUNTS, strict=True))
            else:
                return self.decode
        if lists or any(len(path) != 1 for path in paths) or isinstance(example, str):
            return self.decode
        return tuple(names.get(path, "other") for path in paths)

    def decode(self, observation: Any) -> dict[str, int]:
        """Return the `total`, `upcard` and, if it is shown, `soft` flag of one observation."""
        state = self.states(Keys([key_of(observation)]))._asdict()
        return {name: int(state[name][0]) for name in [*state][: 2 + self.shows_soft]}

    def describe(self, example: Any) -> str:
        """Say in words where an observation like `example` holds each part."""
        phrases = []
        for name, part in self.parts.items():
            first, last = (place_name(example, part.field.paths[end]) for end in (0, -1))
            where = first if first == last else f"{first} to {last}"
            form = part.field.form or ("" if part.literal else "rescaled or recoded")
            form = "with an ace as 1" if name == "total" and self.adds_ace else form
            phrases.append(f"the {name} from {where}" + f" ({form})" * bool(form))
        return ", ".join(phrases).replace("the soft", "the soft flag")


def _value_of(cards: Array) -> tuple[Array, Array]:
    """Return the totals and soft flags of hands that are given as rows of cards, padded with 0."""
    hard = cards.sum(axis=1)
    soft = (cards == 1).any(axis=1) & (hard <= 11)
    return whole(hard + 10 * soft), soft


class _Sample:
    """A table of transition counts as arrays, in which observations are indices into `keys`."""

    def __init__(self, counts: TransitionCounts, actions: Sequence[Any]) -> None:
        rows = [*counts.steps]
        seen = [*counts.starts, *(row[0] for row in rows), *(row[3] for row in rows if not row[4])]
        number = {key: index for index, key in enumerate(dict.fromkeys(seen))}
        self.own_keys = [*number]
        self.keys = Keys(self.own_keys)
        self.dealt = np.arange(len(counts.starts))
        self.dealt_count = np.array([*counts.starts.values()])
        self.before = np.array([number[row[0]] for row in rows], int)
        self.after = np.array([number[row[0] if row[4] else row[3]] for row in rows], int)
        self.action = np.array([actions.index(row[1]) for row in rows], int)
        self.reward = np.nan_to_num([row[2] for row in rows])
        self.ended = np.array([row[4] for row in rows], bool)
        self.count = np.array([*counts.steps.values()])

    def mean(self, values: Array, rows: Array) -> float:
        """Average a value of each transition over the steps that the mask `rows` selects."""
        return float(self.count[rows] @ values[rows] / max(self.count[rows].sum(), 1))

    def score_total(self, total: Array, action: int) -> float:
        """Return the mean log-likelihood of `total` as each key's total, if `action` hits.

        It is minus infinity if too many of the first totals or of the hits would be impossible.
        """
        rows = self.action == action
        firsts = _FIRST_ODDS[:, total[self.dealt]]
        moves = _MOVE_ODDS[total[self.before], np.where(self.ended, _ENDS, total[self.after])]
        weights = self.dealt_count / self.dealt_count.sum()
        changed = (moves > 0) & (total[self.before] != total[self.after])
        possible = (firsts[0] > 0) @ weights, self.mean(changed, rows & ~self.ended)
        if possible[0] < _LEAST_POSSIBLE / 2 or possible[1] < _LEAST_POSSIBLE:
            return -np.inf
        first_score = (np.log(firsts + _FLOOR) @ weights).max()
        return first_score + self.mean(np.log(moves + _FLOOR), rows)


def _grid(values: Array) -> tuple[float, Array]:
    """Return the step between a field's values, and its distinct values in units of that step."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return 1.0, distinct
    gaps = np.diff(distinct)
    step = float(np.ptp(distinct) / np.rint(gaps / np.median(gaps)).sum())
    return step, distinct / step


def _totals(column: Field, values: Array) -> Iterator[Part]:
    """Yield the ways to read a field as a total: as it is, and then rescaled or shifted."""
    step, grid = _grid(values)
    if len(grid) < 8:
        return
    yield Part(column, whole, not column.form)
    if grid[-1] - grid[0] < 40:
        for offset in {0, 21 - grid[-1], 20 - grid[-1], 4 - grid[0], 12 - grid[0]}:
            yield Part(column, lambda raw, offset=offset: whole(raw / step + offset))  # type: ignore[misc]


def _card_codes(values: Array) -> Iterator[tuple[Callable[[Array], Array], int | None]]:
    """Yield the ways in which a field's values may stand for cards, the likeliest first.

    Each is a function from values to cards (0 for NaN), with the number of the ace if that is
    simply 1 or 11.
    """
    step, grid = _grid(values)
    if not 8 <= len(grid) <= 52 or grid[-1] - grid[0] > 52:
        return
    low, size = grid[0], round(grid[-1] - grid[0]) + 1
    ranks = np.minimum(np.arange(1, 14), 10)
    if size > 40:
        orders = [ranks, np.roll(ranks, -1)]
        tables = [*(np.tile(one, 4) for one in orders), *(np.repeat(one, 4) for one in orders)]
    elif size <= 13:
        ace_first = ranks[: max(size, 10)].copy()
        tables = [ace_first, np.roll(ace_first, -1), np.roll(ace_first, 1)]
        if size == 11:  # Aces are 1 or 11.
            tables = [np.append(ranks[:10], 1)]
        elif round(low, 2) in (1, 2):
            tables = [tables[round(low) - 1]]
    else:
        return
    for table in tables:

        def convert(raw: Array, table: Array = table) -> Array:
            index = whole(raw / step - low)
            cards = np.where(index < len(table), table[index % len(table)], UNREADABLE)
            return np.where(np.isnan(raw), 0, cards)

        plain = step == 1 and low in (1, 2) and size <= 11
        yield convert, (11 if table[-1] == 1 else 1) if plain else None


def _find_hand(sample: _Sample, parts: Sequence[Part], actions: Sequence[int]) -> Any:
    """Return the (part, action) that best reads as the player's hand and the hit, or None."""
    best, best_score = None, -np.inf
    for part in parts:
        hand = part.read(sample.keys)
        total = _value_of(hand)[0] if hand.ndim == 2 else hand
        for action in actions:
            rows = (sample.action == action) & sample.ended
            # A double after which the round goes on looks like a hit, but loses more.
            stake = np.log(sample.mean(np.abs(sample.reward), rows) + 1e-9)
            score = sample.score_total(total, action) - _MARGIN * np.clip(4 * stake, -20, 40)
            if score > best_score + _MARGIN:
                best, best_score = (part, action), score
    return best


def _find_stand(sample: _Sample, total: Array, actions: Sequence[int]) -> int:
    """Return the action that stands: it wins with high totals, and for no more than one bet."""
    high = (total[sample.before] >= 18) & sample.ended
    wins, stakes = {}, {}
    for action in actions:
        rows = sample.action == action
        if sample.mean(sample.ended, rows) > 0.3:
            rewards = sample.reward[rows & high]
            worst = rewards.min(initial=np.inf)
            wins[action] = sample.mean(sample.reward > worst, rows & high)
            stakes[action] = sample.mean(np.abs(sample.reward), rows & high)
            wins[action] *= sample.mean(sample.ended, rows) ** 0.5
    if not wins:
        raise Unreadable("stand")
    likely = [action for action in wins if wins[action] >= 0.75 * max(wins.values())]
    return next(one for one in likely if stakes[one] <= 1.25 * min(map(stakes.__getitem__, likely)))


def _find_upcard(
    sample: _Sample, fields: Sequence[Field], hit: int, stand: int, ace: int | None
) -> tuple[Part, int | None] | None:
    """Return the part that best reads as the dealer's upcard, with the number of its ace."""
    moved, stood = (sample.action == hit) & ~sample.ended, (sample.action == stand) & sample.ended
    result = np.sign(sample.reward) - sample.mean(np.sign(sample.reward), stood)
    best, best_score = None, -np.inf
    for column in fields:
        values = column.read(sample.keys)
        steady = sample.mean(values[sample.before] == values[sample.after], moved)
        if steady < (0.99 if "digit" in column.form else 0):
            continue
        for convert, plain_ace in _card_codes(values[sample.dealt]):
            up = np.clip(convert(values), 1, 10) - 1
            score = np.average(np.log(_SHARES[up[sample.dealt]]), weights=sample.dealt_count)
            score += 4 * sample.mean(result * _UPCARD_ADVANTAGE[up[sample.before]], stood)
            score += 2 * steady + (_MARGIN if plain_ace else 0)
            score += ace is not None and (convert(np.nanmin(values)[None])[0] == 1) == (ace == 1)
            if score > best_score + 1e-9:
                literal = plain_ace is not None and not column.form
                best, best_score = (Part(column, convert, literal), plain_ace), score
    return best


def _find_dealer_total(
    sample: _Sample, fields: Sequence[Field], hit: int, stand: int
) -> Part | None:
    """Return a part that holds the total of both of the dealer's cards, if there is one."""
    moved, stood = (sample.action == hit) & ~sample.ended, (sample.action == stand) & sample.ended
    for column in fields:
        values = column.read(sample.keys)
        step, grid = _grid(values[sample.dealt])
        if (
            14 <= len(grid) <= 26
            and sample.mean(values[sample.before] == values[sample.after], moved) > 0.9
        ):
            high = (values / step > grid[-5] - 0.5)[sample.before]
            wins = [sample.mean(sample.reward > 0, stood & rows) for rows in (high, ~high)]
            if wins[0] < wins[1] - 0.1:
                return Part(column, whole, not column.form)
    return None


def _flag(column: Field, values: Array, inverted: bool = False) -> Part:
    """Return the part that reads a field as true above its lowest value, or else the opposite."""
    low = np.nanmin(values) if np.ptp(values) else 0
    literal = not column.form and low == 0 and np.isin(values, (0, 1)).all()
    return Part(column, lambda raw: (raw > low) != inverted, bool(literal))


def _other_name(sample: _Sample, values: Array, total: Array, moved: Array) -> str | None:
    """Return the `Layout` name of a field that tells of pairs, of hits or of the number of cards."""
    dealt, after = values[sample.dealt], values[sample.after]
    for name, (first, later) in {"may_double": (1, 0), "has_hit": (0, 1)}.items():
        usual = np.average(dealt == first, weights=sample.dealt_count) > 0.85
        if usual and sample.mean(after == later, moved) > 0.95:
            return name
    if (dealt == 2).all() and sample.mean(after == values[sample.before] + 1, moved) > 0.95:
        return "cards"
    marked = total[values == 1]
    if np.isin(values, (0, 1)).all() and len(set(marked)) > _FEW and not (marked % 2).any():
        return "pair"
    return None


def _find_soft(
    sample: _Sample, fields: Sequence[Field], total: Array, hit: int
) -> tuple[Part, bool] | None:
    """Return the soft flag, and whether it is inverted: the flag that is set if a total falls."""
    before, hits = total[sample.before], sample.action == hit
    fell = hits & ~sample.ended & (total[sample.after] < before) & (before < 21)
    hard = hits & ((before <= 11) | sample.ended & (before < 20))
    best, best_score = None, 0.05
    for column in fields if sample.count[fell].sum() >= _FEW else ():
        values = column.read(sample.keys)
        for inverted in (False, True) if len(np.unique(values)) <= _FEW else ():
            part = _flag(column, values, inverted)
            flag = part.convert(values)[sample.before]
            if (score := sample.mean(flag, fell) - 2.5 * sample.mean(flag, hard)) > best_score:
                best, best_score = (part, inverted), score
    return best


def _with_soft(
    sample: _Sample, reading: Reading, fields: Sequence[Field], hit: int, suspects: Sequence[Field]
) -> Reading:
    """Add the soft flag to a reading. If no field acts as one, take the first of the `suspects`."""
    total = reading.hand.read(sample.keys)
    if found := _find_soft(sample, fields, total, hit):
        names = {found[0].field.paths[0]: "hard"} if found[1] else {}
        return replace(reading, soft=found[0], names=reading.names | names)
    for column in (*suspects, *fields) if total.min() < 4 else ():
        values = column.read(sample.keys)
        if len(np.unique(values)) == 2:
            raised = replace(reading, soft=_flag(column, values), adds_ace=True)
            gain = sample.score_total(raised.states(sample.keys).total, hit)
            if gain > sample.score_total(total, hit) + _MARGIN / 2:
                return raised
    for column in suspects:
        return replace(reading, soft=_flag(column, column.read(sample.keys)))
    return reading


def _declared_fields(layout: Layout, example: Any, paths: Sequence[Path]) -> dict[str, Field]:
    """Return the fields that a layout's `state` declares, by the names of their parts."""
    if not callable(layout.state):
        return dict(zip(layout.state or (), map(plain_field, paths), strict=False))
    cache: dict[Any, dict[str, int]] = {}

    def declared(name: str) -> Field:
        def read(keys: Keys) -> Array:
            for key in set(keys.own) - cache.keys():
                cache[key] = layout.parts(rebuild(example, key))
            return np.array([cache[key].get(name, np.nan) for key in keys.own], float)

        return Field(((),), read, "as declared")

    return {name: declared(name) for name in layout.parts(example)}


def infer_reading(
    counts: TransitionCounts, actions: Sequence[Any], example: Any, layout: Layout
) -> Reading:
    """Infer how to read an environment's observations, and which of its actions hit and stand.

    Args:
        counts: Transitions from play that tried the actions at random.
        actions: The environment's own actions.
        example: One observation in the environment's own form.
        layout: What the user has declared about the observations.

    Raises:
        Unreadable: The player's total, the upcard or the action that stands was not found.
    """
    sample = _Sample(counts, actions)
    keys, paths = sample.keys, sample.keys.places()[0]
    declared = _declared_fields(layout, example, paths)
    moving = ~sample.ended & (sample.before != sample.after)
    hitters = [
        one for one in range(len(actions)) if sample.mean(moving, sample.action == one) > 0.1
    ]
    plain = [*map(plain_field, paths), *one_hot_fields(keys, paths)]

    def totals(fields: Sequence[Field]) -> list[Part]:
        return [part for column in fields for part in _totals(column, column.read(keys))]

    found = _find_hand(
        sample, totals([declared["total"]] if "total" in declared else plain), hitters
    )
    if not found and "total" not in declared:
        hands = [*hand_fields(keys, sample.dealt)]
        parts = [Part(one, code) for one in hands for code, _ in _card_codes(one.read(keys))]
        found = _find_hand(sample, parts, hitters)
    if not found and not declared and len(paths) <= 2:
        plain += [column for path in paths for column in digit_fields(keys, path)]
        found = _find_hand(sample, totals(plain), hitters)
    if not found:
        raise Unreadable("total")
    hand, hit = found
    total = hand.read(keys)
    total = _value_of(total)[0] if total.ndim == 2 else total
    stand = _find_stand(sample, total, [one for one in range(len(actions)) if one != hit])

    def rest(*taken: Part) -> list[Field]:
        used = {
            path for part in taken if "digit" not in part.field.form for path in part.field.paths
        }
        return [column for column in plain if used.isdisjoint(column.paths)]

    dealers = [declared["upcard"]] if declared else rest(hand)
    upcard, ace = _find_upcard(sample, dealers, hit, stand, layout.ace) or (None, None)
    both = None if upcard else _find_dealer_total(sample, dealers, hit, stand)
    if not (dealer := upcard or both):
        fixed = (np.unique(column.read(keys)[sample.dealt]) for column in dealers)
        stale = any(len(values) == 1 and 2 <= values[0] <= 11 for values in fixed)
        raise Unreadable("new upcard" if stale else "upcard")

    reading = Reading(hand, dealer, None, actions[hit], actions[stand], ace)
    others, moved = rest(hand, dealer), (sample.action == hit) & ~sample.ended
    for column in others:
        if not column.form and (name := _other_name(sample, column.read(keys), total, moved)):
            if name not in reading.names.values():
                reading.names[column.paths[0]] = name
    reading = replace(reading, shows_dealer_total=both is not None)
    if reading.lists_cards:
        return reading
    if "hard" in declared:
        inverted = _flag(declared["hard"], declared["hard"].read(keys), inverted=True)
        return replace(reading, soft=inverted)
    if declared:
        flags = [declared["soft"]] if "soft" in declared else []
        return _with_soft(sample, reading, [], hit, flags)
    # A flag that never acts as a soft flag was still meant as one, if it has the name or the place.
    others = [column for column in others if column.paths[0] not in reading.names or column.form]
    suspects = [
        column
        for column in others
        if not column.form and np.isin(column.read(keys), (0, 1)).all()
        if len(paths) == 3 or _is_named_soft(place_name(example, column.paths[0]))
    ]
    return _with_soft(sample, reading, others, hit, suspects)


def _is_named_soft(name: str) -> bool:
    return any(word in name.lower() for word in ("soft", "usable", "useable"))
