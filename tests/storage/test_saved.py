import json
import random
import shutil

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from tests.helpers import DATA

SAVED = DATA / "saved"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def run_folder(tmp_path):
    return shutil.copytree(SAVED / "train", tmp_path / "run")


def test_a_run_opens_whole(tmp_path):
    run = holecard.train(Rules(decks="inf"), "policy-gradient", 20_000, step_size=0.1)
    again = holecard.load(holecard.save(run, "run"))
    assert set(contents(tmp_path / "run")) == {
        "report.html",
        "chart.csv",
        "q.csv",
        "run.json",
        "strategy.npz",
    }
    for name in ("training", "rounds", "seconds", "exact", "curve", "history"):
        assert getattr(again, name) == getattr(run, name)
    assert np.array_equal(again.values, run.values) and np.array_equal(again.visits, run.visits)
    assert np.array_equal(again.strategy.probabilities, run.strategy.probabilities)


@pytest.mark.parametrize(
    ("name", "figure"), [("train", "ev"), ("count", "win_rate"), ("shoe", "win_rate")]
)
def test_format_1_opens(name, figure):
    recorded = json.loads((SAVED / name / "run.json").read_text())
    assert recorded["format"] == 1
    assert getattr(holecard.load(SAVED / name), figure) == pytest.approx(
        recorded[figure], abs=1e-12
    )


def test_a_format_1_comparison_opens_with_its_figures(tmp_path):
    recorded = json.loads((SAVED / "compare" / "run.json").read_text())
    old = holecard.load(SAVED / "compare")
    for comparison in (old, holecard.load(holecard.save(old, "copy"))):
        rows = [result._asdict() for result in comparison.results]
        assert [row.pop("track") for row in rows] == ["model-free", "knows-rules"]
        assert rows == recorded["results"]
        assert comparison.contests() == recorded["contests"]
        assert comparison.finals("model").mean() == pytest.approx(recorded["results"][1]["regret"])


@pytest.mark.parametrize("name", ["train", "count"])
def test_saving_an_old_run_does_not_pass_it_off_as_new(tmp_path, name):
    holecard.save(holecard.load(SAVED / name), "copy")
    manifest = json.loads((tmp_path / "copy" / "run.json").read_text())
    assert (manifest["format"], manifest["made_by"]["holecard"]) == (2, "0.1.0")


@pytest.mark.parametrize("name", ["train", "count"])
def test_format_1_with_another_runs_arrays_is_not_loaded(cli, tmp_path, name):
    shutil.copytree(SAVED / name, tmp_path / "old")
    cli(f"{name} --rounds 1000 --seed 5 --out other")
    shutil.copy("other/strategy.npz", "old")
    with pytest.raises(InputError, match="another run"):
        holecard.load("old")


def test_a_different_run_is_only_replaced_by_force(cli, run_folder):
    before = contents(run_folder)
    refused = cli("train --rounds 1e12 --out run")
    assert refused.status == 2 and "--force" in refused.err and contents(run_folder) == before
    (run_folder / "notes.txt").write_text("mine")
    assert cli("count --rounds 10k --out run --force").status == 0
    assert "notes.txt" in contents(run_folder) and "q.csv" not in contents(run_folder)
    assert cli("count --rounds 10k --out run").status == 0


def test_a_users_own_files_are_not_replaced(cli, tmp_path):
    (tmp_path / "chart.csv").write_text("mine")
    for command in (
        "train --rounds 100 --out .",
        "solve --chart chart.csv",
        "score basic --out chart.csv",
    ):
        assert cli(command).status == 2
    assert cli("score basic --out . --force").status == 0  # It writes no chart.csv.
    assert (tmp_path / "chart.csv").read_text() == "mine"


def test_a_stopped_run_does_not_replace_the_finished_one(tmp_path):
    def stop(done, total):
        raise KeyboardInterrupt

    holecard.train(rounds=5000, out="run")
    with pytest.raises(holecard.Interrupted) as stopped:
        holecard.train(rounds=5000, out="run", progress=stop)
    assert (holecard.load("run").rounds, holecard.load(stopped.value.folder).rounds) == (5000, 100)


def test_a_newer_format(run_folder):
    manifest = json.loads((run_folder / "run.json").read_text())
    (run_folder / "run.json").write_text(json.dumps(manifest | {"format": 3}))
    with pytest.raises(InputError, match="newer holecard"):
        holecard.score(run_folder)


@pytest.mark.parametrize("name", ["run.json", "strategy.npz"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[: len(b) // 2],
        lambda b: b"[]",
        lambda b: b[:900] + b"\xff" * 50 + b[950:],
        None,
    ],
)
def test_damaged_files(run_folder, name, damage):
    path = run_folder / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(InputError, match="damaged"):
        holecard.score(run_folder)


@pytest.mark.parametrize("name", ["train", "count"])
def test_no_wrong_value_in_a_manifest_gets_past_as_a_crash(cli, tmp_path, name):
    folder, rng = shutil.copytree(SAVED / name, tmp_path / "run"), random.Random(0)
    manifest, statuses = json.loads((folder / "run.json").read_text()), set()
    for part in (manifest, manifest["request"]):
        for key, kept in list(part.items()):
            part[key] = rng.choice([None, -1, "x", [], [[]], {"a": 1}, 1e400])
            (folder / "run.json").write_text(json.dumps(manifest))
            statuses.add(cli("score run --json" if name == "train" else "count run --json").status)
            part[key] = kept
    assert statuses == {0, 2}


def test_a_strategy_that_is_not_one(run_folder):
    arrays = dict(np.load(run_folder / "strategy.npz"))
    for wrong in (
        np.ones(5),
        arrays["probabilities"] * np.nan,
        np.roll(arrays["probabilities"], 1, axis=-1),
        np.array([print]),
    ):
        np.savez(run_folder / "strategy.npz", **arrays | {"probabilities": wrong})
        with pytest.raises(InputError, match="damaged"):
            holecard.load(run_folder)
