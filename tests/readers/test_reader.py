"""Files in the layouts of real users, and files that hold no strategy."""

import json
from pathlib import Path

import numpy as np
import pytest

import holecard
from holecard import InputError, Layout
from holecard.readers.containers import NotAStrategy
from holecard.readers.reader import read_strategy
from tests.helpers import DATA, ROOT

SAMPLES = DATA / "layouts"
TWINS = sorted(path.stem for path in (SAMPLES / "clean").iterdir())


@pytest.mark.parametrize("name", TWINS)
def test_a_sample_scores_as_its_clean_twin(name):
    kind, _, stem = name.partition("-")
    (path,) = SAMPLES.glob(f"{kind}*/{stem}.*")
    expected = holecard.score(SAMPLES / "clean" / f"{name}.csv").ev
    score = holecard.score(path)
    assert score.ev == expected
    assert holecard.score(path, layout=score.layout).ev == expected
    if path.suffix == ".json":
        assert holecard.score(json.loads(path.read_text()), score.rules).ev == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("charts/private-codes.csv", "private codes J, K, M, V, W, Z, and there is no legend"),
        ("q/unnamed-actions.csv", "does not say which of its actions ('left', 'right') is hit"),
    ],
)
def test_an_ambiguous_sample_is_refused_with_flags_that_read_it(cli, name, cause):
    with pytest.raises(InputError) as refusal:
        holecard.score(SAMPLES / name)
    message = str(refusal.value)
    assert cause in message
    flags = message[message.rindex("--actions") :]
    assert cli(f"score --json {flags}", SAMPLES / name).json["layout"]["actions"]


def test_private_codes_can_be_declared():
    codes = {"K": "hit", "M": "stand", "Z": "Dh", "W": "Ds", "J": "Rh", "V": "split"}
    chart = SAMPLES / "charts/private-codes.csv"
    assert holecard.score(chart, layout=Layout(actions=codes)).regret < 0.001


def test_the_command_says_what_was_inferred(cli):
    assert "The dealer's ace is 11." in " ".join(
        cli("score", SAMPLES / "q/ace-as-11.json").out.split()
    )


RNG = np.random.default_rng(0)
STRAYS = {
    "rewards.csv": "episode,reward\n" + "".join(f"{n},{n % 3 - 1}\n" for n in range(300)),
    "results.csv": "rounds,wins,draws,losses\n1000,420,90,490\n2000,850,170,980\n",
    "curve.csv": "alpha,gamma,win rate\n0.1,0.9,0.42\n0.2,0.9,0.41\n0.1,1,0.43\n",
    "returns.txt": "\n".join(map(str, RNG.normal(size=200))),
    "history.json": json.dumps({"returns": [0.5] * 99, "epsilon": [0.1] * 99}),
    "config.json": json.dumps(
        {"alpha": 0.1, "actions": ["stand", "hit"], "net": {"layers": [3, 8]}}
    ),
    "V.json": json.dumps({str((t, u, a)): t / 30 for t, u, a in np.ndindex(22, 11, 2)}),
    "visits.json": json.dumps({str(s): [s[0], 40] for s in np.ndindex(22, 11, 2)}),
    "requirements.txt": "gymnasium==1.1.0\nnumpy>=2\n",
    "notes.md": (ROOT / "docs/agents.md").read_text(),
    "README.md": (ROOT / "README.md").read_text(),
}


@pytest.mark.parametrize("name", STRAYS)
def test_a_stray_file_is_no_strategy(name):
    Path(name).write_text(STRAYS[name])
    with pytest.raises(NotAStrategy, match=name):
        read_strategy(Path(name))


@pytest.mark.parametrize("shape", [(500,), (500, 2), (10, 10), (10, 10, 2), (32, 11, 2), ()])
def test_an_array_of_returns_or_state_values_is_no_strategy(shape):
    np.save("a.npy", np.random.default_rng(0).normal(size=shape))
    with pytest.raises(NotAStrategy):
        read_strategy(Path("a.npy"))


def test_every_faulty_cell_of_a_table_is_listed():
    lines = (SAMPLES / "clean/q-ace-as-11.csv").read_text().splitlines()
    lines[5], lines[9], lines[200] = "4,5,0,oops,0.1", "4,X,0,0.1,0.2", "13,10,maybe,0.1,0.2"
    Path("q.csv").write_text("\n".join(lines))
    with pytest.raises(InputError) as refusal:
        holecard.score("q.csv")
    assert not isinstance(refusal.value, NotAStrategy)
    for fault in ("line 6: 'oops'", "line 10: 'X'", "line 201: 'maybe'"):
        assert fault in str(refusal.value)
