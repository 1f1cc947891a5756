import os
import runpy
import shutil
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import holecard
from holecard.offline.dataset import EPISODE_BYTES
from holecard.offline.log import env_to_log, episodes, epsilon_greedy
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
        paid = infos[-1].get("hand_rewards", rewards[-1:])
        assert episode.infos["hand_rewards"].tolist() == [[0] * 4] * len(rewards) + [
            [*paid, 0, 0, 0][:4]
        ]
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
    behaviour = epsilon_greedy(random_strategy(seed, deterministic=True, rules=rules), 0.3, rules)
    env = env_to_log(behaviour, rules, None, None)
    played = [arrays for _, arrays in islice(episodes(behaviour, env, seed), 2000)]
    probabilities, masks = (
        np.concatenate([episode["infos"][key][:-1] for episode in played])
        for key in ("action_probabilities", "action_mask")
    )
    taken = np.eye(5)[np.concatenate([episode["actions"] for episode in played])]
    assert np.array_equal(probabilities > 0, masks) and (taken <= masks).all()
    for among in (probabilities > 0.5, probabilities < 0.5):
        surprise = ((taken - probabilities) * among).sum(axis=0)
        assert (surprise**2 <= 16 * (probabilities * (1 - probabilities) * among).sum(axis=0)).all()
    returns = np.array([sum(episode["rewards"]) for episode in played])
    error = returns.mean() - holecard.score(behaviour, rules).ev
    assert abs(error) < 4 * returns.std() / np.sqrt(len(returns))


@pytest.mark.parametrize(("rules", "remembered"), [(GAME, 4096), ("spanish-21", 20)])
def test_minari_reads_back_the_arrays_that_were_played(rules, remembered, monkeypatch):
    monkeypatch.setattr("holecard.offline.hdf5._REMEMBERED", remembered)
    log = holecard.log("random", rules, 300)  # More than one batch.
    played = episodes(log.behaviour, env_to_log(log.behaviour, log.rules, None, None), 0)
    for episode, (_, arrays) in zip(log.dataset(), played, strict=False):
        if rules == GAME:
            arrays["observations"] = tuple(arrays["observations"].values())
        assert data_equivalence({name: getattr(episode, name) for name in arrays}, arrays, True)
    assert (log.path / "data/main_data.hdf5").stat().st_size < 300 * EPISODE_BYTES


def test_the_observation_shows_what_the_strategy_depends_on():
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


def test_files_that_it_did_not_write_are_left_alone(cli):
    Path("sets/basic-v1/data").mkdir(parents=True)
    own = [Path("sets/basic-v0"), Path("sets/basic-v1/data/metadata.json"), Path("sets/notes.txt")]
    for path in own:
        path.write_text("mine")
    assert cli("log basic --rounds 2 --out sets --json").json["dataset_id"] == "basic-v2"
    assert cli("log basic --rounds 2 --out sets/notes.txt").status == 2
    assert all(path.read_text() == "mine" for path in own)


def test_minari_can_add_to_a_dataset():
    dataset = holecard.log("basic", GAME, 3).dataset()
    dataset.storage.update_from_storage(holecard.log("random", GAME, 2).dataset().storage)
    assert len(list(dataset.storage.get_episodes(range(dataset.storage.total_episodes)))) == 5


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and a limit on file sizes")
def test_a_limit_on_file_size_and_a_kill_leave_nothing_broken(monkeypatch):
    script = """
import os, resource, signal, holecard
from holecard.cli import run
for name, limit in (("cut", 5_500_000), ("none", 1_000_000)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    print(run(f"log basic --rules gymnasium --name {name} --out sets".split()), flush=True)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
kill = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
holecard.log("basic", "gymnasium", name="killed", out="sets", progress=kill)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL and done.stdout.split()[-2:] == ["1", "2"]
    assert done.stderr.count("File too large") == 2 and "has only" in done.stderr
    assert sorted(path.name for path in Path("sets").iterdir()) == ["cut-v0", "killed-v0"]
    assert "unfinished" in Path("sets/killed-v0/UNFINISHED.txt").read_text()

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").absolute()))
    assert [*minari.list_local_datasets()] == ["cut-v0"]
    dataset = minari.load_dataset("cut-v0")
    assert 0 < len(dataset) < 10_000 and len(dataset[len(dataset) - 1])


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
    for module in ("dataset", "hdf5"):
        monkeypatch.delitem(sys.modules, f"holecard.offline.{module}", raising=False)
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
