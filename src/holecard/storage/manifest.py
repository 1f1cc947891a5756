"""A folder's `run.json`: what the folder holds, and what made it. docs/runs.md describes it."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeAlias

from holecard._util.errors import InputError
from holecard._util.files import as_json
from holecard._util.reading import read_bytes
from holecard.game.rules import Rules

Manifest: TypeAlias = dict[str, Any]

FORMAT = 2
MANIFEST = "run.json"

# What each kind of folder holds beside its report. Format 2 lists its files, and format 1 did not.
FILES = {
    "train": ("strategy.npz", "chart.csv", "q.csv"),
    "count": ("strategy.npz", "chart.csv", "table.csv", "ramp.csv", "indices.csv"),
    "rank": ("results.csv",),
    "compare": ("results.csv", "curves.csv", "regret.png"),
    "score": ("results.csv", "mistakes.csv"),
    "grade": ("results.csv",),
    "reproduce": ("results.csv", "q.csv", "chart.csv", "basic_chart.csv"),
    "indices": ("indices.csv", "chart.csv", "card.html"),
}


def damaged(folder: Path, what: object) -> InputError:
    return InputError(f"The run in {folder} is damaged ({what}). Restore it, or run it again.")


def checksum(content: str | bytes) -> str:
    """Blind to line endings, which Git changes on Windows."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _with_every_rule(found: dict[str, Any]) -> dict[str, Any]:
    """A rule that came after the folder was written has its default, which is the game it knew."""
    if isinstance(found.get("rules"), dict):
        found["rules"] = Rules().as_json() | found["rules"]
    return found


def parse_manifest(folder: Path) -> Manifest:
    """The manifest alone, whatever has become of the other files."""
    content = read_bytes(folder / MANIFEST, 50_000_000)
    unlike_ours = damaged(folder, f"{MANIFEST} is not as holecard wrote it")
    try:
        manifest = json.loads(content, object_hook=_with_every_rule)
        as_json(manifest)  # Refuses NaN and infinity, which we never write.
        version = manifest["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise unlike_ours from None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{folder} has format version {version}, and this holecard reads up to {FORMAT}. "
            "Install a newer holecard."
        )
    if version == 1:
        manifest |= {"made_by": {"holecard": "0.1.0", "source": None}, "files": {}}
    types = {"kind": str, "request": dict | list, "made_by": dict, "files": dict}
    typed = all(isinstance(manifest.get(key), kind) for key, kind in types.items())
    if version not in (1, FORMAT) or not typed:
        raise unlike_ours
    if any(Path(name).name != name for name in manifest["files"]):
        raise unlike_ours
    return dict(manifest)


def kind_of(folder: Path) -> str | None:
    """What made the folder, if it is one of ours."""
    return parse_manifest(folder)["kind"] if (folder / MANIFEST).is_file() else None


def changed_files(folder: Path, manifest: Manifest) -> list[str]:
    """The run's files that now hold something else."""
    return [
        name
        for name, written in manifest["files"].items()
        if (folder / name).is_file() and checksum((folder / name).read_bytes()) != written
    ]


def own_files(folder: Path, manifest: Manifest) -> set[str]:
    """The files that the run wrote and nobody has changed."""
    names = set(manifest["files"]) - set(changed_files(folder, manifest))
    if manifest["format"] == 1:
        names = {"report.html", *FILES.get(manifest["kind"], ())}
        if not manifest.get("indices"):
            names.discard("indices.csv")
    return {name for name in (*names, MANIFEST) if (folder / name).is_file()}


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a folder whose files all belong to it."""
    manifest = parse_manifest(folder)
    if changed := changed_files(folder, manifest):
        raise InputError(
            f"The run in {folder} is damaged: {changed[0]} was edited, or comes from another run. "
            "Restore that file, or move it out of the folder."
        )
    return manifest
