"""Reading files within a size limit, and writing them whole or not at all."""

import csv
import io
import json
import re
import tempfile
import tomllib
import unicodedata
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from holecard.support.errors import InputError, brief

MAX_BYTES = 5_000_000


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    return path.read_bytes()


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_8", "cp1252"]  # The first that fits; UTF-16 only with its mark.
    fits = from_bytes(read_bytes(path), threshold=1, cp_isolation=encodings)
    text = min(fits, key=lambda match: encodings.index(match.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file. Save it again as UTF-8 text.")
    if not str(text).strip():
        raise InputError(f"{path} is empty.")
    return unicodedata.normalize("NFKC", str(text))  # No-break spaces and the like.


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's settings. Keys may be in any case, with `-` or a space for `_`."""

    def tidy(value: Any) -> Any:
        if isinstance(value, list):
            return [tidy(item) for item in value]
        if not isinstance(value, dict):
            return value
        table = {re.sub(r"[- ]", "_", key.lower()): tidy(item) for key, item in value.items()}
        if len(table) < len(value):
            raise InputError(f"{path} gives one setting twice, in two spellings. Remove one.")
        return table

    lines = read_text(path).splitlines()
    try:
        return dict(tidy(tomllib.loads("\n".join(lines))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write one `name = value` a line, with text in "
            "straight quotes, true and false in lower case, and # before a title or note."
        ) from None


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
