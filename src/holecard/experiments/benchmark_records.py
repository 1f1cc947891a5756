"""What a learner did on a task, seed by seed, and those of the built-in learners."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from holecard._util.compiled import Array
from holecard._util.files import as_json
from holecard._util.validation import Real, check

SHIPPED = Path(__file__).with_name("built_in")  # A file for each task.


class Record(NamedTuple):
    track: str
    rounds: list[int]  # At each checkpoint.
    by_seed: list[list[Real]]  # [seed][checkpoint]: regret or SCORE
    made_by: dict[str, Any]

    @property
    def finals(self) -> Array:
        return np.array(self.by_seed)[:, -1]

    def first(self, seeds: int) -> "Record":
        return self._replace(by_seed=self.by_seed[:seeds])


Records: TypeAlias = dict[str, Record]  # By learner.


def as_fields(records: Records) -> dict[str, Any]:
    return {algo: record._asdict() for algo, record in records.items()}


def as_text(fields: dict[str, Any]) -> str:
    """JSON with a line for each seed."""
    numbers = r"\[\n[-+.,e\d\s]+\]"
    return re.sub(numbers, lambda found: json.dumps(json.loads(found[0])), as_json(fields))


def read_records(fields: Any) -> Records:
    records: Records = check("records", fields, Records)
    for record in records.values():
        if {len(curve) for curve in record.by_seed} != {len(record.rounds)}:
            raise ValueError("a seed lacks some of its figures")
    return records


def shipped(task: str) -> Records:
    path = SHIPPED / f"{task}.json"
    return read_records(json.loads(path.read_bytes())) if path.exists() else {}
