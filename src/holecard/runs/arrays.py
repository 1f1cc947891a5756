"""A run's `strategy.npz`. docs/runs.md describes it."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from holecard.game.hands import CARDS
from holecard.game.situations import FROM_SPLIT, HAND, MASK
from holecard.runs.folder import damaged
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array
from holecard.support.reading import read_bytes

Files = dict[str, str | bytes]


ARRAYS, MAX_ARRAY_BYTES = "strategy.npz", 100_000_000


_SITUATIONS = {"cards": CARDS[HAND], "from_split": FROM_SPLIT.astype(bool), "legal": MASK}


def as_npz(strategy: Strategy, **more: Array) -> bytes:
    packed = io.BytesIO()
    arrays: dict[str, Any] = {"probabilities": strategy.probabilities, **_SITUATIONS, **more}
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


def read_arrays(folder: Path) -> dict[str, Array]:
    packed = io.BytesIO(read_bytes(folder / ARRAYS, MAX_ARRAY_BYTES))
    with zipfile.ZipFile(packed) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
            raise ValueError(f"{ARRAYS} unpacks to more than 100 MB")
    packed.seek(0)
    with np.load(packed, allow_pickle=False) as stored:
        arrays = dict(stored)
    if not all(np.array_equal(arrays[name], rows) for name, rows in _SITUATIONS.items()):
        raise ValueError(f"{ARRAYS} lists other hands")
    return arrays


def shaped(
    arrays: dict[str, Array], name: str, shape: tuple[int, ...], finite: bool = True
) -> Array:
    array = np.ascontiguousarray(arrays[name], float)
    if array.shape != shape or (finite and not np.isfinite(array).all()):
        raise ValueError(f"`{name}` in {ARRAYS} is not valid")
    return array


@contextmanager
def unpacking(folder: Path) -> Iterator[None]:
    """Whatever goes wrong in reading a folder's files means that they are damaged."""
    try:
        yield
    except KeyError as error:
        raise damaged(folder, f"{error} is missing") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
        MemoryError,
    ):
        raise damaged(folder, f"{ARRAYS} cannot be unpacked") from None
    except (ValueError, TypeError) as error:
        raise damaged(folder, str(error).split(". ")[0].rstrip(".")) from None
