"""Turn dicts, lists, arrays, DataFrames, JSON and NumPy files into grids. Nothing is unpickled.

A nested container becomes the grid that its owner would have written as CSV: a row for each entry,
with a cell for each level of its key. An array with an axis for each field of the state stays as it
is. A container of several things, such as settings beside a table, yields each under its name.
"""

import ast
import csv
import io
import json
import math
import re
import shlex
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard._util.files import read_bytes, read_text
from holecard.readers.grid import MAX_CELLS, Grid, grid_of
from holecard.readers.labels import count_data, kind_in, letters_in

MAX_BYTES, MAX_NUMBERS, MAX_ARRAYS = 20_000_000, 2_500_000, 5_000
_MAX_LITERAL = 1_000_000  # Characters of a printed Python dict, whose parser needs much memory.
_LONGEST_AXIS = 40  # More entries than this are rows, and not the values of one part of a state.

_PICKLE = "__import__('pickle').load(open(p, 'rb'))"
_TORCH = "__import__('torch').load(p, 'cpu', weights_only=False)"
_NUMPY = "__import__('numpy').load(p, allow_pickle=True)"
_LOADERS = {
    **dict.fromkeys([".pkl", ".pickle", ".pck", ".p"], _PICKLE),
    **dict.fromkeys([".pt", ".pth"], _TORCH),
    ".joblib": "__import__('joblib').load(p)",
    ".dill": "__import__('dill').load(open(p, 'rb'))",
}
_TO_JSON = (
    "import json, sys; p, out = sys.argv[1:]; "
    "f = lambda x: {{str(k): f(v) for k, v in x.items()}} if hasattr(x, 'items') "
    "else f(x.tolist()) if hasattr(x, 'tolist') "
    "else [*map(f, x)] if isinstance(x, (list, tuple)) else x; "
    "text = json.dumps(f({})); open(out, 'x').write(text)"
)
_BINARY_STARTS = (npy.MAGIC_PREFIX, *(bytes([0x80, protocol]) for protocol in range(2, 6)))
_PRINTED_DICT = (  # The start of a file that holds a dict, or a list of dicts or lists.
    rb"\W{0,3}\s*(\w+ ?= ?)?(defaultdict\([^{]*)?"  # A byte order mark, `Q =` or a defaultdict.
    rb"(\{|\[\s*[\[{])"
)
_PRINTED_CALLS = (  # What must go from a printed dict for it to be a literal.
    r"^\w+ ?= ?|defaultdict(?=\()|(?<=defaultdict\()[^{]*"  # Q = defaultdict(<function>, {})
    r"|\b(np\.\w+|array)(?=\()|, dtype=\w+"  # array([0.5], dtype=float32)
    r"|\bnp\.(?=True|False)|(?<=True|alse)_"  # np.True_
)
_DAMAGE = (
    *(ValueError, TypeError, OverflowError, RuntimeError, EOFError, SyntaxError, MemoryError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)

DATA = (".json", ".jsonl", ".npy", ".npz", ".zip", *_LOADERS)
Q_NAME = re.compile(r"(?i)q([\W_]?(table|values?|sa))?|(action[\W_]?)?values")


class NotAStrategy(InputError):
    """The file or container holds no chart, Q table or policy at all."""


def about(source: str, problem: str) -> str:
    """Return an error message that names the file or table, `source`, that has a problem.

    A leading "it" is replaced: `it holds no chart` becomes `q.csv holds no chart`. Any other
    problem follows the name and a colon.
    """
    return source + (problem[2:] if problem.startswith("it ") else f": {problem}")


class NamedArray(NamedTuple):
    """A numeric array that may be a Q table or a policy, and its key in the dict or `.npz` file.

    The name is empty if the array was given alone.
    """

    name: str
    array: Array


Member = Grid | NamedArray  # One table of a source that may hold several.
_Record = tuple[tuple[Any, ...], dict[Any, Any]]  # The parts of a key, and the fields under it.


def is_pandas(given: object) -> bool:
    """Return whether `given` is a pandas DataFrame or Series, without importing pandas."""
    return hasattr(given, "to_csv") and hasattr(given, "iloc")


def to_builtin(value: Any) -> Any:
    """Convert an array, a tensor, a NumPy scalar or an Enum member to built-in types."""
    if isinstance(value, Enum):
        return value.name if letters_in(value.name) or kind_in(value.name) else value.value
    return value.tolist() if hasattr(value, "tolist") else value


def flattened(key: Any) -> list[Any]:
    """Flatten a nested key or observation: `((12, 5), False)` becomes `[12, 5, False]`."""
    key = to_builtin(key)
    if isinstance(key, tuple | list):
        return [part for inner in key for part in flattened(inner)]
    return [key]


def _is_flat(value: Any) -> bool:
    """Return whether a value has no nesting: a scalar, or a list or tuple of scalars.

    Such a value fits in one cell of a grid. A dict never counts as flat.
    """
    if isinstance(value, list | tuple):
        return not any(isinstance(item, list | tuple | Mapping | np.ndarray) for item in value)
    return not isinstance(value, Mapping)


def _is_state(key: Any) -> bool:
    """Return whether a dict's key looks like data, such as `(12, 5, False)`, `16` or `"A,7"`.

    The alternative is the name of a field or a setting, such as `"epsilon"`.
    """
    key = to_builtin(key)
    return not isinstance(key, str) or bool(count_data(key) or re.search(r"^\W*\d|\d\D+\d", key))


def _is_keyed(data: Mapping[Any, Any]) -> bool:
    """Return whether a dict is a table keyed by state, and not a collection of named things.

    It is if most keys look like states or fields of states, such as `(12, 5, False)` or `16`. The
    answer is always no if a key names hit or stand, since the dict is then keyed by action.
    """
    states = [key for key in data if _is_state(key) and key not in ("q", "Q")]
    names_actions = any(letters_in(str(to_builtin(key))) in ("H", "S") for key in data)
    return len(states) > len(data) / 2 and not names_actions


def _is_whole(key: tuple[Any, ...]) -> bool:
    """Return whether the keys that lead into a nested Q table already identify a complete state.

    They do if they hold at least three numbers or booleans, which are taken for a total, an upcard
    and a usable ace. In `q[12][5][False]`, any further level of keys may thus be the actions.
    """
    return len(re.findall(r"(?i)\b\d+|true|false", str(key))) > 2


def _fields(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """Flatten a dict that describes one row of a table into a value for each column name.

    The fields of nested dicts are merged in. A list of ten strings is taken for a chart's actions
    against the ten upcards, and is spread over ten columns.
    """
    fields: dict[Any, Any] = {}
    for name, value in record.items():
        if isinstance(value, list) and len(value) == 10 and isinstance(value[0], str):
            value = dict(zip((f"{name} {letter}" for letter in "abcdefghij"), value, strict=True))
        fields |= _fields(value) if isinstance(value, Mapping) else {to_builtin(name): value}
    return fields


def _records(data: Any, notes: list[list[str]], path: tuple[Any, ...] = ()) -> Iterator[_Record]:
    """Walk nested dicts and lists, and yield each row of the table as its key and its fields.

    For example, `{12: {5: [0.1, 0.2]}}` yields `((12, 5), {0: 0.1, 1: 0.2})`.

    Args:
        data: The container, or the piece of it that the recursion has reached.
        notes: Receives top-level entries that are settings and not states, as lines of text.
        path: The keys that lead to `data`.
    """
    data = to_builtin(data)
    if isinstance(data, str) and re.fullmatch(r"(?i)[hsdpryn]{10}|(\w{1,2} ){9}\w{1,2}", data):
        data = data.split() if " " in data else list(data)  # A row of a chart.
    if not isinstance(data, Mapping | list | tuple):
        yield path, {"entry": data}
    elif not isinstance(data, Mapping) and _is_flat(data):
        yield path, dict(enumerate(data))
    elif isinstance(data, Mapping) and (not _is_keyed(data) or (_is_whole(path) and len(data) < 6)):
        yield path, _fields(data)
    else:
        for key, inner in data.items() if isinstance(data, Mapping) else enumerate(data):
            if path or _is_state(key) or re.search(r"\d", str(key)):
                yield from _records(inner, notes, (*path, *flattened(key)))
            else:
                notes += _as_notes(key, inner)


def _as_notes(name: Any, value: Any) -> list[list[str]]:
    """Write a setting that was saved beside a table as `name: value` lines, each a one-cell row.

    A dict gives lines for its entries. The lines are later searched for a legend or an order of
    actions, such as `actions: ['hit', 'stand']`.
    """
    if isinstance(value, Mapping):
        return [
            line
            for key, inner in [*value.items()][:_LONGEST_AXIS]
            for line in _as_notes(key, inner if _is_flat(inner) or len(inner) < 9 else "")
        ]
    value = to_builtin(value)
    return [[f"{name}: {short_repr(value) if isinstance(value, list | tuple) else value}"]]


def _cell(value: Any) -> Any:
    value = to_builtin(value)
    return "" if value is None else flattened(value) if isinstance(value, list | tuple) else value


def grid_of_values(rows: list[Any], name: str, source: str) -> Grid:
    """Make a grid of text cells from rows of Python values. None becomes an empty cell.

    Args:
        rows: The values of each row.
        name: The table's name within its container, if it has one.
        source: How error messages refer to the table.
    """
    return grid_of([[*map(_cell, row)] for row in rows], name, source)._replace(line="row")


def _rows_of(records: Iterable[_Record], parts: Sequence[str] = ()) -> list[Any]:
    """Lay records out as a table: a header, then a row with each record's key and field values.

    Args:
        records: For each row, its key as a tuple and its values by column name.
        parts: Headings for the key's columns. They are left blank unless there is one for each.
    """
    records = [(key, fields) for key, fields in records if fields]
    names = [*dict.fromkeys(name for _, fields in records for name in fields)]
    if len(records) * len(names) > MAX_CELLS:
        raise _too_large()
    lengths = {len(key): key for key, _ in records}
    if len(lengths) > 1:
        examples = " and ".join(map(short_repr, [*lengths.values()][:2]))
        raise InputError(f"its keys must all have as many parts, unlike {examples}.")
    width = max(lengths, default=0)
    is_chart_row = len(names) >= 10 and names == [*range(len(names))]
    header = [] if is_chart_row else [*(parts if len(parts) == width else [""] * width), *names]
    return [header, *([*key, *map(row.get, names)] for key, row in records)]


def _rows_of_list(data: Any) -> list[Any] | Array:
    """Convert a list or an array that holds a user's strategy to table rows or a numeric array.

    Purely numeric data is returned as an array to be indexed by state, as in `q[total, upcard]`.
    Data with text or dicts is returned as a list of rows. So is a numeric matrix with over 40 rows
    and over 3 columns, since each of its rows probably lists a state and then its values.
    """
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        return [fields, *data.tolist()]
    with suppress(ValueError, TypeError):  # It may hold text, or rows of different lengths.
        array = np.asarray(data if isinstance(data, np.ndarray) else to_builtin(data), float)
        if not (array.ndim == 2 and len(array) > _LONGEST_AXIS and array.shape[1] > 3):
            return array
    items = to_builtin(data) if np.iterable(data) else []
    if all(isinstance(item, Mapping) for item in items):
        return _rows_of(((), _fields(item)) for item in items)
    return [row if isinstance(row, list | tuple) else [row] for row in items]


def _rows_of_columns(data: Mapping[Any, Any]) -> list[Any] | None:
    """Convert a dict of equally long columns, as pandas writes one, to a header and rows.

    The form with the keys `columns`, `index` and `data` is read too. Return None for any other
    dict.
    """
    if isinstance(data.get("columns"), list) and not _is_flat(data.get("data")):
        rows = zip(data.get("index") or repeat(""), data["data"], strict=False)
        return [["", *data["columns"]], *([at, *row] for at, row in rows)]
    if not 1 < len(data) < _LONGEST_AXIS:
        return None
    columns = [
        dict(enumerate(c)) if isinstance(c, list) else c for c in map(to_builtin, data.values())
    ]
    index = columns[0]
    is_table = (
        all(isinstance(column, Mapping) and column.keys() == index.keys() for column in columns)
        and len(index) > _LONGEST_AXIS
        and all(_is_flat(next(iter(column.values()))) for column in columns)
        # A Q table and a policy with the same states are two tables.
        and (str(next(iter(index))).isdecimal() or not any(map(Q_NAME.fullmatch, map(str, data))))
    )
    if not is_table:
        return None
    return [["", *data], *([at, *(column[at] for column in columns)] for at in index)]


def _rows_by_state(data: Mapping[Any, Any], notes: list[list[str]]) -> list[Any]:
    """Convert a dict that is keyed by state, or by row number, to a header and a row per entry.

    A state may be one key or be spread over nested dicts, and a key may be (state, action). `notes`
    receives entries that are settings and not states, as lines of text.
    """
    first, entry = next(iter(data.items()))
    are_records = all(isinstance(record, Mapping) for record in data.values())
    if len(data) > _LONGEST_AXIS and are_records and str(first).isdecimal():
        return _rows_of(((key,), _fields(record)) for key, record in data.items())
    headings = [*getattr(first, "_fields", ())]  # Those of a named tuple.
    if isinstance(first, tuple) and len(first) == 2 and isinstance(to_builtin(entry), int | float):
        state = flattened(first[0])
        if len(state) > 2 - isinstance(to_builtin(entry), float):  # Keys are (state, action).
            headings = [*[""] * len(state), "action"]
    return _rows_of(_records(data, notes), headings)


def members_of(data: Any, notes: list[list[str]], source: str, name: str = "") -> Iterator[Member]:
    """Yield each table in a Python container, as a grid of text cells or as a numeric array.

    A dict keyed by state gives one grid. A dict of named things, such as
    `{"q": ..., "visits": ...}`, gives a grid or an array for each table among them.

    Args:
        data: A dict, a list, an array, a tensor, a DataFrame or a Series.
        notes: Receives the settings beside the table, as lines of text.
        source: How error messages refer to `data`.
        name: The key of `data` in the dict that holds it, if one does.
    """
    rows: list[Any] | Array | None
    if is_pandas(data):
        frame = data.rename("entry") if data.ndim == 1 else data
        frame = frame.T if frame.shape[-1] > max(len(frame), 100) else frame
        rows = [*csv.reader(io.StringIO(frame.to_csv()))]
    elif not isinstance(data, Mapping):
        rows = _rows_of_list(data)
    elif any(kind_in(str(key)) == "hard" and not _is_flat(data[key]) for key in data):
        rows = None  # Hard totals, soft totals and pairs are read as the sheets of a workbook are.
    else:
        rows = _rows_of_columns(data) or (_rows_by_state(data, notes) if _is_keyed(data) else None)
    if isinstance(rows, np.ndarray):
        yield NamedArray(name, rows)
    elif rows is not None:
        yield grid_of_values(rows, name, source)
    else:
        for key, inner in data.items():
            notes += _as_notes(key, inner)
            is_list_of_hands = isinstance(inner, list) and kind_in(str(key))
            if not _is_flat(inner) or getattr(inner, "ndim", 0) > 1 or is_list_of_hands:
                yield from members_of(inner, notes, f"{source}, {key}"[:200], str(key))


def _pickle_refusal(path: Path, loader: str) -> InputError:
    names = shlex.join([path.as_posix(), path.with_suffix(".json").as_posix()])
    network = " Give a network to holecard.score in Python." if loader == _TORCH else ""
    return InputError(
        f"it is a pickle, which could run any code, so holecard does not open it.{network} "
        f'Whoever made it can turn a table into JSON with: python -c "{_TO_JSON.format(loader)}" '
        f"{names}"
    )


def _too_large() -> InputError:
    return InputError(
        f"it is past the limit of {MAX_NUMBERS:,} numbers, {MAX_ARRAYS:,} arrays and "
        f"{MAX_BYTES // 10**6} MB unpacked. Save the table alone, as a dict by state in JSON."
    )


def _load_array(content: bytes, path: Path) -> Array:
    """Parse the bytes of a `.npy` file, refusing an array that is pickled or too large.

    The header is checked first, because NumPy allocates whatever size the header claims. `path` is
    used only in an error message.
    """
    stream = io.BytesIO(content)
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise _pickle_refusal(path, _NUMPY)
    numbers = math.prod(max(size, 1) for size in shape)
    if numbers > MAX_NUMBERS or numbers * dtype.itemsize > MAX_BYTES:
        raise _too_large()
    return npy.read_array(io.BytesIO(content), allow_pickle=False)


def _load_archive(content: bytes, path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if any(member.filename.endswith("/data.pkl") for member in members):
            raise _pickle_refusal(path, _TORCH)
        if not all(member.filename.endswith(".npy") for member in members):
            raise InputError(
                "it is an archive. Unpack it or, if it is a saved model, load that in Python "
                "and give it to holecard.score."
            )
        if len(members) > MAX_ARRAYS or sum(member.file_size for member in members) > MAX_BYTES:
            raise _too_large()
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
            raise ValueError("it is compressed in a way that np.savez does not use")
        arrays = {}
        for member in members:
            with archive.open(member) as packed:  # A stated size may be false, so read no more.
                array = _load_array(packed.read(member.file_size), path)
            arrays[member.filename.removesuffix(".npy")] = array
    if sum(array.size for array in arrays.values()) > MAX_NUMBERS:
        raise _too_large()
    return arrays


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data and data[key] != value:
            raise InputError(f"the key {short_repr(key)} has two different entries. Keep one.")
        data[key] = value
    return data


def _load_text(text: str) -> Any:
    """Parse JSON, JSON Lines, or a dict as Python prints it."""
    if sum(map(text.count, ",[{")) > MAX_NUMBERS:
        raise _too_large()
    if re.match(r"\{.*\}\s*\n\{", text[:2000]):
        return [json.loads(line) for line in text.splitlines() if line.strip()]
    try:
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        try:
            return ast.literal_eval(re.sub(_PRINTED_CALLS, "", text[:_MAX_LITERAL].strip()))
        except _DAMAGE:
            raise error from None


def is_data_file(path: Path) -> bool:
    """Return whether a file holds serialised data, and not a spreadsheet or delimited text.

    JSON, NumPy files, pickles and printed Python dicts are recognised by their suffix or their
    first bytes.
    """
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    is_data = start.startswith(_BINARY_STARTS) or re.match(_PRINTED_DICT, start)
    return path.suffix.lower() in DATA or bool(is_data)


def read_data(path: Path, convert: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """Load a JSON or NumPy file within the size limits, and return `list(convert(data))`.

    Args:
        path: The file.
        convert: Turns the loaded dict, list or array into the items to return. Errors that it
            raises on malformed data, such as `TypeError`, are reported as damage to the file.

    Raises:
        InputError: If the file is a pickle, damaged or too large.
    """
    content, suffix = read_bytes(path, MAX_BYTES), path.suffix.lower()
    try:
        if content.startswith(npy.MAGIC_PREFIX):
            data: Any = _load_array(content, path)
        elif content.startswith(b"PK"):
            data = _load_archive(content, path)
        elif suffix in _LOADERS or content.startswith(_BINARY_STARTS):
            raise _pickle_refusal(path, _LOADERS.get(suffix, _PICKLE))
        elif suffix in (".npy", ".npz", ".zip"):
            raise ValueError("it is not in NumPy's format")
        else:
            data = _load_text(read_text(path, MAX_BYTES))
        return [*convert(data)]
    except InputError:
        raise
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} cannot be read ({cause}). Save it again.") from None
