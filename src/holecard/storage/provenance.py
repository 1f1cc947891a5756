"""What made a result: which holecard, and which code of the user's."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numba
import numpy as np

from holecard._util.version import __version__, source_digest
from holecard.storage.fingerprint import code_digest

MadeBy: TypeAlias = dict[str, Any]


def made_by(learners: Mapping[str, type] | None = None) -> MadeBy:
    """This holecard and these learners. A digest is None where the code cannot be known."""
    return {
        "holecard": __version__,
        "source": source_digest(),
        "libraries": {"numpy": np.__version__, "numba": numba.__version__},
        "learners": {name: code_digest(kind) for name, kind in (learners or {}).items()},
    }


def is_known(origin: MadeBy) -> bool:
    return bool(origin.get("source")) and all(origin.get("learners", {}).values())
