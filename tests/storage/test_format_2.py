"""Folders that release 0.2.0 wrote open with the figures that they had."""

import json
import shutil

import pytest

import holecard
from tests.helpers import DATA

FOLDERS = DATA / "format2"
COUNT_FIGURES = "flat_ev", "win_rate", "win_rate_se", "sd", "score", "n0", "risk_of_ruin"


def recorded(name):
    manifest = json.loads((FOLDERS / name / "run.json").read_text(encoding="utf-8"))
    assert (manifest["format"], manifest["made_by"]["holecard"]) == (2, "0.2.0")
    return manifest


def loaded_and_copied(name):
    result = holecard.load(FOLDERS / name)
    return result, holecard.load(holecard.save(result, "copy"))


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("train", ("ev", "regret", "rounds")),
        ("count", (*COUNT_FIGURES, "per_hour", "trip_risk")),
        ("learned", COUNT_FIGURES),
        ("shoe", COUNT_FIGURES),
    ],
)
def test_a_run(name, figures):
    expected = {figure: recorded(name)[figure] for figure in figures}
    for run in loaded_and_copied(name):
        assert {figure: getattr(run, figure) for figure in figures} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("ranking", ("name", "score", "per_hour", "risk_of_ruin")),
        ("compare", ("algo", "regret", "low", "high")),
        ("benchmark", ("task", "regret", "low", "high")),
    ],
)
def test_a_table_of_results(name, columns):
    expected = [row[column] for row in recorded(name)["results"] for column in columns]
    for table in loaded_and_copied(name):
        found = [getattr(row, column) for row in table.results for column in columns]
        assert found == pytest.approx(expected)


def test_a_card_is_still_a_player(cli):
    run = cli("count --rounds 10k --json", FOLDERS / "card").json
    assert len(run["indices"]) == len(recorded("card")["indices"]) == 5


@pytest.mark.parametrize(
    ("name", "command"), [("score", "score basic"), ("grade", "grade frozen --rules european")]
)
def test_a_score_and_grades_are_not_replaced_unasked(cli, name, command):
    shutil.copytree(DATA / "frozen" / "class", "frozen")
    shutil.copytree(FOLDERS / name, "old")
    refused = cli(f"{command} --out old")
    assert refused.status == 2 and "a different run" in refused.err
