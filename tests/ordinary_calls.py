"""A user's program. It is never run: `mypy` checks it along with the source."""

from pathlib import Path
from typing import assert_type

import gymnasium as gym
import numpy as np

import holecard
from holecard.envs.counting import CountingEnv

assert_type(holecard.solve("european", [24] * 9 + [96]), holecard.Solution)
assert_type(holecard.advise("8,8", 10), holecard.Advice)
holecard.advise(["A", 7], "K", {"decks": 1}, seen=np.array([5, 5]))
assert_type(holecard.values(Path("rules.toml")), holecard.Values)
assert_type(holecard.transitions(holecard.Rules(decks=1)), holecard.Transitions)
rules = holecard.Rules(decks="inf", blackjack_pays="6:5", deck="spanish")
assert_type(rules.blackjack_pays, float)
holecard.Rules(penetration="4.5/6", deck=[4] * 10, charlie=5)
holecard.advise(16, 10, true_count=2, system="zen", decks_left=1.5, after_split=True)
holecard.advise("insurance", seen="5,5")
holecard.advise("5,6,2", 10, "spanish-21", doubled=True)
run = assert_type(holecard.train(rounds="10M", out="run", step_size=0.1), holecard.Run)
counter = assert_type(holecard.train(rounds=1e6, observe="count"), holecard.CountRun)
assert_type(holecard.score(run).ev, float)
holecard.score(lambda observation: 0, gym.make("Blackjack-v1"))
assert_type(holecard.score_values({}, "gymnasium", "basic", 0.9).value_error, float)
assert_type(holecard.simulate("basic", "european", "1M"), holecard.AgentSimulation)
assert_type(holecard.log(run, rounds="1k", epsilon=0.1, out="datasets"), holecard.Log)
holecard.count(run, system=[1.0] * 10, rounds="1B", spread="1-8", out="folder")
assert_type(counter.reprice(ramp={1: 2, 2: 4}, sit_out_below=None).win_rate, float)
assert_type(holecard.compare(["sarsa", {"algo": "dqn"}], out="x"), holecard.Comparison)
assert_type(holecard.benchmark("sarsa", ["classic-v1"], out="x"), holecard.Benchmark)
assert_type(holecard.benchmark(lambda env, rounds, seed: "basic").aggregate[0].iqm, float)
assert_type(holecard.reproduce("tutorial", out="x"), holecard.Reproduction)
assert_type(holecard.indices("european", "zen", top=20, spread="1-8").indices[0].worth, float)
holecard.indices(counter, out="card")
holecard.load(holecard.save(run, "folder"))
why = holecard.diagnose(holecard.Watch(gym.make("Blackjack-v1"), {}))
assert_type(why.step_size, float | None)
holecard.envs.table_env(3, rules="european")
CountingEnv("single-deck", system="zen")

# Strict mypy fails on an ignore that is not needed, so each of these must be an error.
holecard.solve(6)  # type: ignore[arg-type]
holecard.Rules(dekcs=6)  # type: ignore[call-arg]
holecard.slove()  # type: ignore[attr-defined]
print(counter.winrate)  # type: ignore[attr-defined]
counter.reprice(spred=8)  # type: ignore[call-arg]
