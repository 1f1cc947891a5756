"""Reading a user's file within a size limit: as bytes, as text or as TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

from holecard._util.errors import InputError

MAX_BYTES = 5_000_000
MAX_LINES, MAX_LINE = 10_000, 20_000


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_8", "cp1252"]  # The first that fits; UTF-16 only with its mark.
    fits = from_bytes(read_bytes(path, limit), threshold=1, cp_isolation=encodings)
    text = min(fits, key=lambda match: encodings.index(match.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file. Save it again as UTF-8 text.")
    if not str(text).strip():
        raise InputError(f"{path} is empty.")
    return str(text).replace("\N{NO-BREAK SPACE}", " ")


def read_lines(path: Path) -> list[str]:
    lines = read_text(path).splitlines()
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE:
        raise InputError(
            f"{path} is past the limit of {MAX_LINES:,} lines of {MAX_LINE:,} characters. "
            "Copy what is to be read into a file of its own."
        )
    return lines


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's settings. Keys may be in any case, with `-` or a space for `_`."""
    too_long = InputError(f"{path} holds a whole number of more than 64 bits. Correct it.")

    def tidy(value: Any) -> Any:
        if isinstance(value, int) and value.bit_length() > 64:
            raise too_long
        if isinstance(value, list):
            return [tidy(item) for item in value]
        if not isinstance(value, dict):
            return value
        table = {re.sub(r"[- ]", "_", key.lower()): tidy(item) for key, item in value.items()}
        if len(table) < len(value):
            raise InputError(f"{path} gives one setting twice, in two spellings. Remove one.")
        return table

    try:
        return dict(tidy(tomllib.loads("\n".join(read_lines(path)))))
    except InputError:
        raise
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write one `name = value` a line, with text in "
            "straight quotes, true and false in lower case, and # before a title or note."
        ) from None
    except ValueError:  # Python converts no more than 4,300 digits.
        raise too_long from None
