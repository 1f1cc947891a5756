"""A user's `train(env, rounds, seed)` in `benchmark` and `compare`, and the budget that it gets."""

import copy
import os
import pickle
import random
import runpy
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import BudgetSpent, InputError
from holecard._util.parallel import no_progress
from holecard.envs.budget import FREE_SKIPS
from holecard.experiments.functions import function_curve
from holecard.experiments.plan import plan_benchmark
from holecard.experiments.tasks import TASKS
from tests.experiments.test_benchmark import shrink_tasks, trials
from tests.helpers import ROOT

ROUNDS = 40
EXAMPLE = ROOT / "examples" / "sb3_benchmark.py"


def hit_below_17(observation):
    return int(observation[0] < 17)


def run(function, task="classic-v1", seed=0, rounds=ROUNDS, progress=no_progress):
    """Make one run in this thread, with the function itself. Return its rounds and result."""
    (training,) = plan_benchmark([function], task, None)[0].values()
    if training.counting:
        training = replace(training, counting=training.counting._replace(test_rounds=20_000))
    (played, _, result), end = function_curve(replace(training, rounds=rounds, seed=seed), progress)
    assert (end[0], end[2]) == (rounds, result)
    return played, result


def inside(action, task="classic-v1", **options):
    """Call `action` on a task's environment during a run, and return what it returns."""
    found = []

    def train(env, rounds, seed):
        found.append(action(env))
        return "basic"

    run(train, task, **options)
    return found[0]


def play_round(env, **reset):
    observations, over = [env.reset(**reset)[0]], False
    while not over:
        observation, _, over, _, info = env.step(1)
        observations.append(observation)
    return np.array(observations).tolist(), info


def until_spent(one_round):
    """Return how often `one_round` can be called."""
    for done in range(100 * ROUNDS):
        try:
            one_round()
        except BudgetSpent:
            return done
    raise AssertionError("The budget was never spent.")


def q_learning(env, rounds, seed, epsilon=0.3):
    q, rng = defaultdict(lambda: np.zeros(env.action_space.n)), np.random.default_rng(seed)
    env.reset(seed=seed)
    for _ in range(rounds):
        state, over = tuple(env.reset()[0]), False
        while not over:
            action = rng.integers(len(q[state])) if rng.random() < epsilon else q[state].argmax()
            later, target, over, *_ = env.step(action)
            target += 0 if over else q[tuple(later)].max()
            q[state][action] += 0.1 * (target - q[state][action])
            state = tuple(later)
    return q


@pytest.mark.parametrize(
    ("task", "name", "options"),
    [
        ("classic-v1", "Classic-v0", {}),
        ("casino-v1", "Blackjack-v0", {}),
        ("one-deck-v1", "Blackjack-v0", {"observe": "composition"}),
    ],
)
def test_a_run_is_the_same_as_on_an_ordinary_environment_with_a_full_shoe(task, name, options):
    env = gym.make(f"holecard/{name}", rules=TASKS[task].games[0].replace(penetration=0), **options)
    expected = holecard.score(q_learning(env, 2000, 3), env).regret
    assert run(q_learning, task, seed=3, rounds=2000) == (2000, expected)


def test_classic_has_the_interface_of_gymnasiums_blackjack():
    theirs = gym.make("Blackjack-v1")
    spaces = inside(lambda env: (env.observation_space, env.action_space, type(env.reset()[0])))
    assert spaces == (theirs.observation_space, theirs.action_space, tuple)


@pytest.mark.parametrize("task", ["classic-v1", "casino-v1"])
@pytest.mark.parametrize(
    "other",
    [
        lambda env: env,
        lambda env: gym.wrappers.RecordEpisodeStatistics(env).unwrapped,
        copy.deepcopy,
        lambda env: pickle.loads(pickle.dumps(env)),
        lambda env: gym.make(env.spec),
        lambda env: gym.make(env.spec.id),
    ],
)
def test_every_copy_shares_the_budget(task, other):
    assert inside(lambda env: until_spent(lambda: play_round(other(env))), task) == ROUNDS


def test_a_vector_may_finish_the_rounds_that_it_has_begun():
    def play(env):
        tables, ended = gym.make_vec(env.spec.id, 4), []
        first, _ = tables.reset()
        assert len(np.unique(first, axis=0)) > 1
        until_spent(lambda: ended.append(tables.step(np.ones(4, int))[2].sum()))
        return sum(ended), env.rounds_left

    finished, left = inside(play, "casino-v1")
    assert ROUNDS - 4 <= finished <= ROUNDS and left == 0


def test_an_abandoned_round_and_a_look_ahead_each_cost_a_round():
    assert inside(lambda env: until_spent(lambda: (env.reset(), env.step(1)))) == ROUNDS

    def look_ahead(env):
        while env.reset() and env.step(1)[2]:
            pass
        return env.rounds_left - until_spent(lambda: copy.deepcopy(env).step(0))

    assert inside(look_ahead) == 0


def test_only_a_few_deals_may_be_skipped_for_nothing():
    def skip(deals, env):
        for _ in range(deals):
            env.reset()
        return until_spent(lambda: play_round(env))

    assert inside(partial(skip, FREE_SKIPS)) == ROUNDS
    assert inside(partial(skip, FREE_SKIPS + 15)) == ROUNDS - 15


def test_a_step_that_raises_costs_nothing():
    def stumble(env):
        play_round(env)
        with pytest.raises(gym.error.ResetNeeded):
            env.step(0)
        with pytest.raises(InputError, match="cannot choose its cards"):
            env.reset(options={"hand": "10,6"})
        return env.rounds_left

    assert inside(stumble) == ROUNDS - 1


def test_a_function_that_ignores_errors_still_ends():
    def for_ever(env, rounds, seed):
        while True:
            with suppress(Exception):
                play_round(env)

    def stop(played, total):
        raise RuntimeError("stopped")

    with pytest.raises(SystemExit, match="ignores that error"):
        run(for_ever)
    with pytest.raises(SystemExit, match="stopped"):
        run(for_ever, progress=stop)


def test_the_environment_works_only_in_its_own_run_and_process(monkeypatch):
    with pytest.raises(InputError, match="only until that returns"):
        inside(copy.deepcopy).reset()

    def in_a_child(env):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="SubprocVecEnv"):
            patch.setattr(os, "getpid", lambda: -1)
            env.reset()

    inside(in_a_child)


@pytest.mark.parametrize("reset", [{}, {"seed": 42}])
def test_the_cards_depend_on_the_runs_seed_whatever_the_function_does(reset):
    def deals(env):
        samples = [env.action_space.sample() for _ in range(20)]
        return [play_round(env, **reset)[0], *(play_round(env)[0] for _ in range(5))], samples

    first, again, other = (inside(deals, seed=seed) for seed in (1, 1, 2))
    assert first == again and first[0] != other[0]


def test_copies_of_a_new_environment_deal_different_cards():
    def deals(env):
        return [[play_round(one)[0] for _ in range(5)] for one in map(copy.deepcopy, [env, env])]

    one, other = inside(deals)
    assert one != other


def test_only_a_function_that_knows_the_rules_sees_the_table():
    infos = []

    def train(env, rounds, seed):
        infos.append(play_round(env)[1])
        assert env.action_masks().shape == (5,)
        return "basic"

    for train.knows_rules, track in ((False, "model-free"), (True, "knows-rules")):
        run(train, "casino-v1")
        assert {"action_mask", "hand_rewards"} <= infos[-1].keys()
        assert {"dealer", "hands"} & infos[-1].keys() == (
            {"dealer", "hands"} if train.knows_rules else set()
        )
        assert plan_benchmark([partial(train)], "casino", 2)[1]["entrants"][0]["track"] == track


def test_scoring_during_training_costs_no_rounds():
    def peek(env):
        return holecard.score(hit_below_17, env).regret, env.rounds_left

    assert inside(peek) == (holecard.score(hit_below_17, "gymnasium").regret, ROUNDS)


def upcard_first(env):
    return gym.wrappers.TransformObservation(env, lambda seen: (seen[1], seen[0], seen[2]), None)


@pytest.mark.parametrize(
    "returned",
    [
        lambda env: hit_below_17,
        lambda env: (lambda seen: seen[0] >= 17, holecard.Layout(actions=("hit", "stand"))),
        lambda env: (lambda seen: seen[1] < 17, gym.wrappers.NormalizeReward(upcard_first(env))),
        lambda env: (lambda seen: seen[1] < 17, upcard_first(gym.wrappers.ClipReward(env, 0, 1))),
    ],
)
def test_the_agent_is_scored_behind_its_own_observations(returned):
    _, regret = run(lambda env, rounds, seed: returned(env))
    assert regret == pytest.approx(holecard.score(hit_below_17, "gymnasium").regret)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (lambda env: None, "returned None"),
        (lambda env: ({}, [0.0]), "tuple with a list"),
        (lambda env: (hit_below_17, gym.make("Blackjack-v1")), "rounds are not counted"),
        (lambda env: lambda seen: random.randrange(2), r"turn exploration off.*\)\.$"),
        (lambda env: env.reset() and (lambda seen: env.dealer[1] < 7), "reads more than"),
    ],
)
def test_what_cannot_be_scored_is_explained(returned, message):
    with pytest.raises(InputError, match=message):
        run(lambda env, rounds, seed: returned(env))


def test_a_counter_gets_counting_v0_whose_rounds_are_counted():
    def agent(seen):
        betting, insuring, total = seen[..., 0], seen[..., 1], seen[..., 3]
        return np.where(betting, 7, np.where(insuring, 5, total < 17))

    def train(env, rounds, seed):
        paid, (seen, _) = 0, env.reset()
        with suppress(BudgetSpent):
            while True:
                seen, _, over, _, info = env.step(int(agent(seen)))
                paid += "hand_rewards" in info
                seen = env.reset()[0] if over else seen
        assert paid == rounds
        return agent

    played, score = run(train, "count-v1", rounds=200)
    assert played == 200 and -1e6 * 0.09**2 < score < -1e6 * 0.03**2  # It loses about 6%.
    assert {one.reason for one in plan_benchmark([train], None, None)[1]["skipped"]} == {"left out"}


def test_arguments_are_passed_by_name_and_settings_are_converted(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def train(env, seed, rounds, rate=1, fast=True, kind='a'):\n"
        f"    assert (rounds, seed, rate, fast, kind) == ({ROUNDS}, 0, 0.001, False, '2')\n"
        "    return 'basic'\n"
        "def other(env): pass"
    )
    assert run("mine.py:train:rate=1e-3,fast=false,kind=2")[0] == 0
    for learner, message in {
        "mine.py:train:colour=red": "unexpected keyword argument 'colour'",
        "mine.py:train:rounds=5": "A task fixes rounds",
        "mine.py:other": r"cannot be called as train\(env, rounds, seed\)",
        "mine.py": "It has train, other",
    }.items():
        with pytest.raises(InputError, match=message):
            holecard.benchmark(learner)
    with pytest.raises(InputError, match="Give a training function to compare or benchmark"):
        holecard.train(algo="mine.py:train")


LOUD = """
import random
calls = []
def train(env, rounds, seed):
    print("training")
    calls.append(seed)
    assert len(calls) == 1
    for _ in range(rounds // 2 if seed < 2 else rounds + 1):
        env.reset(), env.step(0)
    limit = random.randrange(12, 21)
    return lambda seen: seen[0] < limit
"""


def test_the_command_isolates_resumes_and_reports(cli, tmp_path, monkeypatch):
    shrink_tasks(monkeypatch)
    (tmp_path / "loud.py").write_text(LOUD)
    line = "benchmark loud.py:train:name=Ours --tasks classic --workers 1 --out b --json --seeds"
    shown = cli(f"{line} 2")
    (row,), before = shown.json["results"], trials(tmp_path / "b")
    assert (row["algo"], row["track"], row["rounds"]) == ("Ours", "model-free", 50)
    assert "training" in shown.err and "50% on classic-v1" in shown.json["notes"][0]
    assert holecard.load("b").as_json() == {k: v for k, v in shown.json.items() if k != "out"}

    longer = cli(f"{line} 3")
    assert longer.status == 1 and "seeds [2]: BudgetSpent: The budget of 50 rounds" in longer.err
    assert longer.err.count("training\n") == 1 and trials(tmp_path / "b") == before

    (tmp_path / "loud.py").write_text(LOUD.replace("12, 21", "13, 21"))
    assert cli(f"{line.replace('--out b', '')} 2").err.count("training\n") == 2


def test_a_function_gives_the_same_in_processes_and_in_compare(monkeypatch):
    monkeypatch.setattr("holecard.experiments.workers.MIN_PROCESS_ROUNDS", 0)
    namespace = {"__name__": "__main__"}
    exec(LOUD, namespace)
    here, apart = (
        holecard.compare(namespace["train"], "gymnasium", 50, 2, workers=n, out=str(n))
        for n in (1, 2)
    )
    assert not here.failures and here.results == apart.results == holecard.load("2").results


@pytest.mark.torch
def test_the_stable_baselines3_example_learns_from_its_whole_budget():
    """Always standing, which an agent learns first, has a regret of 0.14."""
    train = runpy.run_path(str(EXAMPLE))["train"]
    played, regret = run(train, rounds=15_000)
    assert played == 15_000 and 0 < regret < 0.06
    assert run(train, rounds=2000) == run(train, rounds=2000)
