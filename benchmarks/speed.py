"""`make bench`: every row is a ratio of two things timed in turn, in this run.

Machines are noisy, so each side is timed several times and its best time counts.
"""

import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import floor
import gymnasium as gym
import numpy as np
import peers
from peers import Work
from rich.console import Console
from rich.table import Table

import holecard
from holecard.simulation.simulator import job_runner, run_jobs

Rate = Callable[[], float]  # Does some work, and returns the units done per second.
Row = tuple[str, str, float, str]  # The work, what is measured, the figure and its target.

ROOT = Path(__file__).parents[1]
RELEASE_0_2_0 = "fc8d6bb"  # The commit against which `waits` is measured.


def timed(work: Work) -> Rate:
    """Measure `work` by the wall clock."""

    def rate() -> float:
        start = time.perf_counter()
        return work() / (time.perf_counter() - start)

    return rate


def reported(function: Callable[..., Any], *arguments: Any, **options: Any) -> Rate:
    """Measure rounds per second by the result's `seconds`, which omits set-up and scoring."""

    def rate() -> float:
        result = function(*arguments, **options)
        return result.rounds / result.seconds

    return rate


def best(*rates: Rate, repeats: int = 15) -> list[float]:
    """Measure the rates in turn, `repeats` times over, and return the best of each."""
    return [
        max(side)
        for side in zip(*([rate() for rate in rates] for _ in range(repeats)), strict=True)
    ]


def to_precision(work: Callable[[], Any], error: str, wanted: float) -> Rate:
    """Measure how many times per second `work` could reach the `wanted` standard error."""

    def rate() -> float:
        result = work()
        return (wanted / getattr(result, error)) ** 2 / result.seconds

    return rate


def precision() -> Iterator[Row]:
    """Time estimates to a given precision, with control variates and by plain averaging.

    Costs are in cards that `floor.deal`, the floor F, could deal in the same time.
    """
    dealing = timed(lambda: floor.deal() and floor.CARDS)
    basic, rounds = holecard.solve().basic, 2**23
    simulate = partial(holecard.simulate, "basic", rounds=rounds)
    count = partial(holecard.count, rounds=rounds, ramp="1:2,2:4,3:8,4:12", indices="well-known")
    plain = job_runner(basic, holecard.Rules(), 0, reduce_variance=False)
    cards, one, two, plain_one, plain_two = best(
        dealing,
        *(to_precision(partial(simulate, workers=n), "se", 1e-5) for n in (1, 2)),
        *(timed(lambda n=n: run_jobs(plain, rounds, n).rounds) for n in (1, 2)),
        repeats=7,
    )
    flat, ramped = simulate(), count()
    plain_rounds = (flat.sd / 1e-5) ** 2
    yield "the floor F", "million cards/s", cards / 1e6, ""
    yield "simulate to 1e-5, one core", "1e9 cards at F", cards / one / 1e9, "≤ 14"
    yield "simulate to 1e-5, two cores", "1e9 cards at F", cards / two / 1e9, ""
    yield (
        "by plain averaging, one core",
        "1e9 cards at F",
        plain_rounds / plain_one * cards / 1e9,
        "",
    )
    yield (
        "by plain averaging, two cores",
        "1e9 cards at F",
        plain_rounds / plain_two * cards / 1e9,
        "",
    )
    yield "simulate, two cores", "times one core", two / one, "≥ 1.8"
    yield "simulate", "times fewer rounds", (flat.sd / flat.se) ** 2 / rounds, ""
    yield (
        "count with a ramp",
        "times fewer rounds",
        (ramped.sd / ramped.win_rate_se) ** 2 / rounds,
        "≥ 50",
    )

    default = holecard.count()
    worse, better = default.price.interval
    yield "count with no options", "SCORE's margin", (better.score - worse.score) / 2, "≤ 0.25"
    yield (
        "count with no options, two cores",
        "1e9 cards at F",
        default.seconds * cards / 1e9,
        "≤ 12",
    )


def kernels() -> Iterator[Row]:
    """Time solving, scoring and training."""
    dealing = timed(lambda: floor.deal() and floor.CARDS)
    shoes = ([24] * 9 + [tens] for tens in itertools.count(97))  # New shoes defeat the cache.
    strategy = holecard.solve(holecard.Rules(decks=2)).basic
    cards, solves, scores = best(
        dealing,
        timed(lambda: bool(holecard.solve(shoe=next(shoes)).basic_ev)),
        timed(lambda: len([holecard.score(strategy) for _ in range(20)])),
    )
    yield "solve", "time / dealing 100M cards", cards / solves / 1e8, "≤ 1"
    yield "score one more strategy", "time / a solve", solves / scores, "≤ 0.1"

    training = reported(holecard.train, algo="q-learning", rounds=10**8, workers=1)
    loop, ours = best(timed(peers.python_q_learning(50_000)), training, repeats=3)
    yield "train q-learning, one core", "times a Python loop", ours / loop, "≥ 1000"


def environments() -> Iterator[Row]:
    """Time the environments against those of Gymnasium and EnvPool."""
    for how, unwrap in (("gym.make", False), ("unwrapped", True)):
        names = "Blackjack-v1", "holecard/Blackjack-v0", "holecard/Classic-v0"
        envs = (gym.make(name).unwrapped if unwrap else gym.make(name) for name in names)
        theirs, *ours = best(*map(timed, map(peers.stepping, envs, (5000, 50_000, 50_000))))
        for name, rate in zip(names[1:], ours, strict=True):
            yield f"{name.split('/')[1]}, {how}", "times Blackjack-v1", rate / theirs, "≥ 20"

    vectors = (
        gym.make_vec("holecard/Blackjack-v0", peers.TABLES),
        peers.envpool_blackjack(),
        peers.JaxBlackjack(),
    )
    native, pool, jax = best(*map(timed, map(peers.vector_stepping, vectors, (500, 30, 30))))
    yield "vector of 4,096", "times EnvPool", native / pool, "≥ 10"
    yield "vector of 4,096", "times Gymnasium's JAX", native / jax, "≥ 10"


def offline() -> Iterator[Row]:
    """Time `log` against Minari's own recorder, on random play in the same environment.

    This part comes after `environments`, whose steps are slower once Minari has been imported.
    """
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = best(
            timed(peers.minari_collecting(300, folder)),
            timed(lambda: holecard.log("random", rounds=10_000, out=folder).rounds),
            repeats=3,
        )
    yield "log", "times Minari's DataCollector", ours / theirs, "≥ 10"


def command(line: str, **environment: str) -> tuple[float, int, str]:
    """Run Python with the arguments in `line`, and return its seconds, peak memory and output."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *line.split(maxsplit=1 if line.startswith("-c") else -1)],
            cwd=folder,
            env=os.environ | environment,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"`{line}` failed")
        output.seek(0)
        return seconds, usage.ru_maxrss, output.read()


def start_up() -> Iterator[Row]:
    """Time short commands."""
    lines = "-c import gymnasium", "-m holecard --help", "-m holecard advise 8,8 10"
    bare, helped, advised = (min(command(line)[0] for _ in range(7)) for line in lines)
    yield "holecard --help", "s more than import gymnasium", helped - bare, "≤ 0.3"
    yield "holecard advise", "s", advised, "≤ 1.5"


def first_and_later(line: str, source: Path) -> tuple[float, float]:
    """Return the seconds of a holecard command with an empty Numba cache, and when run again.

    Args:
        line: The command's arguments.
        source: The folder from which to import holecard.
    """
    with tempfile.TemporaryDirectory() as cache:
        environment = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(source)}
        first, later = (command(f"-m holecard {line}", **environment)[0] for _ in range(2))
    return first, later


def waits() -> Iterator[Row]:
    """Time a newcomer's first two commands against release 0.2.0, whose source comes from git.

    Both versions run from fresh copies, so neither starts with compiled Python files.
    """
    archive = subprocess.check_output(["git", "archive", RELEASE_0_2_0, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "src"), Path(folder, "new")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        shutil.copytree(ROOT / "src", new, ignore=shutil.ignore_patterns("__pycache__"))
        for line, repeats, targets in (
            ("train", 2, ("≤ 0.25", "≤ 0.1")),
            ("advise 8,8 10", 5, ("≤ 0.5", "≤ 1")),
        ):
            tries = [[first_and_later(line, src) for src in (old, new)] for _ in range(repeats)]
            before, now = np.min(tries, axis=0)
            for when, was, seconds, target in zip(
                ("first time", "afterwards"), before, now, targets, strict=True
            ):
                measure = f"{seconds:.2f} s / {was:.2f} s in 0.2.0"
                yield f"holecard {line}, {when}", measure, seconds / was, target


def scaling() -> Iterator[Row]:
    """Check time and memory at ten times the default rounds. This takes about ten minutes."""
    for line in ("simulate basic", "count", "train"):
        _, memory, output = command(f"-m holecard {line} --json")
        default = json.loads(output)
        _, more_memory, output = command(
            f"-m holecard {line} --json --rounds {10 * default['rounds']}"
        )
        yield (
            f"{line}, ten times the rounds",
            "times the seconds",
            json.loads(output)["seconds"] / default["seconds"],
            "≤ 11",
        )
        yield f"{line}, ten times the rounds", "times the memory", more_memory / memory, "≤ 1.1"


def main() -> None:
    """Time the parts named on the command line, or all but `scaling`, and print the table."""
    in_order = precision, kernels, environments, offline, start_up, waits, scaling
    parts = {part.__name__: part for part in in_order}
    table = Table("work", "measure", "figure", "target", "", box=None)
    for name in sys.argv[1:] or list(parts)[:-1]:
        print(f"Timing {name}...", file=sys.stderr)
        for work, measure, figure, target in parts[name]():
            met = not target or (figure >= float(target[1:])) == (target[0] == "≥")
            table.add_row(
                work,
                measure,
                f"{figure:.3g}" if figure < 100 else f"{figure:,.0f}",
                target,
                "" if met else "missed",
            )
    Console(width=100).print(table)


if __name__ == "__main__":
    main()
