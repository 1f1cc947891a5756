"""Grading a class."""

import csv
import json
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
import tracemalloc
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError, Interrupted
from holecard.agents import grading
from tests.helpers import BASIC_CHART, BASIC_EV, DATA, OPTIMAL_EV, read_csv
from tests.readers.test_grid import OVERSIZED

HIT_17 = 0.032739  # The regret of hitting below 17 on Blackjack-v1.


def hand_in(path, stands_on):
    states = [(t, up, ace) for ace in (0, 1) for t in range(4 + 8 * ace, 22) for up in range(1, 11)]
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({str(state): int(state[0] < stands_on) for state in states}))


def test_a_class(cli):
    hand_in("class/zelda.json", 20)
    hand_in("class/Quentin/work/q.json", 15)
    hand_in("class/=<b>x.json", 17)
    Path("class/Quentin/README.md").write_text("My homework")
    Path("class/broken.json").write_text("{")
    Path("class/.DS_Store").write_text("")
    outcome = cli("grade class --rules gymnasium --out class/graded --json")
    assert outcome.status == 1
    grades = json.loads(outcome.out)
    names = [row["name"] for row in grades["results"]]
    assert names == ["Quentin", "=<b>x", "zelda"]
    assert [row["name"] for row in grades["failures"]] == ["broken"]
    expected = holecard.score(lambda seen: seen[0] < 15, "gymnasium")
    assert grades["results"][0]["regret"] == pytest.approx(expected.regret)
    private = Path(grades["results"][0]["report"]).read_text(encoding="utf-8")
    assert "Quentin" in private and "zelda" not in private
    overview = Path("class/graded/report.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;x" in overview and "<b>" not in overview and "common mistakes" in overview
    rows = csv.DictReader(Path("class/graded/results.csv").read_text().splitlines())
    assert [row["name"] for row in rows] == ["'=<b>x", "broken", "Quentin", "zelda"]


def test_names_do_not_collide():
    paths = ["a/q.json", "b/q.json", "a/Zoë.json", "b/ZOE.json", "a/日本.json", "a/中国.json"]
    for path in paths:
        hand_in(path, 17)
    results = holecard.grade([*paths, "a/../a/q.json"], "gymnasium", "out").results
    assert {one.name for one in results} == {"a/q", "b/q", "Zoë", "ZOE", "日本", "中国"}
    assert len({one.report.name.lower() for one in results}) == len(paths)
    assert {one.report.parent for one in results} == {Path("out").absolute()}


def test_a_student_with_two_answers_is_asked_for_one():
    hand_in("class/ann/first.json", 17)
    hand_in("class/ann/second.json", 15)
    (failure,) = holecard.grade("class", "gymnasium").failures
    assert "2 strategies" in failure.reason


def test_a_lone_student_with_statistics_is_not_taken_for_a_class():
    for name in ("Q", "V", "N"):
        save(f"class/ann/{name}.npy", q_table())
    assert files_graded("class")[1:] == ({"ann": "Q.npy"}, {})


def test_checkpoints_give_way_and_a_readme_is_not_graded():
    hand_in("class/ann/q_table_final.json", 17)
    for name in ("ann", "bob"):
        hand_in(f"class/{name}/checkpoints/q_table_ep1000.json", 20)
        hand_in(f"class/{name}/checkpoints/q_table_ep5000.json", 15)
    Path("class/cy").mkdir()
    shutil.copy(BASIC_CHART, "class/cy/README.md")
    _, graded, failed = files_graded("class", "gymnasium")
    assert graded == {"ann": "q_table_final.json"}
    assert "2 strategies" in failed["bob"] and "README.md" in failed["cy"]


def test_a_stop_keeps_what_is_done_and_other_grades_are_not_replaced():
    hand_in("class/ann.json", 17)
    hand_in("class/bob.json", 15)

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        holecard.grade("class", "gymnasium", "out", progress=stop)
    (ann,) = stopped.value.run.results
    assert ann.report.is_file()
    problems = {row["name"]: row["problem"] for row in read_csv(Path("out/results.csv"))}
    assert problems == {"ann": "", "bob": "Not graded: grading was stopped."}
    hand_in("class/bob.json", 16)
    with pytest.raises(InputError, match="--force"):
        holecard.grade("class", "gymnasium", "out")


def test_the_limit():
    with pytest.raises(InputError, match="1,000"):
        holecard.grade([f"{number}.json" for number in range(1001)])


def files_graded(*arguments, **options):
    grades = holecard.grade(*arguments, **options)
    graded = {row.name: Path(row.file).name for row in grades.results}
    return grades, graded, dict(grades.failures)


def q_table(noise=0):
    q = np.random.default_rng(noise).normal(0, 0.01, (32, 11, 2, 2))
    q[:17, :, :, 1] += 0.5
    q[17:, :, :, 0] += 0.5
    return q


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)


def zipped(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Path(path).read_bytes()


def test_the_file_that_was_meant_is_graded_or_the_student_is_flagged():
    for name in ("pickled", "truncated"):
        Path("class", name).mkdir(parents=True)
        shutil.copy(BASIC_CHART, f"class/{name}/chart.csv")
    Path("class/pickled/q_table.pkl").write_bytes(pickle.dumps({}))
    Path("class/truncated/q.json").write_text('{"(12, 2, 0)": [0.1, ')
    save("class/visits/q.npy", {(12, 2, 0): [0, 1]})
    save("class/visits/visits.npy", np.random.default_rng(0).integers(900, size=(32, 11, 2, 2)))
    for number, name in enumerate(("both", "values", "clutter", "scored", "graded", "reference")):
        save(f"class/{name}/Q.npy", q_table(number))
    Path("class/both/Q.pkl").write_bytes(pickle.dumps({}))
    save("class/values/V.npy", q_table().max(axis=-1))
    Path("class/clutter/run.json").write_text('{"episodes": 500000}')
    for number in range(60):
        hand_in(f"class/clutter/venv/lib/{number}.json", 20)
    shutil.copytree(DATA / "format2" / "score", "class/scored", dirs_exist_ok=True)
    shutil.copytree(DATA / "format2" / "grade", "class/graded", dirs_exist_ok=True)
    shutil.copy(BASIC_CHART, "class/reference/basic_strategy.csv")
    shutil.copytree(DATA / "charts" / "three_files", "class/parts")
    shutil.copytree(DATA / "format2" / "grade", "class/only grades")

    grades = holecard.grade("class", "gymnasium", "out")
    failed = dict(grades.failures)
    assert {"pickled", "truncated", "visits"} <= set(failed)
    graded = {row.name: Path(row.file).name for row in grades.results}
    assert graded.pop("parts") == "parts"
    assert graded == dict.fromkeys(
        ("both", "values", "clutter", "scored", "graded", "reference"), "Q.npy"
    )
    assert [row.regret for row in grades.results[1:]] == pytest.approx([HIT_17] * 6, abs=1e-6)
    assert set(failed) == {"pickled", "truncated", "visits", "only grades"}
    assert "q_table.pkl" in failed["pickled"] and "q.json" in failed["truncated"]
    assert "q.npy" in failed["visits"]
    gradebook = {row["name"]: row for row in read_csv(Path("out/results.csv"))}
    assert "Q.pkl" in gradebook["both"]["problem"] and gradebook["both"]["file"].endswith("Q.npy")


def test_runs_and_saved_scores_bring_their_rules(cli):
    run = holecard.train("gymnasium", "q-learning", 2000, out="class/bob/run")
    holecard.save(holecard.score(lambda o: int(o[0] < 17), gym.make("Blackjack-v1")), "class/ann")
    shutil.copy(BASIC_CHART, "class/cy.csv")
    graded = cli("grade class --out out --json").json
    regrets = {row["name"]: row["regret"] for row in graded["results"]}
    expected = {"ann": HIT_17, "bob": run.regret, "cy": OPTIMAL_EV - BASIC_EV}
    assert regrets == pytest.approx(expected, abs=1e-6)
    assert "different rules" in Path("out/report.html").read_text(encoding="utf-8")

    holecard.train("gymnasium", "q-learning", 1000, out="class/bob/run", force=True)
    assert "--force" in cli("grade class --out out").err


def test_a_class_as_platforms_export_it():
    save("q.npy", q_table())
    table = Path("q.npy").read_bytes()
    files = {
        "Ann Lee_17_assignsubmission_file_/Q.npy": table,
        "Ann Lee_17_assignsubmission_onlinetext_/onlinetext.html": "",
        "12345-6789 - Flo Ray - Jan 2, 2027 930 AM - q.npy": table,
        "12345-6789 - Flo Ray - Jan 2, 2027 930 AM - hw.py": "",
        "bob.zip": zipped("bob.zip", {"hw/q.npy": table, "hw/main.py": "", "__MACOSX/._q.npy": ""}),
        "cy/work.zip": zipped("work.zip", {"q.npy": table}),
        "doejo_LATE_4711_90210_q.npy": table,
        "doejo_LATE_4711_90211_train.py": "",
        "eve.pdf": "",
        "submission_metadata.yml": "",
        "README.md": "Homework 3",
    }
    zipped("export.zip", {f"wrapper/{name}": content for name, content in files.items()})
    shutil.unpack_archive("export.zip", "unpacked")
    for path in ("export.zip", "unpacked"):
        grades, graded, failed = files_graded(path)
        assert set(graded) == {"Ann Lee_17", "Flo Ray_12345", "bob", "cy", "doejo_4711"}
        assert list(failed) == ["eve"]
        assert sorted(grades.ignored) == ["README.md", "submission_metadata.yml"]
        assert tempfile.gettempdir() not in json.dumps(grades.as_json())


def test_layouts_value_errors_and_identical_values_are_in_the_gradebook():
    save("class/ann.npy", q_table(1))
    save("class/bob.npy", q_table(1).astype(np.float32))
    save("class/cy.npy", q_table(2))
    hand_in("class/dee.json", 17)
    hand_in("class/eli.json", 17)
    exact = holecard.values(gym.make("Blackjack-v1")).q
    copied = {str((t, u + 10 * (u == 1), a)): [q[0], q[1]] for (t, u, a), q in exact.items()}
    Path("class/fay.json").write_text(json.dumps(copied))
    grades = holecard.grade("class", out="out")
    rows = {row["name"]: row for row in read_csv(Path("out/results.csv"))}
    marks = {name: row["identical_to"] for name, row in rows.items() if row["identical_to"]}
    assert marks == {"ann": "bob", "bob": "ann", "fay": "the solver"}
    assert "ace 11" in rows["fay"]["layout"] and rows["dee"]["value_error"] == ""
    alone = holecard.score("class/cy.npy")
    assert float(rows["cy"]["value_error"]) == pytest.approx(alone.value_error)
    ann = next(row for row in grades.results if row.name == "ann")
    assert ann.score.mistakes == alone.mistakes
    assert "bob" not in ann.report.read_text(encoding="utf-8")


@pytest.fixture
def deep_submission():
    """Folders nested past Python's recursion limit, where paths can be that long."""
    depth = 1100 if sys.platform == "linux" else 40
    folders = [Path.cwd() / f"class/deep{'/d' * level}" for level in range(depth + 1)]
    Path("class").mkdir()
    for folder in folders:
        folder.mkdir()
    yield
    for folder in reversed(folders):  # shutil.rmtree, which pytest uses, may recurse.
        folder.rmdir()


def test_no_submission_stops_the_class(deep_submission, monkeypatch):
    hand_in("class/zoe.json", 17)
    OVERSIZED["overlapping merges"](Path("class"))
    zipped("class/bomb.zip", {"q.json": bytes(101_000_000)})
    Path("class/broken.zip").write_text("not a zip")
    grades = holecard.grade("class", "gymnasium")
    assert [row.name for row in grades.results] == ["zoe"]
    failed = dict(grades.failures)
    assert "levels of folders" in failed["deep"] and "past the limit" in failed["book"]
    assert "100 MB" in failed["bomb"] and "cannot be unpacked" in failed["broken"]

    grade_one = grading._grade_or_fail

    def misbehave(submission, *arguments):
        if submission.name == "slow":
            time.sleep(600)
        if submission.name == "greedy" and sys.platform == "linux":
            np.empty(4 * 10**9, np.uint8)
        if submission.name == "crash":
            os.abort()
        return grade_one(submission, *arguments)

    hand_in("unruly/zoe.json", 17)
    for name in ("slow", "greedy", "crash"):
        Path("unruly", name).mkdir()
    monkeypatch.setattr("holecard.agents.grading._grade_or_fail", misbehave)
    monkeypatch.setattr("holecard.agents.grading.MAX_SECONDS", 3)
    _, graded, failed = files_graded("unruly", "gymnasium")
    assert list(graded) == ["zoe"]
    assert all("3 seconds or 1,000 MB" in failed[name] for name in ("slow", "crash"))
    assert ("1,000 MB" in failed["greedy"]) == (sys.platform == "linux")


def test_a_worker_is_used_again_from_any_folder_and_replaced_if_it_was_killed(monkeypatch):
    def worker_after_grading(stands_on):
        hand_in(f"{stands_on}/class/ann.json", stands_on)
        with monkeypatch.context() as patch:
            patch.chdir(str(stands_on))
            (ann,) = holecard.grade("class").results
        assert ann.regret == holecard.score(f"{stands_on}/class/ann.json").regret
        return grading._idle_workers[os.getpid()].submit(os.getpid).result()

    first = worker_after_grading(15)
    assert worker_after_grading(17) == first
    os.kill(first, signal.SIGTERM)
    assert worker_after_grading(19) != first


def test_score_chooses_from_a_folder_as_grade_does():
    save("ann/Q.npy", q_table())
    save("ann/policy.npy", q_table().argmax(axis=-1))
    Path("ann/run.json").write_text('{"episodes": 500000}')
    assert holecard.score("ann").regret == pytest.approx(HIT_17, abs=1e-6)


def test_the_grades_do_not_hold_each_students_arrays():
    for number in range(12):
        save(f"class/{number}.npy", q_table(number))
    sizes = []
    tracemalloc.start()
    grades = holecard.grade(
        "class", "gymnasium", progress=lambda *_: sizes.append(tracemalloc.get_traced_memory()[0])
    )
    tracemalloc.stop()
    assert (sizes[-1] - sizes[1]) / 10 < 50_000
    assert len(grades.results) == 12
