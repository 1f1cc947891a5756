"""Environments that raise, hang, prompt or sleep get a finding, and the command reports it."""

import json
import random
import sys
import threading
import time
from pathlib import Path

import pytest
from gymnasium.envs.toy_text import BlackjackEnv

import holecard
from tests.checking.environments import Casino


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("holecard.checking.supervision.PATIENCE_SECONDS", 1.0)


def sometimes(misbehave):
    class Troubled(Casino):
        def step(self, action):
            if random.random() < 0.01:
                misbehave()
            return super().step(action)

    return Troubled


def spin():
    while True:
        try:
            int("x")
        except:  # noqa: E722
            time.sleep(1)


class NeverEnds(Casino):
    def step(self, action):
        return self.observe(), 0, False


class ReturnsNothing(Casino):
    def step(self, action):
        pass


class NeedsArguments(Casino):
    def __init__(self, decks):
        pass


class SameCards(Casino):
    def reset(self):
        random.seed(42)
        return super().reset()


class StaysOver(Casino):
    over = False

    def step(self, action):
        if self.over:
            return self.observe(), 0, True
        state, reward, self.over = super().step(action)
        return state, reward, self.over


class DoublesOnce(Casino):
    n_moves = 0

    def __init__(self):
        super().__init__(n_actions=3)

    def allows(self, action):
        return self.n_moves == 0

    def step(self, action):
        outcome = super().step(action)
        self.n_moves += 1
        return outcome


@pytest.mark.parametrize(
    ("make", "kind", "words"),
    [
        (sometimes(lambda: [].pop()), "api", "IndexError: pop from empty list"),
        (sometimes(sys.exit), "api", "SystemExit"),
        (sometimes(lambda: input("Hit? ")), "api", "input()"),
        (sometimes(spin), "api", "does not return"),
        (NeverEnds, "api", "ends a round"),
        (ReturnsNothing, "api", "step returned None"),
        (NeedsArguments, "api", "Give an instance"),
        (object, "api", "no step method"),
        (SameCards, "reset", "same observation"),
        (StaysOver, "reset", "survives reset"),
        (DoublesOnce, "reset", "first move"),
    ],
)
def test_a_troubled_environment_gets_a_finding(make, kind, words):
    threads = threading.active_count()
    finding = holecard.check(make, rounds=2000).findings[0]
    assert finding.kind == kind and words in finding.message and finding.example
    assert threading.active_count() == threads


def test_an_exception_in_an_installed_base_class_has_a_place():
    class Unfinished(BlackjackEnv):
        def __init__(self):  # It does not call the base class's.
            self.render_mode = None

    message = holecard.check(Unfinished, rounds=2000).findings[0].message
    assert "AttributeError" in message and "blackjack.py, line " in message


def test_sleeping_is_skipped_and_then_restored():
    sleep, stdout = time.sleep, sys.stdout
    assert holecard.check(sometimes(lambda: time.sleep(100)), rounds=2000).ok
    assert (time.sleep, sys.stdout) == (sleep, stdout)


def test_play_stops_at_the_time_limit_unless_rounds_are_given(monkeypatch):
    ticks = iter(range(10**9))
    clock = type("Clock", (), {"monotonic": staticmethod(lambda: next(ticks) / 100)})
    for module in ("session", "play"):
        monkeypatch.setattr(f"holecard.checking.{module}.time", clock)
    report = holecard.check(Casino)
    assert report.ok and report.rounds < 6000 and "cut short" in report.notes[-1]


FILE = """
import gym, no_such_plotting_library
from tests.checking.environments import Casino

class Mine(gym.Env):
    def __init__(self):
        self.game, self.action_space = Casino({bug!r}), gym.spaces.Discrete(2)
    def _reset(self):
        return self.game.reset()
    def step(self, action):
        return *self.game.step(action), {{}}

raise SystemExit("A long training loop")
"""


@pytest.fixture
def old_gym_file(monkeypatch):
    before = set(sys.modules)
    yield lambda bug="": Path("mine.py").write_text(FILE.format(bug=bug), encoding="utf-8")
    for name in set(sys.modules) - before:
        if name.partition(".")[0] == "gym":
            del sys.modules[name]


def test_the_command_passes_a_sound_environment(cli, old_gym_file):
    old_gym_file()
    outcome = cli("check mine.py:Mine --rounds 3000 --json --out saved")
    assert outcome.json["ok"] and outcome.json["layout"]["actions"] == ["stand", "hit"]
    assert "only its definitions were run" in outcome.err
    assert holecard.load("saved").rules.as_json() == outcome.json["rules"]
    assert "no fault was found in 3,000 rounds" in cli("check mine.py --rounds 3000").out


def test_the_command_fails_on_a_finding(cli, old_gym_file):
    old_gym_file("shaped")
    outcome = cli("check mine.py:Mine --rounds 3000 --json")
    assert outcome.status == 1
    assert json.loads(outcome.out)["findings"][0].keys() == {"kind", "message", "example"}
    assert cli("check holecard/Classic-v0 --rounds 3000 --rules gymnasium").status == 0
    assert cli("check holecard/Classic-v0 --rounds 3000 --rules single-deck").status == 1


@pytest.mark.parametrize("target", ["mine.py:Other", "other.py:Mine", "mine.py --rounds 5"])
def test_the_command_refuses_bad_input(cli, old_gym_file, target):
    old_gym_file()
    assert cli(f"check {target}").status == 2
