"""Writing files whole or not at all."""

import csv
import io
import json
import re
import tempfile
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from holecard.support.errors import InputError, brief


def write_all(files: Mapping[Path, str | bytes]) -> None:
    """Nothing is replaced until every file is written, so a full disk leaves what was there."""
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in files}
    try:
        for path, content in files.items():
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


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
    return InputError(f"Cannot write {path}: {error.strerror}. Choose another place or make room.")


def check_writable(folder: Path) -> None:
    """Try the nearest folder that exists, with a file about as large as a run."""
    if not str(folder).isprintable():
        raise InputError(f"The path {brief(str(folder))} holds a control character. Remove it.")
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        with tempfile.TemporaryFile(dir=nearest) as trial:
            trial.write(bytes(500_000))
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
    return json.dumps(value, indent=2, allow_nan=False) + "\n"
