"""Grading a class."""

import csv
import json
from pathlib import Path

import pytest

import holecard
from holecard import InputError, Interrupted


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


def test_a_stop_keeps_what_is_done_and_other_grades_are_not_replaced():
    hand_in("class/ann.json", 17)
    hand_in("class/bob.json", 15)

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        holecard.grade("class", "gymnasium", "out", progress=stop)
    (ann,) = stopped.value.run.results
    assert ann.report.is_file()
    hand_in("class/bob.json", 16)
    with pytest.raises(InputError, match="--force"):
        holecard.grade("class", "gymnasium", "out")


def test_the_limit():
    with pytest.raises(InputError, match="1,000"):
        holecard.grade([f"{number}.json" for number in range(1001)])
