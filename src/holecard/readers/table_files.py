"""Files that hold a Q table or a policy. Nothing is ever unpickled."""

import io
import json
import math
import re
import shlex
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.lib import format as npy

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.files import read_bytes
from holecard.readers.table_cells import SavedTable
from holecard.readers.table_data import table_in

MAX_BYTES, MAX_NUMBERS, MAX_ARRAYS = 20_000_000, 2_500_000, 5_000

_PICKLE = "__import__('pickle').load(open(p, 'rb'))"
_TORCH = "__import__('torch').load(p, 'cpu', weights_only=False)"
_LOADERS = {
    **dict.fromkeys([".pkl", ".pickle", ".pck", ".p"], _PICKLE),
    **dict.fromkeys([".pt", ".pth"], _TORCH),
    ".joblib": "__import__('joblib').load(p)",
    ".dill": "__import__('dill').load(open(p, 'rb'))",
}
_NUMPY = "__import__('numpy').load(p, allow_pickle=True)"
_TO_JSON = (
    "import json, sys; p, out = sys.argv[1:]; "
    "f = lambda x: {{str(k): f(v) for k, v in x.items()}} if hasattr(x, 'items') "
    "else f(x.tolist()) if hasattr(x, 'tolist') "
    "else [*map(f, x)] if isinstance(x, (list, tuple)) else x; "
    "text = json.dumps(f({})); open(out, 'x').write(text)"
)
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_DAMAGE = (
    *(ValueError, TypeError, OverflowError, RuntimeError, EOFError, SyntaxError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)

DATA = (".json", ".npy", ".npz", ".zip", *_LOADERS)


def _pickled(path: Path, loader: str) -> InputError:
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


def _array(content: bytes, path: Path) -> Array:
    """The header is checked first, since NumPy makes room for whatever it claims."""
    stream = io.BytesIO(content)
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, kind = read_header(stream)
    if kind.hasobject:
        raise _pickled(path, _NUMPY)
    numbers = math.prod(max(size, 1) for size in shape)
    if numbers > MAX_NUMBERS or numbers * kind.itemsize > MAX_BYTES:
        raise _too_large()
    return npy.read_array(io.BytesIO(content), allow_pickle=False)


def _arrays(content: bytes, path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if any(member.filename.endswith("/data.pkl") for member in members):
            raise _pickled(path, _TORCH)
        if not all(member.filename.endswith(".npy") for member in members):
            raise InputError(
                "it is an archive. Unpack it or, if it is a saved model, load that in Python "
                "and give it to holecard.score."
            )
        if len(members) > MAX_ARRAYS or sum(member.file_size for member in members) > MAX_BYTES:
            raise _too_large()
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
            raise ValueError("NumPy does not pack arrays in this way")
        arrays = {}
        for member in members:
            with archive.open(member) as packed:  # A size may lie, so no more than it is read.
                array = _array(packed.read(member.file_size), path)
            arrays[member.filename.removesuffix(".npy")] = array
    if sum(array.size for array in arrays.values()) > MAX_NUMBERS:
        raise _too_large()
    return arrays


def _data(content: bytes, path: Path) -> object:
    suffix = path.suffix.lower()
    if content.startswith(npy.MAGIC_PREFIX):
        return _array(content, path)
    if content.startswith(b"PK"):
        return _arrays(content, path)
    if suffix in _LOADERS or content.startswith(_PICKLE_STARTS):
        raise _pickled(path, _LOADERS.get(suffix, _PICKLE))
    if suffix != ".json":
        raise ValueError("NumPy did not write it")
    if re.match(rb"\{.*\}\s*\n\{", content[:2000]):  # A record on each line.
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    return json.loads(content)


@contextmanager
def reading(source: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{source} cannot be read ({cause}). Save it again.") from None


def is_data(path: Path) -> bool:
    """Whether it is a program's file, and not a sheet."""
    if path.suffix.lower() in DATA:
        return True
    with path.open("rb") as file:
        return file.read(8).startswith((*_PICKLE_STARTS, npy.MAGIC_PREFIX))


def read_data(path: Path) -> SavedTable:
    content = read_bytes(path, MAX_BYTES)
    with reading(path):
        table = table_in(_data(content, path))
    if not table:
        raise InputError(
            f"{path} holds no Q table or policy. It needs states with a value for each action, "
            'as in {"(12, 5, False)": [-0.2, 0.1]}, or with one action.'
        )
    return table
