"""Fixtures that spare these tests from repeating slow work whose result they do not examine."""

import hashlib
from functools import cache, lru_cache

import pytest

from holecard import Strategy
from holecard.counting.count_model import count_model
from holecard.report import html
from holecard.simulation.control_variates import value_baseline
from holecard.simulation.simulator import PILOT_JOB, job_runner
from holecard.strategy.index_plays import Indices

_STRATEGIES = {}


def _as_key(argument):
    """Strategies are compared by identity, so equal ones are replaced by the first."""
    if isinstance(argument, Strategy):
        return _STRATEGIES.setdefault(hashlib.sha1(argument.probabilities).digest(), argument)
    if isinstance(argument, Indices):
        return argument._replace(plays=tuple(argument.plays), worths=())
    return argument


def _by_content(cached):
    return lambda *args, **options: cached(
        *map(_as_key, args), **{name: _as_key(value) for name, value in options.items()}
    )


def _runner_with_one_pilot(*args, **options):
    """Every run has a pilot of half a million rounds. The rounds that it prices are not cached."""
    run_job = job_runner(*args, **options)
    pilot = cache(run_job)
    return lambda job, rounds: (pilot if job == PILOT_JOB else run_job)(job, rounds)


@pytest.fixture(autouse=True, scope="module")
def cache_pure_functions():
    """The caches are large, so they last for one module."""
    functions = {
        "holecard.counting.player.job_runner": _runner_with_one_pilot,
        "holecard.counting.indices.count_model": count_model,
        "holecard.counting.perfect.value_baseline": value_baseline,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, function in functions.items():
            patch.setattr(name, _by_content(lru_cache(6)(function)))
        yield
    _STRATEGIES.clear()


@pytest.fixture(autouse=True)
def pages_without_plots(request, monkeypatch):
    """Most tests here save a page, and drawing its plots would take longer than the test."""
    if not request.node.get_closest_marker("plots"):
        monkeypatch.setitem(html._templates().filters, "data_url", lambda plot: "")


@pytest.fixture
def small_pilot(monkeypatch):
    """For tests to which the quality of the ramp does not matter."""
    monkeypatch.setattr("holecard.counting.player.JOB_ROUNDS", 2**15)


@pytest.fixture
def rough_training(monkeypatch, small_pilot):
    """Judge a learned counter's indices on few resamples, and put no value on them."""
    monkeypatch.setattr("holecard.counting.learned.with_values", lambda indices, *_: indices)
    for module in ("learned", "learned_indices"):
        monkeypatch.setattr(f"holecard.counting.{module}.RESAMPLES", 4)
