import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
from scipy import stats

import holecard
from holecard import InputError
from holecard.learners.tabular import QLearning
from holecard.training.comparison import bootstrapped, chance_better
from tests.helpers import read_csv

SWEEP = {"learners": ["q-learning", "model"], "rounds": 300_000, "seeds": 8}


def wait_for_trials(folder, count):
    deadline = time.monotonic() + 180
    while len(list(folder.glob("trials/*.json"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return holecard.compare(**SWEEP, out=tmp_path_factory.mktemp("local"))


def test_statistics_against_scipy():
    rng = np.random.default_rng(0)
    ours, theirs = (
        rng.integers(20, size=41).astype(float),
        rng.integers(5, 25, size=30).astype(float),
    )
    middle, low, high = bootstrapped(ours)
    interval = stats.bootstrap(
        (ours,), lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=rng
    ).confidence_interval
    assert middle == pytest.approx(stats.trim_mean(ours, 0.25))
    assert (low, high) == pytest.approx(interval, abs=0.3)
    assert chance_better(ours, theirs)[0] == pytest.approx(
        stats.mannwhitneyu(theirs, ours).statistic / (41 * 30)
    )


def test_each_run_is_the_one_that_train_makes(local):
    last = [row for row in read_csv(local.folder / "curves.csv") if row["rounds"] == "300000"]
    assert len(last) == 16 and (last[3]["algo"], last[3]["seed"]) == ("q-learning", "3")
    assert (
        float(last[3]["regret"]) == holecard.train(algo="q-learning", rounds=300_000, seed=3).regret
    )
    assert local.contests() == [
        {"algo": "model", "rival": "q-learning", "chance": 1, "low": 1, "high": 1}
    ]


def test_a_killed_command_does_only_what_is_missing(cli, tmp_path, local):
    line = "compare q-learning model --rounds 300k --seeds 8 --out sweep --json"
    with subprocess.Popen([sys.executable, "-m", "holecard", *line.split()]) as process:
        wait_for_trials(tmp_path / "sweep", 3)
        process.kill()
    damaged, *kept = tmp_path.glob("sweep/trials/*.json")
    damaged.write_text("[[100, 0.1")
    before = [path.read_bytes() for path in kept]  # They hold timings, so a rerun would differ.
    assert len(kept) < 15
    assert cli(line).json["results"] == [result._asdict() for result in local.results]
    assert [path.read_bytes() for path in kept] == before


def test_a_cluster_gives_the_same_table_although_a_worker_dies(tmp_path, local):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def dask(line):
            command = [
                sys.executable,
                "-m",
                "dask",
                *line.split(),
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask(f"scheduler --port {port}")
        doomed, _ = (dask(f"worker {address} --nthreads 1 --no-nanny") for _ in range(2))
        killer = threading.Thread(
            target=lambda: (wait_for_trials(tmp_path / "sweep", 4), doomed.kill())
        )
        killer.start()
        clustered = holecard.compare(**SWEEP, scheduler=address, out="sweep")
        killer.join()
    assert (clustered.results, clustered.failures) == (local.results, [])


def test_one_failed_run_stops_no_other_and_is_tried_again():
    class Flaky(QLearning):
        broken = True

        def start(self):
            if self.seed == 1 and self.broken:
                raise ZeroDivisionError("bad luck")
            super().start()

    first = holecard.compare([Flaky], rounds=1000, seeds=3)
    assert first.failures == [("Flaky", 1, "ZeroDivisionError: bad luck")]
    assert first.results[0].seeds == 2 and "bad luck" in (first.folder / "report.html").read_text()
    Flaky.broken = False
    assert holecard.compare([Flaky], rounds=1000, seeds=3).results[0].seeds == 3


def test_a_different_comparison_is_refused_or_replaced_whole(cli):
    sarsa = cli("compare sarsa --rounds 1000 --seeds 2 --out sweep --json").json["results"]
    for other in ("sarsa --decks 2 --seeds 2", "sarsa --seeds 3", "model --seeds 2"):
        assert "different comparison" in cli(f"compare {other} --rounds 1000 --out sweep").err
    model = cli("compare model --rounds 1000 --seeds 2 --out sweep --force --json").json["results"]
    assert model[0]["regret"] < sarsa[0]["regret"]


def test_a_sweep_file_whose_names_stay_text(cli, tmp_path):
    name = "=<script>[/b]$\\\\x$"
    (tmp_path / "sweep.toml").write_text(
        'Rounds = "2k"\nseeds = 2\n[rules]\ndecks = 1\n'
        f'[[learner]]\nname = "{name}"\nalgo = "sarsa"\n'
        '[[learner]]\nalgo = "q-learning"\nstep-size = [0.1, 0.01]\n'
    )
    shown = cli("compare sweep.toml --hit-soft-17 --out sweep")
    page = (tmp_path / "sweep" / "report.html").read_text()
    assert "[/b]" in shown.out and "<script>" not in page and "1 deck, dealer hits" in page
    labels = [row["algo"] for row in read_csv(tmp_path / "sweep" / "results.csv")]
    assert labels == [
        "'=<script>[/b]$\\x$",
        "q-learning:step_size=0.1",
        "q-learning:step_size=0.01",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = 3", "learners is missing"),
        ('learners = ["sarsa", "sarsa"]', "twice"),
        ('[[learner]]\nalgo = "sarsa"\nalpha = 0.1', "no setting 'alpha'"),
        ('[[learner]]\nalgo = "model"\nstep_size = 0.1', "no step_size"),
        ('[[learner]]\nalgo = "sarsa"\nstep_size = []', "runs"),
        ("[[learner]]\nstep_size = 0.1", "needs an algo"),
        (
            f'seeds = 10000\n[[learner]]\nalgo = "neural-sarsa"\nhidden = {list(range(99))}',
            "100,000 runs",
        ),
    ],
)
def test_bad_sweep_files(tmp_path, text, message):
    (tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(InputError, match=rf"sweep\.toml: .*{message}"):
        holecard.compare("sweep.toml")
