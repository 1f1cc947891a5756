"""Reading a saved folder: its manifest `run.json`, its checksums and its `strategy.npz`.

Every manifest has the keys of `Header`. The rest depends on the folder's kind, and each result
declares a `Stored` schema for it. Manifests of format 1 are migrated as they are read.
"""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.files import Content, as_bytes, as_json, read_bytes
from holecard.exact.solution import solution_of
from holecard.game.hands import CARDS
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK
from holecard.strategy.strategy import Strategy

Manifest: TypeAlias = dict[str, Any]
Files: TypeAlias = dict[str, str | bytes]  # Content, by file name.

FORMAT = 2
MANIFEST, ARRAYS, PAGE = "run.json", "strategy.npz", "report.html"
MAX_MANIFEST_BYTES, MAX_ARRAY_BYTES = 50_000_000, 100_000_000

# The files of each kind of folder, besides its page. Format 1 did not list them in the manifest.
FILES = {
    "train": (ARRAYS, "chart.csv", "q.csv"),
    "count": (ARRAYS, "chart.csv", "table.csv", "ramp.csv", "indices.csv"),
    "rank": ("results.csv",),
    "compare": ("results.csv", "curves.csv", "regret.png"),
    "score": ("results.csv", "mistakes.csv"),
    "grade": ("results.csv",),
    "reproduce": ("results.csv", "q.csv", "chart.csv", "basic_chart.csv"),
    "indices": ("indices.csv", "chart.csv", "card.html"),
}


class Stored(BaseModel):
    """Base class of the schemas for stored data. Keys that a schema does not name are ignored."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


class Header(Stored):
    """The keys that every saved folder's manifest, `run.json`, has.

    Attributes:
        format: The version of the folder's layout.
        kind: The command that wrote the folder.
        request: All the arguments that decide the result.
        made_by: The versions of holecard, its libraries and any learners that made the result.
        files: A checksum for each of the other files, by name.
    """

    format: Literal[1, 2]
    kind: str
    request: dict[str, Any] | list[Any]
    made_by: dict[str, Any]
    files: dict[Annotated[str, Field(pattern=r"^[^/\\.][^/\\]*$")], str]


Schema = TypeVar("Schema", bound=BaseModel)


def load_stored(folder: Path, schema: type[Schema]) -> Schema:
    """Read a saved folder's manifest, `run.json`, into an instance of the Pydantic model `schema`.

    The checksums of the folder's other files are verified first.
    """
    manifest = read_manifest(folder)
    with reporting_damage(folder):
        return schema.model_validate(manifest)


def read_manifest(folder: Path) -> Manifest:
    """Return a saved folder's `run.json` as a dict, after verifying its other files' checksums."""
    manifest = parse_manifest(folder)
    if changed := changed_files(folder, manifest):
        raise InputError(
            f"The run in {folder} is damaged: {changed[0]} was edited, or comes from another run. "
            "Restore that file, or move it out of the folder."
        )
    return manifest


def parse_manifest(folder: Path) -> Manifest:
    """Return a saved folder's manifest, `run.json`, as a dict, without checking the other files.

    A manifest that an older holecard wrote is upgraded to the current format.
    """
    content = read_bytes(folder / MANIFEST, MAX_MANIFEST_BYTES)
    try:
        manifest = json.loads(content, object_hook=_with_every_rule)
        as_json(manifest)  # Refuses NaN and infinity, which holecard never writes.
        version = manifest["format"]
        if version == 1:
            manifest |= {"made_by": {"holecard": "0.1.0", "source": None}, "files": {}}
        if version <= FORMAT:
            Header.model_validate(manifest)
            return manifest
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged(folder, f"{MANIFEST} is not as holecard wrote it") from None
    raise InputError(
        f"{folder} has format version {version}, and this holecard reads up to {FORMAT}. "
        "Install a newer holecard."
    )


def _with_every_rule(found: dict[str, Any]) -> dict[str, Any]:
    """Fill in the default for each rule that is missing from a saved `"rules"` dict.

    A folder saved by an older holecard lacks the rules that were added since. This is the
    `object_hook` for parsing `run.json`, so `found` is any JSON object in that file.
    """
    if isinstance(found.get("rules"), dict):
        found["rules"] = Rules().as_json() | found["rules"]
    return found


def kind_of(folder: Path) -> str | None:
    """Return the command that saved a folder, such as "train", or None if it has no `run.json`."""
    return parse_manifest(folder)["kind"] if (folder / MANIFEST).is_file() else None


def checksum(content: Content) -> str:
    """Return a SHA-256 digest that ignores line endings, which Git changes on Windows."""
    return hashlib.sha256(as_bytes(content).replace(b"\r\n", b"\n")).hexdigest()


def changed_files(folder: Path, manifest: Manifest) -> list[str]:
    """Return the names of a saved folder's files that differ from their checksums in `manifest`.

    A file that has been deleted is not reported.
    """
    return [
        name
        for name, written in manifest["files"].items()
        if (folder / name).is_file() and checksum(folder / name) != written
    ]


def own_files(folder: Path, manifest: Manifest) -> set[str]:
    """Return the names of the files in a saved result's folder that are as holecard wrote them.

    Files that the user added or edited are left out. They are told apart by the checksums in
    `manifest`, the folder's `run.json`. Format 1 has none, so its standard file names are used.
    """
    names = set(manifest["files"]) - set(changed_files(folder, manifest))
    if manifest["format"] == 1:
        names = {PAGE, *FILES.get(manifest["kind"], ())}
        if not manifest.get("indices"):
            names.discard("indices.csv")
    return {name for name in (*names, MANIFEST) if (folder / name).is_file()}


def damaged(folder: Path, cause: object) -> InputError:
    """Return the error for a folder whose files cannot be used."""
    return InputError(f"The run in {folder} is damaged ({cause}). Restore it, or run it again.")


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Turn any error in decoding a folder's files into an `InputError` that calls it damaged."""
    try:
        yield
    except KeyError as error:
        raise damaged(folder, f"{error} is missing") from None
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"])) or "a value"
        raise damaged(folder, f"{key} in {MANIFEST} is missing or not valid") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError):
        raise damaged(folder, f"{ARRAYS} cannot be unpacked") from None
    except (ValueError, TypeError, IndexError) as error:
        raise damaged(folder, str(error).split(". ")[0].rstrip(".")) from None


def as_npz(strategy: Strategy, **more: Array) -> bytes:
    """Pack a strategy into the bytes of a `strategy.npz` file.

    The file holds the action probabilities, arrays that say which hand each of their rows is for,
    and any further arrays in `more`, by name.
    """
    packed = io.BytesIO()
    situations = _situations(len(strategy.probabilities))
    arrays: dict[str, Any] = {"probabilities": strategy.probabilities, **situations, **more}
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


def read_arrays(folder: Path) -> dict[str, Array]:
    """Load the arrays in a saved folder's `strategy.npz`, by name, checking that they are sound.

    A corrupt file raises low-level errors such as `ValueError`. Call this inside `with
    reporting_damage(folder)`, which turns them into a message for the user.
    """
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
    if manifest["format"] == 1 and not _match_format_1(arrays, manifest):
        raise ValueError(f"{ARRAYS} comes from another run")
    return arrays


def checked_array(
    arrays: dict[str, Array], name: str, shape: tuple[int, ...], finite: bool = True
) -> Array:
    """Return `arrays[name]` as floats, or raise `ValueError` if it does not have this `shape`.

    Arrays from a file must be checked, because compiled code does not check its indices. If
    `finite` is true, NaN and infinity are refused too.
    """
    array = np.ascontiguousarray(arrays[name], float)
    if array.shape != shape or (finite and not np.isfinite(array).all()):
        raise ValueError(f"`{name}` in {ARRAYS} is not valid")
    return array


def _situations(count: int) -> dict[str, Array]:
    """Return arrays that say which hand each row of a saved strategy's probabilities is for.

    For each of the strategy's `count` rows, they give the hand's cards, whether it came from a
    split, and its legal actions.
    """
    listed = {"cards": CARDS[HAND], "from_split": FROM_SPLIT.astype(bool), "legal": MASK}
    return {name: rows[:count] for name, rows in listed.items()}


def _match_format_1(arrays: dict[str, Array], manifest: Manifest) -> bool:
    """Return whether an old saved folder's `strategy.npz` and `run.json` come from the same run.

    Folders in format 1, from holecard 0.1.0, have no checksums to show that. So the expected value
    is recomputed from `arrays`, the contents of `strategy.npz`, and compared with the one in
    `manifest`, the contents of `run.json`.
    """
    if manifest["kind"] == "count":
        rounds, winnings, _ = arrays["sums"].sum(axis=0)
        return math.isclose(winnings, rounds * manifest["flat_ev"], abs_tol=1e-6)
    solution = solution_of(Rules(**manifest["request"]["rules"]))
    ev = solution.ev(Strategy(arrays["probabilities"]))
    return math.isclose(ev, manifest["ev"], abs_tol=1e-9)
