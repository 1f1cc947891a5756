"""A folder of results, and what may replace what in it."""

import json
import secrets
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from holecard._util.errors import InputError
from holecard._util.files import as_json, cannot_write, check_writable, locked, write_all
from holecard.storage.manifest import (
    FILES,
    FORMAT,
    MANIFEST,
    Manifest,
    changed_files,
    checksum,
    own_files,
    parse_manifest,
)
from holecard.storage.provenance import MadeBy, is_known, made_by

EARLIER = "earlier"  # Where files go that must make way, but are not ours to delete.


def new_path(kind: str) -> Path:
    return Path("runs", f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def _length(manifest: Manifest) -> float:
    """How far a run got: its `length` if it gives one, or else its rounds."""
    length = manifest.get("length", manifest.get("rounds"))
    return length if isinstance(length, int | float) else 0


class Folder:
    """Made before the work starts, so that a place that will not do is refused at once.

    `origin` is the code that does the work, by default this holecard alone. Requests that
    differ only in the key `growing` are the same work, taken more or less far.
    """

    def __init__(
        self,
        path: str | Path,
        kind: str,
        request: object,
        force: bool = False,
        origin: MadeBy | None = None,
        growing: str | None = None,
    ) -> None:
        self.path, self.kind, self.force, self.growing = Path(path), kind, force, growing
        self.request = json.loads(as_json(request))
        self.made_by = origin or made_by()
        check_writable(self.path)
        self.occupant()

    @property
    def held(self) -> Manifest | None:
        """The manifest of the same request made by the same code, if the folder holds one whole."""
        there = self.occupant()
        if not there or not self.asks_the_same(there) or not self._same_code(there):
            return None
        complete = all((self.path / name).is_file() for name in there["files"])
        return there if complete and not changed_files(self.path, there) else None

    def occupant(self) -> Manifest | None:
        """The manifest of the run that is here. Without `force`, any other run is refused."""
        try:
            there = parse_manifest(self.path)
        except InputError:
            names = MANIFEST, "report.html", *(name for kind in FILES.values() for name in kind)
            if any((self.path / name).exists() for name in names):
                self._refuse("files that this would replace, and no run that holecard can read")
            return None
        if not self.asks_the_same(there):
            self._refuse(f"a different {'comparison' if there['kind'] == 'compare' else 'run'}")
        return there

    def asks_the_same(self, there: Manifest) -> bool:
        request = there["request"]
        if self.growing and isinstance(request, dict):
            request = request | {self.growing: self.request[self.growing]}
        return (there["kind"], request) == (self.kind, self.request)

    def write(self, results: Mapping[str, Any], files: Mapping[str, str | bytes]) -> Path:
        """Where it was written: here or, if this folder holds more work, in a new one beside it."""
        manifest = {
            "format": FORMAT,
            "kind": self.kind,
            "request": self.request,
            "made_by": self.made_by,
            "files": {name: checksum(content) for name, content in files.items()},
            **results,
        }
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with locked(self.path):
                there = self.occupant()
                if not (there and self._outweighs(there, manifest)):
                    self._replace(there, {**files, MANIFEST: as_json(manifest)})
                    return self.path
        except OSError as error:
            raise cannot_write(self.path, error) from None
        self.path = self.beside()
        return self.write(results, files)

    def beside(self) -> Path:
        return self.path.parent / new_path(self.kind).name

    def _refuse(self, contents: str) -> None:
        if not self.force:
            raise InputError(
                f"{self.path} holds {contents}. Choose another --out, or add --force to replace it."
            )

    def _same_code(self, there: Manifest) -> bool:
        return is_known(self.made_by) and there["made_by"] == self.made_by

    def _outweighs(self, there: Manifest, new: Manifest) -> bool:
        """Whether the run that is here has to stay."""
        longer = there["kind"] != self.kind or _length(there) > _length(new)
        if new.get("interrupted"):
            return longer or not there.get("interrupted")
        return bool(self.growing) and longer and not self.force

    def _replace(self, there: Manifest | None, files: Mapping[str, str | bytes]) -> None:
        old = own_files(self.path, there) if there else set()
        to_keep = {name for name in files.keys() - old if (self.path / name).is_file()}
        if there and not (self.force or self._same_code(there)):
            to_keep |= old  # Figures from other code cannot be had again.
        earlier = self.path / EARLIER / new_path(self.kind).name
        for name in to_keep:
            earlier.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, earlier)
        stale = {self.path / name: None for name in old - files.keys()}
        write_all(stale | {self.path / name: content for name, content in files.items()})
