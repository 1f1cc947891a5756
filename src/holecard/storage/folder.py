"""Writing a folder of results without losing anything.

`Folder` decides what may be replaced, and `run_and_save` makes sure that a result is saved
somewhere, even after Ctrl-C or when its folder cannot be written.
"""

import json
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from holecard._util.errors import InputError, Interrupted, Unsaved
from holecard._util.files import (
    Content,
    as_json,
    cannot_write,
    check_writable,
    existing_paths,
    write_all,
)
from holecard._util.process import stoppable
from holecard.storage.manifest import (
    FILES,
    FORMAT,
    MANIFEST,
    PAGE,
    Manifest,
    changed_files,
    checksum,
    own_files,
    parse_manifest,
)
from holecard.storage.provenance import MadeBy, is_known, made_by

Result = TypeVar("Result")

EARLIER = "earlier"  # The subfolder for copies of files that are replaced but must not be lost.
LOCK_SECONDS = 30  # Far longer than saving takes.
_RESERVED_NAMES = {MANIFEST, PAGE, *(name for names in FILES.values() for name in names)}


def new_path(kind: str) -> Path:
    """Return an unused path under `runs/` for a result of this kind."""
    return Path("runs", f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


class Folder:
    """The place where a result will be saved.

    Create it before the work starts, so that an unsuitable place is refused at once.

    Args:
        path: The folder, which need not exist.
        kind: The command that writes it, such as "train".
        request: All the arguments that decide the result, as JSON data.
        force: Whether to replace a result of a different request.
        origin: The code that does the work. Default: this holecard, with no user's learner.
        growing: A key of the request, such as "seeds", that only says how far the work goes.
            Requests that differ in this key alone count as the same.
        inputs: The command's arguments that may name files or folders. These are never lost.

    Raises:
        InputError: The folder cannot be written, or holds something that may not be replaced.
    """

    def __init__(
        self,
        path: str | Path,
        kind: str,
        request: object,
        force: bool = False,
        origin: MadeBy | None = None,
        growing: str | None = None,
        inputs: Iterable[object] = (),
    ) -> None:
        self.path, self.kind, self.force, self.growing = Path(path), kind, force, growing
        self.request = json.loads(as_json(request))
        self.made_by = origin or made_by()
        self.inputs = [path.resolve() for path in existing_paths(inputs)]
        check_writable(self.path)
        self.existing_manifest()

    @property
    def reusable(self) -> Manifest | None:
        """The manifest here, if it is of the same request, made by the same code, and intact."""
        old = self.existing_manifest()
        if not old or not self.is_same_request(old) or not self._is_same_code(old):
            return None
        complete = all((self.path / name).is_file() for name in old["files"])
        return old if complete and not changed_files(self.path, old) else None

    def existing_manifest(self) -> Manifest | None:
        """Return the manifest that is here now, or raise if this folder may not be written."""
        old = None
        with suppress(InputError):
            old = parse_manifest(self.path)
        if self._holds_input() and not (old and old["kind"] == self.kind):
            raise InputError(f"{self.path} holds this command's input. Choose another --out.")
        if not old and any((self.path / name).exists() for name in _RESERVED_NAMES):
            self._require_force("files that this would replace, and no run that holecard can read")
        if old and not self.is_same_request(old):
            self._require_force(
                f"a different {'comparison' if old['kind'] == 'compare' else 'run'}"
            )
        return old

    def is_same_request(self, manifest: Manifest) -> bool:
        """Return whether a manifest records the request that this folder is for."""
        request = manifest["request"]
        if self.growing and isinstance(request, dict):
            request = request | {self.growing: self.request[self.growing]}
        return (manifest["kind"], request) == (self.kind, self.request)

    def write(self, results: Mapping[str, Any], files: Mapping[str, Content]) -> Path:
        """Write the manifest and the files, all or none.

        Args:
            results: The manifest's keys besides those of `manifest.Header`.
            files: The content of the other files, by name.

        Returns:
            The folder's path. If it already holds more of the same work, that work is kept, and
            `path` changes to a new folder beside it.
        """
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
            with _locked(self.path):
                old = self.existing_manifest()
                if not (old and self._must_keep(old, manifest)):
                    self._replace(old, {**files, MANIFEST: as_json(manifest)})
                    return self.path
        except OSError as error:
            raise cannot_write(self.path, error) from None
        self.path = self.beside()
        return self.write(results, files)

    def beside(self) -> Path:
        """Return an unused path in this folder's parent."""
        return self.path.parent / new_path(self.kind).name

    def _require_force(self, contents: str) -> None:
        if not self.force:
            raise InputError(
                f"{self.path} holds {contents}. Choose another --out, or add --force to replace it."
            )

    def _holds_input(self) -> bool:
        """Whether an input is the saved run here, or a file that writing could replace."""
        here = self.path.resolve()
        files = (path / MANIFEST if path.is_dir() else path for path in self.inputs)
        return any(f.parent == here and f.name in _RESERVED_NAMES and f.exists() for f in files)

    def _is_same_code(self, manifest: Manifest) -> bool:
        return is_known(self.made_by) and manifest["made_by"] == self.made_by

    def _must_keep(self, old: Manifest, new: Manifest) -> bool:
        """Whether the old result holds more work than the new one, and so has to stay."""
        longer = old["kind"] != self.kind or _length(old) > _length(new)
        if new.get("interrupted"):
            return longer or not old.get("interrupted")
        return bool(self.growing) and longer and not self.force

    def _replace(self, old: Manifest | None, files: Mapping[str, Content]) -> None:
        """Replace the old result, after copying whatever could not be made again."""
        ours = own_files(self.path, old) if old else set()
        to_copy = {name for name in files.keys() - ours if (self.path / name).is_file()}
        if old and not (self.force or self._is_same_code(old)):
            to_copy |= ours  # Figures from other code cannot be reproduced.
        if old and self._holds_input() and not self.is_same_request(old):
            to_copy |= ours
        earlier = self.path / EARLIER / new_path(self.kind).name
        for name in to_copy:
            earlier.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, earlier)
        stale = {self.path / name: None for name in ours - files.keys()}
        write_all(stale | {self.path / name: content for name, content in files.items()})


def _length(manifest: Manifest) -> float:
    """Return how far a run got: its `length` if it records one, or else its rounds."""
    length = manifest.get("length", manifest.get("rounds"))
    return length if isinstance(length, int | float) else 0


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Let one process at a time write. A lock that outlasts the wait was left by a killed one."""
    from filelock import SoftFileLock, Timeout

    lock = SoftFileLock(folder / ".lock", timeout=LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        Path(lock.lock_file).unlink(missing_ok=True)
    try:
        yield
    finally:
        lock.release()


def run_and_save(
    work: Callable[[], Result], write: Callable[[Result, Folder], object], folder: Folder | None
) -> Result:
    """Do some work and save its result, even if a signal stops it.

    Args:
        work: Returns the result, or raises `Interrupted` with a partial one.
        write: Writes a result to a folder. Signals wait while it runs.
        folder: Where to save the result, or None not to save it.

    Raises:
        Interrupted: A signal arrived. What was done is saved.
        Unsaved: The folder could not be written. The result is saved elsewhere if possible.
    """
    if not folder:
        return work()
    with stoppable() as handler:
        try:
            result, stopped = work(), False
        except Interrupted as stop:
            result, stopped = stop.run, True
        with handler.deferring():
            try:
                write(result, folder)
            except (InputError, OSError) as error:
                raise _save_elsewhere(result, write, folder, error) from None
    if stopped or handler.signalled:
        raise Interrupted(result, folder.path)
    return result


def _save_elsewhere(
    result: Result, write: Callable[[Result, Folder], object], folder: Folder, error: Exception
) -> Unsaved:
    """Try a new folder under `runs/` and then the system's temporary folder."""
    cause = str(error).rsplit(". ", 1)[0]  # Drop the remedy, which comes too late.
    path = new_path(folder.kind)
    for use_temporary in (False, True):
        with suppress(InputError, OSError):  # Even gettempdir fails if every disk is full.
            folder.path = Path(tempfile.gettempdir(), path.name) if use_temporary else path
            write(result, folder)
            return Unsaved(f"{cause}. The run was saved in {folder.path}.", result, folder.path)
    return Unsaved(f"{cause}. The run could not be saved anywhere else either.", result)
