"""A folder of results. Its `run.json` says what it holds and what request made it."""

import json
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from holecard.support.errors import InputError
from holecard.support.files import as_json, cannot_write, check_writable, write_all
from holecard.support.reading import read_bytes
from holecard.support.version import __version__, source_digest

FORMAT = 1
MANIFEST, TRIALS = "run.json", "trials"
# All that a folder can hold. Files of other names are never touched.
_OURS = (
    *(MANIFEST, "report.html", "strategy.npz", "chart.csv", "q.csv", "indices.csv", "ramp.csv"),
    *("table.csv", "results.csv", "curves.csv", "mistakes.csv", "basic_chart.csv", "regret.png"),
)


def damaged(folder: Path, what: object) -> InputError:
    return InputError(f"The run in {folder} is damaged ({what}). Restore it, or run it again.")


def read_manifest(folder: Path) -> dict[str, Any]:
    content = read_bytes(folder / MANIFEST, 50_000_000)
    try:
        manifest = json.loads(content)
        as_json(manifest)  # Refuses NaN and infinity, which we never write.
        version, _, _ = manifest["format"], manifest["kind"], manifest["request"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged(folder, f"{MANIFEST} is not as holecard wrote it") from None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{folder} has format version {version}, and this holecard reads up to {FORMAT}. "
            "Install a newer holecard."
        )
    if version != FORMAT:
        raise damaged(folder, f"{MANIFEST} has no valid format version")
    return dict(manifest)


def new_path(kind: str) -> Path:
    return Path("runs", f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


class Folder:
    """Made before the work starts, so that a place that will not do is refused at once."""

    def __init__(self, path: Path, kind: str, request: object, force: bool = False) -> None:
        self.path, self.force = path, force
        self.label = {"kind": kind, "request": json.loads(as_json(request))}
        self.made_by = {"holecard": __version__, "source": source_digest()}
        check_writable(path)
        self._held()

    @property
    def held(self) -> dict[str, Any] | None:
        """The manifest of the same request made by the same holecard, if the folder holds one."""
        manifest = self._held()
        known = None not in self.made_by.values()
        return manifest if manifest and known and manifest.get("made_by") == self.made_by else None

    def _held(self) -> dict[str, Any] | None:
        """The manifest of the same run, if that is here already. Another run is refused."""
        if not any((self.path / name).exists() for name in (*_OURS, TRIALS)):
            return None
        try:
            manifest = read_manifest(self.path)
            if self.label.items() <= manifest.items():
                return manifest
            reason = f"holds a different {'comparison' if manifest['kind'] == 'compare' else 'run'}"
        except InputError:
            reason = "holds files that this would replace, and no run that holecard can read"
        if self.force:
            return None
        raise InputError(
            f"{self.path} {reason}. Choose another --out, or add --force to replace it."
        )

    def open(self) -> Path:
        """Label the folder as this run's, for work that saves as it goes."""
        return self.path if self._held() else self.write({}, {})

    def write(self, results: Mapping[str, Any], files: Mapping[str, str | bytes]) -> Path:
        held = self._held()
        if held and results.get("interrupted") and not held.get("interrupted"):
            # The finished run stays, and this part of it gets a folder of its own.
            self.path, held = self.path.parent / new_path(self.label["kind"]).name, None
        path = self.path
        replacing = self.force and not held and (path / MANIFEST).exists()
        try:
            path.mkdir(parents=True, exist_ok=True)
            manifest = as_json({"format": FORMAT, "made_by": self.made_by, **self.label, **results})
            for trial in () if held else (path / TRIALS).glob("*-*.json"):
                trial.unlink()
            write_all({path / name: text for name, text in {**files, MANIFEST: manifest}.items()})
            for stale in set(_OURS) - {*files, MANIFEST} if replacing else ():
                (path / stale).unlink(missing_ok=True)
        except OSError as error:
            raise cannot_write(path, error) from None
        return path
