"""Reading files within a size limit, and writing them whole or not at all."""

import csv
import io
import json
import re
import tomllib
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from holecard.support.errors import InputError

MAX_BYTES = 5_000_000


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    return path.read_bytes()


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
    text = from_bytes(read_bytes(path), threshold=1, cp_isolation=encodings).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file. Save it again as UTF-8 text.")
    if not str(text).strip():
        raise InputError(f"{path} is empty.")
    return str(text)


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


def write(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves what was there."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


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
