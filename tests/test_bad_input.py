"""Every argument of every public function, given values that it cannot use."""

import inspect
import math

import gymnasium as gym
import pytest

import holecard
from holecard import InputError

CALLS = {
    holecard.solve: {},
    holecard.advise: {"hand": "8,8", "upcard": 10},
    holecard.values: {},
    holecard.score_values: {"table": {(20, 5, 0): 0.6, (20, 6, 1): 0.7}, "env": "gymnasium"},
    holecard.transitions: {},
    holecard.score: {"strategy": "basic"},
    holecard.simulate: {"strategy": "basic", "rounds": 10},
    holecard.log: {"strategy": "basic", "rounds": 10},
    holecard.train: {"algo": "neural-sarsa", "rounds": 10},
    holecard.count: {"rounds": 10_000},
    holecard.rank: {"rounds": 10_000},
    holecard.indices: {},
    holecard.compare: {"learners": ["sarsa"], "rounds": 10, "seeds": 2},
    holecard.benchmark: {"learners": ["sarsa"], "tasks": "classic-v1", "seeds": 2},
    holecard.reproduce: {"name": "sutton-barto", "seeds": 2},
    holecard.load: {"folder": "nowhere"},
    holecard.save: {"run": None, "folder": "nowhere"},
    holecard.Strategy: {},
}
NONSENSE = [math.nan, -math.inf, -(10**9), 10**30, object(), [[]], "\0"]
ARGUMENTS = [(call, name) for call in CALLS for name in inspect.signature(call).parameters]


@pytest.mark.parametrize(("call", "name"), ARGUMENTS, ids=lambda x: getattr(x, "__name__", x))
def test_functions(call, name, tmp_path):
    for value in NONSENSE:
        with pytest.raises(InputError) as refusal:
            call(**CALLS[call] | {name: value})
        assert "\n" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "option"),
    [
        *(("Blackjack", option) for option in ("rules", "observe", "strict")),
        *(("Classic", option) for option in ("natural", "sab")),
        *(("Counting", option) for option in ("rules", "observe", "system", "spread")),
    ],
)
def test_environments(name, option):
    for value in NONSENSE:
        with pytest.raises(InputError):
            gym.make(f"holecard/{name}-v0", **{option: value})
