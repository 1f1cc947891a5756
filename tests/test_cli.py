import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import holecard
from tests.helpers import BASIC_CHART, BASIC_EV, OPTIMAL_EV, read_csv


@pytest.mark.parametrize(
    ("line", "keys"),
    [
        ("train --rounds 1e4", "ev regret basic_ev optimal_ev rounds seconds"),
        ("score basic", "ev regret basic_ev optimal_ev mistakes"),
        ("score basic random", "results"),
        ("solve", "optimal_ev basic_ev seconds"),
        ("advise 8,8 10 --seen 5,5,K", "action values"),
        ("simulate never-bust --rounds 10k --seed 1 --workers 1", "ev se sd rounds seconds"),
        (
            "count --rounds 10k --system -1,1,1,1,1,1,0,0,0,-1 --sit-out-below -1 --ramp -1:1,2:4",
            "flat_ev win_rate win_rate_se sd score n0 risk_of_ruin table",
        ),
        ("compare sarsa q-learning:step_size=0.1,discount=0.9 --rounds 500 --seeds 2", "results"),
        ("train --rounds 1", "ev"),
        ("simulate basic --rounds 1", "ev"),
    ],
)
def test_json_and_plain_output(cli, line, keys):
    assert set(keys.split()) <= set(cli(f"{line} --json").json)
    plain = cli(line)
    assert plain.status == 0 and plain.out.strip()


def test_every_rule_has_a_flag(cli):
    shown = cli("solve --help").out.split()
    assert {f"--{name.replace('_', '-')}" for name in holecard.Rules.model_fields} <= set(shown)


def test_the_usual_abbreviations_are_flags(cli):
    rules = cli("solve --h17 --ndas --rsa --json").json["rules"]
    assert rules["hit_soft_17"] and rules["resplit_aces"] and not rules["double_after_split"]


def test_flags_override_a_preset_a_file_and_a_run(cli, tmp_path):
    (tmp_path / "casino.toml").write_text("decks = 2\npeek = false\n")
    cli("train --decks 1 --rounds 1000 --out run")
    for line in (
        "solve --rules european --peek --double-on any --surrender late",
        "solve --rules casino.toml --decks 6 --peek",
        "score run --decks 6",
        "score run --rules default",
    ):
        assert cli(f"{line} --json").json["optimal_ev"] == pytest.approx(OPTIMAL_EV, abs=1e-10)
    assert cli("score run --json").json["optimal_ev"] == pytest.approx(0.0020398231302, abs=1e-10)


def test_solve_writes_its_tables(cli, tmp_path):
    shoe = "--shoe 24,24,24,24,24,24,24,24,24,96"
    assert cli(f"solve {shoe} --chart basic.csv --json").json["basic_ev"] == pytest.approx(
        BASIC_EV, abs=1e-10
    )
    assert (tmp_path / "basic.csv").read_text() == BASIC_CHART.read_text()
    assert cli("solve --rules gymnasium --values v.csv --transitions p.csv").status == 0
    assert len(read_csv(tmp_path / "v.csv")) == 290
    assert sum(float(row["probability"]) for row in read_csv(tmp_path / "p.csv")) == pytest.approx(
        1 + 2 * 290
    )


def test_runs_without_out_get_their_own_folders(cli, tmp_path):
    folders = {cli("train --rounds 100 --json").json["out"] for _ in range(2)}
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.glob("runs/*")} == folders and len(
        folders
    ) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --decks 0", "decks"),
        ("train --algo alphago", "q-learning"),
        ("train --rounds -5", "rounds"),
        ("train --seed -1", "seed"),
        ("train --workers 0", "workers"),
        ("train --algo sarsa --step-size nan", "step_size"),
        ("train --step-size 0.1", "no step_size"),
        ("train --spread 8", "observe count"),
        ("train --observe shoe --system ko", "system"),
        ("train --observe shoe --algo sarsa", "cannot observe shoe"),
        ("train --out file/run", "Cannot write"),
        ("train --out file", "Cannot write"),
        ("train --colour", "--colour"),
        ("solve --penetration 4.5", "4.5/6"),
        ("fly", "fly"),
        ("score", "Name a strategy"),
        ("score nothing.csv", "nothing.csv"),
        ("score file", "empty"),
        ("score .", "no chart"),
        ("solve --rules vegas", "vegas-strip"),
        ("solve --shoe 1,2,3", "ten counts"),
        ("solve --shoe 1,0,0,0,0,0,0,0,0,3", "too small"),
        ("solve --transitions p.csv", "infinite"),
        ("solve --chart .", "not a plain file"),
        ("advise 8,X 10", "'X' is not a card"),
        ("advise K 10", "two cards"),
        ("advise K,K,K 10", "bust"),
        ("advise 8,8", "UPCARD"),
        ("advise 8,8 8 --seen 8,8 --decks 1", "5 cards of value 8"),
        ("count --decks inf", "nothing to count"),
        ("count --spread 0.5", "spread"),
        ("count --bankroll 0", "bankroll"),
        ("count --spread 8 --ramp 1:2", "not both"),
        ("count random --indices well-known", "at random"),
        ("count --others 7", "others"),
        ("compare", "learners"),
        ("compare sarsa --seeds 0", "seeds"),
        ("compare sarsa --scheduler nonsense://", "scheduler"),
        ("reproduce thorp", "tutorial"),
        ("reproduce tutorial --decks 2", "own rules"),
        ("play --seed -1", "seed"),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, line, message):
    (tmp_path / "file").touch()
    status, out, err = cli(line)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1] and err.count("Error:") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_play_says_what_a_choice_costs(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("what\n" + "h\n" * 30))
    shown = cli("play --seed 1").out
    assert (
        "not one of the choices" in shown
        and "Best: stand. Your answer, hit, costs" in shown
        and "Right: to hit" in shown
    )
    assert "of 30." in shown


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_saves_what_was_learned_however_often_it_comes(name):
    number = getattr(signal, name)
    command = [sys.executable, "-m", "holecard", "train", "--rounds", "1e12", "--out", "run"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while "Training" not in process.stderr.readline():
            assert process.poll() is None
        while not Path("run/run.json").exists():
            assert process.poll() is None
            process.send_signal(number)
            time.sleep(0.01)
        out, err = process.communicate(timeout=120)
    assert process.returncode == 130 and "Stopped after" in out and "Traceback" not in err
    assert holecard.load("run").interrupted


def test_output_in_cp1252_keeps_its_signs():
    command = [sys.executable, "-m", "holecard", "solve"]
    shown = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"-0.330268%" in shown and b"?" not in shown


@pytest.mark.parametrize("line", ["solve", "solve --json", "--help"])
def test_output_that_nobody_reads_is_no_failure(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "holecard", *line.split()]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert ended.returncode == 0 and b"Error" not in ended.stderr


def test_help_loads_nothing_heavy():
    script = "import sys; from holecard.cli import run; run(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "train" in loaded and not {"numba", "matplotlib", "scipy", "pydantic", "jax"} & set(
        loaded
    )
