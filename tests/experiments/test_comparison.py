import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import holecard
from holecard import InputError
from holecard.learners.tabular import QLearning
from holecard.report.blocks import Verdict
from tests.experiments.stateful import write_learners
from tests.helpers import ROOT, read_csv

SWEEP = {"learners": ["q-learning", "model"], "rounds": 100_000, "seeds": 8}


def wait_for_trials(folder, count):
    deadline = time.monotonic() + 180
    while len(list(folder.glob("trials/*.json"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return holecard.compare(**SWEEP, out=tmp_path_factory.mktemp("local"))


def test_each_run_is_the_one_that_train_makes(local):
    last = [row for row in read_csv(local.folder / "curves.csv") if row["rounds"] == "100000"]
    assert len(last) == 16 and (last[3]["algo"], last[3]["seed"]) == ("q-learning", "3")
    assert (
        float(last[3]["regret"]) == holecard.train(algo="q-learning", rounds=100_000, seed=3).regret
    )
    assert local.results[0].regret == pytest.approx(
        stats.trim_mean(local.finals("q-learning"), 0.25)
    )
    eight_of_eight = {"chance": 1, "low": pytest.approx(0.025 ** (1 / 8)), "high": 1}
    assert local.contests() == [{"algo": "model", "rival": "q-learning"} | eight_of_eight]


def test_a_winner_is_named_only_if_the_seeds_show_one(local):
    assert "The winner is clear: model ends" in (local.folder / "report.html").read_text()
    twins = [{"name": name, "algo": "sarsa"} for name in ("one", "other")]
    page = (holecard.compare(twins, rounds=1000, seeds=8).folder / "report.html").read_text()
    assert "No clear winner" in page and "winner is clear" not in page


def test_a_comparison_is_saved_and_loaded(local):
    for again in (holecard.load(local.folder), holecard.load(holecard.save(local, "copy"))):
        assert (again.results, again.contests()) == (local.results, local.contests())
        assert np.array_equal(again.curves["model"][7], local.curves["model"][7])


def trials(folder):
    """They hold timings, so a run that was made again would differ."""
    return {path.name: path.read_bytes() for path in folder.glob("trials/*.json")}


@pytest.mark.parametrize("out", [None, "sweep"])
def test_more_seeds_are_added_and_fewer_take_nothing_away(out):
    folder = holecard.compare(["sarsa"], rounds=1000, seeds=2, out=out).folder
    before = trials(folder)
    assert holecard.compare(["sarsa"], rounds=1000, seeds=4, out=out).folder == folder
    assert before.items() < trials(folder).items() and len(trials(folder)) == 4
    fewer = holecard.compare(["sarsa"], rounds=1000, seeds=3, out=out)
    assert [holecard.load(place).results[0].seeds for place in (folder, fewer.folder)] == [4, 3]


def test_an_edited_learner_is_run_again_and_the_old_figures_are_set_aside(tmp_path):
    def learner(sign):
        class Mine(QLearning):
            def values(self, seen):
                return sign * super().values(seen)

        return Mine

    good, bad = (
        holecard.compare([learner(sign)], rounds=2000, seeds=2, out="sweep") for sign in (1, -1)
    )
    assert bad.results[0].regret > good.results[0].regret + 0.1
    assert holecard.load(*tmp_path.glob("sweep/earlier/*")).results == good.results


@pytest.mark.parametrize("change", ["force", "version", "unknown"])
def test_nothing_is_reused_after(change, monkeypatch):
    if change == "unknown":
        monkeypatch.setattr("holecard.storage.provenance.source_digest", lambda: None)
    first = holecard.compare(["sarsa"], rounds=1000, seeds=2)
    if change == "version":
        monkeypatch.setattr("holecard.storage.provenance.__version__", "9.0")
    second = holecard.compare(["sarsa"], rounds=1000, seeds=2, force=change == "force")
    assert not np.array_equal(first.curves["sarsa"][0], second.curves["sarsa"][0])  # Timings.


def test_nothing_is_reused_after_a_built_in_constant_is_changed_in_memory(monkeypatch):
    before = holecard.compare("model", "gymnasium", 1000, 2).results
    monkeypatch.setattr("holecard.learners.model.PRIOR_CARDS", 1000)
    assert holecard.compare("model", "gymnasium", 1000, 2).results != before


def test_force_replaces_a_comparison_only_when_the_new_one_has_ended(tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    old, folder = holecard.compare(["sarsa"], rounds=1000, seeds=3, out="sweep"), tmp_path / "sweep"
    (folder / "trials" / "my-notes.json").write_text("mine")
    new = {"learners": ["model"], "rounds": 1000, "seeds": 2, "out": "sweep", "force": True}
    before = trials(folder)
    with pytest.raises(KeyboardInterrupt):
        holecard.compare(**new, progress=stop)
    assert holecard.load(folder).results == old.results
    begun = trials(folder).items() - before.items()
    holecard.compare(**new)
    assert len(begun) == 1 and begun < trials(folder).items()
    assert trials(folder).keys() & before.keys() == {"my-notes.json"}


STOPPER = """
from pathlib import Path
import holecard

class Stopper(holecard.BatchLearner):
    def start(self):
        if self.seed == 2 and Path("stop").exists():
            raise KeyboardInterrupt

    def act(self, seen):
        return seen.best(seen.legal * 1.0)

    def learn(self, steps):
        pass

    def values(self, seen):
        return seen.legal * 1.0
"""


def test_a_stopped_command_shows_what_has_ended_and_how_to_go_on(cli):
    Path("stopper.py").write_text(STOPPER)
    Path("stop").touch()
    options = "--rules gymnasium --rounds 100 --seeds 5 --workers 1 --out c"
    line = f"compare stopper.py:Stopper q-learning {options}"
    shown = cli(line)
    assert shown.status == 130
    assert "Stopped after 4 of 10 runs. Run it again" in shown.out and "q-learning" in shown.out
    Path("stop").unlink()
    assert [row.seeds for row in holecard.load("c").results] == [2, 2]
    assert cli(f"{line} --json").json["out"] == "c" and not holecard.load("c").interrupted


def test_a_result_that_could_not_be_saved_has_a_null_folder(cli, monkeypatch):
    def full_disk(path, *args, **options):
        if not path.is_dir():
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "mkdir", full_disk)
    shown = cli("train --algo sarsa --rules gymnasium --rounds 100 --json")
    assert shown.status == 1 and json.loads(shown.out)["out"] is None


def test_made_by_names_the_numerical_libraries(local):
    assert local.made_by["libraries"].keys() >= {"numpy", "numba", "jax"}


def test_only_counters_are_said_to_play_to_a_cut_card(local):
    assert "% dealt" not in (local.folder / "report.html").read_text("utf-8")


def test_a_killed_command_does_only_what_is_missing(cli, tmp_path, local):
    line = "compare q-learning model --rounds 100k --seeds 8 --out sweep --json"
    with subprocess.Popen([sys.executable, "-m", "holecard", *line.split()]) as process:
        wait_for_trials(tmp_path / "sweep", 3)
        process.kill()
    assert holecard.load("sweep").interrupted
    damaged, *kept = tmp_path.glob("sweep/trials/*.json")
    damaged.write_text("[[100, 0.1")
    before = [path.read_bytes() for path in kept]  # They hold timings, so a rerun would differ.
    assert len(kept) < 15
    assert cli(line).json["results"] == [result._asdict() for result in local.results]
    assert [path.read_bytes() for path in kept] == before


@pytest.fixture
def cluster():
    """A Dask scheduler on loopback, with no dashboard and no workers."""
    from distributed import LocalCluster

    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    place["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **place) as scheduler:
        yield scheduler


def test_a_cluster_gives_the_same_table_although_a_worker_dies(tmp_path, local, cluster):
    address = cluster.scheduler_address
    line = f"-m dask worker {address} --nthreads 1 --no-nanny --host 127.0.0.1"
    line += " --no-dashboard --dashboard-address 127.0.0.1:0"
    with ExitStack() as stack:

        def start_worker():
            process = subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        doomed, _ = start_worker(), start_worker()
        killer = threading.Thread(
            target=lambda: (wait_for_trials(tmp_path / "sweep", 4), doomed.kill())
        )
        killer.start()
        clustered = holecard.compare(**SWEEP, scheduler=address, out="sweep")
        killer.join()
        own = {
            "learners": write_learners(tmp_path),
            "rules": "gymnasium",
            "rounds": 100,
            "seeds": 2,
        }
        sent = holecard.compare(**own, scheduler=address, out="sent")
    assert (sent.results, sent.failures) == (holecard.compare(**own).results, [])
    assert (clustered.results, clustered.failures) == (local.results, [])


def test_a_cluster_without_workers_says_so_and_a_dead_scheduler_is_one_message(
    cli, caplog, monkeypatch, cluster
):
    def stop_when_told():
        deadline = time.monotonic() + 180
        while "no workers" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.05)
        cluster.close()

    monkeypatch.setattr("holecard.experiments.workers.NO_WORKERS_SECONDS", 0)
    stopper = threading.Thread(target=stop_when_told)
    stopper.start()
    shown = cli("compare sarsa --seeds 2 --scheduler", cluster.scheduler_address)
    stopper.join()
    assert "no workers" in caplog.text
    assert shown.status == 2 and "scheduler is gone" in shown.err


def test_one_failed_run_stops_no_other_and_is_tried_again():
    class Flaky(QLearning):
        broken = True

        def start(self):
            if self.seed == 1 and self.broken:
                raise ZeroDivisionError("bad luck")
            super().start()

    first = holecard.compare([Flaky], rounds=1000, seeds=3)
    ((algo, seed, error),) = first.failures
    assert (algo, seed) == ("Flaky", 1) and error.startswith("ZeroDivisionError: bad luck (line")
    assert first.results[0].seeds == 2 and "bad luck" in (first.folder / "report.html").read_text()
    Flaky.broken = False
    assert holecard.compare([Flaky], rounds=1000, seeds=3).results[0].seeds == 3


def test_a_different_comparison_is_refused_or_replaced_whole(cli):
    sarsa = cli("compare sarsa --rounds 1000 --seeds 2 --out sweep --json").json["results"]
    for other in ("sarsa --decks 2 --seeds 2", "sarsa --seeds 2 --first-seed 1", "model --seeds 2"):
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
        ('[[learner]]\nalgo = "sarsa"\nalpha = 0.1', "no alpha"),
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


def test_the_verdicts_tone_follows_the_result(local):
    def tone(result):
        return next(block.tone for block in result.report() if isinstance(block, Verdict))

    class Broken(QLearning):
        def start(self):
            raise ValueError

    small = {"rules": "gymnasium", "rounds": 10, "seeds": 2}
    assert tone(local) == "neutral"
    assert tone(holecard.compare([Broken, "sarsa"], **small)) == "warning"
    assert tone(holecard.compare(Broken, **small)) == "bad"
    assert tone(holecard.train("gymnasium", "sarsa", 10)) == "bad"


def test_the_plots_bands_stay_within_the_seeds():
    comparison = holecard.compare("sarsa", "gymnasium", 1000, 2)
    regrets = 100 * np.array([*comparison.curves["sarsa"].values()])[..., -1]
    (band,) = comparison.figures()["rounds"].axes[0].collections
    heights = band.get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((regrets.min(), regrets.max()))


def test_the_manual_keeps_dasks_dashboards_on_loopback():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    commands = [line for line in manual.splitlines() if line.startswith("dask ")]
    assert commands and all("--dashboard-address 127.0.0.1:" in line for line in commands)


def test_a_counter_takes_an_initial_count():
    options = {"observe": "count", "system": "ko", "initial_count": -8, "test_rounds": 1000}
    (entrant,) = holecard.compare("sarsa", None, 1000, 2, **options).request["entrants"]
    assert entrant["system"]["initial_count"] == -8
