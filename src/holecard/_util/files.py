"""Reading users' files within limits, and writing files without losing anything."""

import csv
import io
import itertools
import json
import os
import re
import shutil
import stat
import tomllib
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from holecard._util.errors import InputError, short_repr
from holecard._util.process import print_error

Content: TypeAlias = str | bytes | Path  # What to write to a file, or another file to copy.

MAX_BYTES = 5_000_000
MAX_LINES, MAX_LINE = 10_000, 20_000


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content, or raise InputError if it is missing or over `limit` bytes."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file of at most `limit` bytes."""
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_8", "cp1252"]  # The first that fits; UTF-16 needs its BOM.
    fits = from_bytes(read_bytes(path, limit), threshold=1, cp_isolation=encodings)
    text = min(fits, key=lambda match: encodings.index(match.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file. Save it again as UTF-8 text.")
    if not str(text).strip():
        raise InputError(f"{path} is empty.")
    return str(text).replace("\N{NO-BREAK SPACE}", " ")


def read_lines(path: Path) -> list[str]:
    """Return a text file's lines, or raise InputError if there are too many or one is too long."""
    lines = read_text(path).splitlines()
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE:
        raise InputError(
            f"{path} is past the limit of {MAX_LINES:,} lines of {MAX_LINE:,} characters. "
            "Copy what is to be read into a file of its own."
        )
    return lines


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's settings. Keys may be in any case, with `-` or a space for `_`."""
    too_long = InputError(f"{path} holds a whole number of more than 64 bits. Correct it.")

    def normalise(value: Any) -> Any:
        if isinstance(value, int) and value.bit_length() > 64:
            raise too_long
        if isinstance(value, list):
            return [normalise(item) for item in value]
        if not isinstance(value, dict):
            return value
        table = {re.sub(r"[- ]", "_", key.lower()): normalise(item) for key, item in value.items()}
        if len(table) < len(value):
            raise InputError(f"{path} gives one setting twice, in two spellings. Remove one.")
        return table

    try:
        return dict(normalise(tomllib.loads("\n".join(read_lines(path)))))
    except InputError:
        raise
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write one `name = value` a line, with text in "
            "straight quotes, true and false in lower case, and # before a title or note."
        ) from None
    except ValueError:  # Python converts no more than 4,300 digits.
        raise too_long from None


def export(tables: Mapping[Path, str], force: bool, inputs: Iterable[object] = ()) -> None:
    """Write CSV tables to files that the user named.

    Without `force`, an existing file is replaced only if it is a writable table with the same
    header. The user may have edited it, so it is first copied to `NAME.1.bak`.

    Args:
        tables: The text to write, by path.
        force: Whether to replace any file, with no copy.
        inputs: What the command read. These files are never replaced.

    Raises:
        InputError: A file may not be replaced, or cannot be written. Nothing is changed.
    """
    files: dict[Path, str | bytes] = dict(tables)
    sources = existing_paths(inputs)
    for path, text in tables.items():
        check_writable(path.parent)
        if not path.exists():
            continue
        if not path.is_file():
            raise InputError(f"{path} is not a plain file. Give the name of a file to write.")
        if any(map(path.samefile, sources)):
            raise InputError(f"{path} is an input of this command. Write to another file.")
        if not force and path.stat().st_size:
            files |= _backup(path, text)
    for path in tables:
        path.parent.mkdir(parents=True, exist_ok=True)
    write_all(files)
    for backup in files.keys() - tables.keys():
        print_error(f"The file that was replaced is kept as {backup}.")


def _backup(path: Path, text: str) -> dict[Path, bytes]:
    """Plan the backup of a CSV file that is about to be overwritten with `text`.

    Return `{an unused NAME.N.bak path: the file's present content}` for the caller to write, or
    `{}` if the file would not change. Raise InputError if the file is read-only, or if its header
    differs from that of `text`, since it is then probably an unrelated file.
    """
    with path.open("rb") as file:
        if file.readline(1000).strip() != text.partition("\n")[0].encode():
            raise InputError(f"{path} is not a table of this kind. Add --force to replace it.")
    content = path.read_bytes()
    if content == text.encode():
        return {}
    if not path.stat().st_mode & stat.S_IWUSR:
        raise InputError(f"{path} is read-only. Add --force to replace it.")
    names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    return {next(name for name in names if not name.exists()): content}


def existing_paths(arguments: Iterable[object]) -> list[Path]:
    """Return those of a command's arguments that name a file or a folder."""
    # Unlike Path.exists, os.path.exists does not raise for text that is too long to be a path.
    names = (name for name in arguments if isinstance(name, str | Path))
    return [Path(name) for name in names if os.path.exists(name)]  # noqa: PTH110


def as_bytes(content: Content) -> bytes:
    """Return `content` as bytes: text is encoded as UTF-8, and a `Path` is read from the disk."""
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


def write_all(files: Mapping[Path, Content | None]) -> None:
    """Write several files as one change: if any write fails, all the files are left as they were.

    Args:
        files: The new content of each path: text, bytes, the `Path` of a file to copy, or None to
            delete the file.
    """
    drafts: dict[Path, Path] = {}
    backups: dict[Path, Path] = {}
    changed: list[Path] = []
    try:
        for path, content in files.items():
            if path.is_file():
                backups[path] = _temporary_path(path.parent)
                shutil.copy2(path, backups[path])
            if content is not None:
                drafts[path] = _temporary_path(path.parent)
                drafts[path].write_bytes(as_bytes(content))
        for path in files:
            _move_or_delete(drafts.get(path), path)
            changed.append(path)
    except OSError as error:
        for undone in changed:
            with suppress(OSError):  # A backup that cannot be put back is left on the disk.
                _move_or_delete(backups.pop(undone, None), undone)
        raise cannot_write(path, error) from None
    finally:
        for temporary in (*drafts.values(), *backups.values()):
            with suppress(OSError):
                temporary.unlink()


def _move_or_delete(source: Path | None, path: Path) -> None:
    if source:
        source.replace(path)
    else:
        path.unlink(missing_ok=True)


def _temporary_path(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.part"


def cannot_write(path: Path, error: OSError) -> InputError:
    """Return an `InputError` that says why `path` could not be written, from the `error`."""
    reason = error.strerror or error
    return InputError(f"Cannot write {path}: {reason}. Choose another place or make room.")


def check_writable(folder: Path) -> None:
    """Raise InputError unless results can be saved in `folder`, which need not exist yet.

    It writes and deletes a test file of 500 kB. Call it before long work starts, to fail early.
    """
    if not str(folder).isprintable():
        raise InputError(
            f"The path {short_repr(str(folder))} holds a control character. Remove it."
        )
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        # Not tempfile, which on Windows retries a protected folder for hours.
        trial = _temporary_path(nearest)
        try:
            trial.write_bytes(bytes(500_000))
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None


def as_csv(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Format rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-+=@]|[\t\r]", cell) else cell
            for cell in row
        )
    return text.getvalue()


def as_json(value: object) -> str:
    """Format a value as strict JSON, without NaN. A path becomes a string."""
    return json.dumps(value, indent=2, allow_nan=False, default=os.fspath) + "\n"
