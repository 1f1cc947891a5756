"""Every command's JSON on small seeded inputs, against the values that release 0.2.0 printed.

A key may be added, and a sentence reworded. Any other change breaks users' programs, so the file in
tests/data/frozen changes only with a fix, and the changelog says why.
"""

import io
import json
import shutil
import sys

import pytest

from tests.helpers import DATA

CASES = {
    "solve": "solve",
    "solve-spanish": "solve --rules spanish-21",
    "solve-shoe": "solve --shoe 20,24,24,24,16,24,24,24,24,96 --hit-soft-17",
    "advise": "advise 8,8 10",
    "advise-seen": "advise 10,2 4 --seen 5,5,6,6 --decks 2",
    "score": "score mimic-the-dealer --rules gymnasium",
    "score-chart": "score charts/one_grid.csv --decks 2",
    "score-several": "score basic optimal --rules european",
    "score-table": "score class/ann.json",
    "simulate": "simulate basic --rounds 20k --seed 3",
    "grade": "grade class --rules gymnasium",
    "train": "train --rounds 5k --seed 1 --rules gymnasium",
    "train-q-learning": "train --algo q-learning --rounds 5k --seed 2 --rules tutorial",
    "train-count": "train --observe count --rounds 20k --test-rounds 20k --seed 1",
    "compare": "compare sarsa monte-carlo double-q --rules gymnasium --rounds 2k --seeds 3",
    "benchmark-list": "benchmark --list",
    "benchmark": "benchmark expected-sarsa:step_size=0.02 --tasks classic-v1 --seeds 2",
    "count": "count --rounds 100k --seed 1 --indices well-known --ramp 1:2,2:4,3:8",
    "count-risk": "count --rounds 100k --seed 2 --min-bet 25 --bankroll 40k --risk 5% --others 2",
    "count-ko": "count --rounds 50k --system ko --decks 2 --spots 2",
    "count-ranking": "count --system hi-lo zen --rounds 50k --seed 3",
    "indices": "indices --top 8",
    "log": "log basic --rounds 20 --epsilon 0.2 --seed 1",
    "reproduce": "reproduce perez-uribe --seeds 2",
    "play": "play --seed 1",
}
VOLATILE = {"seconds", "made_by", "out", "report"}  # Times, digests and paths.
SENTENCES = {"read_as", "reason", "notes", "about", "understood", "what", "verdict", "warning"}


def differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key not in new:
                yield f"{path}.{key} is gone"
            elif key not in VOLATILE | SENTENCES:
                yield from differences(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif new != (pytest.approx(old, rel=1e-6, abs=1e-12) if isinstance(old, float) else old):
        yield f"{path} was {old!r:.200} and is {new!r:.200}"


@pytest.mark.parametrize("case", CASES)
def test_json_is_unchanged(case, cli, monkeypatch):
    shutil.copytree(DATA / "frozen" / "class", "class")
    shutil.copytree(DATA / "charts", "charts")
    monkeypatch.setattr(sys, "stdin", io.StringIO("s\n" * 12))
    frozen = json.loads((DATA / "frozen" / f"{case}.json").read_text(encoding="utf-8"))
    assert list(differences(frozen, cli(f"{CASES[case]} --json").json)) == []
