"""The ways in which an observation may hold a number or a hand of cards.

An observation is stored as a key of nested tuples, and a *path* of indices leads to a place in it.
A `Field` reads one value from each of many keys at once. This module lists the fields that an
observation could have, and `holecard.checking.layout_inference` chooses among them.
"""

import copy
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.transitions import Key, named_fields

Path = tuple[int, ...]

_RANKS = [
    "ace",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "jack",
    "queen",
    "king",
]
_RANK_OF = {name: rank for rank, name in enumerate(_RANKS, 1)}
_RANK_OF |= {str(rank): rank for rank in range(1, 15)}
_RANK_OF |= {"a": 1, "t": 10, "j": 11, "q": 12, "k": 13}
DIGIT, HARD_TOTAL = "a digit of an index", "a hard total and its aces"  # Two forms of field.
_WORD = re.compile(r"\d+|[a-z]+")
_SOFT_TOTAL = re.compile(r"(?:a|s|soft) ?(1[2-9]|2[01])")
_ONE_HOT_SIZE = 9  # The fewest places that make a one-hot vector.
_MAX_PLACES, _MAX_INDEX = 400, 100_000
_LONGEST_HAND = 22


@lru_cache(maxsize=1000)
def _number_in(text: str) -> float:
    """Convert text in an observation to a number: a card such as `K♠` to its rank, 13.

    Digits are read as they are, and other text gets an arbitrary number. A soft total such as `A18`
    becomes 118, whose digits can then be read apart.
    """
    if soft := _SOFT_TOTAL.fullmatch(text.lower()):
        return 100 + int(soft[1])
    for word in _WORD.findall(text.lower()):
        for name in (word, word.strip("shdc")):
            if name in _RANK_OF or name.isdigit():
                return _RANK_OF.get(name) or int(name)
    return {"false": 0, "true": 1, "hard": 0, "soft": 1}.get(
        text.lower(), 1000 + zlib.crc32(text.encode()) % 1000
    )


def _number(value: Any) -> float:
    """Convert any value in an observation to a number, or to NaN if it is a container."""
    if isinstance(value, str | Enum):
        return _number_in(getattr(value, "name", value))
    try:
        return float(value or 0)
    except (TypeError, ValueError):
        return np.nan


def _numbers(values: Sequence[Any]) -> Array:
    if {int, float, bool}.issuperset(map(type, values)):
        return np.array(values, float)
    return np.array([*map(_number, values)], float)


class Keys:
    """A batch of observations as keys (nested tuples), which can be read a column at a time.

    A column is named by a path: the indices that lead to one place in the nested tuples.
    """

    def __init__(self, keys: Sequence[Key]) -> None:
        # An observation that is one string, such as "16,10,False", is split into its words.
        split = [tuple(_WORD.findall(key.lower())) if type(key) is str else key for key in keys]
        self.own = keys
        self._values: dict[Path, list[Any]] = {(): split}
        self._numbers: dict[Path, Array] = {}

    def __len__(self) -> int:
        return len(self._values[()])

    def values(self, path: Path) -> list[Any]:
        """Return what each observation holds at the indices `path`, or NaN where it has nothing."""
        if path not in self._values:
            holders, index = self.values(path[:-1]), path[-1]
            try:
                self._values[path] = [*map(itemgetter(index), holders)]
            except (TypeError, IndexError):
                self._values[path] = [
                    one[index] if type(one) is tuple and index < len(one) else np.nan
                    for one in holders
                ]
        return self._values[path]

    def numbers(self, path: Path) -> Array:
        """Return what each observation holds at the indices `path`, converted to a number."""
        if path not in self._numbers:
            self._numbers[path] = _numbers(self.values(path))
        return self._numbers[path]

    def matrix(self, paths: Sequence[Path]) -> Array:
        """Return the numbers at several places in the observations, indexed [observation, path]."""
        return np.column_stack([self.numbers(path) for path in paths])

    def places(self, path: Path = ()) -> tuple[list[Path], list[Path]]:
        """List the paths under `path` to single values, and those to lists of varying length."""
        values = self.values(path)
        lengths = {len(one) for one in values if type(one) is tuple}
        if len(lengths) != 1:
            return ([], [path]) if lengths else ([path], [])
        inner = [self.places((*path, i)) for i in range(min(lengths.pop(), _MAX_PLACES))]
        return [p for ones, _ in inner for p in ones], [p for _, lists in inner for p in lists]


class Field(NamedTuple):
    """One way to read a number, or a hand of cards, from observations.

    Attributes:
        paths: The places in a key that are read.
        read: Returns a number for each key. For a hand it returns a row of its cards' codes, padded
            with NaN.
        form: How the value is stored, in words, or nothing for a plain number.
    """

    paths: tuple[Path, ...]
    read: Callable[[Keys], Array]
    form: str = ""


def plain_field(path: Path) -> Field:
    """Return the field that reads an observation's number at the indices `path`, unchanged."""
    return Field((path,), lambda keys: keys.numbers(path))


def one_hot_fields(keys: Keys, paths: Sequence[Path]) -> Iterator[Field]:
    """Yield a field for each one-hot vector among `paths`, which reads the position of its 1."""
    start = 0
    while start + _ONE_HOT_SIZE <= len(paths):
        ones, end = np.zeros(len(keys)), start
        while end < len(paths) and ones.min() < 1:
            column = keys.numbers(paths[end])
            ones, end = ones + np.where(np.isin(column, (0, 1)), column, 2), end + 1
            if ones.max() > 1:
                break
        if (ones == 1).all() and end - start >= _ONE_HOT_SIZE:
            yield _one_hot_field(tuple(paths[start:end]))
            start = end
        else:
            start += 1


def _one_hot_field(run: tuple[Path, ...]) -> Field:
    return Field(run, lambda keys: keys.matrix(run).argmax(axis=1).astype(float), "one-hot")


def hard_total_fields(keys: Keys, fields: Sequence[Field]) -> Iterator[Field]:
    """Yield fields for a hand that is stored as a hard total, with a flag or a count of aces.

    The hard total counts each ace as 1, or leaves the aces out. Both numbers are sought among
    `fields`. Each result reads an equivalent hand of two "cards": an ace or 0, and the rest.
    """
    values = [column.read(keys) for column in fields]
    flags = [
        column
        for column, held in zip(fields, values, strict=True)
        if held.min() == 0 and 1 <= held.max() < _ONE_HOT_SIZE
    ]
    for total, held in zip(fields, values, strict=True):
        if held.min() in (0, 2, 3) and held.max() > 11:
            yield from (_hard_total_field(total, aces, held.min() == 0) for aces in flags)


def _hard_total_field(total: Field, aces: Field, without_aces: bool) -> Field:
    def read(keys: Keys) -> Array:
        has_ace = aces.read(keys) > 0
        hard = total.read(keys) + aces.read(keys) * without_aces
        return np.column_stack([has_ace, hard - has_ace])

    return Field((*total.paths, *aces.paths), read, HARD_TOTAL)


def digit_fields(keys: Keys, path: Path) -> Iterator[Field]:
    """Yield fields that may unpack a state index, such as `total * 20 + upcard * 2 + soft`.

    Each reads one mixed-radix digit of the number at `path`, for some guess at the radices.
    """
    column = keys.numbers(path)
    if not 40 < np.abs(column).max() < _MAX_INDEX or (column % 1).any():
        return
    sizes = (2, *range(10, 14), *range(17, 24), *range(28, 34), 100)
    strides = {1, 1000, *sizes, *(a * b for a in sizes[:5] for b in sizes)}
    for stride in sorted(strides):
        for shift in {0, 1, 2} if stride > 2 else {0}:
            for size in (*sizes, 10**9):
                if stride * min(size, 2) < 2 * column.max():
                    yield _digit_field(path, shift, stride, size)


def _digit_field(path: Path, shift: int, stride: int, size: int) -> Field:
    def read(keys: Keys) -> Array:
        return (keys.numbers(path) - shift) // stride % size

    return Field((path,), read, DIGIT)


def hand_fields(keys: Keys, dealt: Array) -> Iterator[Field]:
    """Yield the fields that may hold a hand: a list of cards, padded or not, or a count of each.

    `dealt` indexes the keys that are first observations.
    """
    paths, lists = keys.places()
    for path in lists:
        card = next(hand[0] for hand in keys.values(path) if type(hand) is tuple and hand)
        for part in range(len(card)) if type(card) is tuple else [None]:
            yield _list_field(path, part)
    if not paths:
        return
    first = keys.matrix(paths)[dealt]
    fixed = np.ptp(first, axis=0) == 0
    for start in range(len(paths) - 2):
        if fixed[start + 2] and not fixed[start : start + 2].any():
            padding, end = first[0, start + 2], start + 2
            while end < len(paths) and fixed[end] and first[0, end] == padding:
                end += 1
            yield _padded_field(tuple(paths[start:end]), padding)
        for size in (10, 13):
            run = first[:, start : start + size]
            if run.shape[1] == size and run.min() == 0 and (run.sum(axis=1) == 2).all():
                yield _counts_field(tuple(paths[start : start + size]))


def _list_field(path: Path, part: int | None) -> Field:
    """Return the field that reads the list of cards at `path` in an observation.

    If each card is a tuple, such as (rank, suit), `part` is the index of its rank.
    """

    def read(keys: Keys) -> Array:
        hands = [hand if type(hand) is tuple else () for hand in keys.values(path)]
        lengths = np.array([*map(len, hands)])
        cards = [card if part is None else card[part] for hand in hands for card in hand]
        codes = np.full((len(hands), max(lengths.max(), 1)), np.nan)
        codes[np.arange(codes.shape[1]) < lengths[:, None]] = _numbers(cards)
        return codes

    return Field((path,), read, "a list of cards")


def _padded_field(run: tuple[Path, ...], padding: float) -> Field:
    def read(keys: Keys) -> Array:
        codes = keys.matrix(run)
        return np.where(codes == padding, np.nan, codes)

    return Field(run, read, "a padded list of cards")


def _counts_field(run: tuple[Path, ...]) -> Field:
    def read(keys: Keys) -> Array:
        ends = np.nan_to_num(keys.matrix(run)).cumsum(axis=1)
        slots = range(int(np.clip(ends.max(), 1, _LONGEST_HAND)))
        codes = np.column_stack([(ends <= slot).sum(axis=1) for slot in slots])
        return np.where(codes < len(run), codes, np.nan)

    return Field(run, read, "a count of each card")


def sum_field(hand: Field) -> Field:
    """Return a field that reads the sum of the stored card values that the field `hand` reads."""
    return Field(hand.paths, lambda keys: np.nansum(hand.read(keys), axis=1), hand.form)


def place_name(example: Any, path: Path) -> str:
    """Write a path as Python would index the observation `example`, such as `obs['dealer'][0]`."""
    name = "obs"
    for index in path:
        if fields := named_fields(example):
            label, inner = [*fields.items()][index]
            name += f"[{label!r}]" if isinstance(example, dict) else f".{label}"
        else:
            inner = example[index] if isinstance(example, tuple | list) else None
            name += f"[{index}]"
        example = inner
    return name


def rebuild(example: Any, key: Any) -> Any:
    """Turn a key (nested tuples) back into an observation with the same types as `example`."""
    if isinstance(example, np.ndarray | np.generic):
        return np.array(key, example.dtype)[()]
    if type(key) is not tuple:
        return key
    if (fields := named_fields(example)) is not None and len(fields) == len(key):
        pairs = zip(fields.items(), key, strict=True)
        values = {name: rebuild(old, new) for (name, old), new in pairs}
        if isinstance(example, tuple):
            return type(example)(**values)
        rebuilt = copy.copy(example)
        for name, value in values.items():
            if isinstance(rebuilt, dict):
                rebuilt[name] = value
            else:
                object.__setattr__(rebuilt, name, value)
        return rebuilt
    if isinstance(example, tuple | list):
        olds = example if len(example) == len(key) else [example[0] if example else None] * len(key)
        return (list if isinstance(example, list) else tuple)(map(rebuild, olds, key))
    return example.new_tensor(key) if hasattr(example, "new_tensor") else key
