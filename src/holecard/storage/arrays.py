"""A run's `strategy.npz`. docs/runs.md describes it."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.reading import read_bytes
from holecard.exact.solution import solution_of
from holecard.game.hands import CARDS
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK
from holecard.storage.manifest import Manifest, damaged, parse_manifest
from holecard.strategy.strategy import Strategy

Files = dict[str, str | bytes]

ARRAYS, MAX_ARRAY_BYTES = "strategy.npz", 100_000_000


def _situations(count: int) -> dict[str, Array]:
    listed = {"cards": CARDS[HAND], "from_split": FROM_SPLIT.astype(bool), "legal": MASK}
    return {name: rows[:count] for name, rows in listed.items()}


def as_npz(strategy: Strategy, **more: Array) -> bytes:
    packed = io.BytesIO()
    situations = _situations(len(strategy.probabilities))
    arrays: dict[str, Any] = {"probabilities": strategy.probabilities, **situations, **more}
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
    situations = _situations(len(arrays["cards"]))
    if not all(np.array_equal(arrays[name], rows) for name, rows in situations.items()):
        raise ValueError(f"{ARRAYS} lists other hands")
    manifest = parse_manifest(folder)
    if manifest["format"] == 1 and not _give_the_figures(arrays, manifest):
        raise ValueError(f"{ARRAYS} comes from another run")
    return arrays


def _give_the_figures(arrays: dict[str, Array], manifest: Manifest) -> bool:
    """Format 1 has no checksums, but its arrays must lead to the figure that it records."""
    if manifest["kind"] == "count":
        rounds, winnings, _ = arrays["sums"].sum(axis=0)
        return math.isclose(winnings, rounds * manifest["flat_ev"], abs_tol=1e-6)
    solution = solution_of(Rules(**manifest["request"]["rules"]))
    ev = solution.ev(Strategy(arrays["probabilities"]))
    return math.isclose(ev, manifest["ev"], abs_tol=1e-9)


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
    except (ValueError, TypeError, IndexError) as error:
        raise damaged(folder, str(error).split(". ")[0].rstrip(".")) from None
