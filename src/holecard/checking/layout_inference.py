"""Inferring an environment's layout: where its observations hold the hand, and which action hits.

Every field of the observation is tried in every role. The player's total is the field whose first
values, and whose changes after some action, are the most likely under the arithmetic of blackjack.
That action is the hit. The upcard is a field that a hit leaves alone, with about ten values. The
likelihood forgives some impossible events, so that a faulty environment is still read correctly.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.checking.decoding import UNREADABLE, Decoder, Part, to_integers, totals_of
from holecard.checking.fields import (
    DIGIT,
    Field,
    Keys,
    Path,
    digit_fields,
    hand_fields,
    hard_total_fields,
    one_hot_fields,
    place_name,
    plain_field,
    rebuild,
    sum_field,
)
from holecard.checking.transitions import TransitionCounts
from holecard.game.hands import BUST, DECK, NEXT, SIZE, SOFT, TOTAL
from holecard.readers.layout import Layout

_ENDS = 100  # In place of the next total, when the round ends.
_FLOOR = 1e-3  # The probability that is granted to an impossible event.
_LEAST_POSSIBLE = 0.5  # The share of first totals, and of hits, that must obey the arithmetic.
_MARGIN = 0.12  # In log-likelihood per event. A later or shifted candidate must win by this much.
_SOFT_WORDS = "soft", "usable", "useable", "has_ace", "'ace'"
_NOISE = 0.03  # Shares that are this close count as equal, and the earlier action is chosen.
_FEW = 5  # The most values of a flag, and the fewest events that count as evidence.
_ALWAYS_LEGAL = 0.7  # Such an action is played at least this share as often as the commonest.
_HIT_GOES_ON = 0.1  # The least share of hits after which the round goes on.
_STAND_ENDS, _STAND_DRAWS = 0.3, 0.2  # A stand ends more of its rounds, and draws in fewer.
_NEARLY_ALL = 0.95  # The share of hits on which an extra part, such as has_hit, must act as one.
_FEW_VALUES = 8  # A total or a card takes at least this many values.
_MOST_STAKE = 1.5  # A hit's busts lose at most this many times the least that a candidate's do.
_USUAL_AT_DEAL = 0.85  # The share of deals on which a flag such as has_hit must agree.
# The share of hits that must leave the dealer's part alone, as a digit of an index or as a total.
_STEADY_DIGIT, _STEADY_TOTAL = 0.99, 0.9
_WINS_LOST = 0.1  # A high total for the dealer lowers the share of stands that win by this much.
# The weights, in an upcard's score, of predicting a stand's result and of not changing on a hit.
_RESULT_WEIGHT, _STEADY_WEIGHT = 4, 2
# Roughly what standing wins against each upcard, ace first, less the mean over upcards.
_UPCARD_ADVANTAGE = np.array([-0.4, 0.08, 0.11, 0.14, 0.18, 0.22, 0.1, 0.0, -0.1, -0.2])
_SHARES = DECK / DECK.sum()


class LayoutNotInferred(Exception):
    """Raised when a layout cannot be inferred.

    Args:
        missing: What was not found: `total`, `upcard`, `stand`, or `new upcard` if a field that
            looks like the upcard never changes.
    """

    def __init__(self, missing: str) -> None:
        super().__init__(missing)
        self.missing = missing


def _total_probabilities() -> tuple[Array, Array]:
    """Return the probabilities of first totals and of totals after a hit, on an infinite deck.

    The first array is indexed [deal, total], for three ways to deal: two cards, drawing to at least
    12, and just one card, which is a fault. The second is indexed [total, next total].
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
    one = np.bincount([1, *TOTAL[1:11]], [_SHARES[0], *_SHARES], _ENDS + 1)  # An ace is 1 or 11.
    for total in range(1, 4):
        moves[total, total + 1 : total + 12] = [*_SHARES, _SHARES[0]]
    return np.stack([first, drawn, one]), moves


def _possible_hits() -> Array:
    """Tabulate whether a hit can lead from [total, soft] to [next total, next soft]."""
    possible = np.zeros((UNREADABLE + 1, 2, UNREADABLE + 1, 2), bool)
    hand, card = np.nonzero((SIZE >= 2)[:, None] & (NEXT[:, 1:] < BUST))
    after = NEXT[hand, card + 1]
    possible[TOTAL[hand], SOFT[hand] * 1, TOTAL[after], SOFT[after] * 1] = True
    return possible


_FIRST_TOTALS, _NEXT_TOTALS = _total_probabilities()
POSSIBLE_HITS = _possible_hits()


class _Sample:
    """Transition counts as parallel arrays, with an entry for each distinct transition.

    Attributes:
        keys: The distinct observations.
        dealt, dealt_count: The indices in `keys` of first observations, and how often each came.
        before, after: The indices in `keys` of the observations around each transition.
        action, reward, ended, count: Its action's index, its reward, whether it ended the round,
            and how often it occurred.
    """

    def __init__(self, counts: TransitionCounts, actions: Sequence[Any]) -> None:
        rows = [*counts.steps]
        seen = [*counts.starts, *(row[0] for row in rows), *(row[3] for row in rows if not row[4])]
        number = {key: index for index, key in enumerate(dict.fromkeys(seen))}
        self.keys = Keys([*number])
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

    def _probability_as_hit(self, total: Array) -> Array:
        """Return each transition's probability as a hit, given each observation's `total`."""
        before, after = total[self.before], total[self.after]
        return _NEXT_TOTALS[before, np.where(self.ended, _ENDS, after)]

    def live(self, total: Array, action: int) -> Array:
        """Mark the transitions of `action` on at most 21, given each observation's `total`."""
        return (self.action == action) & (total[self.before] <= 21)

    def impossible_share(self, total: Array, action: int) -> float:
        """Return the share of an action's steps that cannot be hits, or that change no total."""
        unchanged = ~self.ended & (total[self.before] == total[self.after])
        return self.mean(
            (self._probability_as_hit(total) == 0) | unchanged, self.live(total, action)
        )

    def score_total(self, total: Array, action: int) -> float:
        """Score the guess that `total` is the player's total in each observation and `action` hits.

        The score is minus the Kullback-Leibler divergence of the first totals and of the hits from
        their usual probabilities. It is minus infinity if too many of either are impossible.
        """
        rows, moves = self.live(total, action), self._probability_as_hit(total)
        dealt = np.bincount(total[self.dealt], self.dealt_count, _ENDS + 1) / self.dealt_count.sum()
        before, after = total[self.before], np.where(self.ended, _ENDS, total[self.after])
        could_bust = (after > 21) & (after - before <= 11)  # A faulty bust may not end the round.
        changed = self.mean((moves > 0) & (before != after) | could_bust, rows & ~self.ended)
        first_score = (np.log((_FIRST_TOTALS + _FLOOR) / (dealt + _FLOOR)) @ dealt).max()
        # First totals with the right frequencies are a total, even if most hits go wrong.
        least = _LEAST_POSSIBLE / 5 if first_score > -_MARGIN else _LEAST_POSSIBLE
        if (_FIRST_TOTALS[0] > 0) @ dealt < _LEAST_POSSIBLE or changed < least:
            return -np.inf
        pair, weights = before * (_ENDS + 1) + after, self.count * rows
        seen = (
            np.bincount(pair, weights)[pair] / np.maximum(np.bincount(before, weights), 1)[before]
        )
        move_score = self.mean(np.log((moves + _FLOOR) / (seen + _FLOOR)), rows)
        # A small sample overstates a divergence, the more so the more outcomes it has.
        bias = len(np.unique(pair[rows])) / (2 * max(weights.sum(), 1))
        return first_score + move_score + bias - 2 * self.mean(moves == 0, rows)


def _grid(values: Array) -> tuple[float, Array]:
    """Return the usual spacing of some values, and the distinct values divided by that spacing."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return 1.0, distinct
    gaps = np.diff(distinct)
    step = float(np.ptp(distinct) / np.rint(gaps / np.median(gaps)).sum())
    return step, distinct / step


def _totals(sample: _Sample, fields: Sequence[Field]) -> Iterator[Part]:
    """Yield candidates for the player's total: each field as it is, and rescaled or shifted."""
    for column in fields:
        values = column.read(sample.keys)
        if len(np.unique(values[sample.dealt])) < _FEW_VALUES:
            continue
        yield Part(column, to_integers, not column.form)
        step, grid = _grid(values[sample.dealt])
        low, high = grid[0], grid[-1]
        for offset in {0, 21 - high, 20 - high, 4 - low, 12 - low} if high - low < 30 else ():
            yield Part(column, partial(_rescaled, step, offset))


def _rescaled(step: float, offset: float, values: Array) -> Array:
    return to_integers(values / step + offset)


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
    else:
        return
    for table in tables:

        def convert(raw: Array, table: Array = table) -> Array:
            index = to_integers(raw / step - low)
            cards = np.where(index < len(table), table[index % len(table)], UNREADABLE)
            return np.where(np.isnan(raw), 0, cards)

        values_are_cards = (table == (low + np.arange(len(table)) - 1) % 10 + 1).all()
        plain = step == 1 and low in (1, 2) and values_are_cards
        yield convert, (11 if table[-1] == 1 else 1) if plain else None


def _total_of(hand: Part, keys: Keys) -> Array:
    """Return the player's total in each observation, from a part that is a total or the cards."""
    values = hand.read(keys)
    return totals_of(values)[0] if values.ndim == 2 else values


def _find_hand(sample: _Sample, parts: Iterable[Part], actions: Sequence[int]) -> Part | None:
    """Return the candidate in `parts` that best behaves as the player's hand, or None.

    Each of `actions`, which are indices, is tried as the hit.
    """
    best, best_score = None, -np.inf
    for part in parts:
        total = _total_of(part, sample.keys)
        score = max((sample.score_total(total, action) for action in actions), default=-np.inf)
        if score + _MARGIN * part.literal > best_score + _MARGIN / 8:
            best, best_score = part, score + _MARGIN * part.literal
    return best


def _always_legal(sample: _Sample, actions: Sequence[int]) -> list[int]:
    """Return the action indices that were played freely, and seldom masked or made to raise."""
    played = np.bincount(sample.action, sample.count)[[*actions]]
    least = _ALWAYS_LEGAL * played.max()
    return [one for one, count in zip(actions, played, strict=True) if count > least]


def _find_hit(sample: _Sample, total: Array, actions: Sequence[int]) -> int:
    """Return which of the indices `actions` is the hit, given each observation's `total`.

    An environment may play an illegal double or split as a hit too, so several may look alike.
    """
    fits = {one: sample.score_total(total, one) for one in _always_legal(sample, actions)}
    # A stand that is played as a hit on low totals has no impossible step, but fits badly.
    actions = [one for one in fits if fits[one] >= max(fits.values()) - 2 * _MARGIN]
    errors = {action: sample.impossible_share(total, action) for action in actions}
    likely = [action for action in actions if errors[action] < min(errors.values()) + _NOISE]
    # A double after which the round goes on looks like a hit, but a bust loses more.
    size = np.abs(sample.reward)
    stakes = [sample.mean(size, sample.ended & (sample.action == one)) for one in likely]
    most = _MOST_STAKE * min(stakes)
    return next(one for one, lost in zip(likely, stakes, strict=True) if lost <= most)


def _find_stand(sample: _Sample, total: Array, actions: Sequence[int]) -> int:
    """Return which of the indices `actions` is the stand, given each observation's `total`.

    An environment may play an illegal action as a stand too, so several may look alike.
    """
    before = total[sample.before]
    won = sample.reward > (0 if sample.reward.max() > 0 else sample.reward.min())
    gains = {}  # How many more rounds the action won on high totals than it would have on low ones.
    for action in actions:
        rows = (sample.action == action) & sample.ended
        high, low = rows & (before >= 18) & (before < 21), rows & (before < 17)
        gains[action] = sample.count[high].sum() * (sample.mean(won, high) - sample.mean(won, low))

    drew = ~sample.ended & (before != total[sample.after]) & (before >= 12)
    actions = [
        action
        for action in actions
        if sample.mean(sample.ended, sample.action == action) > _STAND_ENDS
        if sample.mean(drew, sample.action == action) < _STAND_DRAWS
    ]
    if not actions:
        raise LayoutNotInferred("stand")
    best = max(gains[action] for action in actions)
    likely = _always_legal(sample, [one for one in actions if gains[one] >= min(best, best / 3)])
    wins = sample.reward[np.isin(sample.action, likely) & sample.ended & won & (before < 21)]
    plain = sample.ended & np.isin(np.abs(sample.reward), (0, np.abs(wins).min(initial=np.inf)))
    shares = [sample.mean(plain, sample.action == action) for action in likely]
    return next(one for one, got in zip(likely, shares, strict=True) if got > max(shares) - _NOISE)


def _find_upcard(
    sample: _Sample, fields: Sequence[Field], hit: int, stand: int, ace: int | None
) -> tuple[Part, int | None] | None:
    """Find the field that best behaves as the dealer's upcard.

    Args:
        sample: The transitions.
        fields: The candidates.
        hit: The index of the action that hits.
        stand: The index of the action that stands.
        ace: The number that the user declared for the dealer's ace, if any.

    Returns:
        The upcard's part, and the ace's number if that is 1 or 11. None if no field fits.
    """
    moved, stood = (sample.action == hit) & ~sample.ended, (sample.action == stand) & sample.ended
    result = np.sign(sample.reward) - sample.mean(np.sign(sample.reward), stood)
    best, best_score = None, -np.inf
    for column in fields:
        values = column.read(sample.keys)
        steady = sample.mean(values[sample.before] == values[sample.after], moved)
        if steady < (_STEADY_DIGIT if column.form == DIGIT else 0):
            continue
        for convert, plain_ace in _card_codes(values[sample.dealt]):
            up = np.clip(convert(values), 1, 10) - 1
            seen = np.bincount(up[sample.dealt], sample.dealt_count, 10) / sample.dealt_count.sum()
            score = seen @ np.log(_SHARES / (seen + _FLOOR))
            predicts = sample.mean(result * _UPCARD_ADVANTAGE[up[sample.before]], stood)
            score += _RESULT_WEIGHT * predicts
            score += _STEADY_WEIGHT * steady + (_MARGIN if plain_ace else 0)
            score += ace is not None and (convert(np.nanmin(values)[None])[0] == 1) == (ace == 1)
            if score > best_score + 1e-9:
                literal = plain_ace is not None and not column.form
                best, best_score = (Part(column, convert, literal), plain_ace), score
    return best


def _find_dealer_total(
    sample: _Sample, fields: Sequence[Field], hit: int, stand: int
) -> Part | None:
    """Return the part of the observation that leaks the dealer's two-card total, or None."""
    moved, stood = (sample.action == hit) & ~sample.ended, (sample.action == stand) & sample.ended
    for column in fields:
        values = column.read(sample.keys)
        step, grid = _grid(values[sample.dealt])
        if (
            14 <= len(grid) <= 26
            and sample.mean(values[sample.before] == values[sample.after], moved) > _STEADY_TOTAL
        ):
            high = (values / step > grid[-5] - 0.5)[sample.before]
            wins = [sample.mean(sample.reward > 0, stood & rows) for rows in (high, ~high)]
            if wins[0] < wins[1] - _WINS_LOST:
                return Part(column, to_integers, not column.form)
    return None


def _flag(column: Field, values: Array, inverted: bool = False) -> Part:
    """Return a part that reads the field `column` as a bool: true above the least of `values`.

    With `inverted`, it is true at the least value instead.
    """
    low = np.nanmin(values) if np.ptp(values) else 0
    literal = not column.form and low == 0 and np.isin(values, (0, 1)).all()
    return Part(column, lambda raw: (raw > low) != inverted, bool(literal))


def _extra_part_name(sample: _Sample, values: Array, total: Array, moved: Array) -> str | None:
    """Recognise an extra field as `may_double`, `has_hit`, `cards` or `pair`, or return None.

    Args:
        sample: The transitions.
        values: The field's value in each observation.
        total: The player's total in each observation.
        moved: A mask of the hits after which the round went on.
    """
    dealt, after = values[sample.dealt], values[sample.after]
    for name, (first, later) in {"may_double": (1, 0), "has_hit": (0, 1)}.items():
        usual = np.average(dealt == first, weights=sample.dealt_count) > _USUAL_AT_DEAL
        if usual and sample.mean(after == later, moved) > _NEARLY_ALL:
            return name
    if (dealt == 2).all() and sample.mean(after == values[sample.before] + 1, moved) > _NEARLY_ALL:
        return "cards"
    marked = total[values == 1]
    if np.isin(values, (0, 1)).all() and len(set(marked)) > _FEW and not (marked % 2).any():
        return "pair"
    return None


def _find_soft(
    sample: _Sample, fields: Sequence[Field], total: Array, hit: int
) -> tuple[Part, bool] | None:
    """Find the soft flag among `fields`, and whether it is inverted. Return None if none fits.

    It is the flag that is set before the hits that lower a total. `total` has each observation's
    total, and `hit` is the index of that action.
    """
    before, hits = total[sample.before], sample.action == hit
    fell = hits & ~sample.ended & (total[sample.after] < before) & (before < 21)
    hard = hits & ((before <= 11) | sample.ended & (before < 20))
    best, best_score = None, 0.0
    for column in fields if sample.count[fell].sum() >= _FEW else ():
        values = column.read(sample.keys)
        for inverted in (False, True) if len(np.unique(values)) <= _FEW else ():
            part = _flag(column, values, inverted)
            flag, next_flag = part.convert(values)[[sample.before, sample.after]] * 1
            evidence = sample.mean(flag, fell) - 2.5 * sample.mean(flag, hard)
            possible = POSSIBLE_HITS[before, flag, total[sample.after], next_flag]
            score = evidence + 2 * sample.mean(possible, hits & ~sample.ended)
            if evidence > _NOISE * 2 and score > best_score:
                best, best_score = (part, inverted), score
    return best


def _with_soft(
    sample: _Sample, decoder: Decoder, fields: Sequence[Field], hit: int, suspects: Sequence[Field]
) -> Decoder:
    """Return `decoder` with the soft flag added: whichever of `fields` behaves as a soft flag.

    If none does, the first of `suspects` is taken, so that a faulty flag can be reported.
    """
    total = decoder.hand.read(sample.keys)
    if found := _find_soft(sample, fields, total, hit):
        names = {found[0].field.paths[0]: "hard"} if found[1] else {}
        return replace(decoder, soft=found[0], names=decoder.names | names)
    if suspects:
        return replace(decoder, soft=_flag(suspects[0], suspects[0].read(sample.keys)))
    return decoder


def _declared_fields(layout: Layout, example: Any, paths: Sequence[Path]) -> dict[str, Field]:
    """Return the fields that a layout's `state` declares, by the names of their parts."""
    if not callable(layout.state):
        if layout.state and len(layout.state) != len(paths):
            raise InputError(
                f"The layout names {len(layout.state)} parts, and the observation "
                f"{short_repr(example)} has {len(paths)}. Name every part, if only as other."
            )
        return dict(zip(layout.state or (), map(plain_field, paths), strict=False))
    cache: dict[Any, dict[str, int]] = {}

    def declared(name: str) -> Field:
        def read(keys: Keys) -> Array:
            for key in set(keys.own) - cache.keys():
                cache[key] = layout.parts(rebuild(example, key))
            return np.array([cache[key].get(name, np.nan) for key in keys.own], float)

        return Field(((),), read, "as declared")

    return {name: declared(name) for name in layout.parts(example)}


def _locate_hand(
    sample: _Sample, fields: list[Field], declared: dict[str, Field], hitters: Sequence[int]
) -> Part:
    """Find the player's hand: as a total, else as cards, else as a digit of an index.

    Args:
        sample: The transitions.
        fields: The observation's numbers. If its digits are needed, they are added to this list.
        declared: The fields that the user declared, by name.
        hitters: The actions that may hit.
    """
    keys, paths = sample.keys, sample.keys.places()[0]
    named = [column for name, column in declared.items() if name != "upcard"]
    sums = [Part(column, to_integers) for column in hard_total_fields(keys, named or fields)]
    totals = _totals(sample, [declared["total"]] if "total" in declared else fields)
    hand = _find_hand(sample, [*totals, *sums], hitters)
    if not hand and "total" not in declared:
        hands = hand_fields(keys, sample.dealt)
        parts = (Part(one, code) for one in hands for code, _ in _card_codes(one.read(keys)))
        hand = _find_hand(sample, parts, hitters)
    is_doubtful = not hand or UNREADABLE in _total_of(hand, keys)[sample.dealt]
    if is_doubtful and not declared and len(paths) <= 2:
        fields += [column for path in paths for column in digit_fields(keys, path)]
        hand = _find_hand(sample, _totals(sample, fields), hitters)
    if not hand:
        raise LayoutNotInferred("total")
    return hand


def _unused(fields: Sequence[Field], *taken: Part) -> list[Field]:
    """Return the fields that read no place in the observation that a `taken` part reads.

    The digits of a packed state index may share their place.
    """
    whole_fields = (part.field for part in taken if part.field.form != DIGIT)
    used = {path for column in whole_fields for path in column.paths}
    return [column for column in fields if used.isdisjoint(column.paths)]


def _soft_suspects(sample: _Sample, fields: Sequence[Field], example: Any) -> list[Field]:
    """Return the 0/1 fields that look meant as the soft flag: by name, or as third of three."""
    suspects = []
    for column in fields:
        name = place_name(example, column.paths[0]).lower()
        is_third = len(sample.keys.places()[0]) == 3 and name[-2].isdigit()
        is_flag = not column.form and np.isin(column.read(sample.keys), (0, 1)).all()
        if is_flag and (is_third or any(word in name for word in _SOFT_WORDS)):
            suspects.append(column)
    return suspects


def infer_decoder(
    counts: TransitionCounts, actions: Sequence[Any], example: Any, layout: Layout
) -> Decoder:
    """Infer how to read an environment's observations, and which of its actions hit and stand.

    Args:
        counts: Transitions from play that tried the actions at random.
        actions: The environment's own actions.
        example: One observation in the environment's own form.
        layout: What the user has declared about the observations.

    Raises:
        LayoutNotInferred: The player's total, the upcard or the action that stands was not found.
        InputError: The declared layout does not fit the observations.
    """
    sample, numbers = _Sample(counts, actions), range(len(actions))
    keys, paths = sample.keys, sample.keys.places()[0]
    declared = _declared_fields(layout, example, paths)
    fields = [*map(plain_field, paths), *one_hot_fields(keys, paths)]
    hitters = [
        one for one in numbers if sample.mean(~sample.ended, sample.action == one) > _HIT_GOES_ON
    ]
    hand = _locate_hand(sample, fields, declared, hitters)
    total = _total_of(hand, keys)
    hit = _find_hit(sample, total, hitters)
    stand = _find_stand(sample, total, [one for one in numbers if one != hit])

    dealers = [declared["upcard"]] if declared else _unused(fields, hand)
    upcard, ace = _find_upcard(sample, dealers, hit, stand, layout.ace) or (None, None)
    sums = [sum_field(one) for one in hand_fields(keys, sample.dealt) if not upcard]
    dealer = upcard or _find_dealer_total(sample, [*dealers, *_unused(sums, hand)], hit, stand)
    if not dealer:
        shown = (np.unique(column.read(keys)[sample.dealt]) for column in dealers)
        is_stale = any(len(values) == 1 and 1 <= values[0] <= 11 for values in shown)
        raise LayoutNotInferred("new upcard" if is_stale else "upcard")

    names: dict[Path, str] = {}
    others, moved = _unused(fields, hand, dealer), (sample.action == hit) & ~sample.ended
    for column in others:
        name = not column.form and _extra_part_name(sample, column.read(keys), total, moved)
        if name and name not in names.values():
            names[column.paths[0]] = name
    decoder = Decoder(hand, dealer, None, actions[hit], actions[stand], ace, names=names)
    decoder = replace(decoder, shows_dealer_total=not upcard)
    if decoder.shows_soft:
        return decoder
    if "hard" in declared:
        return replace(decoder, soft=_flag(declared["hard"], declared["hard"].read(keys), True))
    if declared:
        flags = [declared["soft"]] if "soft" in declared else []
        return _with_soft(sample, decoder, [], hit, flags)
    others = [column for column in others if column.form or column.paths[0] not in names]
    return _with_soft(sample, decoder, others, hit, _soft_suspects(sample, others, example))
