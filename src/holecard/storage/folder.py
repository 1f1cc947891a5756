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
    """Return a new path under `runs/`, named for the command `kind` and the current time."""
    return Path("runs", f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


class Folder:
    """The folder in which a result will be saved, with checks against overwriting other work.

    Create it before the work starts, so that an unsuitable place is refused at once.

    Args:
        path: The folder, which need not exist.
        kind: The command that writes it, such as "train".
        request: All the arguments that decide the result, as JSON data.
        force: Whether to replace a result that was made with different arguments.
        origin: The versions of the code that does the work, from `provenance.made_by`. Default:
            this holecard, with no learner written by the user.
        growing: A key of the request, such as "seeds", that only says how far the work goes.
            Requests that differ in this key alone count as the same.
        inputs: The command's arguments that may name files or folders. Saving never destroys these.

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
        """The manifest (`run.json`) of a saved result that makes the work unnecessary, or None.

        The result in this folder can be reused if it was made with the same arguments and the same
        code, and none of its files is missing or changed.
        """
        old = self.existing_manifest()
        if not old or not self.is_same_request(old) or not self._is_same_code(old):
            return None
        complete = all((self.path / name).is_file() for name in old["files"])
        return old if complete and not changed_files(self.path, old) else None

    def existing_manifest(self) -> Manifest | None:
        """Check that this folder may be written, and return its manifest (`run.json`), if any.

        Raises:
            InputError: The folder holds this command's input, and no earlier result of the same
                command. Or, without `force`, it holds a different result or files that would be
                overwritten.
        """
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
        """Return whether a saved result came from the same command and arguments as the new one.

        `manifest` is the saved result's `run.json`. The argument named by `self.growing`, which
        only says how far the work goes (such as the number of seeds), is not compared.
        """
        request = manifest["request"]
        if self.growing and isinstance(request, dict):
            request = request | {self.growing: self.request[self.growing]}
        return (manifest["kind"], request) == (self.kind, self.request)

    def write(self, results: Mapping[str, Any], files: Mapping[str, Content]) -> Path:
        """Save a result's files and its manifest, `run.json`, so that all are written or none.

        Args:
            results: The result's data for the manifest. The standard keys, such as the command's
                arguments and the files' checksums, are added here.
            files: The content of the other files, by name.

        Returns:
            The path that was written. If the folder holds a longer or more complete result that
            must be kept, this is a new folder beside it, and `self.path` changes to match.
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
        """Return a new path next to this folder, for a result that must not replace it."""
        return self.path.parent / new_path(self.kind).name

    def _require_force(self, contents: str) -> None:
        if not self.force:
            raise InputError(
                f"{self.path} holds {contents}. Choose another --out, or add --force to replace it."
            )

    def _holds_input(self) -> bool:
        """Return whether saving here could overwrite one of the command's own inputs.

        That is so if an input is the run saved in this folder, or a file in it with a name that
        holecard writes, such as `q.csv`.
        """
        here = self.path.resolve()
        files = (path / MANIFEST if path.is_dir() else path for path in self.inputs)
        return any(f.parent == here and f.name in _RESERVED_NAMES and f.exists() for f in files)

    def _is_same_code(self, manifest: Manifest) -> bool:
        return is_known(self.made_by) and manifest["made_by"] == self.made_by

    def _must_keep(self, old: Manifest, new: Manifest) -> bool:
        """Return whether the result already saved here must not be replaced by the new one.

        `old` and `new` are their manifests. An interrupted result replaces only another interrupted
        one of the same command that got no further. In work that can be extended, such as by more
        seeds, a shorter result replaces a longer one only with `force`.
        """
        longer = old["kind"] != self.kind or _length(old) > _length(new)
        if new.get("interrupted"):
            return longer or not old.get("interrupted")
        return bool(self.growing) and longer and not self.force

    def _replace(self, old: Manifest | None, files: Mapping[str, Content]) -> None:
        """Write a new result over the old, first backing up files that could not be made again.

        Files that the user added or edited are copied under `earlier/` before being overwritten. So
        is the whole old result if other code made it (unless `force` is set), or if it is an input
        to a different result.

        Args:
            old: The manifest (`run.json`) of the result that is here now, if any.
            files: The new result's content, by file name.
        """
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
    """Return how much work a saved result holds, to compare it with another of the same kind.

    This is the manifest's `length`, such as the number of students graded, or else its number of
    rounds, or else 0.
    """
    length = manifest.get("length", manifest.get("rounds"))
    return length if isinstance(length, int | float) else 0


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold a lock file in `folder` during the block, so that one process writes there at a time.

    A lock that is still held after `LOCK_SECONDS` is taken to be left by a killed process. It is
    then deleted, and the block runs anyway.
    """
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
    """Try to save a result somewhere else, after writing to its own folder has failed.

    A new folder under `runs/` is tried first, and then one in the system's temporary folder.

    Args:
        result: The result to save.
        write: The function that writes a result to a folder.
        folder: The folder that failed. Its `path` is changed to each new place.
        error: Why it failed.

    Returns:
        The exception for the caller to raise, which says where the result was saved, if anywhere.
    """
    cause = str(error).rsplit(". ", 1)[0]  # Drop the remedy, which comes too late.
    path = new_path(folder.kind)
    for use_temporary in (False, True):
        with suppress(InputError, OSError):  # Even gettempdir fails if every disk is full.
            folder.path = Path(tempfile.gettempdir(), path.name) if use_temporary else path
            write(result, folder)
            return Unsaved(f"{cause}. The run was saved in {folder.path}.", result, folder.path)
    return Unsaved(f"{cause}. The run could not be saved anywhere else either.", result)
