import errno
import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import holecard
from holecard import InputError
from holecard.storage.folder import Folder
from holecard.storage.manifest import read_manifest
from tests.helpers import DATA


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def stopped_at(rounds, **options):
    def stop(done, total):
        if done >= rounds:
            raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.train(rounds=50_000, out="run", progress=stop, **options)
    return stopped.value.folder


@pytest.mark.parametrize("force", [False, True])
def test_the_longer_of_two_stopped_runs_stays(force):
    assert stopped_at(1000) == stopped_at(2000, force=force) == Path("run")
    shorter = stopped_at(100, force=force)
    assert (holecard.load("run").rounds, holecard.load(shorter).rounds) == (2000, 100)


def test_force_does_not_put_a_fragment_in_place_of_a_finished_run():
    holecard.train(rounds=100, out="run")
    before = contents("run")
    assert holecard.load(stopped_at(1000, force=True)).rounds == 1000
    assert contents("run") == before


def test_a_folder_that_was_taken_meanwhile():
    def take(done, total):
        if done == total:
            holecard.train(rounds=100, out="run")

    with pytest.raises(holecard.Unsaved, match="different run") as unsaved:
        holecard.train(rounds=200, out="run", progress=take)
    assert (holecard.load("run").rounds, holecard.load(unsaved.value.folder).rounds) == (100, 200)


def test_writers_at_the_same_time_do_not_mix(tmp_path):
    def write(number):
        files = {f"{name}.csv": str(number) for name in range(30)}
        Folder(tmp_path, "train", {"seed": number}, force=True).write({}, files)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    last = read_manifest(tmp_path)["request"]["seed"]
    assert {path.read_text() for path in tmp_path.rglob("*.csv")} == {str(last)}


@pytest.mark.parametrize(
    "line", ["train --rounds 100", "count --rounds 10k", "compare sarsa --rounds 100 --seeds 2"]
)
def test_figures_are_printed_although_every_disk_is_full(cli, monkeypatch, line):
    write = Path.write_bytes

    def fill_up(path, content):
        if content.startswith((b"<", b"[")):  # The report, and a comparison's single runs.
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    monkeypatch.setattr("tempfile.tempdir", "temporary")
    shown = cli(f"{line} --json")
    assert shown.status == 1 and "No space left" in shown.err
    assert json.loads(shown.out).keys() & {"ev", "flat_ev", "results"}


@pytest.mark.parametrize("name", ["strategy.npz", "q.csv", "report.html", "run.json"])
def test_a_file_that_cannot_be_replaced_leaves_the_old_run_whole(cli, monkeypatch, name):
    cli("train --rounds 100 --out run")
    before, replace = contents("run"), Path.replace

    def open_in_excel(source, target):
        if target == Path("run", name):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(Path, "replace", open_in_excel)
    shown = cli("train --rounds 200 --out run --force --json")
    assert shown.status == 1 and contents("run") == before
    assert holecard.load(json.loads(shown.out)["out"]).rounds == 200


@pytest.mark.parametrize("name", ["strategy.npz", "q.csv"])
def test_a_folder_that_mixes_two_runs_is_not_loaded(name):
    for seed in (0, 1):
        holecard.train(rounds=100, seed=seed, out=f"run{seed}")
    shutil.copy(f"run1/{name}", "run0")
    for use in (holecard.load, holecard.score):
        with pytest.raises(InputError, match=f"{name} was edited, or comes from another run"):
            use("run0")


@pytest.mark.parametrize("old", [False, True])
def test_force_deletes_none_of_the_users_files(tmp_path, old):
    if old:
        shutil.copytree(DATA / "saved" / "train", "run")
    else:
        holecard.train(rounds=100, out="run")
    for name in ("indices.csv", "ramp.csv"):
        Path("run", name).write_text("mine")
    holecard.count(rounds=10_000, out="run", force=True)
    assert Path("run/indices.csv").read_text() == "mine" and not Path("run/q.csv").exists()
    assert [path.read_text() for path in tmp_path.glob("run/earlier/*/*")] == ["mine"]


def test_a_signal_waits_until_the_run_is_saved(monkeypatch):
    def interrupted_replace(source, target):
        signal.raise_signal(signal.SIGTERM)
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", interrupted_replace)
    with pytest.raises(holecard.Interrupted):
        holecard.train(rounds=100, out="run")
    assert not holecard.load("run").interrupted
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_learned_counter_is_saved_to_its_own_folder_without_force():
    run = holecard.train(observe="count", rounds=20_000, out="run")
    assert holecard.save(run, "run") == holecard.save(holecard.load("run"), "run") == Path("run")
    with pytest.raises(InputError, match="different run"):
        holecard.save(run.reprice(bankroll=5), "run")
