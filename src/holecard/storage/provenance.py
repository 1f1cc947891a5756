"""Provenance: the record of which code made a result, stored as `made_by`.

A stored result is reused only if its record is complete and equals that of the running code.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any, TypeAlias

from holecard._util.version import __version__, source_digest

MadeBy: TypeAlias = dict[str, Any]

_NUMERICAL_LIBRARIES = "numpy", "numba", "scipy", "jax", "jaxlib", "optax"


@cache
def _library_versions() -> dict[str, str]:
    """Return the installed versions of NumPy and similar libraries, without importing them."""
    versions = {}
    for name in _NUMERICAL_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def made_by(learners: Mapping[str, str | None] | None = None) -> MadeBy:
    """Return a record of the running code, to be saved with a result.

    It holds holecard's version, a hash of its source and the versions of its numerical libraries. A
    saved result is reused only if its record equals the current one.

    Args:
        learners: A hash of the code of each learning algorithm to record, by name. A hash of None
            means that the code is unknown.
    """
    return {
        "holecard": __version__,
        "source": source_digest(),
        "libraries": dict(_library_versions()),
        "learners": dict(learners or {}),
    }


def is_known(origin: MadeBy) -> bool:
    """Return whether a record from `made_by` has a hash for holecard's source and every learner.

    Without them there is no telling whether the code has changed, so a result cannot be reused.
    """
    return bool(origin.get("source")) and all(origin.get("learners", {}).values())
