import runpy
import shutil
import signal
import sys
from itertools import islice
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest

import holecard
from holecard.offline.episodes import env_to_log, episodes, exploring
from tests.helpers import ROOT, random_strategy, unusual_rules

GAME = "gymnasium"


def check_replay(dataset):
    """Each round is dealt again from its seed, in the environment that Minari makes."""
    env = dataset.recover_environment()
    notes = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, note in zip(dataset, notes, strict=True):
        seen = episode.observations
        seen = np.transpose(seen) if isinstance(seen, tuple) else seen
        first, info = env.reset(seed=note["seed"])
        after, rewards, over, cut, infos = zip(*map(env.step, episode.actions), strict=True)
        assert np.array_equal(seen, [first, *after])
        assert np.array_equal(episode.rewards, rewards) and over[-1]
        assert np.array_equal([episode.terminations, episode.truncations], [over, cut])
        for key in info:
            assert np.array_equal(episode.infos[key], [each[key] for each in (info, *infos)])


def test_minari_opens_what_the_command_logs(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    said = cli("log basic --rounds 120 --epsilon 0.9 --decks 1 --seed 3 --out sets --json").json
    assert [path.name for path in tmp_path.iterdir()] == ["sets"]
    monkeypatch.setenv("MINARI_DATASETS_PATH", said["out"])
    assert [*minari.list_local_datasets()] == [said["dataset_id"]] == ["basic-v0"]
    dataset = minari.load_dataset("basic-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (120, said["steps"])
    check_replay(dataset)
    infos = [episode.infos for episode in dataset]
    assert any(info["hand"].any() for info in infos)  # A split.
    assert any(info["action_mask"][0].sum() == 1 for info in infos)  # A round with no choice.

    rules, notes = holecard.Rules(decks=1, penetration=0), dataset.storage.metadata
    assert (
        dataset.recover_environment().unwrapped.rules == holecard.Rules(**notes["rules"]) == rules
    )
    assert (notes["seed"], notes["epsilon"], notes["behaviour_ev"]) == (3, 0.9, said["ev"])
    assert minari.get_normalized_score(dataset, holecard.solve(rules).optimal_ev) == 1


def test_an_agent_is_logged_on_its_own_environment():
    def mixed(seen):
        return [0.1, 0.9] if seen[0] < 17 else [0.9, 0.1]

    env = gym.make("Blackjack-v1")
    log = holecard.log(lambda seen: int(seen[0] < 17), env, 30, epsilon=0.2)
    assert log.ev == pytest.approx(holecard.score(mixed, env).ev)
    assert log.dataset().observation_space == env.observation_space
    check_replay(log.dataset())
    for episode in log.dataset():
        expected = [mixed([total]) for total in episode.observations[0][:-1]]
        assert np.allclose(episode.infos["action_probabilities"][:-1], expected)


@pytest.mark.parametrize("seed", range(2))
def test_the_logged_probabilities_are_those_that_were_used(seed):
    rules = unusual_rules(seed, penetration=0)
    behaviour = exploring(random_strategy(seed, deterministic=True, rules=rules), 0.3, rules)
    played = [*islice(episodes(behaviour, env_to_log(behaviour, rules, None, None), seed), 2000)]
    chances, masks = (
        np.concatenate([episode.infos[key][:-1] for episode in played])
        for key in ("action_probabilities", "action_mask")
    )
    taken = np.eye(5)[np.concatenate([episode.actions for episode in played])]
    assert np.array_equal(chances > 0, masks) and (taken <= masks).all()
    for among in (chances > 0.5, chances < 0.5):
        surprise = ((taken - chances) * among).sum(axis=0)
        assert (surprise**2 <= 16 * (chances * (1 - chances) * among).sum(axis=0)).all()
    returns = np.array([sum(episode.rewards) for episode in played])
    error = returns.mean() - holecard.score(behaviour, rules).ev
    assert abs(error) < 4 * returns.std() / np.sqrt(len(returns))


def test_the_observation_shows_what_the_strategy_goes_by():
    assert holecard.log("basic", rounds=1).observe == "total"
    assert holecard.log("optimal", rounds=1).observe == "composition"
    assert holecard.log("optimal", rounds=1, observe="total").observe == "total"


def test_a_dataset_is_never_replaced():
    first = holecard.log("random", GAME, 5, name="mine")
    before = {path: path.read_bytes() for path in first.path.glob("data/*")}
    second = holecard.log("random", GAME, 8, name="mine")
    assert (first.dataset_id, second.dataset_id) == ("mine-v0", "mine-v1")
    assert len(before) == 2 and all(path.read_bytes() == was for path, was in before.items())
    assert np.array_equal(first.dataset()[4].observations, second.dataset()[4].observations)


def test_a_stop_keeps_what_was_logged():
    with pytest.raises(holecard.Interrupted) as stop:
        holecard.log("basic", GAME, 1000, progress=lambda *_: signal.raise_signal(signal.SIGINT))
    log = stop.value.run
    assert 0 < log.rounds == len(log.dataset()) < 1000 and len(log.dataset()[-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rounds 2M", "at most 1,000,000"),
        ("--name ../up", "letters, digits"),
        ("--epsilon 10", "epsilon"),
        ("--penetration 0.5", "full shoe"),
        ("--rounds 1M", "make room"),
    ],
)
def test_refusals_leave_nothing_behind(options, message, cli, monkeypatch):
    disk = shutil.disk_usage(".")._replace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    refused = cli(f"log basic {options}")
    assert refused.status == 2 and message in refused.err and not [*Path().iterdir()]


@pytest.mark.parametrize("package", ["minari", "h5py"])
def test_without_the_extra(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, "holecard.offline.storage", raising=False)
    with pytest.raises(holecard.InputError, match="'offline' extra"):
        holecard.log("basic")


def test_the_example_finds_the_exact_values(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["off_policy.py", "600"])
    example = runpy.run_path(f"{ROOT}/examples/off_policy.py")
    assert len(example["results"]) == 6
    for exact, estimate, margin in example["results"]:
        assert abs(estimate - exact) < 1.5 * margin < 0.7
    weights = example["weights"]  # Their mean is 1 only if the logged probabilities are true.
    assert abs(weights.mean() - 1) < 3 * weights.std() / np.sqrt(len(weights)) < 0.2
