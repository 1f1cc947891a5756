"""The version of holecard, and a digest of its source code."""

import hashlib
from pathlib import Path

__version__ = "0.3.0"

PACKAGE = Path(__file__).parents[1]


def _edit_times() -> dict[Path, int]:
    sources = (path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".csv"))
    return {path: path.stat().st_mtime_ns for path in sorted(sources) if path.is_file()}


_AT_IMPORT = _edit_times()


def source_digest() -> str | None:
    """Return a SHA-256 hash of holecard's source files, to identify the code that made a result.

    Return None if a file has changed since holecard was imported, because the files may then differ
    from the code that is running.
    """
    if not _AT_IMPORT or _edit_times() != _AT_IMPORT:
        return None
    digest = hashlib.sha256()
    for path in _AT_IMPORT:
        digest.update(path.relative_to(PACKAGE).as_posix().encode())
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
