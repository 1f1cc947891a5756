"""A user's agent on Counting-v0."""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.agents.adapters import adapt
from holecard.counting import agent as counting_agent
from holecard.counting.agent import VectorisedRunner, runner_for

RULES = Rules(decks=2)
RAMP = {1: 2, 2: 4, 3: 6}


@pytest.fixture(autouse=True)
def short_pilot(monkeypatch):
    monkeypatch.setattr(counting_agent, "PILOT_ROUNDS", 400)


def make(**options):
    return gym.make("holecard/Counting-v0", **{"rules": RULES} | options)


def mimic(seen):
    bet = 6 + np.clip(2 * seen[..., -1], 1, 6)
    return np.where(seen[..., 0], bet, np.where(seen[..., 1], 5, seen[..., 3] < 17))


def singly(seen):
    return int(mimic(seen))


@pytest.fixture(scope="module")
def compiled():
    return holecard.count("mimic-the-dealer", RULES, ramp=RAMP, rounds=2_000_000)


def agrees(run, other):
    return abs(run.win_rate - other.win_rate) < 3.5 * np.hypot(run.win_rate_se, other.win_rate_se)


@pytest.mark.parametrize(("agent", "rounds"), [(mimic, 100_000), (singly, 8000)])
def test_it_earns_what_the_same_strategy_and_ramp_do(compiled, agent, rounds, monkeypatch):
    monkeypatch.setattr(counting_agent, "PILOT_ROUNDS", 2000)
    run = holecard.count(agent, make(), rounds=rounds)
    assert run.rounds == rounds and agrees(run, compiled)
    assert abs(run.flat_ev - compiled.flat_ev) < 3.5 * np.hypot(run.flat_ev_se, compiled.flat_ev_se)
    assert run.sd == pytest.approx(compiled.sd, rel=0.1)
    ours, theirs = (each.sample.outcomes.sum(axis=0) / each.rounds for each in (run, compiled))
    assert ours == pytest.approx(theirs, abs=0.02)
    assert run.win_rate_se < run.sd / np.sqrt(rounds) / 4
    assert all(row.bet == np.clip(2 * row.true_count, 1, 6) for row in run.table)


def test_only_a_stateless_agent_is_vectorised():
    rng, env = np.random.default_rng(0), make()
    doubled = gym.wrappers.TransformObservation(make(), lambda seen: 2 * seen, None)
    cases = [
        (mimic, env, True),
        (lambda seen: np.eye(19)[mimic(seen).astype(int)], env, True),
        (lambda seen: mimic(seen / 2), doubled, True),
        (singly, env, False),
        (lambda seen: mimic(seen) * (rng.random() < 0.9), env, False),
        (lambda seen: mimic(seen) * (seen[..., 3].mean() < 17), env, False),
        (lambda seen: mimic(seen) * env.unwrapped.action_masks()[0], env, False),
        (mimic, gym.wrappers.NormalizeObservation(make()), False),
        (mimic, gym.wrappers.TimeLimit(make(), 150), False),
    ]
    for agent, place, batched in cases:
        assert (
            isinstance(runner_for(adapt(agent), place, place.unwrapped), VectorisedRunner)
            == batched
        )


class OnlyBets(gym.Wrapper):
    def step(self, action):
        seen, _, over, *rest = self.env.step(action)
        while not seen[0]:
            seen, _, over, *rest = self.env.step(singly(seen))
        return seen, 0.0, over, *rest


class Stacked(gym.Wrapper):
    def reset(self, seed=None, options=None):
        return self.env.reset(seed=seed, options={"cards": [1, 5, 10, 5]})


def test_rounds_are_taken_from_beneath_the_wrappers():
    wrapped, bare = (
        holecard.count(singly, env=env, rounds=500) for env in (OnlyBets(make()), make())
    )
    assert wrapped.price == bare.price and wrapped.agent_bets.variance_reduced


def test_stacked_cards_get_no_variance_reduction():
    run = holecard.count(singly, Stacked(make()), rounds=3000)
    assert not run.agent_bets.variance_reduced
    assert run.flat_ev == pytest.approx(run.sample.rewards.mean)


def test_a_table_must_be_keyed_by_the_observation():
    with pytest.raises(InputError, match="none of the states"):
        holecard.count({(12, 2, 0): [0, 1]}, make(), rounds=100)
    run = holecard.count(defaultdict(lambda: np.zeros(19)), make(), rounds=100)
    assert run.agent_bets.missing_states > 100 and {row.bet for row in run.table} == {1}


def test_its_folder_and_what_can_be_repriced(tmp_path):
    run = holecard.count(mimic, make(), rounds=1000, out=tmp_path / "agent")
    assert "Mean bet" in (tmp_path / "agent/report.html").read_text()
    assert holecard.load(tmp_path / "agent").price == run.price
    assert holecard.count(tmp_path / "agent", bankroll=50).price == run.reprice(bankroll=50).price
    assert run.reprice(bankroll=50).bankroll == 50
    for refused, cause in [
        (lambda: run.reprice(spread=4), "its own"),
        (lambda: holecard.count(mimic, make(), ramp=RAMP), "its own"),
        (lambda: holecard.count(mimic, make(), system="ko"), "gym.make"),
        (lambda: holecard.count(mimic), "Counting-v0"),
        (lambda: holecard.count("basic", make()), "for an agent"),
        (lambda: holecard.count(run, rounds=1000), "not the agent"),
        (lambda: holecard.score(tmp_path / "agent"), "not the agent"),
        (lambda: holecard.simulate(mimic, make()), r"count\(agent, env\)"),
        (lambda: holecard.count(singly, make(), rounds=1000, out=tmp_path / "agent"), "different"),
    ]:
        with pytest.raises(InputError, match=cause):
            refused()


def test_ctrl_c_keeps_whole_shoes():
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.count(mimic, make(), progress=stop)
    assert stopped.value.run.interrupted and stopped.value.run.sample.shoes == 64


@pytest.mark.torch
def test_real_models_are_asked_in_batches():
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import PPO

    for algo in (PPO, MaskablePPO):
        env = make()
        model = algo("MlpPolicy", env, n_steps=32, batch_size=32, seed=0).learn(64)
        assert isinstance(runner_for(adapt(model), env, env.unwrapped), VectorisedRunner)
        one_by_one = holecard.count(model, gym.wrappers.TimeLimit(env, 10**6), rounds=500)
        assert agrees(holecard.count(model, env, rounds=20_000), one_by_one)
