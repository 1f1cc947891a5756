"""Writing files whole or not at all."""

import csv
import io
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from holecard._util.errors import InputError, brief

LOCK_SECONDS = 30  # Far longer than saving takes.


def _scratch(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.part"


def write_all(files: Mapping[Path, str | bytes | None]) -> None:
    """Write every file, and delete those that are None. If one fails, all stay as they were."""
    drafts: dict[Path, Path] = {}
    backups: dict[Path, Path] = {}
    changed: list[Path] = []
    try:
        for path, content in files.items():
            if path.is_file():
                backups[path] = _scratch(path.parent)
                shutil.copy2(path, backups[path])
            if content is not None:
                drafts[path] = _scratch(path.parent)
                drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path in files:
            _put(drafts.get(path), path)
            changed.append(path)
    except OSError as error:
        for undone in changed:
            with suppress(OSError):  # A backup that cannot be put back is left on the disk.
                _put(backups.pop(undone, None), undone)
        raise cannot_write(path, error) from None
    finally:
        for scratch in (*drafts.values(), *backups.values()):
            with suppress(OSError):
                scratch.unlink()


def _put(source: Path | None, path: Path) -> None:
    if source:
        source.replace(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One process at a time. A lock that outlasts the wait was left by one that was killed."""
    lock, deadline = folder / ".writing", time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def export(tables: Mapping[Path, str], force: bool) -> None:
    """Write tables to files that the user named. Only a table of the same kind is replaced."""
    for path, text in tables.items():
        if not force and path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if file.readline(1000).strip() != text.partition("\n")[0].encode():
                    raise InputError(f"{path} holds something else. Add --force to replace it.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file. Give the name of a file to write.")
        check_writable(path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
    write_all(tables)


def cannot_write(path: Path, error: OSError) -> InputError:
    reason = error.strerror or error
    return InputError(f"Cannot write {path}: {reason}. Choose another place or make room.")


def check_writable(folder: Path) -> None:
    """Try the nearest folder that exists, with a file about as large as a run."""
    if not str(folder).isprintable():
        raise InputError(f"The path {brief(str(folder))} holds a control character. Remove it.")
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        trial = _scratch(nearest)  # On Windows, tempfile retries a protected folder for hours.
        try:
            trial.write_bytes(bytes(500_000))
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None


def as_csv(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-+=@]|[\t\r]", cell) else cell
            for cell in row
        )
    return text.getvalue()


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False, default=os.fspath) + "\n"
