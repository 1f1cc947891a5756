"""A saved score can be handed in, and saving one loses nothing."""

import json
import pickle
from pathlib import Path

import gymnasium as gym
import pytest

import holecard
from holecard import InputError
from tests.helpers import ROOT


def hit17(observation):
    return int(observation[0] < 17)


def test_a_saved_score_opens_with_its_rules_and_is_computed_again(cli):
    score = holecard.score(hit17, gym.make("Blackjack-v1"))
    holecard.save(score, "class/ann")
    manifest = Path("class/ann/run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"regret": 0, "ev": 0}))
    assert holecard.score("class/ann") == score == pickle.loads(pickle.dumps(score))
    assert cli("score class/ann --json").json["regret"] == pytest.approx(0.032739, abs=1e-6)
    assert cli("score class/ann --hit-soft-17 --json").json["ev"] != score.ev


def test_a_saved_score_keeps_its_action_values():
    env = gym.make("Blackjack-v1")
    table = {state: [q[0] + 0.25, q[1] + 0.25] for state, q in holecard.values(env).q.items()}
    holecard.save(holecard.score(table, env), "ann")
    assert holecard.score("ann").value_error == pytest.approx(0.25)


def test_the_commands_folder_of_one_score_opens_and_that_of_two_says_why_not(cli):
    one = cli("score never-bust --rules gymnasium --out one --json").json
    assert one["out"] == "one" and holecard.score("one").ev == one["ev"]
    assert cli("score never-bust basic --rules gymnasium --json").json["out"] is None
    cli("score never-bust basic --rules gymnasium --out two")
    assert "no single strategy" in cli("score two").err


def test_a_score_saved_by_release_0_2_says_why_it_cannot_be_opened():
    with pytest.raises(InputError, match=r"saved by holecard 0\.2\.0.*not the strategy"):
        holecard.score(ROOT / "tests/data/format2/score")


def test_a_command_never_replaces_its_input(cli):
    holecard.train("gymnasium", algo="q-learning", rounds=100, out="run")
    Path("chart.csv").write_text(holecard.solve("gymnasium").chart.to_csv())
    before = {path: path.read_bytes() for path in [*Path("run").iterdir(), Path("chart.csv")]}
    for line in ("score run --out run", "score chart.csv --out chart.csv"):
        for force in ("", "--force"):
            refusal = cli(f"{line} {force}").err
            assert "input" in refusal and "--force" not in refusal
    assert before == {path: path.read_bytes() for path in before}


def test_an_edited_table_of_scores_is_not_lost(cli):
    cli("score basic --rules gymnasium --out scores.csv")
    edited = Path("scores.csv").read_text() + "mine,1,2,3,4\n"
    Path("scores.csv").write_text(edited)
    cli("score optimal --rules gymnasium --out scores.csv")
    assert edited in [path.read_text() for path in Path().glob("scores.csv*")]


def test_scores_are_saved_elsewhere_if_their_folder_fails(cli, monkeypatch):
    mkdir = Path.mkdir

    def full_disk(path, *args, **options):
        if path.name == "full":
            raise OSError(28, "No space left on device")
        mkdir(path, *args, **options)

    monkeypatch.setattr(Path, "mkdir", full_disk)
    outcome = cli("score basic --rules gymnasium --out full --json")
    assert outcome.status == 1 and "was saved in" in outcome.err
    assert Path(json.loads(outcome.out)["out"], "report.html").is_file()
